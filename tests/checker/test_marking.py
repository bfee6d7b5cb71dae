"""Exercise 5, files as they are handed in, and a class at once."""

import shutil
import zipfile
from pathlib import Path

import pytest
from support import in_process, read_csv, shared

from thetalab.checker.checking import check_file

ANSWERS = Path(__file__).with_name("answers")
FIVE = "exercise5.py"
NETWORK = "nnCostFunction.m"
SIGMOID = "import numpy\ndef logistic(z):\n    return 1 / (1 + numpy.exp(-z))\n"
SLOPE = "def sigmoidGradient(z):\n    return logistic(z) * logistic(-z)\n"
WRONG_SLOPE = "def sigmoidGradient(z):\n    return 1 + 0 * z\n"

needs_octave = pytest.mark.skipif(not shutil.which("octave"), reason="needs Octave")


def hand_in(path, answer, old="", new=""):
    text = (ANSWERS / answer).read_text()
    assert old in text
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text.replace(old, new) if old else text)
    return path


@pytest.mark.parametrize(
    ("old", "new", "function", "named"),
    [
        ("theta[1:] ** 2", "theta**2", "linearRegCostFunction", "bias term is regularised"),
        ("range(1, p + 1)", "range(p)", "polyFeatures", "from 0 to p - 1"),
        ("y[:i], theta, 0)", "y[:i], theta, lambda_)", "learningCurve", "include the penalty"),
        ("(Xval, yval, theta, 0)", "(Xval[:i], yval[:i], theta, 0)", "learningCurve", "first i"),
        ("trainLinearReg(X, y, each)", "trainLinearReg(X, y, 0)", "validationCurve", "without λ"),
    ],
)
def test_a_mistake_in_exercise_5_is_named(old, new, function, named):
    sections = check_file(Path(hand_in(FIVE, FIVE, old, new)), 20)
    wrong = [section for section in sections if section.mistakes]
    assert wrong[0].function == function
    assert named in wrong[0].mistakes[0]


def test_a_right_exercise_5_is_accepted():
    assert "All right" in in_process("check", hand_in(FIVE, FIVE)).stdout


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

    said = in_process(
        "check", "class", "--out", "marks.csv", "--timeout=2", "--expect=polyFeatures", status=1
    ).stdout
    marks = {(row["student"], row["function"]): row for row in read_csv(Path("marks.csv"))}
    assert {
        key: row["verdict"]
        for key, row in marks.items()
        if row["verdict"] not in ("right", "missing")
    } == {
        ("cy", "nnCostFunction"): "wrong",
        ("di", "polyFeatures"): "cannot run",
        ("ed", "polyFeatures"): "wrong",
        ("flo", ""): "cannot run",
    }
    assert marks["'=bob", "nnCostFunction"]["file"] == f"ex4/{NETWORK}"
    assert "sigmoid" in marks["cy", "nnCostFunction"]["mistake"] and "1  polyFeatures: Its" in said
    assert "All right" in in_process("check", "class/ann", "--expect=nnCostFunction").stdout


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def marks(*arguments, status):
    """The file, function and verdict of each row of the marks file."""
    in_process("check", *arguments, "--out", "marks.csv", status=status)
    return [(row["file"], row["function"], row["verdict"]) for row in read_csv(Path("marks.csv"))]


@pytest.mark.parametrize("module", ["ex2.sigmoid", "ex4.helper", ".helper", "..ex2.sigmoid"])
def test_a_file_imports_from_its_own_exercise_or_another(module):
    write(
        {
            "ann/ex2/sigmoid.py": SIGMOID,
            "ann/ex4/helper.py": SIGMOID,
            "ann/ex4/ex4.py": "raise SystemExit('the script that trains')",
            "ann/ex4/sigmoidGradient.py": f"from {module} import logistic\n{SLOPE}",
        }
    )
    in_process("check", "sigmoidGradient.py", cwd="ann/ex4", status=0)


def test_a_script_that_is_named_as_its_folder_can_still_be_imported():
    write({"ex4/ex4.py": SIGMOID, "ex4/sigmoidGradient.py": f"from ex4 import logistic\n{SLOPE}"})
    in_process("check", "ex4/sigmoidGradient.py", status=0)


def test_a_zip_of_an_exercises_files_imports_from_that_exercise():
    with zipfile.ZipFile("ex4.zip", "w") as archive:
        archive.writestr("helper.py", SIGMOID)
        archive.writestr("sigmoidGradient.py", f"from ex4.helper import logistic\n{SLOPE}")
    in_process("check", "ex4.zip", "--expect=sigmoidGradient", status=0)


@pytest.mark.parametrize("home", ["sigmoid_gradient.py", "ex4.py"])
@pytest.mark.parametrize(
    ("real", "scratch", "verdict"),
    [(SIGMOID + SLOPE, WRONG_SLOPE, "right"), (WRONG_SLOPE, SIGMOID + SLOPE, "wrong")],
    ids=["right", "wrong"],
)
def test_a_scratch_file_never_outranks_the_real_one(home, real, scratch, verdict):
    write({f"class/ann/{home}": real, "class/ann/experiment.py": scratch})
    found = marks("class", "--expect=sigmoidGradient", status=int(verdict == "wrong"))
    assert found == [(home, "sigmoidGradient", verdict)]


@pytest.mark.parametrize("student", ["imports-a-neighbour", "scratch-file"])
def test_right_work_is_accepted_as_students_lay_it_out(student):
    found = marks(shared(f"inputs/students/{student}"), "--expect=sigmoidGradient", status=0)
    assert [verdict for _, _, verdict in found] == ["right"]


def test_the_predict_of_exercise_2_is_not_taken_for_that_of_exercise_3():
    hand_in("ann/ex3/answers.py", "vectorised.py")
    write({"ann/ex2/predict.py": "def predict(theta, X):\n    return X @ theta > 0"})
    assert ("ex3/answers.py", "predict", "right") in marks("ann", status=0)


def test_the_rest_of_an_exercise_that_is_begun_is_missing():
    write({"ann/sigmoidGradient.py": SIGMOID + SLOPE})
    assert marks("ann", status=1) == [
        ("sigmoidGradient.py", "sigmoidGradient", "right"),
        ("", "randInitializeWeights", "missing"),
        ("", "nnCostFunction", "missing"),
    ]


def test_one_file_owes_only_what_the_teacher_expects():
    write({"sigmoidGradient.py": SIGMOID + SLOPE})
    assert len(marks("sigmoidGradient.py", status=0)) == 1
    said = in_process("check", "sigmoidGradient.py", "--expect=ex5", status=1).stdout
    assert "polyFeatures: It is missing" in said and "All right" not in said


def test_each_student_gets_a_file_with_only_their_own_feedback():
    write({"class/ann/work.py": SIGMOID + SLOPE, "class/bob/work.py": WRONG_SLOPE})
    for _ in range(2):  # the second run finds the first one's folder among the students
        in_process("check", "class", "--feedback", "class/feedback", status=1)
    texts = {path.stem: path.read_text("utf-8") for path in Path("class/feedback").glob("*.txt")}
    assert sorted(texts) == ["ann", "bob"]
    assert "✓ values: right" in texts["ann"] and "wrong" not in texts["ann"]
    assert "✗ values: wrong" in texts["bob"] and "nnCostFunction\n  ✗ missing" in texts["bob"]
