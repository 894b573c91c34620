"""The fast path of a search: trials share preprocessing, and all that a method declares."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from zsl.core.arrays import chunks
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths, hashable
from zsl.core.metrics import Margins, class_accuracies
from zsl.core.preprocess import scale_prototypes
from zsl.core.scoring import (
    LinearRanking,
    embed_prototypes,
    has_offset_shares,
    offset_shares,
    scores_whole_batch,
    similarity,
)
from zsl.core.threads import blas_threads, one_thread
from zsl.core.training import Training, prepare
from zsl.protocol.folds import Fold
from zsl.protocol.held_out import HeldOut, sample
from zsl.protocol.offsets import Wins
from zsl.protocol.outcome import Outcome, Setting, best_trial

# Up to this many settings, calibrating each is cheaper than refitting the winner to do so, and a
# shared basis does not repay its cost.
_FEW_SETTINGS = 8
# Calibrating takes time in step with the square of the number of classes.
_FEW_CLASSES = 1000


def try_settings(model: ZeroShotEstimator, fold: Fold, settings: Sequence[Setting]) -> Outcome:
    """Fit and score settings that share a recipe."""
    paths = model.fast_paths
    assert paths is not None
    first = _configured(model, settings[0])
    train = prepare(first, fold.fitted)
    X = np.concatenate(list(train.blocks(fold.rows)), dtype=np.float32)
    basis = paths.basis if len(settings) > _FEW_SETTINGS else None
    if basis:
        train, X = basis.rotate(train, [_configured(model, setting) for setting in settings], X)
    prototypes = fold.fitted.classes.values[fold.unseen_classes]
    prototypes = scale_prototypes(train.prototype_map, prototypes)
    truth = np.searchsorted(fold.unseen_classes, fold.fitted.y[fold.unseen])
    accuracies = np.full((len(settings), len(prototypes)), np.nan)

    def run(batch: list[int]) -> dict[int, ZeroShotEstimator]:
        """Fill in the batch's accuracies, and return the models that are worth calibrating."""
        models = [_configured(model, settings[number]) for number in batch]
        numbers, kept = dict(zip(map(id, models), batch, strict=True)), {}
        for fitted in paths.learn_all(train, models):
            number = numbers[id(fitted)]
            best = _best_classes(fitted, X[: len(truth)], prototypes)
            accuracies[number] = class_accuracies(truth, best == truth)
            if len(settings) <= _FEW_SETTINGS and len(train.counts) <= _FEW_CLASSES:
                kept[number] = copy(fitted)
            elif batch[best_trial(accuracies[batch])] == number:
                kept = {number: copy(fitted)}
            fitted._forget()  # hundreds of fitted models would not fit in memory
        return kept

    if basis:
        # These matrices are too small for BLAS to share out, so each thread takes some settings.
        parts = batches(paths, settings, blas_threads())
        with one_thread(), ThreadPoolExecutor(len(parts)) as threads:
            kept = {number: fit for part in threads.map(run, parts) for number, fit in part.items()}
    else:
        kept = run(list(range(len(settings))))
    outcome, (rows, classes) = Outcome(accuracies, {}, {}), sample(fold)
    for number, fitted in kept.items():
        scores = np.concatenate(list(_scores(fitted, train, X[rows], classes)))
        shares = _shares(fitted, train, classes).astype(np.float32)
        outcome.held_out[number] = replace(HeldOut.of(fold, rows, classes, scores), shares=shares)
        if len(fold.seen):
            outcome.margins[number] = _margins(fitted, fold, train, X)
    return outcome


def batches(paths: FastPaths, settings: Sequence[Setting], n_workers: int) -> list[list[int]]:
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


def _configured(model: ZeroShotEstimator, setting: Setting) -> ZeroShotEstimator:
    trial = copy(model)  # `clone` would take longer than a closed form's fit
    for name, value in setting.items():
        setattr(trial, name, value)
    return trial


def _best_classes(model: Any, X: np.ndarray, prototypes: np.ndarray) -> np.ndarray:
    if scores_whole_batch(model):
        return model.score_batch(X, prototypes, np.full(len(prototypes), -1)).argmax(axis=1)
    classes = model.map_classes(prototypes)
    if ranking := LinearRanking.of(model, classes):
        return ranking.best(X)
    return similarity(model.map_images(X), classes, model.metric).argmax(axis=1)


def _scores(
    model: Any, train: Training, X: np.ndarray, classes: np.ndarray
) -> Iterator[np.ndarray]:
    """Score preprocessed rows against rows of the class table, in blocks and with no offset."""
    prototypes = train.data.classes.values[classes]
    prototypes = scale_prototypes(train.prototype_map, prototypes)
    matches = train.data.seen_numbers(classes)
    if scores_whole_batch(model):
        yield model.score_batch(X, prototypes, matches)
        return
    embedded = embed_prototypes(model, prototypes, matches)
    for _, block in chunks(X, width=2 * max(embedded.shape)):
        yield similarity(model.map_images(block), embedded, model.metric)


def _margins(
    model: ZeroShotEstimator, fold: Fold, train: Training, X: np.ndarray
) -> Margins | Wins:
    """Score the fold's preprocessed rows ``X`` against its fitted and its held-out classes."""
    classes = fold.classes
    truth = pd.Index(classes).get_indexer(fold.fitted.y[fold.rows])
    blocks = _scores(model, train, X, classes)
    if has_offset_shares(model):
        return Wins.of_blocks(blocks, truth, _shares(model, train, classes)).relabel(classes)
    return Margins.of_blocks(blocks, truth, np.isin(classes, fold.fitted.seen)).relabel(classes)


def _shares(model: ZeroShotEstimator, train: Training, classes: np.ndarray) -> np.ndarray:
    return offset_shares(model, train.data.seen_numbers(classes))
