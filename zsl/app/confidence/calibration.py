"""From scores to probabilities: a softmax whose sharpness makes confidence equal accuracy.

A `Calibration` is measured once. A `Weighing` applies it to one table of candidates and one batch.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import log
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, log_expit, log_softmax, logit, logsumexp, softmax

from zsl.protocol.folds import HeldOut
from zsl.protocol.tuning import Search

# The search for a sharpness spans e to these powers, in units of the scores' spread.
_LOG_RANGE = (-7.0, 5.0)
_MAX_OVERSTATED = 0.03
# A floor is this quantile less a standard error, so that false alarms stay below 5%.
_BELOW_FLOOR = 0.04
#: The share of a batch that shows new classes, "auto" to estimate it, or None for the model's own.
NewShare = float | str | None
# An estimated share can be this far off, so "auto" takes one that close to a half for a half.
_SHARE_ERROR = 0.2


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


def fit_sharpness(parts: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """Given scores and true columns, find where the top probability averages to the accuracy."""
    right = np.concatenate([scores.argmax(axis=1) == truth for scores, truth in parts])
    # Half a right answer and half a wrong one keep a perfect record short of certainty.
    accuracy, unit = (right.sum() + 0.5) / (len(right) + 1), spread(s for s, _ in parts)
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


def spread(parts: Iterable[np.ndarray]) -> float:
    """Return the mean standard deviation within a row of scores, or 1 if they are all equal."""
    deviations = [np.ma.masked_invalid(scores).std(axis=1) for scores in parts]
    return float(np.ma.concatenate(deviations).mean()) or 1.0


class Weighing(NamedTuple):
    """A calibration, the mask of known candidates, and what takes scores to its offset."""

    calibration: Calibration
    seen: np.ndarray
    shift: Any

    def stated(self, scores: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Change the calibrated ``chances`` in place, so that the best score has the highest.

        Where another class leads at the calibrated offset, the row is flattened until the
        prediction has just its own probability.
        """
        best = scores.argmax(axis=1)
        if (rows := np.flatnonzero(chances.argmax(axis=1) != best)).size:
            top = self.calibration.discount * chances[rows, best[rows]]
            chances[rows] = _flattened(self.calibration.among_all * scores[rows], top)
        return chances

    def log_probabilities(self, scores: np.ndarray, share: float | None = None) -> np.ndarray:
        """Return the calibrated softmax or, given a share, log P(side) + log P(class | side)."""
        among_new, among_all = self.calibration.among_new, self.calibration.among_all
        found = np.add(scores, self.shift, dtype=float)
        if share is None:
            return log_softmax((among_all if self.seen.any() else among_new) * found, axis=1)
        odds = self._evidence(scores)[:, None] + logit(share)
        for side, sharpness, sign in (self.seen, among_all, -1), (~self.seen, among_new, 1):
            found[:, side] = log_expit(sign * odds) + log_softmax(sharpness * found[:, side], 1)
        return found

    def _evidence(self, scores: np.ndarray) -> np.ndarray:
        """Return each row's log likelihood ratio of a new class to a known one."""
        logits = self.calibration.among_all * np.add(scores, self.shift, dtype=float)
        return np.polyval(self.calibration.side_line, side_gap(logits, self.seen))

    def unlisted(self, scores: np.ndarray) -> np.ndarray | None:
        """Mark the rows in which no score reaches its floor."""
        floors = self.calibration.floors
        return floors and (scores + self.shift < np.where(self.seen, *floors)).all(axis=1)

    def outlook(self, scores: np.ndarray, given: NewShare) -> tuple[Any, float, list[str]]:
        """Return the fields of `zsl.Predictions` that concern the whole batch."""
        share, believed, notes, best = None, None, [], scores.argmax(axis=1)
        if self.seen.any() and not self.seen.all():
            believed = found = _likeliest_share(self._evidence(scores))
            if given is None:  # even odds where the model's own softmax gives each side a half
                sizes = np.where(self.seen, self.seen.sum(), (~self.seen).sum())
                share = expit(-self._evidence(-np.log([sizes]) / self.calibration.among_all))[0]
            elif given == "auto":
                share = 0.5 if abs(found - 0.5) < _SHARE_ERROR else found
            else:
                share = believed = float(given)
            best = best if given is None else self.log_probabilities(scores, share).argmax(axis=1)
            verb = "Estimated" if share == found else "Assumed"
            notes.append(f"{verb} that {share:.0%} of the pictures show new classes.")
            if abs(found - share) > _SHARE_ERROR + len(scores) ** -0.5:
                notes.append(f"These pictures suggest {found:.0%}: try --new-share auto.")
                believed = found
        elif given is not None:
            notes.append("The share of new classes changes nothing: all candidates are of a kind.")
        logs = self.log_probabilities(scores, believed)[np.arange(len(best)), best]
        accuracy = float(100 * np.exp(logs).mean())
        notes.append(
            f"Expect about {min(accuracy, 99):.0f}% right, if the table lists every class."
        )
        if rates := self.calibration.catch_rates:
            caught = rates[not self.seen.all()]
            notes.append(
                f"About {caught:.0%} of the pictures of other classes are marked unlisted."
            )
        return share, accuracy, notes


def _likeliest_share(evidence: np.ndarray) -> float:
    """Run expectation-maximisation, as if each side had one more picture."""
    share = 0.5
    for _ in range(100):
        share = (expit(evidence + logit(share)).sum() + 1) / (len(evidence) + 2)
    return float(share)


def _flattened(logits: np.ndarray, top: np.ndarray) -> np.ndarray:
    """Return softmax(t logits), with each row's t bisected until its highest value is ``top``."""
    gaps, log_t = logits - logits.max(axis=1, keepdims=True), np.full((len(top), 1), -6.0)
    for step in 4 / 2 ** np.arange(12):
        too_sure = np.exp(np.maximum(np.exp(log_t) * gaps, -30)).sum(axis=1) * top < 1
        log_t += np.where(too_sure, -step, step)[:, None]
    return softmax(np.exp(log_t) * gaps, axis=1)
