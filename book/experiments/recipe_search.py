"""Search a method's settings under each preprocessing recipe, for the measure that is claimed."""

from typing import Any

import numpy as np
import pandas as pd

from zsl.core.estimator import Grid
from zsl.core.metrics import harmonic_mean, per_class_accuracy
from zsl.protocol.dataset import Dataset
from zsl.protocol.folds import HeldOut
from zsl.protocol.space import fixed_settings, list_settings
from zsl.protocol.tuning import search


def held_out_trials(model: Any, data: Dataset, space: Grid | None, seed: int) -> pd.DataFrame:
    """Try the settings of a model whose recipe is fixed, on held-out seen classes.

    Return each trial's ``settings`` and ``zsl`` accuracy, and the best trial's H with no offset.
    """
    settings = list_settings(model, space, fixed_settings(model, ()))
    _, by_fold, found = search(model, data.training(), settings, data.validation_classes, seed)
    harmonic = np.mean([_plain_harmonic(fold) for fold in found.known[: len(by_fold)]])
    accuracies = np.hstack(by_fold).mean(axis=1)
    settings = [{"preprocess": model.preprocess} | one for one in settings]
    return pd.DataFrame({"settings": settings, "zsl": accuracies, "plain_harmonic": harmonic})


def _plain_harmonic(fold: HeldOut) -> float:
    predicted, is_seen = fold.scores.argmax(axis=1), fold.fitted[fold.truth]
    sides = (per_class_accuracy(fold.truth[rows], predicted[rows]) for rows in (is_seen, ~is_seen))
    return float(harmonic_mean(*sides))


def shortfalls(recipes: list[pd.DataFrame], measure: str) -> pd.DataFrame:
    """Say by how many points each trial misses being chosen.

    Accuracy among the held-out classes chooses within a recipe, and ``measure`` among the recipes.
    """
    best = np.nanmax([trials[measure].max() for trials in recipes])
    return pd.concat(
        [
            trials.assign(
                shortfall=np.maximum(trials["zsl"].max() - trials["zsl"], best - trials[measure])
            )
            for trials in recipes
        ],
        ignore_index=True,
    )
