"""What fitting learns from class names: how much they should count, and any missing labels.

Their weights are chosen on classes that are held out from training. Missing labels come from
self-training the default method: the names guess each picture's class, and the method, fitted to
those guesses, corrects the guesses of pictures that it was not fitted on.
"""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from zsl.app.confidence.calibration import Calibration, spread
from zsl.app.names.embedding import embed_names, is_code, made_from_names, text_part
from zsl.app.names.fusion import NameEvidence, Scored, choose_weights, names_fit
from zsl.core.arrays import chunks, evenly
from zsl.core.classes import Candidates
from zsl.core.estimator import Kept
from zsl.core.labelled import LabelledFeatures
from zsl.core.spelling import warn
from zsl.core.training import prepare
from zsl.methods import DEFAULT_METHOD, method_name
from zsl.protocol.folds import Fold, HeldOut, deal_classes, make_folds
from zsl.protocol.margins import OffsetRanges
from zsl.protocol.models import with_offset
from zsl.protocol.splits import MIN_CLASSES, content_order, find_copies, rank_within_class
from zsl.protocol.tuning import Search

# Names are tested against this many images of this many known classes.
_TESTED_IMAGES, _TESTED_CLASSES = 8, 200
# What multiplies the cosines in a softmax: about as much as when CLIP and SigLIP are trained.
_SHARPNESS = 100
_N_FOLDS, _N_PASSES = 4, 2
# The last fit leaves out less probable guesses, of which the model would otherwise become sure.
_SURE = 0.7
# With fewer labelled classes, and under half of the table, held-out ones weigh the names badly.
_ENOUGH_CLASSES = 10
# Each picture is scored against each class, so with very many of both only a sample is guessed.
_MAX_CELLS = 50_000_000
_CONDITIONS = (
    "only the default method learns from those, with an encoder that has a text side, and with "
    "class names that are words and that match the labelled pictures"
)


def evidence_of(data: LabelledFeatures) -> tuple[NameEvidence, np.ndarray]:
    """Embed the table's names, with no weights yet. Also return the classes that have one."""
    part, texts = text_part(data.reader.encoder), data.reader.texts(data.classes)
    assert part is not None
    alone = made_from_names(data.classes.columns, data.reader.encoder)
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
    if text_part(encoder := data.reader.encoder) is None:
        return None
    if model._has_own_fit and not _passed_on_unchanged(model, data):
        return None
    (evidence, named), alone = evidence_of(data), made_from_names(data.classes.columns, encoder)
    if len(tested := evenly(np.intersect1d(data.seen, named), _TESTED_CLASSES)) < 2:
        return None
    rows, cosines, fit = match_known(evidence, data, tested)
    if not fit:
        if not alone:
            return None
        warn(
            "the known classes match their own names no better than each other's, so new classes "
            "will hardly be recognised: use common names, a `description` column or attributes"
        )

    method = with_offset(model, 0.0)
    spreads = np.array([spread([scores_of(method, data, rows, tested)]), spread([cosines])])
    groups = deal_classes(data, 0) if len(data.seen) >= MIN_CLASSES else []
    folds = make_folds(data, groups[: model.search_folds.n_folds], 0)[1]
    parts = [found for fold in folds if (found := _held_out(method, fold))]
    scored = [one for found in parts if (one := _named(evidence, data, found))]
    new = 1 - len(data.seen) / len(data.classes.index)
    return replace(evidence, weights=tuple(choose_weights(scored, spreads, alone, new)))


def _passed_on_unchanged(model: Any, data: LabelledFeatures) -> bool:
    """Say whether a ``fit`` of the model's own left the features as names can be matched with."""
    ours, theirs = prepare(model, data).feature_map, model.feature_map_
    if not (ours and theirs and ours.mean.shape == theirs.mean.shape):
        return False
    return np.allclose(ours.mean, theirs.mean)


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
    ranges = (OffsetRanges.of_blocks([p.scores], p.truth, p.shares) for p in known)
    joined = OffsetRanges.join([r.relabel(p.classes) for r, p in zip(ranges, known, strict=True)])
    offset = None if found.offset is None else joined.best_offset()
    return Search(list(map(add, found.held_out)), offset, known)


def _named(evidence: NameEvidence, data: LabelledFeatures, part: HeldOut) -> Scored | None:
    """Keep the classes that have a name, unless no held-out one has."""
    cosines = evidence.matcher(candidates_of(data, part.classes, part.fitted))(data.X[part.rows])
    named = ~np.isnan(cosines[0])
    scores, truth = part.among(named)
    if part.fitted[named][truth].all():
        return None
    return scores, replace(part, scores=cosines).among(named)[0], truth, part.fitted[named]


def _held_out(method: Any, fold: Fold) -> HeldOut | None:
    """Fit the method alone on a fold and score its sample. None means that the fit failed."""
    trial = copy(method)

    def score(places: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
        return [scores_of(trial, fold.fitted, fold.rows[places], classes)]

    with suppress(FloatingPointError, ValueError):
        trial._learn_from(fold.fitted)
        # The table's new classes may be a benchmark's test classes, so they take no part.
        return HeldOut.of(fold, score, with_new=False)
    return None


def scores_of(model: Any, data: LabelledFeatures, rows: np.ndarray, among: np.ndarray) -> Any:
    """Score ``rows`` against these classes, by a model that has learnt from ``data``."""
    return np.concatenate(list(model._scores(data.X, candidates_of(data, among, True), rows)))


def candidates_of(data: LabelledFeatures, rows: np.ndarray, seen: np.ndarray | bool) -> Candidates:
    """Return these rows of the class table as candidates, of which only ``seen`` may be seen."""
    classes, matches = data.classes.take(rows), np.where(seen, data.seen_numbers(rows), -1)
    return Candidates(classes, matches, data.reader.texts(classes))


def learn(model: Any, data: LabelledFeatures) -> LabelledFeatures | None:
    """Return ``data`` with its missing labels guessed, for ``model`` to be fitted on as usual.

    Where labels are too few to hold classes out, fit ``model`` here instead, and return None.
    """
    n_missing = int(np.sum(data.y < 0))
    enough = max(MIN_CLASSES, min(_ENOUGH_CLASSES, len(data.classes.index) / 2))
    has_few_labels = n_missing > len(data.rows) or len(data.seen) < enough
    if (n_missing or has_few_labels) and (evidence := _usable_names(model, data)):
        data, evidence = _guess(copy(model), data, evidence)
        if has_few_labels:
            _fit(model, data, evidence)
            if len(data.seen) >= MIN_CLASSES:  # fewer say little of which pictures are unfamiliar
                model._kept = Kept(copy(model), data.sample())
            return None
    elif n_missing and len(data.seen) < 2:
        raise ValueError(f"{n_missing:,} rows have no label: {_CONDITIONS}")
    elif n_missing:
        warn(f"left out {n_missing:,} rows with no label: {_CONDITIONS}")
    return replace(data, y=np.maximum(data.y, 0))  # the rows that had none are no longer missed


def _usable_names(model: Any, data: LabelledFeatures) -> NameEvidence | None:
    texts = data.reader and text_part(data.reader.encoder) and data.reader.texts(data.classes)
    has_words = texts and np.mean(list(map(is_code, texts))) <= 0.5
    if not (has_words and method_name(model) == DEFAULT_METHOD and model.use_names):
        return None
    evidence, named = evidence_of(data)
    # A few labels among many rows may be corrections, which are the very pictures that names fail.
    n_images, n_classes = (5, MIN_CLASSES) if data.y.min() < 0 else (1, 2)
    tested = np.intersect1d(named, np.flatnonzero(np.bincount(data.y[data.rows]) >= n_images))
    return evidence if len(tested) < n_classes or match_known(evidence, data, tested)[2] else None


def _guess(trial: Any, data: LabelledFeatures, evidence: NameEvidence) -> tuple[Any, NameEvidence]:
    """Fill in the labels of ``data``, and the ``held_out`` figures of ``evidence``."""
    every = np.arange(len(data.classes.index))
    rows = evenly(np.union1d(data.rows, np.flatnonzero(data.y < 0)), _MAX_CELLS // len(every))
    rows = rows[content_order(data.X, data.y, rows)[0]]
    given, logits = data.y[rows], _SHARPNESS * _cosines(data.X, rows, data, evidence)

    def labelled(used: np.ndarray, least: float = 0) -> LabelledFeatures:
        y = data.y.copy()
        if (is_missing := given < 0).any():
            chances = balanced(logits[is_missing])
            y[rows[is_missing]] = np.where(chances.max(axis=1) > least, chances.argmax(axis=1), -1)
        return replace(data, y=y, parts={"all": used[y[used] >= 0]}, _sums={})

    folds = find_copies(data.X, labelled(rows).y, rows) % _N_FOLDS
    for out in [folds == fold for fold in np.unique(folds)] * _N_PASSES:
        _fit(trial, part := labelled(rows[~out]), evidence)
        logits[out] = trial.calibration_.among_all * scores_of(trial, part, rows[out], every)
    held_out = softmax(logits, axis=1).max(axis=1).mean(), np.sum(logits.argmax(axis=1) == given)
    return labelled(np.union1d(rows, data.rows), _SURE), replace(evidence, held_out=held_out)


def _cosines(X: np.ndarray, rows: Any, data: LabelledFeatures, evidence: NameEvidence) -> Any:
    """Compare ``X[rows]`` with every class's name. A code's cosine is 0."""
    match = evidence.matcher(candidates_of(data, np.arange(len(data.classes.index)), False))
    return np.nan_to_num(np.vstack([match(block) for _, block in chunks(X, rows)], dtype="f"))


def balanced(logits: np.ndarray) -> np.ndarray:
    """Return the pictures' probabilities (n, n_classes), with the classes' totals evened out.

    Some names draw too many pictures. So Sinkhorn's iteration scales each class toward an equal
    share, by the power `evenness`: hardly at all if the pictures are of a few classes.
    """
    shares = softmax(logits, axis=1) + np.float32(1e-15)  # subnormal numbers would be slow
    scales, power = np.ones(logits.shape[1], np.float32), evenness(shares.sum(axis=0))
    for _ in range(10):
        counts = scales * (shares.T @ (1 / (shares @ scales)))
        scales = (scales * counts.mean() / (counts + 0.01)) ** power
    return shares * scales / (shares @ scales)[:, None]


def evenness(counts: np.ndarray) -> float:
    """Return Simpson's evenness: m / n if m of the n classes have pictures, equally many each."""
    return float(counts.sum() ** 2 / (counts @ counts) / len(counts))


def _fit(model: Any, data: LabelledFeatures, evidence: NameEvidence) -> None:
    """Fit ``model`` so that its logits are 100 (w method + names) / (w + 1), with w = evenness^2.

    The method favours classes that have pictures, so it counts for less the fewer do.
    """
    every = np.arange(len(data.classes.index))
    if len(np.unique(data.classes.values[data.seen], axis=0)) > 1:
        weight = evenness(np.bincount(data.y[data.rows], minlength=len(every))) ** 2
    else:  # one class teaches nothing: the names' vectors stand in as pictures, and hardly count
        X = _cosines(np.eye(data.X.shape[1]), None, data, evidence).T
        data, weight = replace(data, X=X, y=every, parts={"all": every}, _sums={}), 1e-6
    model._learn_from(data)
    model.name_evidence_ = replace(evidence, weights=(1 / weight, 1.0, 1 / weight))
    sharpness = _SHARPNESS * weight / (weight + 1)
    model.calibration_ = Calibration(sharpness, sharpness, side_line=(1.0, 0.0))
