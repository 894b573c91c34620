"""One style of progress bar."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, description: str, total: int | None = None) -> tqdm:
    """Show a bar on standard error once a job has run for 3 s. ``TQDM_DISABLE=1`` hides it."""
    return tqdm(items, description, total, delay=3, mininterval=1, leave=False)
