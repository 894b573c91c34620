"""The commands that read features, as whole processes. Only ``export`` has a baseline."""

import json
from collections.abc import Iterator
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.io import loadmat

from book.experiments.bench.scale import Size, generate
from book.experiments.bench.timing import ZSL, Timing, run_python

SMALL, LARGE = Size(160, 384, 20, 200), Size(200_000, 512, 150, 200)
#: Each size, and how often a command is timed on it.
SIZES = {SMALL: 2, LARGE: 1}
_PLAIN_EXPORT = """
import sys, numpy, pandas, scipy.io
X, labels = numpy.load(sys.argv[1]), pandas.read_csv(sys.argv[2])["label"].factorize()[0]
files = numpy.array([str(row + 1) for row in range(len(X))], object)[:, None]
variables = {"features": X.T, "labels": labels[:, None] + 1, "image_files": files}
scipy.io.savemat(sys.argv[3], variables)
"""


def _write_inputs(home: Path, size: Size) -> np.ndarray:
    """Write generated features, their labels and a class table. Return the labels."""
    X, y, prototypes = generate(home / "raw", size)
    names = np.array([f"class {number}" for number in range(size.n_candidates)])
    np.save(home / "X.npy", X)
    pd.DataFrame({"label": names[y]}).to_csv(home / "y.csv", index=False)
    table = pd.DataFrame(prototypes, names).add_prefix("trait ")
    table.to_csv(home / "classes.csv", index_label="class")
    return names[y]


def _time_commands(home: Path, size: Size, repeats: int) -> Iterator[Timing]:
    labels, case = _write_inputs(home, size), f"{size.n_images:,} x {size.n_features}"
    X, model, answers = home / "X.npy", home / "model.zsl", home / "answers.csv"
    training = X, "--labels", home / "y.csv", "--classes", home / "classes.csv"

    fitting, _ = run_python(*ZSL, "fit", *training, "-o", model, repeats=repeats)
    predicting, _ = run_python(*ZSL, "predict", model, X, "-o", answers, repeats=repeats)
    right = np.mean(pd.read_csv(answers)["prediction"] == labels)
    if right < 0.9:
        raise AssertionError(f"only {right:.0%} of the training rows are predicted right")
    yield Timing("zsl fit", case, nan, fitting, f"tuned on {size.n_seen} classes")
    yield Timing("zsl predict", case, nan, predicting, f"{right:.0%} of the training rows right")

    seconds, output = run_python(*ZSL, "evaluate", *training, "--json", repeats=repeats)
    result = json.loads(output)
    if result["zsl"] <= result["chance"]:
        raise AssertionError("the accuracy is no better than chance")
    yield Timing("zsl evaluate", case, nan, seconds, "better than chance")


def jobs() -> Iterator[Timing]:
    """Time the default method, with tuning, from a ``.npy`` file."""
    seconds, _ = run_python(*ZSL, "--help", repeats=3)
    yield Timing("zsl --help", "no input", nan, seconds, "exit status 0")
    for size, repeats in SIZES.items():
        with TemporaryDirectory() as name:
            yield from _time_commands(Path(name), size, repeats)


def export(size: Size = LARGE) -> Iterator[Timing]:
    """Time ``zsl export`` beside a script that writes only ``res101.mat``, with SciPy."""
    with TemporaryDirectory() as name:
        home = Path(name)
        _write_inputs(home, size)
        X, labels, plain, ours = (home / file for file in ("X.npy", "y.csv", "plain.mat", "ours"))
        baseline, _ = run_python("-c", _PLAIN_EXPORT, X, labels, plain)
        inputs = X, "--labels", labels, "--classes", home / "classes.csv"
        seconds, _ = run_python(*ZSL, "export", *inputs, "-o", ours)
        first, second = loadmat(plain), loadmat(ours / "res101.mat")
    for variable in "features", "image_files":
        if not np.array_equal(first[variable], second[variable]):
            raise AssertionError(f"{variable} differs")
    case = f"{size.n_images:,} x {size.n_features}"
    yield Timing("zsl export", case, baseline, seconds, "equal features and names")
