"""Turn a table's cells into numbers, or say which cells are at fault."""

import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from zsl.app.files.headings import option
from zsl.core.spelling import listed

#: What people write for a missing value, in lower case.
GAPS = frozenset(
    ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "nd", "n.d.", "unknown", "missing")
    + ("n.a", "unk", "tbd", "no data", "not known", "not recorded", "not available", "??", "???")
    + ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
    + ("?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
)
#: Numbers that stand for a missing value wherever they appear in a class table.
GAP_CODES = (-999, -9999, -99999, -999999, -999.9, -9999.9, -999.99)
# Runs of one digit, and the limits of integer types, could be measurements too.
_RUNS = [sign * int(digit * n) for sign in (1, -1) for digit in "789" for n in range(3, 9)]
_CODES = (*GAP_CODES, *_RUNS, -99, -99.9, 999.9, 9999.9, -32768, -32767, 32767, 65535)
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_LIKE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGITS = re.compile(r"\d*[.,]?\d+(?:[eE][-+]?\d+)?")


def number(cell: str) -> float:
    """Read a cell with either decimal mark. Return NaN for what is not a number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return _WORDS.get(cell.strip().lower(), np.nan)


def numbers(cells: Sequence[str]) -> np.ndarray:
    """Do `number` on a column."""
    with suppress(ValueError):
        values = np.array("\0".join(cells).replace(",", ".").replace("_", "?").split("\0"), float)
        if len(values) == len(cells):
            return values
    return np.array([number(cell) for cell in cells])


class BadCell(NamedTuple):
    """A cell that should hold a number."""

    row: int
    column: str
    text: str

    def __str__(self) -> str:
        content = f"holds {self.text[:40]!r}" if self.text else "is empty"
        return f"row {self.row}, column {self.column!r} {content}"


def refuse_cells(where: str, cells: list[BadCell], advice: str, *roles: str) -> None:
    """List the bad cells, if there are any, in one error that offers their column these roles."""
    if any(re.search(r"\d[.,\s']\d{3}(?!\d)", cell.text) for cell in cells):
        advice = ", without thousands separators"
    if cells:
        advice += f"; or give {option(min(cells).column, *roles)}" if roles else ""
        faults = listed(sorted(cells), 20, "; ")
        raise ValueError(f"{where}: {faults}; expected a finite number{advice}")


def is_code(values: np.ndarray) -> np.ndarray:
    """Mark what people and instruments write for a gap. Rasters and netCDF use 1e20 or more."""
    return np.isin(values, _CODES) | (np.abs(values) >= np.float64(1e20))


def gap_codes(values: np.ndarray, reference: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """Mark the codes that lie far outside the other values in ``reference``."""
    usual = np.where(is_code(reference) | np.isnan(reference), 0.0, reference)
    largest = np.abs(usual).max(axis=axis)
    is_large = (np.abs(values) / 5 > largest) & (largest > 0)
    return is_code(values) & (is_large | (values / 2 < usual.min(axis=0).clip(max=0)))


def may_be_thousands(cells: Sequence[str]) -> bool:
    """Say whether a column has a point or a comma as 1,500 has, and in no other small number."""
    if not re.search(r"[.,]\d{3}(?!\d)", text := "\0".join(cells)):
        return False
    marked = (found[0] for found in _DIGITS.finditer(text) if not found[0].isdecimal())
    return all(_LIKE_THOUSANDS.fullmatch(digits) or number(digits) >= 100 for digits in marked)


def check_marks(
    where: str, columns: Mapping[str, list[str]], rows: np.ndarray, usual: str, settled: Set[str]
) -> None:
    """Insist that columns of numbers share one decimal mark, which cannot separate thousands.

    ``usual`` is the mark that goes with the file's field separator. In the ``settled`` columns, the
    user has said that 1,500 is a fraction.
    """
    first_use: dict[str, BadCell] = {}
    unclear, is_proven = {}, False
    for heading, cells in columns.items():
        for mark in set(re.findall(r"([.,])\d", "\0".join(cells))):
            row = next(n for n, cell in enumerate(cells) if re.search(rf"[{mark}]\d", cell))
            first_use.setdefault(mark, cell := BadCell(rows[row], heading, cells[row]))
            if heading not in settled and may_be_thousands(cells):
                unclear[cell] = _DIGITS.findall("\0".join(cells))
            is_proven |= mark == usual or cell not in unclear
    if len(first_use) > 1:
        raise ValueError(
            f"{where}: {', but '.join(map(str, sorted(first_use.values())))}; use one decimal mark "
            "and no thousands separators"
        )
    for cell, found in unclear.items():
        whole = max((float(n) for n in found if n.isdecimal()), default=0)
        # By ratio, 600 is nearer to 1500 than to 1.5.
        if not is_proven or whole > 1000**0.5 * min(number(n) for n in found if not n.isdecimal()):
            raise ValueError(
                f"{where}: {cell}, which may mean a fraction or thousands; write thousands without "
                f"a separator or, for fractions, give {option(cell.column, 'number')}"
            )
