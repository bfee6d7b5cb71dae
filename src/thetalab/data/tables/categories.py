"""Reading text as the values of a category, or as the names of classes."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import Column, label_key, match_labels
from thetalab.data.spelling import FALSE, GAPS, TRUE
from thetalab.data.tables.cells import Cells, remembered

SHORT = 2  # letters; in so short a code, case may be all that differs, as in the genotypes Aa, aa
SHORT_WORDS = TRUE | FALSE | {"ok"}


@remembered
def missing_words(cells: Cells) -> Array:
    """Say for each text of a column of words whether it marks a missing value.

    "None" is a value. So is "-" beside "+", and "NA" among abbreviations in capitals (Namibia).
    """
    missing = cells.among(GAPS - ({"none", "-"} if cells.among({"+"}).any() else {"none"}))
    if cells.among({"na"}).any() and not cells.among({"yes", "true"}).any():
        capitals = cells.matching("[A-Z]{2,5}")[~missing]
        if len(capitals) > 1 and capitals.all():
            missing &= ~cells.matching("NA")
    return missing


def distinct_values(cells: Cells, skipped: Array, exact: bool) -> list[str]:
    """List the values of a column of text, sorted, each in its commonest spelling.

    Spellings that share a `label_key` are one value. They stay apart if `exact` is set, if they
    are short codes, or if merging them would leave the column constant.
    """
    texts = cells.texts.to_pylist()
    spellings: dict[str, list[str]] = {}
    for i in np.argsort(-cells.counts, kind="stable"):
        if not skipped[i]:
            spellings.setdefault(label_key(texts[i]), []).append(texts[i])
    values = []
    for key in sorted(spellings):
        is_code = key.isalpha() and len(key) <= SHORT and key not in SHORT_WORDS
        stay_apart = exact or is_code or len(spellings) == 1
        values += sorted(set(spellings[key])) if stay_apart else spellings[key][:1]
    return values


@remembered
def match_texts(cells: Cells, values: tuple[str, ...]) -> Array:
    """Return each text's index among the values, or -1."""
    return match_labels(cells.texts.to_pylist(), values)


def read_categories(cells: Cells, column: Column) -> Array:
    """Return each text's code: -1 for a value that the column lacks, and NaN for a missing one."""
    codes = match_texts(cells, column.categories).astype(np.float32)
    codes[(codes < 0) & cells.among(GAPS)] = np.nan if column.blank is None else column.blank
    return codes
