"""Which rows a split must keep together: those of one time, of one subject, or copies."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.dataset import Dataset

FEWEST_KINDS = 30  # of distinct rows, to hold some out whole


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
