"""Steps that make numbers of a table's missing values, dates and categories.

A flag is an input of 0 or 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from typing import Any, Self

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import features
from thetalab.data.dataset import Dataset
from thetalab.features import Feature, Step, StepOptions, TrainingRows
from thetalab.features.graph import take

MEDIAN_ROWS = 100_000  # more would take longer, and change little
CYCLES = {365.2425: "year", 7.0: "week", 1.0: "day"}
MIN_CYCLES = 0.9  # of a cycle, that the dates must span: later rows then fall near known ones
# A number that correlates more than this with a date only counts time, as a column of years does.
FOLLOWS_DATE = 0.85
ALL_UP_TO = 12  # a category of so few values has a flag for each, however rare
MAX_LEVELS = 100  # training's time and memory grow with the width
MIN_ROWS = 3  # a rarer value's flag would only learn its rows by heart
MIN_FRACTION = 0.001  # the same, as a fraction of the rows
POOLED = 0.1  # of the rows: with more than these under one flag, the column is target-encoded
MAX_MEANS = 30  # classes that target encoding gives an input
OTHER = -1  # the code of a rare or unknown value
MISSING = -2


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """A missing number or date gets its column's median.

    Every column has a median, since a value may first be missing at prediction. Columns with
    missing values in training are also `flagged`. A category's median is NaN, so it is not filled.
    """

    kind = "fill"
    medians: Array
    flagged: Array

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        columns = rows.positions("number", "date")
        if not (rows.schema.columns and len(columns)):
            return None
        X = rows.matrix()
        medians = np.full(X.shape[1], np.nan)
        for j in columns:
            x = X[:: 1 + len(X) // MEDIAN_ROWS, j]
            medians[j] = 0 if np.isnan(x).all() else np.nanmedian(x)
        return cls(medians, columns[np.isnan(X.max(axis=0))[columns]])

    def apply(self, X: Array) -> Array:
        is_missing = np.isnan(X)
        return np.hstack([np.where(is_missing, self.medians, X), is_missing[:, self.flagged]])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        return [*features, *(features[j].derived("missing") for j in self.flagged)]

    def describe(self) -> str:
        return "missing values filled with medians" if len(self.flagged) else ""

    def affine(self) -> tuple[Array, Array]:
        if len(self.flagged):
            return super().affine()
        return np.zeros_like(self.medians), np.ones_like(self.medians)


@dataclass(frozen=True, eq=False)
class Calendar(Step):
    """A date stays a number of days, for trends, and gains its place in the calendar's cycles.

    A trend is not carried beyond the last training day, since a network extrapolates wildly. A
    later row is moved back to that day, and keeps its own place in each cycle. All its dates move
    together, and so do numbers that only count time, such as a year: they must stay consistent.
    """

    kind = "calendar"
    columns: Array
    """The date column of each cycle, which becomes a sine and a cosine."""
    periods: Array
    """The length of each cycle, in days."""
    dates: Array = field(default_factory=lambda: np.empty(0, int))
    """Every date column. Models before format 4 list none, and do carry a trend on."""
    last_days: Array = field(default_factory=lambda: np.empty(0))
    """The latest training value in each of those."""
    rates: Array = field(default_factory=lambda: np.zeros(1))
    """How much each column grows in a day, if it follows the dates. Otherwise it is 0."""

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        dates = rows.positions("date")
        if not len(dates):
            return None
        X = rows.matrix()
        cycles = [(j, days) for j in dates for days in CYCLES if _shows_cycle(X[:, j], days)]
        columns, periods = np.reshape(cycles, (-1, 2)).T.copy()
        rates = np.zeros(X.shape[1])
        for date, j in product(dates, rows.positions("number")):
            rates[j] = rates[j] or _daily_rate(X[:, date], X[:, j])
        rates[dates] = 1
        return cls(columns.astype(int), periods, dates, X[:, dates].max(axis=0), rates)

    def apply(self, X: Array) -> Array:
        turns = X[:, self.columns] / self.periods
        angles = 2 * np.pi * (turns - np.rint(turns))
        # In float32 the sine is quick. Older ONNX runtimes have no cosine for float64.
        waves = (np.sin(angles + phase, dtype=np.float32) for phase in (0, np.pi / 2))
        overruns = (X[:, [j]] - day for j, day in zip(self.dates, self.last_days, strict=True))
        days_late = reduce(np.maximum, overruns, 0)
        # Stored by columns, as X is, it makes this step and the next ones twice as quick.
        growth = np.multiply(days_late, self.rates, order="F")
        return np.hstack([X - growth, *waves])

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        cycles = product(("sine", "cosine"), zip(self.columns, self.periods, strict=True))
        waves = [features[j].derived(f"{wave} of {CYCLES[days]}") for wave, (j, days) in cycles]
        return [*features, *waves]

    def describe(self) -> str:
        cycles = " and ".join(CYCLES[days] for days in CYCLES if days in self.periods)
        return f"dates as days, with their time of {cycles}" if cycles else "dates as days"


@np.errstate(all="ignore")
def _daily_rate(days: Array, values: Array) -> float:
    """Find the slope of the values against the days, if they lie almost on a line, or else 0."""
    correlation = np.corrcoef(days, values)[0, 1]
    return float(correlation * values.std() / days.std()) if abs(correlation) > FOLLOWS_DATE else 0


def _shows_cycle(dates: Array, period: float) -> bool:
    """Say whether these dates can teach a cycle: it must come round, and they must vary in it.

    Three months say nothing of the rest of the year, and midnight alone nothing of the day.
    """
    return bool(np.ptp(dates) >= MIN_CYCLES * period and np.ptp(dates % period) > 1e-6)


@dataclass(frozen=True, eq=False)
class CategoryStep(Step):
    """A step that knows some values of categories: value i is `codes[i]` in column `columns[i]`."""

    columns: Array
    codes: Array

    def codes_by_column(self) -> dict[int, Array]:
        """Return the codes that it knows in each category's column."""
        return {j: self.codes[self.columns == j] for j in np.unique(self.columns)}


@dataclass(frozen=True, eq=False)
class OneHot(CategoryStep):
    """One-hot encoding: each common value of a category becomes a flag.

    The `kept` columns, which are no categories, come first. Rare values share the flag OTHER, which
    a new value also sets. If training had no rare values, a new value sets no flag.
    """

    kind = "one_hot"
    kept: Array

    @classmethod
    def fit(cls, rows: TrainingRows, options: StepOptions) -> Self | None:
        categories = rows.positions("category")
        if not len(categories):
            return None
        X = rows.matrix()
        flags = []
        for j in categories:
            values = X[:, j]
            is_subject = features(rows.schema.columns)[j].subject  # `TargetMeans` has encoded it
            flagged = [] if is_subject else sorted(_common_codes(values))
            if not np.isin(values[~np.isnan(values)], flagged).all():
                flagged.append(OTHER)
            if np.isnan(values).any():
                flagged.append(MISSING)
            flags += [(j, code) for code in flagged]
        columns, codes = np.array(flags).T.copy()
        return cls(columns, codes, rows.positions("number", "date", "flag"))

    def apply(self, X: Array) -> Array:
        parts = [X[:, self.kept]]
        for j, codes in self.codes_by_column().items():
            known = np.append(codes, MISSING)
            flags = np.append(OTHER, known)[:, None] == codes
            parts.append(take(flags, _places(X[:, j], known)))
        return np.hstack(parts)

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        names = {OTHER: "other", MISSING: "missing"}
        flags = [
            features[j].derived(features[j].levels[code] if code >= 0 else names[code])
            for j, code in zip(self.columns, self.codes, strict=True)
        ]
        return [features[j] for j in self.kept] + flags

    def describe(self) -> str:
        pooled = ", with the rare values pooled" if OTHER in self.codes else ""
        return f"categories one-hot encoded as {len(self.codes):,} inputs{pooled}"


def _places(values: Array, codes: Array) -> Any:
    """Return each value's place among the codes, from 1, or else 0. NaN counts as MISSING."""
    unlisted = codes.max() + 1
    places = np.zeros(unlisted - MISSING + 1, int)
    places[codes - MISSING] = np.arange(len(codes)) + 1
    return take(places, np.where(np.isnan(values), MISSING, np.minimum(values, unlisted)) - MISSING)


def _counts(values: Array) -> Array:
    """Count the rows that have each code of a category."""
    return np.bincount(values[values >= 0].astype(int))


def _common_codes(values: Array) -> Array:
    """Choose the codes of a category that are common enough for a flag of their own."""
    counts = _counts(values)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    are_few = np.count_nonzero(counts) <= ALL_UP_TO
    least = 1 if are_few else max(MIN_ROWS, MIN_FRACTION * len(values))
    return commonest[counts[commonest] >= least]


@dataclass(frozen=True, eq=False)
class TargetMeans(CategoryStep):
    """Target encoding: a category with too many values for flags also becomes their mean targets.

    Row i of `means` is for value i. The targets are standardised, so a value that is not listed
    gets 0, which is the mean of all rows. A column of subjects is always encoded in this way.
    """

    kind = "target_means"
    means: Array

    @classmethod
    def of(cls, dataset: Dataset, rows: Array, targets: Callable[[], Array]) -> list[Self]:
        """Fit the step. The list is empty if one-hot encoding is enough for every column."""
        pairs = []
        for j, column in enumerate(features(dataset.columns)):
            if column.subject or len(column.categories) > ALL_UP_TO:
                values = dataset.X[rows, j]
                counts = _counts(values)
                is_used = counts > (0 if column.subject else 1)
                pooled = np.delete(counts * is_used, _common_codes(values)).sum()
                if column.subject or pooled > POOLED * len(rows):
                    pairs += [(j, code) for code in np.flatnonzero(is_used)]
        if not pairs:
            return []
        columns, codes = np.array(pairs).T.copy()
        return [cls(columns, codes, np.empty(0)).refitted(dataset, rows, targets())]

    def refitted(self, dataset: Dataset, rows: Array, Y: Array) -> Self:
        """Measure the same values' means on those rows, whose targets are Y.

        Each mean is shrunk towards 0, the more so if it has few rows or the values hardly differ.
        """
        Y = Y[:, -1 if Y.shape[1] == 2 else 0 : MAX_MEANS].astype(float)
        if any(column.subject for column in dataset.columns):
            Y = _unexplained(dataset, rows, Y)
        Y = _standardised(Y)
        means = []
        for j, codes in self.codes_by_column().items():
            places = _places(dataset.X[rows, j], codes)
            size = len(codes) + 1
            counts = np.bincount(places, minlength=size)[1:, None]
            sums = np.column_stack([np.bincount(places, y, size)[1:] for y in Y.T])
            # Beyond what chance gives, the means' squares show how much the values really differ.
            squares = (sums**2 / counts.clip(1)).sum(axis=0)
            chance = np.count_nonzero(counts)
            real = ((squares - chance) / max(counts.sum() - chance, 1)).clip(0.01, 0.99)
            means.append(sums / (counts + (1 - real) / real))
        return replace(self, means=np.vstack(means))

    def apply(self, X: Array) -> Array:
        parts = [X]
        for j, codes in self.codes_by_column().items():
            below_zeros = np.insert(self.means[self.columns == j], 0, 0, axis=0)
            parts.append(take(below_zeros, _places(X[:, j], codes)))
        return np.hstack(parts)

    def outputs(self, features: Sequence[Feature]) -> list[Feature]:
        each = product(np.unique(self.columns), range(1, self.means.shape[1] + 1))
        return [*features, *(features[j].derived(f"mean target {k}") for j, k in each)]

    def describe(self) -> str:
        return f"{len(self.codes):,} values of categories target-encoded"


def _standardised(X: Array) -> Array:
    """Give each column a mean of 0 and a standard deviation of 1. A masked value becomes 0."""
    centred = np.ma.filled(X - X.mean(axis=0), 0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-12))


def _unexplained(dataset: Dataset, rows: Array, Y: Array) -> Array:
    """Return what a linear fit on the other columns leaves of Y, which a subject may explain."""
    others = [j for j, column in enumerate(features(dataset.columns)) if not column.subject]
    X = _standardised(np.ma.masked_invalid(dataset.X[rows][:, others]))
    return np.asarray(Y - X @ np.linalg.solve(X.T @ X + np.eye(len(others)), X.T @ Y))


def used_codes(steps: Sequence[Step], j: int) -> set[int]:
    """List the values of the category in column j that the steps tell from the rest."""
    coded = (step for step in steps if isinstance(step, CategoryStep))
    return {int(k) for step in coded for k in step.codes[step.columns == j] if k >= 0}
