"""Turn a table's cells into numbers, or name the cells at fault and the rows that are summaries."""

import re
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.files.headings import option
from zsl.core.spelling import listed, warn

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
_SUMMARY = re.compile(
    r"(?<![^\W_])((sub)?totals?|sums?|averages?|avg|means?|median|min(imum)?|max(imum)?|sd|std"
    r"|stdev|count|summe|gesamt|mittelwert|somme|moyenne|suma|promedio"
    r"|overall|all|var|variance|se|sem|range|n|standard (deviation|error))(?![^\W_])"
)
# Summaries are looked for in only this many of the last rows, and of the first columns.
_ROWS, _COLUMNS = 1000, 64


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


def feature_gaps(X: np.ndarray, is_settled: np.ndarray) -> np.ndarray:
    """List the cells that are not finite, or that are codes in a column that is not settled."""
    if (ends := np.array([X.min(), X.max()], float))[0] > -99 and not is_code(ends).any():
        return np.empty((0, 2), int)
    return np.argwhere(gap_codes(X, X, axis=None) & ~is_settled | ~np.isfinite(X))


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


def refuse_summaries(
    where: str, names: Sequence[Sequence[str]], values: np.ndarray, rows: np.ndarray
) -> None:
    """Refuse a row that is named as a summary and is one, or a last row that is a sum or mean."""
    places = range(len(values))[-_ROWS:]
    texts = {row: " ".join(column[row] for column in names).strip() for row in places}
    named = [row for row in places if _SUMMARY.search(texts[row].lower()) or not texts[row]][-12:]
    table = pd.DataFrame(values[:, :_COLUMNS], dtype=float)
    others = table.drop(named or places[-1:])
    # A row of any name may equal the mean of a few others by chance.
    if len(others) < (2 if named else 6) or (others.std() > 0).sum() < (1 if named else 4):
        return
    for row in named or places[-1:]:
        own, text = table.loc[row].dropna(), texts[row].lower() * (row in named)
        slack = np.minimum(rounding(own.to_numpy()), 0.2 * others[own.index].std().to_numpy())
        for kind, found in _summaries(others[own.index], row, text).items() if len(own) else ():
            if np.isclose(own, np.vstack(found), 1e-3, slack).all(axis=1).any():
                raise ValueError(f"{where}: row {rows[row]} is {kind} of the others; delete it")
        if re.fullmatch(r"(grand |sub)?(total|sum|average|mean)s?:?", text):
            warn(f"{where}: row {rows[row]}, {texts[row]!r}, is read as data; is it a summary?")


def _summaries(others: pd.DataFrame, row: int, name: str) -> dict[str, list[Any]]:
    """List what a row could be. What a real row can equal counts only if its ``name`` says so."""
    found = {"a total": [others.sum()], "an average": [others.mean()]}
    is_grouped = others.shape[1] >= 4 and re.search("total|sum|mean|av", name)
    if name:
        for group in (others.loc[:row], others.loc[:row][::-1]) if is_grouped else ():
            found["a total"].append(group.cumsum()[2:])
            found["an average"].append(group.expanding().mean()[2:])
        found["the spread"] = [others.std(), others.std(ddof=0), others.var(), others.sem()]
        found["a count"] = [others.count()]
    for word in re.findall("min|max|median|range", name):
        value = others.max() - others.min() if word == "range" else others.agg(word)
        found[f"the {word}"] = [value]
    return found


def rounding(values: np.ndarray) -> float:
    """Return the most that rounding can have moved these values."""
    exact = (n for n in range(7) if np.allclose(values, values.round(n), 1e-9, 0))
    return 0.5 * 10.0 ** -next(exact, 7)
