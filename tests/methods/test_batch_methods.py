"""SMS and DSR: their reconstructed objectives, and what being transductive entails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import zsl
from zsl.core.scoring import plain_scores
from zsl.methods.transductive.dsr import SOFTNESS, propagate

each_batch_method = pytest.mark.parametrize("name", ["sms", "dsr"])


@pytest.mark.parametrize("n_seen", [0, 2])
def test_sms_alternates_least_squares_written_out_with_relabelling(n_seen, uneven):
    X, y, seen, unseen = uneven
    A, batch = np.vstack([seen, unseen]), np.random.default_rng(1).normal(size=(40, 9))
    columns = np.array([8, *range(n_seen), 9, 7])

    def scores(images, labels, weights, A_fit):
        """Solve for V with gamma = 4 and lambda1 = 0.25, as one stacked regression."""
        images, targets = images * weights, np.eye(len(A_fit))[labels] * weights
        left, right = np.vstack([images, 2 * np.eye(9)]), np.vstack([A_fit, np.eye(5) / 2])
        padded = np.pad(targets, [(0, 9), (0, 5)])
        V = np.linalg.lstsq(np.kron(left, right), padded.ravel(), rcond=None)[0].reshape(9, 5)
        return batch @ V @ A[columns].T

    first = expected = scores(X, y, 1, seen)
    weights = np.append(np.ones(len(X)), np.full(len(batch), 3))[:, None]
    for _ in range(10):
        labels = np.append(y, columns[expected.argmax(axis=1)])
        expected = scores(np.vstack([X, batch]), labels, weights, A)
    assert (first.argmax(axis=1) != expected.argmax(axis=1)).any()
    model = zsl.make_model("sms", preprocess=None, alpha=9.0, gamma=4.0, lambda1=0.25)
    assert_allclose(model.fit(X, y, seen).decision_function(batch, A[columns]), expected, atol=1e-4)


def test_dsr_alternates_a_generic_solver_with_ridge_regression(uneven):
    X, y, seen, unseen = uneven
    X, y, batch, floor = X[::4] - 1, y[::4], X[1::8] - 1, seen.min(axis=0)

    def components(images, codes):
        design = np.vstack([codes, np.sqrt(0.1 * len(X)) * np.eye(5)])
        return np.linalg.lstsq(design, np.pad(images, [(0, 5), (0, 0)]), rcond=None)[0]

    def code(x, B, label=None):
        def objective(z):
            value = np.sum((x - z @ B) ** 2) + 0.3 * z @ z + 0.2 * np.abs(z - floor).sum()
            if label is None:
                return value
            distances = np.sum((z - seen) ** 2, axis=1)
            violations = (np.arange(7) != label) + distances[label] - distances
            return value + 2 * SOFTNESS * logsumexp(violations / SOFTNESS)

        return minimize(objective, floor + 1, bounds=[(low, None) for low in floor], tol=1e-12).x

    B = components(X, seen[y])
    Z = np.array([code(x, B, label) for x, label in zip(X, y, strict=True)])
    assert np.isclose(Z, floor).any()
    B = components(X, Z)
    B = components(np.vstack([X, batch]), np.vstack([Z, [code(x, B) for x in batch]]))
    codes = np.array([code(x, B) for x in batch])
    expected = propagate(1 - cdist(codes, unseen, "cosine"), codes, 3, 0.5)
    weights = {"alignment": 2.0, "penalty": 0.1, "ridge": 0.3, "sparsity": 0.2, "spread": 0.5}
    model = zsl.make_model(
        "dsr", preprocess=None, n_neighbours=3, n_rounds=1, n_steps=400, **weights
    )
    assert_allclose(model.fit(X, y, seen).decision_function(batch, unseen), expected, atol=1e-3)


def test_propagation_solves_the_dense_system():
    codes, scores = np.random.default_rng(0).normal(size=(2, 30, 4))
    squares = 2 * cdist(codes, codes, "cosine")
    near = np.isin(squares.argsort(axis=1).argsort(axis=1), [1, 2, 3])
    graph = np.exp(-squares / squares[near].mean()) * (near | near.T)
    graph /= np.sqrt(np.outer(graph.sum(axis=1), graph.sum(axis=1)))
    expected = 0.2 * np.linalg.solve(np.eye(30) - 0.8 * graph, scores)
    assert_allclose(propagate(scores, codes, 3, 0.8), expected, atol=1e-3)


@each_batch_method
def test_the_whole_batch_is_seen_at_once_in_any_order(name, training, monkeypatch):
    X, _, table = training
    model = zsl.make_model(name).fit(*training)
    whole = model.decision_function(X, table)
    assert np.abs(model.decision_function(X[:20], table) - whole[:20]).max() > 1e-3
    assert model.predict(X[:1], table).shape == (1,)
    monkeypatch.setattr("zsl.core.arrays.CHUNK_SIZE", 1000)
    rows = np.arange(len(X))[::-1]
    for [scores] in model.score_chunks(X, table, rows), plain_scores(model, X, table, rows, True):
        assert_allclose(scores[::-1], whole, atol=1e-4)


@each_batch_method
def test_results_say_that_they_are_transductive(name, toy):
    result = zsl.evaluate(zsl.make_model(name), toy)
    assert result.to_dict()["transductive"] is True
    assert "(transductive)" in repr(result)


@each_batch_method
def test_a_batch_past_the_limit_is_refused(name, training):
    with pytest.raises(ValueError, match="up to 50,000 of these images at once; got 50,001"):
        zsl.make_model(name).fit(*training).predict(np.zeros((50_001, 20)))
