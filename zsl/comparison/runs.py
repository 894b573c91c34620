"""Evaluate many (method, data set, seed) through joblib, and keep each result as it comes."""

import hashlib
import json
import os
import warnings
from contextlib import suppress
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from zsl.comparison.identity import model_digest
from zsl.core.progress import progress
from zsl.disk.atomic import atomic
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import evaluate

#: The plain values of one evaluation, or only its "error".
Run = dict[str, Any]


class _Job(NamedTuple):
    model: Any
    digest: str | None
    data: Dataset
    seed: int
    tune: bool
    path: Path | None


def run_all(
    models: dict[str, Any],
    datasets: dict[str, Dataset],
    seeds: list[int],
    tune: bool,
    cache: Path | None,
) -> dict[tuple[str, str, int], Run]:
    """Return the run of each (data set, method, seed), from ``cache`` where it is there."""
    digests = {label: model_digest(model) for label, model in models.items()}
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
        for label in (label for label, digest in digests.items() if digest is None):
            message = f"{label} is not cached: it uses an object that cannot be checked for changes"
            warnings.warn(message, stacklevel=3)
    jobs = {}
    for name, data in datasets.items():
        # Column names say which source each description is from.
        content = data.fingerprint(), data.X.shape, list(data.prototypes), list(data.prototypes.T)
        for (label, digest), seed in product(digests.items(), seeds):
            key = hashlib.sha256(
                repr((digest, content, data.encoder, seed, tune)).encode()
            ).hexdigest()
            path = cache / f"{key[:32]}.json" if cache and digest else None
            jobs[name, label, seed] = _Job(models[label], digest, data, seed, tune, path)
    runs = {key: _read(job.path) for key, job in jobs.items()}
    waiting = [key for key, run in runs.items() if run is None]
    done = Parallel()(
        delayed(_run_in_worker)(jobs[key], os.getpid()) for key in progress(waiting, "Comparing")
    )
    runs |= dict(zip(waiting, done, strict=True))
    return {key: run or _run(jobs[key]) for key, run in runs.items()}


def _run_in_worker(job: _Job, caller: int) -> Run | None:
    """Run a job, or hand it back if this process holds another version of the model's code.

    joblib keeps its workers between calls, and they do not reload a module that has been edited.
    """
    if os.getpid() != caller and model_digest(job.model) != job.digest:
        return None
    return _run(job)


def _run(job: _Job) -> Run:
    start = perf_counter()
    try:
        result = evaluate(job.model, job.data, job.tune, seed=job.seed)
    except (Exception, SystemExit) as error:  # never kept, so the next call tries again
        return {"error": f"{type(error).__name__}: {error}"}
    table = result.per_class
    classes = {"zsl": table["zsl"].dropna().tolist()}
    if result.harmonic is not None:
        for side, rows in (("seen", table["seen"]), ("unseen", ~table["seen"])):
            classes[side] = table.loc[rows, "generalised"].dropna().tolist()
    run = {name: getattr(result, name) for name in ("zsl", "seen", "unseen", "harmonic")} | {
        "per_image": result.per_image,
        "seconds": round(perf_counter() - start, 3),
        "trials": len(result.tuning.trials) if result.tuning else 0,
        "transductive": bool(result.provenance["transductive"]),
        "settings": json.dumps(result.to_dict()["params"], default=repr),
        "fingerprint": result.provenance["fingerprint"],
        "versions": json.dumps(result.provenance["versions"]),
        "classes": classes,
    }
    if job.path:
        with atomic(job.path) as draft:
            draft.write_text(json.dumps(run))
    return run


def _read(path: Path | None) -> Run | None:
    if path:
        with suppress(FileNotFoundError, ValueError):  # a damaged file is computed again
            return json.loads(path.read_bytes())
    return None
