"""From scores to probabilities: a softmax whose sharpness makes confidence equal accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from zsl.protocol.held_out import HeldOut

#: Scores (n, n_classes), and each row's true column.
Answers = tuple[np.ndarray, np.ndarray]

# The search for a sharpness spans e to these powers, in units of the scores' spread.
_LOG_RANGE = (-7.0, 5.0)
_MAX_OVERSTATED = 0.03


@dataclass(frozen=True)
class Calibration:
    """What multiplies the scores in a softmax: the inverse of a temperature.

    Attributes
    ----------
    among_new, among_all : float
        The sharpness where no candidate is a seen class, and where some are.
    held_out : bool
        False where version 0.2 only guessed it, after a plain ``fit``.
    offset : float or None
        The seen-class offset that it was measured with. None stands for the model's own.
    discount : float
        Multiplies the probability of an answer that this offset would overturn.
    """

    among_new: float
    among_all: float
    held_out: bool = True
    offset: float | None = None
    discount: float = 1.0

    @classmethod
    def measured(cls, parts: list[HeldOut], refitted: Answers, offset: float) -> "Calibration":
        """Fit to held-out scores. ``refitted`` holds the final model's, on training images."""
        uncharged, parts = parts, [part.charged(offset) for part in parts]
        among_new = fit_sharpness([part.among(~part.fitted) for part in parts])
        among_all = fit_sharpness([(part.scores, part.truth) for part in parts])
        # Some methods' scores shrink as the refit adds classes. A rise is ignored, since images
        # that a model was fitted on always score wider apart than others.
        in_folds = [part.among(part.fitted) for part in parts if part.fitted[part.truth].any()]
        scale = max(1, spread(in_folds) / spread([refitted])) if in_folds else 1
        # With no offset, new classes' images go to seen classes. That is always wrong, yet some
        # methods cannot tell it from a right answer, so such answers are made to err low.
        stated = []
        for raw, part in zip(uncharged, parts, strict=True):
            best, chances = raw.scores.argmax(axis=1), softmax(among_all * part.scores, axis=1)
            own = chances[np.arange(len(best)), best] * (best != chances.argmax(axis=1))
            stated.append(own[~part.fitted[part.truth]])
        discount = min(1, _MAX_OVERSTATED / (float(np.concatenate(stated).mean()) or 1e-9))
        return cls(scale * among_new, scale * among_all, offset=offset, discount=discount)

    def probabilities(self, scores: np.ndarray, any_seen: bool, shift: Any = 0.0) -> np.ndarray:
        """Turn scores (n, n_candidates) into rows that sum to 1, with the best score first.

        ``shift`` takes the scores from the model's own offset to the calibrated one. Where another
        class then leads, the row is flattened until the prediction has just its own probability.
        """
        sharpness, best = self.among_all if any_seen else self.among_new, scores.argmax(axis=1)
        chances = softmax(np.multiply(scores + shift, sharpness, dtype=np.float64), axis=1)
        if (rows := np.flatnonzero(chances.argmax(axis=1) != best)).size:
            chances[rows] = _flattened(
                sharpness * scores[rows], self.discount * chances[rows, best[rows]]
            )
        return chances


def _flattened(logits: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Return softmax(t logits), with each row's t bisected until its highest value is ``top``."""
    gaps, log_t = logits - logits.max(axis=1, keepdims=True), np.full((len(top), 1), -6.0)
    for step in 4 / 2 ** np.arange(12):
        too_sure = np.exp(np.maximum(np.exp(log_t) * gaps, -30)).sum(axis=1) * top < 1
        log_t += np.where(too_sure, -step, step)[:, None]
    return softmax(np.exp(log_t) * gaps, axis=1)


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


def calibration_error(confidence: np.ndarray, right: np.ndarray, n_bins: int = 10) -> float:
    """Return the mean gap, in points, between confidence and accuracy within equal-width bins."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
