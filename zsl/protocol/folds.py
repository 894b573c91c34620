"""The training rows that a search fits on, those that it holds out, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from zsl.core.arrays import evenly
from zsl.core.labelled import LabelledFeatures
from zsl.protocol.splits import (
    class_folds,
    content_order,
    find_copies,
    hold_out_images,
    rank_within_class,
)

# Scoring more held-out images than this a class, or a fold, hardly sharpens a choice.
_MAX_PER_CLASS, _MAX_PER_FOLD = 200, 20_000
# Each is scored against every class, so with very many classes fewer are taken.
_MAX_CELLS = 20_000_000
# The folds share this many images whose scores are kept, for probabilities and the estimate.
_SCORED = 4000
# These bound the memory that each trial keeps, however large the problem is.
_MAX_KNOWN_CLASSES, _MAX_NEW_CLASSES, _MAX_CELLS = 500, 1000, 1_000_000


@dataclass(frozen=True)
class Fold:
    """What to fit on, and the held-out rows to score: of other classes, and of the fitted ones."""

    fitted: LabelledFeatures
    unseen: np.ndarray
    seen: np.ndarray
    n_scored: int

    @property
    def unseen_classes(self) -> np.ndarray:
        """The held-out classes, as rows of the class table."""
        return np.unique(self.fitted.y[self.unseen])

    @property
    def rows(self) -> np.ndarray:
        """All the rows to score, those of held-out classes first."""
        return np.concatenate([self.unseen, self.seen])

    @property
    def classes(self) -> np.ndarray:
        """The fitted classes and then the held-out ones, as rows of the class table."""
        return np.append(self.fitted.seen, self.unseen_classes)


def deal_classes(data: LabelledFeatures, seed: int, n_folds: int = 4) -> list[np.ndarray]:
    """Deal the seen classes into folds, as rows of the class table."""
    seen = data.seen if data.keeps_order else content_order(data.X, data.y, data.rows)[1]
    return [np.sort(seen[fold]) for fold in class_folds(np.arange(len(seen)), seed, n_folds)]


def make_folds(
    data: LabelledFeatures, held_out: list[np.ndarray], seed: int
) -> tuple[LabelledFeatures, list[Fold]]:
    """Make a fold of each group of ``held_out`` classes.

    Also return ``data`` divided into the folds' parts, so that the refit can reuse their sums.
    """
    rows, labels = data.rows, data.y[data.rows]
    groups = np.full(len(rows), len(held_out))
    for number, classes in enumerate(held_out):
        if not np.isin(classes, labels).all() or not 2 <= len(set(classes)) <= len(data.seen) - 2:
            raise ValueError("validation needs at least 2 training classes held out and 2 left in")
        groups[np.isin(labels, classes)] = number
    order, copies = np.arange(len(rows)), None if data.copies is None else data.copies[rows]
    if not data.keeps_order:
        order = content_order(data.X, data.y, rows)[0]
        copies = find_copies(data.X, data.y, rows[order])
    held_back = hold_out_images(labels[order], seed, copies)[back := np.argsort(order)]
    ranks = rank_within_class(labels[order], seed)[back]
    parts = {group: rows[(groups == group) & ~held_back] for group in np.unique(groups)}
    all_parts = {**parts, "held back": rows[held_back]} if held_back.any() else parts
    # Sums are filed under the parts' names, which another split would use for other rows.
    whole = replace(data, parts=all_parts, _sums={})

    def sample(mask: np.ndarray) -> np.ndarray:
        n_rows = min(_MAX_PER_FOLD, _MAX_CELLS // len(data.seen))
        per_class = n_rows // max(1, len(np.unique(labels[mask])))
        return rows[mask & (ranks < np.clip(per_class, 1, _MAX_PER_CLASS))]

    folds = []
    for number in range(len(held_out)):
        fitted = replace(whole, parts={g: part for g, part in parts.items() if g != number})
        unseen, seen = sample(groups == number), sample(held_back & (groups != number))
        folds.append(Fold(fitted, unseen, seen, _SCORED // len(held_out)))
    return whole, folds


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
    def of(cls, fold: Fold, score: Callable[..., Any], with_new: bool = True) -> "HeldOut":
        """Take the sample. ``score`` scores places in ``fold.rows`` against classes, in blocks."""
        labels = fold.fitted.y[fold.rows]
        share = min(1, _MAX_KNOWN_CLASSES / len(fold.classes))
        sides = fold.fitted.seen, fold.unseen_classes
        known = np.concatenate([evenly(side, max(2, round(share * len(side)))) for side in sides])
        new = np.setdiff1d(np.arange(len(fold.fitted.classes.values)), fold.classes)
        classes = np.append(known, evenly(new, _MAX_NEW_CLASSES))
        by_class = np.argsort(labels, kind="stable")
        by_class = by_class[np.isin(labels[by_class], known)]
        count = min(fold.n_scored, _MAX_CELLS // len(classes))
        # Each side gets its own half, so that a few held-out classes are not crowded out.
        is_unseen = by_class < len(fold.unseen)
        places = np.concatenate([evenly(by_class[s], count // 2) for s in (is_unseen, ~is_unseen)])
        classes = classes if with_new else known
        scores = np.concatenate([*score(places, classes)])
        truth, fitted = pd.Index(classes).get_indexer(labels[places]), np.isin(classes, sides[0])
        return cls(scores, truth, classes, fitted, np.isin(classes, new), fold.rows[places], fitted)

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
