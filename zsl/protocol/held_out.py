"""The scores of held-out images, from which probabilities and the estimate are made."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zsl.core.arrays import evenly
from zsl.protocol.folds import Fold

#: The most new classes that held-out images are scored against.
MAX_NEW_CLASSES = 1000
# These bound the memory that each trial keeps, however large the problem is.
_MAX_KNOWN_CLASSES, _MAX_CELLS = 500, 1_000_000


@dataclass(frozen=True)
class HeldOut:
    """A sample of a fold's images, scored against a sample of the table's classes.

    Attributes
    ----------
    scores : (n, n_classes)
    truth : (n,) each image's column
    classes : (n_classes,) each column's row of the class table
    fitted : (n_classes,) marks the classes that the fold's model was fitted on
    new : (n_classes,) marks those that have no image at all. The rest were held out.
    rows : (n,) each image's row of the features
    shares : (n_classes,) the share of the seen-class offset that each class pays
    """

    scores: np.ndarray
    truth: np.ndarray
    classes: np.ndarray
    fitted: np.ndarray
    new: np.ndarray
    rows: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(
        cls,
        fold: Fold,
        rows: np.ndarray,
        classes: np.ndarray,
        scores: np.ndarray,
        shares: np.ndarray,
    ) -> "HeldOut":
        """Label the ``scores`` of what `sample` chose."""
        truth = pd.Index(classes).get_indexer(fold.fitted.y[fold.rows[rows]])
        fitted, known = np.isin(classes, fold.fitted.seen), np.isin(classes, fold.classes)
        return cls(
            scores, truth, classes, fitted, ~known, fold.rows[rows], shares.astype(np.float32)
        )

    def among(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and true columns of the images whose class the mask keeps."""
        rows = columns[self.truth]
        return self.scores[np.ix_(rows, columns)], np.cumsum(columns)[self.truth[rows]] - 1

    def without_new(self) -> "HeldOut":
        """Drop the classes that have no image."""
        kept = ~self.new
        marks = self.classes[kept], self.fitted[kept], self.new[kept]
        return HeldOut(*self.among(kept), *marks, self.rows, self.shares[kept])

    def charged(self, offset: float) -> "HeldOut":
        """Take the seen-class offset from the fitted classes."""
        return replace(self, scores=self.scores - np.float32(offset) * self.shares)


def sample(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Choose what to score: positions in ``fold.rows``, and rows of the class table."""
    labels = fold.fitted.y[fold.rows]
    share = min(1, _MAX_KNOWN_CLASSES / len(fold.classes))
    sides = fold.fitted.seen, fold.unseen_classes
    known = np.concatenate([evenly(side, max(2, round(share * len(side)))) for side in sides])
    new = np.setdiff1d(np.arange(len(fold.fitted.classes.values)), fold.classes)
    classes = np.append(known, evenly(new, MAX_NEW_CLASSES))
    by_class = np.argsort(labels, kind="stable")
    by_class = by_class[np.isin(labels[by_class], known)]
    count = min(fold.n_scored, _MAX_CELLS // len(classes))
    # Each side gets its own half, so that a few held-out classes are not crowded out.
    is_unseen = by_class < len(fold.unseen)
    halves = [evenly(by_class[side], count // 2) for side in (is_unseen, ~is_unseen)]
    return np.concatenate(halves), classes
