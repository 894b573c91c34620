"""Drawing that the results pages share: panels, block diagrams and galleries."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from book.support.examples import class_name, trait_and_value
from book.support.tables import labelled, without_repeats
from book.support.theme import WIDTH


def literal(text: object) -> str:
    """Stop matplotlib from reading a name as mathematics."""
    return str(text).replace("$", r"\$")


def panels(
    rows: pd.DataFrame, x: str, y: str, per_row: int = 2, height: float = 2.3, **shared: Any
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Make a panel for each feature set and kind of number. Return each with the rows to draw."""
    groups = list(labelled(without_repeats(rows)).groupby("source", sort=False))
    per_row = min(per_row, len(groups))
    n_rows = -(-len(groups) // per_row)
    size = WIDTH, n_rows * height + 0.7
    figure, grid = plt.subplots(n_rows, per_row, figsize=size, squeeze=False, **shared)
    for spare in grid.flat[len(groups) :]:
        spare.remove()
    paired = []
    for axes, (source, group) in zip(grid.flat, groups, strict=False):
        axes.set_title("\n(".join(literal(source).rsplit(" (", 1)), fontsize=9)
        axes.tick_params(labelsize=9, pad=0)
        paired.append((axes, group))
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
    return figure, paired


def one_legend(figure: Figure, n_columns: int = 4, size: int = 10) -> None:
    """Remove the axis labels and legend that seaborn gives each panel, and add one legend."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
        axes.set(xlabel="", ylabel="")
        if legend := axes.get_legend():
            legend.remove()
    if entries:
        figure.legend(
            entries.values(),
            entries,
            loc="outside upper center",
            ncols=n_columns,
            frameon=False,
            fontsize=size,
        )


def diagram(
    boxes: dict[str, tuple[float, float, str, Any]],
    arrows: Sequence[tuple[str, str, str]],
    losses: Sequence[tuple[str, str, str]],
    height: float,
    width: float = WIDTH,
) -> Figure:
    """Draw boxes (x, y, text, colour) in the unit square, labelled arrows and dashed losses."""
    figure, axes = plt.subplots(figsize=(width, height))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()
    centred: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9}
    drawn = {}
    for name, (x, y, text, colour) in boxes.items():
        style = {"boxstyle": "round,pad=0.5", "fc": (*colour, 0.2), "ec": colour}
        drawn[name] = axes.text(x, y, text, bbox=style, **centred).get_bbox_patch()
    for links, style in ((arrows, {"arrowstyle": "-|>"}), (losses, {"arrowstyle": "-", "ls": ":"})):
        for start, end, text in links:
            ends = np.array([boxes[start][:2], boxes[end][:2]], float)
            line = style | {"color": "0.25", "patchA": drawn[start], "patchB": drawn[end]}
            axes.annotate("", tuple(ends[1]), tuple(ends[0]), arrowprops=line)
            x, y = ends.mean(axis=0)
            axes.text(
                x, y, text, bbox={"fc": "white", "ec": "none", "pad": 1.5}, zorder=5, **centred
            )
    return figure


def gallery(pictures: dict[str, list[Any]], prototypes: pd.DataFrame, n_named: int = 3) -> Figure:
    """Show a row of pictures for each class, above the attributes that most set it apart."""
    n_columns, width, text_height = max(map(len, pictures.values())), 4.0, 0.3 + 0.16 * n_named
    heights = [width / n_columns, text_height] * len(pictures)
    figure = plt.figure(figsize=(width, sum(heights)), layout="none")
    edges: dict[str, Any] = {"left": 0, "right": 1, "bottom": 0, "top": 1}
    grid = figure.add_gridspec(
        len(heights), n_columns, height_ratios=heights, hspace=0, wspace=0.03, **edges
    )
    for row, (name, images) in enumerate(pictures.items()):
        for column, image in enumerate(images):
            figure.add_subplot(grid[2 * row, column]).imshow(image, cmap="gray_r")
        above = (prototypes.loc[name] - prototypes.mean()).nlargest(n_named)
        traits = (": ".join(filter(None, trait_and_value(one))) for one in above.index[above > 0])
        named = literal("\n".join(shorten(trait, 56) for trait in traits))
        below = figure.add_subplot(grid[2 * row + 1, :])
        below.text(0.01, 0.96, literal(class_name(name)), weight="bold", va="top", fontsize=10)
        below.text(0.01, 1 - 0.21 / text_height, named, va="top", fontsize=9)
    for axes in figure.axes:
        axes.set_axis_off()
    return figure
