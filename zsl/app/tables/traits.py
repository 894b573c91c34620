"""Read one column of a class table: numbers, ranges, percentages, yes/no or categories."""

import re
from typing import NamedTuple

import numpy as np

from zsl.app.files.numbers import GAPS, number, numbers
from zsl.core.spelling import key

_TICKS = {"x", "+", "\N{CHECK MARK}", "\N{HEAVY CHECK MARK}"}
_CROSSES = {"\N{BALLOT X}", "\N{HEAVY BALLOT X}"}
_YES = {"1", "y", "yes", "t", "true", "present", "ja", "oui", "sí", "wahr", "vrai", *_TICKS}
_NO = {"0", "n", "no", "f", "false", "absent", "nein", "non", "falsch", "faux", *_CROSSES}
_NUMBER = r"[-+\N{MINUS SIGN}]?(?:\d+[.,]?\d*|[.,]\d+)"
_UNIT = r"(?:%|°?[^\W\d_]{1,12}[23]?(?:/[^\W\d_]{1,4})?\.?|°)"
_UP_TO = r"[-~\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]|to|or|\.\.\.?"
_AMOUNT = re.compile(
    rf"(?:~|\N{{ALMOST EQUAL TO}}|ca?\.|about)?\s*(?P<low>{_NUMBER})\s*"
    rf"(?:(?P<first_unit>{_UNIT})??\s*(?:{_UP_TO})\s*"
    rf"(?P<high>{_NUMBER})|(?:±|\+/?-)\s*{_NUMBER})?\s*(?P<unit>{_UNIT})?",
    re.IGNORECASE,
)
_STARTS_AS_NUMBER = re.compile(r"[^\w]*\d")
_BETWEEN_CATEGORIES = re.compile(r"[;,|/&()\[\]{}]| (?:and|or|\+) |(?<=\w)\+(?=\w)")


class Amounts(NamedTuple):
    """A column as numbers, with NaN for a gap. ``bad`` lists the rows that could not be read."""

    values: np.ndarray
    kind: str = "number"
    unit: str = ""
    bad: tuple[int, ...] = ()


def is_gap(cell: str) -> bool:
    """Say whether a cell stands for a missing value."""
    return cell.lower() in GAPS


def _word(cell: str) -> str:
    return key(cell).rstrip(".")


def holds_amounts(cells: list[str]) -> bool:
    """Say whether a column is yes/no, or at least half of its values are numbers."""
    filled = [cell for cell in cells if not is_gap(cell)]
    n_numbers = sum(_STARTS_AS_NUMBER.match(c) is not None or bool(_amount(c)) for c in filled)
    # 001.Heron starts as an amount does, but amounts share their unit.
    units = {"".join(filter(str.isalpha, cell)) for cell in filled}
    is_numeric = n_numbers >= len(filled) / 2 and len(units) <= max(4, len(filled) / 2)
    return is_numeric or set(map(_word, filled)) <= _YES | _NO


def says_no(cells: list[str]) -> bool:
    """Say whether a column spells out a no or a zero anywhere."""
    return not _NO.isdisjoint(map(_word, set(cells)))


def is_ticked(cells: list[str], sheet_says_no: bool) -> bool:
    """Say whether a column marks only its yeses, so that a blank means no."""
    marks = {_word(cell) for cell in cells if not is_gap(cell)}
    has_blanks = not {"", "-", "\N{EN DASH}"}.isdisjoint(cells)
    return has_blanks and bool(marks) and marks <= (_TICKS if sheet_says_no else _YES)


def read_amounts(cells: list[str], ticked: bool = False) -> Amounts:
    """Read numbers, the midpoints of ranges, or yes and no as 1 and 0."""
    values, units, kind = numbers(cells), {}, "number"
    words = {_word(cell) for cell in cells if not is_gap(cell)}
    if words <= _YES | _NO and (ticked or not words <= {"0", "1"}):
        blank = [0 if ticked and len(cell) < 2 and cell != "?" else np.nan for cell in cells]
        answers = np.where(list(map(is_gap, cells)), blank, [_word(c) in _YES for c in cells])
        return Amounts(answers.astype(float), "ticks" if ticked else "yes/no")
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if found := _amount(cells[row]):
            values[row] = (number(found["low"]) + number(found["high"] or found["low"])) / 2
            kind = "range" if found["high"] else kind
            units[row] = (found["unit"] or "").lower().rstrip(".")
    stated = [unit for unit in units.values() if unit]
    unit = max(sorted(set(stated)), key=stated.count, default="")
    bad = [r for r in np.flatnonzero(~np.isfinite(values)).tolist() if not is_gap(cells[r])]
    bad += [row for row in units if units[row] not in ("", unit)]
    if unit == "%":  # beside 27%, a bare 0.3 could mean 30%
        bad += [row for row, value in enumerate(values) if not units.get(row) and 0 < value <= 1]
    return Amounts(values, "percentage" if unit == "%" else kind, unit, tuple(bad))


def _amount(cell: str) -> re.Match[str] | None:
    found = _AMOUNT.fullmatch(cell) if len(cell) < 60 else None
    if found and found["high"] and number(found["high"]) < number(found["low"]):
        return None  # a date, perhaps
    return found if found and found["first_unit"] in (None, found["unit"]) else None


def levels_in(cell: object) -> list[str]:
    """List the categories in a cell, in their plain spelling. A gap has none."""
    if not isinstance(cell, str) or is_gap(cell):
        return []
    parts = _BETWEEN_CATEGORIES.split(key(cell.replace("\n", ";")))
    parts = [part.strip(" '\"") for part in parts]
    return sorted({key(part.rstrip(".?*")) for part in parts if not is_gap(part)} - {""})
