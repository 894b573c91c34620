"""`make results`: run the experiments at full size and write ``book/results``.

Fits are cached, so a run that was interrupted resumes where it stopped.
"""

import argparse
import json
import sys
import traceback
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

import zsl
from book.experiments import behaviour, results
from book.experiments.lab import Lab
from book.experiments.provenance import commit, data_facts, environment
from book.experiments.replay import Replay
from book.experiments.studies import Experiment, all_experiments
from zsl.benchmarks import SPLITS, feature_sets
from zsl.benchmarks.descriptions import pick


def record(
    experiment: Experiment,
    lab: Lab,
    folder: Path = results.RESULTS,
    stamps: dict[str, str] | None = None,
) -> None:
    """Run one experiment on one feature set and split, saving each run as it ends."""
    shared = environment() | {"commit": commit(), "date": str(datetime.now(UTC).date())}
    name, done = f"{experiment.name}.csv", list[tuple[pd.DataFrame, pd.DataFrame]]()

    def save(tables: Iterable[tuple[pd.DataFrame, pd.DataFrame]], replacing: list[str]) -> None:
        rows, runs = map(pd.concat, zip(*tables, strict=True))
        results.save(rows[results.COLUMNS], folder / name, replacing)
        results.save(runs, folder / "provenance" / name, replacing)

    for part in experiment.parts(lab):
        facts = shared | data_facts(part.data())
        for one in experiment.function(part):
            run = part.key(experiment.name, one)
            stamp = {"behaviour": (stamps or {}).get(one.method)}
            run["facts"] = json.dumps(facts | stamp | one.facts, default=str)
            done.append((part.rows(experiment.name, [one]), pd.DataFrame([run])))
            save(done[-1:], [*results.RUN, "x"])
    # Only a finished pass shows which older rows the experiment no longer makes.
    if done:
        save(done, [*results.SCOPE, "seed"] if lab.seed else results.SCOPE)


def plan(options: argparse.Namespace) -> list[tuple[Experiment, Lab]]:
    """List the passes that the options ask for."""
    known = all_experiments()
    chosen = [known[pick(name, known, "experiment")] for name in options.experiment or known]
    places = feature_sets(options.root)
    if not places or "glyphs" in map(str.lower, options.dataset):
        places += [("glyphs", "pixels", split) for split in SPLITS]
    places += [(*place[:2], results.REPEATED) for place in places if place[2] == "proposed"]
    for column, what in enumerate(("dataset", "features", "split")):
        if wanted := getattr(options, what):
            names = dict.fromkeys(place[column] for place in places)
            wanted = [pick(name, names, what) for name in wanted]
            places = [place for place in places if place[column] in wanted]
    if options.shard:
        number, n_shards = options.shard
        if not 1 <= number <= n_shards:
            raise ValueError(f"there is no shard {number} of {n_shards}")
        # The experiments on one feature set and split share fits, so they stay together.
        places = sorted(places)[number - 1 :: n_shards]
    for method in options.method:
        zsl.make_model(method)
    methods = tuple(name if ":" in name else name.lower() for name in options.method)
    passes = [
        (one, Lab(dataset, options.root, features, split, full=True, methods=methods))
        for one in chosen
        for dataset, features, split in places
        if one.covers(dataset, features, split)
    ]
    if not passes:
        raise ValueError("none of these experiments is recorded on that data and split")
    if options.stale:
        passes = _outdated(passes, options.out)
    if options.replay:
        return [(one, Replay(**vars(lab), experiment=one.name)) for one, lab in passes]
    return passes


def _outdated(passes: list[tuple[Experiment, Lab]], folder: Path) -> list[tuple[Experiment, Lab]]:
    """Narrow passes to the methods that are stale, and to the class splits that are missing."""
    experiments = {one.name: one for one, _ in passes}
    stale = {name: tuple(sorted(behaviour.stale(one, folder))) for name, one in experiments.items()}
    left = []
    for one, lab in passes:
        if methods := stale[one.name]:
            left.append((one, lab.using(methods=methods if one.by_method else ())))
        if missing := behaviour.unfinished(one, lab, folder):
            left.append((one, missing[0]))
    return left


def _attempt(name: str, lab: Lab, folder: Path) -> bool:
    """Record one pass, by name so that workers can be sent it. A failure stops no other pass."""
    import torch

    # `threadpool_limits` reaches only the libraries that are loaded already.
    torch.set_num_threads(1)
    label = f"{name} on {lab.dataset} {lab.features}, {lab.split} split"
    try:
        experiment = all_experiments()[name]
        with threadpool_limits(1):
            record(experiment, lab, folder, behaviour.stamps(experiment, folder))
    except Exception:
        print(f"FAILED: {label}\n{traceback.format_exc()}", file=sys.stderr, flush=True)
        return False
    print(f"recorded {label}", file=sys.stderr, flush=True)
    return True


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make results", description=__doc__)
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "NAME"}
    for name in ("experiment", "dataset", "features", "split"):
        parser.add_argument(f"--{name}", help="record only these", **several)
    parser.add_argument("--method", help='compare only these; yours is "module:Class"', **several)
    parser.add_argument("--root", help="the folder of data sets; by default $ZSL_DATA")
    parser.add_argument("--jobs", type=int, default=-1, help="workers; by default one a core")
    parser.add_argument("--shard", type=int, nargs=2, metavar=("K", "N"), help="part K of N")
    parser.add_argument("--out", type=Path, default=results.RESULTS, help="the folder to write")
    parser.add_argument("--stale", action="store_true", help="only what is outdated or unfinished")
    parser.add_argument("--replay", action="store_true", help="in a near tie, choose as recorded")
    parser.add_argument("--list", action="store_true", help="print the passes and stop")
    options = parser.parse_args(arguments)
    try:
        passes = plan(options)
    except (ValueError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    if options.list:
        for one, lab in passes:
            print(one.name, lab.dataset, lab.features, lab.split, *lab.methods)
        return 0
    with parallel_config("loky", inner_max_num_threads=1):
        finished = Parallel(options.jobs, batch_size=1)(
            delayed(_attempt)(one.name, lab, options.out) for one, lab in passes if not one.alone
        )
    finished += [_attempt(one.name, lab, options.out) for one, lab in passes if one.alone]
    return int(not all(finished))


if __name__ == "__main__":
    sys.exit(main())
