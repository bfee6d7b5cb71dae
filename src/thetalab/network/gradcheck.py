"""Gradient checking: backpropagation against central differences of the cost, in float64."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.network.activations import Activation
from thetalab.network.examples import Examples
from thetalab.network.objective import Network, Objective
from thetalab.network.parameters import count, roll

Function = Callable[[Array], tuple[float, Array]]

# The course's check.
STEP = 1e-4
TOLERANCE = 1e-9
# The check along random directions, which is quick at any size.
QUICK_STEP = 1e-5
QUICK_TOLERANCE = 1e-5
QUICK_L2 = 3.0
QUICK_EXAMPLES = 16
QUICK_DIRECTIONS = 3


@dataclass(frozen=True)
class GradientCheck:
    """The result of comparing a gradient with numerical differences."""

    passed: bool
    relative_difference: float
    """‖numeric - analytic‖ / ‖numeric + analytic‖."""
    tolerance: float
    wrong: tuple[str, ...]
    """If the check failed and the layers are known: names such as "layer 2 biases"."""


def check_gradient(
    f: Function,
    flat: ArrayLike,
    *,
    step: float = STEP,
    tolerance: float = 1e-7,
    layers: Sequence[int] | None = None,
) -> GradientCheck:
    """Check every element of a gradient against central differences of the cost.

    This is the course's checkNNGradients, for any function. It takes two evaluations for each
    parameter.

    Args:
        f: A function from parameters to (cost, gradient), such as an `Objective` in float64.
        flat: The parameters to check at. They and the gradient may be rows or columns.
        step: How far each parameter is moved, either way.
        tolerance: The relative difference that passes. The default leaves room for the error of
            the differences themselves, which stays under 1e-9 only on tiny networks.
        layers: The network's sizes, such as (3, 5, 3). With them, a failed check names the wrong
            parts of a vector that is laid out as `unroll` does it.

    Returns:
        A result with the attributes `passed`, `relative_difference`, `tolerance` and `wrong`.

    Example:
        >>> tl.check_gradient(lambda x: (x @ x, 2 * x), [1, 2]).passed
        True
        >>> tl.check_gradient(lambda x: (x @ x, x), [1, 2]).passed
        False
    """
    if isinstance(f, Objective) and f.dtype != np.float64:
        raise InputError('a gradient check needs dtype="float64": float32 is too coarse for it')
    x = np.asarray(flat, dtype=float)
    if layers is None and isinstance(f, Objective):
        layers = f.layers
    if layers is not None and count(layers) != x.size:
        raise InputError(f"layers {tuple(layers)} have {count(layers)} parameters, not {x.size}")
    analytic = np.array(f(x.copy())[1], dtype=float).ravel()
    if analytic.size != x.size:
        raise InputError(f"the gradient has {analytic.size} numbers, for {x.size} parameters")
    axes = (np.eye(1, x.size, i).reshape(x.shape) for i in range(x.size))
    numeric = np.array([_slope(f, x, axis, step) for axis in axes])
    difference = _relative(numeric, analytic)
    if difference < tolerance:
        return GradientCheck(True, difference, tolerance, ())
    error = np.nan_to_num(np.abs(numeric - analytic), nan=np.inf, posinf=np.inf)
    # Against the gradient's size, so that a large fault does not hide a small one.
    size = np.linalg.norm(np.nan_to_num(numeric))
    allowed = min(1e-3 * error.max(), max(tolerance, 1e-7) * size)
    parts = layer_parts(layers) if layers is not None else ()
    wrong = tuple(name for name, part in parts if not error[part].max() < allowed)
    return GradientCheck(False, difference, tolerance, wrong)


def course_check(l2: float) -> GradientCheck:
    """Make the course's check: a 3-5-3 network and 5 examples, all filled in with sines."""
    layers = (3, 5, 3)
    flat = np.concatenate([_sines(20), _sines(18)])
    X = _sines(15).reshape((5, 3), order="F")
    Y = np.eye(3)[np.arange(1, 6) % 3]
    return check_gradient(Objective(X, Y, layers, l2, "float64"), flat, tolerance=TOLERANCE)


def slope_check(name: str, g: Activation) -> GradientCheck:
    """Check an activation's slope against differences of the activation itself."""
    z = np.random.default_rng(0).normal(0, 3, (10, 10))  # random, so that none is at a kink
    numeric = (g.apply(z + QUICK_STEP) - g.apply(z - QUICK_STEP)) / (2 * QUICK_STEP)
    g.apply(z)  # as in training, the slope is given z after this
    difference = _relative(numeric, g.slope(z))
    wrong = () if difference < QUICK_TOLERANCE else (f"the slope of the activation {name!r}",)
    return GradientCheck(not wrong, difference, QUICK_TOLERANCE, wrong)


def quick_check(network: Network, m: int = QUICK_EXAMPLES) -> GradientCheck:
    """Check a network of any size, along random directions in each layer's weights and biases."""
    rng = np.random.default_rng(0)
    f = network.objective(random_examples(network.layers, rng, m), QUICK_L2, "float64")
    x = random_point(network.layers, rng)
    return check_along_directions(f, x, dict(layer_parts(network.layers)), rng)


def random_examples(
    layers: Sequence[int], rng: np.random.Generator, m: int = QUICK_EXAMPLES
) -> Examples:
    """Draw m weighted examples for a network of these sizes."""
    X = rng.standard_normal((m, layers[0]))
    Y = rng.integers(max(2, layers[-1]), size=(m, 1)) == np.arange(layers[-1])
    return Examples(X, Y, rng.uniform(0.5, 2, m))


def random_point(layers: Sequence[int], rng: np.random.Generator) -> Array:
    """Draw unrolled parameters to check the gradient at."""
    x = rng.standard_normal(count(layers))
    for theta in roll(x, layers):
        theta /= np.sqrt(theta.shape[1])  # logits near 1, so that every layer's errors matter
    return x


def check_along_directions(
    f: Function, x: Array, parts: Mapping[str, Array], rng: np.random.Generator
) -> GradientCheck:
    """Check the slope along a few random directions within each named part of x."""
    cost, gradient = f(x)
    # Deep in a network a true slope can be as small as the differences' own rounding.
    noise = 100 * np.finfo(float).eps * cost / QUICK_STEP

    differences = {}
    for name, part in parts.items():
        trials = []
        for _ in range(QUICK_DIRECTIONS):
            direction = np.zeros_like(x)
            direction[part] = rng.standard_normal(part.size)
            direction /= np.linalg.norm(direction)
            numeric = _slope(f, x, direction, QUICK_STEP)
            analytic = gradient @ direction
            scale = abs(numeric + analytic) + noise / QUICK_TOLERANCE
            trials.append(abs(numeric - analytic) / scale)
        differences[name] = float(np.median(trials))  # one step may cross a kink of ReLU
    wrong = tuple(name for name, value in differences.items() if not value < QUICK_TOLERANCE)
    return GradientCheck(not wrong, max(differences.values()), QUICK_TOLERANCE, wrong)


def _slope(f: Function, x: Array, direction: Array, step: float) -> float:
    rise = np.subtract(f(x + step * direction)[0], f(x - step * direction)[0])
    return float(rise.item()) / (2 * step)  # a student's cost may be a 1 × 1 array


def _relative(numeric: Array, analytic: Array) -> float:
    scale = max(float(np.linalg.norm(numeric + analytic)), 1e-300)
    return float(np.linalg.norm(numeric - analytic)) / scale


def layer_parts(layers: Sequence[int]) -> Iterator[tuple[str, Array]]:
    """Name each Θ's weights and biases, and give their positions in the flat vector."""
    for layer, positions in enumerate(roll(np.arange(count(layers)), layers), start=1):
        yield f"layer {layer} weights", positions[:, 1:].ravel()
        yield f"layer {layer} biases", positions[:, 0]


def _sines(n: int) -> Array:
    return np.sin(np.arange(1, n + 1)) / 10
