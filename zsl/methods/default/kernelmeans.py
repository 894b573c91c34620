"""The default method, which its chapter in the book derives.

Class c has n_c images with mean m_c, and a true mean mu_c. e_c is m_c less its prediction from the
other classes, R the covariance of those errors, and rho the share of R that is not noise. P_c and
N_c are the covariances of the prior and of the noise, and t_c is the weight of the class's images.
"""

from typing import ClassVar

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import rbf_kernel, row_lengths
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training
from zsl.methods.default.covariance import ErrorCovariance
from zsl.methods.default.prior import Regression, regress, source_weights
from zsl.settings import NonNegative, Positive, Share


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

    # Constants. The book's ablation varies each of them on validation classes.
    regression_noise: ClassVar[float] = 1 / 3  # the share of a mean's noise that the kernel counts
    shaped_share: ClassVar[float] = 0.15  # of a prior's covariance; the rest is spherical
    flattening: ClassVar[float] = 0.5  # of the errors' eigenvalues, which rest on few classes
    max_variance: ClassVar[float] = 2.5  # of a class's mean, where a typical new class's is 1
    power: ClassVar[float] = 3  # at 1, a class with few images would seldom be chosen

    search_space: ClassVar[Grid] = {"gamma": (0.25, 0.1), "ridge": (0.15, 0.03, 0.75)}
    search_folds = Folds(4, always=True)
    preprocessing = Preprocessing(("soft", "standard"), required_lead=1.5)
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
        # Unweighted, the centre would take on the noise of classes that have one image.
        self.centre_ = np.average(train.means, axis=0, weights=train.counts)
        means, n_features = train.means - self.centre_, train.means.shape[1]
        noise = train.noise / train.counts  # E|m_c - mu_c|^2 = d s^2 / n_c
        fit, variances, weights = self._regress(train, means, noise)
        covariance = ErrorCovariance.of(fit.errors, weights)
        # rho, the share of tr R that is not noise. Both bounds only keep it above 0.
        total = max(covariance.variances.sum(), covariance.weights @ noise)
        signal = max(1 - covariance.weights @ noise / total, 0.1)
        self.prior_images_ = float(self.noise_weight * train.noise / (signal * total))

        # The posterior mean is m_c - N_c inv(P_c + N_c) e_c. Both are divided by rho v_c here.
        relative_noise = self.noise_weight * noise / (n_features * signal * variances)
        sphere = (1 - self.shaped_share) * total / n_features
        solved = covariance.solve(fit.errors, self.shaped_share, sphere + relative_noise)
        shifts = relative_noise[:, None] * solved
        posterior = means - shifts - self.seen_blend * (fit.errors - shifts)
        trust = train.counts / (train.counts + self.prior_images_)  # t_c
        self.offset_shares_ = np.minimum(trust**self.power / np.mean(trust**self.power), 1)

        damping = covariance.damping(self.error_weight * n_features / train.noise, self.flattening)
        self.damping_ = damping.astype(np.float32)
        self.lift_ = float(self.lift * covariance.weights @ row_lengths(self._damp(means)))
        self.class_lift_ = self.class_lift * self.lift_
        damped_error = covariance.variances @ (1 - np.sum(damping**2, axis=1)) ** 2  # tr(T R T)
        self.variance_cost_ = float(self.variance_weight * signal * damped_error)
        # A small penalty lets large coefficients cancel, which float32 would not survive.
        precision = np.float32 if self.gamma * self.ridge > 2e-3 else np.float64
        self.coefficients_ = self._damp(fit.coefficients, precision)
        posterior_variances = np.minimum(variances, self.max_variance) * (1 - trust**2)
        self.seen_embeddings_ = self._embedded(self._damp(posterior), posterior_variances)

    def _regress(
        self, train: Training, means: np.ndarray, noise: np.ndarray
    ) -> tuple[Regression, np.ndarray, np.ndarray]:
        """Fit the prior. Also return each seen class's variance v_c under it, and its w_c."""
        penalty = self.gamma * self.ridge
        # E|mu_c|^2 = E|m_c|^2 - noise, which on the kernel's scale is lambda + 1 - exp(-2 gamma).
        spread = np.average(np.maximum(np.sum(means**2, 1) - noise, noise), weights=train.counts)
        scale = (penalty - np.expm1(-2 * self.gamma)) / spread
        kernel_noise = self.regression_noise * self.noise_weight * scale * noise
        self.source_weights_ = np.ones(train.sources.max() + 1)
        if self.weigh_sources and train.sources.any():
            self.source_weights_ = source_weights(train, self.gamma, penalty + kernel_noise)
        varies = np.ptp(train.prototypes, axis=0) > 0
        self.scales_ = np.sqrt(self.source_weights_)[train.sources] * varies
        prototypes = train.prototypes * self.scales_
        self.sharpness_ = float(self.gamma / prototypes.var(axis=0).sum())
        fit = regress(prototypes, means, self.sharpness_, penalty + kernel_noise)

        variances = fit.variances - kernel_noise
        weights = (variances.mean() + kernel_noise) ** -2  # 1 / Var(e_c^2), up to a factor
        typical = float(np.average(variances, weights=weights))
        self.landmarks_, self.variance_factor_ = fit.landmarks, fit.factor / np.sqrt(typical)
        self.prior_variance_ = (1 + penalty) / typical
        return fit, variances / typical, weights

    def _damp(self, rows: np.ndarray, precision: type = np.float32) -> np.ndarray:
        """Multiply by T = I - D'D."""
        rows = rows.astype(precision, copy=False)
        removed = rows @ self.damping_.T @ self.damping_
        return np.subtract(rows, removed, out=removed)

    def _embedded(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Append the lift, and h_c = sqrt(cost (max_variance - u_c)), where images have 0."""
        sureness = np.sqrt(self.variance_cost_ * np.maximum(self.max_variance - variances, 0))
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
