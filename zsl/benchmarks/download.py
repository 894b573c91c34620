"""One downloader, which retries and resumes."""

import sys
import time
from pathlib import Path

import requests

from zsl.core.progress import progress

#: Seconds to wait after each failure in a row. An attempt that gets further starts them again.
PAUSES: tuple[float, ...] = (1, 2, 4, 8)
# A host may ask for a longer pause, and gets up to this many seconds: GitHub's limits are hourly.
MAX_PAUSE = 3600


def download(url: str, path: Path) -> None:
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
            usual = next(pauses, None)
            if usual is None or (pause := _pause(error.response, usual)) is None:
                raise
            print(f"{error}; trying again in {pause:.0f} s", file=sys.stderr)
            time.sleep(pause)
    partial.replace(path)


def _pause(reply: requests.Response | None, usual: float) -> float | None:
    """Return the seconds to wait, as GitHub asks of its clients, or None if a refusal is final."""
    if reply is None:
        return usual
    if (asked := reply.headers.get("Retry-After", "")).isdecimal():
        return min(int(asked), MAX_PAUSE)
    reset = reply.headers.get("X-RateLimit-Reset", "")
    if reset.isdecimal() and reply.headers.get("X-RateLimit-Remaining") == "0":
        return min(max(int(reset) - time.time(), usual), MAX_PAUSE)
    pause = 60 * usual if reply.status_code == 429 else usual
    return pause if reply.status_code in (408, 416, 429, 500, 502, 503, 504) else None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _continue(url: str, partial: Path) -> None:
    """Ask once for the bytes that ``partial`` lacks."""
    have = _size(partial)
    # A range counts bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=60) as reply:
        if reply.status_code == 416:  # the host's file is no longer than ours: start again
            partial.unlink(missing_ok=True)
        if reply.status_code == 403 and "rate limit" in reply.text.lower():
            reply.status_code = 429  # GitHub uses either
        reply.raise_for_status()
        if reply.status_code != 206:  # the host ignores ranges, and sends everything
            have = 0
        elif not reply.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            partial.unlink(missing_ok=True)
            raise requests.ConnectionError("the host sent another part than was asked for")
        length = reply.headers.get("Content-Length", "")
        bar = progress(None, partial.stem, have + int(length) if length.isdecimal() else None)
        with bar, partial.open("ab" if have else "wb") as file:
            bar.unit, bar.unit_scale, bar.n = "B", True, have
            for chunk in reply.iter_content(2**16):
                bar.update(file.write(chunk))
