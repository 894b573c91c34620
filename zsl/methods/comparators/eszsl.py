"""ESZSL: Romera-Paredes and Torr, "An Embarrassingly Simple Approach to Zero-Shot Learning"."""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths, SharedBasis
from zsl.core.linalg import range_of
from zsl.core.training import Training
from zsl.settings import Positive


def class_weights(train: Training, gamma: float) -> np.ndarray:
    """Return Y'X (X'X + gamma I)^-1, (n_seen, d): ridge regression onto one-hot labels."""
    return train.ridge_solve(train.counts[:, None] * train.means, gamma)


def class_mixing(train: Training, lambda1: float) -> np.ndarray:
    """Return (A'A + lambda1 I)^-1 A', (k, n_seen): a prototype as a mix of the seen ones, A."""
    values, vectors = train.shared(_class_spectrum)
    return train.prototypes.T @ (vectors / (values + lambda1)) @ vectors.T


def _class_spectrum(train: Training) -> tuple[np.ndarray, np.ndarray]:
    return range_of(train.prototypes @ train.prototypes.T)


class ESZSL(ZeroShotEstimator):
    """Score x'Va, where V minimises, for one-hot labels Y and seen prototypes A,

    ||XVA' - Y||^2 + gamma ||VA'||^2 + lambda1 ||XV||^2 + gamma lambda1 ||V||^2.

    Parameters
    ----------
    gamma, lambda1 : float
        The ridge on the side of the features, and on that of the prototypes.

    Attributes
    ----------
    mixing_, weights_ : ndarray
        Of shapes (k, n_seen) and (n_seen, d). Their product is V'.
    """

    gamma: Positive = 10.0
    lambda1: Positive = 1.0

    metric = "dot"
    search_space: ClassVar[Grid] = {
        "gamma": tuple(10.0**power for power in range(-2, 7)),
        "lambda1": tuple(10.0**power for power in range(-3, 4)),
    }
    search_folds = Folds(4)
    fast_paths = FastPaths(SharedBasis(ridge="gamma"))

    def learn(self, train: Training) -> None:
        self.weights_ = train.shared(class_weights, self.gamma)
        self.mixing_ = train.shared(class_mixing, self.lambda1)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes @ self.mixing_ @ self.weights_
