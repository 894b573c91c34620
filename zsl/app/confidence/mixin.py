"""How sure a fitted model is: its probabilities, and the rows that it finds unfamiliar."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from zsl.app.confidence.calibration import Answers, Calibration
from zsl.app.confidence.familiarity import Familiarity, odd_length
from zsl.app.confidence.sample import Sample
from zsl.core.answers import as_candidates, as_input, plain_scores
from zsl.core.arrays import as_matrix, chunks, take_rows
from zsl.core.preprocess import scale_prototypes
from zsl.core.state import FittedState
from zsl.protocol.held_out import HeldOut
from zsl.protocol.splits import evenly

_MAX_SCORED_ROWS, _MAX_CLASSES = 400, 200
# A batch is judged on this many of its rows.
_JUDGED_ROWS = 32
# For standardised scores, where nothing was measured.
_GUESS = Calibration(2, 2, held_out=False)
NOT_MEASURED = (
    "it was saved in format 1, or has a fit of its own and was not tuned. Fit it again with "
    "`zsl fit` or zsl.tune"
)
MOSTLY_UNFAMILIAR = (
    "most of these rows are unlike the training features, so their predictions mean little: check "
    "that they show the same kind of object, and were encoded and scaled in the same way"
)


class ConfidenceMixin(FittedState):
    """The part of `ZeroShotEstimator` that says how far to trust its scores."""

    score_chunks: Callable[..., Iterator[np.ndarray]]

    def predict_proba(self, X: Any, candidates: Any = None) -> np.ndarray:
        """Give each candidate's probability. The arguments are those of `predict`.

        Returns
        -------
        ndarray of shape (n, n_candidates)
            Each row sums to 1, so it assumes that one candidate is right. `zsl.tune` calibrates the
            probabilities on held-out classes. After a plain `fit` they are rougher.
        """
        X, candidates = as_input(self, X), as_candidates(self, candidates)
        scores = np.concatenate(list(self.score_chunks(X, candidates)))
        self._warn_if_unfamiliar(X)
        if calibration := self._calibration():
            any_seen = self.known_ is not None and self.known_.candidates(candidates).seen.any()
            return calibration.probabilities(scores, bool(any_seen))
        warnings.warn(f"this model's probabilities are a guess: {NOT_MEASURED}", stacklevel=2)
        deviations = scores.std(axis=1, keepdims=True)
        return _GUESS.probabilities(scores / np.where(deviations, deviations, 1), any_seen=True)

    def unfamiliar(self, X: Any) -> np.ndarray:
        """Mark the rows (n,) that are grossly unlike the training features.

        It finds another scale or another kind of object, but seldom a class that is only unlisted.
        """
        if (usual := self._familiarity()) is None:
            raise ValueError(f"this model cannot tell unfamiliar rows: {NOT_MEASURED}")
        blocks = self._blocks(as_input(self, X), None, usual.basis.shape[1])
        return np.concatenate([usual.flags(block) for block in blocks])

    def _warn_if_unfamiliar(self, X: Any) -> None:
        """Say so if most of a batch is unfamiliar. After a plain fit, only lengths are judged."""
        rows = evenly(np.arange(len(as_matrix(X, "X"))), _JUDGED_ROWS)
        if usual := self.familiarity_:
            flags = [usual.flags(block) for block in self._blocks(X, rows, usual.basis.shape[1])]
        elif sample := self._sample:
            blocks = self._blocks(X, rows, sample.X.shape[1])
            flags = [odd_length(block, sample.lengths) for block in blocks]
        else:
            return
        if np.concatenate(flags).mean() > 0.5:
            warnings.warn(MOSTLY_UNFAMILIAR, stacklevel=3)

    def _blocks(self, X: Any, rows: np.ndarray | None, width: int) -> Iterator[np.ndarray]:
        # A subclass's own fit may pass on other columns than the ``width`` that it was given.
        if self.known_ is not None and self.known_.n_features == width:
            return self.known_.blocks(X, rows, 0)
        return (block for _, block in chunks(as_matrix(X, "X"), rows))

    def _calibrate(self, parts: list[HeldOut]) -> None:
        """Calibrate on the classes that a search held out, once refitted on all of them."""
        assert self._sample is not None
        self.calibration_ = Calibration.measured(parts, self._score_sample(self._sample)[0])
        self._use_up_sample()

    def _calibration(self) -> Calibration | None:
        if self.calibration_ is None and self._sample is not None:
            answers, prototypes = self._score_sample(self._sample)
            scaled = scale_prototypes(self.prototype_map_, prototypes)
            self.calibration_ = Calibration.imitated(answers, scaled)
        return self.calibration_

    def _familiarity(self) -> Familiarity | None:
        if self.familiarity_ is None and self._sample is not None:
            self.familiarity_ = Familiarity.of(as_matrix(self._sample.X, "X"), self._sample.y)
        return self.familiarity_

    def _use_up_sample(self) -> None:
        """Learn all that waits on the sample, and drop it: a saved model holds no training row."""
        self._calibration()
        self._familiarity()
        self._sample = None

    def _score_sample(self, sample: Sample) -> tuple[Answers, np.ndarray]:
        """Score some of the sample against its classes. Also return their descriptions."""
        table = take_rows(sample.table, np.arange(min(len(sample.table), _MAX_CLASSES)))
        rows = evenly(np.flatnonzero(sample.y < len(table)), _MAX_SCORED_ROWS)
        scores = np.concatenate(list(plain_scores(self, sample.X, table, rows)))
        return (scores, sample.y[rows]), as_matrix(table, "prototypes")
