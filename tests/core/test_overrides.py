"""Evaluation and tuning honour whatever a researcher's class says."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import zsl
from zsl.methods.comparators.eszsl import ESZSL
from zsl.methods.comparators.ranking import DeViSE

SPACE = {"gamma": [1.0, 10.0], "preprocess": ["standard"]}


class NegatedFit(ESZSL):
    def fit(self, X, y, prototypes):
        X *= -1
        return super().fit(X, y, prototypes)


class NegatedScores(ESZSL):
    def decision_function(self, X, candidates):
        return -super().decision_function(X, candidates)


class AlwaysFirst(ESZSL):
    def predict(self, X, candidates):
        return np.repeat(candidates.index[0], len(X))


@pytest.mark.parametrize("options", [{}, {"tune": True, "space": SPACE}])
@pytest.mark.parametrize("kind", [NegatedFit, NegatedScores, AlwaysFirst])
def test_an_override_is_what_gets_evaluated(toy, kind, options):
    before = toy.X.copy()
    result = zsl.evaluate(kind(), toy, **options)
    assert result.zsl < 25 and result.harmonic < 5 and zsl.evaluate(ESZSL(), toy).zsl > 70
    assert not options or result.tuning.trials["accuracy"].max() < 30
    assert_array_equal(toy.X, before)


class Outsider:
    """Has no base class: only the two methods of the contract."""

    search_space = {"penalty": [1e-3, 1e6]}

    def __init__(self, penalty=1e6):
        self.penalty = penalty

    def fit(self, X, y, prototypes):
        S = np.asarray(prototypes)[y]
        self.map_ = np.linalg.solve(S.T @ S + self.penalty * np.eye(8), S.T @ X)
        return self

    def decision_function(self, X, candidates):
        means = np.asarray(candidates) @ self.map_
        return 2 * X @ means.T - (means**2).sum(axis=1)


def test_fit_and_decision_function_are_enough(toy):
    result = zsl.evaluate(Outsider(), toy, tune=True)
    assert result.model.penalty == 1e-3 and result.harmonic > 70


def test_the_offset_suits_scores_that_an_override_rescales(toy):
    class Scaled(ESZSL):
        def decision_function(self, X, candidates):
            return 100 * super().decision_function(X, candidates)

    ours, parent = (zsl.evaluate(kind(), toy, True, space=SPACE) for kind in (Scaled, ESZSL))
    assert ours.model.seen_offset == pytest.approx(parent.model.seen_offset, rel=0.02)


def test_a_default_without_an_annotation_holds_through_a_search(training):
    class Mine(zsl.SADLE):
        metric = "dot"
        preprocess = None

    model = Mine(latent_size=8, hidden_size=8, max_steps=5)
    assert model.metric == clone(model).metric == "dot"
    tuned = zsl.tune(model, *training).model
    assert (tuned.metric, tuned.preprocess) == ("dot", None)
    with pytest.raises(ValueError, match="metric must be"):
        Mine(metric="other").fit(*training)


@pytest.mark.parametrize("declares", [False, True])
def test_a_new_setting_gets_a_fit_for_each_value(training, declares):
    class Signed(DeViSE):
        sign: float = 1.0
        search_space = {"sign": (1.0, -1.0)}
        fast_paths = DeViSE.fast_paths if declares else None

        def slopes(self, scores, y):
            return self.sign * super().slopes(scores, y)

    right, wrong = zsl.tune(Signed(preprocess="standard"), *training).trials["accuracy"]
    assert right > 50 > wrong


def test_the_seed_reaches_the_model_unless_it_has_its_own(toy):
    def fitted(model, seed):
        return zsl.evaluate(model, toy, seed=seed).model

    first = fitted(DeViSE(), 1)
    assert not np.allclose(first.projection_, fitted(DeViSE(), 2).projection_)
    assert_array_equal(first.projection_, fitted(DeViSE(random_state=1), 2).projection_)
    assert fitted(first, 2).random_state == 2


@pytest.mark.parametrize("route", ["itself", "clone", "file"])
def test_a_tuned_model_is_searched_again(toy, training, route, tmp_path):
    first = zsl.tune(ESZSL(), *training)
    zsl.save(first, tmp_path / "model")
    model = {
        "itself": first.model,
        "clone": clone(first.model),
        "file": zsl.load(tmp_path / "model"),
    }
    other = replace(toy, prototypes=toy.prototypes**3)
    again, fresh = (zsl.evaluate(m, other, tune=True) for m in (model[route], ESZSL()))
    assert again.params == fresh.params and len(again.tuning.trials) == len(first.trials)
    assert zsl.tune(model[route].set_params(gamma=7.0), *training).model.gamma == 7


def test_an_override_that_would_go_unused_is_refused():
    with pytest.raises(TypeError, match="scores by map_candidates"):
        type("Mine", (type(zsl.make_model("amp")),), {"map_classes": lambda self, table: table})


def test_a_space_without_tuning_is_refused(toy):
    with pytest.raises(ValueError, match="tune=True"):
        zsl.evaluate(ESZSL(), toy, space=SPACE)


@pytest.mark.parametrize("by_name", [False, True])
def test_scikit_learn_scores_it_on_held_out_classes(training, by_name):
    X, y, table = training
    y = table.index.to_numpy()[y] if by_name else y
    folds = {"cv": GroupKFold(4), "scoring": "accuracy", "error_score": "raise"}
    scores = cross_val_score(zsl.AOAC(), X, y, groups=y, params={"prototypes": table}, **folds)
    assert scores.min() > 0.2  # chance is 1 in 28
    pipeline = Pipeline([("scale", StandardScaler()), ("model", zsl.AOAC())])
    search = GridSearchCV(pipeline, {"model__seen_offset": [-9.0, 0.1]}, **folds)
    search.fit(X, y, groups=y, model__prototypes=table)
    assert search.best_params_ == {"model__seen_offset": 0.1}


def test_candidates_default_to_the_fitted_table(toy, training):
    X, y, table = training
    model, names = zsl.AOAC().fit(X, table.index[y], table), table.index[toy.y]
    assert_array_equal(model.classes_, sorted(table.index))
    assert_array_equal(
        model.decision_function(toy.X), model.decision_function(toy.X, table.sort_index())
    )
    assert model.score(toy.X, names) == pytest.approx(np.mean(model.predict(toy.X, table) == names))
