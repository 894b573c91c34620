"""The experiments. Each is one function, which its notebook runs live and `make results` records.

Any module of this package may define some with the `experiment` decorator.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from book.experiments.lab import Lab, Record
from book.experiments.results import REPEATED, recorded, select

Function = Callable[[Lab], Iterator[Record]]
#: No design was developed on these, so they take part only where methods are compared.
FRESH = ("FLO", "UCM")
#: The widest features take as long as all the others together, so only `comparison` has them.
WIDE = ("resnet50",)
#: The standard split serves to remake the papers' tables, which are not on this data set.
NOT_IN_PAPERS = ("CUB2010 standard",)
_FOLDS = 4  # class splits in a round


@dataclass(frozen=True)
class Experiment:
    """A function that yields a `Record` for each run, and the splits to record it on.

    Parameters
    ----------
    alone : whether it takes times, and so is recorded after all other work has ended
    skips : the data sets, features and "DATASET SPLIT" pairs that it is not recorded on
    rounds : on the split "repeated", how often each class is unseen, by data set; else once
    by_method : whether any of its methods can be recorded again without the others
    """

    function: Function
    splits: tuple[str, ...]
    alone: bool = False
    skips: tuple[str, ...] = FRESH + WIDE + NOT_IN_PAPERS
    rounds: Mapping[str, int] = field(default_factory=dict)
    by_method: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    def covers(self, dataset: str, features: str, split: str) -> bool:
        names = {dataset, features, f"{dataset} {split}"}
        return split in self.splits and names.isdisjoint(self.skips)

    def parts(self, lab: Lab) -> list[Lab]:
        """Return a lab for each class split that a pass covers, from that of ``lab`` onwards."""
        if lab.split != REPEATED:
            return [lab]
        n_splits = _FOLDS * self.rounds.get(lab.dataset, 1)
        return [lab.using(seed=number) for number in range(lab.seed, n_splits)]

    def live(self, lab: Lab) -> pd.DataFrame:
        """Run it now. Nothing is written to the recorded results."""
        return lab.rows(self.name, self.function(lab))

    def recorded(self) -> pd.DataFrame:
        return recorded(self.name)

    def __call__(self, lab: Lab, **wanted: Any) -> pd.DataFrame:
        """Return the recorded rows that `select` finds for ``wanted``, then the live ones."""
        return pd.concat([select(self.recorded(), **wanted), self.live(lab)], ignore_index=True)


def experiment(*splits: str, **options: Any) -> Callable[[Function], Experiment]:
    """Make a function an `Experiment`, named after it, to be recorded on ``splits``."""
    return lambda function: Experiment(function, splits, **options)


def all_experiments() -> dict[str, Experiment]:
    """Find every experiment in this package."""
    modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
    values = [value for module in modules for value in vars(module).values()]
    return {value.name: value for value in values if isinstance(value, Experiment)}
