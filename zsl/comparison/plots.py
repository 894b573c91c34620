"""Pictures of an evaluation and of a comparison."""

from textwrap import fill

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from zsl.comparison.intervals import Interval
from zsl.protocol.result import Evaluation

#: The best mean, and its lead over each method.
Panel = tuple[float, dict[str, Interval]]
_LEGEND = ("best", "cannot be told from the best", "behind the best")


def plot_evaluation(result: Evaluation, n_classes: int = 25, n_confusions: int = 10) -> Figure:
    """Draw the accuracy of each unseen class, hardest first, above the worst confusions.

    Parameters
    ----------
    result : Evaluation
        What `zsl.evaluate` returned.
    n_classes, n_confusions : int
        The most bars of each kind to draw.

    Returns
    -------
    matplotlib.figure.Figure
        In the current matplotlib style.

    Examples
    --------
    >>> import zsl
    >>> result = zsl.evaluate(zsl.make_model(), zsl.load_dataset("glyphs"))
    >>> zsl.plot_evaluation(result, n_classes=5).savefig("classes.png")
    """
    accuracies = result.per_class["zsl"].dropna().sort_values(kind="stable")
    hardest, worst = accuracies.head(n_classes), result.confusions.head(n_confusions)
    heights = [0.9 + 0.22 * len(hardest), 0.9 + 0.22 * max(1, len(worst))]
    figure = Figure((7, sum(heights) + 0.4), layout="constrained")
    figure.suptitle(repr(result), parse_math=False)
    # Subfigures, so that long names in one panel do not squeeze the other.
    grid = figure.add_gridspec(2, height_ratios=heights)
    above, below = (figure.add_subfigure(grid[row]).add_subplot() for row in (0, 1))
    colours = sns.color_palette("colorblind")

    _bars(above, [_short(name) for name in hardest.index], hardest.to_numpy(), colours[0])
    shown = f" (hardest {n_classes} of {len(accuracies)})" if n_classes < len(accuracies) else ""
    above.set(xlabel="Accuracy among unseen classes (%)", ylabel=f"Class{shown}", xlim=(0, 108))

    pairs = [f"{_short(row.true)} → {_short(row.predicted)}" for row in worst.itertuples()]
    _bars(below, pairs, worst["percent"].to_numpy(), colours[1])
    below.set(xlabel="Images of the true class (%)", ylabel="True → predicted")
    if not pairs:
        below.text(0.5, 0.5, "No mistakes", ha="center", va="center", transform=below.transAxes)
    return figure


def plot_leads(methods: list[str], panels: dict[tuple[str, str], Panel]) -> Figure:
    """Draw a panel for each (data set, metric), with a row for each method."""
    n_rows = -(-len(panels) // (n_columns := min(len(panels), 2)))
    figure = Figure((7, 0.8 + n_rows * (0.9 + 0.22 * len(methods))), layout="constrained")
    grid = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    blue, orange, *_ = sns.color_palette("colorblind")
    labels = [_short(method, 40) for method in methods]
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
        axes.set_yticks(range(len(methods)), labels, parse_math=False, fontsize="small")
        axes.set_ylim(len(methods) - 0.4, -0.6)
    for axes in grid[len(panels) :]:
        axes.remove()
    marks = [Line2D([], [], linestyle="", **look) for look in looks]
    figure.legend(marks, _LEGEND, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("Distance from the best: paired 95% intervals, Bonferroni-corrected", size=10)
    return figure


def _short(name: object, n_letters: int = 32) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= n_letters else f"{text[: n_letters - 1]}…"


def _bars(axes: Axes, names: list[str], values: np.ndarray, colour: object) -> None:
    # Bars go by position, since two may share a shortened name.
    bars = axes.barh(range(len(names)), values, color=colour)
    axes.bar_label(bars, fmt=" {:.0f}", fontsize="small")
    axes.set(xlim=(0, 1.15 * values.max(initial=1)), ylim=(max(1, len(names)) - 0.5, -0.5))
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
