"""The drawing page's server. It answers only its own page, on this machine."""

import json
import re
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from thetalab.base.errors import InputError
from thetalab.draw.board import Board

FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
MAX_BYTES = 2 << 20  # a drawing takes about 10 kB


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
