"""How often a sweep says that an axis matters when it does not. The aim is one time in twenty.

Each case sweeps real networks on a fresh sample of data, with a fresh seed. One axis has no effect
to speak of. It is either the hidden size, 30 to 32, where each value draws its own initial weights,
or the range of those weights, 0.120 to 0.122, where all values share one draw.
"""

import argparse
from collections.abc import Callable
from contextlib import chdir
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_digits

from thetalab.evaluation.scores import score
from thetalab.runs.fitting import fit_rows
from thetalab.sweep.effects import effects_of, interactions
from thetalab.sweep.plan import Planner
from thetalab.sweep.ranking import Outcome, ranked
from thetalab.sweep.space import Space

CLAIMS = ("matters", "may matter", "depends", "may depend")
ROWS = 1000
FIXED = ["data.source=sample.npz", "data.validation=0.6", "data.test=0", "train.max_iter=40"]
IDLE_AXES = {"model.hidden": "30,31,32", "train.epsilon": "0.12,0.121,0.122"}
DESIGNS = {
    "a grid, one seed": ["train.lambda=0.1,0.3,1", "train.max_iter=20,40", "train.seed={0}"],
    "one axis, three seeds": ["train.seed={0},{1},{2}"],
    "one axis, one seed": ["train.seed={0}"],
}


def digits(rng: np.random.Generator) -> dict[str, np.ndarray]:
    X, y = load_digits(return_X_y=True)
    rows = rng.permutation(len(y))[:ROWS]
    return {"X": X[rows] / 16, "y": y[rows]}


def curve(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A regression with little noise, in which the initial weights count for more than the rows."""
    X = rng.normal(size=(ROWS, 5))
    return {"X": X, "y": np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=ROWS)}


def outcomes_of(overrides: list[str]) -> list[Outcome]:
    """Train a sweep's trials in this process."""
    outcomes = []
    for trial in Planner().trials(Space(overrides).points()):
        model = fit_rows(trial.config, trial.data, trial.rows).model
        scores, answers = score(model, trial.config, trial.data, trial.rows._asdict(), False)
        outcomes.append(Outcome.of(trial, scores, answers["validation"]))
    return outcomes


def false_claims(sample: Callable, key: str, design: list[str], case: int) -> list[bool]:
    """Return whether the verdict makes each of the CLAIMS about the idle axis."""
    with TemporaryDirectory() as folder, chdir(folder):
        np.savez("sample.npz", **sample(np.random.default_rng(case)))
        axes = [axis.format(*range(3 * case, 3 * case + 3)) for axis in design]
        settings = ranked(outcomes_of([*FIXED, *axes, f"{key}={IDLE_AXES[key]}"]))
        effects = effects_of(settings)
        own = [each for each in effects[key] if each.is_clear]
        crossed = [
            i.effect for i in interactions(settings, effects) if key in (i.key, i.effect.key)
        ]
    return [
        any(each.lacks_luck == is_hedged for each in found)
        for found in (own, crossed)
        for is_hedged in (False, True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=40)
    cases = parser.parse_args().cases
    print(f"| Sweep | Data | Idle axis | {' | '.join(CLAIMS)} |\n{'|---' * 7}|")
    for name, sample, key in product(DESIGNS, (digits, curve), IDLE_AXES):
        claims = [false_claims(sample, key, DESIGNS[name], case) for case in range(cases)]
        counts = " | ".join(f"{count} of {cases}" for count in np.sum(claims, axis=0))
        print(f"| {name} | {sample.__name__} | `{key}` | {counts} |", flush=True)


if __name__ == "__main__":
    main()
