"""What kind of file this is, by what it holds. Names mislead."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal

from thetalab.base.errors import InputError
from thetalab.data.formats.arrays import is_idx
from thetalab.data.formats.libsvm import is_libsvm
from thetalab.data.formats.limits import read_head
from thetalab.data.formats.octave_text import is_octave_text

FileKind = Literal[
    "idx", "npz", "npy", "octave", "matlab", "libsvm", "sheet", "parquet", "arff", "delimited"
]
_MAGIC: dict[FileKind, bytes | tuple[bytes, ...]] = {
    "npy": b"\x93NUMPY",
    "matlab": (b"MATLAB", b"\x89HDF"),
    "sheet": b"\xd0\xcf\x11\xe0",
    "parquet": b"PAR1\x15",
}
# It has no signature, but starts with a type, two sizes, a flag, and a name with its length.
_MATLAB_4 = re.compile(rb"(?s)(.\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)\w+\0")
_ARFF = re.compile(rb"^(\xef\xbb\xbf)?[ \t]*@(relation|attribute)\s", re.IGNORECASE | re.MULTILINE)


def file_kind(path: Path) -> FileKind:
    head = read_head(path, 1 << 16)
    if head.startswith(b"version https://git-lfs"):
        raise InputError("it is a Git LFS pointer, not the data. Fetch that with `git lfs pull`")
    if re.match(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)", head, re.IGNORECASE):
        raise InputError("it is an HTML web page, not the data. Download the raw file")
    if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', head):
        raise InputError("it is JSON, which thetalab does not read. Save it as CSV or Parquet")
    if is_idx(head):
        return "idx"
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "sheet" if _is_spreadsheet(path) else "npz"
    for kind, magic in _MAGIC.items():
        if head.startswith(magic):
            return kind
    if is_octave_text(head[:1024]):
        return "octave"
    if _MATLAB_4.match(head):
        return "matlab"
    if _ARFF.search(head) or path.suffix.lower() == ".arff":
        return "arff"
    return "libsvm" if is_libsvm(head) else "delimited"


def _is_spreadsheet(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # its reader reports any damage
        return any(name.startswith(("xl/", "content.xml")) for name in archive.namelist())
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".ods")
