"""The arguments of ``fit``, checked against each other but not yet preprocessed."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs

from zsl.app.files.encoded import Encoded
from zsl.app.files.features import Features, named_features
from zsl.app.files.numbers import refuse_gap_codes
from zsl.app.names.embedding import is_bare, with_texts
from zsl.app.tables.classes import Classes
from zsl.app.tables.reading import tidy
from zsl.app.tables.training import read_labelled
from zsl.core.arrays import CHUNK_SIZE, as_matrix, chunks, column_names, take_rows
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
    y: np.ndarray  # a row of `classes` for every row of X
    classes: Classes
    class_labels: pd.Index  # what the caller's y calls each row of `classes`
    columns: list[str] | None
    encoder: str | None
    parts: dict[Any, np.ndarray]
    _sums: dict[tuple[Any, str | None], ClassSums] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # of the columns that are not features

    @classmethod
    def of(
        cls, X: Any, y: Any, prototypes: Any, rows: np.ndarray | None = None
    ) -> "LabelledFeatures":
        """Check the arguments of ``fit``, unless ``X`` already is a `LabelledFeatures`."""
        if isinstance(X, cls):
            return X
        if prototypes is None and (np.ndim(y) == 2 or isinstance(y, str | PathLike)):
            y, prototypes = None, y  # fit(features, table), where the features have labels
        X, y = read_labelled(X, y)
        if y is None or prototypes is None:
            raise ValueError(
                "fit needs X, y and the class table. Give scikit-learn's tools the table as "
                "params={'prototypes': table}, or in a Pipeline as STEP__prototypes=table"
            )
        encoder = X.encoder if isinstance(X, Features | Encoded) else None
        X, roles = (X.named(), X.roles) if isinstance(X, Features) else (X, {})
        table = with_texts(prototypes if is_bare(prototypes) else tidy(prototypes, y), encoder)
        matrix, classes = as_matrix(X, "X"), Classes.of(table)
        rows = np.arange(len(matrix)) if rows is None else rows
        refuse_gap_codes(matrix, "X")
        numbers, labels = classes.rows_of(y, len(matrix)), classes.labels_like(y)
        classes = classes.learnt_from(np.unique(numbers[rows]))
        parts = {"all": rows}
        return cls(matrix, numbers, classes, labels, column_names(X), encoder, parts, roles=roles)

    def features(self) -> Any:
        """Return all of ``X``, uncopied, as a data frame if its columns have names."""
        return named_features(self.X, self.columns) if self.columns else self.X

    def arguments(self) -> tuple[Any, np.ndarray, Any]:
        """Return the rows in use as the plain ``X``, ``y`` and ``prototypes`` of ``fit``."""
        X = (
            self.features()
            if len(self.rows) == len(self.X)
            else take_rows(self.features(), self.rows)
        )
        y = self.class_labels.to_numpy()[self.y[self.rows]]
        return Encoded.of(X, self.encoder), y, self.classes.table()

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
            n_shards = min(effective_n_jobs(None), 1 + rows.size * self.X.shape[1] // CHUNK_SIZE)
            shards = zip(np.array_split(rows, n_shards), np.array_split(y, n_shards), strict=True)
            self._sums[name, step] = ClassSums.merge(
                Parallel()(delayed(_sum_shard)(self.X, *s, len(classes), step) for s in shards)
            )
        return self._sums[name, step].placed(np.searchsorted(self.seen, classes), len(self.seen))


def _sum_shard(
    X: np.ndarray, rows: np.ndarray, y: np.ndarray, n_classes: int, step: str | None
) -> ClassSums:
    # All rows, in order, can be sliced instead of gathered.
    blocks = chunks(X, None if np.array_equal(rows, np.arange(len(X))) else rows)
    return ClassSums.of(((apply_first_step(step, b), y[part]) for part, b in blocks), n_classes)
