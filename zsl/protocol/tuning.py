"""Choose settings on held-out seen classes, then refit."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.core import seam
from zsl.core.estimator import Grid, Kept, ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.protocol.folds import Fold, HeldOut, deal_classes, make_folds
from zsl.protocol.models import all_settings, declared, fit, set_tuned
from zsl.protocol.space import Setting, fixed_settings, list_settings, seeded, unwrapped
from zsl.protocol.trials import best_trial, run_trials
from zsl.settings import check_settings

# Folds are dealt again until this many classes have been held out, counting repeats.
_ENOUGH_HELD_OUT = 24
_MAX_MORE_FOLDS = 8


@dataclass(frozen=True)
class Tuning:
    """What `zsl.tune` returns. It unpacks as ``model, trials, estimate``.

    Attributes
    ----------
    model : ZeroShotEstimator
        A clone with the chosen settings, refitted on all the classes.
    trials : DataFrame
        Each trial's settings, and its ``accuracy`` on the held-out classes.
    estimate : Estimate or None
        The accuracy to expect on new classes. Unlike the best trial's, it allows for the search.
        With class names and few labels or none, nothing is searched and there is no estimate.
    """

    model: ZeroShotEstimator
    trials: pd.DataFrame
    _evidence: tuple[Any, ...] | None = field(repr=False)

    @cached_property
    def estimate(self) -> Any:
        return self._evidence and seam.confidence().estimate_accuracy(*self._evidence)

    def __getitem__(self, place: Any) -> Any:
        return (self.model, self.trials, self.estimate)[place]

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:])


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

    Settings that you gave stay as they are, as do those named in ``pinned``.
    Those that an earlier search chose are searched again.
    Work goes through joblib: wrap the call in ``joblib.parallel_config`` to spread it.

    Parameters
    ----------
    model : ZeroShotEstimator, or a Pipeline that ends in one
        It is left unchanged.
    X, y, prototypes
        As for `ZeroShotEstimator.fit`.
    space : dict of lists, or a list of them, optional
        Values to try in place of the method's own grid.
    pinned : list of str
        Further settings to leave alone.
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
    given = LabelledFeatures.of(X, y, prototypes)
    model = seeded(model, seed, pinned)
    check_settings(model, all_settings(model))
    declared(model, "check_size")(len(given.seen), given.X.shape[1])
    fixed = fixed_settings(model, pinned)
    settings = list_settings(model, space, fixed)
    if (data := given.guess_labels_or_fit(model)) is None:
        return Tuning(model, pd.DataFrame(), None)
    data, by_fold, found = search(model, data, settings, validation_classes, seed)
    accuracies, searched = np.hstack(by_fold), found.held_out[: len(by_fold)]
    chosen = settings[_choose(model, settings, accuracies)]
    set_tuned(model, chosen)

    fit(model, data)
    if declared(model, "name_evidence_"):
        found = seam.names().with_names(model, data, found)
    if found.offset is not None and "seen_offset" not in fixed | chosen.keys():
        set_tuned(model, {"seen_offset": found.offset})
    if isinstance(model, ZeroShotEstimator) and model._kept:
        model._kept = Kept(model._kept.model, data.sample(1000), found)
    table = pd.DataFrame(settings).assign(accuracy=accuracies.mean(axis=1))
    prototypes = declared(model, "prototype_map_"), data.classes.values
    return Tuning(unwrapped(model), table, (by_fold, searched, found.held_out, *prototypes))


class Search(NamedTuple):
    """The best setting's scores on each fold with no offset, and the offset that suits them.

    ``known`` holds the scores without the table's new classes, which must choose nothing.
    """

    held_out: list[HeldOut]
    offset: float | None
    known: list[HeldOut]


def search(
    model: Any, data: LabelledFeatures, settings: list[Setting], validation_classes: Any, seed: int
) -> tuple[LabelledFeatures, list[np.ndarray], Search]:
    """Try the settings. Also return ``data`` with its sums so far, and each fold's accuracies."""
    if validation_classes is None:
        n_folds = declared(model, "search_folds").n_folds
        groups = deal_classes(data, seed, max(4, n_folds))
    else:
        n_folds, groups = 1, [data.classes.rows_of(validation_classes)]
    data, folds = make_folds(data, groups[:n_folds], seed)
    by_fold, kept = run_trials(model, folds, settings)
    best = _choose(model, settings, accuracies := np.hstack(by_fold))

    def rerun(folds: list[Fold]) -> list[Any]:
        _, scored = run_trials(model, folds, [settings[best]])
        return [one for fold in scored for one in fold.values()]

    again = iter(rerun([fold for fold, own in zip(folds, kept, strict=True) if best not in own]))
    scored = [own[best] if best in own else next(again) for own in kept]
    margins: list[Any] = [one.margins for one in scored]
    offset = margins[0].join(margins).best_offset() if all(margins) else None
    # While too few classes have been held out, score the other folds, and then new deals.
    n_held_out, n_more, groups = accuracies.shape[1], 0, groups[n_folds:]
    while validation_classes is None and n_held_out < _ENOUGH_HELD_OUT and n_more < _MAX_MORE_FOLDS:
        scored += rerun(make_folds(data, groups, seed)[1]) if groups else []
        n_held_out, n_more = n_held_out + sum(map(len, groups)), n_more + len(groups)
        groups = deal_classes(data, seed := seed + 1)
    held_out = [one.held_out for one in scored]
    return data, by_fold, Search(held_out, offset, [part.without_new() for part in held_out])


def _choose(model: Any, settings: list[Setting], accuracies: np.ndarray) -> int:
    """Return the best setting, or the first recipe's best if the model requires a clearer lead."""
    best, preprocessing = best_trial(accuracies), declared(model, "preprocessing")
    recipes = np.array([setting.get("preprocess") for setting in settings], object)
    first = np.flatnonzero(recipes == recipes[0])
    if not (preprocessing and preprocessing.required_lead) or np.isnan(accuracies[first]).all():
        return best
    usual = int(first[best_trial(accuracies[first])])
    lead = accuracies[best] - accuracies[usual]
    error = lead.std(ddof=1) / np.sqrt(len(lead))
    return best if lead.mean() > preprocessing.required_lead * error else usual
