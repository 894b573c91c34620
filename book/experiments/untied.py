"""AOAC with a decoder of its own, which its paper leaves as future work.

As in `zsl.methods.aoac`, samples are columns and only the `Moments` of the images are used.
"""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths, SharedBasis
from zsl.core.training import Training
from zsl.methods.aoac import moments
from zsl.settings import Count, NonNegative, Positive

_GAMMAS = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)


class UntiedAOAC(ZeroShotEstimator):
    """Minimise, over the decoder D, the encoder Q and the virtual attributes Y in turn,

    ||X - DY||^2 + lambda1 ||QX - Y||^2 + lambda2 ||Y - S||^2 + gamma (||D||^2 + lambda1 ||Q||^2).

    Attributes
    ----------
    decoder_ : D transposed, (k, d)
    """

    gamma: Positive = 10.0
    lambda1: Positive = 1.0
    lambda2: NonNegative = 10.0
    max_iter: Count = 5

    # The first decoder does not depend on the lambdas.
    search_space: ClassVar[list[Grid]] = [
        {"gamma": _GAMMAS, "max_iter": (1,)},
        {"gamma": _GAMMAS, "lambda1": (0.1, 1.0, 10.0), "lambda2": (1.0, 10.0), "max_iter": (2, 5)},
    ]
    search_folds = Folds(4)
    fast_paths = FastPaths(SharedBasis(diagonal=True))

    def learn(self, train: Training) -> None:
        span, ss, sx, xx = train.shared(moments)
        identity, yy, yx = np.eye(len(ss)), ss, sx
        decoder = np.linalg.inv(yy + self.gamma * identity) @ yx
        for _ in range(self.max_iter - 1):
            Q = xx.solve(np.full(len(yx), self.gamma), yx)
            inverse = np.linalg.inv(decoder @ decoder.T + (self.lambda1 + self.lambda2) * identity)
            # Y = from_images X + from_classes S, which gives YX' and YY' without forming Y.
            from_images = inverse @ (decoder + self.lambda1 * Q)
            from_classes = self.lambda2 * inverse
            yx = xx.times(from_images) + from_classes @ sx
            yy = yx @ from_images.T + (from_images @ sx.T + from_classes @ ss) @ from_classes.T
            decoder = np.linalg.inv(yy + self.gamma * identity) @ yx
        self.decoder_ = span @ xx.unrotate(decoder)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes @ self.decoder_
