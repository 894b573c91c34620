"""What the commands say about how sure they are, and the report."""

import base64
import io
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import zsl
from zsl.cli import main

NAMES = ["<script>alert(1)</script>", "{{ 7 * 7 }} & co", '"><img src=x>', *"abcdefghijklmno"]
FIT = "fit known.csv --classes classes.csv -o model.zsl"
PREDICT = "predict model.zsl new.csv --classes candidates.csv"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Fifteen known classes, and three new ones whose names and traits look like markup."""
    monkeypatch.chdir(tmp_path)
    rng, y = np.random.default_rng(0), np.repeat(range(18), 10)
    table = pd.DataFrame(rng.normal(size=(18, 3)), pd.Index(NAMES, name="class"), ["<b>", *"uv"])
    X = table.to_numpy()[y] @ rng.normal(size=(3, 8)) + 0.7 * rng.normal(size=(180, 8))
    features = pd.DataFrame(X).add_prefix("f").assign(label=table.index[y])
    table.to_csv("classes.csv")
    table[:3].to_csv("candidates.csv")
    features[y >= 3].to_csv("known.csv", index=False)
    features[y < 3].rename(index="{}.png".format).to_csv("new.csv", index_label="id")
    return features, table


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_fit_prints_the_estimate_and_forecast_of_python(run, files):
    features, table = files
    out = run(FIT).out
    known = features[30:]
    model, _, estimate = zsl.tune(zsl.make_model(), known.iloc[:, :8], known["label"], table)
    assert "{:.1f}% (95% interval {} to {})".format(estimate.mean, *estimate.interval) in out
    assert "among 3 candidates, where chance is 33.3%" in out and "no better" not in out
    pairs, traits = zsl.forecast(model)
    assert "{} and {}".format(*pairs.loc[0]) in out and f"%  {traits.index[0]}" in out


def test_results_at_chance_are_called_so(run, files):
    evaluate = "evaluate known.csv --classes classes.csv"
    assert "no better" not in run(evaluate).out
    noise = files[0][30:].copy()
    noise.iloc[:, :8] = np.random.default_rng(1).normal(size=(150, 8))
    noise.to_csv("known.csv", index=False)
    assert "no better than chance" in run(FIT).out
    assert "no better than chance" in run(evaluate).out


@pytest.mark.parametrize("options", ["", "--no-tune"])
def test_predict_adds_what_python_gives_after_the_other_columns(run, files, options):
    features, table = files
    run(f"{FIT} {options}")
    found = pd.read_csv(io.StringIO(run(f"{PREDICT} --top-k 2").out))
    assert " ".join(found) == (
        "id prediction score prediction_2 score_2 probability unfamiliar probability_2"
    )
    chances = np.sort(zsl.load("model.zsl").predict_proba(features.iloc[:30, :8], table[:3]))
    assert_allclose(found[["probability_2", "probability"]], chances[:, 1:], atol=1e-4)
    assert found["unfamiliar"].dtype == bool and found["unfamiliar"].mean() < 0.1
    (features.iloc[:30, :8] * 100).to_csv("new.csv", index=False)
    output = run(PREDICT)
    assert output.out.count("True") == 30 and output.err.count("unlike the training") == 1


def test_a_model_of_format_1_has_empty_probabilities_and_a_note(capsys):
    stored = Path(__file__).parents[1] / "stored" / "release-0.1"
    given = stored / "aoac.zsl", stored / "new.csv", "--classes", stored / "classes.csv"
    assert main(["predict", *map(str, given), "--report", "page.html"]) == 0
    output = capsys.readouterr()
    assert pd.read_csv(io.StringIO(output.out))[["probability", "unfamiliar"]].isna().all(axis=None)
    assert "version 0.1" in output.err and "version 0.1" in Page("page.html").text


def test_the_report_is_whole_in_order_and_keeps_names_as_text(run):
    run(FIT)
    Path("pictures").mkdir()
    for number in range(29):  # the last one is missing
        Image.new("RGB", (300, 200), (8 * number, 0, 0)).save(f"pictures/{number}.png")
    printed = run(f"{PREDICT} --report page.html --pictures pictures").out
    assert printed == run(PREDICT).out
    page, found = Page("page.html"), pd.read_csv(io.StringIO(printed))
    assert all(name in page.text for name in NAMES[:3]) and "<b>: " in page.text
    assert "script" not in page.tags and len(page.sources) == 29
    groups = [
        found[found["prediction"] == name].sort_values("probability", kind="stable")
        for name in NAMES[:3]
    ]
    ids = pd.concat(groups)["id"].tolist()
    assert re.findall(r"<small>(\d+\.png)", Path("page.html").read_text("utf-8")) == ids
    first = Image.open(io.BytesIO(base64.b64decode(page.sources[0].split(",")[1])))
    assert first.getpixel((9, 9))[0] == pytest.approx(8 * int(ids[0][:-4]), abs=4)
    right = found["prediction"] == np.repeat(NAMES[:3], 10)
    assert f"{right.mean():.1%} per class" in page.text


def test_a_long_report_keeps_the_least_sure_and_needs_no_pictures(run, monkeypatch):
    monkeypatch.setattr("zsl.app.reports.report.MAX_ROWS", 3)
    run(FIT)
    found = pd.read_csv(io.StringIO(run(f"{PREDICT} --report page.html").out), index_col="id")
    shown = re.findall(r"<small>(\d+\.png)", Path("page.html").read_text("utf-8"))
    assert set(shown) == set(found.groupby("prediction")["probability"].idxmin())
    assert "shows 3 rows" in Page("page.html").text


def test_a_report_takes_one_candidate_and_replaces_only_a_report(run, files):
    run(FIT)
    files[1][:1].to_csv("candidates.csv")
    run(f"{PREDICT} --report page.html")
    run(f"{PREDICT} --report page.html --transductive")
    assert "transductive" in Page("page.html").text
    Path("page.html").write_text("my own page")
    assert "--force" in run(f"{PREDICT} --report page.html", 1).err
