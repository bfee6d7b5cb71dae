"""What a sweep varies, read from Hydra's syntax."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from hydra.core.override_parser.types import IntervalSweep

from thetalab.base.errors import InputError
from thetalab.config.grammar import Override, parse, spell
from thetalab.config.overrides import Composer
from thetalab.config.schema import KEYS, Config, Flat

MAX_TRIALS = 5000
RANDOM_AT_FIRST = 8  # a search tries so many settings at random before it learns from them
REPEATS = ("train.seed", "data.seed")
"""Trials that differ only in these repeat one setting."""


@dataclass(frozen=True)
class Point:
    """One value for each swept key: as people read it, and as the overrides that set it."""

    values: dict[str, str]
    overrides: tuple[str, ...]
    config: Config


class Space:
    """The settings that a sweep is to try: a grid, or the intervals of a search.

    Args:
        overrides: In Hydra's syntax. Each replaces any axis of `sweep.axes` that has its key.
        named: Whether to take further axes from `sweep.axes` or, if nothing at all is swept, from
            the file that `sweep.default` names.
        base: The values that stand in for params.yaml.
    """

    def __init__(
        self, overrides: Sequence[str], named: bool = True, base: Flat | None = None
    ) -> None:
        self._composer = Composer(base)
        given = _by_key(overrides)
        for key, override in given.items():
            if override.sweep and _is_sweeps_own(key):
                raise InputError(f"{key} takes one value: it cannot be swept")
        single = [each.text for each in given.values() if not each.sweep]
        config = self._composer.config(single)
        self.options = config.sweep

        axes = config.sweep.axes if named else ()
        if named and not axes and len(single) == len(given):
            axes = self._composer.config([f"sweep={config.sweep.default}"]).sweep.axes
        every = _by_key(axes)
        if config.model.kind == "one_vs_all":
            every.pop("model.hidden", None)
        every |= given
        self.fixed = [each.text for each in every.values() if not each.sweep]
        self.swept = [each.text for each in every.values() if each.sweep]
        self.axes = {key: self._axis(each) for key, each in every.items() if each.sweep}
        """For each swept key, a list of its values in Hydra's syntax, or its `IntervalSweep`."""
        self.repeats = {k: a for k, a in self.axes.items() if k in REPEATS and isinstance(a, list)}
        self.is_search = any(not isinstance(axis, list) for axis in self.axes.values())
        self.importances: dict[str, float] = {}
        """After a search over several keys, how much each one mattered, the largest first."""
        self._added = {key for key, each in every.items() if each.text.startswith("+")}

        counted = self.repeats if self.is_search else self.axes
        size = math.prod(map(len, counted.values()))
        size *= max(1, self.options.folds) * (self.options.trials if self.is_search else 1)
        if size > MAX_TRIALS:
            raise InputError(
                f"this sweep has {size:,} trials or more; the limit is {MAX_TRIALS:,}. "
                "Give it fewer values, or search an interval with sweep.trials"
            )

    def points(self, chosen: dict[str, str] | None = None) -> list[Point]:
        """Return the whole grid, or the repeats of one chosen setting."""
        axes = self.axes | {key: [text] for key, text in (chosen or {}).items()}
        return [self._point(dict(zip(axes, row, strict=True))) for row in product(*axes.values())]

    def extremes(self) -> list[Point]:
        """Return points that have every listed value, and each end of each interval."""
        ends = {
            key: axis if isinstance(axis, list) else [spell(axis.start), spell(axis.end)]
            for key, axis in self.axes.items()
        }
        first = {key: texts[0] for key, texts in ends.items()}
        points = [first | {key: text} for key, texts in ends.items() for text in texts]
        return list(map(self._point, points or [first]))

    def search(self, scores: Callable[[list[list[Point]]], list[float | None]]) -> None:
        """Let Optuna choose settings, which `scores` runs and gives a merit to maximise.

        The sampler is seeded and asked in batches of a fixed size. So it proposes the same settings
        on any number of workers, and a search resumes by replaying its finished trials.
        """
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_AT_FIRST)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        axes = {key: axis for key, axis in self.axes.items() if key not in self.repeats}
        budget = self.options.trials
        batch = self.options.batch
        for done in range(0, budget, batch):
            asked = [study.ask() for _ in range(min(batch, budget - done))]
            settings = [{key: _suggest(one, key, axes[key]) for key in axes} for one in asked]
            for one, score in zip(asked, scores(list(map(self.points, settings))), strict=True):
                study.tell(one, score, optuna.trial.TrialState.FAIL if score is None else None)
        scored = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
        if len(axes) > 1 and len(scored) >= RANDOM_AT_FIRST:
            self.importances = optuna.importance.get_param_importances(study)

    def allows(self, point: Point, line: str) -> bool:
        """Tell whether this override is valid on top of the point's own."""
        try:
            self._composer.config([*point.overrides, line])
        except InputError:
            return False
        return True

    def _point(self, texts: dict[str, str]) -> Point:
        """Compose the settings that have these values of the swept keys."""
        swept = [f"{'+' if key in self._added else ''}{key}={text}" for key, text in texts.items()]
        lines = [*self.fixed, *swept]
        config = self._composer.config(lines)
        known = config.flat() | config.own  # in which 1.0 and 1 read alike, and secrets are hidden
        shown = {}
        for key, text in texts.items():
            value = known.get(key, text)
            shown[key] = value if isinstance(value, str) else spell(value)
        overrides = tuple(line for line in lines if not _is_sweeps_own(parse(line).key))
        return Point(shown, overrides, config)

    def _axis(self, override: Override) -> Any:
        """Read the values or the interval of one swept key."""
        assert override.sweep
        span = override.value
        if isinstance(span, IntervalSweep):
            floor = 0 if "log" in span.tags else -math.inf
            if not floor < (span.start or 0) < (span.end or 0) < math.inf:
                raise InputError(
                    f"{override.text}: its ends must be in order, and above 0 on a log scale"
                )
            return span
        try:
            texts = list(islice(self._composer.choices(override.sweep), MAX_TRIALS + 1))
        except (ValueError, OverflowError) as error:
            raise InputError(f"{override.text}: {error}") from None
        if not texts:
            raise InputError(f"{override.text} gives no values")
        return texts


def _by_key(overrides: Sequence[str]) -> dict[str, Override]:
    """Parse overrides. A later one replaces an earlier one, but two of one mapping both stay."""
    return {o.text if isinstance(o.value, dict) else o.key: o for o in map(parse, overrides)}


def _suggest(trial: Any, key: str, axis: Any) -> str:
    """Ask Optuna for a key's value, in Hydra's syntax and with at most four digits."""
    if isinstance(axis, list):
        return str(trial.suggest_categorical(key, axis))
    log = "log" in axis.tags
    if isinstance(axis.start, int) or is_whole(key):
        return str(trial.suggest_int(key, int(axis.start), int(axis.end), log=log))
    value = float(f"{trial.suggest_float(key, axis.start, axis.end, log=log):.4g}")
    return spell(min(max(value, axis.start), axis.end))


def is_whole(key: str) -> bool:
    """Tell whether a key takes only whole numbers."""
    kinds = KEYS.get(key, set())
    return int in kinds and float not in kinds


def _is_sweeps_own(key: str) -> bool:
    return key.partition(".")[0] == "sweep"
