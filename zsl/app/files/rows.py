"""Find the header and the rows in delimited text and in workbooks, as people save them."""

import csv
import io
import re
import zipfile
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from zsl.app.files.headings import is_special
from zsl.app.files.numbers import may_be_thousands, number, numbers
from zsl.core.spelling import key, listed, warn
from zsl.disk.cell_text import cell_text

# Tables are held in memory. Larger features belong in a .npy file, which is mapped.
MAX_BYTES = 2 * 10**9
# The header and the separator are looked for in this many rows.
_HEAD = 40
#: The heading given to the first column of a table that has no header.
UNHEADED = "name"

# The number that a spreadsheet gives a row, and its cells. Blank rows are never yielded.
Row = tuple[int, list[str]]
# The library tells neither a formula without a value, nor merged cells in ODS, from blank cells.
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>0?</v>)?</c>'
)
_MERGED_IN_ODS = re.compile(rb'number-rows-spanned="(?!1")[^>]*>.{0,200}?<text:p>([^<]*)')


def check_size(path: Path, size: int, limit: int, unit: str) -> None:
    """Refuse a table that is past a limit."""
    if size > limit:
        raise ValueError(f"{path} has {size:,} {unit}; the limit for a table is {limit:,}")


def width_of(cells: list[str]) -> int:
    """Count cells up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def as_utf8(path: Path, encoding: str | None) -> bytes:
    """Read Unicode, which zsl itself writes, or else ``encoding``, by default Windows-1252."""
    data = path.read_bytes()
    with suppress(UnicodeError):
        text = data.decode("utf-16" if data[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig")
        if "\0" not in text:
            return text.encode()
    advice = "name its encoding, as with --encoding cp1251 (in Python, encoding='cp1251')"
    try:
        text = data.decode(encoding or "cp1252")
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"{path} is not in UTF-8 ({error}); {advice}") from error
    if encoding is None:
        # No language that Windows-1252 serves has four accented letters in a row.
        if re.search(r"[^\0-\x7f\s]{4}|\0", text):
            raise ValueError(f"{path} is not in UTF-8 or Windows-1252; {advice}")
        words = listed(dict.fromkeys(re.findall(r"\b\w*[^\0-\x7f]\w*|[^\0-\x7f]", text)))
        warn(f"{path} is read as Windows-1252, which gives {words}; if that is wrong, {advice}")
    return text.encode()


def text_rows(path: Path, text: bytes, separator: str) -> Iterator[Row]:
    """Yield the rows of delimited text."""
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from (row for row in enumerate(reader, 1) if width_of(row[1]))
    except csv.Error as error:
        raise ValueError(f"{path}: line {reader.line_num}: {error}") from error


def find_separator(path: Path, text: bytes) -> str:
    """Choose the separator that gives the most even rows. Decimal commas lose a tie."""
    scores = {separator: _evenness(path, text, separator) for separator in "\t;,| "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _evenness(path: Path, text: bytes, separator: str) -> int:
    """Count the first rows that ``separator`` cuts into the same number of cells, above one."""
    try:
        rows = [cells for _, cells in islice(text_rows(path, text, separator), _HEAD)]
    except ValueError:  # a long line, which this separator leaves as one cell
        return 0
    if separator == " ":  # names hold spaces too, so only rows of numbers count
        rows = [cells for cells in rows if len(cells) > 2 and _numbers_after_first(cells)]
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def _numbers_after_first(cells: list[str]) -> bool:
    return all(np.isfinite(number(cell)) for cell in cells[1 : width_of(cells)])


def find_header(path: Path, rows: Iterator[Row], spaced: bool = False) -> list[Row]:
    """Take the header and a few more rows from ``rows``, passing over any titles.

    Names followed by numbers or by labels need no header, and get the headings `UNHEADED`, 0, 1...
    """
    head = list(islice(rows, _HEAD))
    if not head:
        raise ValueError(f"{path} is empty")
    widths = [width_of(cells) for _, cells in head]
    usual = max(widths, key=lambda width: (width > 1, widths.count(width), width))
    start = next(place for place, width in enumerate(widths) if width >= usual)
    row, cells = head[start][0], head[start][1][: widths[start]]
    has_names = np.isnan(number(cells[0]))
    is_vector = has_names and _numbers_after_first(cells) and not is_special(cells[0])
    if not (spaced and is_vector or _holds_data(cells, [row for _, row in head[start + 1 :]])):
        return head[start:]
    if start and len(head[start - 1][1]) >= usual and widths[start - 1] > usual / 2:
        return head[start - 1 :]  # a header that lacks its last names
    # Whole numbers that rise, as years do, could be headings after all.
    is_whole = len(cells) > 3 and "".join(cells[1:]).isdecimal()
    rise = is_whole and np.diff(numbers(cells[1:])).min() > 0
    if (is_vector and (spaced or not rise)) or (has_names and len(cells) <= 2):
        if not spaced:
            warn(f"{path} has no header, so {cells[0]!r} is its first row")
        return [(row - 1, [UNHEADED, *map(str, range(len(cells) - 1))]), *head[start:]]
    raise ValueError(
        f"{path}: row {row} holds data, and no header above it names its {len(cells)} columns. "
        + ("Add one" if has_names else "The table lacks names: add a header")
        + ", in which any column of classes is called 'class'"
    )


def _holds_data(cells: list[str], below: list[list[str]]) -> bool:
    """Tell a row of data from a header, whose names may be positions or wavelengths."""
    values = numbers(cells)
    if any(is_special(cell) for place, cell in enumerate(cells) if cell.strip() or not place):
        return False
    if np.isnan(values).mean() > 0.5:  # categories come up again, and so do the endings of files
        columns = zip(*(map(_ending, row) for row in [cells, *below]), strict=False)
        return sum(column[0] in column[1:] for column in columns) > len(cells) / 3
    values, *others = (row[~np.isnan(row)] for row in [values, *map(numbers, below[:10])])
    every = np.concatenate([[0], *others])
    if np.array_equal(np.sort(values), range(len(values))):  # as pandas numbers columns
        return not (every % 1).any() and every.max() >= values.max()
    is_long = len(values) >= 8 and not any((np.diff(row) > 0).all() for row in others)
    is_apart = len(values) >= 3 and values.min() > 100 * np.abs(every).max() > 0
    return not ((np.diff(values) > 0).all() and (is_long or is_apart))


def _ending(cell: str) -> str:
    return re.sub(r".+(?=\.[a-z]{3,4}$)", "", key(cell))


def workbook_rows(path: Path) -> list[Row]:
    """Return the header and the rows of the first visible sheet with numbers, or of the largest."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    is_ods, xml = path.suffix.lower() == ".ods", b""
    try:
        if path.suffix.lower() != ".xls":
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
                check_size(path, unpacked, MAX_BYTES, "bytes once unpacked")
                parts = re.findall(r"xl/work[\w/]+\.xml|content\.xml", str(archive.namelist()))
                xml = b"".join(map(archive.read, parts))
        with CalamineWorkbook.from_path(path) as book:
            visible = [s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(s.name) for s in visible]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise ValueError(f"{path} is cut short, or is not a workbook ({error})") from error
    if not (filled := [sheet for sheet in sheets if sheet.start is not None]):
        raise ValueError(f"{path} is empty")
    sheet = next(filter(_has_numbers, filled), max(filled, key=lambda s: s.width * s.height))
    if len(filled) > 1:
        warn(f"{path} has several sheets; only {sheet.name!r} is read")
    grid = np.array([[*map(_spelt, row)] for row in sheet.to_python(skip_empty_area=False)], object)
    left = grid.shape[1] - sheet.width
    rows = [(n, cells) for n, cells in enumerate(grid[:, left:].tolist(), 1) if width_of(cells)]
    header = find_header(path, iter(rows))[0]
    below = [n for n, _ in rows if n > header[0]]
    # A program that cannot calculate may store 0, and ask for the workbook to be calculated.
    unknown = [[""], ["0"]] if b'fullCalcOnLoad="1"' in xml else [[""]]
    for letters, row in _UNCOMPUTED.findall(xml):
        column = sum((letter - 64) * 26**n for n, letter in enumerate(letters[::-1])) - 1
        if int(row) in below and grid[int(row) - 1, column : column + 1].tolist() in unknown:
            raise ValueError(
                f"{path}: cell {(letters + row).decode()} holds a formula without its value; open "
                "the workbook in a spreadsheet program, and save it again"
            )
    for text in {text.decode() for text in _MERGED_IN_ODS.findall(xml)} - {""}:
        if text in grid[header[0] :]:
            raise ValueError(f"{path}: {text!r} is merged over several rows; save it as xlsx")
    for (top, first), (bottom, last) in () if is_ods else sheet.merged_cell_ranges:
        # What starts in the first column and runs across the others is a heading or a note.
        if header[0] <= top < len(grid) and (left < first < grid.shape[1] or first == last == left):
            grid[top : bottom + 1, first : last + 1] = grid[top, first]
    return [header, *((n, grid[n - 1, left:].tolist()) for n in below)]


def _spelt(value: object) -> str:
    """A further zero shows that a stored 1.125 is no thousand."""
    text = cell_text(value)
    return f"{text}0" if isinstance(value, float) and may_be_thousands([text]) else text


def _has_numbers(sheet: Any) -> bool:
    cells = chain.from_iterable(islice(sheet.iter_rows(), 40))
    return sheet.width > 1 and any(np.isfinite(number(cell_text(cell))) for cell in cells)
