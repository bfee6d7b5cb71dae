# ruff: noqa: E501 (one mistake to a line)
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import in_process, thetalab

import thetalab as tl
from thetalab.checker import cost_mistakes, gradient_mistakes, student
from thetalab.checker.checking import check_file, overall
from thetalab.checker.exercises import COST_STEPS, FUNCTIONS
from thetalab.checker.judgement import NO_MATCH
from thetalab.checker.reference import Quantity, explain, made_up, worked

ANSWERS = Path(__file__).with_name("answers")
NETWORK = FUNCTIONS["nnCostFunction"].cases
PY = "vectorised.py"
M = "nnCostFunction.m"


def edited(name, *edits, saved_as=None, encoding="utf-8"):
    """Save one of the right answers after some edits, which are pairs of old and new text."""
    if name.endswith(".m") and not shutil.which("octave"):
        pytest.skip("Octave is not installed")
    text = (ANSWERS / name).read_text()
    if name == PY and "TNC" not in edits:  # oneVsAll is slow, so only its own tests keep it
        text = text.replace("from scipy", "# ").replace("def oneVsAll", "def slow")
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    shutil.copy(ANSWERS / "sigmoid.m", ".")
    path = Path(saved_as or name)
    path.write_text(text, encoding)
    return path


def check(name, *edits, seconds=20):
    return list(check_file(edited(name, *edits), seconds))


def faults(sections, verdict="wrong"):
    """The judgements that have this verdict, by the name of their step."""
    judged = (pair for section in sections for pair in section.judgements.items())
    return {step: judgement for step, judgement in judged if judgement.verdict == verdict}


def notes(sections):
    return [section.title for section in sections if section.function is None]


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
    ("name", "edits", "steps"),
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
def test_every_right_answer_is_accepted(name, edits, steps):
    sections = check(name, *edits)
    assert overall(sections) == "right"
    assert sum(len(section.judgements) for section in sections) == steps
    assert notes(sections) == []


@pytest.mark.parametrize(
    ("name", "edits", "steps", "named"),
    [
        (PY, ("G2[:, 1:] += lam / m * T2[:, 1:]", "G2 += lam / m * T2"), ["regularised gradient"], "In the bias column of Theta2: The bias column is regularised"),
        (PY, ("Gradient(z2)", "Gradient(a2[:, 1:])"), ["gradient"], "In Theta1: g′ is applied to a"),
        (PY, ("a1 / m", "a1"), ["gradient"], "In Theta1: The 1/m is missing"),
        (PY, ("lam / (2 * m)", "lam / m"), ["penalty"], "½ is missing"),
        (PY, ("lam / (2 * m)", "lam / m", "[:, 1:] ** 2", " ** 2"), ["penalty"], "bias column is regul"),
        (PY, ("[y]", "[y - 2]"), ["cost"], "off by one"),
        (PY, ("[y]", "[y + 1]"), ["arguments"], "off by one"),
        (PY, ("eye(num_labels)", "eye(10)"), ["arguments"], "fixed at 10 classes"),
        (PY, ("m = len(X)", "m = 5000"), list(COST_STEPS), "m is fixed at 5000"),
        (PY, ("(hidden, n + 1)", "(25, 401)"), ["arguments"], "size is fixed"),
        (PY, (".ravel()", ".ravel('F')"), ["gradient"], "in another order"),
        (PY, ("G1.ravel(), G2.ravel()", "G2.ravel(), G1.ravel()"), ["gradient"], "comes first"),
        (PY, ("a1 = ones_first(X)", "a1 = X"), ["arguments"], "column of ones"),
        (PY, ("ones_first(sigmoid(z2))", "sigmoid(ones_first(z2))"), ["cost"], "through the sigmoid"),
        (PY, ("    return J, np", "    T1[:, 0] = 0\n    return J, np"), ["side effects"], "overwrites"),
        (PY, ("h = sigmoid(a2 @ T2.T)", "h = a2 @ T2.T"), ["cost", "gradient"], "NaN"),
        (PY, ("-np.sum(Y", "-sum(Y"), ["cost"], "J has the wrong shape"),
        (PY, ("G1.ravel(),", "G1[:, 1:].ravel(),"), ["gradient"], "gradient has the wrong shape"),
        (PY, ("* 0.24 - 0.12", "* 0.12"), ["weights"], "not centred"),
        (PY, ("(L_out, L_in + 1)", "(L_out, L_in)"), ["weights"], "matrix has the wrong shape"),
        (PY, ("np.argmax(ones", "np.max(ones"), ["predictions"], "largest output itself"),
        (PY, ("np.r_[0, theta[1:]]", "theta"), ["penalty", "regularised gradient"], "bias term is regularised"),
        (PY, ("c), lam) for c", "c), 0) for c", "TNC", "CG"), ["training"], "λ does not reach"),
        (PY, ("range(num_labels)", "range(10)", "TNC", "CG"), ["arguments"], "fixed at 10 classes"),
        (M, ("  T1(:, 1) = 0;\n", ""), ["regularised gradient"], "In the bias column of Theta1: The bias"),
        (M, ("eye(num_labels)", "eye(10)"), ["arguments"], "fixed at 10 classes"),
        (M, ("/ (2 * m)", "/ 2 * m"), ["penalty"], "needs brackets"),
        (M, ("sigmoid(z) .* (1 - sigmoid(z))", "z .* (1 - z)"), ["values", "gradient"], "already the activation"),
    ],
)  # fmt: skip
def test_a_known_mistake_is_named_in_only_the_steps_that_have_it(name, edits, steps, named):
    wrong = faults(check(name, *edits))
    assert list(wrong) == steps
    assert named in " ".join(wrong[steps[0]].mistakes)


@pytest.mark.parametrize(
    ("edits", "step", "mistake"),
    [
        (("d3.T @ a2 / m", "d3.T @ a2**2 / m"), "gradient", f"In Theta2: {NO_MATCH}"),
        (("T1[:, 1:] ** 2", "T1[:, 1:] ** 4"), "penalty", NO_MATCH),
        (("a1 / m", "a1 / m / 1.01"), "gradient", f"In Theta1: {NO_MATCH}"),
    ],
)  # fmt: skip
def test_an_unknown_mistake_is_placed_and_not_guessed_at(edits, step, mistake):
    wrong = faults(check(PY, *edits))
    assert list(wrong) == [step]
    assert wrong[step].mistakes == (mistake,)


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        (PY, ("    d3 = h - Y", "    return J\n    d3 = h - Y")),
        (PY, ("    d3 = h - Y", "    return J, 0 * params\n    d3 = h - Y")),
        (M, ("  d3 = h - Y", "  return\n  d3 = h - Y")),
        (M, ("[J grad]", "J")),
    ],
)
def test_a_half_finished_file_hears_what_is_right_so_far(name, edits):
    (section,) = (each for each in check(name, *edits) if each.function == "nnCostFunction")
    verdicts = [judgement.verdict for judgement in section.judgements.values()]
    assert verdicts[:3] == ["right", "right", "not written yet"]
    assert verdicts[3] in ("waiting", "not written yet")


def test_the_report_gives_each_steps_verdict_and_its_hints():
    said = in_process("check", edited(PY, "lam / (2 * m)", "lam / m"), status=1).stdout
    assert said.endswith(
        "nnCostFunction\n"
        "  ✓ cost: right\n"
        "  ✗ penalty: wrong\n"
        "      The ½ is missing: it is twice too large.\n"
        "      It is 6.378965 on a small test, and should be 3.189483.\n"
        "  ✓ gradient: right\n"
        "  ✓ regularised gradient: right\n"
    )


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
def test_code_that_cannot_run_gets_a_plain_message(name, edits, message):
    done = in_process("check", edited(name, *edits), status=2)
    assert message in done.stdout + done.stderr
    assert "thetalab_" not in done.stdout + done.stderr


@pytest.mark.parametrize(("name", "loop"), [(PY, "while True: print(1)"), (M, "while true, end")])
def test_an_endless_loop_is_stopped(name, loop):
    (stopped,) = faults(check(name, "d3 = h - Y", loop, seconds=2), "cannot run").values()
    assert "It was still running after 2 seconds" in stopped.mistakes[0]


def test_a_loop_that_eats_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(student, "MAX_MEMORY", 200 << 20)
    sections = check(PY, "d3 = h - Y", "kept = np.ones(30_000_000)\n    while True: pass")
    (stopped,) = faults(sections, "cannot run").values()
    assert "of memory" in stopped.mistakes[0]


@pytest.mark.parametrize("name", [PY, M])
def test_a_file_is_read_as_windows_and_browsers_save_it(name):
    edits = ("A right answer", "Réponse") if name == M else ("Right answers", "Réponses")
    saved_as = "naïve 50% (1)" + Path(name).suffix
    path = edited(name, *edits, "\n", "\r\n", saved_as=saved_as, encoding="utf-8-sig")
    assert overall(check_file(path, 20)) == "right"


def test_a_wrong_neighbour_is_named_as_the_cause():
    Path("sigmoidGradient.m").write_text("function g = sigmoidGradient(z)\ng = sigmoid(z);")
    wrong = faults(check(M, "function g = sigmoidGradient", "function g = unused"))
    assert list(wrong) == ["gradient", "sigmoidGradient, which may be the cause"]


@pytest.mark.parametrize(
    "definition",
    [
        "sigmoidGradient = lambda z: slope(z)",
        "sigmoidGradient = slope",
        "@np.vectorize\ndef sigmoidGradient(z):\n    return slope(z)",
    ],
)
def test_a_function_may_be_a_lambda_an_alias_or_decorated(definition):
    slope = "def slope(z):\n    return 1 / (2 + 2 * np.cosh(z))"
    Path("ex4.py").write_text(f"import numpy as np\n{slope}\n{definition}")
    assert overall(check_file(Path("ex4.py"), 20)) == "right"


def test_labels_that_count_differently_in_two_functions_get_a_note():
    sections = check(PY, "[y]", "[y - 1]")
    assert overall(sections) == "right"
    assert notes(sections) == [
        "Note: the labels count from 0 in predictOneVsAll and predict, but from 1 in "
        "nnCostFunction. Mind that when you compare."
    ]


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
    assert overall(check_file(tmp_path / "ex4.ipynb", 20)) == "right"


def test_a_missing_octave_gets_a_message(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(tl.InputError, match="needs GNU Octave"):
        list(check_file(ANSWERS / M, 20))
