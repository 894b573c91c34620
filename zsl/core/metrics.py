"""Accuracies, in per cent."""

from typing import Any

import numpy as np


def class_accuracies(y: np.ndarray, correct: np.ndarray, weights: Any = None) -> np.ndarray:
    """Return the accuracy of each class in ``np.unique(y)``, given a mask of right answers."""
    numbers = np.unique(y, return_inverse=True)[1]
    right = correct if weights is None else correct * np.asarray(weights)
    sizes = np.bincount(numbers, weights)  # a class that has no weight is left out
    return 100 * np.bincount(numbers, right)[sizes > 0] / sizes[sizes > 0]


def per_class_accuracy(y: np.ndarray, predicted: np.ndarray, weights: Any = None) -> float:
    """Average over classes, so that each counts the same however many images it has."""
    return float(class_accuracies(y, np.equal(y, predicted), weights).mean())


def per_image_accuracy(y: np.ndarray, predicted: np.ndarray) -> float:
    """Average over images, so that large classes count more."""
    return float(100 * np.equal(y, predicted).mean())


def harmonic_mean(seen: np.ndarray | float, unseen: np.ndarray | float) -> np.ndarray:
    """Return H = 2SU / (S + U), and 0 where both are 0."""
    return 2 * seen * unseen / np.maximum(seen + unseen, 1e-300)


def beats_chance(y: np.ndarray, predicted: np.ndarray) -> bool:
    """Say whether per-class accuracy is over two standard errors above guessing among ``y``."""
    counts = np.unique(y, return_counts=True)[1]
    chance = 1 / len(counts)
    error = chance * np.sqrt(chance * (1 - chance) * np.sum(1 / counts))
    return bool(per_class_accuracy(y, predicted) / 100 > chance + 2 * error)
