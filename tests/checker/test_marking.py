"""Exercise 5, files as they are handed in, and a class at once."""

import shutil
import zipfile
from pathlib import Path

import pytest
from support import in_process, read_csv

ANSWERS = Path(__file__).with_name("answers")
FIVE, NETWORK = "exercise5.py", "nnCostFunction.m"

needs_octave = pytest.mark.skipif(not shutil.which("octave"), reason="needs Octave")


def hand_in(path, answer, old="", new=""):
    text = (ANSWERS / answer).read_text()
    assert old in text
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text.replace(old, new) if old else text)
    return path


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "", "All right"),
        ("theta[1:] ** 2", "theta**2", "penalises the bias"),
        ("range(1, p + 1)", "range(p)", "from 0 to p - 1"),
        ("y[:i], theta, 0)", "y[:i], theta, lambda_)", "errors include the penalty"),
        ("(Xval, yval, theta, 0)", "(Xval[:i], yval[:i], theta, 0)", "first i validation"),
        ("trainLinearReg(X, y, each)", "trainLinearReg(X, y, 0)", "trains without λ"),
    ],
)
def test_exercise_5(old, new, said):
    assert said in in_process("check", hand_in(FIVE, FIVE, old, new), status=int(bool(old))).stdout


@needs_octave
@pytest.mark.parametrize("name", [NETWORK, "learningCurve.m"])
def test_a_file_on_its_own_is_given_the_functions_that_it_calls(name):
    said = in_process("check", hand_in(name, name)).stdout
    assert "All right" in said and ("is yours to write" in said) == (name != NETWORK)


@needs_octave
def test_matlabs_functions_that_octave_lacks_give_matlabs_values():
    Path("sigmoidGradient.m").write_text("""function g = sigmoidGradient(z)
      [squares, count] = sumsqr([1 2; 3 4]);
      assert([squares, count, sum([1 2; 3 4], 'all'), sum([1 2; 3 4], 2)'], [30, 4, 10, 3, 7]);
      assert(de2bi([1; 4; 6]), [1 0 0; 0 0 1; 0 1 1]);
      assert(full(ind2vec([2 1])), dummyvar([2; 1])');
      g = logsig(z) .* logsig(-z);
    end""")
    assert "All right" in in_process("check", "sigmoidGradient.m").stdout


@needs_octave
def test_no_students_fault_touches_anothers_mark():
    for student in ("ann", "=bob", "cy"):
        hand_in(f"class/{student}/ex4/{NETWORK}", NETWORK)
    Path("class/cy/ex4/sigmoid.m").write_text(
        "function g = sigmoid(z)\n g = 1 ./ (1 + exp(z));\nend"
    )
    hand_in(f"class/di/{FIVE}", FIVE, "range(1, p + 1)", "iter(int, 1)")
    with zipfile.ZipFile("class/ed.zip", "w") as archive:
        archive.write(hand_in(FIVE, FIVE, "range(1, p + 1)", "range(p)"), f"work/{FIVE}")
    Path("class/flo.zip").write_text("cut short")

    said = in_process("check", "class", "--out", "marks.csv", "--timeout", "2", status=1).stdout
    marks = {(row["student"], row["function"]): row for row in read_csv(Path("marks.csv"))}
    assert {key: row["verdict"] for key, row in marks.items() if row["verdict"] != "right"} == {
        ("cy", "nnCostFunction"): "wrong",
        ("di", "polyFeatures"): "cannot run",
        ("ed", "polyFeatures"): "wrong",
        ("flo", ""): "cannot run",
    }
    assert len(marks) == 15 and marks["'=bob", "nnCostFunction"]["file"] == f"ex4/{NETWORK}"
    assert "sigmoid" in marks["cy", "nnCostFunction"]["mistake"] and "1  polyFeatures: Its" in said
    assert "All right" in in_process("check", "class/ann").stdout
