"""Whiten by the within-class covariance, through the smaller of its two Gram matrices."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from zsl.core.linalg import checked
from zsl.core.sums import ClassRows, ClassSums
from zsl.core.threads import one_thread


class Whitening(NamedTuple):
    """A multiple of the shrunk covariance's inverse factor, and the variance that it leaves.

    The factor is ``scale``, an upper triangular matrix, or else ``diag(scale) (I - U' S U)`` with
    U the ``span`` and S the ``mixing``. ``freedom`` counts the directions that it has fitted.
    """

    scale: np.ndarray
    variance: float
    freedom: float
    span: np.ndarray | None = None
    mixing: np.ndarray | None = None


def whitening(sums: ClassSums | ClassRows, shrinkage: float, varies: np.ndarray) -> Whitening:
    """Shrink toward a sphere, and factorise. Only the features that ``varies`` marks are kept."""
    # With one image a class there is no within-class spread, and only this floor remains.
    variances = np.maximum(sums.squares - np.sum(sums.between**2, axis=0), 1e-6 * sums.squares)
    # A feature in far larger units than the rest must not set the size of the sphere.
    sphere = np.minimum(variances, 100 * np.median(variances[varies])).mean()
    # The second term keeps a float32 factorisation stable, whatever the features.
    ridge = sphere * shrinkage / (1 - shrinkage) + 1e-4 * variances
    if isinstance(sums, ClassRows):
        return _by_rows(sums, varies / np.sqrt(ridge))
    shrunk, size = sums.within, len(ridge)
    shrunk.flat[:: size + 1] += ridge
    unit = np.sqrt(np.diag(shrunk).mean())  # keeps any scale of feature within float32's range
    scaled = np.multiply(shrunk, unit**-2, out=np.empty(shrunk.shape, np.float32))
    with one_thread(size <= 2048):
        [factor] = checked(lapack.spotrf, scaled.T, lower=1, overwrite_a=1)
        inverse = checked(lapack.strtri, factor, lower=1, overwrite_c=1)[0].T
    within = max(size - ridge / unit**2 @ np.einsum("ij,ij->i", inverse, inverse), 0)
    inverse[~varies] = 0
    between = np.sum(((sums.between / unit).astype(np.float32) @ inverse) ** 2)
    return Whitening(inverse, unit**2 * (within + between) / sums.counts.sum(), within)


def _by_rows(sums: ClassRows, scale: np.ndarray) -> Whitening:
    # With L L' = I + U U', the matrix F = I - U' inv(L') inv(L + I) U has F F' = inv(I + U'U).
    span = sums.deviations * scale.astype(np.float32)
    identity = np.eye(len(span))
    factor = cholesky(span @ span.T + identity, lower=True)
    inverse = solve_triangular(factor, identity, lower=True)
    mixing = solve_triangular(factor + identity, inverse, lower=True, trans="T").T
    within, between = max(len(span) - np.sum(inverse**2), 0), sums.between * scale
    removed = np.sum((inverse @ (span @ between.T.astype(np.float32))) ** 2)
    variance = (within + np.sum(between**2) - removed) / sums.counts.sum()
    return Whitening(scale, variance, within, span, mixing.astype(np.float32))
