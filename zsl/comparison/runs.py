"""Evaluate many (method, data set, seed) through joblib, and keep each result as it comes."""

import json
import os
import warnings
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

from joblib import Parallel, delayed, hashing

from zsl.comparison.identity import model_digest
from zsl.core.progress import progress
from zsl.disk.atomic import atomic
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import evaluate

#: The plain values of one evaluation, or its "error".
Run = dict[str, Any]


def run_all(
    models: dict[str, Any],
    datasets: dict[str, Dataset],
    seeds: list[int],
    tune: bool,
    cache: Path | None,
) -> list[Run]:
    """Return a run for each data set, method and seed, from ``cache`` where it is there."""
    digests = {label: model_digest(model) for label, model in models.items()}
    for label in (label for label, digest in digests.items() if cache and not digest):
        reason = "it uses code that is in no file, or an object that cannot be checked for changes"
        warnings.warn(f"{label} is not cached: {reason}", stacklevel=3)
    jobs = []
    for name, data in datasets.items():
        # The fingerprint leaves out names, and how the data was read.
        names = repr((list(data.prototypes), list(data.prototypes.T), data.encoder))
        content = hashing.hash((data.fingerprint(), data.X.shape, names, data.reader, data.copies))
        for (label, digest), seed in product(digests.items(), seeds):
            key = hashing.hash((digest, content, seed, tune))
            path = cache / f"{key}.json" if cache and digest else None
            row = {"dataset": name, "method": label, "seed": seed} | origin(data)
            jobs.append((partial(_run, models[label], data, tune, row, path), digest))
    done = Parallel()(delayed(_in_worker)(*job, os.getpid()) for job in progress(jobs, "Comparing"))
    return [run or job() for run, (job, _) in zip(done, jobs, strict=True)]


def origin(data: Dataset) -> dict[str, str]:
    """Return what tells data sets of one name apart."""
    return {"features": data.features, "split": data.split, "semantics": data.semantics}


def _in_worker(job: partial[Run], digest: str | None, caller: int) -> Run | None:
    """Run a job, or hand it back if this process holds another version of the model's code.

    joblib keeps its workers between calls, and they do not reload a module that has been edited.
    """
    model = job.args[0]
    is_imported = os.getpid() != caller and type(model).__module__ != "__main__"
    return None if is_imported and model_digest(model) != digest else job()


def _run(model: Any, data: Dataset, tune: bool, row: Run, path: Path | None) -> Run:
    with suppress(FileNotFoundError, ValueError):  # a damaged file is computed again
        if path:
            return json.loads(path.read_bytes()) | row
    start = perf_counter()
    try:
        result = evaluate(model, data, tune, seed=row["seed"])
    except (Exception, SystemExit) as error:  # never kept, so the next call tries again
        return row | {"error": f"{type(error).__name__}: {error}"}
    table = result.per_class
    classes = {"zsl": table["zsl"].dropna().tolist()}
    if result.harmonic is not None:
        for side, rows in (("seen", table["seen"]), ("unseen", ~table["seen"])):
            classes[side] = table.loc[rows, "generalised"].dropna().tolist()
    plain = result.to_dict()
    run = {name: plain[name] for name in ("zsl", "seen", "unseen", "harmonic", "per_image")} | {
        "seconds": round(perf_counter() - start, 3),
        "trials": len(result.tuning.trials) if result.tuning else 0,
        "transductive": bool(result.provenance["transductive"]),
        "settings": json.dumps(plain["params"], default=repr),
        "fingerprint": result.provenance["fingerprint"],
        "versions": json.dumps(result.provenance["versions"]),
        "classes": classes,
    }
    if path:
        with atomic(path) as draft:
            draft.write_text(json.dumps(run))
    return run | row
