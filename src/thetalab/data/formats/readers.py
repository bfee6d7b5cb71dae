"""The table of formats. A file is known by what it holds, since names mislead."""

import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from thetalab.base.arrays import Matrix
from thetalab.base.errors import InputError
from thetalab.base.listing import files_in
from thetalab.data.formats.limits import read_head
from thetalab.data.formats.picture import SUFFIXES
from thetalab.data.formats.sparse import is_libsvm


class Format(NamedTuple):
    """A kind of file. Its module is imported only when needed, as pandas and SciPy load slowly.

    A reader returns named arrays if the format has an `order`, a Table if it `is_table`, and
    otherwise a Dataset.
    """

    module: str
    reader: str
    order: Literal["C", "F"] | None = None
    """How the language that wrote the arrays flattens an image: by rows, or by columns."""
    is_table: bool = False

    def read(self, *arguments: Any) -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.reader)(*arguments)


MATLAB = Format("matlab", "read_matlab", "F")
SHEET = Format("sheets", "read_sheet", is_table=True)
ARFF = Format("arff", "read_arff", is_table=True)
FORMATS = {  # each pattern is for the first bytes of a file, and the first that fits is taken
    # A spreadsheet is a zip, as an .npz file is. They differ in the names of the files inside.
    rb"(PK.*)?PK\x03\x04.{26}(xl/|docProps/|\[Content_Types|mimetype|content\.xml)": SHEET,
    rb"\0\0[\x08\x09\x0b-\x0e][\1-\4]": Format("arrays", "read_idx", "C"),
    rb"PK(\x03\x04|\x05\x06)": Format("arrays", "read_arrays", "C"),
    rb"\x93NUMPY": Format("arrays", "read_npy", "C"),
    rb"MATLAB|\x89HDF": MATLAB,
    rb"\xd0\xcf\x11\xe0": SHEET,  # xls
    rb"PAR1\x15": Format("parquet", "read_parquet", is_table=True),
    rb"(.{0,999}\n)?# name: *\S+\s*\n# type:": Format("octave", "read_octave_text", "F"),
    # MATLAB 4 has no signature, but a type, two sizes, a flag, and a name with its length.
    rb"(.\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)\w+\0": MATLAB,
    rb"(.*\n)?[ \t]*@(?i:relation|attribute)\s": ARFF,
}
NOT_DATA = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch that with `git lfs pull`",
    rb"\s*<(!doctype|html|\?xml)": "an HTML web page, not the data. Download the raw file",
    rb'\s*(\[\s*)?\{\s*"': "JSON, which thetalab does not read. Save it as CSV or Parquet",
}
# In a folder of tables: hidden and lock files, Spark's _SUCCESS, and what describes the data.
NOT_PIECES = re.compile(r"(^|/)([._~]|readme|licen[cs]e)|\.(md|pdf|dvc|ini|db)$", re.IGNORECASE)


def format_of(path: Path) -> Format:
    """Tell a file's format from its first bytes. Text that is nothing else is a delimited table."""
    if path.is_dir():
        return Format("folder", "read_folder")
    head = read_head(path, 1 << 16).removeprefix(b"\xef\xbb\xbf")
    for start, what in NOT_DATA.items():
        if re.match(start, head, re.IGNORECASE):
            raise InputError(f"it is {what}")
    for start, found in FORMATS.items():
        if re.match(start, head, re.DOTALL):
            return found
    if is_libsvm(head):
        return Format("sparse", "read_libsvm")
    if path.suffix.lower() == ".arff":  # in UTF-16, or under very long comments
        return ARFF
    return Format("delimited", "read_delimited", is_table=True)


def find_pieces(paths: Sequence[Path], held_out: Sequence[Path] = ()) -> dict[str, Path]:
    """List the files to be joined into one table, which are called its pieces.

    The keys are their paths below the folder that they share. Validation and test files are given
    as `held_out`, and are not listed. The result is empty if there is nothing to join: for a single
    file, or a folder with pictures in it.
    """
    files: list[Path] = []
    reserved = {path.resolve() for path in held_out}
    for path in paths:
        inside = files_in(path)
        if len(paths) == 1 and (not inside or SUFFIXES & {file.suffix.lower() for file in inside}):
            return {}
        shown = [f for f in inside if not NOT_PIECES.search(f.relative_to(path).as_posix())]
        files += [file for file in shown if file.resolve() not in reserved] if inside else [path]
    root = os.path.commonpath([(p if p.is_dir() else p.parent).absolute() for p in paths])
    return {Path(os.path.relpath(file, root)).as_posix(): file for file in files}


def read_variables(path: Path) -> dict[str, Matrix]:
    """Read the named arrays of a MATLAB, Octave, NumPy or IDX file. Any other kind has none."""
    file_format = format_of(path)
    return dict(file_format.read(path)) if file_format.order else {}
