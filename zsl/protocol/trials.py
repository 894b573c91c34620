"""Spread the trials of a search over workers, by the plain path or a method's fast one."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from zsl.core.answers import declares_fast_paths
from zsl.core.metrics import Margins
from zsl.core.progress import progress
from zsl.protocol import fast, plain
from zsl.protocol.folds import Fold
from zsl.protocol.held_out import HeldOut
from zsl.protocol.offsets import Wins
from zsl.protocol.outcome import Setting


class Trials(NamedTuple):
    """The fields of each `Outcome`: accuracies for each fold, and the rest by (fold, setting)."""

    by_fold: list[np.ndarray]
    margins: dict[tuple[int, int], Margins | Wins]
    held_out: dict[tuple[int, int], HeldOut]


def run_trials(model: Any, folds: list[Fold], settings: list[Setting]) -> Trials:
    """Try each setting on each fold. The margins cover at least each job's best setting."""
    n_workers = effective_n_jobs(None)
    if declares_fast_paths(model):
        attempt = fast.try_settings
        batches = fast.batches(model.fast_paths, settings, -(-n_workers // max(1, len(folds))))
        if n_workers > 1:
            _sum_once(model, folds, settings)
    else:
        attempt, batches = plain.try_settings, [[number] for number in range(len(settings))]
    jobs = list(product(range(len(folds)), batches))
    outcomes = Parallel()(
        delayed(attempt)(model, folds[fold], [settings[number] for number in batch])
        for fold, batch in progress(jobs, "Tuning")
    )
    by_fold = [np.empty((len(settings), len(fold.unseen_classes))) for fold in folds]
    trials = Trials(by_fold, {}, {})
    for (fold, batch), outcome in zip(jobs, outcomes, strict=True):
        by_fold[fold][batch] = outcome.accuracies
        trials.margins.update({(fold, batch[n]): found for n, found in outcome.margins.items()})
        trials.held_out.update({(fold, batch[n]): found for n, found in outcome.held_out.items()})
    return trials


def chosen_trials(
    model: Any, folds: list[Fold], trials: Trials, best: int, setting: Setting
) -> tuple[list[Any], list[HeldOut]]:
    """Gather what the chosen setting gave. The fast path refits where it kept another."""
    margins = [found for (_, number), found in trials.margins.items() if number == best]
    held_out = [found for (_, number), found in trials.held_out.items() if number == best]
    if declares_fast_paths(model):
        missing = [fold for n, fold in enumerate(folds) if (n, best) not in trials.held_out]
        again = run_trials(model, missing, [setting])
        margins, held_out = (
            [*margins, *again.margins.values()],
            [*held_out, *again.held_out.values()],
        )
    return margins, held_out


def score_held_out(model: Any, folds: list[Fold]) -> list[HeldOut]:
    """Fit ``model``, as it is set, on each fold. The scores include its seen-class offset."""
    if not declares_fast_paths(model):
        found = Parallel()(delayed(plain.score_held_out)(model, fold) for fold in folds)
        return [part for part in found if part]
    parts = run_trials(model, folds, [{}]).held_out.values()
    return [part.charged(model.seen_offset) for part in parts]


def _sum_once(model: Any, folds: list[Fold], settings: list[Setting]) -> None:
    """Sum the features here, so that the sums travel with each job and no worker repeats them."""
    chosen = {setting.get("preprocess", model.preprocess) for setting in settings}
    for fold, recipe in product(folds, map(model.preprocessing.recipe, chosen)):
        fold.fitted.sums(fold.fitted.first_step(recipe))
