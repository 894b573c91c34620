"""DAP, SSE, AMP and LAD against independent statements of their objectives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import zsl
from zsl.methods import solvers, sse
from zsl.methods.comparators.conse import absorption
from zsl.methods.comparators.solvers import mixtures


def fitted(name, uneven, **settings):
    return zsl.make_model(name, preprocess=None, **settings).fit(*uneven[:3])


def constrained(objective, start, *constraints, **options):
    """Minimise over a matrix with SciPy's general solver."""
    shaped = [{"type": t, "fun": lambda v, f=f: f(v.reshape(start.shape))} for t, f in constraints]
    found = minimize(
        lambda v: objective(v.reshape(start.shape)),
        start.ravel(),
        method="SLSQP",
        constraints=shaped,
        options={"ftol": 1e-11, "maxiter": 500},
        **options,
    )
    return found.x.reshape(start.shape)


def simplex_codes(prototypes, seen, ridge):
    return constrained(
        lambda Z: np.sum((prototypes - Z @ seen) ** 2) + ridge * np.sum(Z**2),
        np.full((len(prototypes), len(seen)), 1 / len(seen)),
        ("eq", lambda Z: Z.sum(axis=1) - 1),
        ("ineq", np.ravel),
    )


@pytest.mark.parametrize("classifier", ["logistic", "gaussian"])
def test_dap_multiplies_the_posteriors_of_scikit_learns_classifiers(
    classifier, uneven, monkeypatch
):
    monkeypatch.setattr(solvers, "_TOLERANCE", 0)
    X, y, seen, unseen = uneven
    square, expected = np.mean(np.sum(X**2, axis=1)), 0
    if classifier == "gaussian":
        inputs, oracle = X, GaussianNB(var_smoothing=1e-3 * X.var(0).mean() / X.var(0).max())
    else:
        inputs = np.column_stack([X, np.full(len(X), square**0.5)])
        oracle = LogisticRegression(C=1 / (0.01 * square * len(X)), fit_intercept=False, tol=1e-10)
    for known, new in zip(seen.T, unseen.T, strict=True):
        has, wanted = known > known.mean(), (new > known.mean()).astype(int)
        priors = np.array([1 - has.mean(), has.mean()])
        expected += (oracle.fit(inputs, has[y]).predict_log_proba(inputs) - np.log(priors))[
            :, wanted
        ]
    model = fitted("dap", uneven, classifier=classifier, penalty=0.01, max_iter=200)
    assert_allclose(model.decision_function(X, unseen), expected, atol=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_tuned_dap_tells_apart_classes_that_differ_only_in_spread(seed):
    rng = np.random.default_rng(seed)
    table = (rng.permutation(256)[:20, None] >> np.arange(8)) % 2
    y = np.repeat(np.arange(20), 60)
    X = rng.normal(size=(len(y), 32)) * (1 + 2 * np.repeat(table, 4, axis=1))[y]
    data = zsl.Dataset(X, y, table, y < 16, y >= 16)
    tuned = zsl.evaluate(zsl.make_model("dap"), data, tune=True)
    assert tuned.params["classifier"] == "gaussian"
    assert tuned.zsl > 85  # chance is 25
    assert zsl.evaluate(zsl.make_model("dap"), data, tune=True, pinned=["classifier"]).zsl < 40


@pytest.mark.parametrize("ridge", [0.01, 1.0])
def test_mixtures_solve_the_quadratic_programme(ridge, uneven):
    _, _, seen, unseen = uneven
    assert_allclose(mixtures(unseen, seen, ridge), simplex_codes(unseen, seen, ridge), atol=5e-3)


def test_sse_is_a_support_vector_machine_on_pairs_of_classes(uneven, monkeypatch):
    monkeypatch.setattr(sse, "_CACHED_CELLS", 40)  # several strips a class
    X, y, seen, unseen = uneven
    means = np.array([X[y == c].mean(axis=0) for c in range(7)])
    excess = np.maximum(X[:, None] - means, 0)
    features = np.einsum("cr,nrd->ncd", simplex_codes(seen, seen, 0.3), excess)
    pairs = [(own, rival) for own in range(7) for rival in range(7) if own != rival]
    rows = np.array([(features[y == a, a] - features[y == a, b]).mean(axis=0) for a, b in pairs])
    margins = np.array([1 - seen[a] @ seen[b] for a, b in pairs])
    # Dividing a row by its margin makes that 1. Half are mirrored, as the solver needs two labels.
    signs = np.resize([1, -1], len(rows))
    machine = LinearSVC(C=1 / (2 * 0.01 * np.sum(rows**2)), fit_intercept=False, tol=1e-10)
    machine.fit(rows * (signs / margins)[:, None], signs, sample_weight=margins**2)
    expected = excess @ machine.coef_[0] @ simplex_codes(unseen, seen, 0.3).T
    model = fitted("sse", uneven, gamma=0.3, penalty=0.01, max_iter=500)
    assert_allclose(model.decision_function(X, unseen), expected, atol=0.01 * np.ptp(expected))


def test_sse_refuses_too_many_classes(uneven, monkeypatch):
    monkeypatch.setattr(sse, "MAX_CELLS", 9 * 6**2)
    with pytest.raises(ValueError, match="up to 6 training classes of 9 features; got 7"):
        fitted("sse", uneven)


def test_amp_scores_where_simulated_walks_end(uneven):
    X, _, seen, unseen = uneven
    model = fitted("amp", uneven, seen_neighbours=2, new_neighbours=3, top=3, penalty=0.01)
    cosines, graph = 1 - cdist(np.vstack([seen, unseen]), seen, "cosine"), np.zeros((10, 10))
    for node in range(10):
        nearest = [other for other in np.argsort(-cosines[node]) if other != node]
        for other in nearest[: 2 if node < 7 else 3]:
            graph[node, other] = graph[other, node] = cosines[node, other]
    steps, rng = np.cumsum(graph / graph.sum(axis=1, keepdims=True), 1), np.random.default_rng(0)
    scores = model.decision_function(X, np.vstack([seen, unseen]))
    assert_allclose(model.decision_function(X, unseen), scores[:, 7:], atol=1e-6)
    for row in (0, 30, 60):
        odds = np.exp(X[row] @ model.weights_)
        odds[np.argsort(odds)[:-3]] = 0
        assert_allclose(scores[row, :7], odds / odds.sum(), atol=1e-5)
        at = rng.choice(7, 20_000, p=odds / odds.sum())
        while (walking := at < 7).any():
            at[walking] = (rng.random((walking.sum(), 1)) > steps[at[walking]]).sum(axis=1)
        assert_allclose(scores[row, 7:], np.bincount(at - 7) / len(at), atol=0.015)


def test_a_walk_that_can_reach_no_new_class_scores_nothing():
    seen = np.array([[1, 0.1, 0], [1, -0.1, 0], [0, 0.1, 1], [0, -0.1, 1]])
    model = zsl.make_model("amp", preprocess=None, seen_neighbours=1, new_neighbours=1)
    chances = model.fit(np.eye(4), range(4), seen).embed_classes(np.array([[1.0, 0, 0]]))
    assert_allclose(chances, [[1, 1, 0, 0]], atol=1e-6)


def test_lad_alternates_over_codes_written_out(uneven):
    X, y, seen, unseen = uneven
    Y, S, rng = np.eye(7)[y], seen[y], np.random.default_rng(0)
    starts = [rng.standard_normal(shape, np.float32) for shape in [(3, 9), (5, 3), (3, 7)]]
    D, W, U = (start / np.linalg.norm(start, axis=1, keepdims=True) for start in starts)

    def bounded(inputs, targets, start):
        return constrained(
            lambda B: np.mean((targets - inputs @ B) ** 2),
            start.astype(float),
            ("ineq", lambda B: 1 - np.sum(B**2, axis=1)),
        )

    for _ in range(2):  # with alpha = 4 and beta = 9
        design, targets = np.hstack([D, 2 * np.eye(3), 3 * U]), np.hstack([X, 2 * S @ W, 3 * Y])
        Z = np.linalg.lstsq(design.T, targets.T, rcond=None)[0].T
        D, W, U = bounded(Z, X, D), bounded(S, Z, W), bounded(Z, Y, U)
    codes = Ridge(0.5, fit_intercept=False).fit(D.T, X.T).coef_
    classes = np.hstack([unseen @ W, simplex_codes(unseen, seen, 0.01)])
    expected = 1 - cdist(np.hstack([codes, codes @ U]), classes, "cosine")
    settings = {"alpha": 4.0, "beta": 9.0, "gamma": 0.5, "latent_size": 3, "match_in": "both"}
    model = fitted("lad", uneven, n_rounds=2, n_steps=500, **settings)
    assert_allclose(model.decision_function(X, unseen), expected, atol=5e-3)


def test_rounding_does_not_choose_among_equally_near_classes():
    seen, new = np.eye(6) + 1, np.ones((2, 6)) + [[0] * 6, [1, 1, 1, 0, 0, 0]]
    jitter = 1e-14 * np.random.default_rng(0).normal(size=seen.shape)
    assert np.allclose(absorption(seen + jitter, new, 2, 2), absorption(seen, new, 2, 2))
