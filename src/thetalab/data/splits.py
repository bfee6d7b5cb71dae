"""Dividing the rows, so that held-out rows are as new to the model as later rows will be.

One rule makes the splits, a sweep's folds and each member's holdout. It lines up blocks of rows
that must not be parted, and cuts the line. Blocks are shuffled within each class, or are in order
of time, with the latest first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, listed
from thetalab.base.findings import Finding
from thetalab.data.blocks import Blocks, possible_blocks
from thetalab.data.dataset import Dataset
from thetalab.data.options import DataOptions

TINY = 2  # a class of so few rows cannot be in every split
SIZEABLE = 10  # a class of so many rows must be in every split
STRETCHES = 10  # of time, in each split; longer ones are more nearly independent, but fewer
# Made-up data is often drawn with seed 0 too, and a shuffle by the same numbers would sort it.
# Images get no salt, because the published scores rest on their splits.
SALT = 0x7AB1E


@dataclass(frozen=True, eq=False)
class Splits:
    """The rows of each split, and the rule that divided them. Rows are numbered from 0."""

    train: Array
    validation: Array
    test: Array
    labels: Array
    """Each row's class index, or its float in a regression."""
    blocks: Array
    """Rows with one number here are never parted. By time, later rows have larger numbers."""
    kind: str = "random"
    """The value of `data.split` that divides the rows in this way."""
    own_test: bool = False
    """The test rows came as a file or part of their own, so nothing may be trained on them."""
    seed: int = 0
    salt: int = 0
    """What is added to every seed."""
    reason: str = ""
    """One line: what was chosen, why, and the key that overrides it."""

    @property
    def by_time(self) -> bool:
        """Whether the latest rows are held out."""
        return self.kind == "time"

    @property
    def parts(self) -> dict[str, Array]:
        """The splits that have rows, by name."""
        named = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: rows for name, rows in named.items() if len(rows)}

    @property
    def refit_rows(self) -> Array:
        """All the rows that the saved model may be trained on."""
        rows = np.union1d(self.train, self.validation)
        return rows if self.own_test else np.union1d(rows, self.test)

    @cached_property
    def units(self) -> Array:
        """Each row's cluster, which an interval resamples: a group, copies or a stretch of time."""
        if not self.by_time:
            return self.blocks
        units = np.full(len(self.blocks), -1)
        for k, rows in enumerate(self.parts.values()):
            units[rows] = k * STRETCHES + self._stretches(rows, STRETCHES)
        return units

    def folds(self, k: int) -> list[tuple[Array, Array]]:
        """Return the training and held-out rows of each fold. The test split stays out.

        By time, the later half is cut into k stretches, and each is predicted from all before it.
        """
        rows = np.concatenate([self.train, self.validation])
        line = self._line(rows, self.seed)
        counts = np.bincount(line.strata)
        tiny = (counts < k) & (counts <= TINY)
        has_no_groups = len(line.strata) == len(rows)
        available = counts.max() if has_no_groups else counts[~tiny].sum()
        if available < k + self.by_time:
            raise InputError(f"too few examples for sweep.folds={k}: {self._count(line)}")
        if self.by_time:
            fold = self._stretches(rows, 2 * k)
            fold += k - 1 - fold.max()
            return [(rows[fold < j], rows[fold == j]) for j in range(k)]
        before = _sums_before(counts * ~tiny)  # so that the classes' leftovers spread evenly
        fold = np.where(tiny[line.strata], -1, (line.places + before[line.strata]) % k)[line.block]
        return [(rows[fold != j], rows[fold == j]) for j in range(k)]

    def fraction(self, rows: Array, fraction: float, seed: int) -> Array:
        """Return a fraction of each class, or the latest rows. A larger one contains a smaller."""
        if fraction == 1:
            return rows
        line = self._line(rows, seed)
        return rows[line.first(np.maximum(line.blocks_for(fraction), 1))]

    def hold_out(
        self, rows: Array, fraction: float, seed: int, turn: int = 0
    ) -> tuple[Array, Array]:
        """Return the rows to keep, and a fraction to hold out. Each `turn` holds out the next.

        By time, turn 0 holds out the latest rows. Otherwise each part has all kinds of label.
        """
        firsts, block = self._blocks_of(rows)
        if len(firsts) < 2:
            raise InputError("holding some out needs two or more examples, groups or times")
        count = max(2, min(len(firsts), round(1 / fraction)))
        if self.by_time:
            stretch = self._stretches(rows, count)
            part = stretch.max() - stretch
        else:  # in the order of their labels, the blocks are dealt round like cards
            ties = np.random.default_rng([seed, 0, 2]).random(len(firsts))
            part = (np.argsort(np.lexsort([ties, self.labels[rows[firsts]]])) % count)[block]
        held = part == turn % (part.max() + 1)
        return rows[~held], rows[held]

    def holdouts(self, rows: Array, fraction: float, seed: int, members: int) -> list[Array]:
        """Return what each member holds out, as positions in `rows`."""
        turns = (self.hold_out(rows, fraction, seed, turn)[1] for turn in range(members))
        return [np.flatnonzero(np.isin(rows, held)) for held in turns]

    def _blocks_of(self, rows: Array) -> tuple[Array, Array]:
        """Return the first place in `rows` of each block that is there; and each row's block."""
        return np.unique(self.blocks[rows], return_index=True, return_inverse=True)[1:]

    def _line(self, rows: Array, seed: int) -> "_Line":
        """Line up the blocks of those rows: the latest first, or shuffled within each class."""
        firsts, block = self._blocks_of(rows)
        strata = np.zeros(len(firsts), int)
        if self.by_time:
            return _Line(block, strata, -np.arange(len(firsts)))
        if self.labels.dtype.kind != "f":
            strata = _rarest(self.labels[rows], block)
            if len(firsts) < len(rows) and np.bincount(strata).max() <= 2 * TINY:
                strata[:] = 0  # too few groups to share out each class
        keys = np.random.default_rng(seed + self.salt).random(len(rows))
        return _Line(block, strata, keys[firsts])

    def _stretches(self, rows: Array, count: int) -> Array:
        """Number each row's stretch of time. The stretches have about as many distinct times."""
        times, index = self._blocks_of(rows)
        return np.asarray(index * min(count, len(times)) // len(times))

    def _count(self, line: "_Line") -> str:
        """Say how many blocks there are, for a message."""
        what = {"time": "times", "group": "groups", "random": "rows"}[self.kind]
        classes = len(np.unique(line.strata))
        return f"{len(line.strata):,} {what}" + (f" in {classes:,} classes" if classes > 1 else "")


class _Line:
    """Blocks in a line for each stratum, which is a class, or else all the rows.

    Attributes:
        block: Each row's block.
        strata: Each block's stratum.
        rows: How many rows each stratum has.
        places: How many blocks of its stratum stand before each block.
        middles: How many rows of its stratum stand before the middle of each block.
    """

    def __init__(self, block: Array, strata: Array, keys: Array) -> None:
        """Line up each stratum's blocks in the order of their keys."""
        self.block = block
        self.strata = strata
        sizes = np.bincount(block)
        self.rows = np.bincount(strata, sizes)
        shuffle = np.argsort(keys)
        small = strata.astype(np.min_scalar_type(strata.max()))  # NumPy sorts these by radix
        order = shuffle[np.argsort(small[shuffle], kind="stable")]

        def sums_before(amounts: Array) -> Array:
            sums = np.empty_like(amounts)
            sums[order] = _sums_before(amounts[order])
            return np.asarray(sums - _sums_before(np.bincount(strata, amounts))[strata], int)

        self.places = sums_before(np.ones_like(sizes))
        self.middles = sums_before(sizes) + (sizes - 1) / 2

    def blocks_for(self, *fractions: float) -> Array:
        """Count the first blocks of each stratum that come nearest to holding those fractions."""
        quota = np.sum([np.maximum(np.round(f * self.rows), f > 0) for f in fractions], axis=0)
        return np.bincount(self.strata, self.middles < quota[self.strata])

    def first(self, counts: Array) -> Array:
        """Say which rows are in the first so many blocks of their stratum."""
        return np.asarray((self.places < counts[self.strata])[self.block])


def split(dataset: Dataset, options: DataOptions) -> Splits:
    """Divide a data set that has labels.

    The set's own parts take the place of the fractions, but a fraction of 0 drops them. A split by
    time or by group that was only a guess is not used if it leaves a class out of a part.
    """
    y = np.asarray(dataset.y)
    labels = y if dataset.task == "regression" else np.unique(y).searchsorted(y)
    is_given = options.split != "auto" or options.time_column is not None
    is_given |= "group" in (options.roles or {}).values() or not dataset.columns
    rejected = ""
    for blocks in possible_blocks(dataset, labels):
        splits = _divide(dataset, labels, blocks, options)
        if is_given or blocks.kind == "random" or not _lacking_classes(splits):
            break
        rejected += f". A split by {blocks.kind} would leave a class out of a part"
    return replace(splits, reason=splits.reason + rejected)


def _divide(dataset: Dataset, labels: Array, blocks: Blocks, options: DataOptions) -> Splits:
    """Divide the rows by these blocks. Where the data has a part of its own, none is cut off."""
    extra, main, validation, test = (np.arange(p.start, p.stop) for p in dataset.parts.values())
    own = Splits(
        train=extra,
        validation=validation if options.validation else main[:0],
        test=test if options.test else main[:0],
        labels=labels,
        blocks=blocks.numbers,
        kind=blocks.kind,
        own_test=bool(len(test) and options.test),
        seed=options.seed,
        salt=0 if dataset.image else SALT,
        reason=blocks.reason,
    )
    return _shared_out(
        own,
        main,
        validation=0 if len(validation) else float(options.validation),
        test=0 if len(test) else float(options.test),
    )


def _lacking_classes(splits: Splits) -> bool:
    """Say whether a part has only one of the classes, or lacks a class of some size."""
    if splits.labels.dtype.kind == "f":
        return False
    sizes = np.bincount(splits.labels)
    needed = sizes >= (SIZEABLE if len(sizes) > 2 else TINY + 1)
    parts = [rows for name, rows in splits.parts.items() if name != "test" or not splits.own_test]
    counts = (np.bincount(splits.labels[rows], minlength=len(sizes)) for rows in parts)
    return not all(count[needed].all() for count in counts)


def _shared_out(splits: Splits, rows: Array, validation: float, test: float) -> Splits:
    """Add the rows to the splits: the front of their line to test, and the next to validation.

    A class that is too small for both goes to training.
    """
    line = splits._line(rows, splits.seed)
    to_test = np.maximum(line.blocks_for(test), test > 0)
    to_both = np.maximum(line.blocks_for(test, validation), to_test + (validation > 0))
    small = np.bincount(line.strata) <= to_both
    if small.all():
        raise InputError(
            f"{splits._count(line)} are too few to leave any for training with data.validation="
            f"{validation:g} and data.test={test:g}. Add examples, lower those fractions, or check "
            "the label column"
        )
    to_test[small] = to_both[small] = 0
    tested = line.first(to_test)
    held = line.first(to_both)
    return replace(
        splits,
        train=np.append(splits.train, rows[~held]),
        validation=np.append(splits.validation, rows[held & ~tested]),
        test=np.append(splits.test, rows[tested]),
    )


def _sums_before(amounts: Array) -> Array:
    """Return for each amount the sum of those before it."""
    return np.asarray(np.cumsum(amounts) - amounts)


def _rarest(classes: Array, block: Array) -> Array:
    """Return each block's rarest class."""
    by_size = np.argsort(np.bincount(classes), kind="stable")
    rarest = np.full(block.max() + 1, len(by_size))
    np.minimum.at(rarest, block, np.argsort(by_size)[classes])
    return by_size[rarest]


def split_findings(splits: Splits, dataset: Dataset) -> Iterator[Finding]:
    """Report classes that cannot be trained on or tested, and subjects that are on both sides."""
    if dataset.task == "classification":
        names = np.unique(np.asarray(dataset.y))
        sizes = np.bincount(splits.labels)
        trained = np.bincount(splits.labels[splits.train], minlength=len(sizes))
        kinds = {
            "untested_class": (
                (trained == sizes) & (sizes <= TINY) & (len(splits.parts) > 1),
                "these classes have too few examples to test, so all go to training",
            ),
            "untrained_class": (
                trained == 0,
                "the training data has no example of these classes, so they can only be got wrong",
            ),
        }
        for kind, (chosen, message) in kinds.items():
            classes = [f"class '{names[k]}' ({sizes[k]})" for k in np.flatnonzero(chosen)]
            if classes:
                yield Finding(kind, f"{message}: {listed(classes)}", "warning")
    if splits.kind != "random" and _lacking_classes(splits):
        message = (
            f"the split by {splits.kind} leaves a class out of a part, so the scores say nothing "
            "of that class. data.split=random shares out every class"
        )
        yield Finding("lacking_class", message, "caveat", key="data.split")
    if dataset.groups is not None:
        pool = dataset.parts["main"].stop
        theirs = {name for name in dataset.groups[pool:] if not name.startswith(" ")}
        shared = theirs.intersection(dataset.groups[:pool])
        if shared:
            message = (
                f"{len(shared):,} subjects are in the training file and in the validation or test "
                "file too, so the scores are for known subjects, and may flatter the model"
            )
            yield Finding("shared_subjects", message, "caveat")
