"""Tune and score several methods alike, over data sets and seeds."""

from collections.abc import Iterable, Mapping
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

from zsl.benchmarks import load_dataset
from zsl.comparison.result import Comparison, check_label
from zsl.comparison.runs import class_splits, origin, run_all
from zsl.core.spelling import warn
from zsl.methods import METHODS, build, find_class, method_name
from zsl.protocol.dataset import Dataset
from zsl.protocol.models import all_settings
from zsl.protocol.space import seeded


def compare(
    methods: Iterable[Any] | Mapping[str, Any],
    datasets: Dataset | str | Iterable[Dataset | str] | Mapping[str, Dataset | str],
    seeds: Iterable[int] | None = None,
    *,
    splits: int | None = None,
    against: str | None = None,
    tune: bool = True,
    validation: bool = False,
    cache: str | Path | None = None,
) -> Comparison:
    """Run ``zsl.evaluate(method, data, tune=True, seed=seed)`` for every combination.

    Each method searches its own ``search_space`` on held-out seen classes, afresh for each seed.
    A run that fails gives a warning and a row with its error, and the others go on.
    Work goes through joblib: wrap the call in ``joblib.parallel_config`` to spread it.

    Parameters
    ----------
    methods : list, or dict by label
        Names, ``"module:Class"``, or objects with ``fit`` and ``decision_function``.
    datasets : Dataset or str; or a list of them, or a dict by label
        A string is a name for `zsl.load_dataset`.
    seeds : list of int
        Each seeds the folds, and a model's ``random_state`` setting unless that was set. The
        default is (0, 1, 2), or (0,) with ``splits``.
    splits : int, optional
        In place of each data set's own split, run this many rounds for each seed. A round divides
        all classes into four folds, and tunes, fits and tests with each fold as the unseen classes.
    against : str, optional
        A method's name or label. Differences are tested from it, in place of the best.
    tune : bool
        False keeps each model's settings as they are.
    validation : bool
        Score held-out seen classes, the same for every seed, and read no test row.
    cache : path, optional
        A folder that keeps each finished run as JSON, so that a second call resumes. A run is
        repeated if the data, zsl, the model's settings or any of your code that it uses has
        changed. Files and environment variables that your code reads are not tracked, and a class
        that is defined in a notebook is not cached.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import zsl
    >>> result = zsl.compare(["aoac", "eszsl"], "glyphs", seeds=[0], tune=False)
    >>> result.table[["dataset", "method", "seed"]].to_numpy().tolist()
    [['glyphs', 'aoac', 0], ['glyphs', 'eszsl', 0]]
    >>> result.paired()["metric"].tolist()
    ['zsl', 'harmonic']
    """
    if splits is not None and not (isinstance(splits, Integral) and splits > 0):
        raise ValueError(f"splits must be a number of rounds, such as 4; got {splits!r}")
    seeds = range(1 if splits else 3) if seeds is None else seeds
    listed = list(seeds) if isinstance(seeds, Iterable) else []
    numbers = [int(seed) for seed in listed if isinstance(seed, Integral) and 0 <= seed < 2**32]
    if not 0 < len(set(numbers)) == len(listed):
        raise ValueError(f"seeds must list different whole numbers, as (0, 1, 2); got {seeds!r}")
    given = _listed(methods, "method")
    models = [build(find_class(m), m, {}) if isinstance(m, str) else m for m in given]
    sets = [load_dataset(d) if isinstance(d, str) else d for d in _listed(datasets, "data set")]
    for data in (data for data in sets if not isinstance(data, Dataset)):
        raise ValueError(f"expected a zsl.Dataset or its name; got a {type(data).__name__}")
    if validation and not splits:
        sets = [data.validation(numbers[0]) for data in sets]
    kinds = [name if (name := method_name(m)) in METHODS else type(m).__name__ for m in models]
    labels = _labels(methods, list(zip(kinds, map(_settings, models), strict=True)))
    names = _labels(datasets, [(data.name, origin(data)) for data in sets])
    check_label(against := labels[given.index(against)] if against in given else against, labels)
    plan = [(name, data, numbers) for name, data in zip(names, sets, strict=True)]
    if splits:
        rounds = [(seed * splits + n) % 2**32 for seed in numbers for n in range(splits)]
        plan = [
            (name, split, [seed])
            for (name, data, _), seed in product(plan, rounds)
            for split in class_splits(data, seed, validation)
        ]
    if folder := cache and Path(cache).expanduser().absolute():
        folder.mkdir(parents=True, exist_ok=True)
    runs = run_all(dict(zip(labels, models, strict=True)), plan, tune, folder or None)
    for run in (run for run in runs if "error" in run):
        warn("{method} failed on {dataset}: {error}".format(**run))
    return Comparison.of(runs, against)


def _listed(given: Any, kind: str) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    if listed := list(given.values() if isinstance(given, Mapping) else given):
        return listed
    raise ValueError(f"compare needs at least one {kind}")


def _settings(model: Any) -> dict[str, str]:
    unfitted = seeded(model, 0)  # refuses, before any run, what is no model or cannot be copied
    values = vars(unfitted) | all_settings(unfitted)
    plain = bool | int | float | str | tuple | None
    return {name: f"{name}={value}" for name, value in values.items() if isinstance(value, plain)}


def _labels(given: Any, described: list[tuple[str, dict[str, str]]]) -> list[str]:
    """Use a dict's keys. Otherwise tell namesakes apart by their details, and then by number."""
    if isinstance(given, Mapping):
        described = [(str(label), {}) for label in given]
    labels = []
    for name, details in described:
        others = [theirs for namesake, theirs in described if namesake == name]
        own = [text for key, text in details.items() if any(o.get(key) != text for o in others)]
        labels.append(f"{name} ({', '.join(own)})" if own else name)
    return [
        f"{label} #{labels[: number + 1].count(label)}" if labels.count(label) > 1 else label
        for number, label in enumerate(labels)
    ]
