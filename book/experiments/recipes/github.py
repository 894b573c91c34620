"""Download from GitHub, and wait out its rate limits as it asks its clients to."""

import time
from pathlib import Path

import requests

from zsl.benchmarks import download as plain

# GitHub's limits are hourly.
MAX_PAUSE = 3600


def download(url: str, path: Path) -> None:
    plain.download(url, path, _pause)


def _pause(reply: requests.Response, usual: float) -> float | None:
    """Return the seconds to wait after a refusal, or None if it is final."""
    if (asked := reply.headers.get("Retry-After", "")).isdecimal():
        return min(int(asked), MAX_PAUSE)
    reset = reply.headers.get("X-RateLimit-Reset", "")
    if reset.isdecimal() and reply.headers.get("X-RateLimit-Remaining") == "0":
        return min(max(int(reset) - time.time(), usual), MAX_PAUSE)
    if reply.status_code == 429 or "rate limit" in reply.text.lower():
        return 60 * usual
    return plain.pause_if_busy(reply, usual)
