"""The default method's model against literal computations, and what few pictures do to it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import fractional_matrix_power

import zsl
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import rbf_kernel
from zsl.core.metrics import per_class_accuracy
from zsl.core.training import Training
from zsl.methods.default import prior
from zsl.methods.default.covariance import ErrorCovariance
from zsl.protocol.margins import OffsetRanges


def world(n_classes=60, size=30, n_features=60, unexplained=0.5):
    """Return classes whose descriptions explain only part of their means."""
    rng = np.random.default_rng(0)
    table, y = rng.random((n_classes, 8)), np.tile(np.arange(n_classes), size)
    means = table @ rng.normal(size=(8, n_features))
    means += unexplained * rng.normal(size=means.shape)
    return means[y] + 2 * rng.normal(size=(len(y), n_features)), y, table


@pytest.mark.parametrize("n_landmarks", [30, 12])
def test_the_regression_equals_refits_of_the_joint_gaussian(n_landmarks, monkeypatch):
    monkeypatch.setattr(prior, "MAX_LANDMARKS", n_landmarks)
    rng = np.random.default_rng(0)
    A, means, noise = rng.random((31, 3)), rng.normal(size=(30, 5)), 0.1 + rng.random(30)
    fit = prior.regress(A[:30], means, 1.0, noise)
    assert len(fit.landmarks) == n_landmarks
    to_landmarks = rbf_kernel(A, fit.landmarks, 1.0)
    joint = to_landmarks @ np.linalg.solve(
        rbf_kernel(fit.landmarks, fit.landmarks, 1.0), to_landmarks.T
    )
    np.fill_diagonal(joint, 1 + np.append(noise, 0))

    def conditional(c):
        rest = np.setdiff1d(range(30), c)
        weights = np.linalg.solve(joint[np.ix_(rest, rest)], joint[rest, c])
        return weights @ means[rest], joint[c, c] - weights @ joint[rest, c]

    predicted, variances = map(np.array, zip(*map(conditional, range(31)), strict=True))
    assert_allclose(fit.errors, means - predicted[:30], atol=1e-3)
    assert_allclose(fit.variances, variances[:30], atol=1e-3)
    assert_allclose(to_landmarks[30] @ fit.coefficients, predicted[30], atol=1e-3)
    assert 1 - np.sum((to_landmarks[30] @ fit.factor) ** 2) == pytest.approx(
        variances[30], abs=1e-3
    )


@pytest.mark.parametrize("shape", [(9, 14), (14, 5), (30, 25)])
def test_the_update_and_the_damping_equal_dense_solves(shape, monkeypatch):
    monkeypatch.setattr(prior, "MAX_LANDMARKS", 20)
    rng, identity = np.random.default_rng(0), np.eye(shape[1])
    errors, ridges = rng.normal(size=shape), rng.random(shape[0])
    covariance = ErrorCovariance.of(errors, rng.random(shape[0]))
    weights = covariance.weights
    R = errors.T * weights @ errors
    for c, found in enumerate(covariance.solve(errors, 0.2, ridges)):
        others = R - weights[c] * np.outer(errors[c], errors[c])
        assert_allclose(found, np.linalg.solve(0.2 * others + ridges[c] * identity, errors[c]))
    flattened = fractional_matrix_power(R, 0.5).real * np.sqrt(np.trace(R) / min(*shape, 20))
    damping = covariance.damping(0.7, 0.5)
    expected = fractional_matrix_power(identity + 0.7 * flattened, -0.5)
    assert_allclose(identity - damping.T @ damping, expected, atol=1e-6)


@pytest.mark.parametrize("tune", [False, True])
def test_each_further_picture_helps_its_class_and_spares_the_others(tune):
    X, y, table = world(120, 60, unexplained=0.9)
    ranks, found = np.arange(len(y)) // 120, []
    for k in (0, 1, 2, 5):
        rows = (ranks < 30) & (y < 70) | (ranks < k) & (y >= 95)
        arguments = X[rows], y[rows], table
        model = zsl.make_model()
        model = zsl.tune(model, *arguments).model if tune else model.fit(*arguments)
        right = model.predict(X[ranks >= 30]) == y[ranks >= 30]
        given = y[ranks >= 30] >= 95
        found.append([100 * right[given].mean(), 100 * right[~given].mean()])
    given, others = np.transpose(found)
    assert (np.diff(given) > 0).all()
    assert (others > others[0] - 2).all()


@pytest.mark.parametrize("k", [1, 3])
def test_a_description_and_pictures_beat_either_alone(k):
    X, y, table = world()
    tested, rows = (y >= 40) & (np.arange(len(y)) >= 300), (y < 40) | (np.arange(len(y)) < 60 * k)

    def accuracy(rows, **settings):
        model = zsl.make_model(**settings).fit(X[rows], y[rows], table)
        return np.mean(model.predict(X[tested], table[40:]) + 40 == y[tested])

    assert accuracy(rows) > max(accuracy(y < 40), accuracy(rows, noise_weight=0.0)) + 0.02


def test_classes_of_one_picture_hardly_move_the_centre():
    X, y, table = world()

    def centre(rows):
        return zsl.make_model(preprocess=None).fit(X[rows], y[rows], table).centre_

    moved = centre((y < 40) | (np.arange(len(y)) < 60)) - centre(y < 40)
    assert np.linalg.norm(moved) < 0.05 * np.linalg.norm(X[40:60].mean(axis=0) - centre(y < 40))


@pytest.mark.parametrize("size", [8, 100])
def test_the_kernel_measures_noise_against_the_spread_of_the_true_means(size, monkeypatch):
    penalties = []

    def regress(*arguments):
        penalties.append(arguments[-1])
        return prior.regress(*arguments)

    monkeypatch.setattr("zsl.methods.default.kernelmeans.regress", regress)
    model = zsl.make_model(preprocess=None).fit(*world(size=size))
    noise, spread = 2**2 / size, 8 / 12 + 0.5**2  # of one feature in `world`
    penalty, weight = model.gamma * model.ridge, model.regression_noise * model.noise_weight
    expected = weight * noise / spread * (penalty + 1 - np.exp(-2 * model.gamma))
    assert_allclose(penalties[0] - penalty, expected, rtol=0.1)


def test_the_noise_is_that_of_images_which_the_fit_never_saw():
    X, y, table = world(20, 30, 200)
    train = Training(LabelledFeatures.of(X[:300], y[:300], table), "soft")
    fresh = train.feature_map(X[300:]).reshape(15, 20, -1).var(axis=0, ddof=1).sum(axis=1).mean()
    assert train.noise == pytest.approx(fresh, rel=0.1)


@pytest.mark.parametrize("n_large", [0, 1, 5])
def test_classes_of_one_picture_can_be_tuned(n_large):
    X, y, table = world()
    rows = (y < n_large) | (np.arange(len(y)) < 50)
    tuned = zsl.tune(zsl.make_model(), X[rows], y[rows], table).model
    plain = zsl.make_model().fit(X[rows], y[rows], table)
    assert tuned.score(X[~rows], y[~rows]) > plain.score(X[~rows], y[~rows]) - 0.03 > 0.1


def test_wins_give_the_accuracies_of_each_offset():
    rng = np.random.default_rng(0)
    y, shares = np.repeat(np.arange(7), 30), np.array([1, 0.1, 0, 1, 0.5, 0, 0.1])
    scores = rng.normal(size=(len(y), 7)) + np.eye(7)[y]
    wins, offsets = OffsetRanges.of_blocks(np.split(scores, 3), y, shares), np.linspace(-3, 3, 13)
    for seen in (True, False):
        side = (shares[y] > 0) == seen
        answers = [(scores[side] - offset * shares).argmax(axis=1) for offset in offsets]
        expected = [per_class_accuracy(y[side], found) for found in answers]
        assert_allclose(wins.accuracy(offsets, seen), expected, atol=1e-9)


def test_too_many_classes_are_refused_before_any_fit(monkeypatch):
    X, y, table = world(10_001, 1, 2)
    monkeypatch.setattr("zsl.protocol.tuning.make_folds", None)
    for fit in (zsl.make_model().fit, lambda *data: zsl.tune(zsl.make_model(), *data)):
        with pytest.raises(ValueError, match="up to 10,000 training classes; got 10,001"):
            fit(X, y, table)


@pytest.mark.parametrize("name", ["kernelmeans", "eszsl"])
@pytest.mark.parametrize("recipe", ["soft", "standard", None])
def test_wide_features_give_the_scores_of_the_dense_route(name, recipe, monkeypatch, tmp_path):
    X, y, table = world(12, 5, 150)
    X[:, 3] = 7
    dense = zsl.make_model(name, preprocess=recipe).fit(X[y < 9], y[y < 9], table)
    monkeypatch.setattr("zsl.core.labelled._WIDE", 0)
    zsl.save(zsl.make_model(name, preprocess=recipe).fit(X[y < 9], y[y < 9], table), tmp_path / "m")
    wide, scores = zsl.load(tmp_path / "m"), dense.decision_function(X)
    assert recipe != "soft" or wide.feature_map_.span.shape == (45, 150)
    assert_allclose(wide.decision_function(X), scores, atol=1e-3 * np.abs(scores).max())
    assert_array_equal(wide.predict(X), scores.argmax(axis=1))


def test_the_widest_features_need_no_square_matrix():
    X, y, table = world(12, 5, 16_384)
    tracemalloc.start()
    zsl.make_model().fit(X, y, table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("row", [0, 1, 299])
def test_a_stray_negative_value_changes_nothing_wherever_it_is(row):
    X, y, table = world(10)
    X = np.maximum(X, 0)
    clean = zsl.make_model().fit(X, y, table).decision_function(X)
    X[row, X[row].argmin()] = -1e-6
    assert_allclose(zsl.make_model().fit(X, y, table).decision_function(X), clean, atol=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["kernelmeans", "aoac"])
def test_a_column_that_only_new_classes_vary_in_has_no_effect(name):
    X, y, table = world(20)

    def scores(value):
        features = np.column_stack([X, np.where(y < 15, 3, value)])
        described = np.column_stack([table, np.where(np.arange(20) < 15, 3, value)])
        model = zsl.make_model(name).fit(features[y < 15], y[y < 15], described)
        return model.decision_function(features)

    assert_allclose(scores(900), scores(3), atol=1e-5)
