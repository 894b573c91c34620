"""Find out, on classes held out from training, how much a table's names should count."""

import warnings
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from zsl.app.confidence.calibration import Calibration, spread
from zsl.app.names.embedding import embed_names, made_from_names, text_part
from zsl.app.names.evidence import NameEvidence
from zsl.app.names.fusion import Scored, choose_weights, names_fit
from zsl.app.names.wording import class_texts, is_code
from zsl.app.tables.classes import Classes
from zsl.core.known import Candidates
from zsl.core.labelled import LabelledFeatures
from zsl.core.scoring import score_blocks
from zsl.protocol.dealing import deal_classes
from zsl.protocol.folds import Fold, make_folds
from zsl.protocol.held_out import HeldOut, sample
from zsl.protocol.splits import MIN_CLASSES, evenly, rank_within_class

# Names are tested against this many images of this many known classes.
_TESTED_IMAGES, _TESTED_CLASSES = 8, 200


def weigh_names(model: Any, data: LabelledFeatures) -> tuple[NameEvidence, Calibration] | None:
    """Weigh names for a model that has learnt from ``data``, or return None if they are no use."""
    part, classes = text_part(data.encoder), data.classes
    if part is None or data.encoder is None:
        return None
    texts = class_texts(classes.index, classes.description.texts)
    alone = made_from_names(classes.columns, part)
    usable = np.flatnonzero([alone or not is_code(text) for text in texts])
    tested = evenly(np.intersect1d(data.seen, usable), _TESTED_CLASSES)
    if len(tested) < 2:
        return None
    stored = [] if alone else [texts[row] for row in usable]
    evidence = NameEvidence(data.encoder, stored, embed_names(part, stored))

    labels = data.y[data.rows]
    rows = data.rows[np.isin(labels, tested) & (rank_within_class(labels, 0) < _TESTED_IMAGES)]
    truth = np.searchsorted(tested, data.y[rows])
    cosines = evidence.matcher(_take(classes, tested), np.zeros(len(tested), bool))(data.X[rows])
    if not names_fit(np.stack([cosines[truth == n].mean(axis=0) for n in range(len(tested))])):
        if not alone:
            return None
        warnings.warn(
            "the known classes match their own names no better than each other's, so new classes "
            "will hardly be recognised: use common names, a `description` column or attributes",
            stacklevel=3,
        )

    method = copy(model)
    method.seen_offset = 0.0
    spreads = [spread([(s, truth)]) for s in (_scores(method, data, rows, tested), cosines)]
    parts = [found for fold in _folds(model, data) if (found := _held_out(method, fold))]
    scored = [named for found in parts if (named := _named(evidence, data, found))]
    weights, sharpness = choose_weights(scored, np.array(spreads), alone)
    calibration = Calibration(sharpness, sharpness, held_out=bool(scored))
    return replace(evidence, weights=tuple(weights)), calibration


def with_names(evidence: NameEvidence, data: LabelledFeatures, part: HeldOut) -> HeldOut:
    """Add the names' evidence to a method's held-out scores."""
    classes = _take(data.classes, part.classes)
    [scores] = evidence.add_to([part.scores], [data.X[part.rows]], classes, part.fitted)
    return replace(part, scores=scores)


def _named(evidence: NameEvidence, data: LabelledFeatures, part: HeldOut) -> Scored | None:
    """Keep the classes that have a name, unless no held-out one has."""
    cosines = evidence.matcher(_take(data.classes, part.classes), part.fitted)(data.X[part.rows])
    named = ~np.isnan(cosines[0])
    scores, truth = part.among(named)
    if part.fitted[named][truth].all():
        return None
    return Scored(scores, replace(part, scores=cosines).among(named)[0], truth, part.fitted[named])


def _folds(model: Any, data: LabelledFeatures) -> list[Fold]:
    if len(data.seen) < MIN_CLASSES:
        return []
    return make_folds(data, deal_classes(data, 0)[: model.search_folds.n_folds], 0)[1]


def _held_out(method: Any, fold: Fold) -> HeldOut | None:
    """Fit the method alone on a fold and score its sample. None means that the fit failed."""
    trial, (rows, classes) = copy(method), sample(fold)
    # The table's new classes may be a benchmark's test classes, so they take no part.
    classes = classes[np.isin(classes, fold.classes)]
    with suppress(FloatingPointError, ValueError):
        trial._learn_from(fold.fitted)
        scores = _scores(trial, fold.fitted, fold.rows[rows], classes)
        return HeldOut.of(fold, rows, classes, scores)
    return None


def _scores(model: Any, data: LabelledFeatures, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    candidates = Candidates(_take(data.classes, among), data.seen_numbers(among))
    return np.concatenate(list(score_blocks(model, data.X, candidates, rows)))


def _take(classes: Classes, rows: np.ndarray) -> Classes:
    return replace(classes, values=classes.values[rows], index=classes.index[rows])
