"""One downloader, which retries and resumes."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import requests

from zsl.core.progress import progress

#: Seconds to wait after each failure in a row. An attempt that gets further starts them again.
PAUSES: tuple[float, ...] = (1, 2, 4, 8)


def pause_if_busy(reply: requests.Response, usual: float) -> float | None:
    """Return the seconds to wait after a refusal, or None if it is final."""
    return usual if reply.status_code in (408, 416, 429, 500, 502, 503, 504) else None


def download(url: str, path: Path, pause: Callable[..., float | None] = pause_if_busy) -> None:
    """Save ``url`` as ``path``, which appears once the last byte has arrived.

    Until then the bytes are in ``NAME.partial``, from which a later call goes on.
    """
    partial = path.with_name(f"{path.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    furthest, pauses = _size(partial), iter(PAUSES)
    while True:
        try:
            _continue(url, partial)
            break
        except requests.RequestException as error:
            if _size(partial) > furthest:
                furthest, pauses = _size(partial), iter(PAUSES)
            seconds = next(pauses, None)
            if seconds is not None and error.response is not None:
                seconds = pause(error.response, seconds)
            if seconds is None:
                raise
            print(f"{error}; trying again in {seconds:.0f} s", file=sys.stderr)
            time.sleep(seconds)
    partial.replace(path)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _continue(url: str, partial: Path) -> None:
    """Ask once for the bytes that ``partial`` lacks."""
    have = _size(partial)
    # A range counts bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    reply = requests.get(url, headers=headers, stream=True, timeout=60)
    if reply.status_code == 416:  # the host's file is no longer than ours: start again
        partial.unlink(missing_ok=True)
    reply.raise_for_status()
    if reply.status_code != 206:  # the host ignores ranges, and sends everything
        have = 0
    elif not reply.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
        partial.unlink(missing_ok=True)
        raise requests.ConnectionError("the host sent another part than was asked for")
    length = reply.headers.get("Content-Length", "")
    bar = progress(None, partial.stem, have + int(length) if length.isdecimal() else None)
    with reply, bar, partial.open("ab" if have else "wb") as file:
        bar.unit, bar.unit_scale, bar.n = "B", True, have
        for chunk in reply.iter_content(2**16):
            bar.update(file.write(chunk))
