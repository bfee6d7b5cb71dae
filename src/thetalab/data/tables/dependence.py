"""How a table's rows depend on one another: by time, or by the subject that they are about.

Held-out rows must be as new to the model as later rows will be, so this decides the splits.
"""

import re
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, label_key
from thetalab.data.options import ReadOptions
from thetalab.data.spelling import GAPS
from thetalab.data.tables.cells import Table
from thetalab.data.tables.identifiers import ID_WORDS, TIME_WORDS, words_of
from thetalab.data.tables.inference import Typed

FEWEST_TIMES, FEWEST_SUBJECTS, ROWS_EACH = 10, 15, 1.5
LOOKED_AT, MAX_COLUMNS = 20_000, 250
NO_EVENT = re.compile(  # how such a date's name may begin
    "birth|born|dob|bday|geb|naiss|naci|nasc|deadline|due|expir|matur|until|valid|found|built"
)
SUBJECTS = set(
    """subject subj patient person participant respondent individual user customer client student
    child employee worker player household family animal cow chick rat mouse dog pig bird tree
    plant litter shop store firm company school device sensor machine unit""".split()
)
NO_SUBJECTS = TIME_WORDS.union(
    """zip zipcode postcode postal city town county state province region country district area
    neighborhood neighbourhood location place origin dest destination type kind category class
    grade model make brand manufacturer species occupation job industry education
    language""".split()
)


@dataclass(frozen=True)
class Dependence:
    group: int | None = None
    """The position of the column that names the subjects."""
    times: Array | None = None
    reason: str = ""


def find_dependence(
    table: Table, typed: list[Typed], y: Array | None, given: dict[int, Role], options: ReadOptions
) -> Dependence:
    """`given` are the roles that the user chose."""
    wish, time = options.split, _time(table, typed, options)
    subject = chosen = next((t for t in typed if t.column.role is Role.group), None)
    if not chosen and wish != "random" and len(typed) <= MAX_COLUMNS and y is not None:
        free = [t for t in typed if t.column.position not in given and t is not time]
        subject = _subject(table, free, typed, y)
    if wish == "time" and not time:
        raise InputError("data.split=time needs a date of the event: name it with data.time_column")
    if wish == "group" and not subject:
        raise InputError("data.split=group needs the subjects' column: data.roles.NAME=group")

    if time and time.values is not None:
        why = f"by time, since {time.column.heading} dates the rows: the latest are held out"
        other = "data.split=random or data.time_column changes that"
        is_in_time = wish == "time" or options.time_column is not None
        if not subject:
            return Dependence(None, time.values, f"{why}. {other}")
        name = subject.column.heading
        groups = group_names(table, subject.column.position)
        if not chosen and (is_in_time or _lasts(groups, time.values)):
            why += f". The subjects in {name} will be met again, so they are not held out"
            return Dependence(None, time.values, f"{why}. data.split=group or random changes that")
        why = f"by group and time: the subjects in {name} that came last are held out"
        return Dependence(subject.column.position, time.values, f"{why}. data.split changes that")
    if not subject:
        return Dependence()
    why = f"by group, since {subject.column.heading} names subjects with several rows: each stays "
    why += "on one side, and is no feature. To predict for the same ones again, set "
    why += subject.column.override("category") + ("" if chosen else ", or data.split=random")
    return Dependence(subject.column.position, None, why)


def group_names(table: Table, position: int) -> Array:
    """Each row's group. A row that has none is a group of its own."""
    cells = table.cells[position].spelt()
    groups = np.array(list(map(label_key, cells.texts.to_pylist())), object)[cells.values]
    alone = cells.among(GAPS)[cells.values]
    groups[alone] = [f" {line}" for line in table.lines[alone]]  # no key starts with a space
    return groups


def _time(table: Table, typed: list[Typed], options: ReadOptions) -> Typed | None:
    """Of several dates, the one that the file is sorted by, or else the first."""
    if options.split in ("random", "group"):
        return None
    if options.time_column is not None:
        named = typed[table.find(options.time_column, "time_column")]
        if named.values is None or named.column.role is Role.category:
            raise InputError(f"data.time_column: {named.column.heading} holds no dates or numbers")
        return named
    return max(filter(_is_event, typed), key=lambda t: _is_sorted(t.values), default=None)


def _is_event(typed: Typed) -> bool:
    column, days, words = typed.column, typed.values, words_of(typed.column.name)
    if column.role is not Role.date or days is None or column.missing > len(days) / 10:
        return False
    spans_lives = np.nanmax(days) - np.nanmin(days) > 40 * 365 and not _is_sorted(days)
    is_called_so = bool({"date", "time", "timestamp", "day"} & set(words))
    is_varied = len(np.unique(days[:: 1 + len(days) // LOOKED_AT])) >= FEWEST_TIMES
    return is_varied and (is_called_so or not spans_lives) and not any(map(NO_EVENT.match, words))


def _is_sorted(values: Array | None) -> bool:
    steps = np.diff(np.asarray(values)[:LOOKED_AT])
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9)


def _lasts(groups: Array, times: Array) -> bool:
    """Whether most of the latest rows are of subjects that had rows before."""
    is_late = times > np.nanquantile(times, 0.85, method="lower")
    earlier = set(groups[~is_late])
    return bool(2 * sum(group in earlier for group in groups[is_late]) > is_late.sum())


def _subject(table: Table, free: list[Typed], typed: list[Typed], y: Array) -> Typed | None:
    """Of several, the surest; then the one with the largest groups, which may hold the others'."""
    rows = slice(LOOKED_AT)
    used = (t.values[rows] for t in typed if t.values is not None and t.column.is_feature)
    others = [np.nan_to_num(values.astype(float), nan=-1e300) for values in used]
    found: dict[tuple[int, int], Typed] = {}
    for t in free:
        own = (table.cells[t.column.position].values if t.values is None else t.values)[rows]
        if (rank := _rank_as_subject(t.column, own, others, y[rows]))[0]:
            found.setdefault(rank, t)
    return found[max(found)] if found else None


def _rank_as_subject(column: Column, own: Array, others: list[Array], y: Array) -> tuple[int, int]:
    """How surely it names subjects, from 0 to 3; and minus their number."""
    words, is_number = set(words_of(column.name)), column.role is Role.number
    is_id = column.role is Role.id and column.note.startswith(("it is an id", "it names"))
    is_other = column.role is Role.date or column.unit or column.boolean
    if is_other or (words & NO_SUBJECTS and not is_id):
        return 0, 0
    names, codes, sizes = np.unique(own, return_inverse=True, return_counts=True)
    are_few = len(names) < FEWEST_SUBJECTS // (2 if words & SUBJECTS else 1)
    if are_few or sizes.max() > 0.2 * len(own) or (is_number and (names % 1).any()):
        return 0, 0
    if is_id and (len(names) < 0.9 * len(own) or "an id" in column.note):
        return 3, -len(names)
    if len(own) < ROWS_EACH * len(names):
        return 0, 0

    is_bare = words & SUBJECTS and words <= SUBJECTS | {"no", "number", "name", "code"}
    is_named = bool(words & ID_WORDS or is_bare)
    in_blocks = np.count_nonzero(np.diff(codes)) < 1.1 * len(names)
    fixes = any(_fixes(codes, other, is_number and not is_named) for other in others)
    if is_named and (in_blocks or fixes):
        return 2, -len(names)
    # A file may as well be sorted by a quantity or a kind, but those have rows very unevenly.
    is_even = sizes.std() < 0.6 * sizes.mean()
    if not is_number:
        return int(sum([is_even, in_blocks, fixes]) >= 2), -len(names)
    # Numbers measure something if the label follows them.
    means = np.bincount(codes, y if y.dtype.kind == "f" else y == y[0]) / sizes
    return int(is_even and in_blocks and np.mean(np.diff(means) ** 2) >= means.var()), -len(names)


def _fixes(codes: Array, other: Array, is_quantity: bool) -> bool:
    """Whether each subject has one value of the other column, and that is not a mere recoding."""
    one = np.empty(codes.max() + 1, other.dtype)
    one[codes] = other
    if len(codes) - len(one) < 30 or (one[codes] != other).any():
        return False
    sizes = np.unique(other, return_counts=True)[1]
    follows = is_quantity and np.count_nonzero(np.diff(one)) < 2 * len(sizes)
    return bool(sizes.max() < 0.9 * len(other) and len(sizes) < len(one) and not follows)
