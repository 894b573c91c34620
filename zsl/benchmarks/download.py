"""One downloader, which retries and resumes."""

import time
from contextlib import nullcontext
from pathlib import Path

import requests

from zsl.core.progress import progress

#: Seconds to wait after each failure in a row. An attempt that gets further starts them again.
PAUSES = (1, 2, 4, 8)
# A host may ask for a longer pause, and gets up to this many seconds.
MAX_PAUSE = 120
_PASSING_STATUSES = (408, 416, 429, 500, 502, 503, 504)


def download(url: str, path: Path, session: requests.Session | None = None) -> None:
    """Save ``url`` as ``path``, which appears once the last byte has arrived.

    Until then the bytes are in ``NAME.partial``, from which a later call goes on. The caller
    checks the contents. Pass a ``session`` to reuse its connections for many small files.
    """
    partial = path.with_name(f"{path.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    furthest, pauses = _size(partial), iter(PAUSES)
    with nullcontext(session) if session else requests.Session() as client:
        while True:
            try:
                _continue(client, url, partial)
                break
            except requests.RequestException as error:
                if _size(partial) > furthest:
                    furthest, pauses = _size(partial), iter(PAUSES)
                pause, reply = next(pauses, None), error.response
                if pause is None or (
                    reply is not None and reply.status_code not in _PASSING_STATUSES
                ):
                    raise
                asked = "" if reply is None else reply.headers.get("Retry-After", "")
                time.sleep(min(int(asked), MAX_PAUSE) if asked.isdecimal() else pause)
    partial.replace(path)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _continue(client: requests.Session, url: str, partial: Path) -> None:
    """Ask once for the bytes that ``partial`` lacks."""
    have = _size(partial)
    # A range counts bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with client.get(url, headers=headers, stream=True, timeout=60) as reply:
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
        with bar, partial.open("ab" if have else "wb") as file:
            bar.unit, bar.unit_scale, bar.n = "B", True, have
            for chunk in reply.iter_content(2**16):
                bar.update(file.write(chunk))
