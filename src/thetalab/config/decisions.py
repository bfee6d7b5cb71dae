"""What was decided about a table, as values for params.yaml. The user then owns the decisions."""

import re
import textwrap

from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from thetalab.config.schema import Flat
from thetalab.data.columns import Column, Role
from thetalab.data.dataset import Dataset
from thetalab.data.splits import Splits

MOST_ROLES = 500  # nobody would read a longer list


def decided_values(dataset: Dataset, splits: Splits) -> Flat:
    """Return the task, the split and each column's role. Findings are a comment above the roles."""
    values: Flat = {"data.task": dataset.task}
    if not dataset.is_table or len(dataset.columns) > MOST_ROLES:
        return values
    values["data.split"] = splits.kind
    # The role category would keep the spellings apart, so such a column stays undecided.
    undecided = {found.column for found in dataset.findings if found.kind == "merged_spellings"}
    names = [column.name for column in dataset.columns]
    roles = CommentedMap()
    for column in dataset.columns:
        key = _key(column) if names.count(column.name) == 1 else str(column.position)
        if column.orders_rows and splits.by_time:
            values["data.time_column"] = key
        role = column.shown_role
        if role is Role.group and splits.kind == "random":  # a split by group was not possible
            role = column.role if column.is_feature else Role.id
        if role is Role.group or (role is not Role.label and column.name not in undecided):
            roles[key] = role.value
    messages = [f"Split {splits.reason}", *(found.message for found in dataset.findings)]
    roles.fa.set_block_style()
    roles.yaml_set_comment_before_after_key(
        next(iter(roles), None), _as_comment(messages), indent=4
    )
    return values | {"data.roles": roles}


def _key(column: Column) -> str:
    """Spell the column's name so that every reader of YAML takes it for that text."""
    if "${" in column.name:
        return str(column.position)
    is_plain = re.fullmatch(r"(?!(?i:y|n|yes|no|on|off)$)[^\W\d]\w*", column.name)
    return column.name if is_plain else DoubleQuotedScalarString(column.name)


def _as_comment(messages: list[str]) -> str:
    """Wrap the messages into lines, with no character that could end a YAML comment early."""
    printable = ("".join(c if c.isprintable() else " " for c in message) for message in messages)
    return "\n".join(textwrap.fill(message, 92) for message in printable)
