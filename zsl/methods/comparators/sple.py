"""SPLE: Tao, Tsai, Yeh and Wang, "Semantics-Preserving Locality Embedding for Zero-Shot
Learning"."""

import numpy as np
from scipy.linalg import block_diag, eigh

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import rbf_kernel, unit_rows
from zsl.core.training import Training
from zsl.settings import NonNegative, Positive


def _kernel(prototypes: np.ndarray, seen: np.ndarray, sharpness: float) -> np.ndarray:
    return rbf_kernel(unit_rows(prototypes), unit_rows(seen), sharpness)


def _feature_sums(train: Training) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the scale that makes mean ||x||^2 = 1, then the scaled means, X'X and sum_c Cov_c."""
    covariances, done = np.zeros_like(train.gram), 0
    for block in train.blocks(train.data.rows):
        y, done = train.y[done : done + len(block)], done + len(block)
        residuals = (block - train.means[y]) / np.sqrt(train.counts[y, None])
        covariances += residuals.T @ residuals
    square = np.trace(train.gram) / len(train.y) or 1
    return square**-0.5, train.means / square**0.5, train.gram / square, covariances / square


class SPLE(ZeroShotEstimator):
    """Project images by P and kernelised prototypes k by R into one space, to minimise

    sum_c ||P'mean_c - R'k_c||^2 + 2 lambda2 sum_c tr(P'Cov_c P) + lambda1 (||P||^2 + ||R||^2),

    while the projected images and prototypes together have the identity for their scatter.
    k_c holds exp(-sharpness ||a_c - a_r||^2) for each seen class r.

    Parameters
    ----------
    lambda1, lambda2 : float
        Weights of the terms above.
    sharpness : float
        How fast the kernel falls with distance.

    Attributes
    ----------
    image_projection_, class_projection_ : ndarray
        P, (d, n_seen), and R, (n_seen, n_seen).
    anchors_ : ndarray of shape (n_seen, k)
        The seen prototypes.
    """

    lambda1: Positive = 0.1
    lambda2: NonNegative = 0.3
    sharpness: Positive = 0.5

    # Each setting costs an eigenproblem of size d + n_seen, so sharpness is varied on its own.
    search_space = [
        {"lambda1": (0.003, 0.03, 0.3), "lambda2": (0.1, 1.0), "sharpness": (0.5,)},
        {"lambda1": (0.1,), "lambda2": (0.3,), "sharpness": (0.25, 1.0)},
    ]
    fast_paths = FastPaths()

    def learn(self, train: Training) -> None:
        (scale, means, gram, covariances), width = train.shared(_feature_sums), len(train.gram)
        kernel = _kernel(train.prototypes, train.prototypes, self.sharpness)
        gaps = np.hstack([means, -kernel])
        cost = gaps.T @ gaps
        cost[:width, :width] += 2 * self.lambda2 * covariances
        cost.flat[:: len(cost) + 1] += self.lambda1
        total = np.append(train.counts @ means, kernel.sum(axis=0))
        scatter = block_diag(gram, kernel @ kernel)
        scatter -= np.outer(total, total / (len(train.y) + len(kernel)))
        # The scatter may be singular and the cost is not, so solve the reciprocal problem.
        values, vectors = eigh(scatter, cost, subset_by_index=(width, len(cost) - 1))
        vectors /= np.sqrt(np.where(values > 1e-10 * values[-1], values, np.inf))
        self.image_projection_ = (scale * vectors[:width]).astype(np.float32)
        self.class_projection_, self.anchors_ = vectors[width:], train.prototypes

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return X @ self.image_projection_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return _kernel(prototypes, self.anchors_, self.sharpness) @ self.class_projection_
