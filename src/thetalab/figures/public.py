"""The course's pictures as matplotlib figures, for notebooks and scripts."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import ImageLayout, dense
from thetalab.base.errors import InputError
from thetalab.figures.canvas import chart, png_of, short
from thetalab.figures.scores import draw_confusion, draw_costs
from thetalab.figures.weights import draw_images, show_weights, tiles
from thetalab.model.model import Model
from thetalab.network.examples import as_matrix

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 100  # images in one grid


def plot_digits(X: Any, labels: ArrayLike | None = None) -> "Figure":
    """Draw images in a grid, as the course's displayData does.

    Args:
        X: A `Dataset`, a stack of upright images, or rows of pixels. Rows of 400 pixels are read
            by columns, as the course's are, and those of any other square number by rows. Of more
            than 100 images, an evenly spaced sample is drawn.
        labels: A caption for each image.

    Example:
        >>> digits = tl.load_dataset("digits")
        >>> tl.plot_digits(digits, digits.y).savefig("digits.png")
    """
    layout = getattr(X, "image", None)
    images = X.X if hasattr(X, "image") else X
    if np.ndim(images) < 3:
        pixels = as_matrix(np.atleast_2d(dense(images, "plot_digits")), "X")
        images = (layout or _square(pixels.shape[1])).to_images(pixels)
    if labels is not None and np.size(labels) != len(images):
        raise InputError(f"there are {len(images)} images, and {np.size(labels)} labels")
    rows = np.linspace(0, len(images) - 1, min(SHOWN, len(images))).round().astype(int)
    shown = np.asarray(images)[rows].astype(float).clip(0)
    captions = [] if labels is None else [short(str(y), 11) for y in np.ravel(labels)[rows]]
    return _figure(draw_images(None, shown / (shown.max() or 1), "", min(10, len(rows)), captions))


def plot_hidden_layer(weights: Any) -> "Figure":
    """Draw what each unit of the first layer looks for.

    Args:
        weights: A `Model`, or a matrix Theta1 for square images, with the biases in column 0.

    Example:
        >>> Theta1 = np.random.default_rng(0).normal(size=(25, 401))
        >>> tl.plot_hidden_layer(Theta1).savefig("hidden_layer.png")
    """
    if isinstance(weights, Model):
        with chart(None, 8, 6, title="Hidden layer") as axis:
            show_weights(axis, weights.thetas[0], weights)
        return _figure(axis)
    theta = dense(as_matrix(weights, "Theta1"), "plot_hidden_layer")
    images = tiles(theta, _square(theta.shape[1] - 1))
    return _figure(draw_images(None, images, "Hidden layer", math.ceil(math.sqrt(len(images)))))


def plot_cost(costs: Any, validation_costs: ArrayLike = ()) -> "Figure":
    """Draw the cost after each iteration.

    Args:
        costs: A list of the training costs, or the result of `train`.
        validation_costs: A second curve to go with a list. A result brings its own.

    Example:
        >>> tl.plot_cost([3.2, 1.5, 0.9], [3.3, 1.8, 1.4]).savefig("cost.png")
    """
    if hasattr(costs, "costs"):
        return plot_cost(costs.costs, costs.validation_costs)
    curves = (np.ravel(curve).astype(float).tolist() for curve in (costs, validation_costs))
    return _figure(draw_costs(None, *curves))


def plot_confusion(true: ArrayLike, predicted: ArrayLike) -> "Figure":
    """Draw the confusion matrix: how often each true label was given each predicted one.

    Args:
        true: The right label of each example.
        predicted: The label that each example was given.

    Example:
        >>> tl.plot_confusion(["cat", "cat", "dog"], ["cat", "dog", "dog"]).savefig("confusion.png")
    """
    from sklearn.metrics import confusion_matrix

    if np.size(true) != np.size(predicted):
        raise InputError(f"there are {np.size(true)} labels, and {np.size(predicted)} predictions")
    labels, codes = np.unique([np.ravel(true), np.ravel(predicted)], return_inverse=True)
    confusion = confusion_matrix(*codes.reshape(2, -1), labels=range(len(labels)))
    names = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels.tolist()]
    return _figure(draw_confusion(None, confusion, names, ""))


def _square(pixels: int) -> ImageLayout:
    """Return the layout of square images that have this many pixels."""
    side = math.isqrt(pixels)
    if side * side != pixels or not side:
        raise InputError(f"{pixels} pixels are not a square image")
    return ImageLayout(side, side, "F" if pixels == 400 else "C")


def _figure(axis: Any) -> "Figure":
    """Return the axes' figure, which Jupyter can then show even if pyplot is not in use."""
    figure: Figure = axis.figure
    vars(figure)["_repr_png_"] = lambda: png_of(axis)
    return figure
