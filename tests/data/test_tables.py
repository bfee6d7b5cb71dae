import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, read_json

import thetalab as tl

EXPECTED = read_json(FIXTURES / "tables/expected.json")
CLEAN = "length,mass,species\n1.5,1200,iris\n-2.25,30,rosé\n3,4.5,iris\n"
X, y = [[1.5, 1200], [-2.25, 30], [3, 4.5]], ["iris", "rosé", "iris"]


def load(content, name="table.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tl.load_dataset(name, **options)


@pytest.mark.parametrize(("name", "case"), EXPECTED["files"].items(), ids=list(EXPECTED["files"]))
def test_one_data_set_saved_in_many_ways(name, case):
    folder = FIXTURES / "tables"
    arguments = (
        folder / name,
        folder / case["labels"] if "labels" in case else None,
        case.get("label_column"),
    )
    if case["expect"] == "error":
        with pytest.raises(tl.InputError, match="|".join(case["names_one_of"])):
            tl.load_dataset(*arguments)
    else:
        data = tl.load_dataset(*arguments)
        assert (data.X.tolist(), data.y.tolist()) == (EXPECTED["X"], EXPECTED["y"])


ORDINARY = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands": CLEAN.replace("1200", '"1,200.0"'),
    "spaces": CLEAN.replace(",", "   "),
    "tabs, and a space in a name": CLEAN.replace(",", "\t").replace("length", "petal length"),
    "padded": CLEAN.replace(",", " , "),
    "title": "Flowers of 2024,,\n,,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "upper case": CLEAN.replace("species", "SPECIES"),
    "unknown label heading": CLEAN.replace("species", "plant"),
    "no header": CLEAN.partition("\n")[2],
    "gzip": gzip.compress(CLEAN.encode()),
    "pandas": pd.DataFrame(X, columns=["length", "mass"]).assign(species=y).to_csv(),
    "r": '"length","mass","species"\n"1",1.5,1200,"iris"\n"2",-2.25,30,"rosé"\n"3",3,4.5,"iris"\n',
}


@pytest.mark.parametrize("variant", ORDINARY)
def test_an_ordinary_file_reads_like_a_clean_one(variant):
    data = load(ORDINARY[variant])
    assert (data.X.tolist(), data.y.tolist()) == (X, y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,0\n3,4,1\n", "label_column"),
        ("class,a,target\n1,2,0\n3,4,1\n", "class or target"),
        ("Title\n\n" + CLEAN.replace("30", "3O"), "row 5, column 'mass' is '3O'"),
        (CLEAN + "1,2,3,iris\n", "row 5 has too many cells"),
        ("a;label\n1,234;0\n2,345;1\n", "decimal comma or a thousands"),
        ("a,a,label\n1,2,0\n3,4,1\n", "more than one column"),
        (
            "a,label\n" + "1,0\n2,1\n" * 6 + "3,1O\n",
            "row 14, column .label. is .1O., which is not a number",
        ),
        ("", "empty"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(content, message):
    with pytest.raises(tl.InputError, match=f"table.csv.*{message}"):
        load(content)


@pytest.mark.parametrize("labels", [["007", "7"], ["NA", "None"], [-5, 10**12], ["True", "False"]])
def test_labels_come_back_as_given(labels):
    assert load(f"a,label\n1,{labels[0]}\n2,{labels[1]}\n").y.tolist() == labels


def test_columns_can_be_given_other_roles():
    text = "Id,note,a,w,b\n1,x,5,2,0\n2,y,6,1,1\n"
    data = load(text, label_column=-1, weight_column="W", ignore_columns=["note"])
    assert (data.X.tolist(), data.y.tolist(), data.weights.tolist()) == ([[5], [6]], [0, 1], [2, 1])
    assert (data.findings[0].kind, data.findings[0].column) == ("left_out", "Id")


def test_numpys_text_files_and_a_separate_label_list():
    np.savetxt("X.txt", X)
    np.savetxt("y.txt", [3, 1, 3])
    data = tl.load_dataset("X.txt", "y.txt")
    assert (data.X.tolist(), data.y.tolist()) == (X, [3, 1, 3])


@pytest.mark.parametrize("odd", [255, 256, -1, 0.5])
def test_one_odd_pixel_far_down_keeps_its_value(odd):
    frame = pd.DataFrame(np.ones((400, 256), int).astype(object)).add_prefix("pixel")
    frame.iloc[-1, -1] = odd
    data = load(frame.assign(label=np.arange(400) % 3).to_csv(index=False))
    assert (data.X[-1, -1], data.X.sum(), data.y[:4].tolist()) == (odd, 102_399 + odd, [0, 1, 2, 0])


def test_labels_with_spaces_exponents_or_nothing_at_all():
    assert load("1.5\tclass 1\n2.5\tclass 2\n").y.tolist() == ["class 1", "class 2"]
    assert load("a,label\n1,1.0E+01\n2,2E+00\n").y.tolist() == [10, 2]
    assert load("a,b,label\n1,2,\n3,4,\n").y is None
