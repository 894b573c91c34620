"""What one column of a typed sheet may hold, and what stops the reading."""

import numpy as np
import pandas as pd
import pytest

import zsl

SIZES = [14, 9, 22, 17, 31, 12, 26, 8, 19, 11]
SHEET = pd.DataFrame(
    {"Moth": [f"moth {c}" for c in "abcdefghij"], "Wing": ["plain", "barred"] * 5, "Span": SIZES}
).astype(str)


def read(heading, cells):
    return zsl.read_classes(SHEET.assign(**{heading: list(map(str, cells))}))[heading].tolist()


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("Body mass", "mg"),
        ("Tongue length", "mm"),
        ("Length (m/f)", "mm"),
        ("Pupa's time", "days"),
        ("Flight min", "days"),
    ],
)
def test_a_unit_in_every_cell_needs_nothing_of_the_heading(heading, unit):
    assert read(heading, [f"{size} {unit}" for size in SIZES]) == SIZES


@pytest.mark.parametrize(("heading", "row"), [("Larva", 0), ("Larva (mm)", 4), ("Larva in mm", 4)])
def test_one_unit_holds_in_the_first_cell_or_as_the_heading_has_it(heading, row):
    assert (
        read(heading, [f"{size} mm" if n == row else size for n, size in enumerate(SIZES)]) == SIZES
    )


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("Plot (ha)", "20 acres"), ("Poids en grammes", "15 kg"), ("Age", "18 weeks")],
)
def test_a_lone_unit_is_another_unit(heading, cell):
    with pytest.raises(ValueError, match=f"holds '{cell}'"):
        read(heading, [*SIZES[:-1], cell])


def test_a_candidate_in_another_unit_than_the_heading_is_refused():
    sheet = SHEET.rename(columns={"Span": "Span (mm)"})
    model = zsl.AOAC().fit(np.eye(9), sheet["Moth"][:9], sheet)
    with pytest.raises(ValueError, match="holds '1.1 cm'"):
        model.predict(np.eye(9), sheet[9:].assign(**{"Span (mm)": "1.1 cm"}))


def test_a_large_fraction_does_not_settle_what_may_be_thousands():
    with pytest.raises(ValueError, match="'2.300', which may mean a fraction or thousands"):
        read("Eggs", ["2.300", "410.5", *range(500, 900, 50)])


def test_a_rare_question_mark_is_a_gap_and_two_ticks_are_not_one():
    assert np.array_equal(read("Furry", ["?", *"Y" * 9]), [np.nan, *[1] * 9], equal_nan=True)
    with pytest.raises(ValueError, match="column 'Furry' holds"):
        read("Furry", "+*" * 5)


@pytest.mark.parametrize(
    "row",
    [["HAWKMOTHS", "-", "-", "-"], ["Typed by", "A. N. Other", "", ""], ["Key", "", "", "Y = yes"]],
)
def test_a_row_that_shares_nothing_with_the_others_is_a_note(row):
    sheet = SHEET.assign(Furry=[*"YN"] * 5)
    sheet.loc[10] = ["Agrotis sp. 2 (cf. segetum, 2019)", "plain", "", ""]
    assert len(zsl.read_classes(sheet)) == 11
    sheet.loc[11] = row
    with pytest.raises(ValueError, match=f"'{row[0]}', describes nothing"):
        zsl.read_classes(sheet)
