"""Linear classifiers, which SynC, ConSE, AMP, DAP and CADA-VAE start from."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize

from zsl.core.linalg import checked
from zsl.core.training import Training

#: Takes scores (n, n_seen), which it may overwrite, and labels; gives the sum and its slopes.
Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
# The relative gain at which L-BFGS stops. Accuracy has settled well before.
_TOLERANCE = 1e-4


def fit_classifiers(
    train: Training, loss: Loss, curvature: float, penalty: float, max_iter: int
) -> np.ndarray:
    """Return the W (d, n_seen) that minimises mean loss(x'W) + penalty s ||W||^2 / 2.

    s is the images' mean squared length, so that a penalty means the same at any scale.
    ``curvature`` is a typical second derivative of the loss. L-BFGS runs in coordinates where the
    Hessian that it implies is the identity, and so needs tens of steps instead of a thousand.
    """
    X, n_classes = train.X, len(train.counts)
    return _minimise(X, train.y, train.gram, n_classes, loss, curvature, penalty, max_iter)


def fit_with_intercepts(
    X: np.ndarray,
    y: np.ndarray,
    gram: np.ndarray,
    n_outputs: int,
    loss: Loss,
    curvature: float,
    penalty: float,
    max_iter: int,
) -> np.ndarray:
    """Do `fit_classifiers` on any rows ``X`` with Gram matrix ``gram``, and one more feature.

    That feature is constant, and as long as a typical row, so its weight is hardly penalised.
    The last of the d + 1 rows returned holds the intercepts.
    """
    constant = np.sqrt(np.trace(gram) / len(X)) or 1
    border = constant * X.sum(axis=0, dtype=float)[None]
    gram = np.block([[gram, border.T], [border, np.full((1, 1), len(X) * constant**2)]])
    X = np.column_stack([X, np.full(len(X), constant, np.float32)])
    # The constant has doubled the mean squared length, which scales the penalty.
    weights = _minimise(X, y, gram, n_outputs, loss, curvature, penalty / 2, max_iter)
    weights[-1] *= constant
    return weights


def _minimise(
    X: np.ndarray,
    y: np.ndarray,
    gram: np.ndarray,
    n_classes: int,
    loss: Loss,
    curvature: float,
    penalty: float,
    max_iter: int,
) -> np.ndarray:
    width, decay = len(gram), penalty * (np.trace(gram) / len(X) or 1)
    hessian = gram * (curvature / len(X))
    hessian.flat[:: width + 1] += decay
    basis = checked(lapack.dtrtri, cholesky(hessian, overwrite_a=True))[0].astype(np.float32)

    def weights_at(point: np.ndarray) -> np.ndarray:
        return basis @ point.astype(np.float32).reshape(width, n_classes)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        total, slopes = loss(X @ weights, y)
        gradient = X.T @ slopes / len(X) + np.float32(decay) * weights
        value = total / len(X) + decay / 2 * np.sum(weights**2, dtype=float)
        return value, (basis.T @ gradient).ravel().astype(float)

    options = {"maxiter": max_iter, "maxcor": 4, "ftol": _TOLERANCE, "gtol": 0}
    start = np.zeros(width * n_classes)
    return weights_at(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
