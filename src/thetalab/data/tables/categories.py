"""A column's cells as codes, with the spellings of one value taken together."""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import Column, label_key, match_labels
from thetalab.data.spelling import GAPS
from thetalab.data.tables.cells import Cells


@dataclass(frozen=True)
class Categories:
    """`names` are sorted by `label_key`, each in its commonest spelling. A gap's code is -1."""

    codes: Array
    names: list[str]
    note: str


def gaps_among_words(cells: Cells) -> Array:
    """For each text, whether it marks a gap. "None" is a value, unless there are gaps besides."""
    gaps = cells.among(GAPS - {"-"} if cells.among({"+"}).any() else GAPS)
    if cells.among({"na"}).any() and _are_abbreviations(cells, ~gaps):
        gaps &= ~cells.matching("NA")  # Namibia, or North America
    none = cells.among({"none"})
    return gaps if (gaps & ~none).any() else gaps & ~none


def _are_abbreviations(cells: Cells, chosen: Array) -> bool:
    capitals = cells.matching("[A-Z]{2,5}")[chosen]
    return bool(len(capitals) > 1 and capitals.all() and not cells.among({"yes", "true"}).any())


def merge_spellings(cells: Cells, gaps: Array) -> Categories:
    """`gaps` says which of the texts are no value."""
    texts = cells.texts.to_pylist()
    spellings: dict[str, list[int]] = {}
    for i in np.lexsort((np.arange(len(texts)), -cells.counts)).tolist():
        if not gaps[i]:
            spellings.setdefault(texts[i] if cells.verbatim else label_key(texts[i]), []).append(i)
    codes, names, note = np.full(len(texts), -1), [], ""
    for code, key in enumerate(sorted(spellings)):
        codes[spellings[key]] = code
        spelt = list(dict.fromkeys(texts[i] for i in spellings[key]))
        names.append(spelt[0])
        if len(spelt) > 1 and not note:
            note = f"spellings such as '{spelt[0]}' and '{spelt[1]}' are taken as one"
    return Categories(codes[cells.values], names, note)


def read_categories(cells: Cells, column: Column) -> Array:
    """Codes into the column's categories: -1 for a value that it lacks, and NaN for a gap."""
    cells = cells.spelt()
    codes = match_labels(cells.texts.to_pylist(), column.categories).astype(float)
    codes[(codes < 0) & cells.among(GAPS)] = np.nan if column.blank is None else column.blank
    return codes[cells.values]
