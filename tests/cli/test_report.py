"""What the commands say about how sure they are, and the report."""

import base64
import io
import re
from html import unescape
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


def test_fit_prints_the_estimate_of_python_and_show_its_forecast(run, files):
    features, table = files
    out = run(FIT).out
    known = features[30:]
    model, _, estimate = zsl.tune(zsl.make_model(), known.iloc[:, :8], known["label"], table)
    assert "{:.1f}% (95% interval {} to {})".format(estimate.mean, *estimate.interval) in out
    assert "among 3 candidates (new classes alone), where chance is 33.3%" in out
    assert "on known classes" in out.splitlines()[1] and "no better" not in out
    assert "gamma" not in out
    (pairs, traits), out = zsl.forecast(model), run("show model.zsl").out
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
        "id prediction score prediction_2 score_2 probability unfamiliar probability_2 "
        "shortlist unlisted"
    )
    chances = np.sort(zsl.load("model.zsl").predict_proba(features.iloc[:30, :8], table[:3]))
    assert_allclose(found[["probability_2", "probability"]], chances[:, 1:], atol=1e-4)
    assert found["unfamiliar"].dtype == bool and found["unfamiliar"].mean() < 0.1
    (features.iloc[:30, :8] * 100).to_csv("new.csv", index=False)
    output = run(PREDICT)
    assert pd.read_csv(io.StringIO(output.out))["unfamiliar"].all()
    assert output.err.count("unlike the training") == 1


def test_a_model_of_format_1_has_empty_probabilities_and_a_note(capsys):
    stored = Path(__file__).parents[1] / "stored" / "release-0.1"
    given = stored / "aoac.zsl", stored / "new.csv", "--classes", stored / "classes.csv"
    assert main(["predict", *map(str, given), "--report", "page.html"]) == 0
    output = capsys.readouterr()
    assert pd.read_csv(io.StringIO(output.out))[["probability", "unfamiliar"]].isna().all(axis=None)
    assert "version 0.1" in output.err and "version 0.1" in Page("page.html").text


def cards(path="page.html"):
    """Return the markup of each card by its id, in the page's order."""
    found = re.findall(r"<article tab.*?</article>", Path(path).read_text("utf-8"), re.DOTALL)
    return {re.search("<small>(.*)</small>", card)[1]: unescape(card) for card in found[:-1]}


def paint(numbers):
    Path("pictures").mkdir()
    for number in numbers:
        Image.new("RGB", (600, 400), (8 * number, 0, 0)).save(f"pictures/{number}.png")


def test_the_report_opens_with_the_wrong_and_the_least_sure_and_keeps_names_as_text(run):
    run(FIT)
    paint(range(29))
    output = run(f"{PREDICT} --report page.html --pictures pictures")
    assert output.out == run(PREDICT).out and "lacks 1 of the 30 pictures" in output.err
    page, found = Page("page.html"), pd.read_csv(io.StringIO(output.out), index_col="id")
    assert all(name in page.text for name in NAMES[:3]) and "<b>: " in page.text
    assert page.tags.count("script") == 2 and len(page.sources) == 29
    assert not re.search(r"\s[Rr]ows\b", page.text)
    found["right"] = found["prediction"] == np.repeat(NAMES[:3], 10)
    in_order = found.loc[list(cards())]
    is_flagged = ~in_order["right"] | in_order.filter(["unfamiliar", "unlisted"]).any(axis=1)
    assert is_flagged.is_monotonic_decreasing and is_flagged.any()
    assert in_order["probability"][~is_flagged].is_monotonic_increasing
    first = Image.open(io.BytesIO(base64.b64decode(page.sources[0].split(",")[1])))
    assert first.getpixel((9, 9))[0] == pytest.approx(8 * int(in_order.index[0][:-4]), abs=4)
    assert f"{found['right'].mean():.1%} per class" in page.text
    for name, marks in zip(NAMES, found["right"].to_numpy().reshape(3, 10), strict=False):
        assert f"{name}{marks.sum()} of 10" in page.text


def test_a_folder_without_the_pictures_is_refused_before_anything_is_written(run):
    run(FIT)
    paint([30])
    error = run(f"{PREDICT} --report page.html --pictures pictures -o answers.csv", 1).err
    assert "lacks 30 of the 30 pictures" in error and "--pictures" in error
    assert not Path("page.html").exists() and not Path("answers.csv").exists()


def test_a_long_report_keeps_the_least_sure_and_needs_no_pictures(run, files, monkeypatch):
    monkeypatch.setattr("zsl.app.reports.report.MAX_CARDS", 12)
    run(FIT)
    pd.read_csv("new.csv").drop(columns="label").to_csv("new.csv", index=False)
    found = pd.read_csv(io.StringIO(run(f"{PREDICT} --report page.html").out), index_col="id")
    assert set(found["probability"].nsmallest(5).index) <= set(cards()) and len(cards()) == 12
    assert "shows the 12 pictures" in Page("page.html").text


def test_each_card_names_what_decided_it(run, files):
    features, table = files
    run(f"{FIT} --set seen_offset=0.1")
    features.to_csv("all.csv", index_label="id")
    found = pd.read_csv(io.StringIO(run("predict model.zsl all.csv --report page.html").out))
    unaided = zsl.load("model.zsl").set_params(seen_offset=0).predict(features.iloc[:, :8])
    shown, kinds = cards(), set()
    for line, otherwise in zip(found.itertuples(), unaided, strict=True):
        kind = "own pictures" if line.prediction in NAMES[3:] else "this class's traits"
        kinds.add(kind := kind if line.prediction == otherwise else "share of new classes decided")
        assert kind in re.search('class="reason">(.*?)</p>', shown[str(line.id)])[1]
    assert len(kinds) == 3


@pytest.mark.parametrize("name", ["names-alone", "names-and-traits"])
def test_a_card_credits_the_name_only_where_it_helped(run, name):
    stored = Path(__file__).parents[1] / "stored" / "release-0.2"
    for file in f"{name}.zsl", "joined.npz":
        Path(file).write_bytes((stored / file).read_bytes())
    line = f"predict {name}.zsl joined.npz --top-k 2 --report page.html"
    found, model = pd.read_csv(io.StringIO(run(line).out), dtype=str), zsl.load(f"{name}.zsl")
    vectors = model.name_evidence_.vectors if "traits" in name else model.fitted_classes_.values
    cosines = pd.DataFrame(
        np.load("joined.npz")["features"][:, 8:] @ vectors.T, columns=model.classes_
    )
    shown, credited = cards(), []
    for line in found.itertuples():
        if "share of new" not in shown[line.id]:
            credited.append("class's name" in shown[line.id])
            lead = (
                cosines.loc[line.Index, line.prediction]
                - cosines.loc[line.Index, line.prediction_2]
            )
            assert credited[-1] == (lead > 0)
    assert any(credited)


def test_classes_with_the_same_traits_are_said_to_be_so(run, files):
    run(FIT)
    files[1].iloc[[0, 0]].set_axis(pd.Index(["one", "twin"], name="class")).to_csv("candidates.csv")
    run(f"{PREDICT} --report page.html")
    assert all("cannot tell this class from" in card for card in cards().values())


def test_a_report_takes_one_candidate_and_replaces_only_a_report(run, files):
    run(FIT)
    files[1][:1].to_csv("candidates.csv")
    run(f"{PREDICT} --report page.html")
    run(f"{PREDICT} --report page.html --transductive")
    assert "transductive" in Page("page.html").text
    Path("page.html").write_text("my own page")
    assert "--force" in run(f"{PREDICT} --report page.html", 1).err


def test_features_without_ids_are_kept_under_the_ids_of_their_cards(run):
    run(FIT)
    (batch := pd.read_csv("new.csv")).drop(columns=["id", "label"]).to_csv("new.csv", index=False)
    run(f"{PREDICT} --report page.html")
    [kept] = Path().glob("page-*.parquet")
    assert f"zsl fit KNOWN {kept} " in Page("page.html").text and "11" in cards()
    Path("labels.csv").write_text("id,label\n11,a\n")
    labelled = zsl.read_features(kept, "labels.csv")
    assert_allclose(labelled.X[labelled.labels.index("a")], batch.filter(regex="^f").loc[10])
    run(f"fit known.csv {kept} --classes classes.csv --labels labels.csv -o refitted.zsl")
