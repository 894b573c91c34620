"""LAD: Jiang, Wang, Shan, Yang and Chen, "Learning Discriminative Latent Attributes for Zero-Shot
Classification"."""

from typing import Literal

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.comparators.solvers import descend, largest_eigenvalue, mixtures, onto_ball
from zsl.settings import Count, Positive, Seed

_MIXTURE_RIDGE = 1e-2


def bounded_regression(
    gram: np.ndarray, cross: np.ndarray, start: np.ndarray, n_steps: int
) -> np.ndarray:
    """Minimise ||T - SB||^2 over B with rows no longer than 1, given S'S and S'T."""
    return descend(lambda B: gram @ B - cross, largest_eigenvalue(gram), onto_ball, start, n_steps)


def dictionaries(
    train: Training, alpha: float, beta: float, size: int, n_rounds: int, n_steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return D, W and U. The codes are linear in X and Y, so only sums over images are needed."""
    gram, A, counts, sums = (
        array.astype(np.float32)
        for array in (train.gram, train.prototypes, train.counts[:, None], train.means)
    )
    sums, rng = counts * sums, np.random.default_rng(seed)
    shapes = (size, len(gram)), (A.shape[1], size), (size, len(A))
    D, W, U = (unit_rows(rng.standard_normal(shape, np.float32)) for shape in shapes)
    for _ in range(n_rounds):
        inverse = np.linalg.inv(D @ D.T + alpha * np.eye(size, dtype=np.float32) + beta * U @ U.T)
        # Z' = on_images X' + on_labels Y'
        on_images, on_labels = inverse @ D, inverse @ (alpha * W.T @ A.T + beta * U)
        ZX, ZY = on_images @ gram + on_labels @ sums, on_images @ sums.T + on_labels * counts.T
        ZZ = ZX @ on_images.T + ZY @ on_labels.T
        D = bounded_regression(ZZ, ZX, D, n_steps)
        W = bounded_regression(A.T @ (counts * A), A.T @ ZY.T, W, n_steps)
        U = bounded_regression(ZZ, ZY, U, n_steps)
    return D, W, U


class LAD(ZeroShotEstimator):
    """Learn latent attributes Z that rebuild the images, follow the attributes and name the class:

    ||X - ZD||^2 + alpha ||Z - YAW||^2 + beta ||Y - ZU||^2,

    for one-hot labels Y and seen prototypes A, with no row of D, W or U longer than 1.

    Parameters
    ----------
    alpha, beta : float
        Weights of the terms above.
    gamma : float
        The ridge with which a new image is coded on D.
    latent_size : int
        The number of latent attributes.
    match_in : {"latent", "both"}
        "latent" compares that code z with aW. "both" also compares zU with SSE's mixture.
    n_rounds, n_steps : int
        Rounds over Z, D, W and U, and gradient steps on each of the last three.
    random_state : int
        Seeds the starting point.

    Attributes
    ----------
    coder_ : ndarray of shape (d, latent_size)
        Takes an image to its code.
    attribute_map_, classifier_, anchors_ : ndarray
        W, U and A.
    """

    alpha: Positive = 30.0
    beta: Positive = 0.3
    gamma: Positive = 0.1
    latent_size: Count = 200
    match_in: Literal["latent", "both"] = "both"
    n_rounds: Count = 10
    n_steps: Count = 10
    random_state: Seed = 0

    search_space = {
        "alpha": (10.0, 100.0),
        "gamma": (0.003, 0.03, 0.3),
        "match_in": ("latent", "both"),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("gamma"))

    def learn(self, train: Training) -> None:
        schedule = self.n_rounds, self.n_steps, self.random_state
        D, self.attribute_map_, self.classifier_ = train.shared(
            dictionaries, self.alpha, self.beta, self.latent_size, *schedule
        )
        inverse = np.linalg.inv(D @ D.T + self.gamma * np.eye(len(D)))
        self.coder_, self.anchors_ = D.T @ inverse.astype(np.float32), train.prototypes

    def map_images(self, X: np.ndarray) -> np.ndarray:
        codes = X @ self.coder_
        return codes if self.match_in == "latent" else np.hstack([codes, codes @ self.classifier_])

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        codes = prototypes @ self.attribute_map_
        if self.match_in == "latent":
            return codes
        return np.hstack([codes, mixtures(prototypes, self.anchors_, _MIXTURE_RIDGE)])
