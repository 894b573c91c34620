"""The directions in which descriptions mislead: the covariance of the leave-one-out errors."""

from typing import NamedTuple

import numpy as np

from zsl.core.linalg import range_of
from zsl.methods.default import prior


class ErrorCovariance(NamedTuple):
    """R = sum_c w_c e_c e_c', by its non-zero eigenvalues, their rows, and the w, of sum 1."""

    variances: np.ndarray
    directions: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, errors: np.ndarray, weights: np.ndarray) -> "ErrorCovariance":
        """Average the classes of the greatest ``weights``, by the smaller of the two Grams."""
        used = np.argsort(-weights, kind="stable")[: prior.MAX_LANDMARKS]
        shares = np.zeros(len(weights))
        shares[used] = weights[used] / weights[used].sum()
        rows = np.sqrt(shares[used])[:, None] * errors[used]
        if len(rows) > rows.shape[1]:
            variances, vectors = range_of(rows.T @ rows)
            return cls(variances, vectors.T, shares)
        variances, vectors = range_of(rows @ rows.T)
        return cls(variances, (vectors / np.sqrt(variances)).T @ rows, shares)

    def damping(self, weight: float, flattening: float) -> np.ndarray:
        """Return D with I - D'D = (I + weight R^(1 - f) r^f)^(-1/2), r the mean eigenvalue."""
        mean = self.variances.sum() / max(1, len(self.variances))
        flattened = self.variances ** (1 - flattening) * mean**flattening
        return np.sqrt(1 - (1 + weight * flattened) ** -0.5)[:, None] * self.directions

    def solve(self, errors: np.ndarray, share: float, ridges: np.ndarray) -> np.ndarray:
        """Return inv(share (R - w_c e_c e_c') + ridge_c I) e_c for each class c."""
        along = errors @ self.directions.T
        along *= share * self.variances / (share * self.variances + ridges[:, None])
        solved = (errors - along @ self.directions) / ridges[:, None]
        # Sherman-Morrison: inv(B - u e e') e = inv(B) e / (1 - u e' inv(B) e).
        return solved / (1 - share * self.weights * np.einsum("ij,ij->i", errors, solved))[:, None]
