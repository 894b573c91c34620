"""The plain path of a search: one ``fit`` a trial, scored through the model's own methods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from zsl.core.answers import best_candidates, plain_scores
from zsl.core.arrays import take_rows
from zsl.core.metrics import Margins, class_accuracies
from zsl.core.parameters import set_tuned
from zsl.core.scoring import has_offset_shares, offset_shares
from zsl.protocol.folds import Fold
from zsl.protocol.held_out import HeldOut, sample
from zsl.protocol.offsets import Wins
from zsl.protocol.outcome import Outcome, Setting


def try_settings(model: Any, fold: Fold, settings: Sequence[Setting]) -> Outcome:
    """Fit and score a clone of ``model`` for each setting."""
    data, classes = fold.fitted, fold.unseen_classes
    truth = np.searchsorted(classes, data.y[fold.unseen])
    candidates = take_rows(data.classes.table(), classes)
    outcome = Outcome(np.full((len(settings), len(classes)), np.nan), {}, {})
    for number, setting in enumerate(settings):
        trial = configured(model, setting)
        try:
            # Each trial gets its own copy, which a fit may overwrite.
            trial.fit(*data.arguments())
            best = best_candidates(trial, data.features(), candidates, fold.unseen)
        except FloatingPointError:
            continue
        outcome.accuracies[number] = class_accuracies(truth, best == truth)
        if len(fold.seen) and (margins := _margins(trial, fold)):
            outcome.margins[number] = margins
    return outcome


def score_held_out(model: Any, fold: Fold) -> HeldOut | None:
    """Fit a clone on the fold and score its sample, or return None if the fit diverges."""
    data, trial, (rows, classes) = fold.fitted, configured(model, {}), sample(fold)
    if hasattr(model, "seen_offset"):  # which `clone` drops if __init__ does not take it
        trial.seen_offset = model.seen_offset
    candidates = take_rows(data.classes.table(), classes)
    try:
        trial.fit(*data.arguments())
        blocks = list(plain_scores(trial, data.features(), candidates, fold.rows[rows]))
    except FloatingPointError:
        return None
    return HeldOut.of(fold, rows, classes, np.concatenate(blocks))


def configured(model: Any, setting: Setting) -> Any:
    """Return an unfitted copy of ``model`` with the values that a search has chosen."""
    twin = clone(model, safe=False)
    set_tuned(twin, setting)
    return twin


def _margins(model: Any, fold: Fold) -> Margins | Wins | None:
    """Return the margins in units of ``seen_offset``, or None if the scores do not follow it."""
    if not hasattr(model, "seen_offset"):
        return None
    data, classes = fold.fitted, fold.classes
    truth = pd.Index(classes).get_indexer(data.y[fold.rows])
    candidates, seen = take_rows(data.classes.table(), classes), np.isin(classes, data.seen)
    shares = offset_shares(model, data.seen_numbers(classes))

    def scores(offset: float) -> Iterator[np.ndarray]:
        model.seen_offset = offset
        return plain_scores(model, data.features(), candidates, fold.rows)

    # An own decision_function may rescale the offset, or ignore it.
    margins = Margins.of_blocks(scores(0.0), truth, seen)
    step = float(np.median(np.abs(margins.margin))) or 1.0
    moved = Margins.of_blocks(scores(step), truth, seen)
    slope = np.median((margins.margin - moved.margin) / shares[margins.best_seen]) / step
    if not slope > 0:
        return None
    if has_offset_shares(model):
        return Wins.of_blocks(scores(0.0), truth, slope * shares).relabel(classes)
    return replace(margins, margin=margins.margin / slope).relabel(classes)
