"""The pictures of a report, with their captions. The page holds them, so it needs no other file."""

import base64
from collections.abc import Iterable

from thetalab.runs.folder import LEARNING, RunFolder

Pictures = dict[str, str]
"""Pictures by their captions, each as a `data:` address."""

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
} | {f"iteration_{n:04}": f"Iteration {n}" for n in LEARNING}


def embedded(png: bytes) -> str:
    """Return a PNG file's contents as a `data:` address."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def pictures_in(folder: RunFolder, names: Iterable[str]) -> Pictures:
    """Read those of the named pictures that the folder has."""
    paths = (folder / name for name in names)
    return {CAPTIONS[path.stem]: embedded(path.read_bytes()) for path in paths if path.exists()}
