"""The arguments of ``fit``, checked against each other but not yet preprocessed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs

from zsl.core import seam
from zsl.core.arrays import as_matrix, block_length, chunks, is_array, is_complete
from zsl.core.classes import Classes
from zsl.core.preprocess import RECIPES, apply_first_step
from zsl.core.sums import ClassRows, ClassSums

# Past this many features, and with under half as many images, the images' Gram matrix is used.
_WIDE = 4096
# Features count as non-negative if few rows go below zero by this share of their largest value.
_ROUNDING, _MAX_SIGNED_SHARE = 1e-3, 0.02


@dataclass(frozen=True, eq=False)
class LabelledFeatures:
    """Raw features with their classes. ``X`` is never copied, and ``parts`` lists the rows in use.

    Sums are kept for each part, so the folds of a search and the refit read each row once.
    """

    X: np.ndarray
    y: np.ndarray  # a row of `classes` for every row of X, or -1 where it has no label
    classes: Classes
    class_labels: pd.Index  # what the caller's y calls each row of `classes`
    parts: dict[Any, np.ndarray]
    reader: Any = None  # what read the input, unless that was arrays
    keeps_order: bool = False  # whether folds follow the order of the rows, as on a benchmark
    copies: np.ndarray | None = None  # with `keeps_order`, each row's group of near copies
    _sums: dict[tuple[Any, str | None], ClassSums] = field(default_factory=dict)

    @classmethod
    def of(
        cls, X: Any, y: Any, prototypes: Any, rows: np.ndarray | None = None
    ) -> "LabelledFeatures":
        """Check the arguments of ``fit``, unless ``X`` already is a `LabelledFeatures`."""
        if isinstance(X, cls):
            return X
        is_labels = not (y is None or isinstance(y, str | PathLike | pd.DataFrame))
        if is_array(X) and is_labels and is_complete(prototypes):
            X, classes, reader = as_matrix(X, "X"), Classes.of(prototypes), None
            numbers = classes.rows_of(y, len(X))
        else:
            X, y, classes, reader = seam.reader().read_arguments(X, y, prototypes, rows)
            numbers = classes.rows_of(y, len(X), blanks=True)
        parts = {"all": np.flatnonzero(numbers >= 0) if rows is None else rows}
        return cls(X, numbers, classes, classes.labels_like(y), parts, reader)

    def guess_labels_or_fit(self, model: Any) -> "LabelledFeatures | None":
        """Guess any missing labels. If labels are few, fit ``model`` too, and return None."""
        return seam.names().learn(model, self) if self.reader or self.y.min() < 0 else self

    def sample(self, size: int = 0) -> "LabelledFeatures":
        """Copy ``size`` random rows in use: by default a block of them, and at least 1,000."""
        size = min(size or max(1000, block_length(self.X.shape[1])), len(self.rows))
        rows = np.sort(np.random.default_rng(0).choice(self.rows, size, replace=False))
        taken = replace(self, X=self.X[rows], y=self.y[rows], parts={0: np.arange(size)}, _sums={})
        return taken if self.copies is None else replace(taken, copies=self.copies[rows])

    @cached_property
    def rows(self) -> np.ndarray:
        return np.sort(np.concatenate(list(self.parts.values())))

    @cached_property
    def seen(self) -> np.ndarray:
        """Rows of ``classes`` that have an image."""
        return np.unique(self.y[self.rows])

    def seen_numbers(self, classes: np.ndarray) -> np.ndarray:
        """Return the number among `seen` of each of these rows of the class table, or -1."""
        return pd.Index(self.seen).get_indexer(classes)

    def first_step(self, recipe: str | None) -> str | None:
        """Return the recipe's first step. Roots are for features that are not negative."""
        step = None if recipe is None else RECIPES[recipe].first_step
        return None if step == "root" and self._is_signed else step

    @cached_property
    def _is_signed(self) -> bool:
        allowed = max(1, _MAX_SIGNED_SHARE * len(self.rows))
        for start in range(0, len(self.rows), 256):
            block = self.X[self.rows[start : start + 256]]
            if block.min() < 0:
                allowed -= np.sum(block.min(axis=1) < -_ROUNDING * block.max(axis=1))
            if allowed < 0:
                return True
        return False

    def sums(self, step: str | None) -> ClassSums | ClassRows:
        """Sum the features, after a recipe's first step, over the seen classes."""
        if self.X.shape[1] > max(_WIDE, 2 * len(self.rows)):
            X = np.concatenate([apply_first_step(step, b) for _, b in chunks(self.X, self.rows)])
            return ClassRows.of(X, np.searchsorted(self.seen, self.y[self.rows]), len(self.seen))
        return ClassSums.merge(self._part_sums(name, step) for name in self.parts)

    def _part_sums(self, name: Any, step: str | None) -> ClassSums:
        # A part sums only its own classes: the table may list thousands that have no image.
        rows = self.parts[name]
        classes, y = np.unique(self.y[rows], return_inverse=True)
        if (name, step) not in self._sums:
            n_shards = min(effective_n_jobs(None), 1 + rows.size // block_length(self.X.shape[1]))
            shards = zip(np.array_split(rows, n_shards), np.array_split(y, n_shards), strict=True)
            self._sums[name, step] = ClassSums.merge(
                Parallel()(delayed(_sum_shard)(self.X, *s, len(classes), step) for s in shards)
            )
        return self._sums[name, step].placed(np.searchsorted(self.seen, classes), len(self.seen))


def _sum_shard(
    X: np.ndarray, rows: np.ndarray, y: np.ndarray, n_classes: int, step: str | None
) -> ClassSums:
    blocks = chunks(X, rows)
    return ClassSums.of(((apply_first_step(step, b), y[part]) for part, b in blocks), n_classes)
