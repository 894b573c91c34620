import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from zsl.core.linalg import ReducedGram
from zsl.core.sums import ClassSums


@given(st.lists(st.integers(1, 39), max_size=5, unique=True), st.sampled_from([0, 1e6]))
def test_sums_do_not_depend_on_sharding_or_origin(cuts, origin):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 4)), rng.permutation(np.arange(40) % 3)
    shards = zip(np.split(X + origin, sorted(cuts)), np.split(y, sorted(cuts)), strict=True)
    sums = ClassSums.of(shards, 3)
    means = np.array([X[y == c].mean(axis=0) for c in range(3)])
    assert_allclose(sums.means - origin, means, atol=1e-8)
    assert_allclose(sums.scatter, 39 * np.cov(X.T), atol=1e-6)
    assert_allclose(sums.within, (X - means[y]).T @ (X - means[y]), atol=1e-6)


def test_merging_changes_no_shard():
    rng = np.random.default_rng(0)
    shards = [ClassSums.of([(rng.normal(size=(5, 3)), np.zeros(5, int))], 1) for _ in range(3)]
    assert_allclose(ClassSums.merge(shards).scatter, ClassSums.merge(shards).scatter)


@pytest.mark.parametrize("diagonalise", [False, True])
@pytest.mark.parametrize("size", [1, 2, 3, 150])
def test_reduced_gram_multiplies_and_solves(size, diagonalise):
    rng = np.random.default_rng(0)
    X, rows, shifts = rng.normal(size=(400, size)), rng.normal(size=(3, size)), np.array([0, 1, 90])
    gram = ReducedGram.of(X.T @ X, diagonalise)
    rotated = gram.rotate(rows)
    assert_allclose(gram.unrotate(gram.times(rotated)), rows @ X.T @ X)
    assert_allclose(gram.rotate(rows.astype(np.float32)), rotated, atol=1e-4)
    solved = gram.unrotate(gram.solve(shifts, rotated))
    assert_allclose(solved @ X.T @ X + shifts[:, None] * solved, rows)


@pytest.mark.parametrize("ridge", [1e-14, 0.01])
def test_a_ridge_solves_a_singular_gram_however_small(ridge):
    X = np.random.default_rng(0).normal(size=(10, 30))
    gram = ReducedGram.of(X.T @ X, ridge=ridge)
    solved = gram.unrotate(gram.solve(np.full(10, ridge), gram.rotate(X)))
    assert_allclose(solved, np.linalg.solve(X @ X.T + ridge * np.eye(10), X), atol=1e-9)
