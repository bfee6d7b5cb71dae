"""Files as people in many fields save them. Each must read as its clean twin does."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import REPO, fitted, in_process, read_json, shared

import thetalab as tl

FIELD = REPO.parent / "shared/inputs/field/expected.json"
CASES = read_json(FIELD) if FIELD.exists() else {}


def read(name, **options):
    label = [option.partition("=")[2] for option in CASES[name]["options"]]
    return tl.load_dataset(shared(f"inputs/field/{name}"), None, *label, **options)


@pytest.mark.parametrize("name", CASES)
def test_a_field_file_is_read_as_expected(name):
    case = CASES[name]
    try:
        data = read(name)
    except tl.InputError as error:
        assert name == "stray-quotes.csv" and case["or_refusal_names"] in str(error)
        return
    assert {c.name: c.role for c in data.columns}.items() >= case.get("roles", {}).items()
    assert data.task == case.get("task", "classification")
    assert len(np.unique(data.y)) == case.get("classes", len(np.unique(data.y)))
    if twin := case.get("same_as"):
        clean = read(twin)
        assert np.allclose(_in_order(data), _in_order(clean), equal_nan=True)


def _in_order(data):
    """Some twins have their rows or columns in another order, or a column shifted."""
    X = np.column_stack([data.X - np.nanmin(data.X, axis=0), data.y == min(data.y)])
    X = X[:, np.argsort(np.nansum(X, axis=0))].round(6)
    return X[np.lexsort(X.T)]


def table(cells, name="x", later=None, **options):
    """The column as training reads it, or as the model then reads `later`."""
    cells = list(cells)
    frame = pd.DataFrame({name: cells, "noise": np.sin(range(len(cells)))})
    frame.assign(label=np.cos(range(len(cells))) > 0).to_csv("table.csv", index=False)
    if later is None:
        data = tl.load_dataset("table.csv", **options)
        return data.columns[0], data.X[:, 0]
    model = fitted("data.source=table.csv", "train.max_iter=1", "data.split=random")
    from thetalab.model.inputs import raw_features

    return raw_features(pd.DataFrame({name: later, "noise": 0.0}), model.schema)[:, 0]


N = np.arange(60) * 37 % 41 + 3


@pytest.mark.parametrize(
    ("spelling", "values"),
    [
        ("{} kg", N),
        ("{},200 sq. ft.", 1000 * N + 200),
        ("{}.5km/h", N + 0.5),
        ("{} °C", N),
        ("{} m²", N),
        ("{}.25-", -N - 0.25),
        ("{}h 30m", N + 0.5),
        ("1:{:02}:00", 1 + N / 60),
        ("3:{:02} PM", 15 + N / 60),
        ("18.{:02}.00", 18 + N / 60),
    ],
)
def test_a_number_with_its_unit_is_a_number_now_and_later(spelling, values):
    cells = list(map(spelling.format, N))
    assert table(cells)[1] == pytest.approx(values)
    assert table(cells, later=cells[:3]) == pytest.approx(values[:3])


def test_one_unit_is_never_taken_for_another():
    kilograms = [f"{n} kg" for n in N]
    assert table(kilograms, later=["7", "8KG"]).tolist() == [7, 8]
    with pytest.raises(tl.InputError, match="'160 lbs', which is not a number in kg"):
        table(kilograms, later=["160 lbs"])
    with pytest.raises(tl.InputError, match="which is not a number in"):
        table(f"{n} {'kg' if n % 2 else 'lb'}" for n in N)
    assert table(f"{n}{'ABC'[n % 3]}" for n in N)[0].role != "number"


@pytest.mark.parametrize("mark", ["-9999", "-999.0", "***", "k.A.", "缺失"])
def test_a_repeated_mark_among_numbers_is_a_gap_now_and_later(mark):
    cells = [mark if i % 9 == 4 else str(n) for i, n in enumerate(N)]
    assert np.isnan(table(cells)[1]).tolist() == [cell == mark for cell in cells]
    assert np.isnan(table(cells, later=[mark, "5"])).tolist() == [True, False]


@pytest.mark.parametrize("code", [-200, 9999])
def test_a_far_value_that_may_be_real_stays_with_a_warning_until_it_is_listed(code):
    assert code in table([*N, code, code])[1]
    assert [found.kind for found in tl.load_dataset("table.csv").findings] == ["may_be_missing"]
    assert table([*N, code, code], missing=[code])[0].missing == 2


def test_real_values_and_typos_are_no_marks():
    assert table([*N, -999, -999], missing=[])[1].min() == -999
    assert table([*N, 999, 999])[1].max() == 999
    assert table([*(N * 20), 999, 999])[1].max() == 999
    with pytest.raises(tl.InputError, match=r"12O\.50"):
        table([*N, "12O.50", "12O.50"])
    assert table([*(4 + 2 * (N % 3)), "rotary"])[0].role == "category"


@pytest.mark.parametrize(
    ("first", "spell"),
    [
        ("1931-01-13", lambda day: day.strftime("%d/%m/%y")),
        ("2019-01-13", lambda day: day.strftime("%Y%m%d")),
        ("2019-01-13", lambda day: f"{day.day} de {SPANISH[day.month - 1]} de {day.year}"),
        ("2019-01-13", lambda day: f"{day.day} {FRENCH[day.month - 1]} {day.year}"),
    ],
)
def test_dates_in_other_spellings(first, spell):
    days = pd.date_range(first, periods=60, freq="433D")
    cells, expected = list(map(spell, days)), (days - pd.Timestamp("1970-01-01")).days.tolist()
    assert table(cells)[1].tolist() == expected
    assert table(cells, later=cells[:2]).tolist() == expected[:2]


SPANISH = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
FRENCH = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
SPANISH, FRENCH = SPANISH.split(), FRENCH.split()


@pytest.mark.parametrize("spelling", ["user{}@example.org", "+44 20 7946 {:04}", "(555) 010-{:04}"])
def test_a_column_that_names_people_is_no_feature_and_is_in_no_shared_file(
    spelling, with_store, without_pictures
):
    column, _ = table(cells := [spelling.format(n % 20) for n in N], "who")
    assert column.role in ("id", "group")
    in_process("run", "data.source=table.csv", "train.max_iter=1", "--out", "out")
    for path in filter(Path.is_file, [*Path("mlartifacts").rglob("*"), Path("mlflow.db")]):
        assert cells[0].encode() not in path.read_bytes()
    answers = pd.read_csv("out/predictions.csv", dtype=str)
    assert len(answers) and set(answers["who"].str.lstrip("'")) <= set(cells)


def test_what_an_arff_file_declares_is_taken_as_declared():
    Path("genes.arff").write_text(
        "@relation genes\n@attribute pair {Aa,AA,aa,NA}\n@attribute seen date 'dd|MM|yyyy'\n"
        "@attribute class {a,b}\n@data\nAa,02|01|1970,a % checked\nAA,03|01|1970,b, {5}\n"
        "aa,?,a\nNA,01|02|1970,b\n"
    )
    data = tl.load_dataset("genes.arff")
    assert data.columns[0].categories == ("AA", "Aa", "aa", "NA") and list(data.y) == list("abab")
    assert np.array_equal(data.X[:, 1], [1, 2, np.nan, 31], equal_nan=True)
    assert data.weights.tolist() == [1, 5, 1, 1]


def test_a_files_name_does_not_matter():
    Path("grades.math.csv").write_text("a,label\n1,x\n2,y\n", "utf-16")
    assert tl.load_dataset("grades.math.csv").y.tolist() == ["x", "y"]
    np.savez("x.matrix.npz", X=np.eye(64)[:9], y=np.arange(9))
    assert tl.load_dataset("x.matrix.npz").image.order == "C"


def test_colour_goes_through_training_and_prediction(with_store):
    rng = np.random.default_rng(0)
    for k in range(60):
        name, colour = ("ripe", [200, 60, 60]) if k % 2 else ("unripe", [60, 131, 60])
        Path("fruit", name).mkdir(parents=True, exist_ok=True)
        pixels = colour + rng.integers(-40, 40, (12, 12, 1))
        Image.fromarray(pixels.astype(np.uint8)).save(f"fruit/{name}/{k}.png")
    in_process("run", "data.source=fruit", "--out", "out")
    assert read_json(Path("out/metrics.json"))["test"]["accuracy"] == 1
    assert Image.open("out/figures/hidden_layer.png").mode == "RGB"
    assert "accuracy 100.00%" in in_process("predict", "out", "fruit", "--seen", "seen.png").stderr
    in_process("export", "out", "fruit.onnx")
