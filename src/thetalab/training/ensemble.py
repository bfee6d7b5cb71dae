"""Setting up an ensemble: each member's seed, examples and starting weights."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from thetalab.base.arrays import Array, dense
from thetalab.base.errors import InputError
from thetalab.base.threads import borrow_blas_threads
from thetalab.network.architecture import Network
from thetalab.network.examples import Examples
from thetalab.training.handwriting import drawn_digits
from thetalab.training.holdout import held_out_rows
from thetalab.training.member import Member
from thetalab.training.options import InputLayout, TrainOptions


def start_members(
    network: Network,
    examples: Examples,
    validation: Examples | None,
    settings: TrainOptions,
    initial: ArrayLike | None,
    about: InputLayout,
) -> list[Member]:
    if settings.early_stopping and validation is None and not settings.holdout:
        raise InputError("early_stopping needs validation data")
    holding = settings.holdout and settings.early_stopping
    shares = (about.held_out or held_out_rows(examples, settings, about.groups)) if holding else []
    taught = smoothed(_with_handwriting(examples, settings, about), settings, network.output)
    f = network.objective(taught, settings.l2, settings.dtype)

    def member(i: int, x: Array | None) -> Member:
        weights, held_out = f.weights, validation
        if shares:
            held_out = examples.take(shares[i])
            weights = np.ones(f.m) if weights is None else weights.copy()
            weights[shares[i]] = 0  # so that the members share one X
        if shares or i:
            own = network.objective(Examples(f.X, f.Y, weights), settings.l2, settings.dtype)
        else:
            own = f
        watched = network.objective(held_out, 0.0, settings.dtype) if held_out else None
        return Member(own, watched, settings.but(seed=_seed(settings, i)), x, about)

    with borrow_blas_threads() as cores, ThreadPoolExecutor(cores) as pool:
        each = pool.map if settings.members > 1 else map
        return list(each(member, range(settings.members), _starts(initial, settings)))


def smoothed(examples: Examples, settings: TrainOptions, output: str) -> Examples:
    """With a share of each target spread evenly over the classes."""
    if not (share := settings.label_smoothing):
        return examples
    if output == "linear":
        raise InputError("label_smoothing is for classes, and this target is a number")
    Y = examples.Y.astype(settings.dtype) * (1 - share) + share / max(2, examples.Y.shape[1])
    return replace(examples, Y=Y)


def _seed(settings: TrainOptions, member: int) -> int:
    """The first is the single network's. The others are not those of the next seed's ensemble."""
    other = np.random.default_rng([settings.seed, member, 3]).integers(2**63)
    return int(other) if member else settings.seed


def _starts(initial: ArrayLike | None, settings: TrainOptions) -> list[Array | None]:
    if initial is None:
        return [None] * settings.members
    starts = np.array(initial, settings.dtype)
    if settings.members == 1:
        return [starts]
    if starts.ndim != 2 or len(starts) != settings.members:
        raise InputError(
            f"an ensemble of {settings.members} members needs initial weights for each of them: "
            "from the same ones they would learn the same. Or set members=1"
        )
    return list(starts)


def _with_handwriting(examples: Examples, settings: TrainOptions, about: InputLayout) -> Examples:
    if not settings.handwriting:
        return examples
    if not (about.digits and about.image):
        raise InputError(
            "handwriting adds drawn digits, so it needs square images like MNIST's, with the "
            "classes 0 to 9. Set handwriting=0"
        )
    rng = np.random.default_rng([settings.seed, 0, 4])
    X, Y = about.digits(*drawn_digits(settings.handwriting, about.image.height, rng))
    weights = examples.weights
    if weights is not None:
        weights = np.append(weights, np.full(len(Y), weights.mean()))
    X = np.vstack([dense(examples.X, "handwriting"), X])
    return Examples(X, np.vstack([examples.Y, Y]), weights)
