"""Measure how far to trust a fitted model, on first use, from the training rows that it kept."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from zsl.app.confidence.calibration import Answers, Calibration
from zsl.app.confidence.familiarity import Familiarity
from zsl.app.names.weights import with_names
from zsl.core.arrays import chunks, evenly
from zsl.core.estimator import Kept, ZeroShotEstimator
from zsl.protocol import models
from zsl.protocol.tuning import search

_SCORED_ROWS, _SCORED_CLASSES, _USUAL_ROWS = 400, 200, 1000
NOT_MEASURED = (
    "they are measured on held-out classes, which needs pictures of 4 classes or more. Fit it with "
    "`zsl fit` or zsl.tune, also if it is from version 0.1 or has a fit of its own"
)


def predict_proba(model: ZeroShotEstimator, X: np.ndarray, candidates: Any) -> np.ndarray:
    """Do `ZeroShotEstimator.predict_proba` on input that has been read."""
    scores = np.concatenate(list(model.score_chunks(X, candidates)))
    if (convert := to_probabilities(model, X, candidates)) is None:
        raise ValueError(f"this model has no probabilities: {NOT_MEASURED}")
    model._warn_if_unfamiliar(X)
    return convert(scores)


def to_probabilities(
    model: ZeroShotEstimator, X: np.ndarray, candidates: Any
) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return a function from the model's scores to probabilities, or None if it can have none."""
    if (measured := calibration(model)) is None:
        return None
    if not measured.held_out:
        warnings.warn(
            "this model's probabilities are a guess by version 0.2: fit it again", stacklevel=4
        )
    shift = 0.0
    if measured.offset not in (None, model.seen_offset):  # an override may rescale the offset
        ours, calibrated = (
            next(models.with_offset(model, offset).score_chunks(X[:1], candidates))
            for offset in (model.seen_offset, measured.offset)
        )
        shift = np.nan_to_num(calibrated - ours)
    any_seen = bool(model.seen_mask(candidates).any())
    return partial(measured.probabilities, any_seen=any_seen, shift=shift)


def unfamiliar(model: ZeroShotEstimator, X: np.ndarray) -> np.ndarray:
    """Do `ZeroShotEstimator.unfamiliar` on input that has been read."""
    if (usual := familiarity(model)) is None:
        raise ValueError(
            "this model cannot tell unfamiliar rows: fit it with `zsl fit` or zsl.tune"
        )
    if X.shape[1] != (width := usual.basis.shape[1]):
        raise ValueError(f"X has {X.shape[1]} columns; the model was fitted on {width}")
    return np.concatenate([usual.flags(block) for _, block in chunks(X)])


def familiarity(model: ZeroShotEstimator) -> Familiarity | None:
    if model.familiarity_ is None and model._kept:
        sample = model._kept.sample.sample(_USUAL_ROWS)
        model.familiarity_ = Familiarity.of(sample.X, sample.y)
    return model.familiarity_


def calibration(model: ZeroShotEstimator) -> Calibration | None:
    if model.calibration_ is None and model._kept:
        with suppress(ValueError, FloatingPointError):  # too few classes, or no fold can be fitted
            model.calibration_ = _calibrate(model._kept)
    return model.calibration_


def settle(model: ZeroShotEstimator) -> None:
    """Measure all that waits on the kept rows, and drop them: a saved model holds none."""
    calibration(model)
    familiarity(model)
    model._kept = None


def _calibrate(kept: Kept) -> Calibration:
    fitted, sample, found = kept
    if found is None:
        found = search(models.configured(fitted, {}), sample, [{}], None, seed=0)[2]
        found = with_names(fitted, sample, found) if fitted.name_evidence_ else found
    offset = fitted.seen_offset if found.offset is None else found.offset
    return Calibration.measured(found.known, _training_scores(kept, offset), offset)


def _training_scores(kept: Kept, offset: float) -> Answers:
    model, sample = models.with_offset(kept.model, offset), kept.sample
    classes = sample.seen[:_SCORED_CLASSES]
    rows = evenly(np.flatnonzero(np.isin(sample.y, classes)), _SCORED_ROWS)
    blocks = model.score_chunks(sample.X, models.candidates_for(model, sample, classes), rows)
    return np.concatenate(list(blocks)), np.searchsorted(classes, sample.y[rows])
