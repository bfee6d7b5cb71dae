"""What was decided about a table, as values for params.yaml. The user then owns the decisions."""

import re
import textwrap
from collections import Counter

from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from thetalab.config.schema import Flat
from thetalab.data.columns import Column, Role
from thetalab.data.dataset import Dataset
from thetalab.data.splits import Splits

MOST_ROLES = 500  # nobody would read a longer list


def decided_values(dataset: Dataset, splits: Splits) -> Flat:
    """Return the task, the split and each column's role. Findings become the roles' comments."""
    values: Flat = {"data.task": dataset.task}
    if not dataset.is_table or len(dataset.columns) > MOST_ROLES:
        return values
    values["data.split"] = splits.kind
    # The role category would keep the spellings apart, so such a column stays undecided.
    undecided = {found.column for found in dataset.findings if found.kind == "merged_spellings"}
    counts = Counter(column.name for column in dataset.columns)
    roles = CommentedMap()
    roles.fa.set_block_style()
    comments = [f"Split {splits.reason}"]
    comments += [found.message for found in dataset.findings if found.column not in counts]
    for column in dataset.columns:
        key = _key(column) if counts[column.name] == 1 else str(column.position)
        comments += [found.message for found in dataset.findings if found.column == column.name]
        if column.orders_rows and splits.by_time:
            values["data.time_column"] = key
        role = column.role if splits.kind == "random" else column.shown_role
        if role is Role.group and splits.kind == "random":
            role = Role.id
        if role is not Role.label and (role is Role.group or column.name not in undecided):
            roles[key] = role.value
            roles.yaml_set_comment_before_after_key(key, _as_comment(comments), indent=4)
            comments = []
    if comments and roles:
        roles.yaml_set_comment_before_after_key(next(iter(roles)), _as_comment(comments), indent=4)
    return values | {"data.roles": roles}


def _key(column: Column) -> str:
    """Spell the column's name so that every reader of YAML takes it for that text."""
    if "${" in column.name:
        return str(column.position)
    is_plain = re.fullmatch(r"(?!(?i:y|n|yes|no|on|off)$)[^\W\d]\w*", column.name)
    return column.name if is_plain else DoubleQuotedScalarString(column.name)


def _as_comment(messages: list[str]) -> str | None:
    printable = ("".join(c if c.isprintable() else " " for c in message) for message in messages)
    return "\n".join(textwrap.fill(message, 92) for message in printable) or None
