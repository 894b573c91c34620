"""Evaluate many (method, data set, seed) through joblib, and keep each result as it comes."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed, hashing

from zsl.comparison.cache_keys import model_digest
from zsl.core.progress import progress
from zsl.core.spelling import warn
from zsl.disk.atomic import atomic
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import evaluate
from zsl.protocol.splits import class_folds

#: The plain values of one evaluation, or its "error".
Run = dict[str, Any]


def run_all(
    models: dict[str, Any],
    splits: list[tuple[str, Dataset, list[int]]],
    tune: bool,
    cache: Path | None,
) -> list[Run]:
    """Run each method on each (name, data, seeds), unless the run is in ``cache``."""
    digests = {label: model_digest(model) for label, model in models.items()}
    for label in (label for label, digest in digests.items() if cache and not digest):
        reason = "it uses code that is in no file, or an object that cannot be checked for changes"
        warn(f"{label} is not cached: {reason}")
    jobs = []
    for name, data, seeds in splits:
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


def class_splits(data: Dataset, seed: int, validation: bool) -> Iterator[Dataset]:
    """Yield one round of splits, in which each class is unseen once."""
    tested = [] if validation else [data.test_seen, data.test_unseen]
    rows = np.sort(np.concatenate([data.trainval, *tested]))
    for number, fold in enumerate(class_folds(data.y[rows], seed)):
        name = f"round-{seed}-fold-{number}" + "-validation" * validation
        yield data.resplit(rows, fold, seed, name)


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
    table = result.per_class.reindex(data.prototypes.index, columns=["zsl", "generalised"])
    is_unseen, among_all = table["zsl"].notna(), table["generalised"]
    sides = table["zsl"], among_all.mask(is_unseen), among_all.where(is_unseen)
    plain = result.to_dict()
    run = {name: plain[name] for name in ("zsl", "seen", "unseen", "harmonic", "per_image")} | {
        "seconds": round(perf_counter() - start, 3),
        "trials": len(result.tuning.trials) if result.tuning else 0,
        "transductive": bool(result.provenance["transductive"]),
        "settings": json.dumps(plain["params"], default=repr),
        "fingerprint": result.provenance["fingerprint"],
        "versions": json.dumps(result.provenance["versions"]),
        "classes": [side.tolist() for side in sides],  # ZSL, S and U; NaN where untested
    }
    if path:
        with atomic(path) as draft:
            draft.write_text(json.dumps(run))
    return run | row
