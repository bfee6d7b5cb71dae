"""A list or a folder of tables is read as one table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES, fitted, in_process, untracked_run

import thetalab as tl
from thetalab.data.dataset import as_text

CLEAN = FIXTURES / "messy/clean.csv"
ORDERS = pd.read_csv(CLEAN)


def load(source, **options):
    return tl.load_dataset(source, label_column="returned", **options)


def folder_of(**frames):
    Path("orders").mkdir()
    for name, frame in frames.items():
        frame.to_csv(f"orders/{name}.csv", index=False)
    return "orders"


def finding(data, kind):
    (found,) = (found for found in data.findings if found.kind == kind)
    return found


def test_pieces_in_any_format_and_column_order_give_the_whole_table():
    ORDERS[:40].to_csv("a.csv", index=False)
    ORDERS[40:70].iloc[:, ::-1].rename(columns=str.upper).to_excel("b.xlsx", index=False)
    ORDERS[70:].to_parquet("c.parquet")
    data = load([Path("a.csv"), "b.xlsx", "c.parquet"])
    assert_array_equal(data.X, load(CLEAN).X)
    assert_array_equal(data.y, ORDERS.returned)


def test_a_folder_may_hold_other_things_than_tables():
    source = folder_of(a=ORDERS[:60], b=ORDERS[60:])
    for name in ("README.txt", "_SUCCESS", ".DS_Store", "~$b.xlsx", "a.csv.dvc"):
        Path(source, name).write_text("not a table")
    assert_array_equal(load(source).X, load(CLEAN).X)


def test_a_test_file_in_the_folder_is_not_trained_on():
    data = load(folder_of(a=ORDERS[:90], later=ORDERS[90:]), test="orders/later.csv")
    assert as_text(data.files).tolist() == ["a.csv"] * 90 + ["later.csv"] * 30
    assert data.test_rows == 30


def test_a_category_that_only_a_later_piece_has_is_learnt():
    data = load(folder_of(a=ORDERS[:60], b=ORDERS[60:].assign(région="Corse")))
    assert "Corse" in data.columns[3].categories


def test_a_code_keeps_its_leading_zero_beside_a_piece_of_plain_numbers():
    first = ORDERS[:60].assign(zip=["12116", "90210"] * 30)
    second = ORDERS[60:].assign(zip=["02116", "90210"] * 30)
    assert load(folder_of(a=first, b=second)).columns[-1].categories == ("02116", "12116", "90210")


def test_a_sheets_numbers_keep_their_value_beside_another_pieces_text():
    pd.DataFrame({"v": [1.234, "2,5"], "returned": ["a", "b"]}).to_excel("a.xlsx", index=False)
    Path("b.csv").write_text("v;returned\n1.234,5;a\n3,5;b\n")
    assert load(["a.xlsx", "b.csv"]).X[:, 0].tolist() == [1.234, 2.5, 1234.5, 3.5]


def test_partitions_become_columns():
    orders = ORDERS.assign(région=ORDERS.région.replace("Est", "Est/Été").mask(ORDERS.index < 3))
    orders.to_parquet("orders", partition_cols=["région", "gift"], index=False)
    piece = next(Path("orders").rglob("*.parquet"))
    pq.write_table(pq.ParquetFile(piece).read().slice(0, 0), piece.with_name("0-empty.parquet"))
    data = load("orders")
    in_order = np.argsort(as_text(data.cells["OrderNumber"]))
    regions = data.columns[-2].spell(data.X[in_order, -2])
    assert regions.tolist() == orders.région.fillna("").tolist()
    assert_array_equal(data.X[in_order, -1], orders.gift == "yes")


def test_partitions_may_be_named_by_numbers_and_by_words():
    ORDERS.assign(shop=["12", "A7", "B1"] * 40).to_parquet("orders", partition_cols=["shop"])
    assert load("orders").columns[-1].categories == ("12", "A7", "B1")


@pytest.mark.parametrize("cell", ["2.5", "1.234"])
def test_pieces_that_were_read_with_different_decimal_marks_are_refused(cell):
    Path("a.csv").write_text("v;returned\n1,5;x\n2,5;y\n")
    Path("b.csv").write_text(f"v;returned\n{cell};x\n987;y\n")
    with pytest.raises(tl.InputError, match=r"a\.csv has decimal commas, and b\.csv seems"):
        load(["a.csv", "b.csv"])


def test_rows_that_two_pieces_share_are_counted_once():
    data = load(folder_of(a=ORDERS[:70], b=ORDERS[50:]))
    assert_array_equal(data.X, load(CLEAN).X)
    assert finding(data, "shared_rows").message == (
        "20 rows, such as row 2 of b.csv, are in an earlier file too, and are counted once"
    )


def test_shared_rows_are_found_across_formats():
    ORDERS[:70].to_csv("a.csv", index=False)
    ORDERS[50:].astype({"ordered": "datetime64[s]", "OrderNumber": float}).to_parquet("b.parquet")
    assert len(load(["a.csv", "b.parquet"]).X) == 120


def test_copies_within_one_piece_stay():
    assert len(load(folder_of(a=ORDERS.iloc[[0, *range(60)]], b=ORDERS[60:])).X) == 121


def test_rows_that_are_equal_by_chance_stay():
    few_kinds = ORDERS[["gift", "returned"]]
    data = load(folder_of(a=few_kinds[:60], b=few_kinds[60:]))
    assert len(data.X) == 120
    assert finding(data, "equal_rows_kept").severity == "warning"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(columns="items"), "lacks column 'items', unlike a.csv"),
        (lambda rows: rows.assign(vat=0.2), "has the extra column 'vat'"),
        (lambda rows: rows.assign(price="high"), "'price' holds words, and in a.csv .* numbers"),
        (lambda rows: rows.rename(columns={"items": "price"}), "two of its columns have one name"),
        (lambda rows: rows[:0], "no rows"),
    ],
)
def test_a_piece_that_does_not_fit_is_refused_with_its_name_and_the_cause(change, cause):
    with pytest.raises(tl.InputError, match=f"b.csv: .*{cause}"):
        load(folder_of(a=ORDERS[:60], b=change(ORDERS[60:])))


def test_a_piece_that_is_no_table_is_refused():
    source = folder_of(a=ORDERS)
    np.save("orders/b.npy", np.eye(2))
    with pytest.raises(tl.InputError, match=r"b\.npy: it is not a table"):
        load(source)


def test_a_typing_error_is_placed_in_its_own_file():
    second = ORDERS[60:].astype({"price": str})
    second.iloc[3, 1] = "12O.50"
    with pytest.raises(tl.InputError, match=r"row 5 of b\.csv, column 'price'"):
        load(folder_of(a=ORDERS[:60], b=second))


def test_a_model_answers_every_row_of_a_folder_of_tables():
    source = folder_of(a=ORDERS[:70], b=ORDERS[50:])
    fitted(f"data.source={source}", "data.label_column=returned", "train.max_iter=1").save("m.npz")
    assert len(in_process("predict", "m.npz", source).stdout.splitlines()) == 1 + 140


def test_predictions_say_which_file_each_row_came_from(without_pictures):
    pieces = {"a.csv": ORDERS[:70], "b.csv": ORDERS[50:]}
    folder_of(a=pieces["a.csv"], b=pieces["b.csv"])
    keys = "data.source=[orders/a.csv,orders/b.csv]", "data.label_column=returned"
    results, _ = untracked_run(*keys, "data.split=random", "train.max_iter=2")
    for name in ("predictions.csv", "mistakes.csv"):
        said = pd.read_csv(results / name)
        found = [pieces[row.file].OrderNumber.iloc[row.row - 1] for row in said.itertuples()]
        assert found == said.OrderNumber.tolist()
        assert set(said.file) == set(pieces)
