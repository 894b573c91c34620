"""Tell features that are grossly unlike the training features, whatever the method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from zsl.core.linalg import unit_rows

_MAX_DIRECTIONS, _N_FOLDS = 48, 4
# A limit lies this many standard deviations from the mean, and beyond all but the oddest rows.
_DEVIATIONS, _ODDEST = 3.0, 0.002
# An encoder may give all its vectors one length, so a length may always be off by this factor.
_LENGTH_SLACK = 1.4
# With this few rows, mean + 3 deviations is so high that no row exceeds it. The limit is then the
# oddest held-out row, which one ordinary row in n + 1 exceeds.
_FEW_ROWS = range(20, 61)
# Smaller shares of a squared length are rounding error in float32.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Familiarity:
    """The usual lengths of feature vectors, and the directions that they mostly lie in.

    Attributes
    ----------
    basis : (r, d) orthonormal rows
    max_outside : float
        The largest usual share of a squared length that lies outside the basis.
    lengths : (float, float)
    """

    basis: np.ndarray
    max_outside: float
    lengths: tuple[float, float]

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Familiarity":
        """Learn from a sample. Each class is measured against a basis that it took no part in."""
        unit = unit_rows(X.astype(np.float64)).astype(np.float32)
        folds = np.unique(y, return_inverse=True)[1] % _N_FOLDS
        shares = [_outside(unit[folds == f], _basis(unit[folds != f])) for f in np.unique(folds)]
        # Log-odds are nearer to normal than shares, which crowd against 0 or 1.
        outside = np.concatenate(shares)
        limit = expit(_limits(logit(outside))[1])
        if len(outside) in _FEW_ROWS:
            limit = outside.max()
        lengths = _lengths(X)
        logs = np.log(lengths[lengths > 0]) if lengths.any() else np.zeros(1)
        low, high = map(float, np.exp(_limits(logs, np.log(_LENGTH_SLACK))))
        low = 0.0 if np.mean(lengths == 0) > _ODDEST else low
        return cls(_basis(unit), float(limit), (low, high))

    def flags(self, X: np.ndarray) -> np.ndarray:
        """Mark the rows that have an odd length, or lie unusually far outside the basis."""
        outside = _outside(X, self.basis) > self.max_outside * (1 + _ROUNDING)
        lengths = _lengths(X)
        return outside | (lengths < self.lengths[0]) | (lengths > self.lengths[1])


def _lengths(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.result_type(X, np.float32)), dtype=float)


def _basis(X: np.ndarray) -> np.ndarray:
    """Approximate the leading right singular vectors, by subspace iteration."""
    size = max(1, min(_MAX_DIRECTIONS, X.shape[1] // 2, len(X)))
    mixtures = np.random.default_rng(0).standard_normal((len(X), size), np.float32)
    for _ in range(2):
        mixtures = np.linalg.qr(X @ (X.T @ mixtures))[0]
    return np.ascontiguousarray(np.linalg.qr(X.T @ mixtures)[0].T)


def _outside(X: np.ndarray, basis: np.ndarray) -> np.ndarray:
    inside = (_lengths(X @ basis.T) / np.maximum(_lengths(X), 1e-300)) ** 2
    return np.clip(1 - inside, _ROUNDING, 1 - _ROUNDING)


def _limits(values: np.ndarray, least_reach: float = 0.0) -> tuple[float, float]:
    # A small sample says little of the tails, so its limits are wider.
    reach = max(_DEVIATIONS * (1 + 10 / len(values)) * values.std(), least_reach)
    low, high = np.quantile(values, [_ODDEST, 1 - _ODDEST])
    return min(values.mean() - reach, low), max(values.mean() + reach, high)
