"""ConSE and AMP, which describe an image by its probabilities of the seen classes.

ConSE: Norouzi et al., "Zero-Shot Learning by Convex Combination of Semantic Embeddings".
AMP: Fu, Xiang, Kodirov and Gong, "Zero-Shot Object Recognition by Semantic Manifold Distance".
"""

import numpy as np
from scipy.special import softmax

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.comparators.solvers import Problem, cross_entropy, fit_classifiers
from zsl.settings import Count, Positive

# A walk stops with this chance at each step, so I - Q is invertible on any graph.
_LEAK = 1e-9


class ConSE(ZeroShotEstimator):
    """Describe an image by the prototypes of its likeliest seen classes, weighed by probability.

    Parameters
    ----------
    penalty : float
        On the weights of the softmax classifier.
    top : int or None
        How many of an image's likeliest seen classes count. None keeps all.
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

    search_space = {
        "penalty": (1e-5, 1e-4, 3e-4, 1e-3, 3e-3),
        "top": (3, 10, 30, None),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("top"))

    def learn(self, train: Training) -> None:
        problem = Problem(cross_entropy, 1 / len(train.counts), self.penalty, self.max_iter)
        self.weights_, self.anchors_ = train.shared(fit_classifiers, problem), train.prototypes

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        """Take a softmax over each image's ``top`` seen classes. The others get zero."""
        scores = X @ self.weights_
        if self.top is not None and self.top < scores.shape[1]:
            lowest = np.partition(scores, -self.top, axis=1)[:, -self.top, None]
            scores = np.where(scores < lowest, -np.inf, scores)
        return softmax(scores, axis=1)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return self._probabilities(X) @ self.anchors_.astype(np.float32)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes


def _edges(cosines: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Keep the largest cosines of each row, unless they are negative."""
    # Of equal cosines the first wins, however the processor has rounded them.
    ranks = np.argsort(np.argsort(-cosines.round(9), axis=1, kind="stable"), axis=1)
    return np.where(ranks < n_neighbours, np.maximum(cosines, 0), 0)


def absorption(
    seen: np.ndarray, new: np.ndarray, seen_neighbours: int, new_neighbours: int
) -> np.ndarray:
    """Return the chance (n_seen, n_new) that a walk from a seen class ends at each new class."""
    seen, new = unit_rows(seen), unit_rows(new)
    among_seen = _edges(seen @ seen.T - 3 * np.eye(len(seen)), seen_neighbours)
    among_seen = np.maximum(among_seen, among_seen.T)
    to_new = _edges(new @ seen.T, new_neighbours).T
    degrees = among_seen.sum(axis=1) + to_new.sum(axis=1)
    # This is (I - Q)^-1 R, with each row of Q and R multiplied by its class's degree.
    diagonal = np.where(degrees, degrees * (1 + _LEAK), 1)
    return np.linalg.solve(np.diag(diagonal) - among_seen, to_new)


class AMP(ConSE):
    """Score a new class by the chance that a random walk over a graph of classes ends there.

    The walk starts at a seen class, drawn from ConSE's probabilities for the image. It follows
    edges in proportion to the prototypes' cosines, and stops at the first new class. A score
    therefore depends on which other candidates compete. The paper has no seen candidates; here
    each scores its own probability.

    Parameters
    ----------
    seen_neighbours, new_neighbours : int
        The number of seen classes that each seen, and each new, class is joined to.
    """

    seen_neighbours: Count = 2
    new_neighbours: Count = 8

    metric = "dot"
    refinable = False  # images are probabilities here, and do not gather around their class
    search_space = {
        "penalty": (1e-5, 1e-4),
        "seen_neighbours": (1, 2),
        "new_neighbours": (2, 4, 8, 16),
        "top": (4, None),
    }
    scores_by = "map_candidates"
    fast_paths = FastPaths(checkpoints=Checkpoints("new_neighbours"))

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return self._probabilities(X)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self.map_candidates(prototypes, np.full(len(prototypes), -1))

    def map_candidates(self, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Return each candidate's weights on the seen classes. ``matches`` is -1 if it is new."""
        chances = (matches[:, None] == np.arange(len(self.anchors_))).astype(float)
        chances[matches < 0] = absorption(
            self.anchors_, prototypes[matches < 0], self.seen_neighbours, self.new_neighbours
        ).T
        return chances
