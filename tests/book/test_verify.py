"""`make verify`, on results that were damaged in one way or another."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from book.experiments import agreement, record, results, verify
from book.experiments.data import reduced
from book.experiments.lab import Lab, Record, measured
from book.experiments.provenance import data_facts
from book.experiments.replay import Replay, held_out_accuracy
from book.experiments.studies import experiment
from book.experiments.studies.comparison import comparison

LAB = Lab(methods=("eszsl",), full=True)
ANOTHER_BUILD = {"sketch": [0.0] * 8}


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(results, "CACHE", tmp_path_factory.mktemp("cache"))
        yield


@pytest.fixture(scope="module")
def sound(tmp_path_factory, own_cache):
    folder = tmp_path_factory.mktemp("sound")
    record.record(comparison, LAB, folder)
    return folder


def refit(folder):
    return verify.main(["--results", str(folder), "--jobs", "1", "--root", str(folder)])


def compare(new, old, *options):
    return verify.main(["--results", str(old), "--against", str(new), *options])


def edit_rows(folder, metric, column, change):
    """Change a cell of seed 0, or with no ``change`` drop its row."""
    table = pd.read_csv(folder / "comparison.csv")
    rows = (table["metric"] == metric) & (table["seed"] == 0)
    if change:
        table.loc[rows, column] = table.loc[rows, column].map(change)
    (table if change else table[~rows]).to_csv(folder / "comparison.csv", index=False)


def edit_settings(folder, **changes):
    table = pd.read_csv(folder / "provenance" / "comparison.csv")
    facts = json.loads(table.loc[0, "facts"])
    table.loc[0, "facts"] = json.dumps(facts | {"settings": facts["settings"] | changes})
    table.to_csv(folder / "provenance" / "comparison.csv", index=False)


def backwards(cell):
    return " ".join(cell.split()[::-1])


DAMAGE = {
    "a small gain": lambda at: edit_rows(at, "zsl", "value", lambda value: value + 0.6),
    "the uncalibrated H": lambda at: edit_rows(at, "plain_harmonic", "value", lambda v: v - 1),
    "an empty value": lambda at: edit_rows(at, "seen", "value", lambda _: np.nan),
    "a lost row": lambda at: edit_rows(at, "unseen", "value", None),
    "classes in another order": lambda at: edit_rows(at, "zsl", "classes", backwards),
    "other settings": lambda at: edit_settings(at, gamma=1e4),
    "other settings and an H of 0": lambda at: (
        edit_settings(at, gamma=1e4),
        edit_rows(at, "harmonic", "value", lambda _: 0),
    ),
}


def test_sound_results_pass(sound, tmp_path, capsys):
    record.record(comparison, LAB, tmp_path)
    assert (refit(sound), compare(tmp_path, sound, "--complete")) == (0, 0)
    assert "Not covered" in capsys.readouterr().out


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_results_fail_on_either_side(sound, tmp_path, damage):
    damaged = shutil.copytree(sound, tmp_path / "damaged")
    DAMAGE[damage](damaged)
    assert [refit(damaged), compare(damaged, sound), compare(sound, damaged)] == [1, 1, 1]


def test_a_wrong_offset_fails_the_refit(sound, tmp_path):
    edit_settings(shutil.copytree(sound, tmp_path / "damaged"), seen_offset=100.0)
    assert refit(tmp_path / "damaged") == 1


def choosing(rank, monkeypatch):
    """Record the ``rank``-th best setting as if the search had chosen it. Return its shortfall."""
    search = LAB.tuned("eszsl")
    trial = search.tuning.trials.sort_values("accuracy", ascending=False, kind="stable").iloc[rank]
    result = LAB.run("eszsl", tune=True, space={k: [v] for k, v in trial.drop("accuracy").items()})
    assert not agreement.same_settings(result.params, search.params)
    monkeypatch.setattr(Lab, "seeded", lambda *_: [result])
    return held_out_accuracy(search) - trial["accuracy"]


@pytest.mark.parametrize(("rank", "near"), [(1, True), (30, False)])
def test_a_recorded_choice_must_be_near_the_best(tmp_path, monkeypatch, capsys, rank, near):
    with monkeypatch.context() as patch:
        assert (choosing(rank, patch) <= agreement.TIGHT) == near
        record.record(comparison, LAB, tmp_path / "kept")
    assert refit(tmp_path / "kept") == (0 if near else 1)
    assert capsys.readouterr().out.count("held-out accuracy") == (0 if near else 1)

    monkeypatch.setattr(Lab, "seeds", [0])
    replay = Replay(**vars(LAB), experiment="comparison", results=tmp_path / "kept")
    for name, lab in ("afresh", LAB), ("replayed", replay):
        record.record(comparison, lab, tmp_path / name)
    assert compare(tmp_path / "afresh", tmp_path / "kept") == 1
    assert compare(tmp_path / "replayed", tmp_path / "kept") == (0 if near else 1)

    # Another experiment builds on that choice, but not where it searches on other data.
    other, fewer = replace(replay, experiment="another"), reduced(LAB.data(), None, 15, 0)
    assert (other.tuned("eszsl").params != LAB.tuned("eszsl").params) == near
    assert other.tuned("eszsl", fewer).params == LAB.tuned("eszsl", fewer).params


def test_a_replay_follows_an_experiments_own_pinned_search(tmp_path):
    def searched(lab, gammas):
        return lab.run("eszsl", {"preprocess": "unit"}, tune=True, space={"gamma": gammas})

    @experiment("proposed")
    def trial(lab):
        yield measured(searched(lab, [1.000001]))

    record.record(trial, Lab(), tmp_path)
    labs = Lab(), Replay(experiment="trial", results=tmp_path)
    assert [searched(lab, [1.0, 1.000001]).params["gamma"] for lab in labs] == [1.0, 1.000001]


def test_only_a_complete_check_fails_on_what_no_shard_regenerated(tmp_path, capsys):
    for method, shard in ("eszsl", "first"), ("sae", "second"):
        for folder in "kept", shard:
            record.record(comparison, Lab(methods=(method,)), tmp_path / folder)
    kept, first, second = (tmp_path / name for name in ("kept", "first", "second"))
    assert compare(first, kept) == 0
    assert "recorded values that were not regenerated" in capsys.readouterr().out
    assert compare(first, kept, "--complete") == 1
    assert compare(first, kept, str(second), "--complete") == 0


def rows(folder, *records):
    @experiment("proposed")
    def trial(_):
        yield from records

    record.record(trial, Lab(), folder)
    return agreement.with_settings("trial", folder)


@pytest.mark.parametrize(
    ("metric", "old", "new", "facts", "fault"),
    [
        ("harmonic", 50, 50.4, {}, ""),
        ("harmonic", 50, 50.6, {}, "differs"),
        ("harmonic", 50, 52.9, ANOTHER_BUILD, ""),
        ("harmonic", 50, 53.1, ANOTHER_BUILD, "differs"),
        ("harmonic", 50, 50, {"settings": {"ridge": 2}}, "other settings"),
        ("harmonic", 50, 50.6, {"settings": None}, "differs"),
        ("harmonic", 50, 50.6, {"settings": {"random_state": 0}}, "differs"),
        ("largest", 400, 401, {}, "differs"),
        ("AUC", 0.5, 0.6, {}, "differs"),
        ("updates", 2, 3, ANOTHER_BUILD, "differs"),
        ("zsl", [90, 90, 90, 90], [90, 90, 90, 22], ANOTHER_BUILD, "differs"),
        ("zsl", [40, 60], [45, 55], ANOTHER_BUILD, ""),
        ("zsl", [40, 60], [45, 55], {}, "differs"),
    ],
)
def test_the_tolerance_follows_the_kind_of_run(tmp_path, metric, old, new, facts, fault):
    usual = {"settings": {"ridge": 1}}
    before = rows(tmp_path / "old", Record("a", {metric: np.array(old)[()]}, facts=usual))
    after = rows(tmp_path / "new", Record("a", {metric: np.array(new)[()]}, facts=usual | facts))
    assert agreement.differences(after, before)["fault"].tolist() == [fault]


@pytest.mark.parametrize(("noise", "same"), [(1e-4, True), (1e-2, False)])
def test_rounding_makes_no_other_build_of_the_features(noise, same):
    data = LAB.data()
    X = data.X * (1 + noise * np.random.default_rng(0).standard_normal(data.X.shape))
    ours, theirs = data_facts(data), data_facts(replace(data, X=X.astype(np.float32)))
    assert ours["fingerprint"] != theirs["fingerprint"]
    assert agreement.same_build(ours["sketch"], theirs["sketch"]) == same


@pytest.mark.parametrize(("shortfall", "kept"), [(0.4, True), (0.6, False)])
def test_a_replay_keeps_a_recorded_recipe_only_in_a_near_tie(tmp_path, shortfall, kept):
    @experiment("proposed")
    def aoac_rivals(lab):
        yield measured(lab.run("sae", {"preprocess": None}))

    record.record(aoac_rivals, Lab(), tmp_path)
    recipes = [{"preprocess": "whiten"}, {"preprocess": None}]
    trials = pd.DataFrame({"settings": recipes, "shortfall": [0, shortfall]})
    assert Replay(results=tmp_path).choose("sae", trials, LAB.data()) == recipes[kept]


def test_seeds_that_differ_widen_no_tolerance(tmp_path):
    def seeds(name, *values):
        runs = [
            Record("a", {"zsl": value}, seed=seed, facts={"settings": {"random_state": seed}})
            for seed, value in enumerate(values)
        ]
        return rows(tmp_path / name, *runs)

    pairs = agreement.differences(seeds("new", 34, 52, 70), seeds("old", 30, 50, 70))
    assert pairs["fault"].tolist() == ["differs", "", ""]
    assert set(pairs["allowed"]) == {agreement.LOOSE}


def test_each_point_of_a_sweep_has_the_settings_of_its_own_run(tmp_path):
    sweep = [Record("a", {"zsl": 1}, x=x, facts={"settings": x}) for x in (1, 2)]
    curve = Record("b", {"zsl": {1: 1, 2: 1}}, facts={"settings": 3})
    assert rows(tmp_path, *sweep, curve)["settings"].tolist() == [1, 2, 3, 3]
