"""The share of new classes, shortlists, unlisted pictures and the accuracy to expect."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zsl
from zsl.app.confidence.measuring import estimate_known
from zsl.app.files.features import Features
from zsl.app.reports.predictions import predictions
from zsl.cli.printing import estimate_lines
from zsl.protocol.models import with_offset
from zsl.search import Estimate

N_KNOWN, N_LISTED = 40, 60
NAMES = np.array(["=1+1", *(f"class {n:02}" for n in range(1, 80))])


@pytest.fixture(scope="module")
def world():
    """Return 40 known, 20 new and 20 unlisted classes, whose traits explain them only in part."""
    rng, y = np.random.default_rng(0), np.tile(np.arange(80), 255)
    traits = rng.normal(size=(80, 6))
    means = traits @ rng.normal(size=(6, 24)) + 0.9 * rng.normal(size=(80, 24))
    X, trains = means[y] + 2.2 * rng.normal(size=(len(y), 24)), np.arange(len(y)) < 80 * 15
    table = pd.DataFrame(traits, pd.Index(NAMES, name="class"), [*"abcdef"])[:N_LISTED]
    rows = trains & (y < N_KNOWN)
    return (X[rows], NAMES[y[rows]], table), X[~trains], y[~trains]


@pytest.fixture(scope="module")
def model(world):
    return zsl.tune(zsl.make_model(), *world[0], space={}).model


def batch(world, share, size=800):
    _, X, y = world
    known, new = np.flatnonzero(y < N_KNOWN), np.flatnonzero((y >= N_KNOWN) & (y < N_LISTED))
    rows = np.r_[known[: round(size * (1 - share))], new[: round(size * share)]]
    return X[rows], NAMES[y[rows]]


def accuracy(found, names):
    return 100 * np.mean(found.table["prediction"] == names)


@pytest.mark.parametrize(("share", "gain"), [(0.05, 3), (0.95, 0)])
def test_an_uneven_batch_gains_from_its_share_given_or_estimated(world, model, share, gain):
    X, names = batch(world, share, size=5000)  # with 800, one picture decides the second case
    plain, told, auto = (zsl.predict(model, X, new_share=s) for s in (None, share, "auto"))
    assert told.new_share == share and auto.new_share == pytest.approx(share, abs=0.12)
    assert min(accuracy(told, names), accuracy(auto, names)) >= accuracy(plain, names) + gain
    assert "--new-share" in plain.notes[1] and "--new-share" not in str(told.notes + auto.notes)
    for found in plain, told, auto:
        assert found.accuracy == pytest.approx(accuracy(found, names), abs=8)


def test_an_even_batch_loses_little_and_gets_no_advice(world, model):
    X, names = batch(world, 0.5)
    plain, auto = zsl.predict(model, X), zsl.predict(model, X, new_share="auto")
    assert accuracy(auto, names) > accuracy(plain, names) - 1
    assert f"Assumed that {plain.new_share:.0%}" in plain.notes[0]
    assert "--new-share" not in str(plain.notes)
    assert_array_equal(plain.table["prediction"], model.predict(X))
    assert_allclose(plain.table["probability"], model.predict_proba(X).max(axis=1), atol=1e-6)
    same = zsl.predict(model, X, new_share=plain.new_share)
    assert accuracy(same, model.predict(X)) > 95


@pytest.mark.parametrize("name", ["aoac", "eszsl"])
def test_a_share_gives_an_untuned_model_its_new_classes(world, name):
    untuned, (X, names) = zsl.make_model(name).fit(*world[0]), batch(world, 0.5)
    plain, auto = zsl.predict(untuned, X), zsl.predict(untuned, X, new_share="auto")
    assert 100 * auto.table["probability"].mean() == pytest.approx(accuracy(auto, names), abs=10)
    assert plain.accuracy == pytest.approx(accuracy(plain, names), abs=10)
    assert np.isin(auto.table["prediction"], NAMES[N_KNOWN:]).mean() > 0.3


@pytest.mark.parametrize(("share", "kind"), [(0, slice(N_KNOWN)), (1, slice(N_KNOWN, None))])
def test_a_share_of_none_or_all_equals_a_table_of_one_kind(world, model, share, kind):
    X, table = batch(world, 0.5, 100)[0], world[0][2][kind]
    whole, part = (
        zsl.predict(model, X, new_share=share),
        zsl.predict(model, X, table, new_share=0.3),
    )
    assert part.new_share is None and "changes nothing" in part.notes[0]
    for column in "prediction", "shortlist":
        assert_array_equal(whole.table[column], part.table[column])
    assert_allclose(whole.table["probability"], part.table["probability"], atol=1e-5)


@pytest.mark.parametrize("share", [None, 0.2])
def test_only_auto_lets_a_row_depend_on_the_others(world, model, share, monkeypatch):
    X = batch(world, 0.5, 1200)[0][3:]
    whole = zsl.predict(model, X, new_share=share, top_k=2)
    alone = zsl.predict(model, X[:1], new_share=share, top_k=2)
    pd.testing.assert_frame_equal(whole.table[:1], alone.table, atol=1e-4)
    monkeypatch.setattr("zsl.app.reports.predictions._JUDGED_CELLS", 0)
    sampled = zsl.predict(model, X, new_share=share, top_k=2)
    pd.testing.assert_frame_equal(whole.table, sampled.table)
    assert 0 < abs(sampled.accuracy - whole.accuracy) < 1


@pytest.mark.parametrize("share", [-0.1, 10, float("nan"), "half"])
def test_a_share_is_from_0_to_1(world, model, share):
    with pytest.raises(ValueError, match="from 0 to 1"):
        zsl.predict(model, world[1][:2], new_share=share)


def test_shortlists_hold_the_truth_nine_times_in_ten(world, model):
    X, names = batch(world, 0.5)
    table = zsl.predict(model, X).table
    lists = table["shortlist"].str.split("; ")
    assert 0.88 < np.mean([name in one for name, one in zip(names, lists, strict=True)]) < 0.96
    assert_array_equal(lists.str[0], table["prediction"])
    assert (lists.str.len()[table["probability"] > 0.9] == 1).all()


@pytest.mark.parametrize("kind", [slice(None), slice(N_KNOWN), slice(N_KNOWN, None)])
def test_few_listed_pictures_are_called_unlisted(world, model, kind):
    (*_, table), X, y = world
    marked = (found := zsl.predict(model, X, table[kind])).table["unlisted"]
    false_alarms = marked[np.isin(NAMES[y], table[kind].index)].mean()
    assert false_alarms <= 0.05 and marked[y >= N_LISTED].mean() > 2 * false_alarms
    stated = model.calibration_.catch_rates[kind != slice(N_KNOWN)]
    assert f"{stated:.0%}" in found.notes[-1] and marked[y >= N_LISTED].mean() > stated - 0.1


def test_the_estimate_for_known_classes_holds(world, model):
    low, high = estimate_known(model).interval
    assert low <= 100 * model.score(*batch(world, 0)) <= high < low + 25


def test_the_command_writes_the_table_of_python_for_several_inputs(world, model, run, tmp_path):
    zsl.save(model, tmp_path / "model.zsl")
    X, names = batch(world, 0.1, 100)
    np.save(tmp_path / "a.npy", X[:60])
    np.save(tmp_path / "b.npy", X[60:])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        output = run("predict model.zsl a.npy b.npy --new-share auto --report page.html")
        assert "--new-share" in run("predict model.zsl a.npy --new-share 10%", 2).err
    found, expected = pd.read_csv(io.StringIO(output.out)), zsl.predict(model, X, new_share="auto")
    assert list(found) == list(expected.table) and list(found)[-2:] == ["shortlist", "unlisted"]
    assert found["id"][[0, 60]].tolist() == ["a.npy:1", "b.npy:1"]
    assert found["shortlist"].str.startswith("'=1+1").any()
    assert_array_equal(found["shortlist"].str.removeprefix("'"), expected.table["shortlist"])
    assert output.err.splitlines()[-3:] == expected.notes
    assert expected.notes[1] in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore")
def test_older_models_give_what_they_can():
    stored = Path(__file__).parents[1] / "stored"
    second = zsl.load(stored / "release-0.2/kernelmeans.zsl"), stored / "release-0.2/new.csv"
    table = zsl.predict(*second, new_share=1).table
    assert table["unlisted"].isna().all() and table["shortlist"].notna().all()
    assert table["prediction"].isin(second[0].classes_[~second[0].seen_mask()]).all()
    oldest = stored / "release-0.1"
    first = zsl.load(oldest / "aoac.zsl"), oldest / "new.csv", oldest / "classes.csv"
    assert zsl.predict(*first).table["shortlist"].isna().all()
    with pytest.raises(ValueError, match="has no probabilities"):
        zsl.predict(*first, new_share=0.5)


def test_the_report_learns_where_the_share_decided(world, model):
    X, candidates = batch(world, 0.5, 200)[0], model._candidates(None)
    blocks = predictions(model, Features(Path(), X), candidates, new_share=0.8).table
    table, plain = pd.concat(blocks), with_offset(model, 0).predict(X)
    differs = np.isin(table["prediction"], NAMES[:N_KNOWN]) != np.isin(plain, NAMES[:N_KNOWN])
    assert_array_equal(table["by_share"], differs)
    assert_array_equal(table["without_share"].dropna(), plain[differs])
    assert differs.any()


def test_no_accuracy_is_promised_for_unfamiliar_rows(world, model):
    with pytest.warns(UserWarning, match="unlike the training"):
        assert zsl.predict(model, 50 * world[1][:20]).accuracy is None


@pytest.mark.parametrize(("n_new", "imagined"), [(1, True), (2, False)])
def test_an_estimate_for_more_new_classes_than_the_table_has_says_so(n_new, imagined):
    lines = estimate_lines(None, Estimate(80.0, 2.0, n_candidates=2), n_new)
    assert ("imagines 2 new classes, since the table has 1" in " ".join(lines)) == imagined
