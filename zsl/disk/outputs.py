"""Let a command replace an earlier output of its own kind, and no other file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from zsl.disk.atomic import check_output
from zsl.disk.cache import cache_file, checksum, open_cache

#: Goes into every figure's metadata, and into a comment in every page, to identify them.
MARK = "Written by zsl-book"


class Kind(NamedTuple):
    """What a command writes, and how to recognise such a file."""

    name: str
    recognises: Callable[[Path], bool]


def claim_output(path: Path, kind: Kind, force: bool, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that would destroy an input or another file."""
    check_output(path, *inputs)
    if force or not path.exists() or not path.stat().st_size:
        return
    try:
        is_earlier_output = kind.recognises(path)
    except ValueError:
        is_earlier_output = False
    if not is_earlier_output:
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
FIGURE = Kind("a figure", is_marked)
