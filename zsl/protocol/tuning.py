"""Choose settings on held-out seen classes, then refit."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.names.weights import with_names
from zsl.core.answers import declares_fast_paths, fit
from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.parameters import set_tuned
from zsl.core.training import check_size
from zsl.protocol.dealing import deal_classes
from zsl.protocol.estimate import Estimate, estimate_accuracy
from zsl.protocol.folds import Fold, make_folds
from zsl.protocol.held_out import HeldOut
from zsl.protocol.offsets import Wins
from zsl.protocol.outcome import best_trial
from zsl.protocol.space import fixed_settings, list_settings, seeded
from zsl.protocol.trials import chosen_trials, run_trials, score_held_out
from zsl.settings import check_settings

# Folds are dealt again until this many classes have been held out, counting repeats.
_ENOUGH_HELD_OUT = 24
_MAX_REPEATED_FOLDS = 8


class Tuning(NamedTuple):
    """What `zsl.tune` returns.

    Attributes
    ----------
    model : ZeroShotEstimator
        A clone with the chosen settings, refitted on all the classes.
    trials : DataFrame
        Each trial's settings, and its ``accuracy`` on the held-out classes.
    estimate : Estimate
        The accuracy to expect on new classes. Unlike the best trial's, it allows for the search.
    """

    model: ZeroShotEstimator
    trials: pd.DataFrame
    estimate: Estimate


def tune(
    model: ZeroShotEstimator,
    X: Any,
    y: Any = None,
    prototypes: Any = None,
    *,
    space: Grid | list[Grid] | None = None,
    pinned: Collection[str] = (),
    validation_classes: Any = None,
    seed: int = 0,
) -> Tuning:
    """Choose settings and the seen-class offset on held-out classes, and refit a clone on all.

    Settings that differ from their defaults stay as they are, as do those named in ``pinned``.
    Those that an earlier search chose are searched again.
    Work goes through joblib: wrap the call in ``joblib.parallel_config`` to spread it.

    Parameters
    ----------
    model : ZeroShotEstimator
        It is left unchanged.
    X, y, prototypes
        As for `ZeroShotEstimator.fit`.
    space : dict of lists, or a list of them, optional
        Values to try in place of the method's own grid.
    pinned : list of str
        Settings to leave alone, even at their default values.
    validation_classes : array, optional
        Classes to hold out, named as in ``y``. By default the classes are dealt into folds.
    seed : int
        Seeds the folds, and the model's ``random_state`` unless that was set.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> import zsl
    >>> data = zsl.load_dataset("glyphs")
    >>> X, y = data.X[data.trainval], data.y[data.trainval]
    >>> grid = {"lambda1": [0.1, 10], "preprocess": ["standard"]}
    >>> tuning = zsl.tune(zsl.make_model("sae"), X, y, data.prototypes, space=grid)
    >>> tuning.trials["lambda1"].tolist()
    [0.1, 10.0]
    """
    data = LabelledFeatures.of(X, y, prototypes)
    model = seeded(model, seed, pinned)
    check_settings(model)
    check_size(model, data)
    fixed = fixed_settings(model, pinned)
    settings = list_settings(model, space, fixed)
    searched_groups, other_groups = _class_groups(model, data, validation_classes, seed)
    data, folds = make_folds(data, searched_groups, seed)

    # Choose the settings, and then the offset.
    trials = run_trials(model, folds, settings)
    accuracies = np.hstack(trials.by_fold)
    best = best_trial(accuracies)
    set_tuned(model, settings[best])
    margins, kept_scores = chosen_trials(model, folds, trials, best, settings[best])
    offset_is_free = "seen_offset" not in fixed | settings[best].keys()
    choose_offset = offset_is_free and all(len(fold.seen) for fold in folds)
    if choose_offset and margins:
        set_tuned(model, {"seen_offset": margins[0].join(margins).best_offset()})

    # Score held-out classes as chosen. Only the fast path has kept the search's scores.
    if declares_fast_paths(model):
        searched = [part.charged(model.seen_offset) for part in kept_scores]
    else:
        searched = score_held_out(model, folds)
    held_out = list(searched)
    if validation_classes is None:
        for more in _further_folds(data, other_groups, accuracies.shape[1], seed):
            held_out += score_held_out(model, more)

    # Refit on all classes, and calibrate on those scores.
    fit(model, data)
    if declares_fast_paths(model) and model.name_evidence_:
        held_out = _calibrate_with_names(model, data, held_out, choose_offset)
    elif isinstance(model, ZeroShotEstimator):
        model._calibrate(held_out)
    table = pd.DataFrame(settings).assign(accuracy=accuracies.mean(axis=1))
    return Tuning(model, table, estimate_accuracy(trials.by_fold, searched, held_out))


def _class_groups(
    model: Any, data: LabelledFeatures, validation_classes: Any, seed: int
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the groups of classes that the search holds out in turn, and the other groups."""
    if validation_classes is not None:
        return [data.classes.rows_of(validation_classes)], []
    n_folds = getattr(model, "search_folds", Folds()).n_folds
    groups = deal_classes(data, seed, max(4, n_folds))
    return groups[:n_folds], groups[n_folds:]


def _further_folds(
    data: LabelledFeatures, groups: list[np.ndarray], n_held_out: int, seed: int
) -> Iterator[list[Fold]]:
    """While too few classes have been held out, yield the folds of ``groups``, then new deals."""
    n_folds = 0
    while n_held_out < _ENOUGH_HELD_OUT and n_folds < _MAX_REPEATED_FOLDS:
        if groups:
            yield make_folds(data, groups, seed)[1]
        n_held_out += sum(map(len, groups))
        n_folds += len(groups)
        seed += 1
        groups = deal_classes(data, seed)


def _calibrate_with_names(
    model: Any, data: LabelledFeatures, parts: list[HeldOut], choose_offset: bool
) -> list[HeldOut]:
    """Add the names that a fast search left out of its scores, calibrate, and return the sums."""
    without_offset = [part.charged(-model.seen_offset) for part in parts]
    # The table's new classes may be a benchmark's test classes, so they choose nothing.
    known = [with_names(model.name_evidence_, data, p.without_new()) for p in without_offset]
    if choose_offset:
        wins = [Wins.of_blocks([p.scores], p.truth, p.shares).relabel(p.classes) for p in known]
        set_tuned(model, {"seen_offset": Wins.join(wins).best_offset()})
    model._calibrate([part.charged(model.seen_offset) for part in known])
    return [with_names(model.name_evidence_, data, part) for part in without_offset]
