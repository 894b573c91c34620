"""SAE: Kodirov, Xiang and Gong, "Semantic Autoencoder for Zero-Shot Learning"."""

from typing import Literal

import numpy as np

from zsl.core.estimator import Folds, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths, SharedBasis
from zsl.core.training import Training
from zsl.methods.aoac import AOAC, first_projection, moments
from zsl.settings import Positive


class SAE(ZeroShotEstimator):
    """Minimise ||X - Q'S||^2 + lambda1 ||QX - S||^2: AOAC's first update.

    Parameters
    ----------
    lambda1 : float
        Weight of the encoding error.
    match_in : {"features", "attributes"}
        Decode the prototypes, or encode the images.

    Attributes
    ----------
    projection_ : ndarray of shape (k, d)
        Q, acting on preprocessed data.
    """

    lambda1: Positive = 1.0
    match_in: Literal["features", "attributes"] = "features"

    search_space = {
        "lambda1": AOAC.search_space["lambda1"],
        "match_in": ("features", "attributes"),
    }
    search_folds = Folds(4)
    fast_paths = FastPaths(SharedBasis())

    def learn(self, train: Training) -> None:
        sums = train.shared(moments)
        self.projection_ = sums.span @ sums.xx.unrotate(first_projection(sums, self.lambda1))

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return X if self.match_in == "features" else X @ self.projection_.T.astype(X.dtype)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes @ self.projection_ if self.match_in == "features" else prototypes
