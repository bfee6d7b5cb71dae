# ruff: noqa: E501 (one mistake to a line)
import json
import shutil
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pytest
from support import thetalab

import thetalab as tl
from thetalab.checker import cost_mistakes, gradient_mistakes, student
from thetalab.checker.exercises import FUNCTIONS
from thetalab.checker.reference import Quantity, explain, made_up, worked
from thetalab.cli import check as command

ANSWERS = Path(__file__).with_name("answers")
NETWORK = FUNCTIONS["nnCostFunction"].cases
PY = "vectorised.py"
M = "nnCostFunction.m"


def main(path, timeout=20):
    parser = ArgumentParser()
    command.check_arguments(parser)
    return command.check(parser.parse_args([str(path), f"--timeout={timeout}"]))


@pytest.fixture
def check(capsys, tmp_path):
    """The status and the report for one of the right answers, after some edits to it."""

    def run(name, *edits, timeout=20, saved_as=None, encoding="utf-8"):
        if name.endswith(".m") and not shutil.which("octave"):
            pytest.skip("Octave is not installed")
        text = (ANSWERS / name).read_text()
        if name == PY and not any("TNC" in edit or "tasks" in edit for edit in edits):
            text = text.replace("from scipy", "# ").replace("def oneVsAll", "def slow")
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        shutil.copy(ANSWERS / "sigmoid.m", tmp_path)
        (path := tmp_path / (saved_as or name)).write_text(text, encoding)
        try:
            return main(path, timeout), capsys.readouterr().out
        except tl.InputError as error:
            return 2, str(error)

    return run


def test_the_working_is_thetalabs_own_cost_and_gradient():
    for sizes in NETWORK:
        thetas, X, y = made_up(sizes)
        layers = (sizes.n, sizes.hidden, sizes.K)
        f = tl.Objective(X, np.eye(sizes.K)[y], layers, sizes.l2, dtype="float64")
        cost, gradient = f(tl.unroll(thetas))

        def whole(step, layer=-1, sizes=sizes):
            return sum(worked(Quantity(step, added, layer), sizes) for added in (False, True))

        assert whole("J") == pytest.approx(cost, rel=1e-12)
        assert tl.unroll([whole("returned", 0), whole("returned")]) == pytest.approx(gradient)


@pytest.mark.parametrize(
    ("known", "quantity"),
    [
        (cost_mistakes.COST, Quantity("J")),
        (cost_mistakes.PENALTY, Quantity("J", True)),
        (gradient_mistakes.GRADIENT, Quantity("returned", False, 0)),
        (gradient_mistakes.REGULARISED, Quantity("returned", True, 0)),
    ],
)
def test_no_known_mistake_is_taken_for_another(known, quantity):
    for mistake in known:
        seen = {sizes: worked(quantity, sizes, (mistake,)) for sizes in NETWORK}
        found = explain(quantity, seen, known)
        if mistake.step == "inputs":  # which only Theta2's gradient shows
            assert found == ()
        else:
            assert [made.says for made in found] == [mistake.says]


@pytest.mark.parametrize("mistake", cost_mistakes.LINEAR_COST, ids=lambda mistake: mistake.says)
def test_no_known_mistake_of_linear_regression_is_taken_for_another(mistake):
    cases = FUNCTIONS["linearRegCostFunction"].cases
    seen = {case: worked(Quantity("J"), case, (mistake,)) for case in cases}
    assert explain(Quantity("J"), seen, cost_mistakes.LINEAR_COST) == (mistake,)


@pytest.mark.parametrize(
    ("name", "edits", "right"),
    [
        (PY, ("TNC", "CG"), 13),
        (PY, ("[y]", "[y - 1]", "T, axis=1)", "T, axis=1) + 1", "x(axis=1)", "x(axis=1) + 1"), 12),
        (PY, ("np.eye(num_labels)[y]", "1.0 * (y == np.unique(y))"), 12),
        (PY, ("return J, np.concatenate([G1.ravel(), G2.ravel()])", "return [J, np.r_[G1.flat, G2.flat]]"), 12),
        ("looped.py", (), 4),
        (M, (), 5),
        (M, ("\nend\n", "\n"), 5),
        (M, ("  d3 = h - Y;", "  pause; d3 = h - Y;"), 5),
        ("exercise3.m", (), 7),
    ],
)  # fmt: skip
def test_every_right_answer_is_accepted(check, name, edits, right):
    status, said = check(name, *edits)
    assert (status, said.count(": right")) == (0, right), said
    assert "labels" not in said


@pytest.mark.parametrize(
    ("name", "edits", "named", "not_named"),
    [
        (PY, ("G2[:, 1:] += lam / m * T2[:, 1:]", "G2 += lam / m * T2"), "bias column of Theta2", "Theta1"),
        (PY, ("Gradient(z2)", "Gradient(a2[:, 1:])"), "Theta1: g′ is applied to a", "Theta2"),
        (PY, ("a1 / m", "a1"), "Theta1: The 1/m is missing", "Theta2"),
        (PY, ("lam / (2 * m)", "lam / m"), "½ is missing", "Theta"),
        (PY, ("lam / (2 * m)", "lam / m", "[:, 1:] ** 2", " ** 2"), "bias column is regul", "Theta"),
        (PY, ("[y]", "[y - 2]"), "off by one", "Theta"),
        (PY, ("[y]", "[y + 1]"), "off by one", "Theta"),
        (PY, ("eye(num_labels)", "eye(10)"), "fixed at 10 classes", "Theta"),
        (PY, ("m = len(X)", "m = 5000"), "fixed at 5000", "10 classes"),
        (PY, ("(hidden, n + 1)", "(25, 401)"), "size is fixed", "Theta"),
        (PY, (".ravel()", ".ravel('F')"), "unrolling", "bias"),
        (PY, ("G1.ravel(), G2.ravel()", "G2.ravel(), G1.ravel()"), "comes first", "bias"),
        (PY, ("a1 = ones_first(X)", "a1 = X"), "column of ones", "Theta"),
        (PY, ("ones_first(sigmoid(z2))", "sigmoid(ones_first(z2))"), "through the sigmoid", "Theta"),
        (PY, ("    return J, np", "    T1[:, 0] = 0\n    return J, np"), "overwrites", "Theta"),
        (PY, ("h = sigmoid(a2 @ T2.T)", "h = a2 @ T2.T"), "NaN", "bias"),
        (PY, ("-np.sum(Y", "-sum(Y"), "J has the wrong shape", "Theta"),
        (PY, ("G1.ravel(),", "G1[:, 1:].ravel(),"), "gradient has the wrong shape", "Theta"),
        (PY, ("* 0.24 - 0.12", "* 0.12"), "not centred", "Theta"),
        (PY, ("(L_out, L_in + 1)", "(L_out, L_in)"), "It is 5 × 3, not 5 × 4", "Theta"),
        (PY, ("np.argmax(ones", "np.max(ones"), "largest output itself", "Theta"),
        (PY, ("np.r_[0, theta[1:]]", "theta"), "bias term is regularised", "Theta"),
        (PY, ("c), lam) for c", "c), 0) for c", "TNC", "CG"), "λ does not reach", "Theta"),
        (PY, ("range(num_labels)", "range(10)", "TNC", "CG"), "fixed at 10 classes", "Theta"),
        (M, ("  T1(:, 1) = 0;\n", ""), "bias column of Theta1", "Theta2"),
        (M, ("eye(num_labels)", "eye(10)"), "fixed at 10 classes", "Theta"),
        (M, ("/ (2 * m)", "/ 2 * m"), "needs brackets", "Theta"),
        (M, ("sigmoid(z) .* (1 - sigmoid(z))", "z .* (1 - z)"), "already the activation", "Theta2"),
    ],
)  # fmt: skip
def test_a_known_mistake_is_named_with_only_the_part_that_has_it(
    check, name, edits, named, not_named
):
    status, said = check(name, *edits)
    assert status == 1, said
    assert named in said
    assert not_named not in said
    assert "no mistake" not in said


@pytest.mark.parametrize(
    ("edits", "place", "other"),
    [
        (("d3.T @ a2 / m", "d3.T @ a2**2 / m"), "In Theta2", "Theta1"),
        (("T1[:, 1:] ** 2", "T1[:, 1:] ** 4"), "penalty: wrong", "Theta2"),
        (("a1 / m", "a1 / m / 1.01"), "exactly 0.990099 times", "Theta2"),
    ],
)
def test_an_unknown_mistake_is_placed_and_not_guessed_at(check, edits, place, other):
    status, said = check(PY, *edits)
    assert (status, said.count(": wrong")) == (1, 1)
    assert place in said
    assert "match no mistake" in said
    assert other not in said


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        (PY, ("    d3 = h - Y", "    return J\n    d3 = h - Y")),
        (PY, ("    d3 = h - Y", "    return J, 0 * params\n    d3 = h - Y")),
        (M, ("  d3 = h - Y", "  return\n  d3 = h - Y")),
        (M, ("[J grad]", "J")),
    ],
)
def test_a_half_finished_file_hears_what_is_right_so_far(check, name, edits):
    status, said = check(name, *edits)
    assert status == 1
    assert "✓ cost: right\n  ✓ penalty: right\n  · gradient: not written yet" in said
    assert "wrong" not in said


@pytest.mark.parametrize(
    ("name", "edits", "message"),
    [
        (PY, ("d3 = h - Y", "d3 = h - Z"), "vectorised.py, line 34: NameError"),
        (PY, ("d3 = h - Y", "d3 = h - Y.T"), "line 34: ValueError"),
        (PY, ("d3 = h - Y", "d3 = h -"), "line 34: SyntaxError"),
        (PY, ("d3 = h - Y", "d3 = input()"), "line 34: EOFError"),
        (PY, ("d3 = h - Y", "import os; os._exit(0)"), "ended the program"),
        (PY, ("import numpy", "import nonesuch, numpy"), "line 3: ModuleNotFoundError"),
        (PY, ("params, n, hidden, num_labels,", "params,"), "The course calls it with (nn_params"),
        (PY, ("def ", "def my_"), "none of the course's functions"),
        (M, ("d3 = h - Y", "d3 = h - Z"), "nnCostFunction.m, line 14: 'Z' undefined"),
        (M, ("d3 = h - Y", "d3 = h * Y"), "line 14: operator *: nonconformant"),
        (M, ("d3 = h - Y", "d3 = (h - "), "line 14: syntax error"),
        (M, ("X, y, lambda)", "X, y)"), "The course calls it with (nn_params"),
    ],
)
def test_code_that_cannot_run_gets_a_plain_message(check, name, edits, message):
    status, said = check(name, *edits)
    assert status == 2, said
    assert message in said
    assert "thetalab_" not in said


@pytest.mark.parametrize(
    ("name", "loop", "where"),
    [(PY, "while True: print(1)", "line 34: "), (M, "while true, end", "")],
)
def test_an_endless_loop_is_stopped(check, name, loop, where):
    status, said = check(name, "d3 = h - Y", loop, timeout=2)
    assert status == 2
    assert f"{where}It was still running after 2 seconds" in said


def test_a_loop_that_eats_memory_is_stopped(check, monkeypatch):
    monkeypatch.setattr(student, "MAX_MEMORY", 200 << 20)
    status, said = check(PY, "d3 = h - Y", "kept = np.ones(30_000_000)\n    while True: pass")
    assert (status, "of memory" in said) == (2, True)


@pytest.mark.parametrize("name", [PY, M])
def test_a_file_is_read_as_windows_and_browsers_save_it(check, name):
    edits = ("A right answer", "Réponse") if name == M else ("Right answers", "Réponses")
    saved_as = "naïve 50% (1)" + Path(name).suffix
    assert check(name, *edits, "\n", "\r\n", saved_as=saved_as, encoding="utf-8-sig")[0] == 0


def test_a_wrong_neighbour_is_named_as_the_cause(check, tmp_path):
    (tmp_path / "sigmoidGradient.m").write_text("function g = sigmoidGradient(z)\ng = sigmoid(z);")
    status, said = check(M, "function g = sigmoidGradient", "function g = unused")
    assert status == 1
    assert "sigmoidGradient, which may be the cause" in said


def test_labels_that_count_differently_in_two_functions_get_a_note(check):
    status, said = check(PY, "[y]", "[y - 1]")
    assert status == 0
    assert "from 0 in predictOneVsAll and predict, but from 1 in nnCostFunction" in said


def test_a_notebook_is_checked_from_the_command_line(tmp_path):
    cells = ["%matplotlib inline\nimport numpy as np", "def sigmoidGradient(z):\n    return zed"]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    (tmp_path / "ex4.ipynb").write_text(json.dumps(notebook))
    said = thetalab("check", tmp_path / "ex4.ipynb", status=2).stdout
    assert "ex4.ipynb, cell 2, line 2: NameError" in said
    assert "It runs FILE" in thetalab("check", "--help").stdout


def test_a_notebooks_magics_are_skipped_and_its_python_is_not(tmp_path):
    cells = [
        "pip install numpy",
        "import numpy as np\n!ls\nprint('NumPy %s'\n      % (np.__version__))",
        "np.exp?",
        "%%time\ndef sigmoidGradient(z):\n    return 1 / (2 + 2 * np.cosh(z))",
    ]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    (tmp_path / "ex4.ipynb").write_text(json.dumps(notebook))
    assert main(tmp_path / "ex4.ipynb") == 0


def test_a_missing_octave_gets_a_message(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(tl.InputError, match="needs GNU Octave"):
        main(ANSWERS / M)
