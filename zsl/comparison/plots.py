"""Pictures of an evaluation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from zsl.protocol.result import Evaluation

_MAX_LETTERS = 32


def plot_evaluation(result: "Evaluation", n_classes: int = 25, n_confusions: int = 10) -> Figure:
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
    shown = (
        "" if len(hardest) == len(accuracies) else f" (hardest {len(hardest)} of {len(accuracies)})"
    )
    above.set(xlabel="Accuracy among unseen classes (%)", ylabel=f"Class{shown}", xlim=(0, 108))

    pairs = [f"{_short(row.true)} → {_short(row.predicted)}" for row in worst.itertuples()]
    _bars(below, pairs, worst["percent"].to_numpy(), colours[1])
    below.set(xlabel="Images of the true class (%)", ylabel="True → predicted")
    if not pairs:
        below.text(0.5, 0.5, "No mistakes", ha="center", va="center", transform=below.transAxes)
    return figure


def _short(name: object) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _MAX_LETTERS else f"{text[: _MAX_LETTERS - 1]}…"


def _bars(axes: Axes, names: Sequence[str], values: np.ndarray, colour: object) -> None:
    # Bars go by position, since seaborn would average two that share a shortened name.
    places = np.arange(len(names))
    if len(names):
        sns.barplot(x=values, y=places, orient="y", color=colour, errorbar=None, ax=axes)
        for place, value in enumerate(values):
            axes.text(value, place, f" {value:.0f}", va="center", fontsize="small")
        axes.set_xlim(0, 1.15 * max(values.max(), 1))
    axes.set_yticks(places, names, parse_math=False, fontsize="small")
