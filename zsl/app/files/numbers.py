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
#: Numbers that stand for a missing value wherever they appear.
GAP_CODES = (-999, -9999, -99999, -999999, -999.9, -9999.9, -999.99)
# These could be measurements too: runs of one digit, and the limits of integer types.
_RUNS = [sign * int(digit * n) for sign in (1, -1) for digit in "789" for n in range(3, 9)]
_DOUBTFUL_CODES = (*_RUNS, -99, -99.9, 999.9, 9999.9, -(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1)
_FILL_VALUES_FROM = 1e20  # as rasters and netCDF have them
_FAR = 5
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_LIKE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGITS = re.compile(r"\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_SCREENFUL = 20
_GLANCE = 2**19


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


def refuse_cells(where: str, cells: list[BadCell], advice: str = "") -> None:
    """List the bad cells, if there are any, in one error."""
    if any(re.search(r"\d[.,\s']\d{3}(?!\d)", cell.text) for cell in cells):
        advice = ", without thousands separators"
    if cells:
        faults = listed(sorted(cells), _SCREENFUL, "; ")
        raise ValueError(f"{where}: {faults}; expected a finite number{advice}")


def could_be_gaps(values: np.ndarray) -> np.ndarray:
    """Mark the numbers that people and instruments write for a missing value."""
    is_code = np.isin(values, (*GAP_CODES, *_DOUBTFUL_CODES))
    return is_code | (np.abs(values) >= np.float64(_FILL_VALUES_FROM))


def is_far(values: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """Mark the values that dwarf the ``largest`` ordinary one."""
    return (np.abs(values) / _FAR > largest) & (largest > 0)


def may_hold_gaps(matrix: np.ndarray) -> bool:
    """Tell from its extremes alone whether a matrix needs a closer look."""
    ends = np.array([matrix.min(), matrix.max()], float)
    return bool(not ends[0] > max(GAP_CODES) or could_be_gaps(ends).any())


def gap_codes(matrix: np.ndarray) -> np.ndarray:
    """Mark -999 unless its column is nearly as low, and other codes if far from all values."""
    suspects = could_be_gaps(matrix) & np.isfinite(matrix)
    usual = np.where(suspects | ~np.isfinite(matrix), 0, matrix)
    is_sure = np.isin(matrix, GAP_CODES) & (usual.min(axis=0) > max(GAP_CODES) / 2)
    return is_sure | (suspects & is_far(matrix, np.abs(usual).max()))


def refuse_gap_codes(X: np.ndarray, what: str) -> None:
    """Refuse features with coded gaps, looking at evenly spaced rows of a large matrix."""
    step = 1 + X.size // _GLANCE
    if may_hold_gaps(X[::step]):
        for row, column in np.argwhere(gap_codes(X[::step])):
            raise ValueError(
                f"{what}: row {row * step}, column {column} holds {X[row * step, column]:g}, which "
                "stands for a gap; features can have none"
            )


def may_be_thousands(cells: Sequence[str]) -> bool:
    """Say whether a column has a point or a comma, but only before three digits, as in 1,500."""
    if not re.search(r"[.,]\d", text := "\0".join(cells)):
        return False
    return all(m[0].isdecimal() or _LIKE_THOUSANDS.fullmatch(m[0]) for m in _DIGITS.finditer(text))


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
