"""Class tables as people keep them: how they are read, and where reading stops."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import zsl
from zsl.app.files.cells import TableNotice
from zsl.app.tables.class_table import fill_gaps
from zsl.core.classes import source_names

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
NAN = np.nan


def column(*cells, **columns):
    names = [f"moth {letter}" for letter in "abcdefghijkl"[: len(cells)]]
    sheet = pd.DataFrame({"class": names, "trait": cells, "other": np.arange(len(cells)) % 2})
    return zsl.read_classes(sheet, columns)["trait"].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10-20", "5 – 7", "3 to 4", "8"], [15, 6, 3.5, 8]),
        (["-4--2", "-1", "1,5-2,5", "NA"], [-3, -1, 2, NAN]),
        (["12 cm", "10cm-14cm", "~3", "7 ± 2 cm"], [12, 12, 3, 7]),
        (["10%", "2.5 %", "40", "?"], [10, 2.5, 40, NAN]),
        (["Y", "n", "", "TRUE"], [1, 0, NAN, 1]),
        (["x", "", "X", ""], [1, 0, 1, 0]),
        (["+", "-", "+", "?"], [1, 0, 1, NAN]),
        ([True, None, False, True], [1, NAN, 0, 1]),
    ],
)
def test_cells_become_numbers(cells, expected):
    np.testing.assert_array_equal(column(*cells), expected)


def test_every_bad_cell_is_listed_with_the_option():
    with pytest.raises(ValueError, match="row 1.*'big'; row 3.*'4 m'.*--column 'trait=category'"):
        column("3 cm", "big", "5 cm", "4 m")
    with pytest.raises(ValueError, match="'0.3'"):
        column("10%", "0.3", "20%")
    assert column("3", "big", "5", trait="category") == ["3", "big", "5"]


@pytest.mark.parametrize("form", ["frame", "indexed", "csv", "xlsx", "parquet", "units", "read"])
def test_a_sheet_is_its_form_made_by_hand(study, folder, form):
    table = study.sheet
    if form in ("csv", "xlsx", "parquet"):
        table = f"s.{form}"
        getattr(study.sheet, f"to_{form.replace('xlsx', 'excel')}")(table)
    elif form == "units":
        header, _, rows = study.sheet.to_csv(index=False).partition("\n")
        table = pd.read_csv(io.StringIO(f"{header}\n,,,,mm,%,\n{rows}"))
    elif form != "frame":
        table = table.set_index("Moth") if form == "indexed" else zsl.read_classes(table)
    model = zsl.make_model().fit(study.X, study.y, table)
    assert model.fitted_classes_.columns == list(study.by_hand)
    assert np.array_equal(model.fitted_classes_.values, study.by_hand.sort_index())
    assert model.score(study.new, study.new["label"], table) > 0.7


@pytest.mark.parametrize("code", [NAN, "masked"])
def test_coded_and_masked_gaps_are_gaps(study, code):
    def fitted(value):
        table = study.by_hand.to_numpy().copy()
        table[[2, 14], 6] = 7 if value == "masked" else value
        table = np.ma.masked_where(table * (np.arange(9) == 6) == 7, table)
        with pytest.warns(TableNotice, match="missing: 2 of 144 cells"):
            return zsl.make_model().fit(study.X, np.repeat(range(12), 5), table), table

    (model, table), (expected, _) = fitted(code), fitted(NAN)
    assert np.array_equal(model.fitted_classes_.values, expected.fitted_classes_.values)
    assert np.allclose(model.decision_function(study.X, table), model.decision_function(study.X))


def test_a_large_measurement_is_no_code(study):
    table = study.by_hand.assign(Eggs=[999, 640, 20, 300] * 4)
    assert zsl.make_model().fit(study.X, study.y, table).fitted_classes_.values.max() == 999


@pytest.mark.parametrize("shape", [(9, 4), (5, 8)])
def test_gaps_are_filled_by_ridge_regression_on_the_other_known_classes(shape):
    known = np.random.default_rng(0).normal(size=shape)
    known[0, 0] = NAN
    mean, spread = np.nanmean(known, axis=0), np.nanstd(known, axis=0)
    scores = (known - mean) / spread
    ridge = Ridge(len(known), fit_intercept=False).fit(scores[1:, 1:], scores[1:, 0])
    expected = mean[0] + spread[0] * ridge.predict(scores[:1, 1:])[0]
    assert fill_gaps(known, known, leave_out=True)[0, 0] == pytest.approx(expected)


def test_test_classes_inform_neither_categories_nor_gaps(study):
    sheet = study.sheet.copy()
    sheet.loc[[1, 4, 13], ["Wing", "Span"]] = None
    other = sheet.copy()
    other.loc[[14, 15], ["Wing", "Span", "Cover"]] = [["pointed", "900", "2%"], ["round", "", "3%"]]
    features = pd.concat([study.known, study.new[-8:]])
    first, second = (
        zsl.Dataset(features, None, table, np.arange(60), np.arange(60, 68)).prototypes
        for table in (sheet, other)
    )
    pd.testing.assert_frame_equal(first[:14], second[:14], rtol=1e-12)
    assert first.notna().all(axis=None)


def test_python_is_told_what_was_left_out_and_filled_in(study):
    sheet = study.sheet.assign(Latin=[f"Noctua {letter}us" for letter in "abcdefghijklmnop"])
    sheet.loc[15, "Wing"], sheet.loc[3, "Colour"] = "pointed", ""
    expected = "left out: No. .*Latin .*missing: 1 of 80 cells.*Colour 1.*has: Wing=pointed"
    with pytest.warns(TableNotice, match=expected):
        zsl.make_model().fit(study.X, study.y, sheet)
    with pytest.warns(TableNotice, match="same for all known classes.*: Depth"):
        zsl.make_model().fit(study.X, study.y, study.by_hand.assign(Depth=[0] * 12 + [500] * 4))


@pytest.mark.parametrize("heading", ["class", "Class ID", "species", "No."])
@pytest.mark.parametrize("labels", [int, float, str])
def test_numbered_classes_beside_the_index_of_pandas(study, folder, heading, labels):
    study.by_hand.set_axis(pd.RangeIndex(1, 17, name=heading)).reset_index().to_csv("numbered.csv")
    y = np.repeat(range(1, 13), 5).astype(labels)
    for table in "numbered.csv", pd.read_csv("numbered.csv"), zsl.read_classes("numbered.csv"):
        model = zsl.make_model().fit(study.X, y, table)
        fitted = model.fitted_classes_
        assert np.array_equal(fitted.values[fitted.seen], study.by_hand[:12])
        assert model.score(study.X, y, table) > 0.9


def test_names_are_found_among_other_text_and_numbers(study):
    numbered = [f"{n:03}.{name.replace(' ', '')}" for n, name in enumerate(study.sheet["Moth"])]
    sheet = study.sheet.assign(Moth=numbered, Span=study.sheet["Span"] + " mm").iloc[:, ::-1]
    assert zsl.read_classes(sheet).index.tolist() == numbered
    model = zsl.make_model().fit(
        study.X, np.repeat(range(1, 13), 5), sheet.iloc[:, :-1].set_axis(range(1, 17))
    )
    assert model.classes_[model.seen_mask()].tolist() == list(range(1, 13))


def test_numbers_that_may_be_bookkeeping_or_codes_stop_the_reading(study):
    ranked = study.by_hand.assign(Plate=np.random.default_rng(0).permutation(16) + 1)
    with pytest.raises(ValueError, match="'Plate' numbers the classes.*--column 'Plate=ignore'"):
        zsl.make_model().fit(study.X, study.y, ranked)
    for role, width in ("ignore", 9), ("number", 10):
        model = zsl.tune(zsl.AOAC(), study.X, study.y, zsl.read_classes(ranked, {"plate": role}))[0]
        assert model.fitted_classes_.values.shape == (16, width)
        assert len(model.predict(study.X, ranked)) == 60
    coded = pd.DataFrame({f"t{k}": np.arange(16) % k + 1 for k in (3, 4, 5)}, study.by_hand.index)
    with pytest.raises(ValueError, match=r"amounts or numbered categories.*'\*=category'"):
        zsl.make_model().fit(study.X, study.y, coded)
    assert zsl.make_model().fit(
        study.X, study.y, zsl.read_classes(coded, {"*": "category"})
    ).fitted_classes_.values.shape == (16, 12)
    with pytest.warns(UserWarning, match="'t3' are read as amounts"):
        zsl.read_classes(study.by_hand.assign(t3=coded["t3"]))
    with pytest.raises(ValueError, match="no column 't33'.*'t3'"):
        zsl.read_classes(coded, {"t33": "ignore"})


@pytest.mark.parametrize(
    "summaries",
    [{"Sum": "sum"}, {"Average": "mean"}, {"Column means": "mean", "SD": "std"}, {"Snitt": "mean"}],
)
@pytest.mark.parametrize("decimals", [1, 6])
def test_rows_of_sums_and_averages_are_refused(study, folder, summaries, decimals):
    rows = study.by_hand.agg(list(summaries.values())).set_axis(list(summaries)).round(decimals)
    table = pd.concat([study.by_hand, rows])
    table.to_csv("summed.csv")
    model = zsl.make_model().fit(study.X, study.y, study.by_hand)
    for form in table, "summed.csv":
        with pytest.raises(ValueError, match="is (a total|an average) of the others"):
            zsl.make_model().fit(study.X, study.y, form)
        with pytest.raises(ValueError, match="is (a total|an average) of the others"):
            model.predict(study.X, form)


def test_a_class_may_be_called_average(study):
    assert len(zsl.read_classes(study.by_hand.rename({"Small Hawk": "average"}))) == 16


@pytest.mark.parametrize(
    "text",
    [
        "jay,1,2,3\nwren,3,2,1\ntit,0,5,1\n",
        "jay,0,1,2\nwren,2,2,1\ntit,0,0,1\n",
        "class,a,b,\njay,10,20,30\nwren,0,100,0\n",
        "jay,blue,long\nwren,brown,long\ntit,blue,short\n",
        " 1.5  2.5  3.5\n 0.5  0.2  0.1\n",
    ],
)
def test_a_first_row_of_data_is_never_taken_for_the_header(tmp_path, text):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(ValueError, match="no header above it|gives column 4 no name|has 4 cell"):
        zsl.read_classes(tmp_path / "t.txt")


@pytest.mark.parametrize("count", ["", "2 3\n"])
def test_word_vectors(tmp_path, count):
    (tmp_path / "t.txt").write_text(f"{count}jay 0.1 0.2 0.3 \nblue_tit -1 0 1e-2 \n")
    table = zsl.read_classes(tmp_path / "t.txt")
    assert table.T.to_dict("list") == {"jay": [0.1, 0.2, 0.3], "blue_tit": [-1, 0, 0.01]}


def test_a_transposed_table_is_called_that(study, folder):
    study.by_hand.T.to_csv("turned.csv")
    model = zsl.make_model().fit(study.X, study.y, study.by_hand)
    for table in "turned.csv", study.by_hand.T:
        with pytest.raises(ValueError, match="transpose it"):
            zsl.make_model().fit(study.X, study.y, table)
        with pytest.raises(ValueError, match="transpose it"):
            model.predict(study.X, table)


PLAIN = [f"trait {n}" for n in range(30)]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (["wing: %", "tail: %", "wing: cm"], {""}),
        (["wing:%", "tail:%", "bill:%"], {""}),
        ([*PLAIN, "ratio:wing", "ratio:tail"], {""}),
        ([f"part{n // 5}:colour{n % 5}" for n in range(50)], {""}),
        ([f"has_wing::{n}" for n in range(9)] + PLAIN, {""}),
        ([f"text-1f2e:{n}" for n in range(8)] + PLAIN, {"", "text-1f2e"}),
        (["words:0", "words:1", "attributes:has::a", "attributes:b"], {"words", "attributes"}),
    ],
)
def test_only_real_sources_count(columns, expected):
    assert set(source_names(columns)) == expected
