"""What `zsl.compare` returns: every run, paired differences, and their tables."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from zsl.comparison import intervals
from zsl.comparison.intervals import Groups, Interval
from zsl.comparison.runs import Run
from zsl.disk.atomic import MARK, atomic, check_suffix
from zsl.disk.cell_text import csv_text
from zsl.methods import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEADINGS = {"zsl": "ZSL", "seen": "S", "unseen": "U", "harmonic": "H"}
SUFFIXES = (".csv", ".tex", ".png", ".svg", ".pdf")
_COLUMNS = [
    *("dataset", "features", "split", "semantics", "method", "seed"),
    *("zsl", "seen", "unseen", "harmonic", "per_image", "seconds", "trials"),
    *("transductive", "settings", "fingerprint", "versions", "error"),
]


def check_label(against: str | None, labels: list[str]) -> None:
    """Refuse a method that is not among those compared."""
    if against not in (None, *labels):
        raise ValueError(f"no method is labelled {against!r}; choose from {', '.join(labels)}")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Accuracies in per cent, averaged over classes. Printing it gives a summary.

    A method that failed in any run on a data set is left out of that data set's statistics.

    Attributes
    ----------
    table : DataFrame
        A row for each data set, split, method and seed: the accuracies of an `Evaluation`, the
        ``seconds`` to tune, refit and score, the number of ``trials``, the chosen ``settings``,
        their provenance, and any ``error``.
    """

    table: pd.DataFrame
    _per_class: dict[tuple[str, str], dict[str, Groups]]  # by (data set, metric), then by method
    _against: str | None = None

    @classmethod
    def of(cls, runs: list[Run], against: str | None = None) -> Self:
        rows = pd.DataFrame([{"error": ""} | run for run in runs], columns=[*_COLUMNS, "classes"])
        per_class: dict[tuple[str, str], dict[str, Groups]] = {}
        for (name, method), own in rows.groupby(["dataset", "method"], sort=False):
            per_class.setdefault((name, "zsl"), {})
            if own["classes"].isna().any():
                continue
            zsl, *sides = np.stack(own["classes"], axis=1)
            group = intervals.pooled if own["split"].nunique() > 1 else intervals.one_split
            per_class[name, "zsl"][method] = group(zsl)
            if own["harmonic"].notna().all():
                per_class.setdefault((name, "harmonic"), {})[method] = group(*sides)
        table = rows[_COLUMNS].astype(dict.fromkeys([*HEADINGS, "per_image"], float))
        return cls(table, per_class, against)

    def paired(self, against: str | None = None) -> pd.DataFrame:
        """Subtract methods class by class and run by run, for ZSL accuracy and for H.

        Intervals and p-values have Bonferroni's correction for the pairs of one data set and
        metric: with 95% confidence, those intervals all hold at once.

        Parameters
        ----------
        against : str, optional
            Compare only this method with each other one, which gives narrower intervals. Choose it
            before you see the results. The default is that of `zsl.compare`; without one, all
            pairs are compared, the better method first.

        Returns
        -------
        DataFrame
            ``dataset``, ``metric``, ``method``, ``rival``, and the method's ``gain`` in points
            with its ``low``, ``high`` and ``p``. Those three are NaN if there are too few
            test classes or seeds for a test.
        """
        check_label(against := against or self._against, list(self.table["method"].unique()))
        seeded = self.table["method"][['"random_state"' in str(s) for s in self.table["settings"]]]
        rows = []
        for place, methods in self._per_class.items():
            pairs = list(combinations(self._ranking(*place), 2))
            if against is not None:
                pairs = [(against, m) for m in methods if m != against and against in methods]
            for first, second in pairs:
                gain = intervals.differences(methods[first], methods[second])
                mean, *test = intervals.paired_test(gain, len(pairs))
                # One run cannot show how much a method's own randomness matters.
                is_chance = len(gain[0]) == 1 and seeded.isin([first, second]).any()
                rows.append((*place, first, second, mean, *([np.nan] * 3 if is_chance else test)))
        columns = ["dataset", "metric", "method", "rival", "gain", "low", "high", "p"]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> pd.DataFrame:
        """Return a row for each method, with the mean and deviation of ZSL, S, U and H as text."""
        runs = dict(iter(self.table.groupby(["dataset", "method"])))
        methods = self.table["method"].unique()
        columns = {
            (name, HEADINGS[shown]): [
                intervals.spread(runs[name, method][shown]) if method in scored else "failed"
                for method in methods
            ]
            for (name, metric), scored in self._per_class.items()
            for shown in (["zsl"] if metric == "zsl" else ["seen", "unseen", metric])
        }
        return pd.DataFrame(columns, [self._printed(method) for method in methods])

    def to_csv(self) -> str:
        """Return `table` as CSV."""
        return csv_text(self.table)

    def to_latex(self) -> str:
        """Return `summary` as LaTeX that needs the booktabs package, and fits the page."""
        from zsl.comparison.latex import cell, to_latex

        cells = self.summary().map(cell)
        for (name, metric), leads in self._leads().items():
            means = self._ranking(name, metric)
            for method, standing in intervals.standings(leads).items():
                place = self._printed(method), (name, HEADINGS[metric])
                is_best = means[method] == max(means.values())
                style = "textbf" if is_best else "underline" if standing == "level" else ""
                cells.loc[place] = rf"\{style}{{{cells.loc[place]}}}" if style else cells.loc[place]
        parts = (cells[[name]].rename(index=cell, columns=cell) for name in cells.columns.unique(0))
        note = (
            f"{self._describe()} Bold is best. Underlined results cannot be told from "
            f"{self._against or 'it'} by a paired test (5%, Bonferroni-corrected in each column)."
        )
        blocks = ((part.style, "l" + "r" * part.shape[1]) for part in parts)
        return f"% {MARK}\n{to_latex(blocks, note)}"

    def plot(self) -> "Figure":
        """Draw each method's mean, with the paired interval of its distance from the best."""
        from zsl.comparison.plots import plot_leads

        panels = {}
        for (name, metric), leads in self._leads().items():
            means = self._ranking(name, metric)
            mean = means.get(self._against or next(iter(means), ""), np.nan)
            panels[name, HEADINGS[metric]] = mean, {self._printed(m): leads[m] for m in leads}
        return plot_leads(list(self.summary().index), panels, self._against or "the best")

    def save(self, path: str | Path) -> None:
        """Write `to_csv`, `to_latex` or `plot`.

        Parameters
        ----------
        path : path
            Its suffix chooses the format, among csv, tex, png, svg and pdf.
        """
        suffix = check_suffix(Path(path), SUFFIXES)
        with atomic(path) as draft:
            if suffix in (".csv", ".tex"):
                draft.write_text(self.to_csv() if suffix == ".csv" else self.to_latex(), "utf-8")
            else:
                self.plot().savefig(draft, dpi=150, metadata={"Creator": MARK})

    def __repr__(self) -> str:
        blocks = [self._describe()]
        summary, leads = self.summary(), self._leads()
        for name, runs in self.table.groupby("dataset", sort=False):
            seconds = runs.groupby("method", sort=False)["seconds"].mean()
            body = summary[name].copy()
            for metric in (metric for metric in HEADINGS if (name, metric) in leads):
                behind = {m: lead.text() for m, lead in leads[name, metric].items() if any(lead)}
                title = f"{HEADINGS[metric]} behind {self._against or 'best'}"
                place = body.columns.get_loc(HEADINGS[metric]) + 1
                body.insert(place, title, [behind.get(m, "") for m in seconds.index])
            body["seconds"] = seconds.to_numpy()
            split = "{split} split" if runs["split"].nunique() == 1 else "repeated splits"
            origin = ("{features} features, {semantics}, " + split).format(**runs.iloc[0])
            text = body.to_string(na_rep="", float_format="{:.2f}".format)
            blocks.append(f"{name}: {origin}\n{text}")
        blocks.append("Brackets are paired 95% intervals, Bonferroni-corrected in each column.")
        return "\n\n".join(blocks)

    def _ranking(self, name: str, metric: str) -> dict[str, float]:
        """Return each method's mean, best first."""
        methods = self._per_class[name, metric]
        means = {method: sum(part.mean() for part in parts) for method, parts in methods.items()}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    def _leads(self) -> dict[tuple[str, str], dict[str, Interval]]:
        """Return the lead of the best or the chosen method over each, by data set and metric."""
        gains = {tuple(row[:4]): Interval(*row[4:7]) for row in self.paired().to_numpy()}
        leads, unknown = {}, Interval(np.nan, np.nan, np.nan)
        for place in self._per_class:
            order = list(self._ranking(*place))
            first = self._against or next(iter(order), "")
            gains[*place, first, first] = Interval(0, 0, 0)
            leads[place] = {method: gains.get((*place, first, method), unknown) for method in order}
        return leads

    def _printed(self, method: str) -> str:
        runs = self.table[self.table["method"] == method]
        name = METHODS.get(method, method)
        name = method if name in self.table["method"].array else name
        return name + (" (transductive)" if runs["transductive"].eq(True).any() else "")

    def _describe(self) -> str:
        n_seeds, n_splits = self.table.groupby("dataset")[["seed", "split"]].nunique().max()
        validation = self.table["split"].str.endswith("-validation").all()
        tuning = "tuned on held-out seen classes" if self.table["trials"].any() else "untuned"
        runs = f"{n_splits} class splits" if n_splits > 1 else f"{n_seeds} seeds"
        runs = "one seed" if n_seeds == n_splits == 1 else f"mean and deviation over {runs}"
        classes = " on validation classes" if validation else ""
        text = f"Per-class accuracy (%){classes}, {tuning}; {runs}."
        caveat = " Nothing can be tested where a pair has too few test classes or seeds."
        return text + (caveat if self.paired()["p"].isna().any() else "")
