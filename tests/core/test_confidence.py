"""Probabilities, and the rows that a model finds unfamiliar."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file
from scipy.special import softmax

import zsl
from book.experiments.measures import calibration_error
from zsl.app.confidence.calibration import fit_sharpness
from zsl.core.linalg import unit_rows
from zsl.methods.comparators.eszsl import ESZSL


@pytest.fixture(scope="module")
def noisy():
    """Return 80 known and 60 new classes that vary in 12 of 40 directions, and often overlap."""
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(140, 12)), np.repeat(np.arange(140), 25)
    X = (table[y] + rng.normal(size=(len(y), 12))) @ rng.normal(size=(12, 40))
    X += 0.3 * rng.normal(size=X.shape)
    return (X[y < 80], y[y < 80], table), X[y >= 80], y[y >= 80] - 80, table[80:]


class Rescaled(ESZSL):
    def decision_function(self, X, candidates):
        return 500 * super().decision_function(X, candidates)


class OwnFit(zsl.ZeroShotEstimator):
    def fit(self, X, y, prototypes):
        self.map_ = np.linalg.lstsq(X, prototypes[y], rcond=None)[0]
        return self

    def decision_function(self, X, candidates):
        return X @ self.map_ @ unit_rows(candidates).T


def error(model, X, y, candidates):
    chances = model.predict_proba(X, candidates)
    return calibration_error(chances.max(axis=1), chances.argmax(axis=1) == y)


def test_the_sharpness_that_drew_the_answers_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 5))
    truth = rng.multinomial(1, softmax(3 * scores, axis=1)).argmax(axis=1)
    assert fit_sharpness([(scores, truth)]) == pytest.approx(3, rel=0.04)


def test_probabilities_sum_to_one_and_follow_the_scores(each_method, training, toy):
    model = each_method.fit(*training)
    for candidates in (None, toy.prototypes[22:], toy.prototypes[:1]):
        chances = model.predict_proba(toy.X, candidates)
        assert_allclose(chances.sum(axis=1), 1)
        assert_array_equal(chances.argmax(1), model.decision_function(toy.X, candidates).argmax(1))


@pytest.mark.parametrize("model", [zsl.make_model(), Rescaled(gamma=1.0), OwnFit()], ids=str)
def test_a_search_calibrates_for_any_number_of_new_classes(noisy, model):
    training, X, y, candidates = noisy
    model = zsl.tune(model, *training, space={}).model
    for count in (15, 60):
        assert error(model, X[y < count], y[y < count], candidates[:count]) < 7


@pytest.mark.parametrize("model", [zsl.make_model(), Rescaled()], ids=str)
def test_a_plain_fit_is_calibrated_on_held_out_classes(noisy, model):
    training, *test = noisy
    assert error(model.fit(*training), *test) < 7


@pytest.mark.parametrize("name", ["conse", "eszsl", "aoac", "kernelmeans"])
def test_an_untuned_model_knows_its_accuracy_on_new_classes_among_all(name):
    data = zsl.load_dataset("glyphs").validation()
    rows, table = data.test_unseen, data.prototypes.to_numpy()
    training, X, y = (
        (data.X[data.trainval], data.y[data.trainval], table),
        data.X[rows],
        data.y[rows],
    )
    model = zsl.make_model(name).fit(*training)
    chances = model.predict_proba(X)
    assert_array_equal(chances.argmax(axis=1), model.predict(X))
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(model.predict(X) == y), abs=0.1)


@pytest.mark.parametrize("settings", [{"seen_offset": 0.3}, {"lambda1": 500.0}])
def test_the_order_of_calls_changes_no_probability(training, settings):
    first, second = (zsl.AOAC().fit(*training) for _ in range(2))
    first.predict_proba(training[0])
    assert_array_equal(
        *(m.set_params(**settings).predict_proba(training[0]) for m in (first, second))
    )


def test_changing_the_features_after_a_fit_changes_no_probability(training):
    X, y, table = training
    expected, model = (
        zsl.AOAC().fit(*training).predict_proba(X),
        zsl.AOAC().fit(own := X.copy(), y, table),
    )
    own[:] = 0
    assert_array_equal(model.predict_proba(X), expected)


def test_what_cannot_be_measured_gets_no_figure(noisy):
    (X, y, table), *_ = noisy
    for model in OwnFit().fit(X, y, table), zsl.AOAC().fit(X[y < 3], y[y < 3], table):
        with pytest.raises(ValueError, match="has no probabilities"):
            model.predict_proba(X, table)


def test_a_file_keeps_the_answers_and_no_training_row(noisy, tmp_path):
    training, X, _, candidates = noisy
    model = zsl.AOAC().fit(*training)
    zsl.save(model, tmp_path / "model")
    loaded = zsl.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X, candidates), model.predict_proba(X, candidates))
    assert loaded.unfamiliar(X / 9).all()
    assert max(map(len, load_file(tmp_path / "model").values())) <= 140


def test_a_refit_forgets_the_calibration(noisy):
    (X, y, table), *_ = noisy
    model = zsl.tune(zsl.make_model(), X, y, table, space={}).model.fit(X * 100, y, table)
    assert model.unfamiliar(X).all() and model.calibration_ is None


def test_strangers_are_flagged_and_new_classes_are_not(noisy):
    training, X, _, candidates = noisy
    model = zsl.tune(zsl.make_model(), *training, space={}).model
    assert model.unfamiliar(X).mean() < 0.01
    shuffled = X[:, np.random.default_rng(0).permutation(40)]
    for strangers in (unit_rows(X), 50 * X, 0 * X, shuffled):
        assert model.unfamiliar(strangers).mean() > 0.99
    with pytest.warns(UserWarning, match="unlike the training features"):
        model.predict(shuffled, candidates)
    with warnings.catch_warnings(action="error"):
        model.predict(np.vstack([X, shuffled[:500]]), candidates)


def test_another_scale_is_noticed_after_a_plain_fit(noisy):
    training, X, _, candidates = noisy
    with pytest.warns(UserWarning, match="unlike the training features"):
        zsl.AOAC().fit(*training).predict(unit_rows(X), candidates)


def test_a_fit_that_rescales_its_input_finds_its_own_rows_familiar(toy):
    class Shrinking(ESZSL):
        def fit(self, X, y, prototypes):
            return super().fit(X / 9, y, prototypes)

        def decision_function(self, X, candidates):
            return super().decision_function(X / 9, candidates)

    with warnings.catch_warnings(action="error"):
        assert zsl.evaluate(Shrinking(), toy).model.unfamiliar(toy.X).mean() < 0.05


@pytest.mark.parametrize("change", [lambda X: X / 9, lambda X: X[:, :-2]], ids=["scale", "width"])
def test_a_fit_that_changes_its_input_raises_no_false_alarm(noisy, tmp_path, change):
    class Changing(ESZSL):
        def fit(self, X, y, prototypes):
            return super().fit(change(X), y, prototypes)

        def decision_function(self, X, candidates):
            return super().decision_function(change(X), candidates)

    training, X, _, candidates = noisy
    tuned = zsl.tune(Changing(), *training, space={}).model
    for model in (Changing().fit(*training), tuned):
        zsl.save(model, tmp_path / "model")
        with warnings.catch_warnings(action="error"):
            zsl.load(tmp_path / "model", Changing).predict(X, candidates)
    assert tuned.unfamiliar(X).mean() < 0.05 and tuned.unfamiliar(50 * X).all()


def test_a_few_dozen_rows_still_tell_strangers():
    rng = np.random.default_rng(0)
    y, table = np.arange(12).repeat(3), rng.normal(size=(40, 6))
    # Images share one direction, to a degree that varies widely from row to row.
    common, mixing = rng.normal(size=200), rng.normal(size=(6, 200)) / 6

    def rows(classes):
        strength = rng.choice([0.7, 5.0], (len(classes), 1))
        return unit_rows(
            strength * common + table[classes] @ mixing + rng.normal(size=(len(classes), 200))
        )

    model = zsl.make_model().fit(rows(y), y, table)
    assert model.unfamiliar(unit_rows(rng.normal(size=(200, 200)))).mean() > 0.9
    assert model.unfamiliar(rows(np.arange(12, 40).repeat(10))).mean() < 0.1
