import gzip
import io
import shutil
import struct
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support import FIXTURES, call

import thetalab as tl

IMAGES = np.arange(4 * 3 * 5, dtype=np.uint8).reshape(4, 3, 5)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def upright(data):
    return data.image.to_images(data.X)


def test_idx_images_are_upright_and_emnists_can_be_transposed():
    Path("anything").write_bytes(gzip.compress(idx(IMAGES)))
    assert np.array_equal(upright(tl.load_dataset("anything")), IMAGES)
    turned = tl.load_dataset("anything", transpose=True)
    assert np.array_equal(upright(turned), IMAGES.swapaxes(1, 2)) and turned.y is None


def test_the_courses_mat_file_is_upright(digits):
    scipy.io.savemat("ex4data1.mat", {"X": digits.X[::50], "y": digits.y[::50, None]})
    assert np.array_equal(upright(tl.load_dataset("ex4data1.mat")), upright(digits)[::50])


def test_keras_style_npz_keeps_its_own_test_part():
    np.savez("set.npz", x_train=IMAGES[:3], y_train=list("aba"), x_test=IMAGES[3:], y_test=["b"])
    data = tl.load_dataset("set.npz")
    assert np.array_equal(upright(data), IMAGES)
    assert (data.y.tolist(), data.test_rows) == (list("abab"), 1)


def test_arrays_are_found_by_shape_only_where_that_is_certain():
    scipy.io.savemat("lone.mat", {"A": np.eye(3)})
    assert tl.load_dataset("lone.mat").y is None
    scipy.io.savemat("two.mat", {"A": np.eye(3), "p": [1, 2, 3], "q": [4, 5, 6]})
    with pytest.raises(tl.InputError, match="label_column"):
        tl.load_dataset("two.mat")
    assert tl.load_dataset("two.mat", label_column="q").y.tolist() == [4, 5, 6]


def test_of_two_matrices_the_one_that_fits_the_only_vector_is_x():
    scipy.io.savemat("set.mat", {"spectra": np.ones((4, 3)), "cov": np.eye(3), "k": [1, 2, 1, 2]})
    data = tl.load_dataset("set.mat")
    assert (data.X.shape, data.y.tolist()) == ((4, 3), [1, 2, 1, 2])


def test_a_compressed_mat_file_is_judged_by_what_it_unpacks_to(monkeypatch):
    scipy.io.savemat("set.mat", {"all": {"X": np.zeros((500, 500))}}, do_compression=True)
    monkeypatch.setattr("thetalab.data.formats.limits.MAX_BYTES", 1_000_000)
    with pytest.raises(tl.InputError, match="larger than the limit"):
        tl.load_dataset("set.mat")


@pytest.mark.skipif(not shutil.which("octave"), reason="needs GNU Octave")
def test_what_octave_saves_is_read():
    formats = ["-text", "-text -zip", "-v6", "-v7"]
    saves = "; ".join(f"save {flags} {i}.mat X y" for i, flags in enumerate(formats))
    call("octave", "--eval", f"X = sparse([1 0; 0 2.5; 3 4]); y = {{'a'; 'bc'; 'a'}}; {saves}")
    for i in range(len(formats)):
        data = tl.load_dataset(f"{i}.mat")
        assert (data.X.tolist(), data.y.tolist()) == ([[1, 0], [0, 2.5], [3, 4]], ["a", "bc", "a"])


def test_octaves_text_may_hold_a_range_and_an_empty_matrix():
    Path("set.mat").write_text(
        "# name: x\n# type: double_range\n# base, limit, increment\n0 0.3 0.1\n\n\n"
        "# name: none\n# type: matrix\n# rows: 0\n# columns: 0\n\n\n"
        "# name: y\n# type: matrix\n# rows: 1\n# columns: 4\n 1 0 1 0\n\n\n"
    )
    assert tl.load_dataset("set.mat").X[:, 0] == pytest.approx([0, 0.1, 0.2, 0.3])


def test_a_folder_of_pictures():
    for i, image in enumerate(IMAGES):
        Path("set", "ab"[i // 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert(["L", "RGB"][i % 2]).save(f"set/{'ab'[i // 2]}/{i}.PNG")
    Path("set/a/.DS_Store").write_bytes(b"\0")
    data = tl.load_dataset("set")
    assert np.array_equal(upright(data), IMAGES) and data.y.tolist() == list("aabb")


def test_pickled_arrays_are_never_opened():
    np.savez("set.npz", X=np.eye(2), y=np.array(["a", None]))
    with pytest.raises(tl.InputError, match="pickle"):
        tl.load_dataset("set.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_DATA")
def test_huge_promises_and_bombs_are_refused_under_a_memory_cap():
    Path("past-the-limit").write_bytes(struct.pack(">4I", 0x803, 2**31, 28, 28))
    Path("within-it").write_bytes(struct.pack(">3I", 0xD02, 20_000, 20_000))
    Path("text.mat").write_text(
        "# name: X\n# type: sparse matrix\n# nnz: 0\n# rows: 900000\n# columns: 900000\n"
    )
    Path("v4.mat").write_bytes(struct.pack("<5i", 0, 20_000, 20_000, 0, 2) + b"X\0" + bytes(64))
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"0,0\n" * (1 << 22)) * 140)
    header = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (20_000, 20_000)}
    np.lib.format.write_array_header_1_0(header, shape)
    with zipfile.ZipFile("lie.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    script = """
import os, resource, thetalab
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for name in os.listdir():
    try: thetalab.load_dataset(name)
    except thetalab.InputError as error: print(error)
"""
    messages = call(sys.executable, "-c", script, OPENBLAS_NUM_THREADS="1").stdout.splitlines()
    assert len(messages) == 6
    assert all("limit" in message or "truncated" in message for message in messages), messages


FUZZED = ["octave-text.mat", "b-images.idx3-ubyte", "arrays.npz", "excel.csv", "title-above.csv"]
EDITS = st.tuples(
    st.floats(0, 1).map(lambda share: share**2),
    st.integers(0, 30),
    st.binary(max_size=4) | st.sampled_from([b"\n", b'"', b",", b"-1", b"9" * 12, b"1e999", b"#"]),
)


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=150)
@given(edits=st.lists(EDITS, min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused_and_nothing_else(name, edits):
    content = bytearray((FIXTURES / "tables" / name).read_bytes())
    for share, length, replacement in edits:
        start = int(share * len(content))
        content[start : start + length] = replacement
    Path(name).write_bytes(content)
    with suppress(tl.InputError):
        data = tl.load_dataset(name)
        assert (np.isfinite(data.X) | (np.isnan(data.X) & data.is_table)).all()
        assert data.y is None or len(data.y) == len(data.X)
