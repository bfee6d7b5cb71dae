"""Which rows must stay on one side of a split: those of one time, one subject, or copies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.dataset import Dataset
from thetalab.data.fingerprint import row_hashes

FEWEST_KINDS = 30  # of distinct rows; with fewer, new rows will be copies too


@dataclass(frozen=True)
class Blocks:
    """One way to bundle the rows before they are divided."""

    kind: str
    """One of "time", "group" or "random", as `data.split` has it."""
    numbers: Array
    """Each row's block, as a number. By time, later rows have larger numbers."""
    reason: str = ""
    """What the user is told after the word "Split"."""


def possible_blocks(dataset: Dataset, labels: Array) -> Iterator[Blocks]:
    """Yield the ways to bundle the rows, from the most cautious down."""
    time = next((c.heading for c in dataset.columns if c.orders_rows), "their times")
    subject = next((c.heading for c in dataset.columns if c.subject), "the groups")
    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    if dataset.times is not None:
        # A row with no date counts as the earliest.
        times = np.fmax(dataset.times, -np.inf)
        reason = (
            f"by time, in {time}: the latest rows are held out, so the scores are for later rows"
        )
        if groups is not None:
            firsts = np.full(groups.max() + 1, np.inf)
            np.minimum.at(firsts, groups, times)
            times = np.argsort(np.argsort(firsts, kind="stable"))[groups]
            reason = (
                f"by group and time: the subjects in {subject} that came last are held out, so the "
                "scores are for new subjects"
            )
        yield Blocks("time", times, f"{reason}. data.split=random or data.time_column changes that")
    if groups is not None:
        reason = (
            f"by group: whole subjects in {subject} are held out, so the scores are for new "
            "subjects. For scores on known ones, give it the role category"
        )
        yield Blocks("group", groups, reason)
    may_have_copies = dataset.is_table or dataset.files is not None  # a table, or pictures
    yield _copies(dataset, labels) if may_have_copies else Blocks("random", np.arange(len(labels)))


def _copies(dataset: Dataset, labels: Array) -> Blocks:
    """Bundle each row with its copies, unless so many rows are equal that new ones will be too."""
    alone = Blocks("random", np.arange(len(labels)), "at random. data.split changes that")
    hashes = row_hashes(dataset.X)
    if dataset.is_table:  # but a picture is a copy even if it was filed under another class
        hashes = row_hashes(np.column_stack([hashes.view(np.int64), labels.view(np.int64)]))
    ordered = np.sort(hashes)  # which is much quicker than finding the copies
    if (ordered[1:] != ordered[:-1]).all():
        return alone
    _, firsts, copies, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    are_few = len(firsts) < FEWEST_KINDS or sizes.max() > max(20, len(labels) / 20)
    if are_few and dataset.is_table:
        return alone
    reason = (
        f"at random, but {len(labels) - len(firsts):,} copies stay with the rows that they repeat"
    )
    return Blocks("random", firsts[copies], reason)
