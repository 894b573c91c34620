"""The default method: a description gives a class's mean a prior, which its images update.

It joins exemplar synthesis (EXEM, Changpinyo et al.) with shrinkage discriminant analysis, and
takes the prior's covariance from the regression's leave-one-out errors.
"""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import rbf_kernel, row_lengths
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training
from zsl.methods.default.gaussian import ErrorCovariance, Regression, regress, signal_share
from zsl.methods.default.sources import source_weights
from zsl.settings import NonNegative, Positive, Share

#: A class's variance counts up to this many times that of a typical new class.
MAX_VARIANCE = 2.5
#: Noise that is unrelated to the descriptions misleads the regression less than it does a mean.
REGRESSION_NOISE = 1 / 3
#: Powers of the weight that a class's images have against its prior: the share of its variance that
#: they remove, and its part in the offset. At 1, a class with few images would seldom be chosen.
VARIANCE_POWER, OFFSET_POWER = 2, 3


class KernelMeans(ZeroShotEstimator):
    """A Gaussian process from descriptions to class means, updated by any number of images.

    A class with no image is placed by its description, one with many at their mean, and one with a
    few in between. It pays ``seen_offset`` in step with that.

    Parameters
    ----------
    gamma : float
        The RBF kernel's sharpness, for prototypes whose mean squared spread is 1.
    ridge : float
        The penalty, in units of ``gamma``, so that the two settings hardly interact.
    noise_weight : float
        Multiplies the measured noise of an image. 0 trusts even one image fully.
    error_weight : float
        How much the leave-one-out errors add to the within-class covariance.
    variance_weight : float
        How much less a poor match counts against a class whose mean is uncertain.
    lift : float
        A constant coordinate given to images, in units of a class mean's length. 0 matches by
        cosine, and large values approach Euclidean distance.
    class_lift : float
        That coordinate for classes, as a share of the images'. Below 1 it makes up for the
        regression's shrinking of the means.
    seen_blend : float
        How far a seen class moves further toward its leave-one-out prediction.
    weigh_sources : bool
        Whether a source of joined descriptions that predicts badly counts for less.

    Attributes
    ----------
    prior_images_ : float
        The number of images that a description is worth.
    offset_shares_ : ndarray of shape (n_seen,)
        The share of ``seen_offset`` that each seen class pays.
    source_weights_ : ndarray of shape (n_sources,)
        The weight of each source, in the order of the columns.
    """

    gamma: Positive = 0.25
    ridge: Positive = 0.15
    noise_weight: NonNegative = 1.5
    error_weight: NonNegative = 0.5
    variance_weight: NonNegative = 0.25
    lift: NonNegative = 1.0
    class_lift: Share = 0.6
    seen_blend: Share = 0.0
    weigh_sources: bool = True

    search_space: ClassVar[Grid] = {"gamma": (0.25, 0.1), "ridge": (0.15, 0.03, 0.75)}
    search_folds = Folds(4, always=True)
    preprocessing = Preprocessing(("soft",))
    fast_paths = FastPaths()
    # Calibrating the offset scores each class's images against every class.
    max_classes = 10_000

    def check_size(self, n_classes: int, n_features: int) -> None:
        if n_classes > self.max_classes:
            raise ValueError(
                f"{type(self).__name__} takes up to {self.max_classes:,} training classes; "
                f"got {n_classes:,}. Use aoac or eszsl"
            )

    def learn(self, train: Training) -> None:
        counts, n_features = train.counts, train.means.shape[1]
        noise = self.noise_weight * train.noise / counts  # a mean's expected squared error
        # A class counts toward the centre in full once it has a typical number of images.
        self.centre_ = np.average(train.means, 0, np.minimum(counts, np.average(counts, 0, counts)))
        means = train.means - self.centre_
        fit, variances, weights = self._regress(train, means, noise)
        covariance = ErrorCovariance.of(fit.errors, weights)
        squared_error, signal = signal_share(fit.errors, train.noise / counts, covariance.weights)
        self.prior_images_ = self.noise_weight * train.noise / (signal * squared_error)

        noise = noise / (n_features * signal * variances)  # a feature's, on the errors' scale
        shifts = covariance.noise_in(fit.errors, noise) if covariance.variances.size else 0
        posterior = means - shifts - self.seen_blend * (fit.errors - shifts)
        # The floor keeps the shares apart, and their ratio finite, where the errors vanish.
        seen = np.maximum(counts / (counts + self.prior_images_), 1e-6)
        self.offset_shares_ = np.minimum(seen**OFFSET_POWER / np.mean(seen**OFFSET_POWER), 1)

        damping = covariance.damping(self.error_weight * n_features / train.noise)
        self.damping_ = damping.astype(np.float32)
        self.lift_ = float(self.lift * covariance.weights @ row_lengths(self._damp(means)))
        self.class_lift_ = self.class_lift * self.lift_
        damped_error = covariance.variances @ (1 - np.sum(damping**2, axis=1)) ** 2
        self.variance_cost_ = float(self.variance_weight * signal * damped_error)
        # A small penalty lets large coefficients cancel, which float32 would not survive.
        precision = np.float32 if self.gamma * self.ridge > 2e-3 else np.float64
        self.coefficients_ = self._damp(fit.coefficients, precision)
        variances = np.minimum(variances, MAX_VARIANCE) * (1 - seen**VARIANCE_POWER)
        self.seen_embeddings_ = self._embedded(self._damp(posterior), variances)

    def _regress(
        self, train: Training, means: np.ndarray, noise: np.ndarray
    ) -> tuple[Regression, np.ndarray, np.ndarray]:
        """Fit the prior. Also return each seen class's variance under it, and its weight."""
        penalty = self.gamma * self.ridge
        total, signal = signal_share(means, train.noise / train.counts, train.counts)
        # The kernel expects a mean's squared length to be this, which puts the noise in its units.
        expected = penalty - np.expm1(-2 * self.gamma)
        noise = expected * REGRESSION_NOISE * np.minimum(noise / (signal * total), 1e6)
        self.source_weights_ = np.ones(train.sources.max() + 1)
        if self.weigh_sources:
            self.source_weights_ = source_weights(train, self.gamma, penalty + noise)
        varies = np.ptp(train.prototypes, axis=0) > 0
        self.scales_ = np.sqrt(self.source_weights_)[train.sources] * varies
        prototypes = train.prototypes * self.scales_
        self.sharpness_ = float(self.gamma / prototypes.var(axis=0).sum())
        fit = regress(prototypes, means, self.sharpness_, penalty + noise)

        variances = fit.variances - noise
        weights = (variances.mean() + noise) ** -2
        typical = float(np.average(variances, weights=weights))
        self.landmarks_, self.variance_factor_ = fit.landmarks, fit.factor / np.sqrt(typical)
        self.prior_variance_ = (1 + penalty) / typical
        return fit, variances / typical, weights

    def _damp(self, rows: np.ndarray, precision: type = np.float32) -> np.ndarray:
        rows = rows.astype(precision, copy=False)
        removed = rows @ self.damping_.T @ self.damping_
        return np.subtract(rows, removed, out=removed)

    def _embedded(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Add the lift, and a coordinate that no image shares: longer for a surer class."""
        sureness = np.sqrt(self.variance_cost_ * np.maximum(MAX_VARIANCE - variances, 0))
        lift = np.full(len(means), self.class_lift_)
        return np.hstack([means, lift[:, None], sureness[:, None]], dtype=np.float32)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        constants = np.tile(np.array([self.lift_, 0], np.float32), (len(X), 1))
        return np.hstack([self._damp(X - self.centre_.astype(X.dtype)), constants])

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        kernel = rbf_kernel(prototypes * self.scales_, self.landmarks_, self.sharpness_)
        variances = np.zeros(len(kernel))
        if self.variance_cost_:
            variances += self.prior_variance_ - np.sum((kernel @ self.variance_factor_) ** 2, 1)
        means = kernel.astype(self.coefficients_.dtype) @ self.coefficients_
        return self._embedded(means, variances)
