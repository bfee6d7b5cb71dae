"""What the drawing page asks of a model. Each method returns the JSON that page.js reads."""

import re
import shlex
import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.base.files import replacing
from thetalab.data.formats.picture import read_image, to_bytes
from thetalab.data.schema import image_rows, prepared_image
from thetalab.figures.weights import tiles
from thetalab.model.model import Model
from thetalab.model.pictures import doubt
from thetalab.network.parameters import describe

UNITS = 25  # the most hidden units to show. The course's network has just this many


class Board:
    """A model that reads drawings, and the folder in which to save them."""

    def __init__(self, model: Model, folder: Path) -> None:
        if model.image is None or not model.task.names:
            raise InputError(
                "draw needs a model that classifies images from their pixels, such as the digits'"
            )
        self._model = model
        self._folder = folder
        self._layout = model.image
        # The page lists the classes by name, whatever the order of the network's outputs.
        self._order = sorted(range(len(model.task.names)), key=model.task.names.__getitem__)

    def about(self) -> dict[str, Any]:
        """Describe the model, and give the command that trains on the saved drawings."""
        model = self._model
        folder = self._folder.as_posix()
        value = f'"{folder}"' if "," in folder else folder  # or Hydra would read two values
        return {
            "names": [model.task.names[k] for k in self._order],
            "layers": describe(model.network.layers),
            "hidden": model.network.layers[1] if len(model.thetas) > 1 else 0,
            "command": shlex.join(["thetalab", "run", f"data.extra={value}"]),
        }

    def answer(self, drawing: bytes) -> dict[str, Any]:
        """Classify a PNG, and show what the network saw and which hidden units responded."""
        model = self._model
        row = image_rows(self._image(drawing)[None], model.schema)
        _, z = next(model.blocks(row))
        probabilities = model.probabilities(z)[0]
        return {
            "best": self._order.index(model.decide(z)[0]),
            "probabilities": probabilities[self._order].tolist(),
            "doubt": doubt(model, row, probabilities),
            "seen": to_bytes(model.images(row)[0]).tolist(),
            "units": self._units(model.inputs(row, float)) if len(model.thetas) > 1 else [],
        }

    def save(self, drawing: bytes, choice: int) -> dict[str, Any]:
        """Save a PNG under the page's class number `choice`, and return its path.

        It is saved as the network saw it, so that the folder trains a model of the same kind.
        """
        if choice not in range(len(self._order)):
            raise InputError("there is no such class")
        image = Image.fromarray(to_bytes(self._image(drawing)))
        name = re.sub(r"[^\w -]", "_", self._model.task.names[self._order[choice]]).strip() or "_"
        path = self._folder / name / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.png"
        with replacing(path) as temporary:
            image.save(temporary)
        return {"path": str(path)}

    def _image(self, drawing: bytes) -> Array:
        return prepared_image(read_image(drawing), self._model.schema, "The drawing")

    def _units(self, inputs: Array) -> list[dict[str, Any]]:
        """Describe the first hidden layer's units, or the most active ones if there are many."""
        model = self._model
        values = model.network.values(model.thetas, inputs, layer=1)[0]
        shown = np.argsort(-values)[:UNITS] if len(values) > UNITS else np.arange(len(values))
        levels = (values / max(1.0, values.max())).clip(0)
        weights = to_bytes(tiles(model.thetas[0][shown], self._layout))
        return [
            {"number": k + 1, "value": float(values[k]), "level": float(levels[k]), "weights": tile}
            for k, tile in zip(shown.tolist(), weights.tolist(), strict=True)
        ]
