"""Sentences, tables and checks that the results pages compute from their rows."""

import pandas as pd

from book.experiments.lab import Lab
from book.experiments.results import provenance, select
from book.support.names import data_name
from book.support.prose import count
from book.support.theme import label, plain


def sources(lab: Lab, *experiments: str) -> str:
    """Say, in a folded note, where a page's live and recorded numbers come from."""
    size = "at full size" if lab.full else "at reduced size, with one seed"
    live = f"**Live** numbers come from this build ({label(lab.data())}), {size}."
    runs = pd.concat([provenance(name) for name in experiments])
    if runs.empty:
        return f"{live} Nothing is **recorded** yet: run `make results`."
    return (
        f"```{{dropdown}} Where these numbers come from\n{live} **Recorded** numbers are ours too, "
        "from `make results`, on other features than the papers'. **Published** numbers are quoted "
        "from the papers. A live column is left out where it repeats a recorded one. "
        f"Recorded on: {plain('; '.join(runs['hardware'].unique()))}.\n```"
    )


def benchmarks(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows recorded on real images."""
    return rows[(rows["kind"] == "recorded") & (rows["dataset"] != "glyphs")]


def quotable(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the rows that an answer quotes: those recorded on real images, or else the live ones."""
    return benchmarks(rows) if len(benchmarks(rows)) else select(rows, kind="live")


def basis(rows: pd.DataFrame) -> str:
    """Say where one kind of rows comes from, as "**recorded** on four feature sets"."""
    [kind] = rows["kind"].unique()
    sets = [data_name(*pair) for pair, _ in rows.groupby(["dataset", "features"])]
    return f"**{kind}** on {plain(sets[0]) if len(sets) == 1 else count(len(sets), 'feature set')}"


def headed(rows: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Keep the metrics in ``names``, in that order, under their headings."""
    parts = [select(rows, metric=metric).assign(metric=name) for metric, name in names.items()]
    return pd.concat(parts)


def chance(rows: pd.DataFrame) -> pd.Series:
    """Return the accuracy of guessing for each row, from its number of per-class values."""
    return 100 / rows["classes"].str.split().map(len)


def check_above_chance(lab: Lab, rows: pd.DataFrame) -> None:
    """Fail unless every live run in ``rows`` is far better than guessing."""
    guessing = 100 / len(lab.data().unseen_classes)
    needed = min(2 * guessing, (100 + 3 * guessing) / 4)
    accuracies = select(rows, kind="live", metric="zsl")["value"]
    if accuracies.empty or accuracies.min() < needed:
        raise AssertionError(f"live accuracies {accuracies.tolist()} should exceed {needed:.1f}")
