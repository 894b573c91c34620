"""What the comparators minimise with: L-BFGS for linear classifiers, and projected descent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize

from zsl.core.linalg import checked, row_lengths
from zsl.core.training import Training

# The relative gain at which L-BFGS stops. Accuracy has settled well before.
_TOLERANCE = 1e-4
Map = Callable[[np.ndarray], np.ndarray]
_SIMPLEX_STEPS = 150


class Problem(NamedTuple):
    """Minimise mean loss(x'W) + penalty s ||W||^2 / 2 over W, where s is the mean of ||x||^2.

    L-BFGS runs in coordinates where the Hessian that ``curvature`` implies is the identity, and so
    needs tens of steps instead of a thousand.
    """

    #: Takes scores, which it may overwrite, and labels. Gives the summed loss and its slopes.
    loss: Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
    curvature: float  # a typical second derivative of the loss
    penalty: float
    max_iter: int


def cross_entropy(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum -log softmax(scores)_y over the images, and differentiate it by the scores."""
    own = np.arange(len(y)), y
    scores -= scores.max(axis=1, keepdims=True)
    # The floor keeps subnormal numbers, which are slow, out of the gradient's product.
    slopes = np.exp(np.maximum(scores, -30))
    totals = slopes.sum(axis=1)
    slopes /= totals[:, None]
    slopes[own] -= 1
    return float(np.sum(np.log(totals) - scores[own], dtype=float)), slopes


def fit_classifiers(train: Training, problem: Problem) -> np.ndarray:
    """Return W (d, n_seen), for the training images."""
    return _minimise(train.X, train.y, train.gram, len(train.counts), problem)


def fit_with_intercepts(
    X: np.ndarray, y: np.ndarray, gram: np.ndarray, n_outputs: int, problem: Problem
) -> np.ndarray:
    """Return W (d + 1, n_outputs) for any rows ``X``, given X'X. Its last row is the intercepts.

    They weigh a constant feature as long as a typical row, and so are hardly penalised.
    """
    constant = np.sqrt(np.trace(gram) / len(X)) or 1
    border = constant * X.sum(axis=0, dtype=float)[None]
    gram = np.block([[gram, border.T], [border, np.full((1, 1), len(X) * constant**2)]])
    X = np.column_stack([X, np.full(len(X), constant, np.float32)])
    # The constant has doubled s.
    weights = _minimise(X, y, gram, n_outputs, problem._replace(penalty=problem.penalty / 2))
    weights[-1] *= constant
    return weights


def _minimise(
    X: np.ndarray, y: np.ndarray, gram: np.ndarray, n_outputs: int, problem: Problem
) -> np.ndarray:
    loss, curvature, penalty, max_iter = problem
    width, decay = len(gram), penalty * (np.trace(gram) / len(X) or 1)
    hessian = gram * (curvature / len(X))
    hessian.flat[:: width + 1] += decay
    basis = checked(lapack.dtrtri, cholesky(hessian, overwrite_a=True))[0].astype(np.float32)

    def weights_at(point: np.ndarray) -> np.ndarray:
        return basis @ point.astype(np.float32).reshape(width, n_outputs)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        total, slopes = loss(X @ weights, y)
        gradient = X.T @ slopes / len(X) + np.float32(decay) * weights
        value = total / len(X) + decay / 2 * np.sum(weights**2, dtype=float)
        return value, (basis.T @ gradient).ravel().astype(float)

    options = {"maxiter": max_iter, "maxcor": 4, "ftol": _TOLERANCE, "gtol": 0}
    start = np.zeros(width * n_outputs)
    return weights_at(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)


def descend(
    gradient: Map, curvature: float, project: Map, start: np.ndarray, n_steps: int
) -> np.ndarray:
    """Minimise a convex function over a convex set, with Nesterov's acceleration.

    ``curvature`` is an upper bound on the eigenvalues of the function's Hessian. With the
    proximal step of a penalty as ``project``, this is FISTA.
    """
    point = ahead = start
    for number in range(n_steps):
        previous, point = point, project(ahead - gradient(ahead) / (curvature or 1))
        ahead = point + number / (number + 3) * (point - previous)
    return point


def largest_eigenvalue(gram: np.ndarray) -> float:
    return float(np.linalg.eigvalsh(gram)[-1])


def onto_ball(rows: np.ndarray) -> np.ndarray:
    """Shorten any row that is longer than 1."""
    return rows / np.maximum(row_lengths(rows), 1)[:, None]


def onto_simplex(rows: np.ndarray) -> np.ndarray:
    """Return the nearest rows that are non-negative and sum to 1."""
    sums = np.sort(rows, axis=1)[:, ::-1].cumsum(axis=1)
    shifts = ((sums - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(rows - shifts, 0)


def mixtures(prototypes: np.ndarray, seen: np.ndarray, ridge: float) -> np.ndarray:
    """Minimise ||a - z seen||^2 + ridge ||z||^2 over the simplex, for each prototype a."""
    gram, cross = seen @ seen.T + ridge * np.eye(len(seen)), prototypes @ seen.T
    start = np.full(cross.shape, 1 / len(seen))
    return descend(
        lambda z: z @ gram - cross, largest_eigenvalue(gram), onto_simplex, start, _SIMPLEX_STEPS
    )
