"""One comparison, and how it is timed."""

import subprocess
import sys
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple, TypeVar

from zsl.protocol.dataset import Dataset

T = TypeVar("T")
#: The arguments with which Python runs the ``zsl`` command.
ZSL = "-c", "import sys, zsl.cli; sys.exit(zsl.cli.run())"


class Timing(NamedTuple):
    """Our time beside a baseline's on one input, with the evidence that their results agree."""

    job: str
    case: str
    baseline_seconds: float
    seconds: float
    agreement: str


def case_name(data: Dataset, *details: str) -> str:
    """Name a timing's input."""
    return ", ".join([f"{data.name} {data.features}", *details])


def best_of(function: Callable[[], T], repeats: int) -> tuple[float, T]:
    """Return the shortest time of several calls, as noise only adds, and the last result."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = function()
        times.append(perf_counter() - start)
    return min(times), result


def run_python(*arguments: object, repeats: int = 1) -> tuple[float, bytes]:
    """Return the shortest time of a whole Python process, and what it printed."""
    command = [sys.executable, *map(str, arguments)]

    def run() -> bytes:
        process = subprocess.run(command, capture_output=True)
        if process.returncode:
            raise RuntimeError(f"a timed process failed:\n{process.stderr.decode()}")
        return process.stdout

    return best_of(run, repeats)
