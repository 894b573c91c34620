"""ALE, SJE and DeViSE: one bilinear score and one trainer, under three ranking losses.

ALE: Akata, Perronnin, Harchaoui and Schmid, "Label-Embedding for Image Classification".
SJE: Akata et al., "Evaluation of Output Embeddings for Fine-Grained Image Classification".
DeViSE: Frome et al., "DeViSE: A Deep Visual-Semantic Embedding Model", on fixed features.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.progress import progress
from zsl.core.training import Training
from zsl.settings import Count, Positive, Seed


class RankingEstimator(ZeroShotEstimator):
    """Score x'Wa, with W learnt from zero by averaged mini-batch gradient descent.

    A wrong class c violates the margin by v_c = 1 + x'W(a_c - a_y). An image's loss is a weighted
    sum of its positive violations, and a method supplies only `weigh`. Stopping early is the only
    regulariser. Another margin would only rescale W and the learning rate.

    Parameters
    ----------
    learning_rate : float
        The step for each image, on features and prototypes of unit total variance.
    max_epochs : int
        Passes over the images.
    batch_size : int
        The number of images whose steps are taken together.
    random_state : int
        Seeds the order of the images.

    Attributes
    ----------
    projection_ : ndarray of shape (d, k)
        W, as the mean of its values after each epoch, weighing later ones more.
    """

    learning_rate: Positive = 0.1
    max_epochs: Count = 12
    batch_size: Count = 128
    random_state: Seed = 0

    search_space = {
        "learning_rate": (0.03, 0.1, 0.3, 1.0),
        "max_epochs": (2, 4, 6, 8, 12, 16, 24),
    }

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        """Weigh (n, n_seen) violations. Each image's own class has 0, and must get weight 0."""
        raise NotImplementedError

    def slopes(self, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Differentiate the summed loss with respect to the scores (n, n_seen)."""
        own = np.arange(len(y)), y
        violations = scores - (scores[own] - 1)[:, None]
        violations[own] = 0
        slopes = self.weigh(violations)
        slopes[own] = -slopes.sum(axis=1)
        return slopes

    def learn(self, train: Training) -> None:
        (_,) = learn_runs(train, [[self]])

    def _descend(self, train: Training) -> Iterator[np.ndarray]:
        """Yield the averaged W after each epoch."""
        # W's rows never leave the prototypes' span, so descend in an orthonormal basis of it.
        span, classes = (part.T.astype(np.float32) for part in np.linalg.qr(train.prototypes.T))
        X = train.X
        variances = X.var(axis=0, dtype=float).sum() * train.prototypes.var(axis=0).sum()
        steps = classes * np.float32(self.learning_rate / (variances or 1))
        weights = average = np.zeros((X.shape[1], classes.shape[1]), np.float32)
        rng = np.random.default_rng(self.random_state)
        for epoch in count(1):
            order = rng.permutation(len(X))
            for start in range(0, len(X), self.batch_size):
                rows = order[start : start + self.batch_size]
                batch = X[rows]
                slopes = self.slopes(batch @ weights @ classes.T, train.y[rows])
                weights = weights - batch.T @ (slopes @ steps)
            average = average + (weights - average) * np.float32(2 / (epoch + 1))
            yield average @ span

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return X @ self.projection_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes


def learn_runs(train: Training, runs: list[list[RankingEstimator]]) -> Iterator[RankingEstimator]:
    """Descend once for each run, and yield each of its models at its own last epoch."""
    for run in runs:
        longest = max(model.max_epochs for model in run)
        path = progress(islice(run[0]._descend(train), longest), "Training", longest)
        for epoch, weights in enumerate(path, 1):
            for model in run:
                if model.max_epochs == epoch:
                    model.projection_ = weights
                    yield model


_FAST_PATHS = FastPaths(checkpoints=Checkpoints("max_epochs", learn_runs))


class ALE(RankingEstimator):
    """An image's loss is the mean of its r positive violations, times 1 + 1/2 + ... + 1/r.

    WARP estimates this loss by drawing wrong classes; a mini-batch can afford all of them.
    """

    fast_paths = _FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        violated = violations > 0
        ranks = np.arange(1, violations.shape[1] + 1, dtype=violations.dtype)
        factors = np.cumsum(1 / ranks) / ranks  # (1 + 1/2 + ... + 1/r) / r
        return violated * factors[violated.sum(axis=1) - 1, None]


class SJE(RankingEstimator):
    """An image's loss is its worst violation, as in a structured SVM."""

    fast_paths = _FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        # Ties share the weight: at W = 0, the first class would otherwise get the whole gradient.
        worst = (violations == violations.max(axis=1, keepdims=True)) & (violations > 0)
        return worst / np.maximum(worst.sum(axis=1, keepdims=True, dtype=violations.dtype), 1)


class DeViSE(RankingEstimator):
    """An image's loss is the mean of its positive violations.

    DeViSE sums them, but its training stops at the first violation that it draws. On average, that
    is a step on their mean.
    """

    fast_paths = _FAST_PATHS

    @staticmethod
    def weigh(violations: np.ndarray) -> np.ndarray:
        violated = violations > 0
        return violated / np.maximum(violated.sum(axis=1, keepdims=True, dtype=violations.dtype), 1)
