import csv
import io
import shutil
from pathlib import Path

from support import FIXTURES, in_process, read_json

MESSY = FIXTURES / "messy"


def inspect(*arguments, **options):
    done = in_process("inspect", *arguments, **options)
    return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr


def test_each_column_is_shown_with_its_role_and_its_gaps():
    shutil.copy(MESSY / "clean.csv", "my orders (2024), é.csv")
    rows, told = inspect(
        "my orders (2024), é.csv", "data.label_column=returned", "data.roles={2:category}"
    )
    roles = read_json(MESSY / "expected.json")["clean.csv"]["roles"] | {
        "items": "category",
        "gift": "number",
    }
    assert {row["column"]: row["role"] for row in rows} == roles
    assert [int(row["missing"]) for row in rows] == [0, 0, 11, 7, 0, 0, 0]
    assert rows[0]["note"] == "it numbers the rows" and "120 rows" in told


def test_a_label_in_doubt_does_not_hide_the_columns():
    rows, told = inspect(MESSY / "label-in-doubt.csv")
    assert [row["column"] for row in rows] == ["price", "items", "gift", "survived"]
    assert "Warning: cannot tell which column holds the labels: gift or survived" in told


def test_an_array_file_has_columns_too():
    rows, _ = inspect(FIXTURES / "tables/octave-v7.mat")
    assert [row["role"] for row in rows] == ["number"] * 16 + ["label"]


def test_several_files_are_inspected_as_one_table():
    header, *rows = (MESSY / "clean.csv").read_text("utf-8").splitlines(keepends=True)
    Path("march, all.csv").write_text("".join([header, *rows[:70]]), "utf-8")
    Path("month=4.csv").write_text("".join([header, *rows[70:]]), "utf-8")
    columns, told = inspect("march, all.csv", "data.label_column=returned", "month=4.csv")
    assert columns == inspect(MESSY / "clean.csv", "data.label_column=returned")[0]
    assert "120 rows" in told
