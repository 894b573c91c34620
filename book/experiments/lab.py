"""Where an experiment runs: one feature set and split, at live or at full size."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from time import process_time
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import zsl
from book.experiments.cache import remember
from book.experiments.data import load
from book.experiments.provenance import source_hash
from book.experiments.recipe_search import held_out_trials, shortfalls
from book.experiments.results import REPEATED, as_table, pack
from zsl.app.confidence.measuring import settle
from zsl.cli.options import parse_settings
from zsl.core.estimator import Grid
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation
from zsl.protocol.models import declared
from zsl.protocol.space import seeded
from zsl.protocol.splits import class_folds

T = TypeVar("T")
ATTRIBUTES, WORDS, BOTH, SENTENCES = "attributes", "words", "attributes+words", "sent"

#: What a live run changes, to finish in a moment.
LIVE_SETTINGS: dict[str, dict[str, Any]] = {
    "sadle": {"latent_size": 128, "hidden_size": 96, "max_steps": 200, "learning_rate": 2e-3},
    "dem": {"hidden_size": 96, "max_steps": 200, "learning_rate": 2e-3},
    "classnorm": {"hidden_size": 96, "epochs": 5, "learning_rate": 2e-3},
    "psr": {"hidden_size": 96, "max_steps": 100, "learning_rate": 2e-3},
    "cadavae": {"hidden_size": 96, "latent_size": 32, "max_steps": 200, "learning_rate": 3e-3},
    "lad": {"latent_size": 64},
}


@dataclass(frozen=True)
class Record:
    """One run's numbers. A metric is a number, an array of per-class values, or ``{x: value}``.

    ``facts`` go to its provenance. ``where`` renames the lab's data set, features or split.
    """

    method: str
    metrics: dict[str, Any]
    variant: str = ""
    x: float = np.nan
    semantics: str = ATTRIBUTES
    seed: int = 0
    facts: dict[str, Any] = field(default_factory=dict)
    where: dict[str, str] = field(default_factory=dict)


def measured(result: Evaluation, variant: str = "", x: float = np.nan, **more: Any) -> Record:
    """Record an evaluation's accuracies, its settings and any further metrics."""
    table, source = result.per_class, result.provenance
    metrics: dict[str, Any] = {"zsl": table["zsl"].dropna().to_numpy()}
    if result.harmonic is not None:
        metrics["harmonic"] = result.harmonic
    facts = {"settings": result.params} | {
        name: source[name] for name in ("fingerprint", "transductive", "date") if name in source
    }
    return Record(
        result.method, metrics | more, variant, x, source["semantics"], source["seed"], facts
    )


@dataclass(frozen=True)
class Lab:
    """A notebook's parameters, and the runs that all experiments share through the cache.

    Parameters
    ----------
    classes : a CLASSES table, if ``dataset`` is a FEATURES file of your own
    full : search, the papers' architecture and three seeds; otherwise one small untuned fit
    methods : names, or "module:Class", to run in place of those that an experiment compares
    """

    dataset: str = "glyphs"
    root: str | None = None
    features: str | None = None
    split: str = "proposed"
    seed: int = 0
    classes: str | None = None
    full: bool = False
    methods: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Papermill passes "false" on as text, which would count as true.
        full = parse_settings([f"full={self.full}"])["full"]
        if full not in (True, False):
            raise ValueError(f"full must be True or False; got {self.full!r}")
        object.__setattr__(self, "full", bool(full))

    def size(self, live: T, full: T) -> T:
        """Choose between the reduced and the full form of something."""
        return full if self.full else live

    @property
    def seeds(self) -> range:
        """The seeds of whatever is random. Each of many class splits needs only one."""
        return range(self.seed, self.seed + (3 if self.full and self.split != REPEATED else 1))

    def data(self, semantics: str = ATTRIBUTES) -> Dataset:
        """Return the data set. It is shared, so leave it unchanged."""
        where = self.dataset, self.root, self.features, self.split
        return _load(*where, self.seed, self.classes, semantics)

    def has(self, semantics: str) -> bool:
        """Say whether the classes come with these descriptions."""
        try:
            return self.data(semantics).semantics == semantics
        except (FileNotFoundError, ValueError):
            self.data()  # raises if more than the descriptions is missing
            return False

    def run(
        self,
        method: str,
        settings: dict[str, Any] | None = None,
        data: Dataset | None = None,
        **options: Any,
    ) -> Evaluation:
        """Return `zsl.evaluate` of a method, from the cache if it can. ``options`` go to it.

        A search leaves all of ``settings`` as they are.
        """
        data, settings = data or self.data(), settings or {}
        model = zsl.make_model(method, **settings)
        options = {"seed": self.seed} | options
        if options.get("tune"):
            options["pinned"] = sorted(settings)
        searches = options.get("tune") and not options.get("validation")

        def evaluate() -> Evaluation:
            start = process_time()
            posed = _with_one_fold(model, data, options["seed"]) if searches else data
            result = zsl.evaluate(model, posed, **options)
            if posed is not data:
                result.provenance["fingerprint"] = _identity(data)[0]
            result.provenance["cpu_seconds"] = process_time() - start
            result.provenance["date"] = str(datetime.now(UTC).date())
            if result.tuning:
                settle(result.model)
                result = replace(result, tuning=replace(result.tuning, _evidence=None))
            result.model._kept = None  # training rows and held-out scores would fill the cache
            return result

        return self.remember((_model_key(model), options, _identity(data)), evaluate)

    def best(
        self,
        method: str,
        spaces: Mapping[Any, Any],
        data: Dataset | None = None,
        measure: str = "zsl",
    ) -> Evaluation:
        """Fit with the recipe that does best by ``measure`` on held-out classes, with no offset.

        ``spaces`` gives each recipe its grid, or None for the method's own. Live, this is `tuned`.
        """
        data = data or self.data()
        if not self.full:
            return self.tuned(method, data)
        recipes = [
            self.trials(method, {"preprocess": recipe}, space, data)
            for recipe, space in spaces.items()
        ]
        settings = self.choose(method, shortfalls(recipes, measure), data)
        return self.run(method, self._seeding(method) | settings, data)

    def trials(
        self, method: str, settings: dict[str, Any], space: Grid | None, data: Dataset
    ) -> pd.DataFrame:
        """Return `held_out_trials`, from the cache if it can."""
        model = seeded(zsl.make_model(method, **settings), self.seed)
        posed = _with_one_fold(model, data, self.seed)
        key = _model_key(model), space, self.seed, _identity(data)
        return self.remember(key, lambda: held_out_trials(model, posed, space, self.seed))

    def choose(self, method: str, trials: pd.DataFrame, data: Dataset) -> dict[str, Any]:
        """Return the settings of the first trial with the least ``shortfall``."""
        return trials["settings"][trials["shortfall"].idxmin()]

    def _seeding(self, method: str) -> dict[str, Any]:
        return {"random_state": self.seed} if self.seed and _is_stochastic(method) else {}

    def tuned(self, method: str, data: Dataset | None = None, **pinned: Any) -> Evaluation:
        """Tune a method on held-out seen classes; or, live, fit it small and untuned."""
        settings = self.size(LIVE_SETTINGS.get(method, {}), {}) | pinned
        return self.run(method, self._seeding(method) | settings, data, tune=self.full)

    def seeded(
        self, method: str, data: Dataset | None = None, **pinned: Any
    ) -> Iterator[Evaluation]:
        """Tune once. A method that trains from a random start is then trained with each seed."""
        data = data or self.data()
        return self.repeats(self.tuned(method, data, **pinned), data)

    def repeats(
        self, chosen: Evaluation, data: Dataset | None = None, **changes: Any
    ) -> Iterator[Evaluation]:
        """Refit with the settings of ``chosen``, but for ``changes``: once a seed if stochastic."""
        data = data or self.data(chosen.provenance["semantics"])
        same_data = _identity(data)[0] == chosen.provenance["fingerprint"]
        stochastic = _is_stochastic(chosen.method)
        for seed in self.seeds if stochastic else self.seeds[:1]:
            settings = chosen.params | changes | ({"random_state": seed} if stochastic else {})
            unchanged = same_data and settings == chosen.params
            yield chosen if unchanged else self.run(chosen.method, settings, data, seed=seed)

    def remember(self, key: Any, compute: Callable[[], T]) -> T:
        return remember(key, compute)

    def cached(self, function: Callable[..., T], data: Dataset, *arguments: Any) -> T:
        """Return ``function(data, *arguments)``, kept until the data or the code changes."""
        key = (
            function.__qualname__,
            _identity(data),
            arguments,
            source_hash(__name__, function.__module__),
        )
        return self.remember(key, lambda: function(data, *arguments))

    def rows(self, experiment: str, records: Iterable[Record], kind: str = "live") -> pd.DataFrame:
        """Lay records out as rows of the long table."""
        rows = []
        for record in records:
            for metric, value in record.metrics.items():
                row = self.key(experiment, record) | {"metric": metric}
                if isinstance(value, dict):
                    rows += [row | {"x": x, "value": y} for x, y in value.items()]
                elif np.ndim(value):
                    rows.append(row | {"value": np.mean(value), "classes": self._packed(value)})
                else:
                    rows.append(row | {"value": value})
        return as_table(rows, kind)

    def _packed(self, values: np.ndarray) -> str:
        """Write the values of the unseen or the seen classes; in a class split, at their places."""
        if self.split != REPEATED:
            return pack(values)
        data = self.data()
        sides = {len(side): side for side in (data.seen_classes, data.unseen_classes)}
        return pack(pd.Series(values, sides[len(values)]).reindex(range(len(data.prototypes))))

    def key(self, experiment: str, record: Record) -> dict[str, Any]:
        """Return the columns that name a record's run."""
        data = self.data()
        where = {"dataset": data.name, "features": data.features, "split": data.split}
        where |= record.where
        names = ("method", "semantics", "variant", "seed", "x")
        return {"experiment": experiment} | where | {name: getattr(record, name) for name in names}

    def using(self, **changes: Any) -> "Lab":
        """Return this lab with other parameters, such as another split."""
        return replace(self, **changes)


_load = lru_cache(maxsize=4)(load)


@lru_cache(maxsize=4)
def _identity(data: Dataset) -> Any:
    labels = data.name, data.features, data.split, data.semantics
    return data.fingerprint(), labels, list(data.prototypes.index), list(data.prototypes.columns)


def _model_key(model: Any) -> Any:
    kind = type(model)
    source = source_hash(*(parent.__module__ for parent in kind.__mro__))
    return kind.__module__, kind.__qualname__, model.get_params(), source


def _with_one_fold(model: Any, data: Dataset, seed: int) -> Dataset:
    """Name the classes that a one-fold search would hold out, which leaves its choice the same.

    The search then skips the further fits that only its probabilities need.
    """
    if data.validation_classes is not None or declared(model, "search_folds").n_folds > 1:
        return data
    return replace(data, validation_classes=class_folds(data.seen_classes, seed)[0])


def _is_stochastic(method: str) -> bool:
    return "random_state" in zsl.make_model(method).get_params()
