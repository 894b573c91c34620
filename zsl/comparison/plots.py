"""Pictures of an evaluation and of a comparison."""

from textwrap import fill

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from zsl.comparison.intervals import Interval, standings
from zsl.protocol.evaluation import Evaluation

#: The mean of the method that the others are tested against, and its lead over each.
Panel = tuple[float, dict[str, Interval]]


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


def plot_leads(methods: list[str], panels: dict[tuple[str, str], Panel], reference: str) -> Figure:
    """Draw a panel for each (data set, metric), with a row for each method."""
    n_rows = -(-len(panels) // (n_columns := min(len(panels), 2)))
    figure = Figure((7, 0.8 + n_rows * (0.9 + 0.22 * len(methods))), layout="constrained")
    grid = figure.subplots(n_rows, n_columns, sharey=True, squeeze=False).ravel()
    blue, orange, *_ = sns.color_palette("colorblind")
    labels = [_short(method, 40) for method in methods]
    looks = {"level": (blue, "o"), "differ": (orange, "s"), "undecided": ("0.5", "X")}
    for axes, ((name, metric), (mean, leads)) in zip(grid, panels.items(), strict=False):
        if leads:
            axes.axvline(mean, color="0.5", linewidth=1)
        for row, method in enumerate(methods):
            if (lead := leads.get(method)) is None:
                axes.text(0.03, row, "failed", va="center", transform=axes.get_yaxis_transform())
                continue
            colour, marker = looks[standings(leads)[method]]
            axes.plot(np.clip([mean - lead.high, mean - lead.low], 0, 100), [row, row], c=colour)
            axes.plot(mean - lead.mean, row, markersize=5, c=colour, marker=marker)
        axes.set_title(fill(name, 30), fontsize="medium", parse_math=False)
        axes.set_xlabel(f"{metric} (%)")
        axes.set_yticks(range(len(methods)), labels, parse_math=False, fontsize="small")
        axes.set_ylim(len(methods) - 0.4, -0.6)
    for axes in grid[len(panels) :]:
        axes.remove()
    marks = [Line2D([], [], linestyle="", c=c, marker=marker) for c, marker in looks.values()]
    legend = "no clear difference", "a clear difference", "too uncertain to say"
    figure.legend(marks, legend, loc="outside lower center", ncols=3, frameon=False)
    title = f"Distance from {_short(reference)}: paired 95% intervals, Bonferroni-corrected"
    figure.suptitle(title, size=10, parse_math=False)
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
