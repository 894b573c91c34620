"""One column, one way of writing: what reads as the plain table, and where reading stops."""

import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import zsl

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
FERNS = ["bracken", "holly", "lady", "male", "royal", "oak", "beech", "wall rue"]
HAS = np.array([1, 0, 0, 1, 1, 0, 1, 0])
HEIGHTS = [150, 35, 90, 120, 200, 25, 40, 12]


def ferns(**columns):
    return pd.DataFrame({"Fern": FERNS, "Height": HEIGHTS, "Hardy": [*"YNYYNNYY"], **columns})


@pytest.fixture
def read(tmp_path):
    def from_csv(table, sep=",", **columns):
        table.to_csv(tmp_path / "t.csv", sep=sep, index=False)
        return zsl.read_classes(tmp_path / "t.csv", columns)

    return from_csv


@pytest.fixture
def workbook(tmp_path):
    def write(rows, *merged):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


def rows_of(table):
    return [list(table), *table.to_numpy().tolist()]


MARKS = [
    *(("✓", "x"), ("Y", "X"), ("yes", "×"), ("✔️", "❌"), ("1", "x"), ("x", ""), ("Y", "")),
    *(("1", "NA"), ("1", "n/a"), ("x", "NULL"), ("present", "-"), ("●", ""), ("●", "○")),
]


@pytest.mark.parametrize(("yes", "no"), MARKS)
def test_two_marks_are_one_and_zero(read, yes, no):
    assert read(ferns(Scaly=np.where(HAS, yes, no)))["Scaly"].tolist() == HAS.tolist()


@pytest.mark.parametrize(("yes", "no"), [("✓", "x"), ("1", "NA"), ("scaly", ""), ("да", "")])
def test_a_candidate_alone_is_read_as_it_was_in_the_table(yes, no):
    sheet = ferns(Scaly=np.where(HAS, yes, no))
    X = np.random.default_rng(0).normal(size=(16, 5))
    model = zsl.make_model().fit(X, FERNS * 2, sheet)
    others = ferns(Scaly=np.where(HAS, yes, no)).assign(Fern=[*"abcdefgh"], Height=70, Hardy="N")
    with pytest.warns(UserWarning, match="identical descriptions"):
        model.predict(X, others)
    scores = model.decision_function(X, others)
    assert not np.allclose(scores[:, 0], scores[:, 1])
    for row in 0, 1:
        alone = model.decision_function(X, others.iloc[[row]])[:, 0]
        assert np.allclose(alone, scores[:, row], atol=1e-5)  # scores are float32


def test_x_beside_both_yes_and_no_is_in_doubt(read):
    with pytest.raises(ValueError, match="row 3, column 'Scaly' holds 'x'"):
        read(ferns(Scaly=["yes", "x", "no", "yes"] * 2))


@pytest.mark.parametrize(
    ("heading", "odd"),
    [
        ("Frond (cm)", "1.2 m"),
        ("frond_mm", "12 cm"),
        ("Frond in inches", "3 ft"),
        ("Frond", "1.2 m"),
        ("Spores, g", "40 kg"),
    ],
)
def test_a_cell_in_another_unit_stops_the_reading(read, heading, odd):
    with pytest.raises(ValueError, match=f"row 4, column '.*' holds '{odd}'"):
        read(ferns(**{heading: [40, 55, odd, 80] + [30] * 4}))


@pytest.mark.parametrize(
    "heading", ["Frond (cm)", "Frond (centimetres)", "Frond in spring", "Frond"]
)
def test_a_unit_need_not_be_repeated(read, heading):
    assert read(ferns(**{heading: [40, "55 cm", "20cm", 80] * 2}))[heading].tolist()[:3] == [
        40,
        55,
        20,
    ]


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("cell", ["2,400", "2.400", "1,100-2,300", "2.400 g", "2 400", "2'400"])
def test_thousands_are_never_a_fraction(read, sep, cell):
    with pytest.raises(ValueError, match=f"row 3, column 'Spores' holds .{cell}"):
        read(ferns(Spores=[700, cell, 90, 350, 20, 810, 55, 400]), sep)


def test_three_decimals_are_a_fraction_where_nothing_speaks_against_it(read, workbook):
    for cells in [1.125, 2, 3.375, 4], ["1.125", "600", "0.5", "70"]:
        assert read(ferns(Spores=cells * 2))["Spores"].iloc[0] == 1.125
    doubtful = ferns(Spores=np.array([1.125, 600, 90, 70] * 2, object))
    assert read(doubtful, Spores="number")["Spores"].iloc[0] == 1.125
    assert zsl.read_classes(workbook(rows_of(doubtful)))["Spores"].iloc[0] == 1.125


@pytest.mark.parametrize("others", [["4"] * 7, ["02-Apr", "01-Mar"] * 3 + ["14-20"]])
@pytest.mark.parametrize(
    "cell", ["06-Aug", "06. Aug", "6 mai", "Aug-06", "06-авг", "6-elok", "6月8日", "06/08/2025"]
)
def test_a_range_that_became_a_date_stops_the_reading(read, cell, others):
    with pytest.raises(ValueError, match=f"row 2, column 'Pinnae' holds '{cell}'.*a date"):
        read(ferns(Pinnae=[cell, *others]))


def test_a_whole_column_of_converted_ranges_is_told_from_real_dates(workbook):
    converted = [datetime.datetime(2025, low, low + 3) for low in range(1, 9)]
    with pytest.raises(ValueError, match="column 'Pinnae'.*a date"):
        zsl.read_classes(workbook(rows_of(ferns(Pinnae=converted))))
    real = [datetime.datetime(2025, month, 3 * month + 4) for month in range(1, 9)]
    assert list(zsl.read_classes(workbook(rows_of(ferns(Seen=real))))) == ["Height", "Hardy"]


def test_a_date_as_a_spreadsheet_stores_it_stops_the_reading(read):
    with pytest.raises(
        ValueError, match="'Pinnae' holds 45875, which looks like a spreadsheet's date"
    ):
        read(ferns(Pinnae=[4, 45875, "14-20", 6] * 2))


def test_a_formula_that_was_stored_as_zero_stops_the_reading(workbook, tmp_path):
    path = workbook(rows_of(ferns(Spread=["=B2*2"] + [3.5] * 7)))
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "zero.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", old.read(name)))
    with pytest.raises(ValueError, match="cell D2 holds a formula without its value"):
        zsl.read_classes(tmp_path / "zero.xlsx")


def test_features_with_thousands_separators_are_not_left_out():
    with pytest.raises(ValueError, match="column 'b'.*without thousands separators"):
        zsl.read_features(pd.DataFrame({"a": [0.5, 0.1], "b": ["1\xa0200", "3\xa0400"]}))


def test_a_formula_without_its_value_stops_the_reading(read, workbook):
    table = ferns(Spread=[f"=B{row}*2" for row in range(2, 10)])
    with pytest.raises(ValueError, match="cell D2 holds a formula without its value"):
        zsl.read_classes(workbook(rows_of(table)))
    with pytest.raises(ValueError, match="'Spread' holds '=B2\\*2'.*formula without its value"):
        read(table)


def test_a_merged_value_is_in_each_of_its_cells(workbook):
    plain = ferns(Soil=["acid"] * 3 + ["lime"] * 5, May=[1, 2] * 4, June=[1, 5, 3, 4] * 2)
    rows = [["Ferns of the valley"], *rows_of(plain)]
    path = workbook(rows, "A1:F1", "D3:D5", "D6:D10", "E3:F3", "C5:C6")
    pd.testing.assert_frame_equal(zsl.read_classes(path), zsl.read_classes(plain))


def test_merged_rows_in_ods_stop_the_reading(tmp_path):
    def cell(text, span=1):
        return (
            f'<table:table-cell table:number-rows-spanned="{span}" office:value-type="string">'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    rows = [cell("class") + cell("Soil"), cell("oak") + cell("acid", 2), cell("lady")]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    with pytest.raises(ValueError, match="'acid' is merged over several rows"):
        zsl.read_classes(tmp_path / "t.ods")


def test_two_rows_of_headings_are_called_that(workbook):
    rows = [["Fern", "Size", None, "Hardy"], [None, "Height", "Width", None], ["oak", 1, 2, "Y"]]
    with pytest.raises(ValueError, match="join two rows of headings"):
        zsl.read_classes(workbook(rows, "A1:A2", "B1:C1", "D1:D2"))


TICKS = pd.DataFrame(
    {"Fern": FERNS, **{f"t{b}": np.where(np.arange(1, 9) >> b & 1, "x", None) for b in range(4)}}
)


@pytest.mark.parametrize("table", [ferns(), TICKS])
@pytest.mark.parametrize(
    ("place", "note"),
    [(1, [["Woodland"]]), (9, [["x = seen"]]), (9, [[], ["After Page 1982"]]), (5, [["* rare"]])],
)
def test_a_note_is_no_class(workbook, table, place, note):
    rows = rows_of(table)
    with pytest.raises(ValueError, match=f"row {place + len(note)}, .*describes nothing"):
        zsl.read_classes(workbook([*rows[:place], *note, *rows[place:]]))


def test_a_legend_in_two_cells_is_no_class_but_a_class_without_ticks_is(workbook):
    with pytest.raises(ValueError, match="row 10, 'Key:', describes nothing"):
        zsl.read_classes(workbook([*rows_of(TICKS), ["Key:", "x is present"]]))
    assert not zsl.read_classes(workbook([*rows_of(TICKS), ["adder"]])).loc["adder"].any()


@pytest.mark.parametrize("first", [0, 1])
def test_numbered_categories_are_questioned_from_zero_as_from_one(read, first):
    codes = {f"t{n}": np.arange(8) % 3 + first for n in range(4)}
    with pytest.warns(UserWarning, match="'t0', 't1', 't2', 't3' are read as amounts"):
        read(ferns(**codes))


@pytest.mark.parametrize("sep", ["; ", "|", ", "])
def test_lists_of_numbers_are_categories(read, sep):
    cells = [sep.join(cell.split()) for cell in ("3 17", "17", "3 8 120", "8") * 2]
    assert read(ferns(Sources=cells))["Sources"].tolist() == cells


@pytest.mark.parametrize("sep", ",\t")
def test_names_and_numbers_need_no_header(tmp_path, sep):
    table = ferns(Hardy=HAS, Spread=HAS / 4)
    table.to_csv(tmp_path / "t.txt", sep=sep, header=False, index=False)
    with pytest.warns(UserWarning, match="has no header"):
        read = zsl.read_classes(tmp_path / "t.txt")
    assert (read.index.tolist(), read.to_numpy().tolist()) == (
        FERNS,
        table.iloc[:, 1:].to_numpy().tolist(),
    )


@pytest.mark.parametrize("labels", [FERNS, [*"31415926"]])
def test_labels_need_no_header(tmp_path, labels):
    ids = [f"p{n}.jpg" for n in range(8)]
    pd.Series(labels, ids)[::-1].to_csv(tmp_path / "l.txt", sep="\t", header=False)
    with pytest.warns(UserWarning, match="has no header"):
        read = zsl.read_features(pd.DataFrame({"id": ids, "f": HAS / 2}), tmp_path / "l.txt")
    assert read.labels == labels


@pytest.mark.parametrize(("yes", "no"), [("x", ""), ("1", "NA"), ("Y", "x")])
def test_marks_mean_the_same_to_a_model_that_was_fitted_on_their_numbers(read, tmp_path, yes, no):
    table = read(ferns(Scaly=np.where(HAS, yes, no)))
    X = np.random.default_rng(0).normal(size=(12, 5))
    model = zsl.make_model().fit(X, FERNS[:6] * 2, table)
    from_sheet = model.decision_function(X, tmp_path / "t.csv")
    assert np.array_equal(from_sheet, model.decision_function(X, table))
