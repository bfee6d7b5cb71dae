"""Sparse files, from reading to prediction."""

import csv
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from sklearn.datasets import dump_svmlight_file
from support import call, fitted, in_process, prepared, untracked_run

import thetalab as tl
from thetalab.data.formats import sparse
from thetalab.model.scoring import permutation_importance
from thetalab.runs.prepared import load_prepared

pytestmark = pytest.mark.usefixtures("without_pictures")


def problem(m, n, density):
    """Counts. Each of the first three columns speaks for one class, in most of its rows."""
    rng, y = np.random.default_rng(0), np.arange(m) % 3
    noise = scipy.sparse.random_array((m, n - 3), density=density, rng=rng)
    clues = scipy.sparse.csr_array(np.eye(3)[y] * (rng.random((m, 1)) < 0.9))
    X = scipy.sparse.hstack([clues, noise], format="csr")
    X.data = np.ceil(5 * X.data)
    return X, y


def write_v73(name, X, y):
    X = X.tocsc()
    with h5py.File(name, "w") as file:
        file["y"] = y[None]
        group = file.create_group("X")
        group.attrs["MATLAB_sparse"] = X.shape[0]
        group.update(data=X.data, ir=X.indices.astype("u8"), jc=X.indptr.astype("u8"))


def write_by_octave(name, X, y):
    if not shutil.which("octave"):
        pytest.skip("needs GNU Octave")
    scipy.io.savemat("binary.mat", {"X": X, "y": y})
    call("octave", "--eval", f"load binary.mat; save -text {name} X y")


WRITERS = {
    "one.libsvm": lambda name, X, y: dump_svmlight_file(X, y, name, zero_based=False),
    "zero.libsvm": lambda name, X, y: dump_svmlight_file(X, y, name),
    "v4.mat": lambda name, X, y: scipy.io.savemat(name, {"X": X, "y": y}, format="4"),
    "v7.mat": lambda name, X, y: scipy.io.savemat(name, {"A": X, "k": y}, do_compression=True),
    "by-column.mat": lambda name, X, y: scipy.io.savemat(name, {"X": X.T, "y": y}),
    "parts.mat": lambda name, X, y: scipy.io.savemat(
        name, {"X": X[:-9], "y": y[:-9], "Xtest": X[-9:], "ytest": y[-9:]}
    ),
    "v73.mat": write_v73,
    "text.mat": write_by_octave,
}


@pytest.fixture(scope="module")
def huge():
    """More cells than a dense file may have, and as many columns as an image of 200 × 200."""
    X, y = problem(15_000, 40_000, 2e-5)
    return X / 5 + scipy.sparse.csr_array(([1], (np.int32([0]), np.int32([39_999]))), X.shape), y


@pytest.fixture
def always_sparse(monkeypatch):
    monkeypatch.setattr(sparse, "SMALL", 0)


@pytest.mark.parametrize("name", WRITERS)
def test_a_large_file_stays_sparse(huge, name):
    WRITERS[name](name, *huge)
    data = tl.load_dataset(name)
    assert data.X.format == "csr" and abs(data.X - huge[0]).max() < 1e-15
    assert data.y.tolist() == huge[1].tolist() and data.image is None


def test_truths_and_scipys_own_files_stay_sparse_too(huge):
    X, y = huge
    scipy.io.savemat("truths.mat", {"X": X > 0})
    assert ((X > 0) != tl.load_dataset("truths.mat").X).nnz == 0
    scipy.sparse.save_npz("X.npz", scipy.sparse.csc_matrix(X))
    np.save("y.npy", y)
    data = tl.load_dataset("X.npz", "y.npy")
    assert (data.X != X).nnz == 0 and data.y.tolist() == y.tolist()
    np.savez("wild.npz", format="csc", shape=[2, 1], data=[1], indices=[10**6], indptr=[0, 1])
    with pytest.raises(tl.InputError, match="damaged.*indices must be"):
        tl.load_dataset("wild.npz")


@pytest.mark.parametrize("name", ["one.libsvm", "v7.mat"])
def test_a_small_file_gives_the_dense_files_model_to_the_last_digit(name):
    X, y = problem(150, 50, 0.03)
    WRITERS[name](name, X, y)
    np.savez("dense.npz", X=X.toarray(), y=y)
    ours, theirs = (fitted(f"data.source={source}") for source in (name, "dense.npz"))
    assert np.array_equal(tl.unroll(ours.thetas), tl.unroll(theirs.thetas))
    assert np.array_equal(ours.predict_proba(X), theirs.predict_proba(X.toarray()))


@pytest.mark.parametrize(
    ("scaling", "as_dense"), [("auto", "maxabs"), ("none", "none"), ("standard", "auto")]
)
def test_kept_sparse_it_gives_the_dense_files_results(always_sparse, scaling, as_dense):
    X, y = problem(150, 50, 0.03)
    X.data[::2] *= -1
    scipy.io.savemat("sparse.mat", {"X": X, "y": y})
    np.savez("dense.npz", X=X.toarray(), y=y)

    def results(source, scaling):
        keys = [f"data.source={source}", f"data.scaling={scaling}", "train.dtype=float64"]
        model, data = fitted(*keys, "train.max_iter=8"), load_prepared(prepared(*keys)[1])
        examples = model.examples(data.dataset, data.splits.test, float)
        rises = permutation_importance(model, examples)
        found = [tl.unroll(model.thetas), model.predict_proba(X), *rises.values()]
        return examples.X, np.concatenate(found, axis=None)

    (inputs, ours), (_, theirs) = results("sparse.mat", scaling), results("dense.npz", as_dense)
    assert ours == pytest.approx(theirs, abs=1e-8)
    assert scipy.sparse.issparse(inputs) == (scaling != "standard")


def test_no_stage_writes_out_the_zeros(huge):
    X, y = huge
    dump_svmlight_file(X, y, "words")
    results, scores = untracked_run("data.source=words", "model.hidden=3", "train.max_iter=12")
    assert scores["test"]["accuracy"] > 0.85
    model = tl.load_model(results.model)
    tracemalloc.start()
    said = model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20
    rows = csv.DictReader(in_process("predict", results.model, "words").stdout.splitlines())
    assert [int(row["label"]) for row in rows] == said.tolist()
    assert model.schema.feature_names is None


@pytest.mark.parametrize("key", ["data.scaling=standard", "data.scaling=robust", "data.bins=4"])
def test_a_step_that_would_fill_a_huge_matrix_is_refused(huge, key):
    scipy.io.savemat("huge.mat", dict(zip("Xy", huge, strict=True)))
    with pytest.raises(tl.InputError, match=f"{key.removesuffix('=4')} needs dense data"):
        fitted("data.source=huge.mat", key)


def test_a_value_too_large_to_compute_with_is_named(always_sparse):
    X, y = problem(150, 50, 0.03)
    dump_svmlight_file(X, y, "train")
    model = fitted("data.source=train", "train.max_iter=1")
    X.data[X.indptr[7]] = 1e200
    dump_svmlight_file(X, y, "wild")
    message = f"example 8 has 1e\\+200 for feature {X.indices[X.indptr[7]]}, "
    with pytest.raises(tl.InputError, match=message):
        model.predict(X)
    with pytest.raises(tl.InputError, match=message):
        fitted("data.source=wild")


@pytest.mark.parametrize(
    ("train", "test", "row", "warning"),
    [
        ("1:1 3:1", "2:5", [0, 5, 0], ""),
        ("0:1 2:1", "1:5", [0, 5, 0], ""),
        ("0:0 2:1", "0:5", [5, 0, 0], ""),
        ("1:1 3:1", "2:5 9:1", [0, 5, 0], "past 3 are left out"),
        ("0:1 2:1", "1:5 3:1", [0, 5, 0], "Does it count from 1?"),
        (None, "0:5", [5, 0, 0], ""),
        (None, "3:5", [0, 0, 5], ""),
        (None, "2:5", [0, 5, 0], "taken to start at 1"),
    ],
)
def test_a_later_libsvm_file_gets_the_training_files_columns(train, test, row, warning):
    np.savez("train.npz", X=np.eye(3), y=[0, 1, 0])
    Path("train").write_text("1\n" * 6 + f"0 {train}\n")
    Path("test").write_text(f"1 {test}\n")
    data = tl.load_dataset("train" if train else "train.npz", test="test")
    assert data.X[-1].tolist() == row
    assert [warning in text for text in data.warnings] == [True] * bool(warning)


def test_an_index_0_that_training_did_not_have_is_refused():
    Path("train").write_text("1 1:1\n0 2:1\n")
    Path("test").write_text("1 0:1\n")
    with pytest.raises(tl.InputError, match="write 0:0"):
        tl.load_dataset("train", test="test")
