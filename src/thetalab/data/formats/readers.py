"""The table of formats. A file is known by what it holds, since names mislead."""

import re
import zipfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from thetalab.base.arrays import Matrix
from thetalab.base.errors import InputError
from thetalab.data.formats.arrays import is_libsvm
from thetalab.data.formats.limits import read_head


class Format(NamedTuple):
    """Its module loads only when it is needed: pandas and SciPy are slow to import."""

    module: str
    reader: str
    order: Literal["C", "F"] | None = None
    """For a file of named arrays: how its language flattens an image."""

    def read(self, *arguments: Any) -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.reader)(*arguments)


MATLAB, SHEET = Format("matlab", "read_matlab", "F"), Format("sheets", "read_sheet")
ARFF, _BOM = Format("arff", "read_arff"), rb"(\xef\xbb\xbf)?"
FORMATS = {  # by how they begin
    rb"\0\0[\x08\x09\x0b-\x0e][\1-\4]": Format("arrays", "read_idx", "C"),
    rb"PK(\x03\x04|\x05\x06)": Format("arrays", "read_arrays", "C"),
    rb"\x93NUMPY": Format("arrays", "read_npy", "C"),
    rb"MATLAB|\x89HDF": MATLAB,
    rb"\xd0\xcf\x11\xe0": SHEET,
    rb"PAR1\x15": Format("sheets", "read_parquet"),
    rb"(.{0,999}\n)?# name: *\S+\s*\n# type:": Format("matlab", "read_octave_text", "F"),
    # MATLAB 4 has no signature, but a type, two sizes, a flag, and a name with its length.
    rb"(.\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)\w+\0": MATLAB,
    rb"(.*\n)?" + _BOM + rb"[ \t]*@(?i:relation|attribute)\s": ARFF,
}
NOT_DATA = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch that with `git lfs pull`",
    _BOM + rb"\s*<(!doctype|html|\?xml)": "an HTML web page, not the data. Download the raw file",
    _BOM + rb'\s*(\[\s*)?\{\s*"': "JSON, which thetalab does not read. Save it as CSV or Parquet",
}


def format_of(path: Path) -> Format:
    if path.is_dir():
        return Format("folder", "read_folder")
    head = read_head(path, 1 << 16)
    for start, what in NOT_DATA.items():
        if re.match(start, head, re.IGNORECASE):
            raise InputError(f"it is {what}")
    if head.startswith(b"PK") and _is_spreadsheet(path):
        return SHEET
    for start, found in FORMATS.items():
        if re.match(start, head, re.DOTALL):
            return found
    if is_libsvm(head):
        return Format("arrays", "read_libsvm")
    return ARFF if path.suffix.lower() == ".arff" else Format("delimited", "read_delimited")


def read_variables(path: Path) -> dict[str, Matrix]:
    """The named arrays of a MATLAB, Octave, NumPy or IDX file. Any other kind has none."""
    return dict(found.read(path)) if (found := format_of(path)).order else {}


def _is_spreadsheet(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # its reader reports any damage
        return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".ods")
