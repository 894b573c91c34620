"""Class prototypes with their names, and which of them a model has seen."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from traceback import walk_stack
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from zsl.core.arrays import as_array, as_matrix, column_names, read_block
from zsl.core.spelling import positions, suggest, warn

# `wing: %` and CUB's `has_wing_color::blue` are headings that merely hold a colon.
_PREFIXED = re.compile(r"([^:]*[^:\s]):([^:\s=][^=]*)(=.*)?")
_MAX_SOURCES = 6
_WIDE = 50


@dataclass(frozen=True)
class Classes:
    """Prototypes, ``values`` (n_classes, k), with whatever names their rows and columns have."""

    values: np.ndarray
    index: pd.Index
    columns: list[str] | None = None

    @classmethod
    def of(cls, table: Any, what: str = "prototypes") -> "Classes":
        """Take an array, or a data frame of numbers, as it is."""
        values = as_matrix(table, what).astype(np.float64, copy=False)
        read_block(values, np.arange(len(values)), what)
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(values))
        if not index.is_unique:
            raise ValueError(f"{what}: class {index[index.duplicated()][0]!r} appears twice")
        return Classes(values, index, column_names(table))

    @property
    def names(self) -> list[str] | None:
        """Class names, or None where rows are only numbered."""
        return None if isinstance(self.index, pd.RangeIndex) else list(map(str, self.index))

    @property
    def sources(self) -> np.ndarray:
        """Number each column by its source: the part of ``source:name`` before the colon."""
        if not any(":" in name for name in self.columns or ()):
            return np.zeros(self.values.shape[1], np.intp)
        return pd.factorize(np.array(source_names(self.columns or ())))[0]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], index=self.index[rows])

    def table(self) -> Any:
        """Return the prototypes as a data frame, or as an array if nothing has a name."""
        if self.columns is None and self.index.equals(pd.RangeIndex(len(self.index))):
            return self.values
        return pd.DataFrame(self.values, self.index, self.columns)

    def labels_like(self, labels: Any) -> pd.Index:
        """Return the index, or the row numbers if that is what ``labels`` holds."""
        # The index's dtype cannot tell: categories and Python objects may be numbers too.
        by_number = as_array(labels).dtype.kind in "iuf" and not isinstance(self.index[0], Real)
        return pd.RangeIndex(len(self.index)) if by_number else self.index

    def rows_of(
        self, labels: Any, n_samples: int | None = None, blanks: bool = False
    ) -> np.ndarray:
        """Find each label's row. Whole numbers are row numbers unless the index is numeric.

        With ``blanks``, a missing label, which is None, NaN or "", gets -1.
        """
        labels = as_array(labels)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1 or n_samples not in (None, len(labels)):
            raise ValueError(
                f"y must hold one label for each of the {n_samples} rows of X; "
                f"got shape {labels.shape}"
            )
        index = self.labels_like(labels)
        rows = index.get_indexer(labels)
        if (rows < 0).any() and labels.dtype.kind in "OUT":
            codes, distinct = pd.factorize(labels.astype(object), use_na_sentinel=False)
            rows = positions(list(map(str, distinct)), list(map(str, index)))[codes]
        for label in pd.unique(labels[rows < 0]).tolist():
            if blanks and (pd.isna(label) or label == ""):
                continue
            hint = suggest(label, index) if isinstance(label, str) else f" of {len(index)} rows"
            raise ValueError(f"label {label!r} has no row in the class table{hint}")
        return rows

    def warn_of_twins(self) -> None:
        """Say so if two classes have the same prototype."""
        firsts = find_rows(self.values, self.values)
        for row in np.flatnonzero(firsts != np.arange(len(firsts)))[:1]:
            first, second = self.index[[firsts[row], row]].tolist()
            warn(
                f"candidates {first!r} and {second!r} have identical descriptions; "
                "add an attribute that tells them apart"
            )


class Candidates(NamedTuple):
    """Classes to choose among. ``matches`` gives each one's number among the seen classes, or -1.

    ``texts`` is for whatever wraps the scores: the words that stand for each class.
    """

    classes: Classes
    matches: np.ndarray
    texts: list[str] | None = None

    @property
    def seen(self) -> np.ndarray:
        """Marks the seen classes."""
        return self.matches >= 0


@dataclass(frozen=True)
class FittedClasses:
    """The class table that ``fit`` was given, sorted by its ``labels`` as scikit-learn expects.

    ``seen`` lists the rows that had images, in the order in which the method numbers them. A model
    of format 1 has those rows alone, and no labels.
    """

    values: np.ndarray
    seen: np.ndarray
    labels: list[Any] | None
    names: list[str] | None
    columns: list[str] | None

    @classmethod
    def of(cls, classes: Classes, labels: pd.Index, seen: np.ndarray) -> "FittedClasses":
        order = np.argsort(labels.astype(str) if "mixed" in labels.inferred_type else [*labels])
        names = classes.names and [*np.array(classes.names, object)[order]]
        seen = np.argsort(order)[seen]
        return cls(classes.values[order], seen, labels[order].tolist(), names, classes.columns)

    def candidates(self, prototypes: Any = None) -> Candidates:
        """Find the seen classes in an array of prototypes. None stands for the whole table."""
        if prototypes is None:
            if self.labels is None:
                raise ValueError("a model of format 1 holds no class table: give the candidates")
            matches = pd.Index(self.seen).get_indexer(range(len(self.labels)))
            return Candidates(Classes(self.values, pd.Index(self.labels), self.columns), matches)
        given = Classes.of(prototypes, "candidates")
        if (width := given.values.shape[1]) != (fitted := self.values.shape[1]):
            raise ValueError(f"candidates has {width} columns; the model was fitted on {fitted}")
        matches = find_rows(given.values, self.values[self.seen])
        return Candidates(replace(given, columns=self.columns), matches)

    def has_seen(self, prototypes: np.ndarray) -> bool:
        """Say whether these are just the seen classes, in their order."""
        return np.array_equal(prototypes, self.values[self.seen])

    def named(self, labels: Any, among: Classes) -> Any:
        """Turn row numbers of this table into names, if those are all ``among`` the candidates."""
        if self.names and self.labels == [*range(len(self.names))] and among.names:
            names = dict(enumerate(self.names))
            found = [names.get(label) for label in as_array(labels).ravel().tolist()]
            return np.array(found, object) if set(found) <= set(among.names) else labels
        return labels

    def checked_labels(self) -> np.ndarray:
        """Return the labels, unless the tool of scikit-learn that asks would fail obscurely."""
        if self.labels is None:
            raise AttributeError("a model of format 1 holds no class table")
        for frame, _ in islice(walk_stack(sys._getframe(2)), 3):  # a Pipeline may pass the ask on
            caller = frame.f_globals.get("__name__")
            if caller == "sklearn.calibration" and len(self.seen) < len(self.labels):
                raise ValueError(
                    "CalibratedClassifierCV needs images of every class, and the table has classes "
                    "with none. Use predict_proba, which is calibrated on held-out classes already"
                )
            is_fold = caller == "sklearn.model_selection._validation"
            if is_fold and frame.f_locals.get("n_classes", np.inf) < len(self.labels):
                raise ValueError(
                    "cross_val_predict has a column only for each class in y, and the table has "
                    "classes with no image: give table.loc[np.unique(y)], or use method='predict'"
                )
        return pd.Index(self.labels).to_numpy()


def find_rows(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the first row of ``among`` that equals each of ``values`` in float32, or -1."""
    wanted, offered = (rows.astype(np.float32) + 0 for rows in (values, among))  # -0.0 becomes 0.0
    firsts = {row.tobytes(): number for number, row in reversed([*enumerate(offered)])}
    return np.array([firsts.get(row.tobytes(), -1) for row in wanted], int)


def source_names(columns: Sequence[str]) -> list[str]:
    """Name each column's source, or give "".

    Every source counts as much as any other, so a stray heading must not become one. A source has
    five columns, or two that make up a fifth of the table. Where more than six prefixes have that
    many, they group traits, as in ``bill:hooked``, and only wide ones are sources.
    """
    matches = [_PREFIXED.fullmatch(column) if ":" in column else None for column in columns]
    members = defaultdict(set)
    for match in filter(None, matches):
        members[match[1]].add(match[2])
    sources = {s for s, m in members.items() if len(m) >= min(5, max(2, len(columns) / 5))}
    if len(sources) > _MAX_SOURCES or len(members) > 2 * _MAX_SOURCES:
        sources = {source for source in sources if len(members[source]) >= _WIDE}
    return [match[1] if match and match[1] in sources else "" for match in matches]
