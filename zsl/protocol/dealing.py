"""Seeded draws of classes and images that do not depend on the order of a table's rows.

Where ``y`` holds names, classes are put in order of name, and images in order of their values.
Where it holds numbers, as on the benchmarks, the given order stands.
"""

import numpy as np

from zsl.core.arrays import chunks
from zsl.core.labelled import LabelledFeatures
from zsl.core.spelling import key
from zsl.protocol.splits import class_folds, hold_out_images, rank_within_class


def deal_classes(data: LabelledFeatures, seed: int, n_folds: int = 4) -> list[np.ndarray]:
    """Deal the seen classes into folds, as rows of the class table."""
    order = _class_order(data)
    return [
        np.sort(order[fold]) for fold in class_folds(np.argsort(order)[data.seen], seed, n_folds)
    ]


def draw_images(data: LabelledFeatures, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `hold_out_images` and `rank_within_class` for the rows in use."""
    labels = np.argsort(_class_order(data))[data.y[data.rows]]
    order = np.arange(len(labels))
    if _has_names(data):
        # Unlike a row's first values, these stay the same when columns change places.
        sums = [(b.sum(axis=1, dtype=float), b.max(axis=1)) for _, b in chunks(data.X, data.rows)]
        order = np.lexsort((*np.hstack(sums).astype(np.float32), labels))
    back = np.argsort(order)
    return hold_out_images(labels[order], seed)[back], rank_within_class(labels[order], seed)[back]


def _has_names(data: LabelledFeatures) -> bool:
    return isinstance(data.class_labels[0], str)


def _class_order(data: LabelledFeatures) -> np.ndarray:
    if not _has_names(data):
        return np.arange(len(data.class_labels))
    return np.argsort([key(str(name)) for name in data.class_labels], kind="stable")
