"""What the labels and the held-out classes say about columns, joins and methods."""

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
RNG = np.random.default_rng(3)
NAMES = np.array([f"snail {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"])
TRAITS = pd.DataFrame(RNG.normal(size=(26, 3)).round(2), NAMES, ["whorls", "ribs", "gloss"])
Y = np.repeat(NAMES[:20], 6)
MEANS = TRAITS.loc[Y].to_numpy() @ RNG.normal(size=(3, 8))
X = pd.DataFrame(MEANS + 0.2 * RNG.normal(size=(120, 8))).add_prefix("f")
IS_KNOWN = np.arange(26) < 20


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.assign(label=Y).to_csv("f.csv", index=False)
    TRAITS.to_csv("c.csv")

    def call(line, status=0):
        found, printed = main(line.split()), capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return call


@pytest.mark.parametrize(
    ("known", "new"),
    [
        (20 + np.arange(26) % 7, 0),
        (30 + np.arange(26) % 9, np.arange(26) % 3),
        ("Y", "N"),
        (2.5, 9),
    ],
)
def test_a_column_that_tells_known_from_new_stops_the_fit(run, known, new):
    table = TRAITS.assign(shots=np.where(IS_KNOWN, known, new))
    with pytest.raises(ValueError, match="'shots' only tells the known classes from the new"):
        zsl.make_model().fit(X, Y, table)
    table.to_csv("c.csv")
    assert "'shots=ignore'" in run("fit f.csv --classes c.csv -o m --no-tune", 1)
    for role in "ignore", "number":
        run(f"fit f.csv --classes c.csv -o m --no-tune --column shots={role}")


def test_so_does_a_category():
    with pytest.raises(ValueError, match="'origin' only tells the known classes"):
        zsl.make_model().fit(X, Y, TRAITS.assign(origin=np.where(IS_KNOWN, "field", "book")))


def test_one_new_class_shows_a_count_but_may_well_be_the_largest():
    few = TRAITS[:21]
    with pytest.raises(ValueError, match="only tells the known"):
        zsl.make_model().fit(X, Y, few.assign(shots=[6] * 20 + [0]))
    model = zsl.make_model().fit(X, Y, few.assign(mass=np.arange(21) ** 1.5))
    assert model.fitted_classes_.values.shape == (21, 4)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ([0, *range(21, 40)], [0, 0, 0]),
        ([np.nan, *range(21, 40)], [0]),
        ([1, 3, *range(7, 115, 6)], [0]),
        (range(20, 40), [0, 2]),
    ],
)
def test_an_untidy_count_is_still_a_count(known, new):
    table = TRAITS[: 20 + len(new)].assign(shots=[*known, *new]).convert_dtypes()
    with pytest.raises(ValueError, match="'shots' only tells the known"):
        zsl.make_model().fit(X, Y, table)


def test_mixed_labels_that_fit_their_rows_need_no_telling_traits(run):
    order = np.random.default_rng(1).permutation(len(Y))
    np.save("x.npy", X.iloc[order])
    pd.DataFrame({"label": np.array(Y)[order]}).to_csv("l.csv", index=False)
    TRAITS.set_axis(np.roll(TRAITS.index, 7)).rename_axis("class").to_csv("c.csv")
    assert "Wrote m" in run("fit x.npy --labels l.csv --classes c.csv -o m --no-tune")


def test_a_picture_of_no_class_is_left_out():
    table = X.assign(id=[f"{n}.png" for n in range(len(Y))], label=Y)
    marked = table.assign(label=table["label"].mask(table.index % 6 == 0, "(none of these)"))
    first, second = (zsl.make_model().fit(t, TRAITS) for t in (marked, table[table.index % 6 > 0]))
    assert np.allclose(first.decision_function(X), second.decision_function(X), atol=1e-5)


def test_columns_that_do_not_help_are_named(run):
    assert "do not help" not in run("fit f.csv --classes c.csv -o m --no-tune")
    rng = np.random.default_rng(0)
    TRAITS.assign(Folio=rng.integers(40, 900, 26), Keeper=rng.choice([*"ABC"], 26)).to_csv("c.csv")
    printed = run("fit f.csv --classes c.csv -o m --no-tune")
    assert "do not help on held-out classes: Folio, Keeper." in printed


@pytest.mark.parametrize("order", [RNG.permutation(120), np.roll(np.arange(120), 18)])
@pytest.mark.parametrize("with_ids", [True, False])
def test_labels_in_another_order_stop_the_fit(run, order, with_ids):
    labels = pd.DataFrame({"file": [f"{n}.png" for n in range(120)], "label": Y})
    labels = labels if with_ids else labels[["label"]]
    np.save("x.npy", X)
    line = "fit x.npy --labels l.csv --classes c.csv -o m --no-tune"
    labels.to_csv("l.csv", index=False)
    run(line)
    labels.iloc[order].to_csv("l.csv", index=False)
    assert "--column 'label=ordered'" in run(line, 1)
    run(f"{line} --column label=ordered")
    with pytest.raises(ValueError, match="no better than chance"):
        zsl.make_model().fit(X, "l.csv", TRAITS)
    with pytest.raises(ValueError, match="no better than chance"):
        zsl.load_tables("x.npy", "c.csv", labels="l.csv")


def test_a_result_at_chance_names_a_method_that_does_better(run):
    rng = np.random.default_rng(1)
    flags = pd.DataFrame(np.arange(1, 17)[:, None] >> np.arange(4) & 1, NAMES[:16], [*"pqrs"])
    y = np.repeat(NAMES[:16], 40)
    spreads = np.repeat(1 + 5 * flags.loc[y].to_numpy(), 3, axis=1)
    features = pd.DataFrame(spreads * rng.normal(size=spreads.shape)).add_prefix("f")
    assert "--method" not in run("fit f.csv --classes c.csv -o m")
    features.assign(label=y).to_csv("f.csv"), flags.to_csv("c.csv")
    assert "--method dap does better" in run("fit f.csv --classes c.csv -o m")


def test_too_few_classes_are_told_the_remedy(run):
    X.assign(label=Y)[:18].to_csv("f.csv")
    assert "--no-tune" in run("fit f.csv --classes c.csv -o m", 1)


def test_every_unknown_label_is_listed_with_a_suggestion(run):
    X.assign(label=[name.replace("ai", "a", name < "snail i") for name in Y]).to_csv("f.csv")
    printed = run("fit f.csv --classes c.csv -o m", 1)
    assert all(f"'snal {n}' (did you mean 'snail {n}'?)" in printed for n in "abcdefgh")


@pytest.mark.parametrize("heading", ["target", "note", "species"])
def test_a_numeric_feature_may_have_any_heading_unless_it_repeats_y(heading):
    codes = pd.factorize(Y)[0]
    for values, width in (X["f0"] * 2, 9), (np.arange(120) % 7, 9), (codes, 8), (codes // 4, 8):
        table = X.assign(**{heading: values})
        model = zsl.make_model().fit(table, Y, TRAITS)
        assert model.n_features_in_ == width
        assert model.score(table, Y) > 0.5


def test_distinct_whole_measurements_are_features():
    areas = np.random.default_rng(0).permutation(5000)[:120]
    assert zsl.read_features(X.assign(f3=areas)).X.shape == (120, 8)
    with pytest.warns(UserWarning, match="used too: 'area_px'"):
        assert zsl.read_features(X.assign(area_px=areas)).X.shape == (120, 9)


@pytest.mark.parametrize("row", [0, 1, 99_999])
def test_a_coded_gap_is_refused_in_any_row(row):
    many = pd.DataFrame(np.resize(X, (100_000, 8)), columns=X.columns)
    many.iloc[row, 2] = -999
    with pytest.raises(ValueError, match=f"row {row}, column 'f2'"):
        zsl.make_model().fit(X, Y, TRAITS).predict(many)


def test_ones_among_missing_values_in_a_data_frame_are_ticks():
    banded = np.arange(26) % 3 == 0
    model = zsl.make_model().fit(X, Y, TRAITS.assign(banded=np.where(banded, 1, np.nan)))
    assert np.array_equal(model.fitted_classes_.values[:, 3], banded)


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "улитка"), ("gbk", "蜗牛"), ("cp1253", "σαλιγκάρι")]
)
def test_an_encoding_is_named_and_never_guessed(run, encoding, word):
    table = TRAITS.rename(lambda name: name.replace("snail", word))
    table.to_csv("c.csv", encoding=encoding)
    X.assign(label=np.repeat(table.index[:20], 6)).to_csv("f.csv")
    assert "--encoding" in run("fit f.csv --classes c.csv -o m --no-tune", 1)
    run(f"fit f.csv --classes c.csv -o m --no-tune --encoding {encoding}")
    assert f"{word} a" in run(f"predict m f.csv --classes c.csv --encoding {encoding}")
    run(f"evaluate f.csv --classes c.csv --no-tune --encoding {encoding}")
    assert zsl.read_classes("c.csv", encoding=encoding).index.equals(table.index)


def test_windows_1252_is_never_assumed_in_silence(run):
    TRAITS.rename({"snail a": "čáp"}).to_csv("c.csv", encoding="cp1250")
    with pytest.warns(UserWarning, match="which gives èáp.*--encoding"):
        zsl.read_classes("c.csv")
    assert zsl.read_classes("c.csv", encoding="cp1250").index[0] == "čáp"
