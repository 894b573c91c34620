"""A small problem in AOAC's own notation, and a numerical derivative to check the algebra."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zsl.core.linalg import range_of, unit_rows
from zsl.protocol.dataset import Dataset


class Problem(NamedTuple):
    """The source classes' features X (d, n), prototypes P (k, c) and labels y (n,).

    Samples are in columns, as in the paper. The fields that end in _t are for the target classes.
    """

    X: np.ndarray
    P: np.ndarray
    y: np.ndarray
    X_t: np.ndarray
    P_t: np.ndarray
    y_t: np.ndarray


def in_columns(data: Dataset, n_features: int, n_attributes: int | None = None) -> Problem:
    """Reduce ``data`` to a small problem, whose vectors are centred and have unit length.

    The features keep their leading principal components and, with ``n_attributes``, the prototypes
    keep the attributes that vary most. Only the source classes decide these and the centres.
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
