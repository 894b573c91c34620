"""Seeded ways to hold out classes and images, which keep copies together in any order of rows."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from zsl.core.arrays import chunks, evenly, read_block
from zsl.core.linalg import unit_rows
from zsl.methods.transductive.copies import copy_groups

# Two classes to learn from, and two to tell apart.
MIN_CLASSES = 4
# A class is searched for copies this many images at a time.
_PIECE = 8192


def class_folds(labels: np.ndarray, seed: int, n_folds: int = 4) -> list[np.ndarray]:
    """Deal the classes among ``labels`` into at most ``n_folds`` groups of two or more."""
    classes = np.unique(labels)
    if len(classes) < MIN_CLASSES:
        raise ValueError(
            f"holding out classes needs at least {MIN_CLASSES} classes with training images; "
            f"got {len(classes)}. Add some, or skip tuning with --no-tune (in Python, call fit)"
        )
    shuffled = np.random.default_rng(seed).permutation(classes)
    return [np.sort(fold) for fold in np.array_split(shuffled, min(n_folds, len(classes) // 2))]


def rank_within_class(labels: np.ndarray, seed: int | None = None) -> np.ndarray:
    """Number each class's rows from 0: in their order, or in a random one given a seed."""
    order = np.arange(len(labels))
    if seed is not None:
        order = np.random.default_rng(seed).permutation(order)
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def hold_out_images(labels: np.ndarray, seed: int, copies: np.ndarray | None = None) -> np.ndarray:
    """Mask a random fifth of each class: at least one image, but never its only one.

    Rows with the same number in ``copies`` count as one image, and so stay on one side.
    """
    if copies is not None:
        _, firsts, groups = np.unique(copies, return_index=True, return_inverse=True)
        return hold_out_images(labels[firsts], seed)[groups]
    sizes = np.bincount(labels)[labels]
    return rank_within_class(labels, seed) < np.maximum(sizes // 5, sizes > 1)


def split_masks(labels: np.ndarray, unseen: Any, seed: int, copies: Any = None) -> list[np.ndarray]:
    """Mask the rows to train on, those of the ``unseen`` classes, and the others' test images."""
    is_unseen, held_back = np.isin(labels, unseen), hold_out_images(labels, seed, copies)
    return [~is_unseen & ~held_back, is_unseen, ~is_unseen & held_back]


def content_order(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an order of ``rows``, and one of their classes, by the sizes of their features."""
    sizes = [(np.abs(b).sum(axis=1, dtype=float), b.max(axis=1)) for _, b in chunks(X, rows)]
    keys = np.hstack(sizes).astype(np.float32)
    classes, labels = np.unique(y[rows], return_inverse=True)
    by_class = [np.bincount(labels, key).astype(np.float32) for key in keys]
    return np.lexsort(keys), classes[np.lexsort(by_class)]


def find_copies(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Number the groups of near copies among ``rows``, such as the frames of one burst.

    With q75 and q95 the quantiles of the cosine distance between classmates, copies are within
    q75 min(0.3, (q75 / q95)^3.5) of each other. The second term lowers the limit for features of
    few dimensions, whose distances spread widely. Bursts of birds lie within 0.25 q75.
    """
    centre = read_block(X, evenly(rows, 1000)).mean(axis=0)

    def directions(places: np.ndarray) -> np.ndarray:
        return unit_rows(read_block(X, rows[places]) - centre).astype(np.float32)

    by_class = np.argsort(y[rows], kind="stable")
    classes = np.split(by_class, np.flatnonzero(np.diff(y[rows][by_class])) + 1)
    groups, classes = np.arange(len(rows)), [members for members in classes if len(members) > 1]
    gaps = [pdist(directions(evenly(members, 30)), "sqeuclidean") / 2 for members in classes[:200]]
    q75, q95 = np.quantile(np.concatenate(gaps or [[0]]), [0.75, 0.95])
    threshold = 1 - max(q75 * min(0.3, (q75 / (q95 or 1)) ** 3.5), 1e-6)
    for members in classes if X.shape[1] > 2 else ():
        for places in np.array_split(members, -(-len(members) // _PIECE)):
            images = directions(places)
            found = copy_groups(images, images @ evenly(images, 8).T, threshold)
            groups[places] = places[np.unique(found, return_index=True)[1]][found]
    return groups
