"""Rank the methods of a comparison, and say how sure the lead is."""

import pandas as pd
from matplotlib.figure import Figure

from book.experiments.results import ORIGIN, select
from book.experiments.verdicts import FOR, Claim, judge
from book.support.findings import gains_plot
from book.support.prose import share
from book.support.tables import method_label


def _means(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    return select(rows, metric=metric).pivot_table("value", "method", ORIGIN)


def ranking(rows: pd.DataFrame, metric: str) -> list[str]:
    """Order methods by their mean over the feature sets. Any that lack a set come last."""
    means = _means(rows, metric)
    merit = pd.DataFrame({"sets": means.count(axis=1), "mean": means.mean(axis=1)})
    return list(merit.sort_values(["sets", "mean"], ascending=False).index)


def in_order(rows: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """Put the rows of these methods first, in this order."""
    places = {method: place for place, method in enumerate(methods)}
    return rows.sort_values("method", key=lambda names: names.map(places), kind="stable")


def _contrasts(rows: pd.DataFrame, leader: str, metric: str) -> list[Claim]:
    rivals = [method for method in ranking(rows, metric) if method != leader]
    return [
        Claim(method_label(rival), {"method": leader}, [{"method": rival}], metric)
        for rival in rivals
    ]


def leads_plot(rows: pd.DataFrame, leader: str, metric: str) -> Figure:
    """Draw the paired lead of one method over each other, with its 95% interval."""
    claims = _contrasts(rows, leader, metric)
    figure = gains_plot(claims, rows)
    figure.set_figheight(1.5 + 0.34 * len(claims))
    figure.axes[0].set_xlabel(f"Lead of {method_label(leader)} (points)")
    return figure


def lead(rows: pd.DataFrame, leader: str, metric: str) -> str:
    """Say on how many feature sets ``leader`` is first, and on how many that is beyond noise."""
    found = judge(_contrasts(rows, leader, metric), rows)
    found = found.assign(
        first=[gain.mean > 0 for gain in found["gain"]], clear=found["vote"] == FOR
    )
    sets = found.groupby(ORIGIN)[["first", "clear"]].all()
    first, clear = (share(n, len(sets), "feature set") for n in sets.sum())
    return f"comes first on {first}, and its lead is larger than the noise on {clear}"
