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


def evidence_of(data: LabelledFeatures) -> tuple[NameEvidence, np.ndarray]:
    """Embed the table's names, with no weights yet. Also return the classes that have one."""
    part, texts = text_part(data.reader.encoder), data.reader.texts(data.classes)
    assert part is not None
    alone = made_from_names(data.classes.columns, part)
    named = np.flatnonzero([alone or not is_code(text) for text in texts])
    stored = [] if alone else [texts[row] for row in named]
    return NameEvidence(data.reader.encoder, stored, embed_names(part, stored)), named


def match_known(evidence: NameEvidence, data: LabelledFeatures, tested: np.ndarray) -> Any:
    """Return some rows of the ``tested`` classes, their cosines, and whether the names fit."""
    labels = data.y[data.rows]
    rows = data.rows[np.isin(labels, tested) & (rank_within_class(labels, 0) < _TESTED_IMAGES)]
    cosines = evidence.matcher(candidates_of(data, tested, False))(data.X[rows])
    means = np.stack([cosines[data.y[rows] == number].mean(axis=0) for number in tested])
    return rows, cosines, names_fit(means)


def weigh_names(model: Any, data: LabelledFeatures) -> NameEvidence | None:
    """Weigh names for a model that has learnt from ``data``, or return None if they are no use."""
    if (part := text_part(data.reader.encoder)) is None:
        return None
    if model._has_own_fit and not _passed_on_unchanged(model, data):
        return None
    (evidence, named), alone = evidence_of(data), made_from_names(data.classes.columns, part)
    if len(tested := evenly(np.intersect1d(data.seen, named), _TESTED_CLASSES)) < 2:
        return None
    rows, cosines, fit = match_known(evidence, data, tested)
    if not fit:
        if not alone:
            return None
        warnings.warn(
            "the known classes match their own names no better than each other's, so new classes "
            "will hardly be recognised: use common names, a `description` column or attributes",
            stacklevel=3,
        )

    method = with_offset(model, 0.0)
    spreads = [
        spread([(s, data.y[rows])]) for s in (scores_of(method, data, rows, tested), cosines)
    ]
    parts = [found for fold in _folds(model, data) if (found := _held_out(method, fold))]
    scored = [one for found in parts if (one := _named(evidence, data, found))]
    new = 1 - len(data.seen) / len(data.classes.index)
    return replace(evidence, weights=tuple(choose_weights(scored, np.array(spreads), alone, new)))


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
        candidates = candidates_of(data, part.classes, part.fitted)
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
    cosines = evidence.matcher(candidates_of(data, part.classes, part.fitted))(data.X[part.rows])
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
        scores = scores_of(trial, fold.fitted, fold.rows[rows], classes)
        return HeldOut.of(fold, rows, classes, scores, np.isin(classes, fold.fitted.seen))
    return None


def scores_of(model: Any, data: LabelledFeatures, rows: np.ndarray, among: np.ndarray) -> Any:
    """Score ``rows`` against these classes, by a model that has learnt from ``data``."""
    return np.concatenate(list(model._scores(data.X, candidates_of(data, among, True), rows)))


def candidates_of(data: LabelledFeatures, rows: np.ndarray, seen: np.ndarray | bool) -> Candidates:
    """Return these rows of the class table as candidates, of which only ``seen`` may be seen."""
    classes, matches = data.classes.take(rows), np.where(seen, data.seen_numbers(rows), -1)
    return Candidates(classes, matches, data.reader.texts(classes))
