"""Fit and score any model that has ``fit`` and ``decision_function``, whatever its class."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.core import seam
from zsl.core.classes import Candidates, Classes, FittedClasses
from zsl.core.estimator import Kept, ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.scoring import best_of, plain_scores

#: What holds for a model that does not declare it, where that is not what the base class says.
UNDECLARED: dict[str, Any] = {
    **dict.fromkeys(["preprocessing", "seen_offset", "predict"]),
    "get_params": lambda deep: {},
    "check_size": lambda n_classes, n_features: None,
    "_given": frozenset(),
    "_tuned": {},
}


def declared(model: Any, name: str) -> Any:
    """Return one of the optional parts of the contract."""
    usual = UNDECLARED[name] if name in UNDECLARED else getattr(ZeroShotEstimator, name)
    return getattr(model, name, usual)


def all_settings(model: Any) -> dict[str, Any]:
    """Return `get_params`, and the offset even where an ``__init__`` does not list it."""
    settings, offset = declared(model, "get_params")(deep=False), declared(model, "seen_offset")
    return settings | ({} if offset is None else {"seen_offset": offset})


def set_tuned(model: Any, settings: dict[str, Any]) -> None:
    """Give a model settings that zsl chose. Unlike a user's own, they may be chosen again."""
    for name, value in settings.items():
        setattr(model, name, value)
    model._tuned = declared(model, "_tuned") | settings
    model._given = declared(model, "_given").difference(settings)


def configured(model: Any, setting: dict[str, Any]) -> Any:
    """Return an unfitted copy of ``model`` with the values that a search has chosen."""
    twin = clone(model, safe=False)
    set_tuned(twin, setting)
    return twin


def with_offset(model: Any, offset: float) -> Any:
    """Return a copy of a fitted model that has another ``seen_offset``."""
    twin = copy(model)
    twin.seen_offset = offset  # `set_params` would need __init__ to take it
    return twin


def fit(model: Any, data: LabelledFeatures) -> Any:
    """Fit on the rows in use. A ``fit`` of the model's own gets a copy, which it may overwrite."""
    if isinstance(model, ZeroShotEstimator) and not model._has_own_fit:
        return model.fit(data)
    labels = data.class_labels.to_numpy()[data.y[data.rows]]
    model.fit(data.X[data.rows], labels, data.classes.table())
    if isinstance(model, ZeroShotEstimator):  # note what it was given, and may not have passed on
        if model.fitted_classes_ is None:
            model.fitted_classes_ = FittedClasses.of(data.classes, data.class_labels, data.seen)
            model.n_features_in_ = data.X.shape[1]
        if data.reader and model.use_names:
            model.name_evidence_ = seam.names().weigh_names(model, data)
        model.reader_ = data.reader
        model._kept = Kept(copy(model), data.sample())
    return model


def candidates_for(model: Any, data: LabelledFeatures, classes: np.ndarray) -> Any:
    """Return these rows of the class table as candidates, unread if the model was fitted on it."""
    if declared(model, "fast_paths") and model._fitted.has_seen(data.classes.values[data.seen]):
        texts = data.reader and data.reader.texts(data.classes.take(classes))
        return Candidates(data.classes.take(classes), data.seen_numbers(classes), texts)
    table = data.classes.table()
    return table[classes] if isinstance(table, np.ndarray) else table.iloc[classes]


def score_chunks(
    model: Any, X: np.ndarray, candidates: Any, rows: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield the scores of ``X[rows]`` in blocks of rows."""
    if isinstance(model, ZeroShotEstimator):
        return model.score_chunks(X, candidates, rows)
    return plain_scores(model, X, candidates, rows, declared(model, "scores_by") == "score_batch")


def best_candidates(model: Any, X: np.ndarray, candidates: Any, rows: np.ndarray) -> np.ndarray:
    """Return the row of ``candidates`` that the model chooses for each of ``X[rows]``."""
    if declared(model, "fast_paths") or not declared(model, "predict"):
        return best_of(score_chunks(model, X, candidates, rows))
    answers = model.predict(X[rows], candidates)
    try:
        return Classes.of(candidates).rows_of(answers, len(rows))
    except ValueError as error:
        raise ValueError(f"{type(model).__name__}.predict must name candidates: {error}") from error
