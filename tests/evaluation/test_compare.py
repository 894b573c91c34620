import importlib
import io
import subprocess
import sys
from threading import Lock
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from joblib.externals.loky import get_reusable_executor
from scipy.stats import ttest_rel

import zsl
from zsl.comparison import intervals, runs
from zsl.comparison.cache_keys import model_digest

PLAIN = """
import numpy as np

SIGN = 1

def similarity(images, classes):
    import helper
    return SIGN * helper.FACTOR * images @ classes.T

class Plain:
    search_space = {"penalty": (0.1, 10.0)}

    def __init__(self, penalty=1.0):
        self.penalty = penalty

    def fit(self, X, y, prototypes):
        S = np.asarray(prototypes)[y]
        self.W = np.linalg.solve(X.T @ X + self.penalty * np.eye(X.shape[1]), X.T @ (S - 0.5))

    def decision_function(self, X, candidates):
        return similarity(X @ self.W, np.asarray(candidates) - 0.5)
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Return a user's module, whose method has no base class."""
    (tmp_path / "plain.py").write_text(PLAIN)
    (tmp_path / "helper.py").write_text("FACTOR = 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("plain")
    for name in ("plain", "helper"):
        sys.modules.pop(name, None)


@pytest.fixture
def evaluations(monkeypatch):
    """Return a list that grows with each run that is computed."""
    calls = []

    def counted(*arguments, **options):
        calls.append(options["seed"])
        return zsl.evaluate(*arguments, **options)

    monkeypatch.setattr(runs, "evaluate", counted)
    return calls


class Broken(zsl.AOAC):
    random_state: int = 0

    def learn(self, train):
        if self.random_state == 1:
            raise RuntimeError("out of luck")
        super().learn(train)


def test_each_row_is_a_tuned_evaluation(toy, mine):
    table = zsl.compare(["sae", "plain:Plain"], [toy], seeds=(0, 5)).table
    assert table["method"].tolist() == ["sae", "sae", "Plain", "Plain"]
    for row in table.itertuples():
        model = zsl.make_model("sae") if row.method == "sae" else mine.Plain()
        expected = zsl.evaluate(model, toy, tune=True, seed=row.seed)
        assert (row.zsl, row.harmonic) == (expected.zsl, expected.harmonic)
        assert row.trials == len(expected.tuning.trials) > 1 and row.seconds > 0


def test_namesakes_get_their_own_labels(toy, mine):
    models = [mine.Plain(1), mine.Plain(2), "aoac", zsl.AOAC()]
    table = zsl.compare(models, [toy, toy.validation()], [0], tune=False).table
    assert list(table["method"][:2]) == ["Plain (penalty=1)", "Plain (penalty=2)"]
    assert list(table["method"][2:4]) == ["aoac #1", "aoac #2"]
    assert list(table["dataset"].unique()) == ["custom (custom)", "custom (custom-validation)"]


def test_paired_tests_are_scipys_with_bonferronis_correction(toy):
    names = ["sae", "conse", "eszsl"]
    result = zsl.compare(names, toy, [0], tune=False)
    scores = {n: zsl.evaluate(zsl.make_model(n), toy).per_class["zsl"].dropna() for n in names}
    for against, n_pairs in ((None, 3), ("conse", 2)):
        pairs = result.paired(against)
        assert len(pairs) == 2 * n_pairs and (against is None or set(pairs["method"]) == {against})
        for row in pairs[pairs["metric"] == "zsl"].itertuples():
            test = ttest_rel(scores[row.method], scores[row.rival])
            assert (row.low, row.high) == pytest.approx(
                test.confidence_interval(1 - 0.05 / n_pairs)
            )
            assert row.p == pytest.approx(min(1, n_pairs * test.pvalue))
    means = result.table.set_index("method")["harmonic"]
    for row in pairs[pairs["metric"] == "harmonic"].itertuples():
        assert row.gain == pytest.approx(means["conse"] - means[row.rival])


def test_equal_methods_are_rarely_told_apart():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(200):
        methods = rng.normal(size=(5, 1, 12)) + 0.3 * rng.normal(size=(5, 3, 1))
        gains = [[methods[i] - methods[j]] for i in range(5) for j in range(i)]
        alarms.append([min(intervals.paired_test(g, n)[3] for g in gains) < 0.05 for n in (1, 10)])
    uncorrected, corrected = np.mean(alarms, axis=0)
    assert corrected <= 0.06 and uncorrected > 0.15


def test_a_failure_loses_nothing_else_and_is_tried_again(toy, tmp_path, evaluations):
    for _ in range(2):
        with pytest.warns(UserWarning, match="Broken failed on custom: RuntimeError: out of luck"):
            result = zsl.compare([Broken(), "sae"], toy, (0, 1), tune=False, cache=tmp_path)
    assert evaluations == [0, 1, 0, 1, 1]
    assert result.table["zsl"].notna().tolist() == [True, False, True, True]
    assert result.paired().empty and "failed" in repr(result) and "failed" in result.to_latex()
    result.save(tmp_path / "plot.png")


def test_it_resumes_even_after_damage(toy, mine, tmp_path, evaluations):
    def run(seeds):
        return zsl.compare([mine.Plain(), "sae"], toy, seeds, tune=False, cache=tmp_path / "runs")

    first = run([0]).table
    pd.testing.assert_frame_equal(run([0]).table, first)
    run([0, 1])
    assert evaluations == [0, 0, 1, 1]
    next((tmp_path / "runs").iterdir()).write_text('{"zsl": 9')
    assert run([0, 1]).table["zsl"].tolist() == np.repeat(first["zsl"], 2).tolist()
    assert len(evaluations) == 5


CHANGES = {
    "a global": "mine.SIGN = -1",
    "a function": "mine.similarity = lambda images, classes: -images @ classes.T",
    "an import in a function": "sys.modules['helper'].FACTOR = -1",
    "a method": "mine.Plain.decision_function = lambda self, X, table: X[:, :1] * [1] * len(table)",
    "the class": "exec(PLAIN.replace('- 0.5)', '- 0.4)'), vars(mine)); model = mine.Plain()",
    "the grid": "mine.Plain.search_space = {'penalty': (3.0,)}",
    "a setting": "model.penalty = 2.0",
    "a feature": "toy.X[toy.trainval[0], 0] += 1",
    "a description": "toy.prototypes.iloc[0, 0] += 1",
    "the sources": "toy.prototypes.columns = [f'{n % 2}:{n}' for n in range(8)]",
    "the encoder": "toy.encoder = 'other@1'",
    "zsl": "monkeypatch.setattr('zsl.comparison.cache_keys._ZSL_SOURCE', '')",
}


@pytest.mark.filterwarnings("ignore:Plain failed", "ignore:Plain is not cached")
@pytest.mark.parametrize("change", CHANGES)
def test_no_change_is_served_from_the_cache(change, toy, mine, tmp_path, evaluations, monkeypatch):
    scope = globals() | locals() | {"model": mine.Plain()}
    zsl.compare([scope["model"]], toy, [0], tune=False, cache=tmp_path)
    exec(CHANGES[change], scope)
    zsl.compare([scope["model"]], toy, [0], tune=False, cache=tmp_path)
    assert len(evaluations) == 2


def test_a_model_that_cannot_be_checked_is_not_cached(toy, mine, tmp_path):
    mine.np = type("Guarded", (), {"lock": Lock(), **vars(np)})
    with pytest.warns(UserWarning, match="Plain is not cached"):
        table = zsl.compare([mine.Plain()], toy, [0], tune=False, cache=tmp_path / "runs").table
    assert table["zsl"][0] > 50 and not list((tmp_path / "runs").iterdir())


def test_a_file_that_was_edited_but_not_reloaded_leaves_no_stale_run(toy, mine, tmp_path):
    def accuracy():
        return zsl.compare([mine.Plain()], toy, [0], tune=False, cache=tmp_path).table["zsl"][0]

    (tmp_path / "plain.py").write_text(PLAIN.replace("return SIGN", "return -SIGN"))
    assert accuracy() > 50
    importlib.reload(mine)
    assert accuracy() < 10


def test_a_class_that_is_in_no_file_is_not_cached(monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    exec(PLAIN, vars(notebook))
    assert model_digest(notebook.Plain()) is None


def test_a_new_process_finds_the_same_digest(mine, tmp_path):
    code = "import plain, zsl, zsl.comparison.cache_keys as i; print(i.model_digest(%s))"
    models = "[plain.Plain(), zsl.AOAC(lambda1=2, lambda2=3, seen_offset=1, use_names=False)]"
    setup = f"import sys; sys.path[:0] = {sys.path!r}; "
    printed = subprocess.check_output([sys.executable, "-c", setup + code % models], text=True)
    assert printed.strip() == model_digest(eval(models, {"plain": mine, "zsl": zsl}))


def test_workers_that_hold_old_code_are_not_believed(toy, mine, tmp_path):
    def accuracies():
        return zsl.compare([mine.Plain()], toy, range(4), tune=False).table["zsl"]

    get_reusable_executor().shutdown()  # an earlier test's workers lack this module's folder
    with parallel_config(n_jobs=2):
        assert accuracies().min() > 50
        (tmp_path / "plain.py").write_text(PLAIN.replace("SIGN = 1", "SIGN = -1"))
        importlib.reload(mine)
        assert accuracies().max() < 10


def test_validation_reads_no_test_row_and_keeps_its_classes(toy):
    toy.X[np.append(toy.test_seen, toy.test_unseen)] = np.nan
    table = zsl.compare(["sae"], toy, tune=False, validation=True).table
    assert table["zsl"].min() > 50 and table["fingerprint"].nunique() == 1


def test_labels_stay_text(toy, tmp_path):
    result = zsl.compare({"=1+1": "sae", "$x^$": "aoac"}, {r"\input{x}$^$": toy}, [0], tune=False)
    table = pd.read_csv(io.StringIO(result.to_csv()))
    assert table["method"].tolist() == ["'=1+1", "$x^$"] and table["zsl"].dtype == float
    assert r"\input" not in result.to_latex()
    result.save(tmp_path / "plot.svg")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": []}, "at least one method"),
        ({"methods": ["aoca"]}, "did you mean 'aoac'"),
        ({"methods": [zsl.AOAC]}, "expected a model"),
        ({"methods": ["os:getcwd"]}, "not a class with fit and decision_function"),
        ({"datasets": [np.ones(3)]}, "expected a zsl.Dataset"),
        *(({"seeds": seeds}, "seeds must list") for seeds in (3, [], [0, 0], [-1], [0.5])),
    ],
)
def test_bad_input_is_refused_before_any_run(toy, change, message, evaluations):
    with pytest.raises(ValueError, match=message):
        zsl.compare(**{"methods": ["sae"], "datasets": toy} | change)
    assert not evaluations
