"""A table as LaTeX that fits a page: long text is wrapped, and a large table is cut into blocks."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from zsl.comparison.cells import has_row_names, is_number
from zsl.comparison.latex_text import LETTER_WIDTH, Lines, escape, lines_of, stack, width

# Lengths are in points, for a plain article: its page is the smallest in common use. The height
# leaves room for a caption.
_PAGE_WIDTH, _PAGE_HEIGHT, _GAP, _BOLD = 345, 490, 6, 1.12
# Each size of type, with its width relative to the first, and its line spacing.
_SIZES = {"footnotesize": (1.0, 9.5), "scriptsize": (0.94, 8.0), "tiny": (0.83, 6.0)}
_BLOCK_LINES, _RULE_LINES = 48, 3
# Text wraps at this many letters. The levels of the row names share theirs.
_CELL_LETTERS, _NAME_LETTERS, _HEADING_LETTERS = 28, 40, 12
_OPENING = r"""% Needs \usepackage{booktabs}. With graphicx, it also shrinks to fit a narrow column.
\par\begingroup\centering\setlength{\tabcolsep}{3pt}\providecommand{\resizebox}[3]{#3}"""
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def to_latex(frame: pd.DataFrame, note: str = "", styles: np.ndarray | None = None) -> str:
    """Return one or more ``tabular`` blocks, between which a page may break.

    The type is the largest that fits the whole table on one page, if any does.

    Parameters
    ----------
    note : text to put under the table
    styles : for each cell, a command such as "textbf", or ""
    """
    parts = [_OPENING]
    if not frame.empty:
        layout = _Layout(frame, np.full(frame.shape, "") if styles is None else styles)
        size = next(filter(layout.fits_one_page, _SIZES), "footnotesize")
        parts.append(f"\\{size}")
        for rows, columns in layout.blocks(size):
            parts += [_SHRINK, *layout.tabular(rows, columns), r"}\par\medskip"]
    return "\n".join([*parts, escape(" ".join(note.split())) + r"\par\endgroup", ""])


def column_blocks(groups: Sequence[Hashable], widths: np.ndarray, room: float) -> list[list[int]]:
    """Deal column numbers into blocks no wider than ``room``, keeping a group whole if it fits."""
    blocks: list[list[int]] = [[]]
    for group in _runs(range(len(groups)), groups):
        for piece in [group] if widths[group].sum() <= room else [[column] for column in group]:
            if blocks[-1] and widths[blocks[-1] + piece].sum() > room:
                blocks.append([])
            blocks[-1] += piece
    return blocks


class _Layout:
    """A table's text, broken into lines, and the width of each column."""

    def __init__(self, frame: pd.DataFrame, styles: np.ndarray) -> None:
        self.styles = styles
        self.cells = [[lines_of(c, _CELL_LETTERS) for c in row] for row in frame.to_numpy(object)]
        self.titles = list(frame.index.names) if has_row_names(frame) else []
        self.letters = _NAME_LETTERS // max(1, len(self.titles))
        self.names = [_levels(name)[: len(self.titles)] for name in frame.index]
        self.heads = [_levels(head) for head in frame.columns]
        self.name_widths = np.array(
            [
                _GAP + max(width(lines_of(name, self.letters)) for name in level)
                for level in zip(self.titles, *self.names, strict=True)
            ]
        )
        name_lines = [
            [max((len(lines_of(n, self.letters)) for n in row), default=1)] for row in self.names
        ]
        self.n_lines = np.maximum([list(map(len, row)) for row in self.cells], name_lines)
        numeric = [any(is_number(str(cell)) for cell in column) for _, column in frame.items()]
        self.alignments = ["r" if is_numeric else "l" for is_numeric in numeric]
        cell_widths = np.array([list(map(width, row)) for row in self.cells])
        self.widths = _GAP + (cell_widths * np.where(styles == "textbf", _BOLD, 1)).max(axis=0)
        for level in reversed(range(frame.columns.nlevels)):
            for span in self._spans(range(len(self.heads)), level):
                lacking = _GAP + width(self._heading(span, level)) - self.widths[span].sum()
                self.widths[span] += max(lacking, 0) / len(span)

    def blocks(self, size: str) -> Iterator[tuple[list[int], list[int]]]:
        """Yield the rows and columns of each block."""
        room = _PAGE_WIDTH / _SIZES[size][0] - self.name_widths.sum()
        for columns in column_blocks([head[0] for head in self.heads], self.widths, room):
            ends = np.cumsum(self.n_lines[:, columns].max(axis=1))
            n_free = max(1, _BLOCK_LINES - self._header_lines(columns))
            for rows in _runs(range(len(ends)), (ends - 1) // n_free):
                yield rows, columns

    def fits_one_page(self, size: str) -> bool:
        n_lines = sum(
            self._header_lines(columns) + self.n_lines[np.ix_(rows, columns)].max(axis=1).sum()
            for rows, columns in self.blocks(size)
        )
        return n_lines * _SIZES[size][1] <= _PAGE_HEIGHT

    def tabular(self, rows: list[int], columns: list[int]) -> Iterator[str]:
        """Yield the lines of one block."""
        alignments = "l" * len(self.titles) + "".join(self.alignments[c] for c in columns)
        yield rf"\begin{{tabular}}{{@{{}}{alignments}@{{}}}}\toprule"
        yield from self._header(columns)
        above: tuple = ()
        for row in rows:
            names = self.names[row]
            # A name that spans several rows is written once.
            shown = ["" if names[:n] == above[:n] else names[n - 1] for n in range(1, len(names))]
            cells = [
                stack(lines_of(name, self.letters), "t", "l") for name in (*shown, *names[-1:])
            ]
            for column in columns:
                cell, style = stack(self.cells[row][column], "t", "l"), self.styles[row, column]
                cells.append(rf"\{style}{{{cell}}}" if style else cell)
            yield " & ".join(cells) + r" \\"
            above = names
        yield r"\bottomrule\end{tabular}%"

    def _header(self, columns: list[int]) -> Iterator[str]:
        for level in range(len(self.heads[0])):
            is_last, rules = level == len(self.heads[0]) - 1, ""
            cells = [stack(lines_of(t if is_last else "", self.letters), "b") for t in self.titles]
            for span in self._spans(columns, level):
                first = len(self.titles) + columns.index(span[0]) + 1
                if len(span) == 1:
                    cells.append(stack(self._heading(span, level), "b", self.alignments[span[0]]))
                else:
                    heading = stack(self._heading(span, level), "b", "c")
                    cells.append(rf"\multicolumn{{{len(span)}}}{{c}}{{{heading}}}")
                    rules += rf"\cmidrule(lr){{{first}-{first + len(span) - 1}}}"
            yield " & ".join(cells) + r" \\" + (r"\midrule" if is_last else rules)

    def _header_lines(self, columns: list[int]) -> int:
        return _RULE_LINES + sum(
            max(len(self._heading(span, level)) for span in self._spans(columns, level))
            for level in range(len(self.heads[0]))
        )

    def _spans(self, columns: Sequence[int], level: int) -> list[list[int]]:
        return _runs(columns, [self.heads[column][: level + 1] for column in columns])

    def _heading(self, span: list[int], level: int) -> Lines:
        letters = int((self.widths[span].sum() - _GAP) / LETTER_WIDTH / 1.2)
        return lines_of(
            self.heads[span[0]][level], np.clip(letters, _HEADING_LETTERS, _NAME_LETTERS)
        )


def _runs(numbers: Sequence[int], keys: Sequence[Hashable]) -> list[list[int]]:
    """Group neighbouring ``numbers`` that have the same key."""
    pairs = zip(numbers, keys, strict=True)
    return [[number for number, _ in run] for _, run in groupby(pairs, lambda pair: pair[1])]


def _levels(name: Hashable) -> tuple:
    return name if isinstance(name, tuple) else (name,)
