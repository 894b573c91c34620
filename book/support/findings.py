"""Verdicts for a page: in a sentence, as a table, and as a plot of their intervals."""

from collections.abc import Sequence
from functools import cache
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from book.experiments.intervals import Interval
from book.experiments.results import published, recorded, select
from book.experiments.verdicts import (
    DEPENDS,
    HOLDS,
    MARGIN,
    REVERSED,
    SAME,
    UNDECIDED,
    Claim,
    Finding,
    judge,
)
from book.support.marks import marks
from book.support.names import POOLED, benchmark_name
from book.support.prose import count, number
from book.support.reporting import benchmarks
from book.support.tables import BLANK, markdown_table, method_label
from book.support.theme import WIDTH, plain

_SIGNS = {"times": "\N{MULTIPLICATION SIGN}", "degrees": "\N{DEGREE SIGN}"}
#: Each verdict, said of one claim and of several.
_VERBS = {
    HOLDS: ("holds", "hold"),
    REVERSED: ("is reversed", "are reversed"),
    SAME: ("shows no material difference", "show no material difference"),
    DEPENDS: ("depends on the data", "depend on the data"),
    UNDECIDED: ("is undecided", "are undecided"),
}
_ANSWERS = {
    HOLDS: "**Yes.**",
    REVERSED: "**No, we find the opposite.**",
    SAME: "**No, we find no material difference.**",
    DEPENDS: "**That depends on the data.**",
    UNDECIDED: "**Our runs cannot tell.**",
}
_recorded = cache(recorded)


def runs_behind(claim: Claim) -> pd.DataFrame:
    """Return the rows, recorded on real images, of every experiment that a claim reads."""
    names = {side["experiment"] for side in (claim.ours, *claim.rivals)}
    return benchmarks(pd.concat(map(_recorded, sorted(names))))


def finding(claim: Claim) -> Finding:
    """Judge a claim by the recorded runs."""
    if found := judge(claim, runs_behind(claim)):
        return found
    raise ValueError(f"no recorded runs test the claim {claim.text!r}: run `make results`")


def answer(claim: Claim) -> str:
    """Answer the question whether a claim is true, in a sentence that gives its verdict."""
    return _ANSWERS[finding(claim).verdict]


def stated(n_claims: int, outcome: str) -> str:
    """Say that so many claims have a verdict, as in "two are reversed"."""
    one, several = _VERBS[outcome]
    return f"{count(n_claims)} {one if n_claims == 1 else several}"


def published_gains(claim: Claim) -> pd.Series:
    """Return the paper's gain over its best rival on each data set: none if it gives no figure."""
    if claim.published is None:
        return pd.Series(dtype=float)
    ours, rivals = (
        select(published(side["experiment"]), **side).groupby("dataset")["value"].max()
        for side in claim.published
    )
    return (100 * np.log(rivals / ours) if claim.unit == "times" else ours - rivals).dropna()


def extremes(claim: Claim) -> str:
    """Give the range of the benchmarks' gains, as in "+1.0 on birds to +2.0 on flowers"."""
    means = pd.Series({name: gain.mean for name, gain in finding(claim).by_benchmark.items()})
    ends = means.idxmin(), means.idxmax()
    return " to ".join(
        f"{_gain(means[end], claim)} on {plain(benchmark_name(end))}" for end in ends
    )


def overview(claims: Sequence[Claim]) -> str:
    """Tabulate claims with links to their evidence, any gains that their paper gives, and ours."""
    lines = []
    for claim in claims:
        found = finding(claim)
        ours = _pooled(claim, found)
        if found.verdict == DEPENDS:
            ours = extremes(claim) + _over(claim, found)
        line = {"Claim": f"[{claim.text}]({claim.evidence})", "Verdict": _badge(found.verdict)}
        lines.append(line | {"The paper's gain": _quoted(claim), "Our gain": ours})
    return _without_blank_columns(lines)


def conclusions(claims: Sequence[Claim]) -> str:
    """Tabulate a page's claims with their verdicts, and their gain on each benchmark."""
    lines = []
    for claim in claims:
        found = finding(claim)
        line = {
            "Claim": f'<span class="claim">{claim.text}</span>',
            "Verdict": _badge(found.verdict),
        }
        line |= {"The paper's gain": _quoted(claim), "Our gain": _pooled(claim, found)}
        for name, gain in found.by_benchmark.items():
            text, clear = _gain(gain.mean, claim), gain.low > 0 or gain.high < 0
            line[plain(benchmark_name(name).capitalize())] = f"**{text}**" if clear else text
        lines.append(line)
    note = (
        "Our gain is the recorded mean over the benchmarks, with its 95% interval. Bold marks a "
        "gain that is clearly not zero. See [how we judge a claim](verdicts.py#the-rule)."
    )
    if any(len(claim.rivals) > 1 for claim in claims):
        note += " A row's gains are all against the rival that it names."
    return f"{_without_blank_columns(lines)}\n\n<small>{note}</small>"


def _without_blank_columns(lines: list[dict[str, str]]) -> str:
    table = pd.DataFrame(lines).fillna(BLANK)
    return markdown_table(table.loc[:, (table != BLANK).any()])


def _badge(outcome: str) -> str:
    return f'<span class="verdict {outcome.replace(" ", "-")}">{outcome}</span>'


def _quoted(claim: Claim) -> str:
    gains = published_gains(claim)
    return (
        " to ".join(dict.fromkeys(_gain(end, claim) for end in gains.agg(["min", "max"]).dropna()))
        or BLANK
    )


def _pooled(claim: Claim, found: Finding) -> str:
    mean, low, high = (_gain(value, claim) for value in found.overall)
    says_nothing = claim.unit == "points" and found.overall.high - found.overall.low > 100
    ends = "too few runs for an interval" if says_nothing else f"{low}&nbsp;to&nbsp;{high}"
    return f"{mean} ({ends}){_over(claim, found)}"


def _over(claim: Claim, found: Finding) -> str:
    """Name the rival that decides a claim, if there are several."""
    if len(claim.rivals) == 1:
        return ""
    if "method" in found.rival:
        return f", against {method_label(found.rival['method'])}"
    return f", for size {claim.ours['x']} against {found.rival['x']}"


def _gain(value: float, claim: Claim) -> str:
    """Write a gain, with the digits to show the sign of a small one."""
    if claim.unit == "times":
        ratio = np.exp(value / 100)
        return number(ratio, ".0f" if ratio >= 10 else "#.2g") + _SIGNS["times"]
    return number(value, "+.2f" if abs(value) < 0.095 else "+.1f") + _SIGNS.get(claim.unit, "")


def gains_plot(claims: Sequence[Claim], rows: pd.DataFrame | None = None) -> Figure:
    """Draw each claim's gain in points, with its 95% interval on each benchmark and on all.

    By default the rows are those recorded on real images.
    """
    findings = [finding(claim) if rows is None else judge(claim, rows) for claim in claims]
    gains: dict[str, dict[int, Interval]] = {}
    for place, found in enumerate(findings):
        for name, gain in found.by_benchmark.items() if found else ():
            gains.setdefault(benchmark_name(name), {})[place] = gain
    if len(gains) > 1:
        gains[POOLED] = {place: found.overall for place, found in enumerate(findings) if found}
    figure, axes = plt.subplots(figsize=(WIDTH, 1.6 + 0.6 * len(claims)))
    for order, (name, (colour, marker)) in enumerate(marks(gains).items()):
        mean, low, high = np.array(list(gains[name].values())).T
        y = np.array(list(gains[name])) + 0.7 * ((order + 0.5) / len(gains) - 0.5)
        reach = [mean - low, high - mean]
        axes.errorbar(mean, y, xerr=reach, label=name, color=colour, marker=marker, ms=4, ls="")
    axes.axvspan(-MARGIN, MARGIN, color="0.88", zorder=0)
    axes.axvline(0, color="0.2", linewidth=1)
    names = [
        claim.text + (_over(claim, found) if found else "")
        for claim, found in zip(claims, findings, strict=True)
    ]
    axes.set_yticks(range(len(claims)), [fill(name, 24) for name in names], fontsize=9)
    axes.set(ylim=(len(claims) - 0.5, -0.5), xlabel="Gain (points)")
    axes.grid(False, axis="y")
    if gains:
        figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return figure
