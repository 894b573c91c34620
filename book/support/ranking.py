"""Rank the methods of a comparison, and say how sure the lead is."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from book.experiments.results import ORIGIN, benchmark_of, by_origin, per_class, select
from book.experiments.verdicts import Claim, judge
from book.support.findings import gains_plot
from book.support.names import benchmark_name
from book.support.prose import count, listed, number, share
from book.support.tables import BLANK, method_label
from book.support.theme import plain

MEAN = "mean"
WEIGHTED = "The mean weighs each benchmark by its number of test classes. The best is in bold."


def _by_set(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    return by_origin(select(rows, metric=metric)).pivot_table("value", "method", ORIGIN, sort=False)


def by_benchmark(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Average each benchmark's feature sets, and then the benchmarks by their tested classes."""
    sets = _by_set(rows, metric).T
    names = sets.index.get_level_values("dataset").map(benchmark_of)
    table = sets.groupby(names, sort=False).agg(lambda values: values.mean(skipna=False)).T
    tested = select(rows, metric="zsl")
    sizes = {benchmark_of(d): per_class(part[:1]).size for d, part in tested.groupby("dataset")}
    table[MEAN] = np.average(table, axis=1, weights=[sizes[name] for name in table])
    return table.rename(columns=benchmark_name).rename_axis(columns=None)


def ranking(rows: pd.DataFrame, metric: str) -> list[str]:
    """Order methods by their mean over the benchmarks. Any that lack a feature set come last."""
    return list(by_benchmark(rows, metric)[MEAN].sort_values(ascending=False, kind="stable").index)


def ranked(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return `by_benchmark` as text for a table, with the best method first."""
    table = by_benchmark(rows, metric).reindex(ranking(rows, metric))
    return table.map(number, na_action="ignore").fillna(BLANK).rename(index=method_label)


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
    figure.set_figheight(1.5 + 0.42 * len(claims))
    figure.axes[0].set_xlabel(f"Lead of {method_label(leader)} (points)")
    return figure


def firsts(rows: pd.DataFrame, leader: str, metric: str) -> str:
    """Count the feature sets on which ``leader`` is first, as in "both feature sets"."""
    sets = _by_set(rows, metric)
    return share((sets.idxmax() == leader).sum(), sets.shape[1], "feature set")


def winners(rows: pd.DataFrame, metric: str) -> str:
    """Name each benchmark's best method, as in "SAE on birds and flowers, and RKT on animals"."""
    best = by_benchmark(rows, metric).drop(columns=MEAN).idxmax()
    *others, last = (
        f"{plain(method_label(method))} on {listed(map(plain, won.index))}"
        for method, won in best.groupby(best, sort=False)
    )
    return f"{', '.join(others)}, and {last}" if others else last


def lead(rows: pd.DataFrame, leader: str, metric: str) -> str:
    """Say which rivals are within the noise of ``leader``, with all test classes pooled."""
    findings = {claim.text: judge(claim, rows) for claim in _contrasts(rows, leader, metric)}
    close = [plain(name) for name, found in findings.items() if found and found.overall.low <= 0]
    others = count(len(close), "rival") if len(close) > 4 else listed(close)
    if close:
        return f"its lead over {others} is within the noise"
    return "it clearly leads every rival"
