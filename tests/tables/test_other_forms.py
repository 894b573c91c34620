"""Less usual ways to write gaps, summaries, categories, bookkeeping and names."""

import warnings

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.app.tables.notation import levels_in, read_amounts
from zsl.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
KNOWN = np.arange(16) < 12


@pytest.fixture
def table(study):
    return study.by_hand + np.random.default_rng(0).random((16, 9)).round(3)


def fitted(study, table):
    return zsl.make_model().fit(study.X, study.y, table)


def with_cell(frame, value):
    return frame.assign(**{frame.columns[6]: [value, *frame.iloc[1:, 6]]})


@pytest.mark.parametrize("code", [-999, -9999, "#DIV/0!", "no data"])
def test_other_codes_are_gaps_in_traits_and_refused_in_features(study, table, code):
    models = [fitted(study, with_cell(table, value)) for value in (code, np.nan)]
    assert np.allclose(*(model.fitted_classes_.values for model in models))
    with pytest.raises(ValueError, match="row 0, column 'f6'.*no gaps"):
        zsl.read_features(with_cell(study.known, code))


@pytest.mark.parametrize("code", [888, -99, -888, 7777, -32768, 65535, 1e20])
def test_a_doubtful_code_is_asked_about_and_never_replaced(study, table, code):
    coded, question = with_cell(table, code), "'Small Hawk' has .* in column 'Span'.*'Span=number'"
    with pytest.raises(ValueError, match=question):
        fitted(study, coded)
    with pytest.raises(ValueError, match=question):
        fitted(study, table).predict(study.X, coded[:1])
    model = fitted(study, zsl.read_classes(coded, {"Span": "number"}))
    assert code in model.fitted_classes_.values
    assert model.seen_mask(coded[:2]).all()
    with pytest.raises(ValueError, match="row 0, column 'f6'.*no gaps"):
        zsl.read_features(with_cell(study.known, code))
    assert code in zsl.read_features(with_cell(study.known, code), columns={"f6": "number"}).X


def test_a_code_among_values_of_its_size_is_a_feature():
    X = pd.DataFrame({"area": [999.0, 12, 30], "length": [400.0, 3, 5]})
    assert zsl.read_features(X).X.max() == 999


@pytest.mark.parametrize("code", [-1, -9, 99])
def test_a_lone_small_code_is_questioned(study, code):
    with pytest.warns(UserWarning, match=f"read as numbers: {code} in 'Eggs'"):
        zsl.read_classes(study.by_hand.assign(Eggs=[code, 4.5, 6, 3] * 4))


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("Overall", lambda table: table.mean().round(1)),
        ("SE", lambda table: table.sem().round(2)),
        ("Variance", lambda table: table.var()),
        ("Range", lambda table: table.max() - table.min()),
        ("N", lambda table: table.count()),
        ("Subtotal", lambda table: table[9:].sum()),
        ("Mean (photographed)", lambda table: table[:12].mean().round(2)),
    ],
)
def test_other_summaries_are_refused(table, name, summary):
    with pytest.raises(ValueError, match="row 16 is .* of the others"):
        zsl.read_classes(pd.concat([table, summary(table).to_frame(name).T]))
    assert len(zsl.read_classes(table.rename({"Large Tiger": name}))) == 16


@pytest.mark.parametrize(
    "cell",
    [
        "red & tan",
        "Red and tan",
        "red_or_tan",
        "red+tan",
        "['red', 'tan']",
        "red? (tan)",
        "red\ntan.",
    ],
)
def test_other_lists_of_categories(cell):
    assert levels_in(cell) == ["red", "tan"]


def test_other_ranges_and_answers():
    assert levels_in("A+; B-") == ["a+", "b-"]
    assert read_amounts(["2~4", "2\N{MINUS SIGN}6", "4 or 6"]).values.tolist() == [3, 4, 5]
    assert read_amounts(["\N{CHECK MARK}", "\N{BALLOT X}"]).values.tolist() == [1, 0]


def test_a_full_stop_does_not_hide_an_answer():
    assert read_amounts(["Yes.", "no", "N."]).values.tolist() == [1, 0, 0]


def test_an_average_that_is_out_of_date_is_questioned(table):
    with pytest.warns(UserWarning, match="row 16, 'Average', is read as data"):
        zsl.read_classes(pd.concat([table, (table.mean() + 1).to_frame("Average").T]))


def test_bookkeeping_is_left_out_but_a_measured_index_is_not(table):
    more = {"taxonKey": np.arange(16) ** 2 + 2480000, "Checked": "2021-03-04"}
    read = zsl.read_classes(table.assign(**more, index=np.linspace(0.1, 0.9, 16)))
    assert read.columns.tolist() == [*table.columns, "index"]
    with pytest.raises(ValueError, match="numbers the classes from 101 to 116"):
        zsl.read_classes(table.assign(Drawer=np.arange(101, 117)))


def test_ratings_need_not_all_reach_the_top(study):
    tops = enumerate([5, 5, 5, 4, 3])
    ratings = pd.DataFrame({f"t{n}": (np.arange(16) + n) % top + 1 for n, top in tops})
    with pytest.warns(UserWarning, match="read as amounts"):
        assert np.array_equal(zsl.read_classes(ratings.set_axis(study.by_hand.index)), ratings)


def test_no_stray_column_joins_numbered_features_in_silence(study):
    noise = np.random.default_rng(0).random(60)
    with pytest.raises(ValueError, match="'altitude' looks like bookkeeping"):
        zsl.read_features(study.known.assign(altitude=300 + noise))
    with pytest.warns(UserWarning, match="used too: 'confidence'"):
        zsl.read_features(study.known.assign(confidence=noise))


def test_labels_that_repeat_ids_are_not_joined_row_for_row(study):
    ids = [f"p{n}.jpg" for n in range(60)]
    labels = pd.DataFrame({"shot": ids[:30] * 2, "label": study.y})
    with pytest.raises(ValueError, match="the id 'p0.jpg' appears twice"):
        zsl.read_features(study.X.assign(id=ids), labels)


@pytest.mark.parametrize(
    "rename", [lambda name: ", ".join(name.split()[::-1]), lambda name: f"{name} (Noctua pronuba)"]
)
def test_a_known_class_keeps_its_words(study, table, rename):
    assert np.array_equal(fitted(study, table).seen_mask(table.rename(rename)), KNOWN)


def test_numbered_and_rounded_candidates_are_recognised(study, table):
    numbers = pd.Index(range(1, 17)).map(str)
    assert np.array_equal(fitted(study, table).seen_mask(table.round(1).set_axis(numbers)), KNOWN)
    model = zsl.make_model().fit(study.X, np.repeat(numbers[:12], 5), table.set_axis(numbers))
    assert np.array_equal(model.seen_mask(table[::-1].set_axis(numbers)), KNOWN[::-1])


def test_renamed_classes_get_one_warning(study, table):
    model = fitted(study, table)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict(study.X, table.set_axis([f"sp {letter}" for letter in "abcdefghijklmnop"]))
    assert ["11 more" in str(warning.message) for warning in caught] == [True]


def test_annotated_predictions_are_not_replaced(folder):
    assert main(["fit", "known.csv", "--classes", "sheet.csv", "-o", "m.zsl", "--no-tune"]) == 0
    line = ["predict", "m.zsl", "new.csv", "--top-k", "2", "--transductive", "-o", "p.csv"]
    assert main(line) == main(line) == 0
    pd.read_csv("p.csv").assign(checked="yes").to_csv("p.csv", index=False)
    assert main(line) == 1
    assert "checked" in pd.read_csv("p.csv")
