"""AMP: Fu, Xiang, Kodirov and Gong, "Zero-Shot Object Recognition by Semantic Manifold
Distance"."""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Grid, ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.comparators.classifiers import softmax_classifier, top_probabilities
from zsl.settings import Count, Positive

# A walk stops with this chance at each step, so I - Q is invertible on any graph.
_LEAK = 1e-9


def _edges(cosines: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Keep the largest cosines of each row, unless they are negative."""
    ranks = np.argsort(np.argsort(-cosines, axis=1, kind="stable"), axis=1)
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


class AMP(ZeroShotEstimator):
    """Score a new class by the chance that a random walk over a graph of classes ends there.

    The walk starts at a seen class, drawn from a softmax classifier's probabilities for the image.
    It follows edges in proportion to the prototypes' cosines, and stops at the first new class.
    A score therefore depends on which other candidates compete. The paper has no seen candidates;
    here each scores its own probability.

    Parameters
    ----------
    seen_neighbours, new_neighbours : int
        The number of seen classes that each seen, and each new, class is joined to.
    top : int or None
        How many seen classes a walk may start from. None allows all.
    penalty : float
        On the weights of the softmax classifier.
    max_iter : int
        The most steps of L-BFGS for that classifier.

    Attributes
    ----------
    weights_ : ndarray of shape (d, n_seen)
        The classifier.
    anchors_ : ndarray of shape (n_seen, k)
        The seen prototypes.
    """

    seen_neighbours: Count = 2
    new_neighbours: Count = 8
    top: Count | None = None
    penalty: Positive = 1e-4
    max_iter: Count = 30

    metric = "dot"
    refinable = False  # images are probabilities here, and do not gather around their class
    search_space: ClassVar[Grid] = {
        "penalty": (1e-5, 1e-4),
        "seen_neighbours": (1, 2),
        "new_neighbours": (2, 4, 8, 16),
        "top": (4, None),
    }
    scores_by = "map_candidates"
    fast_paths = FastPaths(checkpoints=Checkpoints("new_neighbours"))

    def learn(self, train: Training) -> None:
        self.weights_ = train.shared(softmax_classifier, self.penalty, self.max_iter)
        self.anchors_ = train.prototypes

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return top_probabilities(X @ self.weights_, self.top)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self.map_candidates(prototypes, np.full(len(prototypes), -1))

    def map_candidates(self, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Return each candidate's weights on the seen classes. ``matches`` is -1 if it is new."""
        chances = (matches[:, None] == np.arange(len(self.anchors_))).astype(float)
        chances[matches < 0] = absorption(
            self.anchors_, prototypes[matches < 0], self.seen_neighbours, self.new_neighbours
        ).T
        return chances
