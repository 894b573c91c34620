"""Tell which recorded results today's code would no longer give.

`make results` keeps a tiny run of each experiment, and stamps each recorded run with a hash of its
method's part of it. A result is stale once that part has changed.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

from book.experiments import results
from book.experiments.agreement import NOT_COMPARED
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies import Experiment
from book.experiments.tiny import Tiny

# Rounding on another processor may turn a near tie on one problem, but hardly on both.
_PROBLEMS = ("0", "1")
_RELATIVE_TOLERANCE = 1e-3


def tiny_run(experiment: Experiment, problem: str) -> pd.DataFrame:
    """Return the rows of a tiny run. Each record gains its fits' scores and its full sizes."""
    parts = []
    for split in experiment.splits:
        lab = Tiny(features=problem, split=split)
        with warnings.catch_warnings(action="ignore"):  # so few images draw warnings of their own
            for record in experiment.function(lab):
                noted = {f"sizes {_digest(repr(lab.sizes))}": 0, "scores": sum(lab.scores)}
                record = replace(record, metrics=noted | record.metrics)
                parts += lab.rows(experiment.name, [record]).to_dict("records")
                lab.sizes.clear()
                lab.scores.clear()
    rows = results.as_table(parts, "").assign(classes="")
    return rows[~rows["metric"].isin(NOT_COMPARED)][results.COLUMNS]


def changed(experiment: Experiment, folder: Path) -> set[str]:
    """Name the methods whose tiny runs differ from the kept ones on both problems."""
    kept = _kept(experiment, folder)

    def differing(problem: str) -> set[str]:
        new, old = tiny_run(experiment, problem), select(kept, features=problem)
        methods = {*new["method"], *old["method"]}
        return {m for m in methods if not _agree(select(new, method=m), select(old, method=m))}

    suspects = differing(_PROBLEMS[0])
    return suspects and suspects & differing(_PROBLEMS[1])


def _agree(new: pd.DataFrame, old: pd.DataFrame) -> bool:
    new, old = (rows.sort_values("split", kind="stable") for rows in (new, old))
    names, numbers = [*results.RUN, "metric"], ["x", "value"]
    return np.array_equal(new[names], old[names]) and np.allclose(
        new[numbers], old[numbers], _RELATIVE_TOLERANCE, 1e-6, equal_nan=True
    )


def stamps(experiment: Experiment, folder: Path) -> dict[str, str]:
    """Keep the tiny runs that have changed, and return each method's stamp."""
    with results.lock(f"tiny-{experiment.name}"):
        if methods := changed(experiment, folder):
            rows = pd.concat([tiny_run(experiment, problem) for problem in _PROBLEMS])
            kept = _kept(experiment, folder)
            rows = pd.concat([kept[~kept["method"].isin(methods)], select(rows, method=[*methods])])
            results.save(rows, folder / "tiny" / f"{experiment.name}.csv", ["experiment"])
        return _stamps(experiment, folder)


def stale(experiment: Experiment, folder: Path = results.RESULTS) -> set[str]:
    """Name the methods whose recorded runs of an experiment are stale."""
    runs = results.provenance(experiment.name, folder)
    expected = runs["method"].map(_stamps(experiment, folder))
    outdated = expected.notna() & (runs.get("behaviour") != expected)
    return set(runs["method"][outdated]) | (changed(experiment, folder) & set(runs["method"]))


def unfinished(experiment: Experiment, lab: Lab, folder: Path = results.RESULTS) -> list[Lab]:
    """List the class splits that a recorded pass lacks, wholly or in part."""
    where = {"dataset": lab.dataset, "features": lab.features, "split": lab.split}
    n_rows = select(results.recorded(experiment.name, folder), **where)["seed"].value_counts()
    parts = experiment.parts(lab) if lab.split == results.REPEATED else []
    return [part for part in parts if n_rows.get(part.seed, 0) < n_rows.max()]


def _kept(experiment: Experiment, folder: Path) -> pd.DataFrame:
    return results.recorded(experiment.name, folder / "tiny")[results.COLUMNS]


def _stamps(experiment: Experiment, folder: Path) -> dict[str, str]:
    parts = _kept(experiment, folder).groupby("method")
    return {str(method): _digest(repr(rows.to_numpy().tolist())) for method, rows in parts}


def _digest(text: str) -> str:
    return f"{crc32(text.encode()):08x}"
