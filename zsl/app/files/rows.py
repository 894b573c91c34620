"""Find the header and the rows in delimited text or a workbook, as people save them."""

import csv
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from zsl.app.files.headings import is_special
from zsl.app.files.numbers import number
from zsl.core.spelling import key
from zsl.disk.cell_text import cell_text

# Tables are held in memory. Larger features belong in a .npy file, which is mapped.
MAX_BYTES = 2 * 10**9
# The header and the separator are looked for in this many rows.
_HEAD = 40

# The number that a spreadsheet gives a row, and its cells. Blank rows are never yielded.
Row = tuple[int, list[str]]


def check_size(path: Path, size: int, limit: int, unit: str) -> None:
    """Refuse a table that is past a limit."""
    if size > limit:
        raise ValueError(f"{path} has {size:,} {unit}; the limit for a table is {limit:,}")


def width_of(cells: list[str]) -> int:
    """Count cells up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def as_utf8(path: Path) -> bytes:
    """Read text in UTF-8, in any Unicode that has a byte-order mark, or in Windows-1252."""
    from bs4.dammit import UnicodeDammit

    if not (data := path.read_bytes()):
        raise ValueError(f"{path} is empty")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return (text.unicode_markup or "").encode()


def text_rows(path: Path, text: bytes, separator: str) -> Iterator[Row]:
    """Yield the rows of delimited text."""
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from (row for row in enumerate(reader, 1) if width_of(row[1]))
    except csv.Error as error:
        raise _LongCell(f"{path}: line {reader.line_num}: {error}") from error


class _LongCell(ValueError):
    """A quote is left open, or a long line was split at the wrong separator."""


def find_separator(path: Path, text: bytes) -> str:
    """Choose the separator that gives the most even rows. Decimal commas lose a tie."""
    scores = {separator: _evenness(path, text, separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _evenness(path: Path, text: bytes, separator: str) -> int:
    """Count the first rows that ``separator`` cuts into the same number of cells, above one."""
    try:
        rows = [cells for _, cells in islice(text_rows(path, text, separator), _HEAD)]
    except _LongCell:
        return 0
    if separator == " ":  # names hold spaces too, so only rows of numbers count
        rows = [cells for cells in rows if len(cells) > 2 and _numbers_after_first(cells)]
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def _numbers_after_first(cells: list[str]) -> bool:
    return all(np.isfinite(number(cell)) for cell in cells[1 : width_of(cells)])


def sheet_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of the first visible sheet that has numbers, or else of the largest."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if path.suffix.lower() != ".xls":
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            check_size(path, unpacked, MAX_BYTES, "bytes once unpacked")
        with CalamineWorkbook.from_path(path) as book:
            visible = [s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(s.name, load_merged_cells=False) for s in visible)
            filled = [sheet for sheet in sheets if sheet.start is not None]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise ValueError(f"{path} is cut short, or is not a workbook ({error})") from error
    if not filled:
        return
    sheet = next(filter(_has_numbers, filled), max(filled, key=lambda s: s.width * s.height))
    if len(filled) > 1:
        warnings.warn(f"{path} has several sheets; only {sheet.name!r} is read", stacklevel=1)
    # Rows come from the top of the sheet, cells from the first column in use.
    for row, values in enumerate(sheet.iter_rows(), 1):
        if width_of(cells := list(map(cell_text, values))):
            yield row, cells


def _has_numbers(sheet: Any) -> bool:
    cells = chain.from_iterable(islice(sheet.iter_rows(), _HEAD))
    return sheet.width > 1 and any(np.isfinite(number(cell_text(cell))) for cell in cells)


def find_header(path: Path, rows: Iterator[Row], spaced: bool = False) -> list[Row]:
    """Take the header and a few more rows from ``rows``, passing over any titles.

    Word vectors, which are ``spaced``, have no header and are given one.
    """
    head = list(islice(rows, _HEAD))
    if not head:
        raise ValueError(f"{path} is empty")
    widths = [width_of(cells) for _, cells in head]
    usual = max(widths, key=lambda width: (width > 1, widths.count(width), width))
    start = next(place for place, width in enumerate(widths) if width >= usual)
    row, cells = head[start][0], head[start][1][: widths[start]]
    has_names = np.isnan(number(cells[0]))
    if spaced and has_names and _numbers_after_first(cells) and not is_special(cells[0]):
        return [(row - 1, ["class", *map(str, range(len(cells) - 1))]), *head[start:]]
    if not _holds_data(cells, [cells for _, cells in head[start + 1 :]]):
        return head[start:]
    if start and len(head[start - 1][1]) >= usual and widths[start - 1] > usual / 2:
        return head[start - 1 :]  # a header that lacks its last names
    raise ValueError(
        f"{path}: row {row} holds data, and no header above it names its {len(cells)} columns. "
        + ("Add one" if has_names else "The table lacks names: add a header")
        + ", in which any column of classes is called 'class'"
    )


def _holds_data(cells: list[str], below: list[list[str]]) -> bool:
    """Tell a row of data from a header, whose names may be positions or wavelengths."""
    values = np.array([number(cell) for cell in cells])
    is_text = np.isnan(values)
    if any(is_special(cell) for place, cell in enumerate(cells) if cell.strip() or not place):
        return False
    if is_text.sum() > len(cells) / 2:  # a row of categories comes up again, a heading does not
        columns = zip(*(map(key, row) for row in [cells, *below]), strict=False)
        return sum(column[0] in column[1:] for column in columns) > len(cells) / 3
    values = values[~is_text]
    others = [np.array([number(cell) for cell in row]) for row in below[:10]]
    others = [row[~np.isnan(row)] for row in others]
    every = np.concatenate([[0], *others])
    if np.array_equal(np.sort(values), range(len(values))):  # as pandas numbers columns
        return not (every % 1).any() and every.max() >= values.max()
    is_long = len(values) >= 8 and not any((np.diff(row) > 0).all() for row in others)
    is_apart = len(values) >= 3 and values.min() > 100 * np.abs(every).max() > 0
    return not ((np.diff(values) > 0).all() and (is_long or is_apart))
