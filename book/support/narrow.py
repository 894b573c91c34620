"""Keep a figure's lettering legible on a phone."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.legend import Legend
from matplotlib.text import Text

#: In inches. When a figure this wide fills a phone's screen, one point is just over one pixel.
NARROW_WIDTH = 4.0
_SMALLEST_PIXELS = 9


def restack(figure: Figure) -> bool:
    """Put the plots in one narrow column. Return False, with no change, unless they form a grid.

    Diagrams and pictures do not count as plots.
    """
    places = [axes.get_subplotspec() for axes in figure.axes]
    plots = all(axes.axison and not axes.images for axes in figure.axes)
    grids = {place.get_gridspec() if place else None for place in places}
    if not plots or figure.subfigs or len(grids) != 1 or (grid := grids.pop()) is None:
        return False
    height = min(figure.get_figheight() / grid.nrows, 3.0 if grid.ncols > 1 else 99)
    column = GridSpec(len(places), 1, figure)
    for number, axes in enumerate(figure.axes):
        axes.set_subplotspec(column[number])
        if grid.ncols > 1:  # a shared axis is labelled only at the grid's edge
            axes.tick_params(labelleft=True, labelbottom=True)
    for legend in list(figure.legends):
        height += _in_two_columns(figure, legend) / len(places)
    figure.set_size_inches(NARROW_WIDTH, height * len(places))
    return True


def _in_two_columns(figure: Figure, legend: Legend) -> float:
    """Draw a figure's legend again, above the plots. Return its height in inches."""
    names, title = [text.get_text() for text in legend.get_texts()], legend.get_title().get_text()
    n_columns = 2 if max(map(len, names)) < 20 else 1
    legend.remove()
    options: dict[str, Any] = {"loc": "outside upper center", "frameon": False, "fontsize": 9}
    figure.legend(
        list(filter(None, legend.legend_handles)),
        names,
        ncols=n_columns,
        title=title or None,
        **options,
    )
    return 0.2 * len(names) / n_columns


def smallest_width(figure: Figure) -> int:
    """Return the width in pixels below which the smallest lettering would be illegible."""
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    points = min((float(text.get_fontsize()) for text in texts), default=99)
    return round(_SMALLEST_PIXELS * 72 * figure.get_figwidth() / points)
