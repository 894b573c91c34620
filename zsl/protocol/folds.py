"""Divide the training rows into those that a search fits on and those that it scores."""

from dataclasses import dataclass, replace

import numpy as np

from zsl.core.labelled import LabelledFeatures
from zsl.protocol.content import content_order, find_copies
from zsl.protocol.splits import class_folds, hold_out_images, rank_within_class

# Scoring more held-out images than this a class, or a fold, hardly sharpens a choice.
_MAX_PER_CLASS, _MAX_PER_FOLD = 200, 20_000
# Each is scored against every class, so with very many classes fewer are taken.
_MAX_CELLS = 20_000_000
# The folds share this many images whose scores are kept, for probabilities and the estimate.
_SCORED = 4000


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
    held_back, ranks = _draw_images(data, seed)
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


def _draw_images(data: LabelledFeatures, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `hold_out_images` and `rank_within_class` for the rows in use."""
    rows, order = data.rows, np.arange(len(data.rows))
    copies = None if data.copies is None else data.copies[rows]
    if not data.keeps_order:
        order = content_order(data.X, data.y, rows)[0]
        copies = find_copies(data.X, data.y, rows[order])
    labels, back = data.y[rows[order]], np.argsort(order)
    return hold_out_images(labels, seed, copies)[back], rank_within_class(labels, seed)[back]
