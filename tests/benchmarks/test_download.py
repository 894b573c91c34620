"""The downloader, against a local server that fails in the usual ways."""

from types import SimpleNamespace

import numpy as np
import pytest

from book.experiments.recipes import github
from tests.benchmarks.server import serving
from zsl.benchmarks import download as downloading
from zsl.benchmarks.download import PAUSES, download

BODY = np.random.default_rng(0).bytes(2**22)


@pytest.fixture
def server(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(BODY)
    with serving(tmp_path, monkeypatch) as server:
        server.get = lambda: download(f"{server.url}/file", tmp_path / "copy" / "file")
        server.copies = lambda: {p.name: p.read_bytes() for p in (tmp_path / "copy").iterdir()}
        yield server


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("faults", [["cut"], [503, 503, "cut", 503], ["cut", "wrong part"]])
def test_passing_faults_are_overcome(server, faults, ranges):
    server.faults, server.ranges = list(faults), ranges
    server.get()
    assert server.copies() == {"file": BODY}
    assert server.starts[faults.index("cut") + 1] > 0.95 * len(BODY)


@pytest.mark.parametrize(("fault", "requests"), [(404, 1), (503, 3), ("cut", 3)])
def test_a_lasting_fault_ends_it_and_gives_no_file(server, fault, requests):
    server.faults, server.ranges = [fault] * 9, False
    with pytest.raises(OSError, match=f"{fault}|IncompleteRead"):
        server.get()
    assert len(server.starts) == requests and "file" not in server.copies()


def test_a_part_that_is_too_long_is_dropped(server):
    (server.folder / "copy").mkdir()
    (server.folder / "copy" / "file.partial").write_bytes(bytes(len(BODY) + 1))
    server.get()
    assert server.copies() == {"file": BODY}


@pytest.fixture
def pauses(server, monkeypatch):
    """Ask as `make data` does, and list the pauses in place of making them. The time is 1,000 s."""
    made = []
    monkeypatch.setattr(downloading, "time", SimpleNamespace(sleep=made.append))
    monkeypatch.setattr(github, "time", SimpleNamespace(time=lambda: 1000))
    server.get = lambda: github.download(f"{server.url}/file", server.folder / "copy" / "file")
    monkeypatch.setattr(downloading, "PAUSES", PAUSES)
    return made


def limit(remaining, reset):
    return {"x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset}


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ([(429, {"Retry-After": "7"}, b"")], [7]),
        ([(403, {"Retry-After": "900"} | limit("0", "1100"), b"")], [900]),
        ([(429, {"Retry-After": "999999"}, b"")], [3600]),
        ([(403, limit("0", "2500"), b"")], [1500]),
        ([(429, limit("0", "990"), b"")], [1]),
        ([(429, limit("12", "2500"), b"")], [60]),
        ([429] * 4, [60, 120, 240, 480]),
        ([(403, {}, b"You have exceeded a secondary rate limit.")] * 2, [60, 120]),
        ([503] * 2, [1, 2]),
    ],
)
def test_it_waits_as_long_as_github_asks(server, pauses, faults, expected):
    server.faults = list(faults)
    server.get()
    assert pauses == expected and server.copies() == {"file": BODY}


def test_a_refusal_that_is_no_rate_limit_is_final(server, pauses):
    server.faults = [(403, limit("12", "2500"), b"Forbidden")]
    with pytest.raises(OSError, match="403"):
        server.get()
    assert pauses == []
