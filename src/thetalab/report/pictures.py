"""The pictures of a report, with their captions. The page holds them, so it needs no other file."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from thetalab.runs.folder import RunFolder

WIDE = 1000  # pixels. A wider picture has a row to itself, or its text would be too small
CAPTIONS = {
    "cost": "The cost at each iteration",
    "hidden_layer": "The first layer's weights",
    "confusion": "The answers against the truth",
    "precision_recall": "Precision against recall, at each threshold",
    "calibration": "How often it is right, against how sure it is",
    "predicted_vs_actual": "Predicted against actual",
    "distortions": "Training images, as they are augmented",
    "mistakes": "Its mistakes",
    "sample": "The training data",
    "roc": "True positives against false positives, at each threshold",
    "importance": "How much each column matters",
    "effects": "Which settings matter",
    "heat_map": "The best validation score for each pair of values",
    "accuracy": "The score along each axis",
    "cost_curves": "The training cost of each setting",
    "error": "Training and validation cost without the penalty; a regression's in the label's unit",
    "hidden_layers": "Hidden layers side by side",
}


@dataclass(frozen=True)
class Picture:
    """A PNG file as a `data:` address, and its caption."""

    caption: str
    address: str
    is_wide: bool = False

    @classmethod
    def of(cls, path: Path, caption: str = "") -> "Picture":
        """Read a picture. Without a caption, it gets the one that goes with the file's name."""
        with Image.open(path) as image:
            is_wide = image.width > WIDE
        content = base64.b64encode(path.read_bytes()).decode()
        return cls(caption or CAPTIONS[path.stem], f"data:image/png;base64,{content}", is_wide)


def pictures_in(folder: RunFolder, names: Iterable[str]) -> dict[str, Picture]:
    """Read those of the named pictures that the folder has. The keys are the files' stems."""
    paths = (folder / name for name in names)
    return {path.stem: Picture.of(path) for path in paths if path.exists()}
