"""What zsl keeps on disk between runs. All of it is checked when read, and is safe to delete."""

import hashlib
import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

# Version 0.2's table, vectors_1, is never read: it has no checksums, and wrong SigLIP 2 vectors.
_CREATE = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, checksum BLOB)"
_SELECT = "SELECT CAST(value AS BLOB), CAST(checksum AS BLOB) FROM entries WHERE key = ?"


def cache_path(name: str) -> Path:
    """Return a path in the user's cache folder."""
    return Path(os.environ.get("ZSL_CACHE") or user_cache_path("zsl")) / name


class Cache(NamedTuple):
    """Bytes by key, in an SQLite database."""

    database: sqlite3.Connection

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the values of those ``keys`` that have an undamaged one."""
        rows = ((key, row) for key in keys for row in self.database.execute(_SELECT, [key]))
        return {key: value for key, (value, check) in rows if check == _seal(key, value or b"")}

    def add(self, values: dict[str, bytes]) -> None:
        rows = [(key, value, _seal(key, value)) for key, value in values.items()]
        with self.database:
            self.database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _seal(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()


@contextmanager
def open_cache(path: Path | None) -> Iterator[Cache]:
    """Open the database at ``path``, or one in memory. A damaged one starts again empty."""
    try:
        # A file of another name may be someone's own, given as the cache by mistake.
        if path and path.suffix in (".cache", ".sqlite") and _is_damaged(path):
            warnings.warn(f"the cache {path} is damaged, and is made again", stacklevel=1)
            path.unlink()
        with closing(sqlite3.connect(path or ":memory:")) as database:
            database.execute(_CREATE)
            yield Cache(database)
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
    """Return a path in the user's cache folder, or None if that cannot be written."""
    path = cache_path(name)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
    return path if os.access(path.parent, os.W_OK) else None
