"""The course's pictures as matplotlib figures, for notebooks and scripts."""

import io
import math
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, ImageLayout, dense
from thetalab.base.errors import InputError
from thetalab.data.images.pixels import COURSE_LAYOUT
from thetalab.figures.canvas import chart, short
from thetalab.figures.grids import mosaic, save_captioned
from thetalab.figures.scores import draw_confusion, draw_costs
from thetalab.figures.weights import heat_map, tiles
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
    if hasattr(X, "image"):
        images = _layout(X.X.shape[1], X.image).to_images(dense(X.X, "plot_digits"))
    elif np.ndim(X) == 3:
        images = np.asarray(X)
    else:
        X = as_matrix(np.atleast_2d(dense(X, "plot_digits")), "X")
        images = _layout(X.shape[1]).to_images(X)
    if labels is not None and np.size(labels) != len(images):
        raise InputError(f"there are {len(images)} images, and {np.size(labels)} labels")
    rows = np.linspace(0, len(images) - 1, min(SHOWN, len(images))).round().astype(int)
    shown = images[rows].astype(float).clip(0)
    shown /= shown.max() or 1
    if labels is None:
        return _sheet(shown, "")
    captions = [short(str(label), 11) for label in np.ravel(labels)[rows]]
    return _for_notebooks(save_captioned(None, shown, captions, "", min(10, len(shown))))


def plot_hidden_layer(weights: Any) -> "Figure":
    """What each unit of the first layer looks for: a `Model`'s, or those of a matrix Theta1."""
    if not isinstance(weights, Model):
        theta = dense(as_matrix(weights, "Theta1"), "plot_hidden_layer")
        return _sheet(tiles(theta, _layout(theta.shape[1] - 1)), "Hidden layer")
    if weights.image:
        return _sheet(tiles(weights.thetas[0], weights.image), "Hidden layer")
    with chart(None, 8, 6) as figure:
        figure.colorbar(heat_map(figure.subplots(), weights.thetas[0], weights), label="weight")
    return _for_notebooks(figure)


def plot_cost(costs: Any, validation_costs: ArrayLike = ()) -> "Figure":
    """The cost after each iteration: a list of them, or what `train` returned."""
    if hasattr(costs, "costs"):
        costs, validation_costs = costs.costs, costs.validation_costs
    curves = (np.ravel(curve).astype(float).tolist() for curve in (costs, validation_costs))
    return _for_notebooks(draw_costs(None, *curves))


def plot_confusion(true: ArrayLike, predicted: ArrayLike) -> "Figure":
    """How often each true label was given each predicted one."""
    if np.size(true) != np.size(predicted):
        raise InputError(f"there are {np.size(true)} labels, and {np.size(predicted)} predictions")
    labels, units = np.unique([np.ravel(true), np.ravel(predicted)], return_inverse=True)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, tuple(units.reshape(2, -1)), 1)
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels.tolist()]
    figure = draw_confusion(None, confusion, names, "")
    figure.axes[0].set_title("Confusion")
    return _for_notebooks(figure)


def _layout(pixels: int, known: ImageLayout | None = None) -> ImageLayout:
    side = math.isqrt(pixels)
    if known is None and (side * side != pixels or not side):
        raise InputError(f"{pixels} pixels are not a square image")
    return known or (COURSE_LAYOUT if side == COURSE_LAYOUT.width else ImageLayout(side, side))


def _sheet(images: Array, title: str) -> "Figure":
    with chart(None, 5, 5) as figure:
        axis = figure.subplots()
        axis.imshow(mosaic(images), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axis.set_title(title)
        axis.set_axis_off()
    return _for_notebooks(figure)


def _for_notebooks(figure: "Figure") -> "Figure":
    """Jupyter shows a figure only once pyplot is in use, unless it can draw itself."""
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: "Figure") -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()
