"""ConSE: Norouzi et al., "Zero-Shot Learning by Convex Combination of Semantic Embeddings"."""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Grid, ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.training import Training
from zsl.methods.comparators.classifiers import softmax_classifier, top_probabilities
from zsl.settings import Count, Positive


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
        self.weights_ = train.shared(softmax_classifier, self.penalty, self.max_iter)
        self.anchors_ = train.prototypes.astype(np.float32)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return top_probabilities(X @ self.weights_, self.top) @ self.anchors_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes
