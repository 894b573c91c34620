"""SynC: Changpinyo, Chao, Gong and Sha, "Synthesized Classifiers for Zero-Shot Learning"."""

import numpy as np
from scipy.special import softmax

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import squared_distances, unit_rows
from zsl.core.training import Training
from zsl.methods.comparators.solvers import Problem, fit_classifiers
from zsl.settings import Count, Positive


def squared_hinge(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum max(0, 1 - t score)^2, with t = 1 for an image's own class and -1 for the others."""
    own = np.arange(len(y)), y
    own_errors = np.minimum(scores[own] - 1, 0)
    errors = np.maximum(scores + 1, 0, out=scores)
    errors[own] = own_errors
    return float(np.einsum("ij,ij->i", errors, errors).sum(dtype=float)), 2 * errors


class SynC(ZeroShotEstimator):
    """Mix the classifiers of phantom classes by a softmax of -sharpness ||a - a_r||^2.

    This is the authors' fast one-versus-other form. The phantoms have the seen prototypes a_r,
    and their classifiers are those whose mixtures give back the seen classes' own.

    Parameters
    ----------
    penalty : float
        On the seen classifiers, beside a squared hinge loss summed over classes.
    sharpness : float
        How fast a phantom's weight falls with its distance.
    max_iter : int
        The most steps of L-BFGS.

    Attributes
    ----------
    anchors_, phantoms_ : ndarray
        The phantoms' prototypes, (n_seen, k), and classifiers, (n_seen, d).
    """

    penalty: Positive = 0.01
    sharpness: Positive = 0.25
    max_iter: Count = 30

    metric = "dot"
    search_space = {
        "penalty": (1e-4, 1e-3, 1e-2, 1e-1, 1.0),
        "sharpness": tuple(2.0**power for power in range(-5, 6)),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("sharpness"))

    def learn(self, train: Training) -> None:
        problem = Problem(squared_hinge, 2.0, self.penalty, self.max_iter)
        weights = train.shared(fit_classifiers, problem)
        self.anchors_ = train.prototypes
        self.phantoms_ = np.linalg.pinv(self._similarities(self.anchors_), 1e-10) @ weights.T

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self._similarities(prototypes) @ self.phantoms_

    def _similarities(self, prototypes: np.ndarray) -> np.ndarray:
        distances = squared_distances(unit_rows(prototypes), unit_rows(self.anchors_))
        return softmax(-self.sharpness * distances, axis=1)
