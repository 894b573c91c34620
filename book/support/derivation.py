"""A small problem in AOAC's own notation, and a numerical derivative to check the algebra."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zsl.core.linalg import range_of, unit_rows
from zsl.protocol.dataset import Dataset


class Problem(NamedTuple):
    """Samples in columns: X (d, n), P (k, c) and y (n,) for sources, and the same for targets."""

    X: np.ndarray
    P: np.ndarray
    y: np.ndarray
    X_t: np.ndarray
    P_t: np.ndarray
    y_t: np.ndarray


def in_columns(data: Dataset, n_features: int, n_attributes: int | None = None) -> Problem:
    """Centre on the sources, keep their leading principal components, and give unit length.

    With ``n_attributes``, only that many attributes are kept: those that vary most over sources.
    """
    source, target = (data.X[rows].astype(np.float64) for rows in (data.trainval, data.test_unseen))
    mean = source.mean(axis=0)
    axes = range_of((source - mean).T @ (source - mean))[1][:, -n_features:]
    X, X_t = (unit_rows((images - mean) @ axes).T for images in (source, target))
    prototypes = data.prototypes.to_numpy()
    by_spread = np.argsort(-prototypes[data.seen_classes].std(axis=0), kind="stable")
    prototypes = prototypes[:, np.sort(by_spread[:n_attributes])]
    prototypes = unit_rows(prototypes - prototypes[data.seen_classes].mean(axis=0))
    seen, y = np.unique(data.y[data.trainval], return_inverse=True)
    unseen, y_t = np.unique(data.y[data.test_unseen], return_inverse=True)
    return Problem(X, prototypes[seen].T, y, X_t, prototypes[unseen].T, y_t)


def slope(function: Callable[[np.ndarray], float], at: np.ndarray, direction: np.ndarray) -> float:
    """Differentiate along ``direction`` by central differences, which are exact for quadratics."""
    step = 1e-2 * np.linalg.norm(at) / np.linalg.norm(direction)
    return float((function(at + step * direction) - function(at - step * direction)) / (2 * step))
