"""A .mat of Theta1, Theta2, …: the course's, a student's own, or an export."""

import re
from collections.abc import Sequence
from itertools import count, pairwise, takewhile
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from thetalab.base.arrays import Array, ImageLayout, Matrix, dense
from thetalab.base.errors import InputError, listed, log
from thetalab.data.schema import Schema
from thetalab.features import Step
from thetalab.network.examples import as_matrix
from thetalab.network.objective import Network
from thetalab.tasks.task import Classification, Regression, Task
from thetalab.training.synthetic_digits import drawn_digits

COURSE_ORDER = tuple("1234567890")
RISING = tuple("0123456789")
# Weights read the right way name about 75% of the generated digits, and the wrong way about 10%.
CONVINCING = 0.33


def to_raw(thetas: Sequence[Array], steps: Sequence[Step], task: Task) -> list[Array]:
    """Fold the scaling into the first matrix, and a regression's label scale into the last."""
    folded = [theta.astype(float) for theta in thetas]
    for offset, scale in (step.affine() for step in reversed(steps)):
        folded[0][:, 1:] /= scale
        folded[0][:, 0] -= folded[0][:, 1:] @ offset
    if isinstance(task, Regression):
        folded[-1] *= task.scale[:, None]
        folded[-1][:, 0] += task.offset
    return folded


def from_raw(thetas: Sequence[Array], steps: Sequence[Step], task: Task) -> list[Array]:
    """Undo `to_raw`."""
    folded = [theta.astype(float) for theta in thetas]
    for offset, scale in (step.affine() for step in steps):
        folded[0][:, 0] += folded[0][:, 1:] @ offset
        folded[0][:, 1:] *= scale
    if isinstance(task, Regression):
        folded[-1][:, 0] -= task.offset
        folded[-1] /= task.scale[:, None]
    return folded


def thetas_and_texts(variables: dict[str, Matrix]) -> tuple[list[Array], dict[str, Any]]:
    """Find Theta1, Theta2, … or one-vs-all's all_theta, and the texts that an export adds."""
    found = {name.lower(): value for name, value in variables.items()}
    names = list(takewhile(found.__contains__, (f"theta{i}" for i in count(1))))
    names = names or [name for name in found if name == "all_theta"]
    if not names:
        held = listed(list(variables)) or "no arrays"
        raise InputError(f"a .mat model needs Theta1, Theta2, … or all_theta, and it holds {held}")
    thetas = [dense(as_matrix(found[k], k.capitalize()), k).astype(float) for k in names]
    return thetas, {
        name: tuple(np.char.strip(found[name].astype(str)).ravel().tolist())
        for name in ("activation", "output", "class_names", "feature_names", "format_version")
        if name in found and found[name].size
    }


def read_mat(
    path: Path, variables: dict[str, Matrix]
) -> tuple[Schema, Classification, Network, list[Array]]:
    """Read a classifier's matrices, and work out its inputs and classes."""
    thetas, texts = thetas_and_texts(variables)
    for layer, (theta, following) in enumerate(pairwise(thetas), start=1):
        if following.shape[1] != len(theta) + 1:
            raise InputError(
                f"Theta{layer} has {len(theta)} rows, so Theta{layer + 1} needs {len(theta) + 1} "
                f"columns, the first for the bias. It has {following.shape[1]}"
            )
    activation, output = (texts.get(key, ["sigmoid"])[0] for key in ("activation", "output"))
    n = thetas[0].shape[1] - 1
    K = len(thetas[-1])
    names = texts.get("class_names", ())
    if output == "linear":
        raise InputError("it holds a regression, which only its model.npz can predict with")
    if K < 2:
        raise InputError("its last Theta has one row, and a model needs a row for each class")
    if len(names or range(K)) != K or len(texts.get("feature_names", range(n))) != n:
        raise InputError("its class_names or feature_names do not fit its matrices")

    network = Network((n, *map(len, thetas)), activation, output)
    schema = Schema(n, texts.get("feature_names"), None, None)
    if n in (400, 784) and K == 10 and sorted(names or RISING) == list(RISING):
        accuracy, image, white, order = _best_reading(network, thetas, names)
        if accuracy < CONVINCING and not names:
            log.warning(
                f"{path} names only {accuracy:.0%} of some plain digits: is it trained? Its "
                "outputs are taken in the course's order, 1 to 9, 0"
            )
            image = ImageLayout(isqrt(n), isqrt(n), "F")
            white = 1.0
            order = COURSE_ORDER
        if accuracy >= CONVINCING or not names:
            schema = Schema(n, None, None, image, white, like_mnist=True)
            names = order
    elif not names:
        log.info("Note: %s does not name its classes, so they are numbered from 1", path)
        names = tuple(str(k + 1) for k in range(K))
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]*", name) for name in names)
    labels = tuple(map(int, names)) if are_integers else names
    return schema, Classification(labels, names), network, thetas


def _best_reading(
    network: Network, thetas: list[Array], names: tuple[str, ...]
) -> tuple[float, ImageLayout, float, tuple[str, ...]]:
    """Find the pixel layout, white and order of outputs that do best on generated digits.

    The file does not say: the course puts 0 last and flattens by columns, and its ports may not.
    """
    side = isqrt(network.layers[0])
    images, digits = drawn_digits(100, side, np.random.default_rng(0))
    readings = []
    for image in (ImageLayout(side, side, "F"), ImageLayout(side, side, "C")):
        X = image.to_rows(images)
        # Weights for pixels up to 255 are so small that pixels up to 1 barely move a unit.
        white = 255.0 if np.std(X @ thetas[0][:, 1:].T) < 0.05 else 1.0
        units = network.values(thetas, white * X).argmax(axis=1)
        for order in [names] if names else [COURSE_ORDER, RISING]:
            accuracy = np.mean(np.array(order)[units] == digits.astype(str))
            readings.append((float(accuracy), image, white, order))
    return max(readings, key=lambda reading: reading[0])
