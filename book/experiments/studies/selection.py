"""How much a score gains when the classes that it is measured on also choose the settings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import ParameterGrid

import zsl
from book.experiments.lab import Lab, Record
from book.experiments.studies import experiment
from zsl.core.labelled import LabelledFeatures
from zsl.core.preprocess import SEARCHED_RECIPES
from zsl.protocol.dataset import Dataset
from zsl.protocol.folds import Fold
from zsl.protocol.splits import class_folds, rank_within_class
from zsl.protocol.trials import run_trials

_MIN_CLASSES, _MAX_PER_CLASS, _DRAWS = 8, 50, 200


class Size(NamedTuple):
    n_splits: int
    n_features: int


LIVE, FULL = Size(10, 64), Size(40, 256)


def score_twice(data: Dataset, n_features: int, seed: int) -> np.ndarray:
    """Fit AOAC's whole search on half the training classes, and score it on each other quarter.

    Returns accuracies (2, n_settings). No test row is read.
    """
    if len(data.seen_classes) < _MIN_CLASSES:
        raise ValueError(f"this needs {_MIN_CLASSES} seen classes; got {len(data.seen_classes)}")
    rows = data.trainval[rank_within_class(data.y[data.trainval], seed) < _MAX_PER_CLASS]
    X, y = data.X[rows], data.y[rows]
    if X.shape[1] > n_features:
        # Unlike principal components, a random projection learns nothing from held-out images.
        X = X @ np.random.default_rng(seed).standard_normal((X.shape[1], n_features), np.float32)
    first, second = (np.isin(y, group) for group in class_folds(y, seed, 4)[:2])
    fitted = LabelledFeatures.of(X, y, data.prototypes.to_numpy(), np.flatnonzero(~first & ~second))
    held_out = map(np.flatnonzero, (first, second))
    folds = [Fold(fitted, rows, np.empty(0, int), len(np.unique(y[rows]))) for rows in held_out]
    settings = list(ParameterGrid({"preprocess": SEARCHED_RECIPES, **zsl.AOAC.search_space}))
    return np.array([fold.mean(axis=1) for fold in run_trials(zsl.AOAC(), folds, settings)[0]])


def honest_and_best(scores: np.ndarray) -> tuple[float, float]:
    """Average both quarters' scores, with the setting chosen by the other quarter or by itself."""
    honest = scores[[0, 1], scores[::-1].argmax(axis=1)]
    return float(honest.mean()), float(scores.max(axis=1).mean())


def _mean_gap(splits: list[np.ndarray], n_settings: int, seed: int) -> float:
    """Average the gap over random searches that try only ``n_settings`` of the grid."""
    rng = np.random.default_rng(seed)
    searches = (
        rng.choice(scores, n_settings, replace=False, axis=1)
        for scores in splits
        for _ in range(_DRAWS)
    )
    return float(np.diff(np.mean([honest_and_best(search) for search in searches], axis=0))[0])


@experiment("proposed")
def selection_bias(lab: Lab) -> Iterator[Record]:
    """Repeat honest and best-test selection over class splits drawn from the training classes."""
    n_splits, n_features = lab.size(LIVE, FULL)
    seeds = range(lab.seed, lab.seed + n_splits)
    splits = [lab.cached(score_twice, lab.data(), n_features, seed) for seed in seeds]
    for seed, scores in zip(seeds, splits, strict=True):
        honest, best = honest_and_best(scores)
        yield Record("aoac", {"honest": honest, "best_test": best}, "one split", seed=seed)
    sizes = np.unique(np.geomspace(1, splits[0].shape[1], 7).round().astype(int)).tolist()
    gaps = {size: _mean_gap(splits, size, lab.seed) for size in sizes}
    yield Record("aoac", {"gap": gaps}, "all splits", seed=lab.seed)
