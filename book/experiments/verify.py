"""`make verify`: recompute recorded accuracies, from no cache, and fail if they differ.

With --against, compare instead the results that `make results --out` has regenerated.
"""

import argparse
import sys
from collections.abc import Sequence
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
    are_seeded,
    differences,
    with_settings,
)
from book.experiments.data import load
from book.experiments.provenance import source_hash
from book.experiments.results import COLUMNS, RESULTS, RUN, SCOPE, pack, provenance, select
from book.experiments.studies import all_experiments
from book.experiments.studies.comparison import pick_metrics
from zsl.benchmarks import feature_sets
from zsl.methods import METHODS

_HEADLINES = ["comparison", "as_printed", "word_vectors", "sentences"]


def recompute(runs: list[dict[str, Any]], root: str | None) -> list[dict[str, Any]]:
    """Repeat runs that share their data. Return their rows of the long table."""
    where = {name: runs[0][name] for name in ("dataset", "features", "split", "semantics")}
    data, rows = load(root=root, seed=0, **where), []
    for run in runs:
        if run["search"] and run["fingerprint"] == data.fingerprint():
            result = zsl.evaluate(zsl.make_model(run["method"]), data, True, seed=run["seed"])
        else:
            model = zsl.make_model(run["method"], **run["settings"])
            result = zsl.evaluate(model, data, pinned=run["settings"], seed=run["seed"])
        key = {name: run[name] for name in RUN} | {"x": np.nan, "settings": result.params}
        key["fingerprint"] = result.provenance["fingerprint"]
        classes = {"zsl": pack(result.per_class["zsl"].dropna().to_numpy())}
        for metric, value in pick_metrics(result).items():
            rows.append(
                key | {"metric": metric, "value": value, "classes": classes.get(metric, "")}
            )
    print("recomputed", runs[0]["experiment"], *where.values(), file=sys.stderr, flush=True)
    return rows


def headline_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Choose the runs to repeat, and mark those whose search is repeated too."""
    runs = rows.drop_duplicates(RUN)
    seeded = are_seeded(runs)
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
    new = pd.DataFrame([row for job in found for row in job], columns=[*COLUMNS, *FACTS])
    old = select(rows.merge(runs[RUN]), metric=list(new["metric"].unique()))
    others = sorted({path.stem for path in options.results.glob("*.csv")} - set(_HEADLINES))
    absent = sorted({" ".join(place[:2]) for place in np.array(places, object)[~present]})
    return differences(new.astype({"x": float}), old), [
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
    left_out = ["`make bench`", f"the metrics {', '.join(NOT_COMPARED)}"]
    if options.complete:
        return differences(new, old), left_out
    in_scope = old.merge(new[SCOPE].drop_duplicates())
    left_out.append(f"{len(old) - len(in_scope):,} recorded values that were not regenerated")
    return differences(new, in_scope), left_out


def age(results: Path) -> str:
    """Say whether this code made the recorded runs."""
    runs = pd.concat([provenance(path.stem, results) for path in results.glob("*.csv")])
    same = (runs["source"] == source_hash()).sum()
    return f"{same:,} of {len(runs):,} recorded runs carry this code's hash, {source_hash()}."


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
    wrong = pairs[~pairs["agrees"]]
    if len(wrong):
        print(wrong.drop(columns="agrees").to_string(index=False))
    print(
        f"{len(pairs) - len(wrong):,} of {len(pairs):,} recorded values agree; the largest gap is "
        f"{pairs['gap'].max():.2f}. The tolerance is {TIGHT} points, or {LOOSE} for a seeded "
        "training run or another build of the data, and more if a search chose other settings."
    )
    print(age(options.results))
    traded = "S, U, H and accuracy by image, where a run's settings differ or are not recorded"
    print("Not covered:", *left_out, traded, sep="\n- ")
    return int(len(wrong) > 0)


if __name__ == "__main__":
    sys.exit(main())
