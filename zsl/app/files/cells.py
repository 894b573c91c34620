"""Read delimited text, a workbook, Parquet or a data frame into a `Sheet` of cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zsl.app.files import rows as text_file
from zsl.app.files.headings import is_special
from zsl.app.files.numbers import may_be_thousands, number, numbers
from zsl.app.files.rows import MAX_BYTES, Row, check_size, width_of, workbook_rows
from zsl.core.arrays import MAX_COLUMNS
from zsl.core.spelling import key
from zsl.disk.cell_text import cell_text, from_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".vec", *_WORKBOOKS, ".parquet")
MAX_PARQUET_CELLS = 500 * 10**6
# Beside the columns of numbers, a table may have this many of names and notes.
_SPARE_COLUMNS = 64
# Smaller files are read as fast without Arrow.
_ARROW_FROM_BYTES = 10**6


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
    is_file: bool = True

    @classmethod
    def of(cls, table: Any, what: str, encoding: str | None = None) -> "Sheet":
        """Read a path, or wrap a data frame, whose index stays as it is."""
        if not isinstance(table, pd.DataFrame):
            return read_sheet(Path(table), encoding)
        for name in table.columns[table.columns.duplicated()]:
            raise ValueError(f"{what}: column {name!r} appears twice")
        headings = pd.Index(list(map(str, table.columns.tolist())), object)
        return cls(what, table.set_axis(headings, axis=1), np.arange(len(table)), is_file=False)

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


def read_sheet(path: Path, encoding: str | None = None) -> Sheet:
    """Read a table in any of the formats."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise ValueError(f"{path}: expected a table, ending in {', '.join(TABLE_SUFFIXES)}")
    check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
    if suffix == ".parquet":
        sheet = _read_parquet(path)
    elif suffix in _WORKBOOKS:
        header, *rows = workbook_rows(path)
        sheet = _from_rows(path, header, rows)
    else:
        sheet = _read_text(path, text_file.as_utf8(path, encoding))
    if not len(sheet.rows):
        raise ValueError(f"{path} has a header but no rows")
    return sheet


def _headings(path: Path, header: Row) -> pd.Index:
    row, cells = header
    check_size(path, width_of(cells), MAX_COLUMNS + _SPARE_COLUMNS, "columns")
    clean = str.strip if path.suffix.lower() == ".parquet" else from_text
    names = [clean(cell) for cell in cells[: width_of(cells)]]
    repeated = pd.Index(map(key, names)).duplicated()
    for place in (n for n, name in enumerate(names) if repeated[n] or (n and not name)):
        twice = names[place] and f"names two columns {key(names[place])!r}"
        fault = twice or f"gives column {place + 1} no name"
        raise ValueError(
            f"{path}: row {row} {fault}. A header is one row with a name for each column: join "
            "two rows of headings, and unmerge their cells"
        )
    return pd.Index(names, object)


def _from_rows(path: Path, header: Row, rows: Iterable[Row], mark: str = ".") -> Sheet:
    headings, row_numbers, table = _headings(path, header), [], []
    width = len(headings)
    for row, cells in rows:
        if len(cells) < width or width_of(cells) > width:
            raise ValueError(
                f"{path}: row {row} has {max(width_of(cells), min(len(cells), width))} "
                f"cell(s), but the header in row {header[0]} has {width}; "
                + ("is it a note, or cut short?" if len(cells) < width else "is a quote missing?")
            )
        row_numbers.append(row)
        table.append(cells[:width])
    columns: dict[str, Any] = dict(zip(headings, zip(*table, strict=True), strict=False))
    # Where a file has the other decimal mark too, `check_marks` needs to see the text.
    other_mark = re.compile(r",\d" if mark == "." else r"\.\d")
    if not any(other_mark.search("\0".join(cells)) for cells in columns.values()):
        for place, (heading, cells) in enumerate(columns.items()):
            if _may_be_floats(place, heading, cells) and np.isfinite(v := numbers(cells)).all():
                columns[heading] = v
    return Sheet(str(path), pd.DataFrame(columns, columns=headings), np.array(row_numbers), mark)


def _may_be_floats(place: int, heading: str, cells: Sequence[str]) -> bool:
    """Names and ids stay text, so that 007 keeps its zeros, and so does a doubtful 1.500."""
    if is_special(heading) or cells[0].strip().isalpha() or (place == 0 and cells[0].isdigit()):
        return False
    return np.isfinite(number(cells[0])) and not may_be_thousands(cells)


def _read_text(path: Path, text: bytes) -> Sheet:
    separator = text_file.find_separator(path, text)
    rows, mark = text_file.text_rows(path, text, separator), "," if separator == ";" else "."
    header, *first = text_file.find_header(path, rows, spaced=separator == " ")
    is_large = len(text) >= _ARROW_FROM_BYTES and first and separator != " "
    clean = is_large and _read_clean_text(path, text, header, first, separator, mark)
    return clean or _from_rows(path, header, chain(first, rows), mark)


def _read_clean_text(
    path: Path, text: bytes, header: Row, first: list[Row], separator: str, mark: str
) -> Sheet | None:
    """Read tidy columns of numbers ten times faster, or leave the file to `_from_rows`."""
    from pyarrow import csv as arrow

    headings = _headings(path, header)
    types = dict.fromkeys(map(str, range(len(header[1]))), pa.string())
    samples = zip(*(cells for _, cells in first), strict=False)
    for place, (heading, sample) in enumerate(zip(headings, samples, strict=False)):
        if _may_be_floats(place, heading, sample):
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
        names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    headings = _headings(path, (0, list(map(str, frame.columns.tolist()))))
    return Sheet(str(path), frame.set_axis(headings, axis=1), 1 + np.arange(len(frame)))
