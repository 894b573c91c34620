"""Measure how far to trust a fitted model, on first use, from the training rows that it kept."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from zsl.app.confidence.calibration import Calibration, Weighing, spread
from zsl.app.confidence.estimate import Estimate, from_images
from zsl.app.confidence.estimate import estimate_accuracy as estimate_accuracy
from zsl.app.confidence.familiarity import Familiarity
from zsl.app.names.learning import with_names
from zsl.core.arrays import chunks, evenly
from zsl.core.estimator import Kept, ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.spelling import warn
from zsl.protocol import models
from zsl.protocol.folds import Fold, HeldOut, deal_classes, make_folds
from zsl.protocol.tuning import search

_SCORED_ROWS, _SCORED_CLASSES, _USUAL_ROWS = 400, 200, 1000
NOT_MEASURED = (
    "they are measured on held-out classes, which needs pictures of 4 classes or more. Fit it with "
    "`zsl fit` or zsl.tune, also if it is from version 0.1 or has a fit of its own"
)


def predict_proba(model: ZeroShotEstimator, X: np.ndarray, candidates: Any) -> np.ndarray:
    """Do `ZeroShotEstimator.predict_proba` on input that has been read."""
    scores = np.concatenate(list(model.score_chunks(X, candidates)))
    if (weighing := weighing_of(model, X, candidates)) is None:
        raise ValueError(f"this model has no probabilities: {NOT_MEASURED}")
    model._warn_if_unfamiliar(X)
    return weighing.stated(scores, np.exp(weighing.log_probabilities(scores)))


def weighing_of(model: ZeroShotEstimator, X: np.ndarray, candidates: Any) -> Weighing | None:
    """Return what turns the model's scores into probabilities, or None if it can have none."""
    if (measured := calibration(model)) is None:
        return None
    if not measured.held_out:
        warn("this model's probabilities are a guess by version 0.2: fit it again")
    shift = 0.0
    if measured.offset not in (None, model.seen_offset):  # an override may rescale the offset
        ours, calibrated = (
            next(models.with_offset(model, offset).score_chunks(X[:1], candidates))
            for offset in (model.seen_offset, measured.offset)
        )
        shift = np.nan_to_num(calibrated - ours)
    return Weighing(measured, model.seen_mask(candidates), shift)


def unfamiliar(model: ZeroShotEstimator, X: np.ndarray) -> np.ndarray:
    """Do `ZeroShotEstimator.unfamiliar` on input that has been read."""
    if (usual := familiarity(model)) is None:
        raise ValueError("this model cannot tell unfamiliar rows: refit with `zsl fit` or zsl.tune")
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


def estimate_known(model: Any) -> Estimate | None:
    """Return the accuracy to expect on known classes, for a model that has just been tuned."""
    if model._kept and model._kept.search and (measured := calibration(model)):
        return from_images(model._kept.search.held_out, model.seen_offset / measured.growth)
    return None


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
    return Calibration.measured(found, offset, float(_growth(kept, found.known)))


def _growth(kept: Kept, parts: list[HeldOut]) -> float:
    model, sample = models.with_offset(kept.model, 0.0), kept.sample
    in_folds = [part.among(part.fitted)[0] for part in parts if part.fitted[part.truth].any()]
    if not in_folds:
        return 1.0
    if len(sample.rows) >= _USUAL_ROWS:
        # Only a fall counts, since images that a model was fitted on always score wider apart.
        classes = sample.seen[:_SCORED_CLASSES]
        rows = np.flatnonzero(np.isin(sample.y, classes))
        return min(1, spread([_scores(model, sample, rows, classes)]) / spread(in_folds))
    # The sample is all the data. Score the folds' held-back images after fitting without and with
    # the held-out classes, and extrapolate to all the rows by a power law.
    whole, folds = make_folds(sample, deal_classes(sample, 0), 0)
    if not (folds := [fold for fold in folds if len(fold.seen)]):
        return 1.0
    larger = replace(whole, parts={k: v for k, v in whole.parts.items() if k != "held back"})
    sizes = np.mean([len(fold.fitted.rows) for fold in folds]), len(larger.rows), len(whole.rows)

    def scored(data: LabelledFeatures, on: list[Fold]) -> list[np.ndarray]:
        twin = models.fit(models.configured(model, {"use_names": False}), data)
        twin.name_evidence_ = model.name_evidence_
        return [_scores(twin, data, fold.seen, fold.fitted.seen) for fold in on]

    ratio = spread(scored(larger, folds)) / spread([scored(f.fitted, [f])[0] for f in folds])
    return np.clip(ratio ** (np.log(sizes[2] / sizes[0]) / np.log(sizes[1] / sizes[0])), 0.25, 2)


def _scores(model: Any, data: LabelledFeatures, rows: np.ndarray, classes: np.ndarray) -> Any:
    rows, candidates = evenly(rows, _SCORED_ROWS), models.candidates_for(model, data, classes)
    return np.concatenate(list(model.score_chunks(data.X, candidates, rows)))
