"""Where a table's rows and cells begin and end."""

import csv
from pathlib import Path

import numpy as np
import pytest

import thetalab as tl

WORDS = [("Est", "small van", "kept"), ("Nord", "car", "sent back"), ("Est", "car", "kept")] * 4


def load(content, **options):
    Path("table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tl.load_dataset("table.csv", **{"label_column": -1} | options)


def text(rows, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def kinds(data):
    return [found.kind for found in data.findings]


@pytest.mark.parametrize("sep", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("above", ["", "Returns of 2024\n\n"])
@pytest.mark.parametrize("header", [[], [("region", "vehicle", "returned")]])
def test_a_table_with_no_numbers(sep, above, header):
    data = load(above + text(header + WORDS, sep))
    assert data.X.tolist() == [[0, 1], [1, 0], [0, 0]] * 4
    assert data.feature_names == (("region", "vehicle") if header else None)


def test_a_first_row_whose_class_is_called_target_is_data():
    rows = [(1.5, 2.5, "target"), (2.5, 0.5, "clutter"), (3.5, 1.5, "target"), (1.5, 2, "clutter")]
    assert len(load(text(rows)).X) == 4
    assert len(load(text(rows), header=True).X) == 3


def test_a_first_row_that_counts_is_an_example_if_its_numbers_occur_again():
    data = load(text([(0, 1, 2, 3), *np.random.default_rng(0).integers(0, 4, (30, 4))]))
    assert data.X[0].tolist() == [0, 1, 2]
    assert "header_in_doubt" in kinds(data)


def test_a_first_row_that_counts_is_otherwise_the_header():
    fractions = "0,1,2,3\n0.5,1.5,2.5,0\n1.5,2.5,0.5,1\n"
    assert load(fractions).notes[0] == (
        "row 1, which starts with 0, 1, 2, 3, is taken as the header. "
        "data.header=false changes that"
    )
    assert [len(load(fractions, header=header).X) for header in (None, False)] == [2, 3]


def test_a_long_count_is_surely_the_header():
    data = load(text([range(12), *np.random.default_rng(0).integers(0, 12, (99, 12))]))
    assert len(data.X) == 99
    assert "header_in_doubt" not in kinds(data)


def test_one_label_name_makes_a_header_of_numbers():
    data = load(text([(400.5, 410.5, 420.5, "class"), *[(0.1, 0.2, 0.3, "a"), (1, 2, 3, "b")] * 3]))
    assert data.feature_names == ("400.5", "410.5", "420.5")


@pytest.mark.parametrize("sep", [",", " "])
def test_numpys_commented_header_is_read_below_another_comment(sep):
    header = f"made in May\n{sep.join(['a', 'b', 'c', 'z'])}".replace("May", "the May of 2024")
    np.savetxt("table.csv", np.arange(20).reshape(5, 4) % 3, delimiter=sep, header=header)
    assert tl.load_dataset("table.csv", label_column="z").feature_names == ("a", "b", "c")


def test_a_row_of_units_is_skipped():
    data = load("mass,length,label\nkg,m,-\n1.5,2,a\n2.5,3,b\n")
    assert data.X.tolist() == [[1.5, 2], [2.5, 3]]
    assert data.notes == ("row 2 is taken as more of the header, and skipped",)


def test_one_typing_error_in_the_first_example_is_not_taken_for_a_unit():
    with pytest.raises(tl.InputError, match="row 2, column 'mass' is '1O.5'"):
        load("mass,label\n1O.5,c\n" + "".join(f"{k}.5,{'ab'[k % 2]}\n" for k in range(8)))


def test_a_title_above_a_table_without_a_header_is_reported():
    data = load("Trees,,\n" + "1.5,2,a\n2.5,3,b\n" * 2)
    assert data.notes == ("what stands above row 2 is taken as a title",)


def test_a_header_of_years():
    data = load(
        "country,1990,2000,region\n" + text([("Chad", 1.5, 2, "a"), ("Peru", 3, 4.5, "b")] * 3)
    )
    assert data.feature_names == ("country", "1990", "2000")


@pytest.mark.parametrize("first", ["?,oak,a", ",oak,a", "NA,,a", ",,a"])
def test_a_first_row_with_gaps_is_no_header_and_no_title(first):
    assert len(load(f"{first}\n" + "1.5,oak,a\n2.5,elm,b\n" * 5).X) == 11


def test_a_header_one_name_short():
    data = load("a,b\n" + text([("oak", 1.5, 2), ("elm", 2.5, 3)] * 3), label_column=0)
    assert (data.feature_names, data.y[:2].tolist()) == (("a", "b"), ["oak", "elm"])
    data = load('"a" "tree"\n"1" 1.5 "oak"\n"2" 2.5 "elm"\n"3" NA "oak"\n')
    assert [(c.name, c.role) for c in data.columns][1:] == [("a", "number"), ("tree", "label")]
    with pytest.raises(tl.InputError, match="names 2 columns, but its rows have 3"):
        load("a,b\n1.5,2,oak\n2.5,3,elm\n")


def test_totals_footnotes_and_a_second_header_are_no_examples():
    head, rows = "shop,size,price\n", "A,1.5,10.5\nB,2.5,20.5\n"
    for tail, told in [
        ("Total,8,62\n", "row 7 is left out: it sums up the others"),
        ("\nSource: our own books\n", "row 8 is left out: it is a comment, title or footnote"),
    ]:
        data = load(head + rows + head + rows + tail, task="regression")
        assert data.y.tolist() == [10.5, 20.5] * 2
        assert data.notes[:2] == ("row 4 is left out: it repeats the header", told)


@pytest.mark.parametrize("footnote", ["Source: our own books", "Source: our own books;"])
def test_a_footnote_below_two_columns_is_no_example(footnote):
    data = load(f"size;label\n1,5;oak\n2,5;elm\n\n{footnote}\n")
    assert data.X.tolist() == [[1.5], [2.5]]
    assert kinds(data) == ["not_an_example"]


@pytest.mark.parametrize("sep", [",", " "])
@pytest.mark.parametrize("before", [5, 500, 30_000])
def test_a_row_that_has_slipped_is_refused(sep, before):
    rows = [("label", "a", "b"), *[("oak", 1.5, 2), ("elm", 2.5, 3)] * before]
    with pytest.raises(tl.InputError, match=f"row {len(rows) + 1} has only 2 of 3"):
        load(text([*rows, ("oak", 2), *rows[1:]], sep), label_column=0)
    with pytest.raises(tl.InputError, match=f"row {len(rows) + 1} has too many"):
        load(text([*rows, ("oak", 1, 5, 2), *rows[1:]], sep), label_column=0)


def test_quoted_cells_may_hold_separators_and_line_ends():
    data = load('"size\n(cm)",who,label\n1.5,"Lee, A; B",x\n2.5,"two\nlines",y\n3,"Lee, A; B",x\n')
    assert data.columns[1].categories == ("Lee, A; B", "two\nlines") and len(data.X) == 3


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "дуб"), ("shift_jis", "樫の木"), ("utf-32", "é")]
)
def test_another_encoding_can_be_named(encoding, word):
    content = f"a,tree\n1,{word}\n2,elm\n".encode(encoding)
    assert load(content, encoding=encoding).y.tolist() == [word, "elm"]
    with pytest.raises(tl.InputError, match="data.encoding"):
        load(content, encoding="utf-8")


@pytest.mark.parametrize("names", [("in °C", "out °C"), ("€", "×"), ("Ã", "½")])
def test_utf_8_is_never_taken_for_anything_else(names):
    assert load(text([(*names, "label"), (1, 2, 0), (3, 4, 1)])).feature_names == names


def test_a_guess_at_the_encoding_is_told_however_late_it_matters():
    data = load(("a,tree\n" + "1.5,oak\n" * 200_000 + "2,chêne\n").encode("cp1252"))
    assert data.y[-1] == "chêne"
    assert "encoding" in kinds(data)


def test_an_unknown_encoding_is_refused():
    with pytest.raises(tl.InputError, match="unknown encoding: klingon"):
        load("a,b\n1,2\n", encoding="klingon")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_long_file_reads_like_its_start(end):
    """Past 50,000 rows, there are threads and short cuts."""
    rows = [
        (
            f"C{k}",
            f'"${k:,}.25"',
            f"2020-01-01 {k // 3600:02}:{k // 60 % 60:02}:{k % 60:02}",
            code,
            k % 2,
        )
        for k, code in enumerate(["x", "?", "007"] * 100 + ["007"] * 70_000)
    ]
    header = "\ufeffTitle\n\nref,price,at,code,label\n"
    short, long = (
        load((header + text(rows[:n])).replace("\n", end), roles={"code": "category"})
        for n in (200, None)
    )
    assert [c.role for c in long.columns] == ["id", "number", "date", "category", "label"]
    np.testing.assert_array_equal(long.X[:200], short.X)
    assert long.X[-1] == pytest.approx([70_299.25, 18262 + 70_299 / 86400, 0], abs=1e-9)
    assert long.lines[-1] == len(rows) + 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1, "label": 0}]', "JSON"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d", "neither a text table"),
        ('a,b\n1,x\n2,"y\n3,x\n', "quotation that opens in row 3"),
    ],
)
def test_what_is_no_table_is_called_so(content, message):
    with pytest.raises(tl.InputError, match=message):
        load(content)


@pytest.mark.parametrize("sep", [",", ";", "\t", "|"])
@pytest.mark.parametrize("late", ['car{0} "a{0}b"{0}kept', ' "a{0}b"{0}car{0}kept'])
def test_a_space_before_a_quoted_cell_is_skipped_far_down_a_long_file(sep, late):
    rows = [
        ("first", "second", "label"),
        *[("van", "car", "sent back"), ("car", "van", "kept")] * 26_000,
    ]
    data = load(text(rows, sep) + late.format(sep) + "\n")
    assert {value for c in data.columns[:2] for value in c.categories} == {"car", "van", f"a{sep}b"}


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize(("mark", "apart"), [('"big', 1), ('"big', 70), ('"', 70)])
def test_rows_between_stray_quotation_marks_are_not_lost_in_silence(sep, mark, apart):
    rows = [[f"{i / 7:.2f}", "oak" if i % 3 else "elm", "ab"[i % 2]] for i in range(200)]
    rows[50][1] = rows[50 + apart][1] = mark
    with pytest.raises(tl.InputError, match=f"row 52, column 'wood' runs on for {apart} more"):
        load("\n".join(map(sep.join, [["size", "wood", "label"], *rows])) + "\n")


def test_prose_over_several_lines_is_not_taken_for_lost_rows():
    notes = ["Fine.\nThanks", "Late, wet\nand torn", "Yes, no,\nmaybe", "A\nB\nC"]
    rows = [f'{i / 7:.2f},"{notes[i % 4]}",{"abc"[i % 3]}\n' for i in range(60)]
    data = load("size,note,label\n" + "".join(rows))
    assert (len(data.X), data.warnings) == (60, ())


@pytest.mark.parametrize("labels", [["kept", "sold"], [15, 22]])
def test_a_third_header_row_that_is_nearly_empty(labels):
    rows = [(k / 4, k % 7, labels[k % 2]) for k in range(40)]
    data = load(text([("a", "b", "z"), ("c", "c", "d"), ("", "", "class"), *rows], "\t"))
    assert data.feature_names == ("a", "b") and data.y.tolist() == labels * 20


@pytest.mark.parametrize("upper", [("May", "May", "June", "June"), ("May", "", "June", "")])
def test_headings_that_span_columns_are_joined_with_those_below(upper):
    rows = [(k % 5, k / 2, k / 4, k % 3, k % 2) for k in range(40)]
    data = load(text([(*upper, "sold"), ("in", "out", "in", "out", ""), *rows]))
    assert len(data.X) == 40 and data.feature_names[1::2] == ("May out", "June out")


def test_a_short_title_that_starts_with_a_number():
    rows = np.random.default_rng(0).integers(0, 3, (20, 9))
    data = load(text([(703165, "Sand Point", 55.3), tuple("abcdefghi"), *rows]))
    assert data.X.tolist() == rows[:, :8].tolist() and data.feature_names == tuple("abcdefgh")


def test_a_short_first_row_below_the_header_is_no_title():
    rows = [(k / 4, "ab"[k % 2], k % 3, k % 5, k % 7, k % 2) for k in range(20)]
    with pytest.raises(tl.InputError, match="row 2 has only 2 of 6 cells"):
        load(text([(*"uvwxz", "label"), (0.5, "a"), *rows]))


def test_a_row_that_slips_into_a_trailing_separator_is_refused():
    rows = [("a", "b", "label", ""), *[(1.5, 2, "oak", ""), (2.5, 3, "elm", "")] * 5]
    with pytest.raises(tl.InputError, match="row 12 has too many cells"):
        load(text([*rows, (1, 5, 2, "oak", ""), *rows[1:]]))


def test_a_code_with_a_leading_zero_far_down_keeps_its_column_a_category():
    rows = [(code, k % 3, k % 2) for k, code in enumerate([12, 345] * 400 + ["012"] * 9)]
    data = load(text([("room", "b", "label"), *rows]), roles={0: "category"})
    assert set(data.columns[0].categories) == {"012", "12", "345"}


def test_a_very_long_cell_is_read_and_the_csv_modules_limit_is_left_alone():
    limit = csv.field_size_limit()
    data = load(f"a,remark,label\n1.5,{'x' * (limit + 1)},oak\n2.5,y,elm\n\nSource: our own\n")
    assert data.y.tolist() == ["oak", "elm"]
    assert csv.field_size_limit() == limit
