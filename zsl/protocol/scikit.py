"""Work with scikit-learn's tools: a splitter, two scorers, and pipelines as models."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from zsl.core.arrays import as_array, is_array
from zsl.core.metrics import harmonic_mean, per_class_accuracy
from zsl.protocol.splits import class_folds, find_copies, split_masks


@dataclass(frozen=True)
class ZeroShotSplit:
    """Folds for ``cv=``. Each tests on whole held-out classes, and on a fifth of each other class.

    Parameters
    ----------
    n_splits : int
        The number of groups into which the classes are dealt.
    seed : int
        Seeds the groups and the held-out images.

    Examples
    --------
    >>> import zsl
    >>> [len(test) for _, test in zsl.ZeroShotSplit(2).split(None, [0, 1, 2, 3] * 5)]
    [12, 12]
    """

    n_splits: int = 4
    seed: int = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits if y is None else len(list(self.split(X, y)))

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        labels = np.unique(y, return_inverse=True)[1]
        copies = find_copies(as_array(X), labels, np.arange(len(y))) if is_array(X) else None
        for classes in class_folds(labels, self.seed, self.n_splits):
            fitted = split_masks(labels, classes, self.seed, copies)[0]
            yield np.flatnonzero(fitted), np.flatnonzero(~fitted)


def zsl_scorer(model: Any, X: Any, y: Any) -> float:
    """For ``scoring=``: the accuracy, from 0 to 1, among the unseen classes that ``y`` holds.

    Parameters
    ----------
    model, X, y
        A fitted model or pipeline, and the test rows of a fold.

    Returns
    -------
    float

    Examples
    --------
    >>> import zsl
    >>> table = [[0, 1], [1, 0], [0, 2], [2, 0]]
    >>> model = zsl.make_model("sae").fit([[0, 1], [1, 0]], [0, 1], table)
    >>> zsl.zsl_scorer(model, [[0, 2], [2, 0]], [2, 3])
    1.0
    """
    scores, truth, seen = _scored(model, X, y)
    return _accuracy(np.where(seen, -np.inf, scores), truth, ~seen[truth], "unseen")


def harmonic_scorer(model: Any, X: Any, y: Any) -> float:
    """For ``scoring=``: H, from 0 to 1, among the seen classes and the unseen ones of ``y``.

    Parameters
    ----------
    model, X, y
        A fitted model or pipeline, and the test rows of a fold.

    Returns
    -------
    float

    Examples
    --------
    >>> import zsl
    >>> model = zsl.make_model("sae").fit([[0, 1], [1, 0]], [0, 1], [[0, 1], [1, 0], [0, 0]])
    >>> zsl.harmonic_scorer(model.set_params(seen_offset=9), [[0, 1], [0.5, 0.5]], [0, 2])
    0.0
    """
    scores, truth, seen = _scored(model, X, y)
    on_seen = _accuracy(scores, truth, seen[truth], "seen")
    return float(harmonic_mean(on_seen, _accuracy(scores, truth, ~seen[truth], "unseen")))


def _scored(model: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the scores, true columns and seen columns. Other classes of the table never win."""
    classes, matches, _ = (model[-1] if isinstance(model, Pipeline) else model)._candidates(None)
    truth, seen = classes.rows_of(y), matches >= 0
    competing = seen | np.isin(np.arange(len(seen)), truth)
    return np.where(competing, model.decision_function(X), -np.inf), truth, seen


def _accuracy(scores: np.ndarray, truth: np.ndarray, rows: np.ndarray, side: str) -> float:
    if not rows.any():
        raise ValueError(f"this fold tests no image of {side} classes: use cv=zsl.ZeroShotSplit()")
    return per_class_accuracy(truth[rows], scores[rows].argmax(axis=1)) / 100


class Piped:
    """A `Pipeline` under the contract. Its settings and declarations are its last step's."""

    fast_paths = predict = None  # the last step's own would skip the steps before it
    pipeline: Pipeline

    def __init__(self, pipeline: Pipeline) -> None:
        vars(self)["pipeline"] = pipeline

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "pipeline":  # as while it is being unpickled
            raise AttributeError(name)
        return getattr(self.pipeline[-1], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.pipeline[-1], name, value)

    def __sklearn_clone__(self) -> "Piped":
        return Piped(clone(self.pipeline))

    def __copy__(self) -> "Piped":
        return Piped(Pipeline([(name, copy(step)) for name, step in self.pipeline.steps]))

    def fit(self, X: np.ndarray, y: np.ndarray, prototypes: Any) -> None:
        with config_context(enable_metadata_routing=False):
            self.pipeline.fit(X, y, **{f"{self.pipeline.steps[-1][0]}__prototypes": prototypes})

    def decision_function(self, X: np.ndarray, candidates: Any) -> np.ndarray:
        X = self.pipeline[:-1].transform(X) if len(self.pipeline) > 1 else X
        return self.pipeline[-1].decision_function(X, candidates)
