"""`make verify`: recompute recorded accuracies, from no cache, and fail if they differ.

With --against, compare instead the results that `make results --replay --out` has regenerated.
"""

import argparse
import sys
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

import zsl
from book.experiments.agreement import (
    FACTS,
    LOOSE,
    NOT_COMPARED,
    TIGHT,
    differences,
    is_seeded,
    same_build,
    same_settings,
    with_settings,
)
from book.experiments.data import load
from book.experiments.provenance import data_facts
from book.experiments.replay import held_out_accuracy, only
from book.experiments.results import COLUMNS, RESULTS, RUN, SCOPE, pack, select
from book.experiments.studies import all_experiments
from book.experiments.studies.comparison import accuracies
from zsl.benchmarks import feature_sets
from zsl.methods import METHODS
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import score
from zsl.protocol.evaluation import Evaluation

_HEADLINES = ["comparison", "as_printed", "word_vectors", "sentences"]
#: A recorded choice's held-out accuracy. It is compared with the best that a fresh search finds.
_HELD_OUT = "held-out accuracy"
_NUMBERS = {"seed": int, "x": float, "value": float}

Rows = list[dict[str, Any]]


def recompute(runs: Rows, root: str | None) -> tuple[Rows, Rows]:
    """Repeat runs that share their data.

    Return their rows of the long table, and the held-out accuracies of their recorded choices.
    """
    where = {name: runs[0][name] for name in ("dataset", "features", "split", "semantics")}
    data = load(root=root, seed=0, **where)
    sketch, rows, choices = data_facts(data)["sketch"], [], []
    result = None
    for run in runs:
        result = _refit(run, data, result)
        rows += _rows(run, accuracies(result, data), sketch)
        if run["search"] and same_build(run["sketch"], sketch):
            best, chosen = _search(run, data)
            rows += _rows(run, {_HELD_OUT: best}, sketch)
            choices += _rows(run, {_HELD_OUT: held_out_accuracy(chosen)}, sketch)
            # This checks the seen-class offset, which the search has calibrated again.
            rows += _rows(run, accuracies(chosen, data), sketch)
    print("recomputed", runs[0]["experiment"], *where.values(), file=sys.stderr, flush=True)
    return rows, choices


def _refit(run: dict[str, Any], data: Dataset, last: Evaluation | None) -> Evaluation:
    """Score a run's recorded settings. The ``last`` fit serves if only its offset differs."""
    settings = run["settings"]
    if last and last.method == run["method"] and same_settings(last.params, settings):
        return score(
            copy(last.model).set_params(**settings), data, provenance={"seed": run["seed"]}
        )
    model = zsl.make_model(run["method"], **settings)
    return zsl.evaluate(model, data, pinned=settings, seed=run["seed"])


def _search(run: dict[str, Any], data: Dataset) -> tuple[float, Evaluation]:
    """Return a fresh search's best held-out accuracy, and its trial of the recorded settings."""
    model = zsl.make_model(run["method"])
    fresh = chosen = zsl.evaluate(model, data, True, seed=run["seed"])
    if not same_settings(fresh.params, run["settings"]):
        space = only(run["settings"], fresh)
        chosen = zsl.evaluate(model, data, True, space=space, seed=run["seed"])
    return held_out_accuracy(fresh), chosen


def _rows(run: dict[str, Any], metrics: dict[str, Any], sketch: list[float]) -> Rows:
    key = {name: run[name] for name in [*RUN, "settings"]} | {"sketch": sketch}
    return [
        key | {"metric": name, "value": np.mean(one), "classes": pack(one) if np.ndim(one) else ""}
        for name, one in metrics.items()
    ]


def headline_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Choose the runs to repeat, and mark those whose search is repeated too."""
    runs = rows.drop_duplicates(RUN)
    seeded = runs["settings"].map(is_seeded).astype(bool)
    first = (runs["experiment"] == "comparison") & (runs["seed"] == 0)
    # SADLE's figures beside the paper's are on the standard split.
    headline = first & ((runs["split"] == "proposed") | (runs["method"] == "sadle"))
    return runs.assign(search=headline & ~seeded)[~seeded | headline]


def check_headlines(options: argparse.Namespace) -> tuple[pd.DataFrame, list[str]]:
    """Recompute what the options select. Return the differences, and what was left out."""
    rows = pd.concat([with_settings(name, options.results) for name in _HEADLINES])
    rows = select(rows, method=options.method or list(METHODS))
    rows = select(rows, dataset=options.dataset) if options.dataset else rows
    at_hand = {*feature_sets(options.root)}
    places = list(rows[["dataset", "features", "split"]].itertuples(index=False, name=None))
    present = np.array([place in at_hand or place[0] == "glyphs" for place in places], bool)
    runs = headline_runs(rows[present])
    jobs = runs.groupby(["experiment", "dataset", "features", "split", "semantics"], sort=False)
    with parallel_config("loky", inner_max_num_threads=1):
        found = Parallel(options.jobs, batch_size=1)(
            delayed(recompute)(job.to_dict("records"), options.root) for _, job in jobs
        )
    new, choices = (
        pd.DataFrame([row for job in found for row in job[part]], columns=[*COLUMNS, *FACTS])
        for part in (0, 1)
    )
    old = pd.concat([rows.merge(runs[RUN]), choices])
    others = sorted({path.stem for path in options.results.glob("*.csv")} - set(_HEADLINES))
    absent = sorted({" ".join(place[:2]) for place in np.array(places, object)[~present]})
    return differences(new.astype(_NUMBERS), old.astype(_NUMBERS)), [
        f"the searches of {(~runs['search']).sum()} runs, and any on another build of the data",
        "the networks' and ranking methods' other seeds, splits and descriptions",
        f"the experiments {', '.join(others)}",
        *([f"data that is not here (see `make data`): {', '.join(absent)}"] if absent else []),
    ]


def check_folders(options: argparse.Namespace) -> tuple[pd.DataFrame, list[str]]:
    """Compare regenerated results with the recorded ones: all of those, or those of their scope."""
    for folder in options.against:
        if not any(folder.glob("*.csv")):
            raise ValueError(f"{folder} holds no results")
    new, old = (
        pd.concat([with_settings(name, at) for at in folders for name in all_experiments()])
        for folders in (options.against, [options.results])
    )
    left_out = ["`make bench`"]
    if options.complete:
        return differences(new, old), left_out
    in_scope = old.merge(new[SCOPE].drop_duplicates())
    left_out.append(f"{len(old) - len(in_scope):,} recorded values that were not regenerated")
    return differences(new, in_scope), left_out


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make verify", description=__doc__)
    for name in ("dataset", "method"):
        parser.add_argument(f"--{name}", nargs="+", metavar="NAME", help="check only these")
    parser.add_argument("--root", help="the folder of data sets; by default $ZSL_DATA")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; by default one a core")
    parser.add_argument(
        "--against", type=Path, nargs="+", metavar="DIR", help="regenerated results"
    )
    parser.add_argument("--complete", action="store_true", help="fail if these lack any result")
    parser.add_argument(
        "--results", type=Path, default=RESULTS, metavar="DIR", help="recorded ones"
    )
    options = parser.parse_args(arguments)
    if options.complete and not options.against:
        parser.error("--complete needs --against")
    try:
        pairs, left_out = (check_folders if options.against else check_headlines)(options)
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    if pairs.empty:
        parser.exit(2, "error: no recorded result matches these options\n")
    wrong = pairs[pairs["fault"] != ""]
    if len(wrong):
        print(wrong.drop(columns="tight").to_string(index=False))
    if (wrong["fault"] == "other settings").any():
        print("With `make results --replay`, only a clearly better choice gives other settings.")
    print(
        f"{len(pairs) - len(wrong):,} of {len(pairs):,} comparisons agree; the largest gap is "
        f"{pairs['gap'].max():.2f}. The tolerance is {TIGHT} points for {pairs['tight'].sum():,} "
        f"of them, and {LOOSE} for those from a random start or on another build of the data."
    )
    print("Not covered:", *left_out, f"the metrics {', '.join(NOT_COMPARED)}", sep="\n- ")
    return int(len(wrong) > 0)


if __name__ == "__main__":
    sys.exit(main())
