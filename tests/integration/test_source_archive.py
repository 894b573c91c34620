"""What a reader does with the source archive: install it, rerun a page, and record a method."""

import json
import subprocess
import tarfile
from pathlib import Path
from zipfile import ZipFile

import nbformat
import numpy as np
import pytest

import zsl
from book.experiments.results import recorded, select
from book.support import sharing
from book.support.notebooks import ROOT

OWN_METHOD = '''
import numpy as np

import zsl


class LeastSquares(zsl.ZeroShotEstimator):
    """Predict the attributes of each class's mean picture."""

    def learn(self, train):
        self.weights_ = np.linalg.pinv(train.means) @ train.prototypes

    def map_images(self, X):
        return X @ self.weights_

    def map_classes(self, prototypes):
        return prototypes
'''


def rerun(reader, name, parameters):
    """Run `make notebook`, and return the executed notebook and the page."""
    reader.make("notebook", f"NAME={name}", f"ARGS=dataset=glyphs {parameters}")
    built = reader.source / "_build" / "rerun" / "_build"
    assert (built / "html" / "index.html").exists()
    notebook = nbformat.read(built / "executed" / "notebooks" / f"{name}.ipynb", as_version=4)
    return notebook, (built / "html" / "notebooks" / f"{name}.html").read_text("utf-8")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="only a clone can list its files")
def test_the_archives_hold_what_a_clone_holds(reader, tmp_path):
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    # Hidden files serve only git and continuous integration.
    needed = {name for name in listed if not name.startswith(".") and (ROOT / name).exists()}
    sharing.write_archive(tmp_path)
    with tarfile.open(reader.archive) as sdist, ZipFile(tmp_path / sharing.ARCHIVE) as download:
        for names in sdist.getnames(), download.namelist():
            assert needed - {name.partition("/")[2] for name in names} == set()


def test_the_installed_package_works_outside_the_source(reader, toy, tmp_path):
    reader.pip_install(reader.archive)
    (reader.environment / ".installed").unlink(missing_ok=True)  # make must install its own again

    def run(line):
        return reader.run(*line.split(), folder=tmp_path)

    place = reader.run("python", "-c", "import zsl; print(zsl.__file__)", folder=tmp_path)
    assert Path(place.strip()).is_relative_to(reader.environment)
    result = json.loads(run("zsl evaluate glyphs --method aoac --no-tune --json"))
    expected = zsl.evaluate(zsl.make_model("aoac"), zsl.load_dataset("glyphs"))
    assert result["zsl"] == pytest.approx(expected.zsl, abs=0.1)

    # The report needs the package's files that are not Python.
    toy.prototypes.to_csv(tmp_path / "classes.csv", index_label="class")
    labels = toy.prototypes.index[toy.y[toy.trainval]].to_numpy(str)
    np.savez(tmp_path / "features.npz", X=toy.X[toy.trainval], y=labels)
    run("zsl fit features.npz --classes classes.csv --no-tune -o model.zsl")
    run("zsl predict model.zsl features.npz --report report.html")
    assert "Download labels" in (tmp_path / "report.html").read_text("utf-8")


def test_make_notebook_reruns_a_page_with_another_parameter(reader):
    notebook, page = rerun(reader, "zero_shot", "method=eszsl")
    expected = zsl.evaluate(zsl.make_model("eszsl"), zsl.load_dataset("glyphs"))
    [row] = sharing.read_table(notebook, "scores").to_dict("records")
    assert row["Method"] == "ESZSL"
    assert row["ZSL"] == pytest.approx(expected.zsl, abs=0.1)
    assert f">{row['ZSL']}<" in page


def test_a_recorded_method_of_ones_own_joins_the_leaderboard(reader):
    (reader.source / "mine.py").write_text(OWN_METHOD)
    options = "--experiment comparison --dataset glyphs --method mine:LeastSquares --jobs 1"
    reader.make("results", f"ARGS={options}")

    rows = recorded("comparison", reader.source / "book" / "results")
    own = select(rows, method="mine:LeastSquares", split="proposed", metric="zsl")
    assert sorted(own["seed"]) == [0]
    assert (rows["method"] != "mine:LeastSquares").sum() == len(recorded("comparison"))

    notebook, _ = rerun(reader, "leaderboard", "methods='sae eszsl'")
    table = sharing.read_table(notebook, "leaderboard-zsl")
    [row] = table[table.iloc[:, 0].str.contains("LeastSquares")].to_dict("records")
    assert round(own["value"].mean(), 1) in row.values()
