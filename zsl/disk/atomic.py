"""Write files and folders so that they appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX = ".zsl-draft-"


def check_output(path: Path, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or is also an input."""
    if not path.absolute().parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is a folder or a device; name a file")
    for source in inputs:
        if source and source.exists() and path.exists() and path.samefile(source):
            raise ValueError(f"the output would replace the input {source}; choose another name")


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """Yield an empty hidden folder in ``parent``, after clearing any that killed commands left.

    Each is locked while in use, and the system frees the lock of a process that dies.
    """
    from filelock import FileLock  # not at start-up: it imports asyncio

    for left in parent.glob(f"{_PREFIX}*/work"):
        with suppress(OSError):  # still locked, or another user's
            with FileLock(left.with_name("lock"), blocking=False):
                shutil.rmtree(left)
            shutil.rmtree(left.parent)
    with (
        TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, "lock")),
    ):
        # Made only once the lock is held, so that no other command can take it for abandoned.
        (work := Path(folder, "work")).mkdir()
        yield work


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of ``path`` once it is written in full."""
    check_output(Path(path))
    target = Path(path).resolve()
    with scratch(target.parent) as folder:
        draft = folder / target.name
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        except OSError as error:
            if error.errno and not error.filename:  # a full disk names no file
                error.filename = str(path)
            raise
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes the new or empty folder ``path`` once it is filled."""
    target = Path(path).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{target} is already there: name a new or empty folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch(target.parent) as folder:
        (draft := folder / target.name).mkdir()
        yield draft
        if target.exists():
            target.rmdir()
        draft.rename(target)
