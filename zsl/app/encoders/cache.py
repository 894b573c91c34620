"""What encoders keep on disk so as not to repeat work. All of it is safe to delete."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

# Version 0.2's table, vectors_1, is never read: it has no checksums, and wrong SigLIP 2 vectors.
_CREATE = "CREATE TABLE IF NOT EXISTS vectors_2 (key TEXT PRIMARY KEY, vector BLOB, checksum BLOB)"
_SELECT = "SELECT CAST(vector AS BLOB), CAST(checksum AS BLOB) FROM vectors_2 WHERE key = ?"


def cache_folder() -> Path:
    """Return the folder of converted networks, digests and text vectors."""
    return Path(os.environ.get("ZSL_CACHE") or user_cache_path("zsl")) / "encoders"


class Vectors:
    """Float32 vectors by key, in an SQLite database."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """Return the vectors of those ``keys`` that have an undamaged one."""
        return {
            key: np.frombuffer(blob, "<f4")
            for key in keys
            for blob, checksum in self._database.execute(_SELECT, [key])
            if blob and checksum == _checksum(key, blob)
        }

    def add(self, vectors: dict[str, np.ndarray]) -> None:
        blobs = {key: vector.astype("<f4").tobytes() for key, vector in vectors.items()}
        rows = [(key, blob, _checksum(key, blob)) for key, blob in blobs.items()]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors_2 VALUES (?, ?, ?)", rows)


def _checksum(key: str, blob: bytes) -> bytes:
    return hashlib.sha256(key.encode() + blob).digest()


@contextmanager
def open_vectors(path: Path | None) -> Iterator[Vectors]:
    """Open the database at ``path``, or one in memory. A damaged one starts again empty."""
    try:
        # A file of another name may be someone's own, given as the cache by mistake.
        if path and path.suffix in (".cache", ".sqlite") and _is_damaged(path):
            warnings.warn(f"the cache {path} is damaged, and is made again", stacklevel=1)
            path.unlink()
        with closing(sqlite3.connect(path or ":memory:")) as database:
            database.execute(_CREATE)
            yield Vectors(database)
    except sqlite3.Error as error:
        raise OSError(f"cannot use the cache {path} ({error}); it is safe to delete") from error


def _is_damaged(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database:
        try:
            database.execute(_CREATE).execute(_SELECT, [""])
            return database.execute("PRAGMA integrity_check").fetchone() != ("ok",)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            return "locked" not in str(error)


def cache_file(name: str) -> Path | None:
    """Return a path in the cache folder, or None if that cannot be written."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder() / name if os.access(cache_folder(), os.W_OK) else None
