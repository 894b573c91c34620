"""From scores to probabilities: a softmax whose sharpness makes confidence equal accuracy."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from zsl.core.linalg import unit_rows
from zsl.protocol.held_out import HeldOut

#: Scores (n, n_classes), and each row's true column.
Answers = tuple[np.ndarray, np.ndarray]

# The search for a sharpness spans e to these powers, in units of the scores' spread.
_LOG_RANGE = (-7.0, 5.0)
# For `imitate_held_out`, with descriptions of unit length.
_RIDGE, _N_FOLDS = 0.3, 4


@dataclass(frozen=True)
class Calibration:
    """What multiplies the scores in a softmax: the inverse of a temperature.

    Attributes
    ----------
    among_new, among_all : float
        The sharpness where no candidate is a seen class, and where some are.
    held_out : bool
        Whether it was measured on held-out classes, or only imitated after a plain ``fit``.
    """

    among_new: float
    among_all: float
    held_out: bool

    @classmethod
    def measured(cls, parts: list[HeldOut], refitted: Answers) -> "Calibration":
        """Fit to held-out scores. ``refitted`` holds the final model's, on training images."""
        among_new = fit_sharpness([part.among(~part.fitted & ~part.new) for part in parts])
        among_all = fit_sharpness([part.among(~part.new) for part in parts])
        # Some methods' scores shrink as the refit adds classes. A rise is ignored, since images
        # that a model was fitted on always score wider apart than others.
        in_folds = [part.among(part.fitted) for part in parts if part.fitted[part.truth].any()]
        scale = max(1, spread(in_folds) / spread([refitted])) if in_folds else 1
        return cls(scale * among_new, scale * among_all, held_out=True)

    @classmethod
    def imitated(cls, answers: Answers, prototypes: np.ndarray) -> "Calibration":
        """Fit to the scores of training images, given their classes' scaled descriptions."""
        parts = imitate_held_out(answers, prototypes)
        sharpness = fit_sharpness(parts) * spread(parts) / spread([answers])
        return cls(sharpness, sharpness, held_out=False)

    def probabilities(self, scores: np.ndarray, any_seen: bool) -> np.ndarray:
        """Turn scores (n, n_candidates) into rows that sum to 1, in the same order."""
        sharpness = self.among_all if any_seen else self.among_new
        return softmax(np.multiply(scores, sharpness, dtype=np.float64), axis=1)


def fit_sharpness(parts: list[Answers]) -> float:
    """Return the sharpness at which the top probability averages to the accuracy."""
    right = np.concatenate([scores.argmax(axis=1) == truth for scores, truth in parts])
    # Half a right answer and half a wrong one keep a perfect record short of certainty.
    accuracy, unit = (right.sum() + 0.5) / (len(right) + 1), spread(parts)
    gaps = [np.float32((s - s.max(axis=1, keepdims=True)) / unit) for s, _ in parts]

    def excess(log_sharpness: float) -> float:
        # Without the floor, subnormal numbers would slow the sums many times over.
        powers = (np.exp(np.maximum(np.float32(np.exp(log_sharpness)) * g, -30)) for g in gaps)
        return np.concatenate([1 / power.sum(axis=1) for power in powers]).mean() - accuracy

    lowest, highest = _LOG_RANGE
    if excess(lowest) >= 0:  # no better than chance
        return float(np.exp(lowest) / unit)
    found = highest if excess(highest) <= 0 else brentq(excess, lowest, highest, xtol=0.005)
    return float(np.exp(found) / unit)


def spread(parts: list[Answers]) -> float:
    """Return the mean standard deviation within a row of scores, or 1 if they are all equal."""
    deviations = [np.ma.masked_invalid(scores).std(axis=1) for scores, _ in parts]
    return float(np.ma.concatenate(deviations).mean()) or 1.0


def imitate_held_out(answers: Answers, prototypes: np.ndarray) -> list[Answers]:
    """Guess, with no refit, how training images would score had their classes been held out.

    A group of columns is replaced by its ridge regression on the others, through the descriptions.
    """
    scores, truth = answers
    scores = scores - scores.mean(axis=1, keepdims=True)
    centred = unit_rows(prototypes - prototypes.mean(axis=0))
    kernel, n_folds = centred @ centred.T, min(_N_FOLDS, max(1, len(centred) // 2))
    if n_folds == 1:
        return [answers]
    parts = []
    for fold in range(n_folds):
        out = np.arange(len(kernel)) % n_folds == fold
        penalised = kernel[np.ix_(~out, ~out)] + _RIDGE * np.eye((~out).sum())
        weights, rows = np.linalg.solve(penalised, kernel[np.ix_(~out, out)]), out[truth]
        parts.append((scores[np.ix_(rows, ~out)] @ weights, np.cumsum(out)[truth[rows]] - 1))
    return parts


def calibration_error(confidence: np.ndarray, right: np.ndarray, n_bins: int = 10) -> float:
    """Return the mean gap, in points, between confidence and accuracy within equal-width bins."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
