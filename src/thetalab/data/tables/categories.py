"""Reading text as the values of a category, or as the names of classes."""

import numpy as np

from thetalab.base.arrays import Array
from thetalab.data.columns import Column, label_key, match_labels
from thetalab.data.spelling import FALSE, GAPS, TRUE
from thetalab.data.tables.cells import Cells, remembered

SHORT = 2  # letters; in so short a code, case may be all that differs, as in the genotypes Aa, aa
SHORT_WORDS = TRUE | FALSE | {"ok"}

Values = tuple[str, ...]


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


def distinct_values(cells: Cells, counts: Array, exact: bool, most: int | None = None) -> Values:
    """List the values of a column of text, sorted, each in its commonest spelling.

    Spellings that share a `label_key` are one value. They stay apart if they are short codes, or
    if merging them would leave the column constant.

    Args:
        cells: The column.
        counts: The rows of each text. A text with none is not listed.
        exact: Whether all spellings stay apart.
        most: How many of the commonest texts are listed.
    """
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:most]
    spellings: dict[str, list[str]] = {}
    for text in cells.texts.take(commonest).to_pylist():
        spellings.setdefault(label_key(text), []).append(text)
    values = []
    for key, texts in sorted(spellings.items()):
        is_code = key.isalpha() and len(key) <= SHORT and key not in SHORT_WORDS
        stay_apart = exact or is_code or len(spellings) == 1
        values += sorted(set(texts)) if stay_apart else texts[:1]
    return tuple(values)


@remembered
def match_texts(cells: Cells, values: Values) -> Array:
    """Return each text's index among the values, or -1."""
    return match_labels(cells.texts.to_pylist(), values)


def read_categories(cells: Cells, column: Column) -> Array:
    """Return each text's code: -1 for a value that the column lacks, and NaN for a missing one."""
    codes = match_texts(cells, column.categories).astype(np.float32)
    codes[(codes < 0) & cells.among(GAPS)] = np.nan if column.blank is None else column.blank
    return codes
