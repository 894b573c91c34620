"""The benchmark's commands at a small size. Nothing here asserts a time."""

import pytest

from book.experiments.bench import commands
from book.experiments.bench.timing import ZSL, run_python


def test_every_command_accepts_the_generated_inputs(monkeypatch):
    monkeypatch.setattr(commands, "SIZES", {commands.SMALL: 1})
    timed = [timing.job for timing in (*commands.jobs(), *commands.export(commands.SMALL))]
    assert timed == ["zsl --help", "zsl fit", "zsl predict", "zsl evaluate", "zsl export"]


def test_an_export_that_differs_from_the_baseline_is_refused(monkeypatch):
    damaged = commands._PLAIN_EXPORT.replace("X.T", "2 * X.T")
    monkeypatch.setattr(commands, "_PLAIN_EXPORT", damaged)
    with pytest.raises(AssertionError, match="features differs"):
        list(commands.export(commands.SMALL))


def test_a_failed_command_shows_its_own_error(tmp_path):
    with pytest.raises(RuntimeError, match=r"zsl: error: .*absent\.zsl"):
        run_python(*ZSL, "show", tmp_path / "absent.zsl")
