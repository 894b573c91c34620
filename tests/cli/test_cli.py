"""The commands, from files to what they print."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.cli.options import parse_settings
from zsl.core import arrays

NAMES = ["NA", "007", "Grèbe, huppé", "$x^$ <b>", *(f"class {n}" for n in range(12))]
FIT = "fit known.csv --classes classes.csv -o model.zsl"
PREDICT = "predict model.zsl new.csv --classes"
OWN = """
import numpy as np, zsl

class Mine(zsl.ZeroShotEstimator):
    def learn(self, train):
        print("chatter")
        self.map_ = np.linalg.pinv(train.prototypes) @ train.means

    def map_classes(self, prototypes):
        return prototypes @ self.map_
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Twelve known classes, and four new ones with awkward names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rng = np.random.default_rng(0)
    classes = pd.DataFrame(rng.normal(size=(16, 4)), pd.Index(NAMES, name="class"), list("abcd"))
    y = np.repeat(range(16), 6)
    X = classes.to_numpy()[y] @ rng.normal(size=(4, 10)) + rng.normal(size=(96, 10)) / 50
    features = pd.DataFrame(X).add_prefix("f").assign(constant=1, label=classes.index[y])
    classes.to_csv("classes.csv")
    classes[:4].to_csv("candidates.csv")
    features[y >= 4].to_csv("known.csv", index=False)
    features[y < 4].to_csv("new.csv", index_label="id")
    return features, classes


def table(output):
    return pd.read_csv(io.StringIO(output.out), keep_default_na=False, dtype={"prediction": str})


def test_fit_then_predict_new_classes(run, monkeypatch):
    assert "among 4 candidates" in run(FIT).out
    monkeypatch.setattr(arrays, "CHUNK_SIZE", 60)  # several blocks, one header
    result = table(run(f"{PREDICT} candidates.csv --top-k 9"))
    assert result["id"].tolist() == list(range(24))
    assert result["prediction"].tolist() == np.repeat(NAMES[:4], 6).tolist()
    scores = result.filter(like="score").to_numpy()
    assert scores.shape == (24, 4)
    assert (np.diff(scores) <= 0).all()
    run(f"{PREDICT} candidates.csv -o out.csv")
    assert Path("out.csv").read_text("utf-8") == run(f"{PREDICT} candidates.csv").out


def test_order_and_case_of_names_change_nothing(run, files):
    features, classes = files
    run(f"{FIT} --set seen_offset=0.3")
    expected = table(run(f"{PREDICT} classes.csv --top-k 16"))
    classes.iloc[::-1, ::-1].rename(index=str.upper, columns=str.upper).to_csv("classes.csv")
    features.iloc[:24, ::-1].rename(columns=str.upper).to_csv("new.csv", index=False)
    result = table(run(f"{PREDICT} classes.csv --top-k 16"))
    assert result["prediction"].equals(expected["prediction"].str.upper())
    np.testing.assert_allclose(*(t.filter(like="score") for t in (result, expected)), atol=1e-5)


def test_twins_get_a_one_line_warning(run, files):
    run(FIT)
    files[1].iloc[[0, 1, 0]].set_axis(["x", "y", "=z"]).to_csv("twins.csv")
    output = run(f"{PREDICT} twins.csv --top-k 3")
    assert output.err.startswith("zsl: warning: candidates 'x' and '=z' have identical")
    assert output.err.splitlines()[1] == "Chose among 3 candidates, 0 of them known"
    assert table(output).loc[0, ["prediction", "prediction_2"]].tolist() == ["x", "'=z"]


def test_transductive_output_is_labelled(run):
    run(FIT)
    assert table(run(f"{PREDICT} candidates.csv --transductive"))["transductive"].all()
    assert "transductive" not in run(f"{PREDICT} candidates.csv").out
    assert (
        "ZSL (transductive)" in run("evaluate known.csv --classes classes.csv --transductive").out
    )


def test_a_transductive_method_is_labelled_unasked(run):
    run(f"{FIT} --method sms")
    assert table(run(f"{PREDICT} candidates.csv"))["transductive"].all()
    assert "ZSL (transductive)" in run("evaluate known.csv --classes classes.csv --method sms").out


def test_few_classes_and_images(run, files):
    files[0][24:48:6].to_csv("known.csv", index=False)
    assert "among 12 candidates" in run(FIT).out
    assert "at least 6" in run("evaluate known.csv --classes classes.csv", 1).err
    files[0][24:42:6].to_csv("known.csv", index=False)
    assert "at least 4" in run(FIT, 1).err
    assert "no estimate" in run(f"{FIT} --no-tune").out
    files[0][24:60].to_csv("known.csv", index=False)
    assert "at least 6 seen" in run("evaluate known.csv --classes classes.csv --validation", 1).err


def test_evaluate_prints_what_the_api_returns(run):
    line = "evaluate known.csv --classes classes.csv --method aoac --set lambda1=1.0 --seed 3"
    printed = json.loads(run(f"{line} --json --plot plot.png").out)
    data = zsl.load_tables("known.csv", "classes.csv", seed=3)
    expected = zsl.evaluate(zsl.AOAC(), data, tune=True, pinned=["lambda1"], seed=3).to_dict()
    for name in "method", "zsl", "seen", "unseen", "harmonic", "params", "per_class":
        assert printed[name] == expected[name]
    assert printed["params"]["lambda1"] == 1
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_shows_accuracies_and_names_as_they_are(files):
    features, classes = files
    X = features.drop(columns="label") + np.random.default_rng(0).normal(0, 3, (96, 11))
    data = zsl.Dataset(X, features["label"], classes, range(24, 96), range(24))
    result = zsl.evaluate(zsl.AOAC(), data)
    figure = zsl.plot_evaluation(result)
    figure.savefig(io.BytesIO(), dpi=20)  # "$x^$" would fail here as mathematics
    above, below = figure.axes
    names = [label.get_text() for label in above.get_yticklabels()]
    drawn = dict(zip(names, [bar.get_width() for bar in above.patches], strict=True))
    assert drawn == pytest.approx(result.per_class["zsl"].to_dict())
    assert below.patches[0].get_width() == pytest.approx(result.confusions["percent"].max())


def test_export_reads_back_equal(run):
    run("export known.csv --classes classes.csv -o sets/mine --seed 2")
    given = zsl.load_tables("known.csv", "classes.csv", seed=2)
    read = zsl.load_dataset("mine", root="sets")
    pd.testing.assert_frame_equal(read.prototypes, given.prototypes, check_names=False)
    for part in "X", "y", "trainval", "test_seen", "test_unseen":
        assert np.array_equal(getattr(read, part), getattr(given, part))
    assert "mine: res101 features" in run("evaluate mine --root sets --no-tune").out


def test_own_method_in_the_current_folder(run):
    Path("my_method.py").write_text(OWN)
    method = "--method my_method:Mine"
    output = run(f"evaluate known.csv --classes classes.csv {method} --json")
    assert json.loads(output.out)["method"] == "my_method:Mine"
    run(f"{FIT} {method}")
    assert len(table(run(f"{PREDICT} candidates.csv {method}"))) == 24


def test_settings_are_python_literals_or_text():
    pairs = ["a=None", "b=true", "c=1e-3", "d = 5", "e=whiten", "f=none", "g={[]}"]
    expected = {"a": None, "b": True, "c": 0.001, "d": 5, "e": "whiten", "f": None, "g": "{[]}"}
    assert parse_settings(pairs) == expected


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("evaluat glyphs", 2, "No such command"),
        ("evaluate", 2, "Missing argument"),
        ("evaluate glyphs --set lambda1", 2, "NAME=VALUE"),
        ("evaluate glyphs --unseen a", 2, "needs --classes"),
        ("evaluate known.csv --classes classes.csv --split standard", 2, "does not go with"),
        ("evaluate known.csv", 1, "with --classes"),
        ("evaluate glyphs --method aoak", 1, "did you mean 'aoac'"),
        (f"{FIT} --method aoac --set lamda1=1", 1, "did you mean 'lambda1'"),
        (f"{FIT} --method aoac --set lambda1=-1", 1, "above 0"),
        ("fit gone.csv --classes classes.csv -o m", 1, "gone.csv: No such file"),
        ("fit known.csv --classes candidates.csv -o m", 1, "row 2 has the label 'class 0'"),
        ("fit known.csv --classes classes.csv -o ./classes.csv", 1, "would replace the input"),
        ("fit known.csv --classes classes.csv -o no/m", 1, "there is no folder"),
        ("extract classes.csv -o classes.csv", 1, "would replace the input"),
        ("export known.csv --classes classes.csv -o .", 1, "new or empty folder"),
        (f"{PREDICT} classes.csv -o new.csv", 1, "would replace the input"),
        (f"{PREDICT} narrow.csv", 1, "narrow.csv lacks the model's column 'd'"),
        ("predict model.zsl narrow.npy --classes classes.csv", 1, "narrow.npy has 3 columns"),
        ("predict model.zsl . --classes classes.csv", 1, "records no encoder"),
        ("predict new.csv new.csv --classes classes.csv", 1, "not a saved model"),
        ("fetch nothing", 1, "xlsa17"),
    ],
)
def test_errors_take_one_line(run, files, line, status, message):
    run(f"{FIT} --no-tune")
    files[1].iloc[:, :3].to_csv("narrow.csv")
    np.save("narrow.npy", np.ones((2, 3)))
    output = run(line, status)
    assert output.out == ""
    assert output.err.count("\n") == 1
    assert message in output.err


def test_heavy_modules_stay_unloaded():
    script = f"""
import sys
from zsl.cli import main
assert main(["--help"]) == 0 and not {{"pandas", "scipy", "sklearn"}} & set(sys.modules)
for line in {[FIT, f"{PREDICT} classes.csv", "evaluate known.csv --classes classes.csv"]}:
    assert main(line.split()) == 0
assert not {{"torch", "matplotlib", "transformers"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr


def test_what_cannot_be_fitted_or_saved_is_refused_before_any_search(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("zsl.protocol.tuning.run_trials", None)
    monkeypatch.setattr("zsl.methods.comparators.sse.MAX_CELLS", 10)
    rng = np.random.default_rng(0)
    np.savez("f.npz", features=rng.normal(size=(30, 4)), labels=np.repeat([*"abcdef"], 5))
    pd.DataFrame(rng.random((6, 3)), [*"abcdef"], [*"xyz"]).to_csv("c.csv", index_label="class")
    (tmp_path / "holder.py").write_text(
        "import zsl\nclass Holder(zsl.AOAC):\n"
        "    def learn(self, train):\n        super().learn(train)\n        self.net_ = object()\n"
    )
    for method, cause in ("holder:Holder", "cannot save model.net_"), ("sse", "takes up to"):
        assert cause in run(f"fit f.npz --classes c.csv -o m --method {method}", 1).err
