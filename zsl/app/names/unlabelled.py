"""Learn from class names and unlabelled pictures, by self-training the default method.

The names guess each picture's class. The method is fitted to those guesses, and corrects the
guesses of pictures that it was not fitted on.
"""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from zsl.app.confidence.calibration import Calibration
from zsl.app.names.embedding import text_part
from zsl.app.names.evidence import NameEvidence
from zsl.app.names.weights import candidates_of, evidence_of, match_known, scores_of
from zsl.app.names.wording import is_code
from zsl.core.arrays import chunks, evenly
from zsl.core.estimator import Kept
from zsl.core.labelled import LabelledFeatures
from zsl.methods import DEFAULT_METHOD, method_name
from zsl.protocol.content import content_order, find_copies
from zsl.protocol.splits import MIN_CLASSES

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
        warnings.warn(f"left out {n_missing:,} rows with no label: {_CONDITIONS}", stacklevel=3)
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
