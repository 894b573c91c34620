"""Write files whole or not at all, and replace none but an earlier output of the same kind."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from zsl.disk.cache import cache_file, checksum, open_cache

_PREFIX = ".zsl-draft-"
#: Goes into every figure's metadata, and into a comment in every page, to identify them.
MARK = "Written by zsl-book"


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


class Kind(NamedTuple):
    """What a command writes, how to recognise such a file, and any endings that it must have."""

    name: str
    recognises: Callable[[Path], bool]
    suffixes: Sequence[str] = ()


def check_suffix(path: Path, suffixes: Sequence[str]) -> str:
    """Return the format that an output's name asks for."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: its name must end in {', '.join(suffixes)}")
    return path.suffix.lower()


def claim_output(path: Path | None, kind: Kind, force: bool, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that would destroy an input or another file."""
    if path is None:
        return
    check_suffix(path, kind.suffixes)
    check_output(path, *inputs)
    if force or not path.exists() or not path.stat().st_size:
        return
    with suppress(ValueError):
        if kind.recognises(path):
            return
    raise FileExistsError(
        f"{path} exists, and is not {kind.name} that zsl wrote: choose another name, or "
        "replace it with --force"
    )


def note_written(path: Path) -> None:
    """Remember a file's checksum for `is_unedited`. Without it, the file is merely protected."""
    with suppress(OSError), open_cache(cache_file("outputs.sqlite")) as written:
        written.add({checksum(path): b""})


def is_unedited(path: Path) -> bool:
    """Recognise a file, wherever it now is, whose very bytes were given to `note_written`."""
    with open_cache(cache_file("outputs.sqlite")) as written:
        return bool(written.get([checksum(path)]))


def is_marked(path: Path) -> bool:
    """Recognise a figure or page that holds `MARK`."""
    return MARK.encode() in path.read_bytes()


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        # A safetensors file opens with the size of its JSON header, and the metadata comes first.
        size, opening = int.from_bytes(file.read(8), "little"), file.read(15)
        fits = size < path.stat().st_size
        return opening == b'{"__metadata__"' and fits and b'"zsl_model":' in file.read(size)


MODEL = Kind("a model", _is_model)
FIGURE = Kind("a figure", is_marked, (".png", ".svg", ".pdf"))
