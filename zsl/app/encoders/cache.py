"""What encoders keep on disk so as not to repeat work. All of it is safe to delete."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return the folder of converted networks, digests and text vectors."""
    return Path(os.environ.get("ZSL_CACHE") or user_cache_path("zsl")) / "encoders"


class Vectors:
    """Float32 vectors by key, in an SQLite database."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS vectors_1 (key TEXT PRIMARY KEY, vector BLOB)")

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """Return the vectors of those ``keys`` that have one."""
        query = "SELECT key, vector FROM vectors_1 WHERE key = ?"
        rows = (row for key in keys for row in self._database.execute(query, [key]))
        return {key: np.frombuffer(blob, "<f4") for key, blob in rows}

    def add(self, vectors: dict[str, np.ndarray]) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors_1 VALUES (?, ?)", rows)


@contextmanager
def open_vectors(path: Path | None) -> Iterator[Vectors]:
    """Open the database at ``path``, or one in memory."""
    try:
        with closing(sqlite3.connect(path or ":memory:")) as database:
            yield Vectors(database)
    except sqlite3.Error as error:
        raise OSError(f"cannot use the cache {path} ({error}); it is safe to delete") from error


def cache_file(name: str) -> Path | None:
    """Return a path in the cache folder, or None if that cannot be written."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / name if os.access(cache_folder(), os.W_OK) else None
