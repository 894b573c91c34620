"""DAP: Lampert, Nickisch and Harmeling, "Attribute-Based Classification for Zero-Shot Visual
Object Categorization"."""

from typing import Literal

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.training import Training
from zsl.methods.comparators.solvers import Problem, fit_with_intercepts
from zsl.settings import Count, Positive

# This fraction of the features' mean variance is added to each, so that none is zero.
_VARIANCE_FLOOR = 1e-3


def softplus(values: np.ndarray) -> np.ndarray:
    """Return log(1 + exp(values)), several times faster than `numpy.logaddexp`."""
    return np.maximum(values, 0) + np.log1p(np.exp(-np.minimum(np.abs(values), 30)))


def logistic_loss(scores: np.ndarray, signs: np.ndarray) -> tuple[float, np.ndarray]:
    """Sum the negative log-probabilities of labels that are 1 or -1."""
    losses = softplus(-signs * scores)
    return float(losses.sum(dtype=float)), signs * np.expm1(-losses)


def naive_bayes(train: Training, present: np.ndarray) -> np.ndarray:
    """Return each attribute's log odds as weights (2d + 1, k) on x, on its squares and on 1."""
    rows = (train.X[train.y == number] for number in range(len(present)))
    squares = np.array([np.square(X, dtype=float).mean(axis=0) for X in rows])
    floor = _VARIANCE_FLOOR * (train.variance or 1) / squares.shape[1]

    def log_density(members: np.ndarray) -> np.ndarray:
        counts = members.T * train.counts
        fractions = counts / counts.sum(axis=1, keepdims=True)
        means = fractions @ train.means
        variances = np.maximum(fractions @ squares - means**2, 0) + floor
        constant = (
            np.log(counts.sum(axis=1)) - (means**2 / variances + np.log(variances)).sum(1) / 2
        )
        return np.column_stack([means / variances, -0.5 / variances, constant]).T

    return (log_density(present) - log_density(~present)).astype(np.float32)


class DAP(ZeroShotEstimator):
    """Predict each attribute, and score a class by the product of p(its value | x) / p(its value).

    A class has an attribute if its value is above the seen classes' mean. The prior p is the
    fraction of seen classes with that value. Scores are logarithms.

    Parameters
    ----------
    classifier : {"logistic", "gaussian"}
        Logistic regression, or Gaussian naive Bayes, which also sees differences of spread.
    penalty : float
        On the weights of the logistic classifiers.
    max_iter : int
        Their most steps of L-BFGS.

    Attributes
    ----------
    used_ : ndarray
        The attributes that some seen classes have and others lack.
    thresholds_, priors_ : ndarray
        Above what value a class has each of those, and how common that is.
    weights_ : ndarray
        Their log odds, linear in x or, if "gaussian", in x and its squares; then intercepts.
    """

    classifier: Literal["logistic", "gaussian"] = "logistic"
    penalty: Positive = 1e-4
    max_iter: Count = 6

    metric = "dot"
    refinable = False  # images are probabilities here, and do not gather around their class
    search_space = [
        {"classifier": ("logistic",), "penalty": (1e-5, 2e-4)},
        {"classifier": ("gaussian",), "penalty": (1e-4,)},
    ]
    fast_paths = FastPaths()

    def learn(self, train: Training) -> None:
        # A recipe has already subtracted the mean, before it changed each prototype's length.
        thresholds = train.prototypes.mean(axis=0) * (train.prototype_map is None)
        present = train.prototypes > thresholds
        self.used_ = np.flatnonzero(present.any(axis=0) & ~present.all(axis=0))
        present, self.thresholds_ = present[:, self.used_], thresholds[self.used_]
        self.priors_ = present.mean(axis=0)
        if self.classifier == "gaussian":
            self.weights_ = naive_bayes(train, present)
            return
        signs = np.where(present, 1, -1).astype(np.float32)[train.y]
        problem = Problem(logistic_loss, 0.2, self.penalty, self.max_iter)
        self.weights_ = fit_with_intercepts(train.X, signs, train.gram, len(self.used_), problem)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        inputs = np.hstack([X, X * X]) if self.classifier == "gaussian" else X
        log_odds = inputs @ self.weights_[:-1] + self.weights_[-1]
        log_priors = np.log(np.append(self.priors_, 1 - self.priors_)).astype(log_odds.dtype)
        return -softplus(np.hstack([-log_odds, log_odds])) - log_priors

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        present = prototypes[:, self.used_] > self.thresholds_
        return np.hstack([present, ~present]).astype(np.float32)
