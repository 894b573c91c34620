"""Features, labels, class descriptions and a split, checked against each other."""

import hashlib
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from zsl.core import seam
from zsl.core.arrays import as_array, as_matrix, block_length, is_array, is_complete
from zsl.core.classes import Classes
from zsl.core.labelled import LabelledFeatures
from zsl.protocol.splits import class_folds, split_masks

_PARTS = "trainval", "test_unseen", "test_seen"


@dataclass(eq=False, repr=False)
class Dataset:
    """A zero-shot problem. Rows are samples.

    Parameters
    ----------
    X : array, DataFrame, tensor or path
        The features, (n_samples, d).
    y : array of shape (n_samples,)
        Row numbers of ``prototypes``, or its index labels. Stored as row numbers.
    prototypes : array, DataFrame or path
        The class prototypes, (n_classes, k). Stored as a data frame of numbers, with categories
        and gaps read from the classes of ``trainval`` alone.
    trainval : array of int or bool
        The rows of ``X`` to learn from.
    test_unseen : array of int or bool
        Test rows, whose classes have no row in ``trainval``.
    test_seen : array of int or bool, optional
        Further rows of the training classes, for generalised evaluation.
    validation_classes : array, optional
        Training classes to hold out when tuning. By default the classes are dealt into folds.
    name, features, split, semantics : str
        Labels that results carry.
    encoder : str, optional
        What made ``X``, if ``X`` does not say. If it has a text side, class names are used.
    copies : array of shape (n_samples,), optional
        Equal numbers mark near copies, which tuning keeps together. `zsl.load_tables` finds them.

    Examples
    --------
    >>> import zsl
    >>> X, prototypes = [[0.1, 0], [1, 0.2], [0.9, 1]], [[0, 0], [1, 0], [1, 1]]
    >>> data = zsl.Dataset(X, [0, 1, 2], prototypes, trainval=[0, 1], test_unseen=[2])
    >>> data.seen_classes.tolist(), data.unseen_classes.tolist()
    ([0, 1], [2])
    """

    X: np.ndarray
    y: np.ndarray
    prototypes: pd.DataFrame
    trainval: np.ndarray
    test_unseen: np.ndarray
    test_seen: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    validation_classes: np.ndarray | None = None
    name: str = "custom"
    features: str = "custom"
    split: str = "custom"
    semantics: str = "attributes"
    encoder: str | None = None
    copies: np.ndarray | None = None
    reader: Any = None  # how the class table was read, which `dataclasses.replace` passes on

    def __post_init__(self) -> None:
        are_arrays = is_array(self.X) and is_array(self.y) and is_complete(self.prototypes)
        if are_arrays and not self.encoder:
            classes, self.reader = Classes.of(self.prototypes), None
        else:
            classes = seam.reader().read_dataset(self)
        self.X = as_matrix(self.X, "X")
        self.y = classes.rows_of(self.y, len(self.X))
        if self.validation_classes is not None:
            self.validation_classes = np.unique(classes.rows_of(self.validation_classes))
        # `y` now holds row numbers, which a numeric index would claim as labels.
        numbered = classes.index.equals(pd.RangeIndex(len(classes.index)))
        index = None if numbered else pd.Index(map(str, classes.index))
        self.prototypes = pd.DataFrame(classes.values, index, classes.columns)
        for part in _PARTS:
            setattr(self, part, row_numbers(getattr(self, part), len(self.X), part))
        self._check_split()

    def _check_split(self) -> None:
        for first, second in combinations(("trainval", "test_seen", "test_unseen"), 2):
            shared = np.intersect1d(getattr(self, first), getattr(self, second))
            if shared.size:
                raise ValueError(f"row {shared[0]} is in both {first} and {second}")
        seen = self.seen_classes
        held_out = seen if self.validation_classes is None else self.validation_classes
        faults = {
            "is in both trainval and test_unseen": np.intersect1d(seen, self.unseen_classes),
            "is in test_seen but not in trainval": np.setdiff1d(self.y[self.test_seen], seen),
            "is a validation class but not in trainval": np.setdiff1d(held_out, seen),
        }
        for fault, classes in faults.items():
            if classes.size:
                raise ValueError(f"class {self.prototypes.index[classes[0]]!r} {fault}")

    @property
    def seen_classes(self) -> np.ndarray:
        """Rows of ``prototypes`` that have training images."""
        return np.unique(self.y[self.trainval])

    @property
    def unseen_classes(self) -> np.ndarray:
        """Rows of ``prototypes`` that are tested without training images."""
        return np.unique(self.y[self.test_unseen])

    def training(self) -> LabelledFeatures:
        """Return what a model may learn from, uncopied."""
        classes, labels = Classes.of(self.prototypes), pd.RangeIndex(len(self.prototypes))
        arrays = self.X, self.y, classes, labels, {"all": self.trainval}
        return LabelledFeatures(*arrays, self.reader, keeps_order=True, copies=self.copies)

    def validation(self, seed: int = 0) -> "Dataset":
        """Pose the same problem within ``trainval``, with the validation classes as unseen.

        Parameters
        ----------
        seed : int
            Chooses the test images of seen classes, and the validation classes if there are none.

        Returns
        -------
        Dataset
            It uses no test row of this one.
        """
        if (held_out := self.validation_classes) is None:
            held_out = class_folds(self.y[self.trainval], seed)[0]
        return self.resplit(self.trainval, held_out, seed, f"{self.split}-validation")

    def resplit(self, rows: np.ndarray, classes: np.ndarray, seed: int, name: str) -> "Dataset":
        """Split ``rows`` afresh, with these ``classes`` unseen."""
        copies = None if self.copies is None else self.copies[rows]
        masks = split_masks(self.y[rows], classes, seed, copies)
        parts = {part: rows[mask] for part, mask in zip(_PARTS, masks, strict=True)}
        return replace(self, **parts, validation_classes=None, split=name)

    def fingerprint(self) -> str:
        """Hash the prototypes, the split and every row that it uses.

        Returns
        -------
        str
            Sixteen hexadecimal digits.
        """
        digest = hashlib.sha256(np.ascontiguousarray(self.prototypes).data)
        step = block_length(self.X.shape[1])
        if self.validation_classes is not None:
            digest.update(self.validation_classes.astype(np.int64).data)
        for rows in (self.trainval, self.test_seen, self.test_unseen):
            digest.update(np.append(self.y[rows], -1).astype(np.int64).data)
            for start in range(0, len(rows), step):
                digest.update(np.ascontiguousarray(self.X[rows[start : start + step]]).data)
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name}, {self.features}, {self.split} split, {self.semantics}: "
            f"{self.X.shape[0]:,} x {self.X.shape[1]:,}, {len(self.seen_classes)} seen and "
            f"{len(self.unseen_classes)} unseen classes)"
        )


def row_numbers(rows: Any, n_samples: int, part: str) -> np.ndarray:
    """Check a list or a mask of rows."""
    rows = as_array([] if rows is None else rows)
    rows = np.flatnonzero(rows) if rows.dtype == bool and rows.shape == (n_samples,) else rows
    if not rows.size and part != "test_seen":
        raise ValueError("trainval and test_unseen each need at least one row")
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(f"{part} must list row numbers, or mask all {n_samples} rows")
    if rows.size and not 0 <= rows.min() <= rows.max() < n_samples:
        raise ValueError(f"{part} spans rows {rows.min()} to {rows.max()}; X has {n_samples} rows")
    if len(np.unique(rows)) < len(rows):
        raise ValueError(f"{part} lists a row twice")
    return rows.astype(np.intp)
