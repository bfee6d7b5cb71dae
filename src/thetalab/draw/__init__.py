"""The drawing page: what it asks of a model, and its server on 127.0.0.1."""

import json
import re
import sys
import time
import uuid
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.files import replacing
from thetalab.data.images import read_image
from thetalab.data.schema import image_rows, prepared_image
from thetalab.figures.weights import tiles
from thetalab.model.inputs import doubt
from thetalab.model.model import Model
from thetalab.network.parameters import describe

UNITS = 25  # shown at once: all of the course's
FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
MAX_BYTES = 2 << 20  # a drawing takes about 10 kB


class Board:
    def __init__(self, model: Model, folder: Path) -> None:
        if model.image is None or not model.task.names:
            raise InputError(
                "draw needs a model that classifies images from their pixels, such as the digits'"
            )
        self._model, self._folder, self._layout = model, folder, model.image
        self._order = sorted(range(len(model.task.names)), key=model.task.names.__getitem__)

    def about(self) -> dict[str, Any]:
        model = self._model
        return {
            "names": [model.task.names[k] for k in self._order],
            "layers": describe(model.network.layers),
            "hidden": model.network.layers[1] if len(model.thetas) > 1 else 0,
            "folder": str(self._folder),
        }

    def answer(self, drawing: bytes) -> dict[str, Any]:
        model = self._model
        row = image_rows(self._image(drawing)[None], model.schema)
        (z,) = model.blocks(row)
        probabilities, inputs = model.probabilities(z)[0], model.inputs(row, float)
        return {
            "best": self._order.index(model.task.decide(z, model.network.output)[0]),
            "probabilities": probabilities[self._order].tolist(),
            "doubt": doubt(model, row, probabilities),
            "seen": _bytes(model.images(row)[0]).tolist(),
            "units": self._units(inputs) if len(model.thetas) > 1 else [],
        }

    def save(self, drawing: bytes, choice: int) -> dict[str, Any]:
        """As the network's input was made, so that the folder trains a model of the same kind."""
        if choice not in range(len(self._order)):
            raise InputError("there is no such class")
        image = Image.fromarray(_bytes(self._image(drawing)))
        name = re.sub(r"[^\w -]", "_", self._model.task.names[self._order[choice]]).strip() or "_"
        path = self._folder / name / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.png"
        with replacing(path) as temporary:
            image.save(temporary)
        return {"path": str(path)}

    def _image(self, drawing: bytes) -> Array:
        return prepared_image(read_image(drawing), self._model.schema, "The drawing")

    def _units(self, inputs: Array) -> list[dict[str, Any]]:
        """The first hidden layer's units in order or, of a large layer, the most active."""
        model = self._model
        values = model.network.values(model.thetas, inputs, layer=1)[0]
        shown = np.argsort(-values)[:UNITS] if len(values) > UNITS else np.arange(len(values))
        levels = (values / max(1.0, values.max())).clip(0)
        weights = _bytes(tiles(model.thetas[0][shown], self._layout))
        return [
            {"number": k + 1, "value": float(values[k]), "level": float(levels[k]), "weights": tile}
            for k, tile in zip(shown.tolist(), weights.tolist(), strict=True)
        ]


def _bytes(image: Array) -> Array:
    return np.asarray((255 * image.clip(0, 1)).round(), np.uint8)


class Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # where it would let two servers share a port

    def __init__(self, port: int, board: Board) -> None:
        self.board = board
        super().__init__(("127.0.0.1", port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab is no fault
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self._is_for_us():
            self._refuse(HTTPStatus.FORBIDDEN)
        elif path == "/about":
            self._send_json(self.server.board.about())
        elif path in FILES:
            name, kind = FILES[path]
            self._send(Path(__file__).with_name(name).read_bytes(), kind)
        else:
            self._refuse(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_BYTES:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        drawing = self.rfile.read(int(length))
        # A browser names the page behind every POST, and a page cannot make it lie.
        if not self._is_for_us() or self.headers["Origin"] != f"http://{self.headers['Host']}":
            return self._refuse(HTTPStatus.FORBIDDEN)
        try:
            if self.path == "/predict":
                reply = self.server.board.answer(drawing)
            elif saving := re.fullmatch(r"/save/([0-9]{1,4})", self.path):
                reply = self.server.board.save(drawing, int(saving[1]))
            else:
                return self._refuse(HTTPStatus.NOT_FOUND)
        except (InputError, OSError) as error:
            return self._send_json({"error": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)
        self._send_json(reply)

    def log_message(self, format: str, *args: Any) -> None:
        """Each stroke makes many requests, which would flood the terminal."""

    def _is_for_us(self) -> bool:
        """Another site can point its own name at 127.0.0.1, and then be of the same origin."""
        return bool(re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", self.headers["Host"] or ""))

    def _refuse(self, status: HTTPStatus) -> None:
        self._send_json({"error": status.phrase}, status)

    def _send_json(self, value: Any, status: HTTPStatus = HTTPStatus.OK) -> None:
        self._send(json.dumps(value).encode(), "application/json", status)

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)
