"""The code on the Markdown pages runs as it is written."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from book.experiments import record
from tests.docs.markdown import PAGES, ROOT, blocks
from zsl.benchmarks.fetch import NAMES
from zsl.cli import main

#: Sections that change the source, and so are followed in a copy of it.
METHOD, EXPERIMENT = "Adding a method", "Add an experiment"
TARGETS = re.findall(r"(?m)^(\w+):.*\n(?:\t\$\(RUN\) (\S+))?", (ROOT / "Makefile").read_text())


def make_arguments(words):
    """Return the words that ``make TARGET ARGS=...`` passes on."""
    return shlex.split(dict(word.split("=", 1) for word in words if "=" in word).get("ARGS", ""))


def run_command(words):
    if words[:2] == ["zsl", "fetch"]:  # needs a network; tests/benchmarks uses a local server
        assert words[2] in NAMES
    elif words[0] == "zsl":
        assert main(words[1:]) == 0, words
    elif words[:2] == ["make", "results"]:
        assert record.main([*make_arguments(words), "--list"]) == 0, words
    elif words[0] == "make":
        assert words[1] in dict(TARGETS)


@pytest.mark.filterwarnings("ignore:.*(no known class has|filled in from)")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_snippets_run(page, readers_folder):
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if block.heading in (METHOD, EXPERIMENT):
            continue
        if block.language == "python":
            exec(compile(block.text, page.name, "exec"), names)
        for words in block.commands():
            run_command(words)


def test_fit_prints_the_reading_of_the_field_sheet(readers_folder, capsys):
    _, command, reading, *_ = blocks(ROOT / "book" / "spreadsheets.md")
    run_command(*command.commands())
    assert reading.text in capsys.readouterr().out


def follow(page, heading, clone):
    """Do what a section says in a copy of the source. Return what its last command printed."""
    for name in ("zsl", "book", "tests"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("results"))
    shutil.copy(ROOT / "pyproject.toml", clone)
    commands = []
    for block in (block for block in blocks(ROOT / "book" / page) if block.heading == heading):
        first, *lines = block.text.splitlines(keepends=True)
        if block.language == "diff":
            path = clone / first.split()[1]
            old = "".join(line[1:] for line in lines if line[0] == " ")
            text = path.read_text("utf-8")
            assert text.count(old) == 1
            path.write_text(text.replace(old, "".join(line[1:] for line in lines)), "utf-8")
        elif first.startswith("# "):
            (clone / first.split()[1]).write_text("".join(lines), "utf-8")
        elif block.language == "python":
            commands.append(["-c", block.text])
        for words in block.commands():
            is_make = words[0] == "make"
            commands.append(
                ["-m", dict(TARGETS)[words[1]], *make_arguments(words)]
                if is_make
                else ["-m", *words]
            )
    environment = os.environ | {"PYTHONPATH": str(clone), "LOKY_MAX_CPU_COUNT": "1"}
    for command in commands:
        done = subprocess.run(
            [sys.executable, *command], cwd=clone, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_adding_a_method_works_as_written(tmp_path):
    follow("contributing.md", METHOD, tmp_path)
    rows = pd.read_csv(tmp_path / "book" / "results" / "comparison.csv").query("metric == 'zsl'")
    assert set(rows["method"]) == {"ridge"}
    assert sorted(rows["seed"]) == [0, 0]


def test_adding_an_experiment_works_as_written(tmp_path):
    printed = follow("recording.md", EXPERIMENT, tmp_path)
    assert set(pd.read_csv(tmp_path / "book" / "results" / "rounds.csv")["x"]) == {1, 2, 5, 10}
    assert printed.split()[:3] == ["kind", "live", "recorded"]
