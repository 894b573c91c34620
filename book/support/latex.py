"""A table as LaTeX that fits a page: long text is wrapped, and a large table is cut into blocks."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from book.support.cells import has_row_names, is_number
from zsl.comparison import latex

# Lengths are in points, for LaTeX's article class, whose text area is the smallest in common use.
# The height leaves room for a caption.
_PAGE_WIDTH, _PAGE_HEIGHT, _GAP = 345, 490, 6
_NAMES_WIDTH, _HEADING_WIDTH = 160, 56
# Each size of type, with its width relative to the first, and its line spacing.
_SIZES = {"footnotesize": (1.0, 9.5), "scriptsize": (0.94, 8.0), "tiny": (0.83, 6.0)}
_BLOCK_LINES, _RULE_LINES = 36, 3
_widths, _cells = np.vectorize(latex.width, [float]), np.vectorize(latex.cell, [object])


def to_latex(frame: pd.DataFrame, note: str = "") -> str:
    """Return ``tabular`` blocks, in the largest type that fits them on one page, if any does."""
    if frame.empty:
        return latex.to_latex([], note)
    for size, (scale, spacing) in _SIZES.items():
        blocks, heights = zip(*_blocks(frame, _PAGE_WIDTH / scale), strict=True)
        if sum(heights) * spacing <= _PAGE_HEIGHT:
            return latex.to_latex(blocks, note, size)
    return latex.to_latex((block for block, _ in _blocks(frame, _PAGE_WIDTH)), note)


def column_blocks(groups: Sequence[Hashable], widths: np.ndarray, room: float) -> list[list[int]]:
    """Divide column numbers into blocks no wider than ``room``. A group stays whole if it fits."""
    blocks: list[list[int]] = [[]]
    for _, run in groupby(range(len(groups)), groups.__getitem__):
        group = list(run)
        for piece in [group] if widths[group].sum() <= room else [[column] for column in group]:
            if blocks[-1] and widths[blocks[-1] + piece].sum() > room:
                blocks.append([])
            blocks[-1] += piece
    return blocks


def _blocks(frame: pd.DataFrame, page_width: float) -> Iterator[tuple[latex.Block, int]]:
    """Yield each block with its height in lines."""
    cells, names, heads = (_texts(part) for part in (frame.values, frame.index, frame.columns))
    titles = _texts([tuple(frame.index.names)])
    name_room = min(latex.CELL_WIDTH, _NAMES_WIDTH / names.shape[1])
    name_widths = _widths(np.vstack([titles, names])).max(axis=0).clip(max=name_room) + _GAP
    widths = _widths(cells).max(axis=0).clip(max=latex.CELL_WIDTH)
    # A heading may wrap. If it spans columns, they share the width that it needs.
    for level in range(heads.shape[1]):
        least = _widths(heads[:, level]).clip(max=_HEADING_WIDTH) + _GAP
        widths = np.maximum(widths, least / _over_span(heads, level, np.ones(len(heads))) - _GAP)
    row_lines = np.hstack([_widths(cells) / latex.CELL_WIDTH, _widths(names) / name_room])
    ends = np.ceil(row_lines.max(axis=1)).clip(min=1).cumsum()
    body = pd.DataFrame(_cells(cells, latex.CELL_WIDTH), _index(_cells(names, name_room)))
    body.index.names = [title or None for title in _cells(titles[0], name_room)]
    alignments = np.where(frame.map(str).map(is_number).any(), "r", "l")
    room = page_width - has_row_names(frame) * name_widths.sum()
    for columns in column_blocks(heads[:, 0].tolist(), widths + _GAP, room):
        spans = [_over_span(heads[columns], n, widths[columns] + _GAP) for n in range(len(heads.T))]
        rooms = np.transpose(spans) - _GAP + 1
        head_lines = np.ceil(_widths(heads[columns]) / rooms).max(axis=0).sum() + _RULE_LINES
        table = body[columns].set_axis(_index(_cells(heads[columns], rooms)), axis=1)
        sides = "l" * names.shape[1] * has_row_names(frame) + "".join(alignments[columns])
        for _, rows in pd.Series(ends).groupby((ends - 1) // _BLOCK_LINES):
            block = table.iloc[rows.index].style
            block = block if has_row_names(frame) else block.hide()
            yield (block, sides), head_lines + np.ptp(rows) + 1


def _texts(rows: Iterable) -> np.ndarray:
    """Return a table's values, or the levels of its index, as a matrix of text."""
    levels = (row if isinstance(row, tuple | np.ndarray) else [row] for row in rows)
    return np.array([[_text(value) for value in row] for row in levels], object)


def _text(value: object) -> str:
    text = "" if value is None else "\N{EN DASH}" if pd.isna(value) else str(value)
    return text.replace(" ± ", "±").replace("-", "\N{MINUS SIGN}") if is_number(text) else text


def _over_span(heads: np.ndarray, level: int, values: np.ndarray) -> np.ndarray:
    """Sum ``values`` over each run of columns that share their headings down to ``level``."""
    runs = np.append(0, (heads[1:] != heads[:-1])[:, : level + 1].any(axis=1).cumsum())
    return np.bincount(runs, values)[runs]


def _index(levels: np.ndarray) -> pd.Index:
    return pd.MultiIndex.from_arrays(levels.T) if len(levels.T) > 1 else pd.Index(levels[:, 0])
