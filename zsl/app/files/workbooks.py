"""Read the rows of a workbook as its owner sees them."""

import re
import warnings
import zipfile
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from zsl.app.files.numbers import may_be_thousands, number
from zsl.app.files.rows import MAX_BYTES, Row, check_size, find_header, width_of
from zsl.disk.cell_text import cell_text

# The library tells neither a formula without a value, nor merged cells in ODS, from blank cells.
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>0?</v>)?</c>'
)
_MERGED_IN_ODS = re.compile(rb'number-rows-spanned="(?!1")[^>]*>.{0,200}?<text:p>([^<]*)')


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
        warnings.warn(f"{path} has several sheets; only {sheet.name!r} is read", stacklevel=1)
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
