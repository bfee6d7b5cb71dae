"""The course's pictures as matplotlib figures, for notebooks and scripts."""

import io
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import ImageLayout, dense
from thetalab.base.errors import InputError
from thetalab.figures.canvas import chart, short
from thetalab.figures.scores import draw_confusion, draw_costs
from thetalab.figures.weights import draw_images, show_weights, tiles
from thetalab.model.model import Model
from thetalab.network.examples import as_matrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 100


def plot_digits(X: Any, labels: ArrayLike | None = None) -> "Figure":
    """Images in a grid, as the course's displayData. Of more than 100, an even sample.

    X is a `Dataset`, a stack of upright images, or rows of pixels: 400 are read by columns, as the
    course's are, and any other square number by rows.
    """
    layout, images = (X.image, X.X) if hasattr(X, "image") else (None, X)
    if np.ndim(images) < 3:
        X = as_matrix(np.atleast_2d(dense(images, "plot_digits")), "X")
        images = (layout or _square(X.shape[1])).to_images(X)
    if labels is not None and np.size(labels) != len(images):
        raise InputError(f"there are {len(images)} images, and {np.size(labels)} labels")
    rows = np.linspace(0, len(images) - 1, min(SHOWN, len(images))).round().astype(int)
    shown = np.asarray(images)[rows].astype(float).clip(0)
    captions = [] if labels is None else [short(str(y), 11) for y in np.ravel(labels)[rows]]
    return _figure(draw_images(None, shown / (shown.max() or 1), "", min(10, len(rows)), captions))


def plot_hidden_layer(weights: Any) -> "Figure":
    """What each unit of the first layer looks for: a `Model`'s, or those of a matrix Theta1."""
    if isinstance(weights, Model):
        with chart(None, 8, 6, title="Hidden layer") as axis:
            show_weights(axis, weights.thetas[0], weights)
        return _figure(axis)
    theta = dense(as_matrix(weights, "Theta1"), "plot_hidden_layer")
    images = tiles(theta, _square(theta.shape[1] - 1))
    return _figure(draw_images(None, images, "Hidden layer", math.ceil(math.sqrt(len(images)))))


def plot_cost(costs: Any, validation_costs: ArrayLike = ()) -> "Figure":
    """The cost after each iteration: a list of them, or what `train` returned."""
    if hasattr(costs, "costs"):
        costs, validation_costs = costs.costs, costs.validation_costs
    curves = (np.ravel(curve).astype(float).tolist() for curve in (costs, validation_costs))
    return _figure(draw_costs(None, *curves))


def plot_confusion(true: ArrayLike, predicted: ArrayLike) -> "Figure":
    """How often each true label was given each predicted one."""
    from sklearn.metrics import confusion_matrix

    if np.size(true) != np.size(predicted):
        raise InputError(f"there are {np.size(true)} labels, and {np.size(predicted)} predictions")
    labels, units = np.unique([np.ravel(true), np.ravel(predicted)], return_inverse=True)
    confusion = confusion_matrix(*units.reshape(2, -1), labels=range(len(labels)))
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels.tolist()]
    return _figure(draw_confusion(None, confusion, names, ""))


def _square(pixels: int) -> ImageLayout:
    side = math.isqrt(pixels)
    if side * side != pixels or not side:
        raise InputError(f"{pixels} pixels are not a square image")
    return ImageLayout(side, side, "F" if pixels == 400 else "C")


def _figure(axis: Any) -> "Figure":
    """Jupyter shows a figure only once pyplot is in use, unless it can draw itself."""
    figure: Figure = axis.figure

    def png() -> bytes:
        figure.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()

    vars(figure)["_repr_png_"] = png
    return figure
