"""An ONNX graph's inputs: one matrix `X` of numbers, or a mixed table's columns by their names."""

import re
from collections.abc import Mapping

import numpy as np

from thetalab.base.errors import InputError
from thetalab.data.columns import Column, Role, features, match_labels
from thetalab.data.spelling import GAPS
from thetalab.data.tables.numbers import FALSE, TRUE
from thetalab.features.graph import Graph, Port
from thetalab.features.one_hot import OneHot
from thetalab.model.model import Model


def read_inputs(g: Graph, model: Model) -> tuple[list[Port], str]:
    """The inputs, and the matrix of raw features that they make."""
    columns = features(model.schema.columns)
    if all(c.role is Role.number and not c.unit and (c.plain or not c.boolean) for c in columns):
        return [Port("X", np.float32, (model.schema.width,))], "X"
    g.dtype = np.float64
    ports, parts = [], []
    for j, column in enumerate(columns):
        # ONNX has one namespace for inputs and outputs.
        name = f"{column.name}_" if column.name in ("label", "probabilities") else column.name
        is_text = column.role is Role.category or (column.boolean and not column.plain)
        if column.role is Role.number and not (is_text or column.plain):
            raise InputError(
                f"ONNX cannot read numbers as {column.heading} spells them. Serve the MLflow "
                "model, or train on a file of plain numbers"
            )
        ports.append(Port(name, object if is_text else np.float64, (1,)))
        if column.role is Role.category:
            name = _lookup(g, name, _codes(column, _flagged(model, j)), -1)
        elif is_text:
            truths = {_pattern(word): float(word in TRUE) for word in sorted(TRUE | FALSE)}
            name = _lookup(g, name, truths, np.nan)
        parts.append(name)
    return ports, g.op("Concat", *parts, axis=1)


def _flagged(model: Model, j: int) -> list[int]:
    """Only the values that have a flag need telling apart. Steps before OneHot keep j's place."""
    (step,) = (step for step in model.steps if isinstance(step, OneHot))
    return [code for code in step.codes[step.columns == j].tolist() if code >= 0]


def _codes(column: Column, flagged: list[int]) -> dict[str, float]:
    """A pattern for each way to write a value, as `read_categories` reads it. Later ones win."""
    gap = np.nan if column.blank is None else column.blank
    others = sorted(GAPS | TRUE | FALSE)
    matched = zip(others, match_labels(others, column.categories).tolist(), strict=True)
    codes = {_pattern(word): k if k >= 0 else gap for word, k in matched if k >= 0 or word in GAPS}
    names = [column.categories[k] for k in flagged]
    spellings = {str(int(name)) for name in names if name.isdecimal()} | {f"{n}." for n in names}
    loose = sorted(spellings | {name.removesuffix(".") for name in names})
    matched = zip(loose, match_labels(loose, column.categories).tolist(), strict=True)
    codes |= {_pattern(word): k for word, k in matched if k >= 0 and word}
    return codes | {_pattern(name): k for name, k in zip(names, flagged, strict=True)}


def _pattern(text: str) -> str:
    """In RE2's syntax: any spaces, any case but for a single letter, and 1.0 for 1."""
    space = r"[\s\p{Z}]"
    words = ("".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in w) for w in text.split())
    zeros = r"(\.0*)?" if re.fullmatch(r"-?(0|[1-9][0-9]*)", text) else ""
    if whole := re.fullmatch(r"(-?[0-9]+)\.0*", text):
        return _pattern(whole[1])
    return f"{'(?i)' if len(text) > 1 else ''}{space}*{f'{space}+'.join(words)}{zeros}{space}*"


def _lookup(g: Graph, text: str, values: Mapping[str, float], otherwise: float) -> str:
    found = g.constant(otherwise)
    for pattern, value in values.items():
        found = g.op("Where", g.op("RegexFullMatch", text, pattern=pattern), value, found)
    return found
