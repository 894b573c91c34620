"""The trainer that ALE, SJE and DeViSE share: a bilinear score, fitted by a ranking loss."""

from collections.abc import Iterator
from itertools import count, islice
from typing import ClassVar

import numpy as np

from zsl.core.estimator import Grid, ZeroShotEstimator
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

    search_space: ClassVar[Grid] = {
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
        """Yield the averaged W, in the prototypes' span, after each epoch."""
        X, classes = train.X, train.shared(_prototype_coordinates)[0]
        steps = classes * np.float32(self.learning_rate / train.shared(_variance_product))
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
            yield average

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
                    model.projection_ = weights @ train.shared(_prototype_coordinates)[1]
                    yield model


FAST_PATHS = FastPaths(checkpoints=Checkpoints("max_epochs", learn_runs))


def _variance_product(train: Training) -> float:
    """Return the product of the total variances of the features and of the prototypes."""
    return float(train.X.var(axis=0, dtype=float).sum() * train.prototypes.var(axis=0).sum()) or 1


def _prototype_coordinates(train: Training) -> tuple[np.ndarray, np.ndarray]:
    """Factor the prototypes as (n_seen, r) times an orthonormal (r, k), which spans W's rows."""
    span, coordinates = np.linalg.qr(train.prototypes.T)
    return coordinates.T.astype(np.float32), span.T.astype(np.float32)
