"""Each NumPy comparator against an independent statement of its objective."""

from importlib import import_module

import numpy as np
import pytest
from scipy.linalg import block_diag, eigh
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.svm import LinearSVC

import zsl
from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.methods import METHODS, method_name, solvers
from zsl.methods.comparators.eszsl import sparse_codes

RANKING = ("ale", "sje", "devise")
COMPARATORS = (*RANKING, "rkt", "sync", "sple", "conse")


def problem(k=5):
    """Uneven classes and features off centre, so that no term cancels by luck."""
    rng = np.random.default_rng(0)
    prototypes = rng.random((10, k))
    prototypes /= np.linalg.norm(prototypes, axis=1, keepdims=True)
    y = np.repeat(np.arange(7), np.arange(6, 13))
    X = prototypes[y] @ rng.normal(size=(k, 9)) * 3 + rng.normal(1, 0.5, (len(y), 9))
    return X, y, prototypes[:7], prototypes[7:]


def fitted(name, k=5, **settings):
    return zsl.make_model(name, preprocess=None, **settings).fit(*problem(k)[:3])


def cosines(first, second):
    return 1 - cdist(first, second, "cosine")


def test_sparse_codes_are_the_lasso():
    _, _, seen, unseen = problem(k=12)
    lasso = Lasso(0.05 / 12, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(seen.T, unseen.T)
    assert (lasso.coef_ == 0).any()
    np.testing.assert_allclose(sparse_codes(unseen, seen, 0.05), lasso.coef_, atol=3e-3)


@pytest.mark.parametrize("fit_on", ["both", "virtual"])
def test_rkt_is_eszsl_with_virtual_images_written_out(fit_on):
    X, y, seen, unseen = problem()
    means = np.array([X[y == c].mean(axis=0) for c in range(7)])
    virtual_y = np.repeat(range(3), 4)
    virtual = (sparse_codes(unseen, seen, 0.05) @ means)[virtual_y]
    images, labels, A = (X, y, seen) if fit_on == "both" else (virtual, virtual_y, unseen)
    pool = np.vstack([X, virtual]) if fit_on == "both" else virtual
    V = np.linalg.inv(pool.T @ pool + 2 * np.eye(9)) @ images.T @ A[labels]
    V = V @ np.linalg.inv(A.T @ A + 0.3 * np.eye(5))
    model = fitted("rkt", gamma=2, lambda1=0.3, sparsity=0.05, n_virtual=4, fit_on=fit_on)
    np.testing.assert_allclose(model.decision_function(X, unseen), X @ V @ unseen.T, atol=1e-8)


def test_sync_mixes_one_versus_other_svms(monkeypatch):
    monkeypatch.setattr(solvers, "_TOLERANCE", 0)
    X, y, seen, unseen = problem()
    cost = 1 / (0.01 * np.sum(X**2))
    W = LinearSVC(C=cost, fit_intercept=False, dual=False, tol=1e-10).fit(X, y).coef_
    R_seen, R_unseen = (np.exp(-2 * cdist(A, seen, "sqeuclidean")) for A in (seen, unseen))
    R_seen, R_unseen = (R / R.sum(axis=1, keepdims=True) for R in (R_seen, R_unseen))
    model = fitted("sync", penalty=0.01, sharpness=2, max_iter=500)
    np.testing.assert_allclose(model.embed_classes(seen), W, atol=1e-3)
    expected = X @ (R_unseen @ np.linalg.solve(R_seen, W)).T
    np.testing.assert_allclose(model.decision_function(X, unseen), expected, atol=1e-2)


@pytest.mark.parametrize("top", [2, None])
def test_conse_mixes_prototypes_by_logistic_regression(top, monkeypatch):
    monkeypatch.setattr(solvers, "_TOLERANCE", 0)
    X, y, seen, unseen = problem()
    oracle = LogisticRegression(C=1 / (0.001 * np.sum(X**2)), fit_intercept=False, tol=1e-10)
    p = oracle.fit(X, y).predict_proba(X)
    p[np.argsort(np.argsort(-p)) >= (top or 7)] = 0
    model = fitted("conse", penalty=0.001, top=top, max_iter=500)
    mixed = p @ seen / p.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.transform(X), mixed, atol=1e-3)
    np.testing.assert_allclose(
        model.decision_function(X, unseen), cosines(mixed, unseen), atol=1e-3
    )


def test_sple_solves_the_eigenproblem_over_all_images():
    X, y, seen, unseen = problem()
    X = X / np.sqrt(np.mean(np.sum(X**2, axis=1)))
    K, K_unseen = (np.exp(-3 * cdist(A, seen, "sqeuclidean")) for A in (seen, unseen))
    members = np.eye(7)[y] / np.bincount(y)
    pairs, links = np.vstack([members, -np.eye(7)]), members @ members.T
    laplacian = block_diag(2 * (np.diag(links.sum(axis=1)) - links), np.zeros((7, 7)))
    T, size = block_diag(X.T, K), len(y) + 7
    cost = T @ (pairs @ pairs.T + 0.4 * laplacian) @ T.T + 0.02 * np.eye(16)
    P = eigh(cost, T @ (np.eye(size) - 1 / size) @ T.T)[1][:, :7]
    model = fitted("sple", lambda1=0.02, lambda2=0.4, sharpness=3)
    expected = cosines(X @ P[:9], K_unseen @ P[9:])
    np.testing.assert_allclose(model.decision_function(X, unseen), expected, atol=1e-5)


def ranking_loss(name, scores, y):
    total = 0
    for row, own in zip(scores, y, strict=True):
        hinges = [1 + s - row[own] for c, s in enumerate(row) if c != own and 1 + s > row[own]]
        if hinges:
            harmonic = sum(1 / rank for rank in range(1, len(hinges) + 1))
            mean = np.mean(hinges)
            total += {"sje": max(hinges), "devise": mean, "ale": harmonic * mean}[name]
    return total


def numerical_gradient(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(function(at + s) - function(at - s)) / 2e-6 for s in steps], at.shape)


@pytest.mark.parametrize("name", RANKING)
def test_ranking_slopes_differentiate_the_loss(name):
    scores, y = np.random.default_rng(0).normal(size=(8, 5)), np.arange(8) % 5
    scores[0, 0] = 9  # an image with no violation
    expected = numerical_gradient(lambda s: ranking_loss(name, s, y), scores)
    np.testing.assert_allclose(zsl.make_model(name).slopes(scores, y), expected, atol=1e-6)


@pytest.mark.parametrize("k", [5, 12])
def test_ranking_trainer_averages_gradient_descent(k):
    X, y, seen, unseen = problem(k)
    rate, path = 0.05 / X.var(axis=0).sum() / seen.var(axis=0).sum(), [np.zeros((9, k))]
    for _ in range(2):
        slope = numerical_gradient(lambda W: ranking_loss("ale", X @ W @ seen.T, y), path[-1])
        path.append(path[-1] - rate * slope)
    model = fitted("ale", k, learning_rate=0.05, max_epochs=2, batch_size=len(X))
    W = (path[1] + 2 * path[2]) / 3
    np.testing.assert_allclose(model.projection_, W, atol=1e-4)
    np.testing.assert_allclose(
        model.decision_function(X, unseen), cosines(X @ W, unseen), atol=1e-4
    )


def test_ranking_checkpoints_equal_fresh_fits_and_follow_the_seed():
    base = zsl.make_model("sje", preprocess=None, batch_size=8)
    models = [clone(base).set_params(max_epochs=n, random_state=s) for n in (3, 1) for s in (0, 1)]
    path = list(
        base.fast_paths.learn_all(prepare(base, LabelledFeatures.of(*problem()[:3])), models)
    )
    assert len({model.projection_.tobytes() for model in path}) == 4
    for model in path:
        np.testing.assert_array_equal(
            model.projection_, clone(model).fit(*problem()[:3]).projection_
        )


@pytest.mark.parametrize("name", [*RANKING, "sync", "sple", "conse"])
def test_settings_mean_the_same_at_any_scale(name):
    X, y, seen, unseen = problem()
    scaled = zsl.make_model(name, preprocess=None).fit(1024 * X, y, seen)
    expected = fitted(name).decision_function(X, unseen)
    np.testing.assert_allclose(scaled.decision_function(1024 * X, unseen), expected, atol=1e-4)


@pytest.mark.parametrize("name", COMPARATORS)
def test_defaults_are_no_weak_baseline(name):
    assert zsl.evaluate(zsl.make_model(name), zsl.load_dataset("glyphs"), validation=True).zsl > 65


@pytest.mark.parametrize("name", METHODS)
def test_each_method_is_imported_by_its_own_name_wherever_it_lives(name):
    kind = getattr(import_module(f"zsl.methods.{name}"), METHODS[name])
    assert method_name(kind()) == name
