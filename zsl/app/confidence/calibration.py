"""From scores to probabilities: a softmax whose sharpness makes confidence equal accuracy."""

from dataclasses import dataclass, replace
from math import log

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from zsl.protocol.held_out import HeldOut
from zsl.protocol.tuning import Search

#: Scores (n, n_classes), and each row's true column.
Answers = tuple[np.ndarray, np.ndarray]

# The search for a sharpness spans e to these powers, in units of the scores' spread.
_LOG_RANGE = (-7.0, 5.0)
_MAX_OVERSTATED = 0.03
# A floor is this quantile less a standard error, so that false alarms stay below 5%.
_BELOW_FLOOR = 0.04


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
    side_line : (float, float)
        The slope and intercept that take `side_gap` to the log likelihood ratio of a new class.
        The default suits a softmax calibrated with half of the images in a quarter of the classes.
    floors : (float, float) or None
        The scores that an image's own class seldom falls below: a known class, and a new one.
    catch_rates : (float, float) or None
        The share of held-out classes' images for which no other class reaches its floor: no known
        class, and no class at all.
    growth : float
        How much wider apart the final model's scores lie than those of the folds' models.
    """

    among_new: float
    among_all: float
    held_out: bool = True
    offset: float | None = None
    discount: float = 1.0
    side_line: tuple[float, float] = (1.0, -log(3))
    floors: tuple[float, float] | None = None
    catch_rates: tuple[float, float] | None = None
    growth: float = 1.0

    @classmethod
    def measured(cls, found: Search, offset: float, growth: float) -> "Calibration":
        """Fit to held-out scores. The table's new classes count in the catch rates alone."""
        uncharged, whole = (
            [replace(part, scores=np.float32(growth) * part.scores) for part in parts]
            for parts in (found.known, found.held_out)
        )
        parts = [part.charged(offset) for part in uncharged]
        among_new = fit_sharpness([part.among(~part.fitted) for part in parts])
        among_all = fit_sharpness([(part.scores, part.truth) for part in parts])
        # With no offset, new classes' images go to seen classes. That is always wrong, yet some
        # methods cannot tell it from a right answer, so such answers are made to err low.
        stated = []
        for raw, part in zip(uncharged, parts, strict=True):
            best, chances = raw.scores.argmax(axis=1), softmax(among_all * part.scores, axis=1)
            own = chances[np.arange(len(best)), best] * (best != chances.argmax(axis=1))
            stated.append(own[~part.fitted[part.truth]])
        discount = min(1, _MAX_OVERSTATED / (float(np.concatenate(stated).mean()) or 1e-9))
        line, floors = _side_line(parts, among_all), _floors([p.charged(offset) for p in whole])
        return cls(among_new, among_all, True, offset, discount, line, *floors, growth)


def side_gap(logits: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return log mean exp of the new classes' logits, less that of the known ones'."""
    new, known = (logsumexp(logits[:, s], axis=1) - np.log(s.sum()) for s in (~seen, seen))
    return np.clip(new - known, -1e4, 1e4)


def _side_line(parts: list[HeldOut], sharpness: float) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression  # slow, and no stored model needs it

    gaps = np.concatenate([side_gap(sharpness * part.scores, part.fitted) for part in parts])
    if (is_new := np.concatenate([~part.fitted[part.truth] for part in parts])).all():
        return Calibration.side_line
    # Real new classes are often nearer to known ones, so the slope is held back where rows are few.
    fit = LogisticRegression(C=0.2, class_weight="balanced").fit(gaps[:, None], is_new)
    return max(float(fit.coef_[0, 0]), 0.0), float(fit.intercept_[0])


def _floors(parts: list[HeldOut]) -> tuple[tuple[float, float], tuple[float, float]]:
    own = np.concatenate([part.scores[np.arange(len(part.truth)), part.truth] for part in parts])
    is_new = np.concatenate([~part.fitted[part.truth] for part in parts])
    rows = np.concatenate([part.rows for part in parts])  # several folds may score one image
    sides = ~is_new if (~is_new).any() else is_new, is_new
    by_image = (pd.Series(own[side]).groupby(rows[side]).mean() for side in sides)
    known, new = (
        float(np.quantile(one, _BELOW_FLOOR, method="weibull") - np.std(one) / np.sqrt(len(one)))
        for one in by_image
    )
    alone = np.concatenate([(p.scores[:, p.fitted] < known).all(axis=1) for p in parts])
    reached = np.concatenate([(p.scores[:, ~p.fitted] >= new).sum(axis=1) for p in parts])
    caught = alone & (reached == (own >= new))
    return (known, new), (float(alone[is_new].mean()), float(caught[is_new].mean()))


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
