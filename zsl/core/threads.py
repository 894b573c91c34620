"""Keep BLAS's threads from getting in each other's way.

NumPy and SciPy each bring a BLAS whose idle threads spin for a while. Calling one and then the
other can triple the time of a small step, so small steps run on one thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController

# The limit can be process-wide, and only the thread that set it can lift it. So one thread at a
# time sets it, and the others leave it alone.
_limiting = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """Return how many threads linear algebra may use just now."""
    return min((pool["num_threads"] for pool in _blas().info()), default=1)


@contextmanager
def one_thread(if_small: bool = True) -> Iterator[None]:
    """Run BLAS on one thread inside this block, unless ``if_small`` is False."""
    if not (if_small and blas_threads() > 1 and _limiting.acquire(blocking=False)):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()
