"""The tables of verdicts, and the marks that figures share."""

import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import seaborn as sns

from book.experiments import claims
from book.experiments.results import as_table, pack
from book.experiments.verdicts import Claim
from book.support import findings
from book.support.marks import MARKS, marks, styled
from book.support.notebooks import SOURCES
from book.support.wording import ENTRIES, link, published_gains

CLAIMS = {claim.text: claim for claim in (*claims.AOAC, *claims.SADLE)}


def test_every_claim_links_to_a_heading_of_its_page():
    assert ENTRIES.keys() == CLAIMS.keys()
    for claim in CLAIMS.values():
        page, anchor = re.search(r"\((\w+\.py)#(.+)\)$", link(claim)).groups()
        headings = re.findall(r"(?m)^# ##+ (.*)", (SOURCES / page).read_text("utf-8"))
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("text", "gains"),
    [
        ("AOAC beats SAE", [1.4, 0.9]),
        ("AOAC trains faster than RKT", [49.71 / 13.78]),
        ("SADLE leads the inductive methods of Table 2", [85.0 - 86.7, 62.2 - 61.4, 68.1 - 69.3]),
        ("Concatenating word vectors helps", [83.7 - 85.0, 63.1 - 62.2]),
        ("Latent size hardly matters", []),
    ],
)
def test_a_published_gain_is_over_the_best_rival(text, gains):
    assert list(published_gains(CLAIMS[text])) == pytest.approx(gains)


@pytest.mark.parametrize(
    ("rival", "within", "printed"),
    [
        (48, None, "**+2.0**"),
        (50.02, None, "**\N{MINUS SIGN}0.02**"),
        (48, 3, "**\N{MINUS SIGN}2.0**"),
    ],
)
def test_a_clear_gain_never_prints_as_zero_and_a_drop_prints_as_one(
    monkeypatch, rival, within, printed
):
    rows = [
        {"dataset": "CUB", "metric": "zsl", "method": m, "value": v, "classes": pack([v] * 5)}
        for m, v in (("a", 50), ("b", rival))
    ]
    monkeypatch.setattr(findings, "runs_behind", lambda _: as_table(rows, "recorded"))
    claim = Claim("a wins", {"method": "a"}, [{"method": "b"}], within=within)
    assert f"| {printed} |" in findings.conclusions([claim])


def test_a_method_keeps_its_colour_whatever_the_order_of_a_panel():
    rows = pd.DataFrame({"method": ["SAE", "mine", "AOAC"], "x": 0, "y": [1, 2, 3]})
    for part in rows, rows[::-1], rows[1:]:
        figure, axes = plt.subplots()
        options = styled(rows["method"])
        sns.lineplot(part, x="x", y="y", hue="method", style="method", ax=axes, **options)
        plt.close(figure)
        [line] = (line for line in axes.lines if list(line.get_ydata()) == [3])
        assert (line.get_color(), line.get_marker()) == MARKS["AOAC"]
    assert len({colour for colour, _ in marks(rows["method"]).values()}) == 3
