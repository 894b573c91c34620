import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor

from zsl.cli import main

COMPARE = "compare own.npz --classes classes.csv --no-tune --seeds 2 --method sae"
FAILING = """
class Failing:
    def fit(self, X, y, prototypes):
        print("chatter")
        raise KeyError("lost")

    def decision_function(self, X, candidates): ...
"""
TUNABLE = """
import numpy as np, zsl

class Tunable:
    search_space = {"sign": (-1, 1)}

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, X, y, prototypes):
        self.model = zsl.make_model("eszsl").fit(X, y, prototypes)

    def decision_function(self, X, candidates):
        return self.sign * self.model.decision_function(X, candidates)
"""
GROWING = """
import os, pathlib, time, numpy as np, zsl

class Growing(zsl.AOAC):
    def learn(self, train):
        if (mark := pathlib.Path(f"{os.getpid()}.pid")).exists():
            time.sleep(1.1)  # joblib looks at a worker's memory once a second
            np.ballast = np.ones(45_000_000)
        mark.touch()
        super().learn(train)
"""


@pytest.fixture(autouse=True)
def files(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    np.savez("own.npz", features=toy.X, labels=np.array(list(toy.prototypes.index[toy.y])))
    toy.prototypes.rename_axis("class").to_csv("classes.csv")


def test_it_writes_every_format_and_resumes(capsys):
    command = f"{COMPARE} --method aoac -o r.csv -o r.tex -o r.png --paired p.csv".split()
    assert main(command) == 0
    first = Path("r.csv").read_text()
    assert "AOAC" in capsys.readouterr().out and r"\textbf" in Path("r.tex").read_text()
    assert len(pd.read_csv("r.csv")) == len(list(Path("r.csv.cache").iterdir())) == 4
    assert pd.read_csv("p.csv")["metric"].tolist() == ["zsl", "harmonic"]
    assert main(command) == 0 and Path("r.csv").read_text() == first  # the seconds too


def test_ablations_keep_their_settings_over_repeated_splits(capsys):
    Path("mine.py").write_text(TUNABLE)
    methods = ["mine:Tunable", "mine:Tunable sign=-1", "aoac lambda1=1.0 preprocess=standard"]
    command = "compare own.npz --classes classes.csv --splits 1 -o r.csv --paired p.csv"
    chosen = [*(f"--method={method}" for method in methods), "--against", methods[1]]
    assert main([*command.split(), *chosen]) == 0
    runs, pairs = pd.read_csv("r.csv"), pd.read_csv("p.csv")
    means = runs.groupby("method")["zsl"].mean()
    assert len(runs) == 12 and means[methods[0]] > 50 > 10 > means[methods[1]]
    assert runs["settings"][runs["method"] == methods[2]].str.contains('"lambda1": 1.0,').all()
    assert set(pairs["method"]) == {methods[1]} and (pairs["high"] < 0).all()
    assert f"ZSL behind {methods[1]}" in capsys.readouterr().out


@pytest.mark.filterwarnings("default")
def test_a_failing_method_sets_the_status_and_keeps_the_rest(capsys):
    Path("failing.py").write_text(FAILING)
    assert main(f"{COMPARE} --method failing:Failing -o r.csv".split()) == 1
    printed = capsys.readouterr()
    assert "chatter" not in printed.out and "2 of 4 runs failed" in printed.err
    assert pd.read_csv("r.csv")["zsl"].notna().tolist() == [True, True, False, False]


@pytest.mark.filterwarnings("default")
def test_a_worker_that_grows_is_replaced_in_silence(capsys):
    pytest.importorskip("psutil")
    Path("growing.py").write_text(GROWING)
    command = "compare own.npz --classes classes.csv --no-tune --method growing:Growing"
    get_reusable_executor().shutdown()  # an earlier test's workers are in another folder
    assert main(f"{command} --seeds 6 --jobs 2".split()) == 0
    assert len(list(Path().glob("*.pid"))) > 2 and "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("-o r.doc", "must end in"),
        ("-o classes.csv", "replace the input"),
        ("-o paper.tex", "--force"),
        ("-o r.csv --paired r.csv", "of its own"),
        ("--against eszsl", "choose from sae"),
        ("--splits 2 --unseen x", "--splits"),
        ("--features res101", "--classes"),
    ],
)
def test_mistakes_are_refused(more, message, capsys):
    Path("paper.tex").write_text("my paper")
    assert main(f"{COMPARE} {more}".split()) and message in capsys.readouterr().err
    assert Path("paper.tex").read_text() == "my paper"
