"""Dividing the rows, so that held-out rows are as new to the model as later rows will be.

One rule makes the splits, a sweep's folds and each member's holdout. It lines up blocks of rows
that must not be parted, and cuts the line. Blocks are shuffled within each class, or are in order
of time, with the latest first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetalab.base.arrays import Array, is_sparse
from thetalab.base.errors import InputError, listed
from thetalab.data.dataset import Dataset
from thetalab.data.options import DataOptions

TINY = 2  # a class of so few rows cannot be in every split
STRETCHES = 10  # of time, in each split; longer ones are more nearly independent, but fewer
FEWEST_KINDS = 30  # of distinct rows, to hold some out whole
BEYOND_CHANCE = 6  # standard errors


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
    by_time: bool = False
    own_test: bool = False
    """The test rows came as a file or part of their own, so nothing may be trained on them."""
    seed: int = 0
    reason: str = ""
    """One line: what was chosen, why, and the key that overrides it."""

    @property
    def parts(self) -> dict[str, Array]:
        """The splits that have rows, by name."""
        named = {"train": self.train, "validation": self.validation, "test": self.test}
        return {name: rows for name, rows in named.items() if len(rows)}

    @property
    def refit_rows(self) -> Array:
        """All that the delivered model may be trained on."""
        rows = np.union1d(self.train, self.validation)
        return rows if self.own_test else np.union1d(rows, self.test)

    @cached_property
    def units(self) -> Array:
        """What an interval resamples: each row's group, set of copies or stretch of time."""
        if not self.by_time:
            return self.blocks
        units = np.full(len(self.blocks), -1)
        for k, rows in enumerate(self.parts.values()):
            units[rows] = k * STRETCHES + self._stretches(rows, STRETCHES)
        return units

    def folds(self, k: int) -> list[tuple[Array, Array]]:
        """The training and held-out rows of each fold. The test split stays out.

        By time, the later half is cut into k stretches, and each is predicted from all before it.
        """
        rows = np.concatenate([self.train, self.validation])
        line = self._line(rows, self.seed)
        counts = np.bincount(line.strata)
        tiny = (counts < k) & (counts <= TINY)
        enough = counts.max() if len(line.strata) == len(rows) else counts[~tiny].sum()
        if enough < k + self.by_time:
            raise InputError(f"too few examples for sweep.folds={k}: {self._count(line)}")
        if self.by_time:
            fold = self._stretches(rows, 2 * k)
            fold += k - 1 - fold.max()
            return [(rows[fold < j], rows[fold == j]) for j in range(k)]
        shared = np.where(tiny, 0, counts)
        before = np.cumsum(shared) - shared  # so that the classes' leftovers spread evenly
        fold = np.where(tiny[line.strata], -1, (line.places + before[line.strata]) % k)[line.block]
        return [(rows[fold != j], rows[fold == j]) for j in range(k)]

    def fraction(self, rows: Array, share: float, seed: int) -> Array:
        """A share of each class, or the latest rows. A larger share contains a smaller one."""
        if share == 1:
            return rows
        line = self._line(rows, seed)
        return rows[line.first(np.maximum(line.holding(line.quota(share)), 1))]

    def hold_out(self, rows: Array, share: float, seed: int, turn: int = 0) -> tuple[Array, Array]:
        """The rows to keep, and a share to hold out. Each `turn` holds out the next share.

        By time, turn 0 holds out the latest rows. Otherwise each share has all kinds of label.
        """
        firsts, block = self._blocks_of(rows)
        if len(firsts) < 2:
            raise InputError("holding some out needs two or more examples, groups or times")
        hands = max(2, min(len(firsts), round(1 / share)))
        if self.by_time:
            stretch = self._stretches(rows, hands)
            hand = stretch.max() - stretch
        else:  # in the order of their labels, the blocks are dealt round like cards
            ties = np.random.default_rng([seed, 0, 2]).random(len(firsts))
            hand = (np.argsort(np.lexsort([ties, self.labels[rows[firsts]]])) % hands)[block]
        held = hand == turn % (hand.max() + 1)
        return rows[~held], rows[held]

    def holdouts(self, rows: Array, share: float, seed: int, members: int) -> list[Array]:
        """What each member holds out, as positions in `rows`."""
        turns = (self.hold_out(rows, share, seed, turn)[1] for turn in range(members))
        return [np.flatnonzero(np.isin(rows, held)) for held in turns]

    def _blocks_of(self, rows: Array) -> tuple[Array, Array]:
        """The first place in `rows` of each block that is there; and each row's, from 0."""
        blocks = self.blocks[rows]
        np.minimum.at(firsts := np.full(len(self.blocks), len(rows)), blocks, np.arange(len(rows)))
        return firsts[firsts < len(rows)], np.cumsum(firsts < len(rows))[blocks] - 1

    def _line(self, rows: Array, seed: int) -> "_Line":
        firsts, block = self._blocks_of(rows)
        strata = np.zeros(len(firsts), int)
        if self.by_time:
            return _Line(block, strata, -np.arange(len(firsts)))
        if self.labels.dtype.kind != "f":
            strata = _rarest(self.labels[rows], block)
            if len(firsts) < len(rows) and np.bincount(strata).max() <= 2 * TINY:
                strata[:] = 0  # too few groups to share out each class
        return _Line(block, strata, np.random.default_rng(seed).random(len(rows))[firsts])

    def _stretches(self, rows: Array, count: int) -> Array:
        """Each row's stretch of time, from 0. Each stretch has about as many distinct times."""
        times, index = self._blocks_of(rows)
        return np.asarray(index * min(count, len(times)) // len(times))

    def _count(self, line: "_Line") -> str:
        alone = len(line.strata) == len(line.block)
        what = "times" if self.by_time else "rows" if alone else "groups"
        classes = len(np.unique(line.strata))
        return f"{len(line.strata):,} {what}" + (f" in {classes:,} classes" if classes > 1 else "")


class _Line:
    """Blocks in line, stratum by stratum. `block` is each row's; the rest are each block's."""

    def __init__(self, block: Array, strata: Array, keys: Array) -> None:
        self.block, self.strata = block, strata
        sizes = np.bincount(block)
        self.rows = np.bincount(strata, sizes)
        self.places = _places(strata, keys, np.ones_like(sizes))
        self.middles = _places(strata, keys, sizes) + (sizes - 1) / 2

    def quota(self, share: float) -> Array:
        """How many rows of each stratum make up that share."""
        return np.asarray(np.maximum(np.round(share * self.rows), share > 0))

    def holding(self, quota: Array) -> Array:
        """How many blocks, from the front of each stratum, come nearest to holding those rows."""
        return np.bincount(self.strata, self.middles < quota[self.strata])

    def first(self, counts: Array) -> Array:
        """Which rows are in the first so many blocks of their stratum."""
        return np.asarray((self.places < counts[self.strata])[self.block])


def split(dataset: Dataset, options: DataOptions) -> Splits:
    """Divide a data set that has labels.

    The set's own parts take the place of the shares, but a share of 0 drops them.
    """
    y = np.asarray(dataset.y)
    labels = y if dataset.task == "regression" else np.unique(y).searchsorted(y)
    blocks, reason = find_blocks(dataset, labels, part_copies=options.split == "random")
    end = len(y) - dataset.test_rows - dataset.validation_rows
    ends = [dataset.extra_rows, end, end + dataset.validation_rows]
    extra, pool, own_validation, own_test = np.split(np.arange(len(y)), ends)
    by_time, seed = dataset.times is not None, _unrelated(options.seed, dataset)
    whole = Splits(pool, pool[:0], pool[:0], labels, blocks, by_time, False, seed, reason)

    validation = 0 if dataset.validation_rows else float(options.validation)
    splits = _cut(whole, validation, 0 if dataset.test_rows else float(options.test))
    splits = replace(splits, train=np.append(extra, splits.train))
    if dataset.validation_rows and options.validation:
        splits = replace(splits, validation=own_validation)
    if dataset.test_rows and options.test:
        splits = replace(splits, test=own_test, own_test=True)
    return splits


def _unrelated(seed: int, dataset: Dataset) -> int:
    """The seed, or the next if a made-up column holds its numbers: they would sort the rows."""
    if is_sparse(dataset.X):
        return seed
    with np.errstate(all="ignore"):
        X = np.nan_to_num(dataset.X[:1000, :1000].astype(float))
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        drawn = (np.random.default_rng(seed).random(len(X)) - 0.5) * np.sqrt(12)
        return seed + 1 if (np.abs(drawn @ X) > BEYOND_CHANCE * np.sqrt(len(X))).any() else seed


def _cut(whole: Splits, validation: float, test: float) -> Splits:
    """Test rows come first in line, then validation. A class too small for both is trained on."""
    rows = whole.train
    line = whole._line(rows, whole.seed)
    to_test = np.maximum(line.holding(line.quota(test)), test > 0)
    to_both = line.holding(line.quota(test) + line.quota(validation))
    to_both = np.maximum(to_both, to_test + (validation > 0))
    small = np.bincount(line.strata) <= to_both
    if small.all():
        raise InputError(
            f"{whole._count(line)} are too few to leave any for training with data.validation="
            f"{validation:g} and data.test={test:g}. Add examples, lower those shares, or check "
            "the label column"
        )
    to_test[small] = to_both[small] = 0
    tested, held = line.first(to_test), line.first(to_both)
    return replace(whole, train=rows[~held], validation=rows[held & ~tested], test=rows[tested])


def _places(strata: Array, keys: Array, sizes: Array) -> Array:
    """How much stands before each, when its stratum is in the order of the keys."""
    shuffle = np.argsort(keys)
    small = strata.astype(np.min_scalar_type(strata.max()))  # NumPy sorts these by radix
    order = shuffle[np.argsort(small[shuffle], kind="stable")]
    totals = np.bincount(strata, sizes).astype(int)
    places = np.empty(len(strata), int)
    places[order] = np.cumsum(sizes[order]) - sizes[order]
    return np.asarray(places - (np.cumsum(totals) - totals)[strata])


def _rarest(classes: Array, block: Array) -> Array:
    """Each block's rarest class."""
    by_size = np.argsort(np.bincount(classes), kind="stable")
    rarest = np.full(block.max() + 1, len(by_size))
    np.minimum.at(rarest, block, np.argsort(by_size)[classes])
    return by_size[rarest]


def split_warnings(splits: Splits, dataset: Dataset) -> Iterator[str]:
    y, pool = (
        np.asarray(dataset.y),
        len(splits.labels) - dataset.test_rows - dataset.validation_rows,
    )
    if dataset.task == "classification":
        names, sizes = np.unique(y), np.bincount(splits.labels)
        trained = np.bincount(splits.labels[splits.train], minlength=len(sizes))
        untested = (trained == sizes) & (sizes <= TINY) & (len(splits.parts) > 1)
        unseen = "the training data has no example of these classes, so they can only be got wrong"
        kinds = {"too few examples to test, so all go to training": untested, unseen: trained == 0}
        for text, chosen in kinds.items():
            if classes := [f"class '{names[k]}' ({sizes[k]})" for k in np.flatnonzero(chosen)]:
                yield f"{text}: {listed(classes)}"
    if dataset.groups is not None:
        theirs = {name for name in dataset.groups[pool:] if not name.startswith(" ")}
        if shared := theirs & set(dataset.groups[:pool]):
            where = "in the training file and in the validation or test file too"
            yield f"{len(shared):,} groups are {where}, so the scores may flatter the model"


def find_blocks(dataset: Dataset, labels: Array, part_copies: bool) -> tuple[Array, str]:
    """Each row's block, and the reason in words. A row with no date counts as the earliest."""
    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    if dataset.times is not None:
        times = np.unique(np.fmax(dataset.times, -np.inf), return_inverse=True)[1]
        if groups is not None:  # in the order of their first rows
            np.minimum.at(firsts := np.full(groups.max() + 1, len(times)), groups, times)
            times = np.argsort(np.argsort(firsts, kind="stable"))[groups]
        return times, dataset.split_reason
    if groups is not None:
        return groups, dataset.split_reason
    alone = np.arange(len(labels))
    if not dataset.is_table or part_copies:
        return alone, ""
    # Rows have the same weighted sum only if they are the same.
    rng = np.random.default_rng(0)
    sums = sum(rng.random() * np.nan_to_num(x, nan=np.pi) for x in (*dataset.X.T, labels))
    _, firsts, copies, sizes = np.unique(sums, True, True, True)
    if len(firsts) == len(labels):
        return alone, "at random, since no date or subject links the rows. data.split changes that"
    if len(firsts) < FEWEST_KINDS or sizes.max() > max(20, len(labels) / 20):
        return alone, "at random: there are so few kinds of row that new ones will be copies too"
    return firsts[copies], (
        f"at random, but that {len(labels) - len(firsts):,} copies stay with the rows that they "
        "repeat. data.split=random parts them"
    )
