"""What the drawing page shows and saves. It knows nothing of HTTP."""

import re
import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.files import replacing
from thetalab.data.images.files import read_image
from thetalab.figures.weights import tiles
from thetalab.model.model import Model
from thetalab.model.pictures import doubt, image_rows, prepared_image
from thetalab.network.parameters import describe

UNITS = 25  # shown at once: all of the course's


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
