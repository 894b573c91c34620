"""Fit each setting on each fold, and score the held-out rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs

from zsl.core.arrays import take
from zsl.core.fast_paths import FastPaths, hashable
from zsl.core.linalg import blas_threads, one_thread
from zsl.core.metrics import class_accuracies
from zsl.core.preprocess import scale_prototypes
from zsl.core.progress import progress
from zsl.core.scoring import best_of, in_blocks
from zsl.core.training import Training, prepare
from zsl.protocol import models
from zsl.protocol.folds import Fold, HeldOut
from zsl.protocol.margins import Margins, OffsetRanges
from zsl.protocol.space import Setting

# Up to this many settings, scoring each in full is cheaper than refitting the winner to do so, and
# a shared basis does not repay its cost. That holds while held-out rows times classes are few.
_FEW_SETTINGS, _FEW_CELLS = 8, 2_000_000


class Scored(NamedTuple):
    """One trial's scores with no offset, and what its offset is chosen from, if it can have one."""

    held_out: HeldOut
    margins: Margins | OffsetRanges | None


@dataclass(frozen=True)
class _PlainTrial:
    """A model fitted by its own ``fit``, and scored by its own methods."""

    model: Any
    fold: Fold

    def best(self) -> np.ndarray:
        """Choose among the held-out classes for their images."""
        data, classes = self.fold.fitted, self.fold.unseen_classes
        candidates = models.candidates_for(self.model, data, classes)
        return models.best_candidates(self.model, data.X, candidates, self.fold.unseen)

    def scores(
        self, places: np.ndarray, classes: np.ndarray, offset: float = 0
    ) -> Iterator[np.ndarray]:
        """Score ``fold.rows[places]`` against rows of the class table, in blocks."""
        data, model = self.fold.fitted, self.model
        if models.declared(model, "seen_offset") is not None:
            model = models.with_offset(model, float(offset))
        candidates = models.candidates_for(model, data, classes)
        return models.score_chunks(model, data.X, candidates, self.fold.rows[places])

    def shares(self, classes: np.ndarray) -> np.ndarray:
        """Return what each class pays for a unit of offset, which an override may rescale."""
        matches = self.fold.fitted.seen_numbers(classes)
        learnt = models.declared(self.model, "offset_shares_")
        shares = (matches >= 0) * (1.0 if learnt is None else learnt[matches])
        places = np.arange(min(50, len(self.fold.rows)))
        before = np.concatenate(list(self.scores(places, classes)))
        step = float(np.ma.masked_invalid(before).std()) or 1.0
        paid = np.median(before - np.concatenate(list(self.scores(places, classes, step))), axis=0)
        slope = np.median((paid - np.median(paid[shares == 0]))[shares > 0] / shares[shares > 0])
        return shares * (slope / step if slope > 0 else 0)


@dataclass(frozen=True)
class _FastTrial:
    """A model that has learnt from ``train``. ``X`` holds the fold's rows, preprocessed alike."""

    model: Any
    fold: Fold
    train: Training
    X: np.ndarray

    def best(self) -> np.ndarray:
        return best_of(self.scores(np.arange(len(self.fold.unseen)), self.fold.unseen_classes))

    def scores(self, places: np.ndarray, classes: np.ndarray) -> Iterator[np.ndarray]:
        data, whole_batch = self.fold.fitted, self.model.scores_by == "score_batch"
        prototypes = scale_prototypes(self.train.prototype_map, data.classes.values[classes])
        parts = in_blocks(places, self.X.shape[1] + len(classes), whole_batch)
        images = (take(self.X, part) for part in parts)
        return self.model._compare(images, prototypes, data.seen_numbers(classes))

    def shares(self, classes: np.ndarray) -> np.ndarray:
        return self.model._offset_shares(self.fold.fitted.seen_numbers(classes))


Trial = _PlainTrial | _FastTrial
#: Each comes with the number of its setting.
Trials = Iterator[tuple[int, Trial]]


def run_trials(
    model: Any, folds: list[Fold], settings: list[Setting]
) -> tuple[list[np.ndarray], list[dict[int, Scored]]]:
    """Return, for each fold, all accuracies and the full scores of at least its best setting.

    Accuracies are (n_settings, n_held_out_classes), where NaN marks a fit that diverged.
    """
    batches = [[number] for number in range(len(settings))]
    if paths := models.declared(model, "fast_paths"):
        batches = _batches(paths, settings, -(-effective_n_jobs(None) // max(1, len(folds))))
        # Summed here, the features' sums travel with each job and no worker repeats them.
        for fold, batch in product(folds, batches if effective_n_jobs(None) > 1 else ()):
            setting = settings[batch[0]].get("preprocess", model.preprocess)
            fold.fitted.sums(fold.fitted.first_step(model.preprocessing.recipe(setting)))
    jobs = list(product(range(len(folds)), batches))
    outcomes = Parallel()(
        delayed(_try_settings)(model, folds[fold], [settings[number] for number in batch])
        for fold, batch in progress(jobs, "Tuning")
    )
    accuracies = [np.empty((len(settings), len(fold.unseen_classes))) for fold in folds]
    scored: list[dict[int, Scored]] = [{} for _ in folds]
    for (place, batch), (found, kept) in zip(jobs, outcomes, strict=True):
        accuracies[place][batch] = found
        scored[place] |= {batch[number]: one for number, one in kept.items()}
    return accuracies, scored


def best_trial(accuracies: np.ndarray) -> int:
    """Return the first row with the highest mean."""
    means = accuracies.mean(axis=1)
    if np.isnan(means).all():
        raise FloatingPointError("training diverged for every setting: try preprocess='auto'")
    return int(np.nanargmax(means))


def _try_settings(
    model: Any, fold: Fold, settings: list[Setting]
) -> tuple[np.ndarray, dict[int, Scored]]:
    """Do `run_trials` on one fold, for settings that share a recipe."""
    truth = np.searchsorted(fold.unseen_classes, fold.fitted.y[fold.unseen])
    accuracies = np.full((len(settings), len(fold.unseen_classes)), np.nan)
    keeps_all = len(settings) <= _FEW_SETTINGS and len(fold.rows) * len(fold.classes) <= _FEW_CELLS

    def run(trials: Trials) -> dict[int, Trial]:
        kept: dict[int, Trial] = {}
        with suppress(FloatingPointError):
            for number, trial in trials:
                accuracies[number] = class_accuracies(truth, trial.best() == truth)
                kept[number] = trial
                if not keeps_all:  # hundreds of fitted models would not fit in memory
                    best = max(sorted(kept), key=lambda n: accuracies[n].mean())
                    kept = {best: kept[best]}
        return kept

    if models.declared(model, "fast_paths"):
        first, *others = _fast_trials(model, fold, settings)
    else:
        fits = (models.fit(models.configured(model, s), fold.fitted) for s in settings)
        first, others = enumerate(_PlainTrial(fitted, fold) for fitted in fits), []
    if others:
        with one_thread(), ThreadPoolExecutor(1 + len(others)) as threads:
            kept = {n: t for part in threads.map(run, [first, *others]) for n, t in part.items()}
    else:
        kept = run(first)
    return accuracies, {number: _score_in_full(trial) for number, trial in kept.items()}


def _fast_trials(model: Any, fold: Fold, settings: list[Setting]) -> list[Trials]:
    """Preprocess once, and return the trials of each thread."""
    paths, twins = model.fast_paths, [copy(model) for _ in settings]  # `clone` is too slow
    for twin, setting in zip(twins, settings, strict=True):
        vars(twin).update(setting)
    train, numbers = prepare(twins[0], fold.fitted), {id(t): n for n, t in enumerate(twins)}
    X, n_threads = np.concatenate(list(train.blocks(fold.rows)), dtype=np.float32), 1
    if paths.basis and len(settings) > _FEW_SETTINGS:
        # In that basis the matrices are too small for BLAS to share out, so threads share settings.
        (train, X), n_threads = paths.basis.rotate(train, twins, X), blas_threads()

    def trials(batch: list[int]) -> Trials:
        for fitted in paths.learn_all(train, [twins[number] for number in batch]):
            yield numbers[id(fitted)], _FastTrial(copy(fitted), fold, train, X)
            fitted._forget()

    return list(map(trials, _batches(paths, settings, n_threads)))


def _score_in_full(trial: Trial) -> Scored:
    """Score a sample against all classes, and all rows against the fitted and held-out classes."""
    fold, held_out = trial.fold, HeldOut.of(trial.fold, trial.scores)
    held_out = replace(held_out, shares=trial.shares(held_out.classes).astype(np.float32))
    classes, shares = fold.classes, trial.shares(fold.classes)
    if not (len(fold.seen) and shares.any()):
        return Scored(held_out, None)
    truth = pd.Index(classes).get_indexer(fold.fitted.y[fold.rows])
    blocks = trial.scores(np.arange(len(truth)), classes)
    if models.declared(trial.model, "offset_shares_") is not None:
        return Scored(held_out, OffsetRanges.of_blocks(blocks, truth, shares).relabel(classes))
    margins = Margins.of_blocks(blocks, truth, shares > 0).relabel(classes)
    return Scored(held_out, replace(margins, margin=margins.margin / shares.max()))


def _batches(paths: FastPaths, settings: Sequence[Setting], n_workers: int) -> list[list[int]]:
    """Group settings by recipe. Split further only to occupy workers, and never within a run."""
    shared = paths.checkpoints and paths.checkpoints.setting
    recipes: dict[str | None, dict[tuple, list[int]]] = {}
    for number, setting in enumerate(settings):
        run = tuple((name, hashable(value)) for name, value in setting.items() if name != shared)
        recipes.setdefault(setting.get("preprocess", ""), {}).setdefault(run, []).append(number)
    pieces = -(-n_workers // len(recipes))
    return [
        sorted(number for place in piece for number in runs[place])
        for runs in (list(recipe.values()) for recipe in recipes.values())
        for piece in np.array_split(range(len(runs)), min(pieces, len(runs)))
    ]
