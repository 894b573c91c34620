"""ConSE: Norouzi et al., "Zero-Shot Learning by Convex Combination of Semantic Embeddings"."""

from typing import ClassVar

import numpy as np
from scipy.special import softmax

from zsl.core.estimator import Grid, ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.training import Training
from zsl.methods.comparators.classifiers import fit_classifiers
from zsl.settings import Count, Positive


def cross_entropy(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum the negative log-probability of each image's own class under a softmax."""
    own = np.arange(len(y)), y
    scores -= scores.max(axis=1, keepdims=True)
    # The floor keeps denormal numbers, which are slow, out of the gradient's product.
    slopes = np.exp(np.maximum(scores, -30))
    totals = slopes.sum(axis=1)
    slopes /= totals[:, None]
    slopes[own] -= 1
    return float(np.sum(np.log(totals) - scores[own], dtype=float)), slopes


def top_probabilities(scores: np.ndarray, top: int | None) -> np.ndarray:
    """Take a softmax of each row's ``top`` scores, or of all of them. The others get zero."""
    if top is not None and top < scores.shape[1]:
        lowest = np.partition(scores, -top, axis=1)[:, -top, None]
        scores = np.where(scores < lowest, -np.inf, scores)
    return softmax(scores, axis=1)


class ConSE(ZeroShotEstimator):
    """Describe an image by the prototypes of its likeliest seen classes, weighed by probability.

    Parameters
    ----------
    penalty : float
        On the weights of the softmax classifier.
    top : int or None
        How many seen classes are mixed. None mixes all.
    max_iter : int
        The most steps of L-BFGS.

    Attributes
    ----------
    weights_ : ndarray of shape (d, n_seen)
        The classifier.
    anchors_ : ndarray of shape (n_seen, k)
        The seen prototypes.
    """

    penalty: Positive = 1e-4
    top: Count | None = None
    max_iter: Count = 30

    search_space: ClassVar[Grid] = {
        "penalty": (1e-5, 1e-4, 3e-4, 1e-3, 3e-3),
        "top": (3, 10, 30, None),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("top"))

    def learn(self, train: Training) -> None:
        curvature = 1 / len(train.counts)
        self.weights_ = train.shared(
            fit_classifiers, cross_entropy, curvature, self.penalty, self.max_iter
        )
        self.anchors_ = train.prototypes.astype(np.float32)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return top_probabilities(X @ self.weights_, self.top) @ self.anchors_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes
