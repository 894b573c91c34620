"""Read delimited text, a workbook, Parquet or a data frame into a `Sheet` of cells."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zsl.app.files.headings import is_special
from zsl.app.files.numbers import number, numbers
from zsl.app.files.rows import (
    MAX_BYTES,
    Row,
    as_utf8,
    check_size,
    find_header,
    find_separator,
    sheet_rows,
    text_rows,
    width_of,
)
from zsl.core.arrays import MAX_COLUMNS
from zsl.core.spelling import key
from zsl.disk.cell_text import cell_text, from_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".vec", *_WORKBOOKS, ".parquet")
MAX_PARQUET_CELLS = 500 * 10**6
# Beside the columns of numbers, a table may have this many of names and notes.
_SPARE_COLUMNS = 64
# Smaller files are read as fast without Arrow.
_ARROW_FROM_BYTES = 10**5


class TableNotice(UserWarning):
    """Says what was left out of a table, or filled in."""


@dataclass(frozen=True)
class Sheet:
    """Cells under their headings, before anything is decided about their meaning.

    ``where`` names the table in messages, and ``rows`` numbers its rows as their owner sees them.
    ``mark`` is the decimal mark that goes with the file's separator.
    """

    where: str
    cells: pd.DataFrame
    rows: np.ndarray
    mark: str = "."

    @classmethod
    def of(cls, table: Any, what: str) -> "Sheet":
        """Read a path, or wrap a data frame, whose index stays as it is."""
        if not isinstance(table, pd.DataFrame):
            return read_sheet(Path(table))
        for name in table.columns[table.columns.duplicated()]:
            raise ValueError(f"{what}: column {name!r} appears twice")
        headings = pd.Index(list(map(str, table.columns.tolist())), object)
        return cls(what, table.set_axis(headings, axis=1), np.arange(len(table)))

    @property
    def headings(self) -> list[str]:
        return self.cells.columns.tolist()

    def untyped(self) -> list[str]:
        """List the columns that are not already stored as numbers."""
        kinds = zip(self.headings, self.cells.dtypes.tolist(), strict=True)
        return [heading for heading, dtype in kinds if dtype.kind not in "fiub"]

    def text(self, heading: str) -> list[str]:
        """Return a column as text, in which a missing value is empty."""
        # Only files that can pass through a spreadsheet have a guard against formulas.
        clean = str.strip if self.where.lower().endswith(".parquet") else from_text
        cells = self.cells[heading].to_numpy(object, na_value=None)
        return [clean(cell_text(c.tolist() if isinstance(c, np.ndarray) else c)) for c in cells]

    def without_first_row(self) -> "Sheet":
        return replace(self, cells=self.cells.iloc[1:], rows=self.rows[1:])


def read_sheet(path: Path) -> Sheet:
    """Read a table in any of the formats."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise ValueError(f"{path}: expected a table, ending in {', '.join(TABLE_SUFFIXES)}")
    check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    if suffix == ".parquet":
        sheet = _read_parquet(path)
    elif suffix in _WORKBOOKS:
        header, *first = find_header(path, rows := sheet_rows(path))
        sheet = _from_rows(path, header, chain(first, rows))
    else:
        sheet = _read_text(path)
    if not len(sheet.rows):
        raise ValueError(f"{path} has a header but no rows")
    return sheet


def _headings(path: Path, header: Row) -> pd.Index:
    row, cells = header
    check_size(path, width_of(cells), MAX_COLUMNS + _SPARE_COLUMNS, "columns")
    clean = str.strip if path.suffix.lower() == ".parquet" else from_text
    names = [clean(cell) for cell in cells[: width_of(cells)]]
    if "" in names[1:]:
        raise ValueError(f"{path}: row {row} gives column {names.index('', 1) + 1} no name")
    for name, count in Counter(map(key, names)).most_common(1):
        if count > 1:
            raise ValueError(f"{path}: row {row} names two columns {name!r}")
    return pd.Index(names, object)


def _from_rows(path: Path, header: Row, rows: Iterable[Row], mark: str = ".") -> Sheet:
    headings, row_numbers, table = _headings(path, header), [], []
    width = len(headings)
    for row, cells in rows:
        if len(cells) < width or width_of(cells) > width:
            raise ValueError(
                f"{path}: row {row} has {max(width_of(cells), min(len(cells), width))} "
                f"cell(s), but the header in row {header[0]} has {width}; "
                + ("is it cut short?" if len(cells) < width else "is a quote or a name missing?")
            )
        row_numbers.append(row)
        table.append(cells[:width])
    columns: dict[str, Any] = dict(zip(headings, zip(*table, strict=True), strict=False))
    # Where a file has the other decimal mark too, `check_marks` needs to see the text.
    other_mark = re.compile(r",\d" if mark == "." else r"\.\d")
    if not any(other_mark.search("\0".join(cells)) for cells in columns.values()):
        for place, (heading, cells) in enumerate(columns.items()):
            if _may_be_floats(place, heading, cells[0]) and np.isfinite(v := numbers(cells)).all():
                columns[heading] = v
    return Sheet(str(path), pd.DataFrame(columns, columns=headings), np.array(row_numbers), mark)


def _may_be_floats(place: int, heading: str, first_cell: str) -> bool:
    """Names and ids stay text, so that 007 keeps its zeros."""
    is_number = np.isfinite(number(first_cell)) and not first_cell.strip().isalpha()
    return is_number and not is_special(heading) and not (place == 0 and first_cell.isdigit())


def _read_text(path: Path) -> Sheet:
    text = as_utf8(path)
    separator = find_separator(path, text)
    rows, mark = text_rows(path, text, separator), "," if separator == ";" else "."
    header, *first = find_header(path, rows, spaced=separator == " ")
    is_large = len(text) >= _ARROW_FROM_BYTES and first and separator != " "
    clean = is_large and _read_clean_text(path, text, header, first[0][1], separator, mark)
    return clean or _from_rows(path, header, chain(first, rows), mark)


def _read_clean_text(
    path: Path, text: bytes, header: Row, sample: list[str], separator: str, mark: str
) -> Sheet | None:
    """Read tidy columns of numbers ten times faster, or leave the file to `_from_rows`."""
    from pyarrow import csv as arrow

    headings = _headings(path, header)
    types = dict.fromkeys(map(str, range(len(header[1]))), pa.string())
    for place, (heading, cell) in enumerate(zip(headings, sample, strict=False)):
        if _may_be_floats(place, heading, cell):
            types[str(place)] = pa.float64()
    try:
        table = arrow.read_csv(
            pa.BufferReader(text),
            arrow.ReadOptions(skip_rows=header[0], column_names=list(types), block_size=2**24),
            arrow.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow.ConvertOptions(
                column_types=types, decimal_point=mark, null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    rows = header[0] + 1 + np.arange(len(table))
    if all(column.null_count for column in table.columns):
        filled = ~np.all([column.is_null().to_numpy() for column in table.columns], axis=0)
        table, rows = table.filter(filled), rows[filled]
    texts = [column.fill_null("").to_pylist() for column in table.columns if column.type == "utf8"]
    if any(column.null_count < len(table) for column in table.columns[len(headings) :]) or any(
        '"' in "".join(column) or any(map(str.isspace, column)) for column in texts
    ):
        return None
    cells = table.select(range(len(headings))).to_pandas().set_axis(headings, axis=1)
    return Sheet(str(path), cells, rows, mark)


def _read_parquet(path: Path) -> Sheet:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            cells = file.metadata.num_rows * file.metadata.num_columns
            check_size(path, cells, MAX_PARQUET_CELLS, "cells")
            frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} is cut short, or is not a Parquet file ({error})") from error
    # An index goes first, where a CSV file has it, unless it only numbers the rows.
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        index = frame.index.to_frame(index=False, name=[n or "" for n in frame.index.names])
        frame = pd.concat([index, frame.reset_index(drop=True)], axis=1)
    headings = _headings(path, (0, list(map(str, frame.columns.tolist()))))
    return Sheet(str(path), frame.set_axis(headings, axis=1), 1 + np.arange(len(frame)))
