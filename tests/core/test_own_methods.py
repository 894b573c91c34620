"""Estimators as researchers write them: with their own __init__, or as a variant of ours."""

import json
from typing import Annotated

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import zsl
from zsl.methods import build
from zsl.methods.comparators.eszsl import ESZSL
from zsl.methods.comparators.sae import SAE
from zsl.methods.default.kernelmeans import KernelMeans


class Weighted(zsl.ZeroShotEstimator):
    def __init__(self, weights, penalty=1.0):
        self.weights, self.penalty = weights, penalty

    def learn(self, train):
        A = train.prototypes * self.weights
        self.map_ = np.linalg.solve(A.T @ A + self.penalty * np.eye(8), A.T @ train.means)

    def map_classes(self, prototypes):
        return prototypes * self.weights @ self.map_


class Searched(Weighted):
    penalty: Annotated[float, "a remark"]
    search_space = {"penalty": [0.01, 1.0]}


def test_an_own_init_with_an_array_is_tuned_reported_and_saved(toy, tmp_path):
    result = zsl.evaluate(Searched(np.arange(1.0, 9)), toy, tune=True)
    params = json.loads(json.dumps(result.to_dict()))["params"]
    assert len(result.tuning.trials) == 2
    assert params["weights"] == list(range(1, 9))
    assert params["seen_offset"] == result.model.seen_offset != 0
    zsl.save(result.model, tmp_path / "model")
    assert_array_equal(
        zsl.load(tmp_path / "model", Searched).decision_function(toy.X, toy.prototypes),
        result.model.decision_function(toy.X, toy.prototypes),
    )


def test_arrays_can_be_searched(training):
    space = {"weights": [np.eye(8)[0], np.ones(8)]}
    assert zsl.tune(Weighted(None), *training, space=space).model.weights.sum() == 8


def test_a_required_setting_is_asked_for():
    with pytest.raises(ValueError, match="mine is missing.*'weights'"):
        build(Weighted, "mine", {})


class Reversed(zsl.AOAC):
    def learn(self, train):
        super().learn(train)
        self.coefficients_ = -self.coefficients_


class Rectified(ESZSL):
    def map_images(self, X):
        return np.maximum(X, 0)


@pytest.mark.parametrize(("kind", "name"), [(Reversed, "lambda1"), (Rectified, "gamma")])
def test_a_search_scores_the_variant_and_not_its_parent(training, kind, name):
    values, model = np.geomspace(0.01, 100, 9), kind(preprocess="standard")
    together = zsl.tune(model, *training, space={name: values}).trials["accuracy"]
    alone = zsl.tune(model, *training, space={name: values[:1]}).trials["accuracy"]
    assert together[0] == pytest.approx(alone[0])
    assert (together.max() < 10) == (kind is Reversed)


def test_predict_follows_a_variant_of_the_image_map(training):
    class Negated(SAE):
        def map_images(self, X):
            return -X

    X, _, table = training
    model = Negated().fit(*training)
    best = model.decision_function(X, table).argmax(axis=1)
    assert_array_equal(model.predict(X, table), table.index[best])


class OwnFit(zsl.ZeroShotEstimator):
    def fit(self, X, y, prototypes):
        self.width_ = X.shape[1]
        return self


def test_a_fit_that_keeps_no_table_is_not_called_unfitted(training):
    with pytest.raises(ValueError, match="not fitted"):
        OwnFit().predict(training[0])
    with pytest.raises(ValueError, match="keeps no class table"):
        OwnFit().fit(*training).predict(training[0])


def test_an_own_init_may_hide_an_offset_that_is_paid_in_shares(toy):
    class Narrow(KernelMeans):
        search_space = {}

        def __init__(self, gamma=0.25):
            self.gamma = gamma

    result = zsl.evaluate(Narrow(), toy, tune=True)
    untuned = zsl.evaluate(KernelMeans(), toy)
    assert result.model.seen_offset
    assert result.uncalibrated == pytest.approx(untuned.uncalibrated)
