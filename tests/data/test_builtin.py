import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support import free_port, shared

import thetalab as tl
from thetalab.data import builtin


def test_the_digits_have_the_published_figures(digits):
    assert digits.X.shape == (5000, 400)
    extremes = (-0.1319632301985248, 1.127688299158888)
    assert (digits.X.min(), digits.X.max()) == pytest.approx(extremes, abs=1e-14)
    one = digits.image.to_images(digits.X[digits.y == 1]).mean(axis=0)
    assert one[:, 10].sum() > 2 * one[10].sum()  # a 1 stands upright


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback with a tiny set in MNIST's four files. Gives the paths asked for."""
    folder, asked, sums = tmp_path / "site" / "mnist", [], []
    folder.mkdir(parents=True)
    for name, shape in zip(builtin.FILES, [(3, 28, 28), (3,), (2, 28, 28), (2,)], strict=True):
        head = struct.pack(f">{len(shape) + 1}I", 0x800 + len(shape), *shape)
        (folder / name).write_bytes(gzip.compress(head + np.ones(shape, np.uint8).tobytes()))
        sums.append(hashlib.sha256((folder / name).read_bytes()).hexdigest())

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("THETALAB_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("THETALAB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setitem(builtin.CHECKSUMS, "mnist", sums)
        yield asked
        server.shutdown()


def test_a_set_is_downloaded_once(mirror):
    for _ in range(2):
        data = tl.load_dataset("mnist")
        assert (data.X.shape, data.test_rows, len(mirror)) == ((5, 784), 2, 4)


def test_a_download_with_the_wrong_checksum_is_not_kept(mirror):
    Path("site/mnist", builtin.FILES[0]).write_bytes(b"tampered")
    with pytest.raises(tl.InputError, match="checksum is wrong"):
        tl.load_dataset("mnist")
    assert not list(Path("cache/mnist").iterdir())


def test_offline_it_says_which_files_to_put_where(mirror, monkeypatch):
    monkeypatch.setenv("THETALAB_MIRROR", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(tl.InputError, match="Put train-images.*t10k-labels.* in .*cache"):
        tl.load_dataset("mnist")


def test_the_real_mnist_has_the_checksums_that_downloads_must_have():
    folder = shared("data/mnist")
    sums = tuple(hashlib.sha256((folder / f).read_bytes()).hexdigest() for f in builtin.FILES)
    assert sums == builtin.CHECKSUMS["mnist"]
    assert tl.load_dataset("mnist", path=folder).X.shape == (70_000, 784)
