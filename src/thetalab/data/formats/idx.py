"""IDX, the format of MNIST: a type code, the sizes, then big-endian values."""

from pathlib import Path

import numpy as np

from thetalab.base.arrays import Array
from thetalab.base.errors import InputError
from thetalab.data.formats.limits import check_bytes, check_shape, opened

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def is_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in TYPES and 1 <= head[3] <= 4


def read_idx(path: Path) -> Array:
    with opened(path) as file:
        magic = file.read(4)
        if not is_idx(magic):
            raise InputError("it is not an IDX file")
        sizes = file.read(4 * magic[3])
        if len(sizes) < 4 * magic[3]:
            raise InputError("the IDX file is truncated within its header")
        shape, dtype = np.frombuffer(sizes, ">u4").tolist(), np.dtype(TYPES[magic[2]])
        promised = check_shape(shape) * dtype.itemsize
        check_bytes(promised)
        data = bytearray()  # grows with what is there, not with what the header claims
        while len(data) <= promised and (chunk := file.read(1 << 20)):
            data += chunk
    if len(data) != promised:
        fault = "truncated" if len(data) < promised else "damaged"
        holds = f"{len(data):,}" if len(data) < promised else "more"
        raise InputError(
            f"the IDX file is {fault}: its header promises {promised:,} bytes, and it holds {holds}"
        )
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
