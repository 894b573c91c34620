"""The default method's Gaussian model: a description gives a prior, and images update it.

Rows are classes. A class's observed mean is its true mean plus noise that falls with its number of
images, and true means follow a Gaussian process over descriptions.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from zsl.core.linalg import checked, range_of, rbf_kernel

#: With more classes than this, a sample of them spans the kernel and gives the errors' covariance.
#: Time and memory then grow in step with the number of classes.
MAX_LANDMARKS = 1000
#: The share of a prior's variance that is spread evenly over all directions.
ISOTROPIC_SHARE = 0.85


class Regression(NamedTuple):
    """Kernel ridge regression of class means on prototypes.

    With k a prototype's kernel row against ``landmarks``, the prediction is ``k @ coefficients``,
    and the kernel's variance falls from 1 by the squared length of ``k @ factor``. ``errors`` holds
    each class's mean less its prediction from the others, and ``variances`` that error's variance.
    """

    landmarks: np.ndarray
    coefficients: np.ndarray
    factor: np.ndarray
    errors: np.ndarray
    variances: np.ndarray


def sample_classes(n_classes: int, limit: int) -> np.ndarray:
    """Choose at most ``limit`` class numbers, the same ones every time."""
    return np.sort(np.random.default_rng(0).permutation(n_classes)[:limit])


def regress(
    prototypes: np.ndarray, means: np.ndarray, sharpness: float, penalties: np.ndarray
) -> Regression:
    """Fit ``means`` (C, d) with an RBF kernel and one penalty, a noise variance, for each class."""
    landmarks = prototypes[sample_classes(len(prototypes), MAX_LANDMARKS)]
    kernel = rbf_kernel(landmarks, landmarks, sharpness)
    if len(landmarks) == len(prototypes):
        factor = _inverse_factor(kernel + np.diag(penalties))
        inverse = factor @ factor.T
        coefficients, variances = inverse @ means, 1 / np.diag(inverse)
        errors = coefficients * variances[:, None]
        return Regression(landmarks, coefficients, factor, errors, variances)

    # The landmarks give each class features. What these miss of its kernel counts as its noise.
    identity = np.eye(len(kernel))
    to_features = _inverse_factor(kernel + 1e-4 * penalties.min() * identity)
    features = rbf_kernel(prototypes, landmarks, sharpness) @ to_features
    noise = penalties + np.maximum(1 - np.einsum("ij,ij->i", features, features), 0)
    spread = np.sqrt(noise)[:, None]
    features /= spread
    to_orthogonal = _inverse_factor(features.T @ features + identity)
    features = features @ to_orthogonal
    weights = features.T @ (means / spread)
    unexplained = 1 - np.einsum("ij,ij->i", features, features)
    errors = (means - spread * (features @ weights)) / unexplained[:, None]
    explained = (1 + 1e-12) * identity - to_orthogonal @ to_orthogonal.T
    factor = to_features @ np.linalg.cholesky(explained)
    coefficients = to_features @ (to_orthogonal @ weights)
    return Regression(landmarks, coefficients, factor, errors, noise / unexplained)


def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """Return the upper triangular F with F F' = inv(matrix)."""
    return checked(lapack.dtrtri, checked(lapack.dpotrf, matrix)[0], overwrite_c=1)[0]


class ErrorCovariance(NamedTuple):
    """R = sum of w e e' over the classes' errors e, by its non-zero eigenvalues and their rows."""

    variances: np.ndarray
    directions: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, errors: np.ndarray, weights: np.ndarray) -> "ErrorCovariance":
        """Average the classes of the greatest ``weights``, by the smaller of the two Grams."""
        used = np.argsort(-weights, kind="stable")[:MAX_LANDMARKS]
        shares = np.zeros(len(weights))
        shares[used] = weights[used] / weights[used].sum()
        rows = np.sqrt(shares[used])[:, None] * errors[used]
        if len(rows) > rows.shape[1]:
            variances, vectors = range_of(rows.T @ rows)
            return cls(variances, vectors.T, shares)
        variances, vectors = range_of(rows @ rows.T)
        return cls(variances, (vectors / np.sqrt(variances)).T @ rows, shares)

    def damping(self, weight: float) -> np.ndarray:
        """Return D (r, d) with I - D'D = (I + weight R)^(-1/2), after R is flattened.

        R rests on few classes, so each eigenvalue is replaced by its geometric mean with their
        average.
        """
        flattened = np.sqrt(self.variances * self.variances.sum() / max(1, len(self.variances)))
        return np.sqrt(1 - (1 + weight * flattened) ** -0.5)[:, None] * self.directions

    def noise_in(self, errors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Return the part of each error that is expected to be noise: s (P + s I)^-1 e.

        s is the class's entry of ``noise``. The prior covariance P is R without the class's own
        error, shrunk toward a sphere.
        """
        shaped = 1 - ISOTROPIC_SHARE
        sphere = ISOTROPIC_SHARE * self.variances.sum() / errors.shape[1] + noise
        along = errors @ self.directions.T
        along *= shaped * self.variances / (shaped * self.variances + sphere[:, None])
        solved = (errors - along @ self.directions) / sphere[:, None]
        # By Sherman and Morrison's formula, taking a class's own error out of R only rescales this.
        own = shaped * self.weights * np.einsum("ij,ij->i", errors, solved)
        return solved * (noise / (1 - own))[:, None]


def signal_share(rows: np.ndarray, noise: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the rows' weighted mean squared length, and the share of it that is not ``noise``."""
    total = max(float(np.average(np.einsum("ij,ij->i", rows, rows), weights=weights)), 1e-300)
    return total, max(1 - min(float(np.average(noise, weights=weights)), total) / total, 0.1)
