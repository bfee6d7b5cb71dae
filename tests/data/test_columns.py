"""What each column of a table is taken for."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thetalab as tl

nan = np.nan


def load(cells, name="v", sep=",", **options):
    """A table of these cells, a column of whole numbers, and a label."""
    m = len(cells)
    frame = pd.DataFrame({name: cells, "other": np.arange(m) % 7, "label": np.arange(m) % 2})
    frame.to_csv("table.csv", index=False, sep=sep)
    return tl.load_dataset("table.csv", **options)


def kinds(data, column="v"):
    return [finding.kind for finding in data.findings if finding.column == column]


def days(*dates):
    return [
        (datetime.fromisoformat(d) - datetime(1970, 1, 1)).total_seconds() / 86400 for d in dates
    ]


NUMBERS = {
    "dollars": (["$1,234.50", "-$5", "$-0.25", "($7.00)", "US$ 3"], [1234.5, -5, -0.25, -7, 3]),
    "euros": (["1.234,50 €", "5 €", "\u22120,25 €"], [1234.5, 5, -0.25]),
    "a currency's code": (["CHF 1'234.50", "CHF 5"], [1234.5, 5]),
    "dollars group with commas": (["$1,234", "$12"], [1234, 12]),
    "accounts": (["$   1,200.00", "$ -", "$ (5.00)"], [1200, 0, -5]),
    "full width": (["１２．５", "－３", "１，２００．０"], [12.5, -3, 1200]),
    "a round sum": (["100,- €", "2,50 €"], [100, 2.5]),
    "multiples of one unit": (["2 MB", "500 KB", "1.5 MB", "3 GB"], [2, 0.5, 1.5, 3000]),
    "per cent": (["12%", "0.5 %", "-3%"], [12, 0.5, -3]),
    "spaces": (["1 234,5", "12\u202f345\u202f678", "+2"], [1234.5, 12345678, 2]),
    "lakhs": (["12,34,567", "1,000"], [1234567, 1000]),
    "exponents": (["1,5E-03", "2e2"], [0.0015, 200]),
    "gaps": (["1.5", "", "?", "NA", " n/a", "-", ".", "#DIV/0!", "None"], [1.5] + [nan] * 8),
    "yes and no": (["Yes", "no", " YES", "?", "N"], [1, 0, 1, nan, 0]),
    "true and false": (["TRUE", "false", "NA"], [1, 0, nan]),
    "letters": (["t", "f", "f"], [1, 0, 0]),
    "a clock with tenths": (["9:30", "0:30.6", "2:00"], [9.5, 0.51, 2]),
    "a German Excel's": (["WAHR", "FALSCH"], [1, 0]),
}


@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize("case", NUMBERS)
def test_numbers_in_their_usual_spellings(case, sep):
    cells, values = NUMBERS[case]
    data = load(cells, sep=sep)
    assert data.columns[0].role == "number" and data.columns[0].missing == np.isnan(values).sum()
    np.testing.assert_array_equal(data.X[:, 0], values)


@settings(max_examples=25)
@given(st.lists(st.integers(-(10**11), 10**11), min_size=2, max_size=8, unique=True))
def test_an_amount_is_the_same_in_any_country(cents):
    values = [c / 100 for c in cents]
    american = [f"${v:,.2f}" for v in values]
    german = [f"{v:,.2f} €".translate(str.maketrans(",.", ".,")) for v in values]
    assert load(american).X[:, 0].tolist() == load(german, sep=";").X[:, 0].tolist() == values


def test_a_comma_that_could_be_either_is_asked_about_or_told():
    with pytest.raises(tl.InputError, match="'1,234' in column 'v' may have a decimal comma"):
        load(["1,234", "987"], sep=";")
    assert load(["1,234", "987"], sep=";", decimal=",").X[:, 0].tolist() == [1.234, 987]
    data = load(["1,234", "987"])
    assert data.X[:, 0].tolist() == [1234, 987] and kinds(data) == ["thousands"]


def test_the_decimal_mark_may_first_show_far_down():
    assert load(["1,234"] * 400 + ["2,5"], sep=";").X[[0, -1], 0].tolist() == [1.234, 2.5]
    assert load(["1.234"] * 400 + ["2,5"], sep=";").X[[0, -1], 0].tolist() == [1234, 2.5]


def test_mixed_currencies_are_refused():
    with pytest.raises(tl.InputError, match=r"row 32, column 'v' is '6 €', .* not a number in \$"):
        load([*(f"${k}" for k in range(30)), "6 €"])
    assert load(["$5", "6 USD"]).X[:, 0].tolist() == [5, 6]


@pytest.mark.parametrize("typo", ["12O.50", "1.2.3", "twelve", "12,5", "inf", "<0.5"])
@pytest.mark.parametrize("row", [0, 40, 999])
def test_one_typo_is_named_and_makes_no_category(typo, row):
    cells = [f"{k / 8:.2f}" for k in range(1000)]
    cells[row] = typo
    with pytest.raises(tl.InputError, match=f"row {row + 2}, column 'v' is '{typo}'"):
        load(cells)


RANGES = [f"{k} - {k + 9}" if k % 8 == 0 else f"{k}.5" for k in range(200)]


def test_many_words_among_numbers_are_asked_about():
    with pytest.raises(tl.InputError, match=r"'0 - 9', .* \(the first of 25 .*\{v:number\}"):
        load(RANGES)


def test_with_the_role_number_other_cells_become_missing():
    data = load(RANGES, roles={"v": "number"})
    assert np.isnan(data.X[:, 0]).tolist() == [" - " in cell for cell in RANGES]
    assert kinds(data) == ["not_a_number"]


def test_numbers_with_letters_are_codes():
    assert load([*range(100), *(f"{k}A" for k in range(9))] * 2).columns[0].role == "category"


def test_counts_with_an_open_end_are_a_category():
    assert load(["0", "1", "2", "1", "0"] * 20 + ["3+"] * 4).columns[0].categories == (
        "0",
        "1",
        "2",
        "3+",
    )


DATES = ["2023-03-04", "2024-12-25", "1999-01-31"]
FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"]
FORMATS += ["%d/%m/%y", "%m-%d-%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y"]
FORMATS += ["%a, %d %b %Y", "%A, %B %d, %Y", "%b %d %y", "%d. %B %Y"]


@pytest.mark.parametrize("time", ["", " %H:%M", " %I:%M:%S %p"])
@pytest.mark.parametrize("date_format", FORMATS)
def test_dates_in_their_usual_spellings(date_format, time):
    moments = [f"{date} 14:30" if time else date for date in DATES]
    cells = [datetime.fromisoformat(m).strftime(date_format + time) for m in moments]
    data = load([*cells, "?"])
    assert (data.columns[0].role, data.columns[0].missing) == ("date", 1)
    assert data.X[:3, 0] == pytest.approx(days(*moments), abs=1e-9)


def test_dates_with_zones_without_padding_or_in_several_spellings():
    cells = ["2023-03-04T02:00:00+02:00", "2023-03-04T00:00Z", "4 Mar 2023", "March 4th, 2023"]
    assert load([*cells, "4/3/2023", "25/3/2023"]).X[:5, 0].tolist() == days("2023-03-04") * 5


def test_day_or_month_first_is_asked_unless_something_settles_it():
    doubtful = ["03/04/2024", "05/06/2024"]
    with pytest.raises(tl.InputError, match="'v' has dates such as '03/04/2024'.*data.date_format"):
        load(doubtful)
    for date_format in ("%d/%m/%Y", "DD/MM/YYYY"):
        assert load(doubtful, date_format=date_format).X[0, 0] == days("2024-04-03")[0]
    assert load(doubtful * 300 + ["12/25/2024"]).X[0, 0] == days("2024-03-04")[0]
    Path("two.csv").write_text("a,b,label\n03/04/2024,25/04/2024,0\n05/06/2024,07/06/2024,1\n")
    assert tl.load_dataset("two.csv").X[0].tolist() == days("2024-04-03", "2024-04-25")


@pytest.mark.parametrize("date_format", ["%d-%m-%y", "%y-%m-%d"])
def test_a_two_digit_year_stands_where_it_keeps_the_dates_much_closer(date_format):
    dates = pd.date_range("2021-01-01", periods=60, freq="17D")
    assert load(list(dates.strftime(date_format))).X[:, 0].tolist() == days(*dates.astype(str))


@pytest.mark.parametrize(
    ("dates", "date_format"),
    [
        (pd.date_range("2005-01-01", periods=200, freq="33D"), "%y-%m-%d"),
        (pd.date_range("2001-01-01", periods=280, freq="ME"), "%d-%m-%y"),
    ],
    ids=["only a little closer", "the ends of months, which look like four years"],
)
def test_a_two_digit_year_that_may_come_first_is_asked_about(dates, date_format):
    cells = list(dates.strftime(date_format))
    with pytest.raises(tl.InputError, match="data.date_format=%d/%m/%Y or %y-%m-%d"):
        load(cells)
    assert load(cells, date_format=date_format).X[:, 0].tolist() == days(*dates.astype(str))


@pytest.mark.parametrize("wrong", ["31/04/2024", "04/25/2024", "soon", "2024-25-04"])
def test_one_wrong_date_is_named(wrong):
    with pytest.raises(
        tl.InputError, match=f"row 30, column 'v' is '{wrong}', which is not a date"
    ):
        load([f"{day}/01/2024" for day in range(1, 29)] + [wrong])


def test_compact_dates_are_dates_unless_told_otherwise():
    cells = [20230304, 20241225]
    assert load(cells, roles={"v": "number"}).X[:, 0].tolist() == cells
    for told in ({}, {"roles": {"v": "date"}}, {"date_format": "%Y%m%d"}):
        assert load(cells, **told).X.T.tolist() == [days(*DATES[:2]), [0, 1]]


@pytest.mark.parametrize(
    "cells", [["1999-00", "2000-01", "2012-13"], ["1.2.3", "1.10.12"], ["may", "jun"]]
)
def test_seasons_versions_and_months_are_no_dates(cells):
    assert load(cells * 3).columns[0].role == "category"


def test_spellings_of_a_category_are_one_but_single_letters_differ():
    data = load(["oak", "OAK", "oak ", "Élm", "E\u0301LM", "a", "A", "N/A", "oak"])
    assert data.columns[0].categories == ("A", "a", "oak", "Élm")
    np.testing.assert_array_equal(data.X[:, 0], [2, 2, 2, 3, 3, 1, 0, nan, 2])
    assert "'oak' and 'OAK', which are one value" in data.notes[0]


@pytest.mark.parametrize("cells", [["AA", "Aa", "aa", "BB"], ["AABB", "AaBb", "aabb"]])
def test_case_is_kept_in_short_codes_and_where_nothing_else_differs(cells):
    data = load(cells * 2)
    assert len(set(data.X[:, 0])) == len(cells) and kinds(data) == ["case_matters"]


def test_the_role_category_keeps_every_spelling():
    data = load(["Bill", "bill", "tip"] * 2, roles={"v": "category"})
    assert data.columns[0].categories == ("Bill", "bill", "tip")


def test_none_and_minus_can_be_values():
    assert load(["None", "Some", "Marked"]).columns[0].categories == ("Marked", "None", "Some")
    assert load(["+", "-", "+"]).columns[0].categories == ("+", "-")
    assert load(["n", "t", "f"]).columns[0].categories == ("f", "n", "t")


def test_only_the_commonest_of_very_many_categories_are_listed():
    cells = [f"town {k}" for k in range(10_050)] * 3 + [f"town {k}" for k in range(50, 10_050)]
    data = load(cells)
    assert len(data.columns[0].categories) == 10_000
    assert (data.X[:50, 0] == -1).all() and (data.X[50:10_050, 0] >= 0).all()


RNG = np.random.default_rng(0)
COUNT, SHUFFLED = np.arange(1, 201), RNG.permutation(200)
LARGE = RNG.choice(10**6, 200, replace=False)
ROLES = {
    "a counter": ("Kunde", COUNT, "id"),
    "a counter with holes": ("v", [k for k in range(1, 301) if k % 3], "id"),
    "ranks": ("v", SHUFFLED, "number"),
    "a setting in steps of one": ("temperature", COUNT + 19, "number"),
    "a setting in tens": ("v", COUNT * 10, "number"),
    "order numbers": ("Order No.", SHUFFLED + 5000, "id"),
    "a counter of floats": ("v", COUNT * 1.0, "id"),
    "a counter with a row twice": ("v", [1, *COUNT[:-1]], "id"),
    "an id by name": ("customerID", LARGE, "id"),
    "a number by name": ("reynolds_number", LARGE, "number"),
    "an id that repeats": ("patient_id", COUNT // 4, "category"),
    "codes": ("v", [f"A-{k}" for k in SHUFFLED], "id"),
    "invoices, some cancelled": ("InvoiceNo", [f"C-{k}" if k < 50_000 else k for k in LARGE], "id"),
    "order numbers in capitals": ("ORDERNUMBER", COUNT + 5000, "id"),
    "sentences": ("v", [f"we rang {k} times today" for k in COUNT], "ignored"),
    "nothing": ("v", [""] * 200, "ignored"),
    "one word": ("v", ["web"] * 200, "ignored"),
    "a tick": ("v", ["x", ""] * 100, "category"),
    "large measurements": ("area", LARGE, "number"),
    "years": ("year", COUNT + 1800, "number"),
    "an index that measures": ("price_index", LARGE / 7, "number"),
    "a count by name": ("room_number", COUNT % 6, "number"),
    "a category's code": ("region_id", COUNT % 5, "category"),
    "text that repeats a little": ("v", [f"A-{k % 150}" for k in COUNT], "category"),
    "a name that only ends like a phone's": ("revenue_mobile", LARGE * 100, "number"),
    "a name that only ends in id": ("paid", LARGE, "number"),
}


@pytest.mark.parametrize("case", ROLES)
def test_roles_by_name_and_by_behaviour(case):
    name, cells, role = ROLES[case]
    data = load(list(cells), name)
    assert data.columns[0].role == role
    left_out = role in ("id", "ignored")
    assert data.X.shape[1] == 2 - left_out
    assert ("left_out" in kinds(data, name)) == left_out


def test_a_column_that_is_left_out_is_named_with_the_key_that_keeps_it():
    (note,) = load(COUNT).notes
    assert (
        note == """column 'v' is left out: it numbers the rows. "data.roles={v:number}" keeps it"""
    )


def test_numbers_that_may_be_an_id_stay_with_a_note():
    assert kinds(load(np.sort(LARGE))) == ["may_be_an_id"]


@pytest.mark.parametrize(
    ("numbers", "classes", "role"),
    [
        (np.sort(LARGE), COUNT // 70, "id"),
        (np.sort(LARGE), COUNT % 3, "number"),
        (SHUFFLED, SHUFFLED // 70, "id"),
    ],
)
def test_row_numbers_do_not_give_sorted_classes_away(numbers, classes, role):
    frame = pd.DataFrame({"a": RNG.random(200), "Kunde": numbers, "label": classes})
    frame.to_csv("table.csv", index=False)
    assert tl.load_dataset("table.csv").columns[1].role == role


def test_a_lone_counter_is_the_x_of_a_curve():
    pd.DataFrame({"x": COUNT, "target": np.sin(COUNT)}).to_csv("curve.csv", index=False)
    assert tl.load_dataset("curve.csv").X[:, 0].tolist() == COUNT.tolist()


PRIVATE = {
    "customer_name": [f"Ann Lee{'abcde'[k % 5]}" for k in range(60)],
    "Password": [f"hunter{k % 5}" for k in range(60)],
    "phone": [5550100100 + k % 15 for k in range(60)],
    "contact": [f"user{k % 5}@example.org (work)" for k in range(60)],
    "v": [f"+44 20 7946 {k % 5:04}" for k in range(60)],
}


@pytest.mark.parametrize("name", PRIVATE)
def test_private_values_are_in_no_column_that_a_model_stores(name):
    data = load(PRIVATE[name], name)
    assert data.feature_names == ("other",) and not data.columns[0].categories
    assert not any(str(PRIVATE[name][0]) in finding.message for finding in data.findings)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("phone", ["iPhone", "Pixel", "Nokia"]), ("address", ["U", "R"]), ("name", ["a", "b", "c"])],
)
def test_a_heading_alone_does_not_make_a_column_private(name, cells):
    assert load(cells * 9, name).columns[0].role == "category"


@pytest.mark.parametrize(
    ("name", "values"),
    [("word_freq_address", COUNT / 100), ("password", COUNT % 4), ("mobile", COUNT / 7)],
)
def test_a_count_or_a_measurement_is_not_private_under_any_heading(name, values):
    assert load(values, name).columns[0].role == "number"


def test_a_constant_stays_only_in_a_full_matrix_of_numbers():
    assert load([7.5] * 4).X.shape == (4, 2)
    assert load([7.5] * 4, roles={"other": "category"}).columns[0].role == "ignored"


def test_roles_can_be_given_by_name_or_position():
    assert load(COUNT, roles={"V": "number"}).columns[0].role == "number"
    assert load(["007", "12", "007"], roles={"0": "category"}).columns[0].categories == (
        "007",
        "12",
    )
    assert load([3, 4, 3], roles={0: "label", -1: "id"}).y.tolist() == [3, 4, 3]
    assert load([3, 4, 3], roles={"v": "weight"}).weights.tolist() == [3, 4, 3]
    assert load([1, 2], ignore_columns=["v"], roles={"v": "number"}).columns[0].role == "ignored"
    with pytest.raises(tl.InputError, match="'w', but the columns are v, other, label"):
        load([1, 2], roles={"w": "id"})


def test_a_message_counts_columns_as_the_keys_do():
    Path("plain.csv").write_text("1.5,2,a\n2.5,3,b\n3.5,4x,a\n4.5,3,b\n")
    with pytest.raises(tl.InputError, match=r"row 3, column 1 is '4x'.*\{1:category\}"):
        tl.load_dataset("plain.csv", label_column=-1)
    assert tl.load_dataset("plain.csv", label_column=2, roles={"1": "ignored"}).X.shape == (4, 1)


@pytest.mark.parametrize("kind", ["number", "category", "quantity"])
def test_a_column_that_gives_the_label_away_is_warned_of(kind):
    rng = np.random.default_rng(1)
    y = rng.normal(size=600) if kind == "quantity" else rng.integers(0, 2, 600)
    leak = 3 * y + rng.normal(size=600) / 20
    leak = (
        np.select([leak > 3, leak > 1], ["lost", "refunded"], "paid")
        if kind == "category"
        else leak
    )
    honest = y + rng.normal(size=600) / 2
    frame = pd.DataFrame({"honest": honest, "leak": leak, "noise": rng.random(600), "label": y})
    frame.to_csv("leak.csv", index=False)
    leaks = [found for found in tl.load_dataset("leak.csv").findings if found.kind == "leak"]
    assert [found.column for found in leaks] == ["leak"]
    assert "column 'leak' alone" in leaks[0].message


def test_good_honest_features_are_not_warned_of():
    from sklearn.datasets import load_iris

    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    assert tl.load_dataset("iris.csv").warnings == ()


def test_a_point_that_may_group_thousands_is_warned_of():
    assert kinds(load(["1.234", "987"], sep=";"), None) == ["decimal_in_doubt"]
    assert load(["1.234", "987"], sep=";", decimal=",").X[:, 0].tolist() == [1234, 987]
    assert load(["1.234", "0.987"], sep=";").warnings == ()
