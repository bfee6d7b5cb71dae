"""thetalab export"""

import io
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
from scipy.io import savemat

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError, naming
from thetalab.base.files import replacing
from thetalab.cli.console import printable
from thetalab.data.builtin import course_digits
from thetalab.model.export import export
from thetalab.runs.finding import find_model

# Of the MAT format, level 5: the header's length, and where a variable's class is written.
HEADER, CLASS_AT, DOUBLE = 128, 16, 6


def main(arguments: Namespace) -> None:
    if arguments.model == "digits":  # a folder of that name is ./digits
        _write_digits(arguments.out)
        print(f"Wrote X and y to {printable(str(arguments.out))}", file=sys.stderr)
        return
    model = find_model(arguments.model)
    lines = export(model, arguments.out)
    print(f"Wrote {printable(str(arguments.out))}", file=sys.stderr)
    for line in lines:
        print(printable(line), file=sys.stderr)


def _write_digits(path: Path) -> None:
    """As ex4data1.mat has them: X is 5000 × 400, and y a column in which 10 stands for 0."""
    with naming(path):
        if path.suffix.lower() != ".mat":
            raise InputError("the digits' file must end in .mat")
        digits = course_digits()
        assert digits.y is not None
        # Octave would round all arithmetic on integers, and NumPy cannot index with floats.
        # The course's file is doubles stored as bytes, which suits both.
        y = np.where(digits.y == 0, 10, digits.y)[:, None]
        with replacing(path) as temporary, temporary.open("wb") as file:
            savemat(file, {"X": digits.X}, do_compression=True)
            file.write(_doubles_as_bytes("y", y))


def _doubles_as_bytes(name: str, values: Array) -> bytes:
    """A MAT variable of class double whose data are bytes, which SciPy does not write."""
    stored = io.BytesIO()
    savemat(stored, {name: values.astype(np.uint8)})
    variable = bytearray(stored.getvalue()[HEADER:])
    variable[CLASS_AT] = DOUBLE
    return bytes(variable)
