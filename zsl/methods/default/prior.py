"""The prior of a class's mean: a Gaussian process over prototypes, with an RBF kernel K."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from zsl.core.linalg import checked, rbf_kernel, squared_distances
from zsl.core.training import Training

#: At most this many classes enter a square matrix, so that time and memory grow linearly.
MAX_LANDMARKS = 1000
# No weight is 0, since a source that tells no seen classes apart may yet tell new ones apart.
SOURCE_WEIGHTS = (1.0, 0.3, 0.1, 0.03)


class Regression(NamedTuple):
    """With G = inv(K + diag(penalties)), means M, and k a prototype's kernel row."""

    landmarks: np.ndarray  # the prototypes that k is taken against
    coefficients: np.ndarray  # G M: the prediction is k G M
    factor: np.ndarray  # F with F F' = G: the prediction's variance is 1 - |k F|^2
    errors: np.ndarray  # (G M)_c / G_cc: a mean less its prediction from the other classes
    variances: np.ndarray  # 1 / G_cc: that error's variance


def regress(
    prototypes: np.ndarray, means: np.ndarray, sharpness: float, penalties: np.ndarray
) -> Regression:
    """Fit ``means`` (C, d), with one penalty, a noise variance, for each class."""
    landmarks = prototypes[_sample(len(prototypes), MAX_LANDMARKS)]
    kernel = rbf_kernel(landmarks, landmarks, sharpness)
    if len(landmarks) == len(prototypes):
        factor = _inverse_factor(kernel + np.diag(penalties))
        inverse = factor @ factor.T
        coefficients, variances = inverse @ means, 1 / np.diag(inverse)
        errors = coefficients * variances[:, None]
        return Regression(landmarks, coefficients, factor, errors, variances)

    # The sparse approximation FITC (fully independent training conditional) has
    # K ~ Z Z' + diag(1 - |z_c|^2), with features Z = k(A, L) k(L, L)^(-1/2) of landmarks L.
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


def source_weights(train: Training, gamma: float, penalties: np.ndarray) -> np.ndarray:
    """Choose each w_s of |a - b|^2 = sum_s w_s |a_s - b_s|^2 for the least sum |e_c|^2 / p_c."""
    sample = _sample(len(penalties), MAX_LANDMARKS // 2)
    prototypes, penalties = train.prototypes[sample], penalties[sample]
    means = train.means[sample] - train.means[sample].mean(axis=0)
    products, total = means @ means.T, squared_distances(prototypes, prototypes)

    def error(distances: np.ndarray) -> float:
        # The mean squared distance is twice the total variance. |e_c|^2 = (G M M' G)_cc / G_cc^2.
        kernel = np.exp(-2 * gamma * distances / (distances.mean() or 1))
        inverse = np.linalg.inv(kernel + np.diag(penalties))
        return np.sum(inverse @ products * inverse / (np.diag(inverse) ** 2 * penalties)[:, None])

    weights = np.ones(train.sources.max() + 1)
    for source in range(len(weights)):
        part = prototypes[:, train.sources == source]
        own = squared_distances(part, part)
        errors = np.array([error(total - (1 - weight) * own) for weight in SOURCE_WEIGHTS])
        # Of weights that only rounding tells apart, take the largest.
        weights[source] = SOURCE_WEIGHTS[np.argmax(np.isclose(errors, errors.min(), 1e-9, 0))]
        total -= (1 - weights[source]) * own
    return weights


def _sample(n_classes: int, limit: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n_classes)[:limit])


def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """Return the upper triangular F with F F' = inv(matrix)."""
    return checked(lapack.dtrtri, checked(lapack.dpotrf, matrix)[0], overwrite_c=1)[0]
