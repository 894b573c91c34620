"""Projected gradient descent, and the constraints that SSE and LAD give it."""

from collections.abc import Callable

import numpy as np

from zsl.core.linalg import row_lengths

Map = Callable[[np.ndarray], np.ndarray]
_SIMPLEX_STEPS = 150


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
