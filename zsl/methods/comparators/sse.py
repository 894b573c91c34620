"""SSE: Zhang and Saligrama, "Zero-Shot Learning via Semantic Similarity Embedding"."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.comparators.solvers import mixtures
from zsl.settings import Count, Positive

# The fit holds one vector for each pair of seen classes: at most 4 GB of them.
MAX_CELLS = 2**30
_CACHED_CELLS = 2**17


def _blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """Split rows into blocks that stay in the processor's cache across all templates."""
    step = max(1, _CACHED_CELLS // X.shape[1])
    return (X[start : start + step] for start in range(0, len(X), step))


def _mean_excesses(train: Training) -> np.ndarray:
    """Average max(0, x - v) = max(x, v) - v over each class's images x, for each template v."""
    templates = train.means.astype(np.float32)
    excesses = np.zeros((len(templates), *templates.shape), np.float32)
    for number, total in enumerate(excesses):
        X = train.X[train.y == number]
        for block in _blocks(X):
            fractions = np.full(len(block), 1 / len(X), np.float32)
            total += [fractions @ np.maximum(block, template) for template in templates]
        total -= templates
    return excesses


class SSE(ZeroShotEstimator):
    """Describe images and classes alike as mixtures of the seen classes.

    A class's mixture z minimises ||a - zA||^2 + gamma ||z||^2 over the simplex. An image scores
    F(x, z) = sum_r z_r w'max(0, x - v_r), where the template v_r is the mean of seen class r.
    With F(y, c) the mean score of class y's images for class c, w minimises

    mean over y and c of max(0, 1 - a_y'a_c - F(y, y) + F(y, c))^2 + penalty s ||w||^2,

    where s is the mean squared length of the vectors that w multiplies in F(y, y) - F(y, c).
    Like the authors' demo, this has no constraints on single images. Their ten small steps on the
    templates are left out.

    Parameters
    ----------
    gamma, penalty : float
        The ridges on a class's mixture and on w.
    max_iter : int
        The most steps of L-BFGS.

    Attributes
    ----------
    weights_, templates_ : ndarray
        w, (d,), and the v_r, (n_seen, d).
    anchors_ : ndarray of shape (n_seen, k)
        The seen prototypes.
    """

    gamma: Positive = 3.0
    penalty: Positive = 1e-4
    max_iter: Count = 20

    metric = "dot"
    search_space = {"gamma": (1.0, 3.0), "penalty": (1e-4,)}
    fast_paths = FastPaths()

    def check_size(self, n_classes: int, n_features: int) -> None:
        if n_classes**2 * n_features > MAX_CELLS:
            raise ValueError(
                f"SSE takes up to {int((MAX_CELLS / n_features) ** 0.5):,} training classes of "
                f"{n_features:,} features; got {n_classes:,}"
            )

    def learn(self, train: Training) -> None:
        excesses, A = train.shared(_mean_excesses), unit_rows(train.prototypes)
        Z = mixtures(A, A, self.gamma).astype(np.float32)
        margins, pairs = 1 - A @ A.T, excesses.reshape(-1, excesses.shape[2])
        squares = [np.sum(((z - Z) @ e) ** 2) for z, e in zip(Z, excesses, strict=True)]
        scale = np.sqrt(np.sum(squares, dtype=float) / margins.size) or 1

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = (pairs @ (weights / scale).astype(np.float32)).reshape(margins.shape) @ Z.T
            errors = np.maximum(margins - scores.diagonal()[:, None] + scores, 0)
            slopes = (errors - np.diag(errors.sum(axis=1))) @ Z / errors.size
            gradient = slopes.ravel().astype(np.float32) @ pairs / scale + self.penalty * weights
            return np.mean(errors**2) + self.penalty * weights @ weights, 2 * gradient

        options = {"maxiter": self.max_iter, "ftol": 1e-7, "gtol": 0}
        start = np.zeros(pairs.shape[1])
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        self.weights_ = (found / scale).astype(np.float32)
        self.templates_, self.anchors_ = train.means.astype(np.float32), A

    def map_images(self, X: np.ndarray) -> np.ndarray:
        maxima = [
            np.column_stack([np.maximum(block, v) @ self.weights_ for v in self.templates_])
            for block in _blocks(X)
        ]
        return np.concatenate(maxima) - self.templates_ @ self.weights_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return mixtures(unit_rows(prototypes), self.anchors_, self.gamma)
