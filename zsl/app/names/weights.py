"""Find out, on classes held out from training, how much a table's names should count."""

import warnings
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from zsl.app.confidence.calibration import spread
from zsl.app.names.embedding import embed_names, made_from_names, text_part
from zsl.app.names.evidence import NameEvidence
from zsl.app.names.fusion import Scored, choose_weights, names_fit
from zsl.app.names.wording import is_code
from zsl.core.arrays import evenly
from zsl.core.classes import Candidates
from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.protocol.folds import Fold, deal_classes, make_folds
from zsl.protocol.held_out import HeldOut, sample
from zsl.protocol.models import with_offset
from zsl.protocol.offsets import OffsetRanges
from zsl.protocol.splits import MIN_CLASSES, rank_within_class
from zsl.protocol.tuning import Search

# Names are tested against this many images of this many known classes.
_TESTED_IMAGES, _TESTED_CLASSES = 8, 200


def weigh_names(model: Any, data: LabelledFeatures) -> NameEvidence | None:
    """Weigh names for a model that has learnt from ``data``, or return None if they are no use."""
    if (part := text_part(data.reader.encoder)) is None:
        return None
    if model._has_own_fit and not _passed_on_unchanged(model, data):
        return None
    classes, texts = data.classes, data.reader.texts(data.classes)
    alone = made_from_names(classes.columns, part)
    usable = np.flatnonzero([alone or not is_code(text) for text in texts])
    tested = evenly(np.intersect1d(data.seen, usable), _TESTED_CLASSES)
    if len(tested) < 2:
        return None
    stored = [] if alone else [texts[row] for row in usable]
    evidence = NameEvidence(data.reader.encoder, stored, embed_names(part, stored))

    labels = data.y[data.rows]
    rows = data.rows[np.isin(labels, tested) & (rank_within_class(labels, 0) < _TESTED_IMAGES)]
    truth = np.searchsorted(tested, data.y[rows])
    cosines = evidence.matcher(_candidates(data, tested, np.full(len(tested), -1)))(data.X[rows])
    if not names_fit(np.stack([cosines[truth == n].mean(axis=0) for n in range(len(tested))])):
        if not alone:
            return None
        warnings.warn(
            "the known classes match their own names no better than each other's, so new classes "
            "will hardly be recognised: use common names, a `description` column or attributes",
            stacklevel=3,
        )

    method = with_offset(model, 0.0)
    spreads = [spread([(s, truth)]) for s in (_scores(method, data, rows, tested), cosines)]
    parts = [found for fold in _folds(model, data) if (found := _held_out(method, fold))]
    scored = [named for found in parts if (named := _named(evidence, data, found))]
    return replace(evidence, weights=tuple(choose_weights(scored, np.array(spreads), alone)[0]))


def _passed_on_unchanged(model: Any, data: LabelledFeatures) -> bool:
    """Say whether a ``fit`` of the model's own left the features as names can be matched with."""
    ours, theirs = prepare(model, data).feature_map, model.feature_map_
    return bool(
        ours
        and theirs
        and ours.mean.shape == theirs.mean.shape
        and np.allclose(ours.mean, theirs.mean)
    )


def with_names(model: Any, data: LabelledFeatures, found: Search) -> Search:
    """Add the names that a fast search left out of its scores, and choose the offset again."""
    if model.fast_paths is None:  # each of its trials was a whole fit
        return found

    def add(part: HeldOut) -> HeldOut:
        candidates = _candidates(data, part.classes, part.fitted - 1)
        [scores] = model.name_evidence_.add_to([part.scores], [data.X[part.rows]], candidates)
        return replace(part, scores=scores)

    # The table's new classes may be a benchmark's test classes, so they choose nothing.
    known = [add(part.without_new()) for part in found.held_out]
    ranges = [
        OffsetRanges.of_blocks([p.scores], p.truth, p.shares).relabel(p.classes) for p in known
    ]
    offset = None if found.offset is None else OffsetRanges.join(ranges).best_offset()
    return Search(list(map(add, found.held_out)), offset, known)


def _named(evidence: NameEvidence, data: LabelledFeatures, part: HeldOut) -> Scored | None:
    """Keep the classes that have a name, unless no held-out one has."""
    cosines = evidence.matcher(_candidates(data, part.classes, part.fitted - 1))(data.X[part.rows])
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
        return HeldOut.of(fold, rows, classes, scores, np.isin(classes, fold.fitted.seen))
    return None


def _scores(model: Any, data: LabelledFeatures, rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    candidates = _candidates(data, among, data.seen_numbers(among))
    return np.concatenate(list(model._scores(data.X, candidates, rows)))


def _candidates(data: LabelledFeatures, rows: np.ndarray, matches: np.ndarray) -> Candidates:
    classes = data.classes.take(rows)
    return Candidates(classes, matches, data.reader.texts(classes))
