"""Turn rows of the long table into the tables that pages show and readers export."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Literal

import numpy as np
import pandas as pd

from book.experiments.results import KEY, ORIGIN, by_origin, select
from book.support.cells import has_row_names, numbers_apart
from book.support.latex import column_blocks, to_latex
from book.support.names import DATASETS, FEATURES, KINDS, data_name
from zsl.comparison.intervals import spread
from zsl.disk.cell_text import csv_text
from zsl.methods import METHODS

BLANK = "\N{EN DASH}"
# Control characters mark a bold cell, since pandas would escape a tag.
_OPEN, _CLOSE = "\x02", "\x03"
_BOLD = str.maketrans({_OPEN: "<strong>", _CLOSE: "</strong>"})
_ONE_PICTURE = 0.2  # points
_LABELS = {"cadavae": "CADA-VAE", "sms": "SMS (transductive)", "dsr": "DSR (transductive)"}


def method_label(method: str) -> str:
    """Return a method's name as it is printed."""
    return (METHODS | _LABELS).get(method, method)


def labelled(rows: pd.DataFrame) -> pd.DataFrame:
    """Do `by_origin`, and print methods and sources by name: rows ready for a figure."""
    rows = by_origin(rows.assign(method=rows["method"].map(method_label)))
    origins = rows[ORIGIN].itertuples(index=False)
    return rows.assign(source=[f"{data_name(d, f)} ({KINDS[kind]})" for d, kind, f in origins])


def without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out the live rows if every one of them repeats a recorded number."""
    live, key = select(rows, kind="live"), [column for column in KEY if column in rows]
    twins = live.reset_index(drop=True).reset_index(names="row")
    twins = twins.merge(select(rows, kind="recorded"), on=key)
    # Rounding on another processor may turn one picture's answer, which moves an accuracy.
    slack = np.where(twins["classes_x"] != "", _ONE_PICTURE, 0) if "classes" in rows else 0
    repeated = twins["row"][np.isclose(twins["value_x"], twins["value_y"], 1e-3, slack)]
    return rows[rows["kind"] != "live"] if repeated.nunique() == len(live) else rows


def markdown_table(table: pd.DataFrame) -> str:
    """Write a table whose cells are Markdown."""
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def preprocessed(table: pd.DataFrame) -> pd.DataFrame:
    """Say in the headings of a `side_by_side` table that our runs have our preprocessing."""
    ours = {KINDS[kind]: f"{KINDS[kind]}, preprocessed" for kind in ("recorded", "live")}
    return table.rename(columns=ours, level=1)


def side_by_side(
    rows: pd.DataFrame,
    index: str | Sequence[str] = "method",
    inner: str | None = None,
    digits: int = 1,
) -> pd.DataFrame:
    """Give each data set, kind of number and feature set a column, split by ``inner``.

    Rows keep their order. A live column appears only if it differs from a recorded one.
    """
    index = [index] if isinstance(index, str) else list(index)
    columns = [*ORIGIN, inner] if inner else ORIGIN
    if rows.duplicated([*index, *columns, "seed"]).any():
        raise ValueError(f"{index} and {columns} leave several results in a cell: select fewer")
    rows = without_repeats(rows).assign(method=lambda rows: rows["method"].map(method_label))
    heads = by_origin(rows[columns].drop_duplicates())[columns]
    cells = rows.groupby([*index, *columns])["value"].agg(spread, digits).to_dict()
    lines = pd.MultiIndex.from_frame(rows[index].drop_duplicates())
    tops = pd.MultiIndex.from_frame(heads, names=[None] * len(columns))
    body = [[cells.get(line + head, BLANK) for head in tops] for line in lines]
    table = pd.DataFrame(body, lines, tops)
    for level, names in enumerate((DATASETS, KINDS, FEATURES)):
        table = table.rename(columns=names, level=level)
    return table if len(index) > 1 else table.set_axis(lines.get_level_values(0))


@dataclass(frozen=True, repr=False)
class Table:
    """A table for a page, with links that download it as CSV and LaTeX. All text stays text.

    With ``best``, the page shows each column's highest or lowest number in bold.
    """

    frame: pd.DataFrame
    name: str
    caption: str = ""
    best: Literal["max", "min"] | None = None

    def to_csv(self) -> str:
        """Return one row of headings, and every number in a column of its own."""
        table = numbers_apart(self.frame.mask(self.frame == BLANK))
        if has_row_names(table):
            titles = [title or "row" for title in table.index.names]
            table = table.reset_index(names=titles, allow_duplicates=True)
        return csv_text(table)

    def to_latex(self) -> str:
        """Return ``tabular`` blocks that need the booktabs package, and fit a page."""
        return to_latex(self.frame, self.caption)

    def __repr__(self) -> str:
        return self.frame.to_string(index=has_row_names(self.frame))

    def _repr_mimebundle_(self, **_: object) -> tuple[dict, dict]:
        """Also store the CSV in the output's metadata, for `sharing.read_table`."""
        return {}, {"tables": {self.name: self.to_csv()}}

    def _repr_html_(self) -> str:
        links = [
            f'<a download="{escape(self.name)}.{suffix}" href="data:text/plain;charset=utf-8;'
            f'base64,{b64encode(text.encode()).decode()}">{label}</a>'
            for label, suffix, text in (
                ("CSV", "csv", self.to_csv()),
                ("LaTeX", "tex", self.to_latex()),
            )
        ]
        with pd.option_context("display.max_colwidth", None):
            body = "".join(
                block.to_html(
                    border=0, index=has_row_names(self.frame), na_rep=BLANK, justify="left"
                )
                for block in _blocks(self._marked())
            ).translate(_BOLD)
        body = re.sub(r"(?<=\d), (?=-?\d)", ",&nbsp;", body)  # keeps an interval on one line
        return (
            f'<div class="results-table tex2jax_ignore mathjax_ignore">'
            f'<div style="overflow-x:auto" tabindex="0">{body}</div>'
            f"<p><small>{escape(self.caption)} "
            f"Download as {' or '.join(links)}.</small></p></div>"
        )

    def _marked(self) -> pd.DataFrame:
        if self.best is None:
            return self.frame
        text = self.frame.astype(str)
        numbers = text.map(lambda cell: pd.to_numeric(cell.partition(" ")[0], errors="coerce"))
        return text.mask(numbers == getattr(numbers, self.best)(), _OPEN + text + _CLOSE)


def _blocks(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """Cut a table that is wider than the page between its data sets, to be stacked."""
    if frame.columns.nlevels == 1 or frame.empty:
        return [frame]
    names = frame.index.to_frame().astype(str).map(len).max().clip(upper=_NAME_WIDTH) + 2
    words = [max(len(word) for name in head for word in f"{name} .".split()) for head in frame]
    widths = np.maximum(frame.astype(str).map(len).max().to_numpy(), words) + 2
    # A fourth level of headings, such as S, U and H, stays together.
    groups = [head[:3] if len(head) > 3 else head[0] for head in frame]
    cuts = column_blocks(groups, widths, _PAGE_WIDTH - names.sum())
    blocks = [frame.iloc[:, columns] for columns in cuts]
    return [block[(block != BLANK).any(axis=1)] for block in blocks]


_PAGE_WIDTH, _NAME_WIDTH = 90, 22  # in characters; a longer row name wraps
