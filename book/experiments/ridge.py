"""Ridge regression in either direction: the plain mapping that AOAC sets out to improve."""

from typing import ClassVar, Literal

import numpy as np

from zsl.core.estimator import Grid, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.training import Training
from zsl.methods.comparators.eszsl import class_weights
from zsl.settings import Positive

NAME = f"{__name__}:Ridge"


class Ridge(ZeroShotEstimator):
    """Regress attributes on features, or the reverse, and match in the space that is predicted."""

    penalty: Positive = 10.0
    match_in: Literal["features", "attributes"] = "attributes"
    metric: Literal["cosine", "euclidean"] = "cosine"

    search_space: ClassVar[Grid] = {"penalty": tuple(10 ** (half / 2) for half in range(-4, 11))}
    fast_paths = FastPaths()

    def learn(self, train: Training) -> None:
        prototypes = train.prototypes
        if self.match_in == "attributes":
            self.projection_ = prototypes.T @ class_weights(train, self.penalty)
        else:
            weighted = prototypes.T * train.counts
            gram = weighted @ prototypes + self.penalty * np.eye(len(weighted))
            self.projection_ = np.linalg.solve(gram, weighted @ train.means)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return X if self.match_in == "features" else X @ self.projection_.T.astype(X.dtype)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes @ self.projection_ if self.match_in == "features" else prototypes
