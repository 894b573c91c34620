"""Telling stale results from fresh ones, by tiny runs."""

import pytest
from zsl.methods.eszsl import ESZSL
from zsl.methods.sae import SAE

import zsl
from book.experiments import behaviour, record, results
from book.experiments.lab import Lab, measured
from book.experiments.studies import all_experiments, experiment


@pytest.mark.parametrize("name", all_experiments())
def test_no_recorded_result_is_stale(name):
    stale = behaviour.stale(all_experiments()[name])
    assert not stale, f"{name} has changed for {sorted(stale)}: run `make results ARGS=--stale`"


@pytest.mark.parametrize("name", all_experiments())
def test_no_class_split_is_missing(name):
    rows = results.recorded(name)[["dataset", "features", "split"]].drop_duplicates()
    labs = [Lab(dataset, None, features, split) for dataset, features, split in rows.to_numpy()]
    missing = [part for lab in labs for part in behaviour.unfinished(all_experiments()[name], lab)]
    assert not missing, f"{name} is unfinished: run `make results ARGS=--stale`"


def study(n_images=(1, 2), variant=""):
    @experiment("proposed", by_method=True)
    def trial(lab):
        lab.size(*n_images)
        for method in lab.methods or ("sae", "eszsl"):
            yield measured(lab.run(method, tune=lab.features != "pixels"), variant)

    return trial


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Record `study` on glyphs, and return a function that runs `make results` again."""
    monkeypatch.setattr(results, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(record, "all_experiments", lambda: {"trial": study()})

    def make(*options):
        return record.main(["--root", str(tmp_path), "--out", str(tmp_path), "--jobs=1", *options])

    assert make() == 0
    return make


def test_a_change_to_one_method_outdates_only_its_runs(make, tmp_path, monkeypatch, capsys):
    assert behaviour.stale(study(), tmp_path) == set()
    monkeypatch.setattr(zsl.Dataset, "__repr__", lambda _: "printed otherwise")
    embed = ESZSL.map_classes
    monkeypatch.setattr(ESZSL, "map_classes", lambda self, rows: 1.01 * embed(self, rows) + 0.01)
    assert behaviour.stale(study(), tmp_path) == {"eszsl"}
    capsys.readouterr()
    make("--stale", "--list")
    assert capsys.readouterr().out == "trial glyphs pixels proposed eszsl\n"
    make("--stale")
    assert behaviour.stale(study(), tmp_path) == set()


def test_a_wider_grid_and_a_changed_study_are_noticed(make, tmp_path, monkeypatch):
    for changed in study(n_images=(1, 3)), study(variant="renamed"):
        assert "sae" in behaviour.stale(changed, tmp_path)
    grid = SAE.search_space | {"lambda1": (*SAE.search_space["lambda1"], 1e9)}
    monkeypatch.setattr(SAE, "search_space", grid)
    assert behaviour.stale(study(), tmp_path) == {"sae"}


def test_runs_that_were_not_recorded_again_stay_stale(make, tmp_path):
    renamed = study(variant="renamed")
    behaviour.stamps(renamed, tmp_path)
    assert behaviour.changed(renamed, tmp_path) == set()
    assert behaviour.stale(renamed, tmp_path) == {"sae", "eszsl"}


def test_further_rounds_are_recorded_as_if_all_had_been_run_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "CACHE", tmp_path / "cache")
    asked = []

    def trial(lab):
        if lab.features == "pixels":
            asked.append(lab.seed)
        yield from (measured(lab.run(method)) for method in ("sae", "eszsl"))

    def make(n_rounds, folder, *options):
        one = experiment(results.REPEATED, rounds={"glyphs": n_rounds})(trial)
        monkeypatch.setattr(record, "all_experiments", lambda: {"trial": one})
        asked.clear()
        out = tmp_path / folder
        assert record.main(["--root", str(tmp_path), "--out", str(out), "--jobs=1", *options]) == 0
        return out / "trial.csv"

    whole, first = make(2, "whole").read_text(), make(1, "resumed")
    # The last split was interrupted between its two methods.
    first.write_text("".join(first.read_text().splitlines(keepends=True)[:-1]))
    assert make(2, "resumed", "--stale").read_text() == whole
    assert asked == [3, 4, 5, 6, 7]
    make(2, "resumed", "--stale")
    assert asked == []
