"""ESZSL, and RKT, which adds virtual images of the candidates to it.

ESZSL: Romera-Paredes and Torr, "An Embarrassingly Simple Approach to Zero-Shot Learning".
RKT: Wang, Li, Lin and Zhuang, "Relational Knowledge Transfer for Zero-Shot Learning".
"""

from typing import Literal

import numpy as np

from zsl.core.estimator import Folds, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths, SharedBasis
from zsl.core.linalg import range_of
from zsl.core.training import Training
from zsl.methods.comparators.solvers import descend, largest_eigenvalue
from zsl.settings import Count, Positive

_CODING_STEPS = 200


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
    search_space = {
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


def sparse_codes(targets: np.ndarray, atoms: np.ndarray, sparsity: float) -> np.ndarray:
    """Minimise ||t - b atoms||^2 / 2 + sparsity ||b||_1 by FISTA, for all rows t at once."""
    gram, cross = atoms @ atoms.T, targets @ atoms.T
    curvature = largest_eigenvalue(gram)

    def shrink(codes: np.ndarray) -> np.ndarray:
        return codes - codes.clip(-sparsity / curvature, sparsity / curvature)

    return descend(lambda b: b @ gram - cross, curvature, shrink, 0 * cross, _CODING_STEPS)


class RKT(ZeroShotEstimator):
    """ESZSL with virtual images: each candidate's sparse code, applied to the seen class means.

    The last step of the fit needs the candidates, so a score depends on which others compete. The
    authors add noise to the virtual images; on average that only raises ``gamma``.

    Parameters
    ----------
    gamma, lambda1 : float
        As in ESZSL.
    sparsity : float
        Weight of the L1 norm when a candidate is coded on the seen prototypes.
    n_virtual : int
        Virtual images of each candidate.
    fit_on : {"both", "virtual"}
        "both" adds them to X'X, as the authors' code does. "virtual" learns from them alone.

    Attributes
    ----------
    weights_ : ndarray of shape (n_seen, d)
        The class means M times (X'X + gamma I)^-1. "virtual" leaves out X'X.
    overlaps_ : ndarray of shape (n_seen, n_seen)
        ``weights_`` times M'.
    anchors_, counts_ : ndarray
        The seen prototypes, and their numbers of images.
    """

    gamma: Positive = 10.0
    lambda1: Positive = 1.0
    sparsity: Positive = 0.03
    n_virtual: Count = 10
    fit_on: Literal["both", "virtual"] = "both"

    metric = "dot"
    search_space = [
        {
            "fit_on": ("both",),
            "gamma": (1.0, 10.0, 100.0, 1e3, 1e4, 1e5),
            "lambda1": (0.1, 1.0, 10.0),
            "sparsity": (0.03,),
            "n_virtual": (10, 100),
        },
        {
            "fit_on": ("virtual",),
            "gamma": (1.0, 10.0, 100.0, 1e4),
            "lambda1": (0.01, 0.1),
            "sparsity": (0.01, 0.1),
            "n_virtual": (10,),
        },
    ]
    search_folds = Folds(4)
    fast_paths = FastPaths(SharedBasis())

    def learn(self, train: Training) -> None:
        if self.fit_on == "both":
            self.weights_ = train.shared(class_weights, self.gamma) / train.counts[:, None]
        else:
            self.weights_ = train.means / self.gamma
        self.overlaps_ = self.weights_ @ train.means.T
        self.anchors_, self.counts_ = train.prototypes, train.counts

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        codes = sparse_codes(prototypes, self.anchors_, self.sparsity)
        # ESZSL's A is `labelled`, and its Y'X is `sums` @ M.
        if self.fit_on == "both":
            labelled, sums = self.anchors_, np.diag(self.counts_)
        else:
            labelled, sums = prototypes, self.n_virtual * codes
        gram = labelled.T @ labelled + self.lambda1 * np.eye(labelled.shape[1])
        mixing = prototypes @ np.linalg.solve(gram, labelled.T @ sums)
        # By Woodbury's identity, adding the virtual images to X'X is a solve among the classes.
        added = np.eye(len(self.anchors_)) + self.n_virtual * codes.T @ codes @ self.overlaps_
        return np.linalg.solve(added, mixing.T).T @ self.weights_
