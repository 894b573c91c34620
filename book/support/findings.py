"""Verdicts for a page: in a sentence, as a table, and as a plot of their intervals."""

from collections.abc import Sequence
from textwrap import fill

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from book.experiments.results import ORIGIN, by_origin, recorded, select
from book.experiments.verdicts import (
    AGAINST,
    FAILS,
    FOR,
    HOLDS,
    SAME,
    UNDECIDED,
    Claim,
    judge,
    tally,
    verdict,
)
from book.support.marks import marks
from book.support.names import data_name
from book.support.prose import number
from book.support.tables import BLANK, markdown_table, without_repeats
from book.support.theme import WIDTH, plain
from book.support.wording import link, published_gains, worded

_BOLD = "Those in bold are larger than their noise, by [the rule](verdicts.py#the-rule)."
_SIGNS = {"times": "\N{MULTIPLICATION SIGN}", "degrees": "\N{DEGREE SIGN}"}
_PREDICATES = {
    HOLDS: "holds",
    FAILS: "does not hold",
    SAME: "ends in a tie",
    UNDECIDED: "is undecided",
}


def runs_behind(claims: Sequence[Claim]) -> pd.DataFrame:
    """Return the recorded rows of every experiment that the claims read."""
    names = {side["experiment"] for claim in claims for side in (claim.ours, *claim.rivals)}
    return pd.concat(map(recorded, sorted(names)))


def badge(outcome: str) -> str:
    """Return a verdict as HTML, in its own colour."""
    return f'<span class="verdict {outcome.replace(" ", "-")}">{outcome}</span>'


def verdict_on(claim: Claim) -> str:
    """Return a claim's recorded verdict."""
    return tally([claim], runs_behind([claim]))["verdict"].item()


def stands(claim: Claim) -> str:
    """Finish the sentence "The claim ..." with its recorded verdict, in bold."""
    return f"**{_PREDICATES[verdict_on(claim)]}**"


def mean_gains(claim: Claim) -> pd.Series:
    """Return a claim's recorded gain on each feature set."""
    found = judge([claim], runs_behind([claim])).query("counts")
    return pd.Series([gain.mean for gain in found["gain"]], dtype=float)


def conclusions(claims: Sequence[Claim]) -> str:
    """Tabulate a page's claims with their verdicts and their gain on each feature set."""
    table = _judged(claims)
    table.insert(0, "Claim", list(map(worded, claims)))
    return f"{markdown_table(table)}\n\n<small>Recorded gains. {_BOLD}</small>"


def overview(claims: Sequence[Claim]) -> str:
    """Tabulate claims with links to their evidence, any gains that their paper gives, and ours."""
    judged = _judged(claims)
    table = pd.DataFrame({"Claim": list(map(link, claims)), "Verdict": judged.pop("Verdict")})
    quoted = [", ".join(_gain(gain, c) for gain in published_gains(c)) or BLANK for c in claims]
    if set(quoted) != {BLANK}:
        table["Published gain"] = quoted
    table["Our gain"] = [", ".join(gains) for gains in judged.to_numpy()]
    order = f"Our gains are recorded, in this order: {'; '.join(judged)}."
    return f"{markdown_table(table)}\n\n<small>{order} {_BOLD}</small>"


def _judged(claims: Sequence[Claim]) -> pd.DataFrame:
    """Return each claim's verdict, and its gain on each feature set, as Markdown."""
    found = by_origin(judge(claims, runs_behind(claims)).query("counts"))
    found["name"] = list(map(plain, map(data_name, found["dataset"], found["features"])))
    lines = []
    for claim in claims:
        rows = select(found, claim=claim.text)
        line = {"Verdict": badge(verdict(list(rows["vote"])))}
        for name, gain, vote in rows[["name", "gain", "vote"]].to_numpy():
            # Under a claim of no difference, a reader expects the change from the reference.
            text = _gain(-gain.mean if claim.within else gain.mean, claim, vote in (FOR, AGAINST))
            line[name] = f"**{text}**" if vote in (FOR, AGAINST) else text
        lines.append(line)
    return pd.DataFrame(lines, columns=["Verdict", *found["name"].unique()]).fillna(BLANK)


def _gain(value: float, claim: Claim, clear: bool = False) -> str:
    """Write a gain. One that is ``clear`` of zero gets the digits to show it."""
    style = "+.1g" if clear and abs(value) < 0.05 else "+.1f"
    if claim.unit == "times":
        style = ".0f" if value >= 10 else ".2g"
    return number(value, style) + _SIGNS.get(claim.unit, "")


def gains_plot(claims: Sequence[Claim], rows: pd.DataFrame | None = None) -> Figure:
    """Draw each claim's paired gain and 95% interval on each feature set. Claims share a unit.

    By default the rows are those recorded on benchmarks.
    """
    [unit] = {claim.unit for claim in claims}
    found = judge(claims, runs_behind(claims) if rows is None else without_repeats(rows))
    found = found.query("counts") if rows is None else found
    sets = list(found.groupby(ORIGIN, sort=False))
    figure, axes = plt.subplots(figsize=(WIDTH, 1.6 + 0.6 * len(claims)))
    places = {claim.text: place for place, claim in enumerate(claims)}
    names = [data_name(d, f) + (" (live)" if kind == "live" else "") for (d, kind, f), _ in sets]
    for place, (name, (colour, marker)) in enumerate(marks(names).items()):
        _, part = sets[place]
        mean, low, high = pd.DataFrame(list(part["gain"])).to_numpy().T
        y = part["claim"].map(places) + 0.7 * ((place + 0.5) / len(sets) - 0.5)
        reach = [mean - low, high - mean]
        axes.errorbar(mean, y, xerr=reach, label=name, color=colour, marker=marker, ms=4, ls="")
    axes.axvline(1 if unit == "times" else 0, color="0.2", linewidth=1)
    axes.set_yticks(range(len(claims)), [fill(worded(claim), 22) for claim in claims], fontsize=9)
    axes.set(ylim=(len(claims) - 0.5, -0.5), xlabel=f"Gain ({unit})")
    axes.grid(False, axis="y")
    if unit == "times":
        axes.set(xscale="log", xlabel="Times as fast")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    if sets:
        figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure
