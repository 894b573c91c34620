"""The downloader, against a local server that fails in the usual ways."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.benchmarks.server import serving
from zsl.benchmarks import download as downloading
from zsl.benchmarks.download import download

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


def test_the_pause_that_a_host_asks_for_is_kept(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(downloading, "time", SimpleNamespace(sleep=pauses.append))
    server.faults = [429]
    server.get()
    assert pauses == [7]
