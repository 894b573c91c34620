"""Fit and score any model that has ``fit`` and ``decision_function``, whatever its class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zsl.app.names.embedding import is_bare
from zsl.app.tables.classes import Classes
from zsl.app.tables.reading import is_numbers
from zsl.core.arrays import CHUNK_SIZE, as_array, as_matrix, take_rows
from zsl.core.known import KnownInput
from zsl.core.labelled import LabelledFeatures
from zsl.core.scoring import scores_whole_batch
from zsl.core.state import FittedState


def declares_fast_paths(model: Any) -> bool:
    """Say whether a model's class has declared that it keeps the standard fit and scoring."""
    return getattr(model, "fast_paths", None) is not None


def fit(model: Any, data: LabelledFeatures) -> None:
    """Fit on the rows of ``data`` that are in use: uncopied, where the model allows that."""
    model.fit(*([data] if declares_fast_paths(model) else data.arguments()))
    if isinstance(model, FittedState):
        model._record_input(data)


def known_input(model: Any) -> KnownInput | None:
    """Return what a model knows of its input. One with a ``fit`` of its own may know nothing."""
    return model.known_ if isinstance(model, FittedState) else None


def as_input(model: Any, X: Any) -> Any:
    """Read files and encode pictures, once, before ``X`` is used several times."""
    return known.rows(X) if (known := known_input(model)) else X


def as_candidates(model: Any, table: Any) -> Any:
    """Read a sheet, once, as at ``fit``, so that a method's own code is only given numbers."""
    known = known_input(model)
    if table is None or known is None or (is_numbers(table) and not is_bare(table)):
        return table
    return known.candidates(table).table()


def score_chunks(model: Any, X: Any, candidates: Any, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the scores of ``X[rows]`` in blocks of rows."""
    if declares_fast_paths(model):
        return model.score_chunks(X, candidates, rows)
    return plain_scores(model, X, candidates, rows)


def plain_scores(
    model: Any, X: Any, candidates: Any, rows: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Call ``decision_function`` on blocks of ``X[rows]``, and check what it returns."""
    n_candidates = len(model.classes_ if candidates is None else candidates)
    n_rows, width = as_matrix(X := as_input(model, X), "X").shape
    rows = np.arange(n_rows) if rows is None else rows
    step, name = max(1, CHUNK_SIZE // max(width, n_candidates)), type(model).__name__
    cuts = [] if scores_whole_batch(model) else range(step, len(rows), step)
    for part in np.split(rows, cuts):
        block = X if np.array_equal(part, np.arange(n_rows)) else take_rows(X, part)
        scores = as_array(model.decision_function(block, candidates))
        if scores.shape != (len(part), n_candidates):
            raise ValueError(
                f"{name}.decision_function must score {len(part)} rows against {n_candidates} "
                f"candidates; it returned shape {scores.shape}"
            )
        if np.isnan(scores).any():
            raise FloatingPointError(f"{name}.decision_function returned NaN")
        yield scores


def best_candidates(model: Any, X: Any, candidates: Any, rows: np.ndarray) -> np.ndarray:
    """Return the row of ``candidates`` that the model chooses for each of ``X[rows]``."""
    if declares_fast_paths(model) or not hasattr(model, "predict"):
        blocks = score_chunks(model, X, candidates, rows)
        return np.concatenate([scores.argmax(axis=1) for scores in blocks])
    answers = model.predict(take_rows(X, rows), candidates)
    try:
        return Classes.of(candidates).rows_of(answers, len(rows))
    except ValueError as error:
        raise ValueError(f"{type(model).__name__}.predict must name candidates: {error}") from error
