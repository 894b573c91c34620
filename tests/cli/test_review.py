"""The report in a real browser: predict, correct, reload, download the labels, and fit again."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from zsl.app.folders import NO_CLASS

playwright = pytest.importorskip("playwright.sync_api")

#: A new class that its traits describe wrongly. Its name needs quotes and a guard in CSV.
ODD = '=tern, "odd" <b>'
NAMES = [ODD, *(f"gull {letter}" for letter in "abcdefghijklm")]
IDS = ["-1,é.png", "@2\rb.png", *(f"{number}.png" for number in range(3, 85))]
TRUTH = pd.Series(np.repeat(NAMES, 6), IDS)
PREDICT = "predict model.zsl batch.parquet --pictures pictures --report"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        program = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(program).exists():
            pytest.skip("Chromium is not installed")
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    rng, y = np.random.default_rng(0), np.repeat(range(14), 6)
    table = pd.DataFrame(rng.normal(size=(14, 3)), pd.Index(NAMES, name="class"), [*"uvw"])
    means = table.to_numpy() @ rng.normal(size=(3, 12))
    means[0] = means[5] + rng.normal(size=12)
    known, batch, fresh = (
        pd.DataFrame(means[y] + rng.normal(0, 0.4, (84, 12))).add_prefix("f") for _ in range(3)
    )
    table.to_csv("classes.csv")
    known.assign(id=[f"k{n}" for n in range(84)], label=TRUTH.values)[y > 2].to_parquet(
        "known.parquet", index=False
    )
    batch.assign(id=IDS).to_parquet("batch.parquet")
    fresh.to_parquet("fresh.parquet")
    Path("pictures").mkdir()
    for name in IDS:
        Image.new("RGB", (500, 400), "teal").save(Path("pictures", name))
    run("fit known.parquet --classes classes.csv -o model.zsl")
    run(f"{PREDICT} report.html")


@pytest.fixture
def page(browser):
    """Open the report at a phone's width. It must raise no error, and ask for no other file."""
    context, faults = browser.new_context(viewport={"width": 360, "height": 740}), []
    page = context.new_page()
    page.on("pageerror", lambda fault: faults.append(fault))
    page.on("console", lambda line: faults.append(line.text))
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or faults.append(r.url),
    )
    page.goto(Path("report.html").resolve().as_uri())
    yield page
    context.close()
    assert not faults


def download(page):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as("labels.csv")
    return pd.read_csv("labels.csv", keep_default_na=False, index_col="id")["label"]


def shown(page):
    return page.locator("main article:visible")


def test_corrections_survive_a_reload_and_improve_the_refitted_model(page, run):
    def n_found(model):
        found = pd.read_csv(io.StringIO(run(f"predict {model} fresh.parquet").out))
        return found["prediction"][:6].eq(f"'{ODD}").sum()

    page.select_option("#filter", "all")
    page.click("#more")
    for name in ["-1,é.png", "b.png", "3.png", "4.png", "5.png"]:
        card = page.locator("main article", has=page.get_by_text(name, exact=name != "b.png"))
        card.get_by_text("Other…").click()
        page.keyboard.type("ODD")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
    page.locator("main article", has_text="84.png").get_by_text("None of these").click()
    page.reload()
    labels = download(page)
    assert labels.to_dict() == {
        **dict.fromkeys(["'-1,é.png", "'@2\rb.png", "3.png", "4.png", "5.png"], f"'{ODD}"),
        "84.png": NO_CLASS,
    }
    command = page.inner_text("#refit pre").removeprefix("zsl ")
    run(command.replace("KNOWN", "known.parquet").replace("CLASSES", "classes.csv"))
    assert n_found("model.zsl") <= 1 and n_found("refitted.zsl") >= 5


def test_keys_label_the_marked_picture_and_move_on(page):
    page.select_option("#filter", "all")
    cards = [shown(page).nth(n) for n in range(3)]
    cards[0].focus()
    for key in "1", "2", "0", "1", "ArrowLeft", "Backspace", "Enter":
        page.keyboard.press(key)
    assert page.inner_text("#place") == "4 of 84"
    assert page.locator("dialog img").bounding_box()["width"] > 300
    page.click("#close")
    expected = [
        cards[0].locator("h2 bdi").inner_text(),
        cards[1].locator(".second").inner_text(),
        NO_CLASS,
    ]
    assert sorted(download(page).str.removeprefix("'")) == sorted(expected)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_filters_show_what_they_name(page, run):
    pd.read_parquet("batch.parquet").assign(label=TRUTH.values).to_parquet("batch.parquet")
    found = pd.read_csv(io.StringIO(run(f"{PREDICT} report.html").out))
    page.reload()
    is_wrong = found["prediction"].str.removeprefix("'") != TRUTH.values
    is_doubtful = found["probability"] < 0.8
    is_unlisted = found.filter(["unfamiliar", "unlisted"]).any(axis=1)
    assert shown(page).count() == (is_wrong | is_doubtful | is_unlisted).sum() < 60
    for name, marks in {
        "wrong": is_wrong,
        "doubtful": is_doubtful,
        "unlisted": is_unlisted,
    }.items():
        page.select_option("#filter", name)
        assert shown(page).count() == marks.sum()
    page.select_option("#class", "gull e")
    assert (
        shown(page).count() == (found["prediction"].eq("gull e") | (TRUTH.values == "gull e")).sum()
    )


def test_labels_stay_with_their_own_report_and_pictures(page, run):
    page.keyboard.press("1")
    run(f"{PREDICT} report.html --transductive")
    page.reload()
    assert len(download(page)) == 1
    run(f"{PREDICT} second.html")
    pd.read_parquet("fresh.parquet").assign(id=IDS).to_parquet("batch.parquet")
    run(f"{PREDICT} report.html")
    for name in "report.html", "second.html":
        page.goto(Path(name).resolve().as_uri())
        assert page.is_disabled("#download")
