"""Repeat a search, and keep to its recorded choice if that is still about the best.

Rounding can turn a near tie into another choice, whose test accuracies say nothing of the recorded.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

import zsl
from book.experiments.agreement import same_build, same_settings, tolerance
from book.experiments.lab import Lab
from book.experiments.provenance import data_facts
from book.experiments.results import RESULTS, provenance, select
from zsl.core.estimator import Grid
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation

#: These record the searches that pin no setting, which other experiments build on.
_PLAIN_SEARCHES = ("comparison", "word_vectors", "sentences")
_RECIPE_SEARCHES = ("aoac_rivals", "sadle_rivals", "sadle_words")
_WHERE = ("dataset", "features", "split", "semantics", "seed")


def held_out_accuracy(result: Evaluation) -> float:
    """Return the best accuracy that an evaluation's search found on held-out classes."""
    assert result.tuning is not None
    return result.tuning.trials["accuracy"].max()


def only(settings: dict[str, Any], result: Evaluation) -> Grid:
    """Narrow the search behind ``result`` to one trial, which has these settings."""
    assert result.tuning is not None
    return {name: [settings[name]] for name in result.tuning.trials if name in settings}


@dataclass(frozen=True)
class Replay(Lab):
    """A lab whose searches give way to the choices that ``experiment`` has in ``results``."""

    experiment: str = ""
    results: Path = RESULTS

    def run(
        self,
        method: str,
        settings: dict[str, Any] | None = None,
        data: Dataset | None = None,
        **options: Any,
    ) -> Evaluation:
        fresh = super().run(method, settings, data, **options)
        if fresh.tuning is None:
            return fresh
        plain = not settings and (data is None or self._is_whole(data))
        choices = self._choices(fresh, _PLAIN_SEARCHES) if plain else []
        choices = choices or self._choices(fresh, (self.experiment,))
        if any(same_settings(fresh.params, run["settings"]) for run in choices):
            return fresh
        near = []
        for run in choices:
            narrowed = options | {"space": only(run["settings"], fresh)}
            result = super().run(method, settings, data, **narrowed)
            same_data = same_build(run.get("sketch"), data_facts(self.data())["sketch"])
            shortfall = held_out_accuracy(fresh) - held_out_accuracy(result)
            if shortfall <= tolerance(run["settings"], same_data):
                near.append(result)
        return max(near, key=held_out_accuracy, default=fresh)

    def choose(self, method: str, trials: pd.DataFrame, data: Dataset) -> dict[str, Any]:
        fresh = super().choose(method, trials, data)
        where = {"dataset": data.name, "features": data.features, "semantics": data.semantics}
        runs = pd.concat([provenance(name, self.results) for name in _RECIPE_SEARCHES])
        choices = select(runs, method=method, seed=self.seed, **where).get("settings", [])
        near = trials[trials["shortfall"] <= tolerance(zsl.make_model(method).get_params(), True)]
        recorded = (
            settings
            for settings in near.sort_values("shortfall", kind="stable")["settings"]
            if any(same_settings(settings, choice) for choice in choices)
        )
        return next(recorded, fresh)

    def _is_whole(self, data: Dataset) -> bool:
        semantics = data.semantics
        return self.has(semantics) and data.fingerprint() == self.data(semantics).fingerprint()

    def _choices(self, fresh: Evaluation, experiments: tuple[str, ...]) -> list[dict[str, Any]]:
        """List the recorded runs that differ from ``fresh`` in searched settings at most."""
        runs = pd.concat([provenance(name, self.results) for name in experiments])
        if "settings" not in runs:
            return []
        where = {name: fresh.provenance[name] for name in _WHERE}
        runs = select(runs, method=fresh.method, **where).dropna(subset="settings")
        # An experiment may search on several parts of the data, which only this tells apart.
        if len(on_this_data := select(runs, fingerprint=fresh.provenance["fingerprint"])):
            runs = on_this_data
        searched = only(fresh.params, fresh)
        fixed = {name: value for name, value in fresh.params.items() if name not in searched}
        return [run for run in runs.to_dict("records") if same_settings(fixed, run["settings"])]
