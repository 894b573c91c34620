"""The picture of a comparison."""

from textwrap import fill, shorten

import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from zsl.comparison.intervals import Interval

#: The best mean, and its lead over each method.
Panel = tuple[float, dict[str, Interval]]
_LEGEND = ("best", "cannot be told from the best", "behind the best")


def plot_leads(methods: list[str], panels: dict[tuple[str, str], Panel]) -> Figure:
    """Draw a panel for each (data set, metric), with a row for each method."""
    n_columns = min(len(panels), 2 if len(panels) <= 6 else 4)
    n_rows = -(-len(panels) // n_columns)
    size = 7 if n_columns < 4 else 10, 0.8 + n_rows * (0.9 + 0.22 * len(methods))
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    blue, orange, *_ = sns.color_palette("colorblind")
    looks = [{"color": c, "marker": m} for c, m in ((blue, "D"), (blue, "o"), (orange, "s"))]
    for axes, ((name, metric), (best, leads)) in zip(grid, panels.items(), strict=False):
        if leads:
            axes.axvline(best, color="0.5", linewidth=1)
        for row, method in enumerate(methods):
            if (lead := leads.get(method)) is None:
                axes.text(0.03, row, "failed", va="center", transform=axes.get_yaxis_transform())
                continue
            look = looks[0 if lead.mean == 0 else 1 if lead.low <= 0 else 2]
            ends = np.clip([best - lead.high, best - lead.low], 0, 100)
            axes.plot(ends, [row, row], color=look["color"])
            axes.plot(best - lead.mean, row, markersize=5, **look)
        axes.set_title(fill(name, 30), fontsize="medium", parse_math=False)
        axes.set_xlabel(f"{metric} (%)")
        labels = [shorten(m, 40, placeholder="…") if " " in m[:39] else m[:40] for m in methods]
        axes.set_yticks(range(len(methods)), labels, parse_math=False, fontsize="small")
        axes.set_ylim(len(methods) - 0.4, -0.6)
    for axes in grid[len(panels) :]:
        axes.remove()
    figure.legend(
        [Line2D([], [], linestyle="", **look) for look in looks],
        _LEGEND,
        loc="outside lower center",
        ncols=3,
        frameon=False,
        title="Lines: paired 95% intervals of the distance from the best, Bonferroni-corrected",
        fontsize="small",
        title_fontsize="small",
    )
    return figure
