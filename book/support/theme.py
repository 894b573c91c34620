"""The book's visual style, and the display of its figures, captions and computed sentences."""

from base64 import b64encode
from io import BytesIO
from string import punctuation
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

from book.support.names import data_name
from book.support.narrow import NARROW_WIDTH, restack, smallest_width
from zsl.protocol.dataset import Dataset

PALETTE = sns.color_palette("colorblind")
BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = PALETTE
#: The page's text width in inches. A wider figure is shrunk, and its lettering with it.
WIDTH = 7.0
_DPI, _CSS_PIXELS_PER_INCH = 150, 100


def use_style() -> None:
    """Give figures and tables the book's look. A notebook calls it once."""
    sns.set_theme(
        style="whitegrid",
        palette=PALETTE,
        font="DejaVu Sans",  # ships with matplotlib, so figures match on every machine
        rc={
            "figure.figsize": (WIDTH, 3.6),
            "figure.constrained_layout.use": True,
            "figure.constrained_layout.h_pad": 0.07,
            "figure.constrained_layout.w_pad": 0.07,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.color": "0.9",
            "image.cmap": "cividis",
            "legend.fontsize": 10,
            "legend.title_fontsize": 10,
        },
    )
    pd.set_option(
        "display.max_colwidth", None, "display.max_columns", None, "display.max_rows", 200
    )


def show(figure: Figure | sns.FacetGrid, caption: str, alt: str, stack: bool = True) -> None:
    """Display a figure above its Markdown caption. ``alt`` describes it for a screen reader.

    On a phone its plots are stacked in a column. Without ``stack``, it scrolls sideways instead.
    """
    drawing = figure if isinstance(figure, Figure) else figure.figure
    png, width = _png(drawing), round(drawing.get_figwidth() * _CSS_PIXELS_PER_INCH)
    about: dict[str, Any] = {}
    if stack and drawing.get_figwidth() > NARROW_WIDTH and restack(drawing):
        about["narrow"] = b64encode(_png(drawing)).decode()
    about["min_width"] = min(smallest_width(drawing), width)
    plt.close(drawing)
    display(Image(png, alt=alt, width=width), metadata={"image/png": about})
    say(f'<div class="figure-caption">\n\n{caption}\n\n</div>')


def _png(figure: Figure) -> bytes:
    file = BytesIO()
    # An opaque white background keeps dark lettering legible on a dark page.
    figure.savefig(file, format="png", dpi=_DPI, facecolor="white")
    return file.getvalue()


def say(markdown: str) -> None:
    """Display computed prose. The page leaves out the code of a cell that only calls this."""
    display(Markdown(markdown))


def plain(text: object) -> str:
    """Escape a name that comes from data, so that `say` and `show` print it as text."""
    return "".join(f"\\{c}" if c in punctuation else c for c in " ".join(str(text).split()))


def label(data: Dataset) -> str:
    """Name the data behind a live number, as Markdown."""
    split, is_validation, _ = data.split.partition("-validation")
    classes = "'s validation classes" * bool(is_validation)
    return plain(f"{data_name(data.name, data.features)}, {split} split{classes}")
