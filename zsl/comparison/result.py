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
from zsl.disk.atomic import atomic
from zsl.disk.cell_text import csv_text
from zsl.disk.outputs import MARK
from zsl.methods import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HEADINGS = {"zsl": "ZSL", "harmonic": "H"}
SUFFIXES = (".csv", ".tex", ".png", ".svg", ".pdf")
_COLUMNS = [
    *("dataset", "features", "split", "semantics", "method", "seed"),
    *("zsl", "seen", "unseen", "harmonic", "per_image", "seconds", "trials"),
    *("transductive", "settings", "fingerprint", "versions", "error"),
]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Accuracies in per cent, averaged over classes. Printing it gives a summary.

    A method that failed on any seed of a data set is left out of that data set's statistics.

    Attributes
    ----------
    table : DataFrame
        A row for each data set, method and seed: the accuracies of an `Evaluation`, the
        ``seconds`` to tune, refit and score, the number of ``trials``, the chosen ``settings``,
        their provenance, and any ``error``.
    """

    table: pd.DataFrame
    _per_class: dict[tuple[str, str], dict[str, Groups]]  # by (data set, metric), then by method

    @classmethod
    def of(cls, runs: list[Run]) -> Self:
        rows = pd.DataFrame([{"error": ""} | run for run in runs], columns=[*_COLUMNS, "classes"])
        per_class: dict[tuple[str, str], dict[str, Groups]] = {}
        for (name, method), own in rows.groupby(["dataset", "method"], sort=False):
            per_class.setdefault((name, "zsl"), {})
            if own["classes"].notna().all():
                sides = {k: np.stack(v) for k, v in pd.DataFrame(list(own["classes"])).items()}
                per_class[name, "zsl"][method] = [sides.pop("zsl")]
                if sides:
                    groups = intervals.harmonic_groups(**sides)
                    per_class.setdefault((name, "harmonic"), {})[method] = groups
        return cls(rows[_COLUMNS].astype(dict.fromkeys(_COLUMNS[6:11], float)), per_class)

    def paired(self, against: str | None = None) -> pd.DataFrame:
        """Subtract methods class by class and seed by seed, for ZSL accuracy and for H.

        Intervals and p-values have Bonferroni's correction for the pairs of one data set and
        metric: with 95% confidence, those intervals all hold at once.

        Parameters
        ----------
        against : str, optional
            Compare only this method with each other one, which gives narrower intervals. Choose it
            before you see the results. By default all pairs are compared, the better one first.

        Returns
        -------
        DataFrame
            ``dataset``, ``metric``, ``method``, ``rival``, and the method's ``gain`` in points
            with its ``low``, ``high`` and ``p``.
        """
        if against not in (None, *(known := list(self.table["method"].unique()))):
            raise ValueError(f"no method is labelled {against!r}; choose from {', '.join(known)}")
        rows = []
        for place, methods in self._per_class.items():
            pairs = list(combinations(self._ranking(*place), 2))
            if against is not None:
                pairs = [(against, m) for m in methods if m != against and against in methods]
            for first, second in pairs:
                gain = intervals.differences(methods[first], methods[second])
                ends, p = intervals.interval(gain, len(pairs)), intervals.p_value(gain, len(pairs))
                rows.append((*place, first, second, *ends, p))
        columns = ["dataset", "metric", "method", "rival", "gain", "low", "high", "p"]
        return pd.DataFrame(rows, columns=columns)

    def summary(self) -> pd.DataFrame:
        """Return a row for each method, with its mean and deviation over seeds as text."""
        runs = dict(iter(self.table.groupby(["dataset", "method"])))
        methods = self.table["method"].unique()
        columns = {
            (name, HEADINGS[metric]): [
                intervals.spread(runs[name, method][metric]) if method in scored else "failed"
                for method in methods
            ]
            for (name, metric), scored in self._per_class.items()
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
            for method, lead in leads.items():
                place = self._printed(method), (name, HEADINGS[metric])
                style = "textbf" if lead.mean == 0 else "underline" if lead.low <= 0 else ""
                cells.loc[place] = rf"\{style}{{{cells.loc[place]}}}" if style else cells.loc[place]
        parts = (cells[[name]].rename(index=cell, columns=cell) for name in cells.columns.unique(0))
        note = (
            f"{self._describe()} Bold is best. Underlined results cannot be told from it by a "
            "paired test over classes and seeds (5% level, Bonferroni-corrected in each column)."
        )
        blocks = ((part.style, "l" + "r" * part.shape[1]) for part in parts)
        return f"% {MARK}\n{to_latex(blocks, note)}"

    def plot(self) -> "Figure":
        """Draw each method's mean, with the paired interval of its distance from the best."""
        from zsl.comparison.plots import plot_leads

        panels = {}
        for (name, metric), leads in self._leads().items():
            best = max(self._ranking(name, metric).values(), default=np.nan)
            panels[name, HEADINGS[metric]] = best, {self._printed(m): leads[m] for m in leads}
        return plot_leads(list(self.summary().index), panels)

    def save(self, path: str | Path) -> None:
        """Write `to_csv`, `to_latex` or `plot`.

        Parameters
        ----------
        path : path
            Its suffix chooses the format, among csv, tex, png, svg and pdf.
        """
        if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
            raise ValueError(f"cannot write {path}: its name must end in {', '.join(SUFFIXES)}")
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
            body = pd.DataFrame(index=summary.index)
            for metric in (metric for metric in HEADINGS if (name, metric) in leads):
                behind = {m: lead.text() for m, lead in leads[name, metric].items() if any(lead)}
                body[HEADINGS[metric]] = summary[name, HEADINGS[metric]]
                body[f"{HEADINGS[metric]} behind best"] = [behind.get(m, "") for m in seconds.index]
            body["seconds"] = seconds.to_numpy()
            origin = "{features} features, {semantics}, {split} split".format(**runs.iloc[0])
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
        """Return the best method's lead over each method, for each data set and metric."""
        gains = {tuple(row[:4]): Interval(*row[4:7]) for row in self.paired().to_numpy()}
        leads = {}
        for place in self._per_class:
            order = list(self._ranking(*place))
            leads[place] = {m: gains.get((*place, order[0], m), Interval(0, 0, 0)) for m in order}
        return leads

    def _printed(self, method: str) -> str:
        runs = self.table[self.table["method"] == method]
        name = METHODS.get(method, method)
        name = method if name in self.table["method"].array else name
        return name + (" (transductive)" if runs["transductive"].eq(True).any() else "")

    def _describe(self) -> str:
        n_seeds = self.table["seed"].nunique()
        validation = self.table["split"].str.endswith("-validation").all()
        tuning = "tuned on held-out seen classes" if self.table["trials"].any() else "untuned"
        seeds = f"mean and deviation over {n_seeds} seeds" if n_seeds > 1 else "one seed"
        classes = " on validation classes" if validation else ""
        return f"Per-class accuracy (%){classes}, {tuning}; {seeds}."
