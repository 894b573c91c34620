"""Keep costly results on disk until their inputs, the code or the environment change."""

from collections.abc import Callable
from typing import Any, TypeVar

import joblib

from book.experiments import results
from book.experiments.provenance import environment
from zsl.disk.atomic import atomic

T = TypeVar("T")


def remember(key: Any, compute: Callable[[], T]) -> T:
    """Return ``compute()``, once for each ``key`` and environment. Other processes wait.

    The files are pickles that this checkout wrote for itself, in its git-ignored ``.cache``.
    """
    name = joblib.hash((key, environment()))
    path = results.CACHE / "runs" / name
    with results.lock(name):
        if path.exists():
            return joblib.load(path)
        value = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as draft:
            joblib.dump(value, draft)
    return value
