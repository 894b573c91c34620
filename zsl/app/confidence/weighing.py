"""Apply a calibration to one table of candidates, and to a batch's share of new classes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_softmax, logit, softmax

from zsl.app.confidence.calibration import Calibration, side_gap

#: The share of a batch that shows new classes, "auto" to estimate it, or None for the model's own.
NewShare = float | str | None
# An estimated share can be this far off, so "auto" takes one that close to a half for a half.
_SHARE_ERROR = 0.2


class Weighing(NamedTuple):
    """A calibration, the mask of known candidates, and what takes scores to its offset."""

    calibration: Calibration
    seen: np.ndarray
    shift: Any

    def stated(self, scores: np.ndarray) -> np.ndarray:
        """Turn scores (n, n_candidates) into rows that sum to 1, with the best score first.

        Where another class leads at the calibrated offset, the row is flattened until the
        prediction has just its own probability.
        """
        chances, best = np.exp(self.log_probabilities(scores)), scores.argmax(axis=1)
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
        notes.append(f"Expect about {min(accuracy, 99):.0f}% right, if the table lacks no class.")
        if rates := self.calibration.catch_rates:
            caught = rates[not self.seen.all()]
            notes.append(f"If it does, about {caught:.0%} of such pictures are marked unlisted.")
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
