"""Run an experiment as `make results` does, but on a made-up problem that takes a moment."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd

import zsl
from book.experiments.data import class_split
from book.experiments.lab import ATTRIBUTES, SENTENCES, WORDS, Lab, T
from book.experiments.results import REPEATED
from zsl.benchmarks.descriptions import describe, source_names
from zsl.core.estimator import Grid
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation

_N_SEEN, _N_UNSEEN, _N_IMAGES, _N_FEATURES, _N_ATTRIBUTES = 26, 6, 12, 12, 6
_LIMITS = {"hidden_size": 16, "latent_size": 16, "max_steps": 8, "epochs": 2, "max_epochs": 2}


@dataclass(frozen=True)
class Tiny(Lab):
    """A full lab with live sizes and very small networks. ``features`` numbers its problem.

    What it shrinks, it notes in ``sizes``. It notes the size of each fit's scores in ``scores``,
    since a small change to a method may leave all of its accuracies as they were.
    """

    full: bool = True
    sizes: list[Any] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    _fits: dict[str, Any] = field(default_factory=dict)

    def size(self, live: T, full: T) -> T:
        self.sizes.append(full)
        return live

    def data(self, semantics: str = ATTRIBUTES) -> Dataset:
        return _problem(int(self.features or 0), self.split, self.seed, semantics)

    def remember(self, key: Any, compute: Any) -> Any:
        if (name := joblib.hash(key)) not in self._fits:
            self._fits[name] = compute()
        return self._fits[name]

    def run(
        self,
        method: str,
        settings: dict[str, Any] | None = None,
        data: Dataset | None = None,
        **options: Any,
    ) -> Evaluation:
        if "space" in options:
            options["space"] = self._small_space(options["space"])
        result = super().run(method, self._small(method, settings or {}), data, **options)
        self.scores.append(result.model.decision_function((data or self.data()).X[::7]).std())
        return result

    def trials(
        self, method: str, settings: dict[str, Any], space: Grid | None, data: Dataset
    ) -> pd.DataFrame:
        return super().trials(method, self._small(method, settings), self._small_space(space), data)

    def _small(self, method: str, settings: dict[str, Any]) -> dict[str, Any]:
        model = zsl.make_model(method)
        values = model.get_params() | settings
        limited = {name: values[name] for name in _LIMITS if name in values}
        self.sizes.extend([model.get_params(), model.search_space, limited])
        exact = {"precision": "float32", "device": "cpu"} if "precision" in values else {}
        return settings | exact | {name: min(n, _LIMITS[name]) for name, n in limited.items()}

    def _small_space(self, space: Grid | None) -> Grid | None:
        self.sizes.append(space)
        return space and {
            name: [min(n, _LIMITS[name]) for n in values] if name in _LIMITS else values
            for name, values in space.items()
        }


@cache
def _problem(number: int, split: str, seed: int, semantics: str) -> Dataset:
    if split == REPEATED:
        return class_split(_problem(number, "proposed", 0, semantics), seed)
    # NumPy keeps the numbers of this older generator the same in every version.
    rng, n_classes = np.random.RandomState(number), _N_SEEN + _N_UNSEEN
    names = [f"kind {n} of group{n % 12}" for n in range(n_classes)]
    traits, words, sentences = rng.rand(3, n_classes, _N_ATTRIBUTES)
    y = np.arange(n_classes).repeat(_N_IMAGES)
    X = traits[y] @ rng.randn(_N_ATTRIBUTES, _N_FEATURES) + 0.7 * rng.randn(len(y), _N_FEATURES)
    tables = {ATTRIBUTES: traits, WORDS: traits - words, SENTENCES: traits + sentences}
    sources = {name: pd.DataFrame(table, names).copy for name, table in tables.items()}
    prototypes = describe(source_names(semantics), sources, "tiny")
    unseen, held_back = y >= _N_SEEN, np.arange(len(y)) % _N_IMAGES < 2
    parts = ~unseen & ~held_back, unseen, ~unseen & held_back & (split == "proposed")
    data = Dataset(X.astype(np.float32), y, prototypes, *parts)
    return replace(data, name="tiny", features=str(number), split=split, semantics=semantics)
