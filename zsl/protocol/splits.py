"""Seeded ways to hold out classes and images."""

import numpy as np

# Two classes to learn from, and two to tell apart.
MIN_CLASSES = 4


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
