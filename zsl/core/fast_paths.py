"""Shortcuts that a method may declare. Each gives the answers of separate, plain fits."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from zsl.core.linalg import ReducedGram
from zsl.core.training import Training


@dataclass(frozen=True)
class SharedBasis:
    """Decompose X'X once, and run a whole search in that basis.

    It suits a method that reads only `Training.means` and `Training.reduced_gram`, and whose scores
    do not change when the features are rotated.

    Parameters
    ----------
    diagonal : bool
        Diagonalise, which costs three times as much as a tridiagonal form but makes solves cheaper.
    ridge : str, optional
        The setting that the method adds to the diagonal of X'X before it solves.

    Examples
    --------
    >>> import zsl
    >>> fast_paths = zsl.FastPaths(basis=zsl.SharedBasis(ridge="penalty"))
    """

    diagonal: bool = False
    ridge: str | None = None

    def rotate(
        self, train: Training, models: Sequence[Any], X: np.ndarray
    ) -> tuple[Training, np.ndarray]:
        """Return the training set, and the held-out features ``X``, in the shared basis."""
        ridge = min(getattr(model, self.ridge) for model in models) if self.ridge else 0
        basis = ReducedGram.of(train.gram, self.diagonal, ridge)
        rotated = copy(train)
        rotated.means, rotated._shared = basis.rotate(train.means), {}
        rotated.reduced_gram = ReducedGram(basis.diagonal, basis.off_diagonal)  # T alone
        return rotated, basis.rotate(X)


@dataclass(frozen=True)
class Checkpoints:
    """Models that differ only in ``setting`` share most of their work, such as one training run.

    Parameters
    ----------
    setting : str
        A search gives all values of this setting to the same worker.
    learn : callable, optional
        Takes a `Training` and a list of runs, each a list of such models, and yields each model as
        it is fitted. Leave it out if they share their work through `Training.shared`.

    Examples
    --------
    >>> import zsl
    >>> fast_paths = zsl.FastPaths(checkpoints=zsl.Checkpoints("max_iter"))
    """

    setting: str
    learn: Callable[[Training, list[list[Any]]], Iterator[Any]] | None = None


@dataclass(frozen=True)
class FastPaths:
    """What a method's search may skip.

    Declaring this, even empty, states that the class keeps the base class's ``fit``, ``predict``
    and ``decision_function``. A search then preprocesses each fold once, and calls ``learn`` for
    each trial.

    Parameters
    ----------
    basis : SharedBasis, optional
        Run a search in one decomposition of X'X.
    checkpoints : Checkpoints, optional
        Share work between the values of one setting.

    Examples
    --------
    >>> import zsl
    >>> class Quick(zsl.AOAC):
    ...     fast_paths = zsl.FastPaths()
    """

    basis: SharedBasis | None = None
    checkpoints: Checkpoints | None = None

    def learn_all(self, train: Training, models: Sequence[Any]) -> Iterator[Any]:
        """Fit each of ``models`` and yield it, in any order. Leave out any that diverges."""
        if self.checkpoints and self.checkpoints.learn:
            yield from self.checkpoints.learn(train, group(models, {self.checkpoints.setting}))
            return
        for model in models:
            with suppress(FloatingPointError):
                model.learn(train)
                yield model


def group(models: Sequence[Any], ignoring: Collection[str]) -> list[list[Any]]:
    """Put together the models of one class whose settings agree, but for those in ``ignoring``."""
    # The metric and the offset act only after training.
    names = sorted(models[0].get_params(deep=False).keys() - {"metric", "seen_offset", *ignoring})
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for model in models:
        groups.setdefault(tuple(hashable(getattr(model, name)) for name in names), []).append(model)
    return list(groups.values())


def hashable(value: Any) -> Any:
    """Return a setting's value as a key. Lists and arrays are told apart by identity."""
    try:
        hash(value)
    except TypeError:
        return id(value)
    return value
