"""The tables of verdicts, and the marks that figures share."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from book.experiments import claims
from book.experiments.results import as_table
from book.experiments.verdicts import Claim
from book.support import findings
from book.support.marks import MARKS, marks, styled
from book.support.notebooks import SOURCES

CLAIMS = {claim.text: claim for claim in (*claims.AOAC, *claims.SADLE)}


def test_every_claim_links_to_a_heading_of_its_page():
    for claim in CLAIMS.values():
        page, anchor = claim.evidence.split("#")
        headings = re.findall(r"(?m)^# ##+ (.*)", (SOURCES / page).read_text("utf-8"))
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("text", "gains"),
    [
        ("AOAC is more accurate than SAE", [1.4, 0.9]),
        ("AOAC trains faster than RKT", [100 * np.log(49.71 / 13.78)]),
        ("SADLE is the most accurate with attributes", [85.0 - 86.7, 62.2 - 61.4, 68.1 - 69.3]),
        ("Appending word vectors to attributes raises accuracy", [83.7 - 85.0, 63.1 - 62.2]),
        ("The latent size hardly changes accuracy", []),
    ],
)
def test_a_published_gain_is_over_the_best_rival(text, gains):
    assert list(findings.published_gains(CLAIMS[text])) == pytest.approx(gains)


@pytest.mark.parametrize(
    ("rival", "unit", "printed"),
    [(48, "points", "+2.0"), (50.02, "points", "\N{MINUS SIGN}0.02"), (20, "times", "2.5×")],
)
def test_a_clear_gain_is_bold_and_never_prints_as_zero(monkeypatch, rival, unit, printed):
    rows = [
        {"dataset": "CUB", "metric": "zsl", "method": method, "value": value, "seed": seed}
        for method, value in (("a", 50), ("b", rival))
        for seed in range(3)
    ]
    monkeypatch.setattr(findings, "runs_behind", lambda _: as_table(rows, "recorded"))
    claim = Claim("a wins", {"method": "a"}, [{"method": "b"}], unit=unit)
    assert f"| **{printed}** |" in findings.conclusions([claim])


def test_only_recorded_runs_on_real_images_give_a_verdict(monkeypatch):
    rows = [{"dataset": "glyphs", "metric": "zsl", "method": m, "value": 1} for m in "ab"]
    monkeypatch.setattr(findings, "_recorded", lambda _: as_table(rows, "recorded"))
    claim = Claim("", {"experiment": "", "method": "a"}, [{"experiment": "", "method": "b"}])
    with pytest.raises(ValueError, match="no recorded runs"):
        findings.finding(claim)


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
