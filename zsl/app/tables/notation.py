"""Read one column of a class table: amounts with their unit, ranges, yes/no or categories."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from zsl.app.files.numbers import GAPS, number, numbers
from zsl.core.spelling import key

_TICKS = {*"x+*✓✔✅☑√●•"}
_YES = {"1", "y", "yes", "t", "true", "present", "ja", "oui", "sí", "wahr", "vrai", *_TICKS}
_NO = {"0", "n", "no", "f", "false", "absent", "nein", "non", "falsch", "faux", *"✗✘❌☐○"}
_BLANKS = {"", ".", "-", "\N{EN DASH}", "\N{EM DASH}"}
#: The kinds of column that answer yes or no, with the marks that mean no there and not elsewhere.
ANSWERS = {"yes/no": set(), "yes/x": {"x"}, "ticks": _BLANKS, "yes/NA": GAPS}
_NUMBER = r"[-+\N{MINUS SIGN}]?(?:\d+(?:[.,]\d*)?|[.,]\d+)"
_UNIT = r"(?:%|°?[^\W\d_]{1,12}[23]?(?:/[^\W\d_]{1,4})?\.?|°)"
_UP_TO = r"[-~\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]|to|or|\.\.\.?"
_AMOUNT = re.compile(
    rf"(?:~|\N{{ALMOST EQUAL TO}}|ca?\.|about)?\s*(?P<low>{_NUMBER})\s*"
    rf"(?:(?P<first_unit>{_UNIT})??\s*(?:{_UP_TO})\s*"
    rf"(?P<high>{_NUMBER})|(?:±|\+/?-)\s*{_NUMBER})?\s*(?P<unit>{_UNIT})?",
    re.IGNORECASE,
)
_STARTS_AS_NUMBER = re.compile(r"[^\w]*\d")
_LIST_OF_NUMBERS = re.compile(r"\d(\s*[;|]\s*|,\s+|,\d\d?,)\d")
_BETWEEN_CATEGORIES = re.compile(r"[;,|/&()\[\]{}]| (?:and|or|\+) |(?<=\w)\+(?=\w)")
# For each quantity, its units; a slash joins the spellings of one.
_UNITS = {
    "mass": "µg/μg/ug mg g/gr/gram kg/kilo/kilogram t/ton/tonne oz/ounce lb/pound",
    "length": "µm/μm/um mm/millimetre/millimeter cm/centimetre/centimeter dm m/metre/meter km "
    "in/inch/inche ft/foot/feet",
    "time": "ms s/sec/second min/minute h/hr/hour d/day wk/week mo/month y/yr/year",
    "volume": "ml cl dl l/litre/liter",
    "frequency": "hz khz mhz",
    "temperature": "°c °f",
}
_SPELLINGS = {
    spelling + plural: (quantity, unit)
    for plural in ("s", "")
    for quantity, units in _UNITS.items()
    for unit in units.split()
    for spelling in unit.split("/")
}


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
    """Also drop the character that turns a tick into an emoji, and spell a cross as x."""
    return key(cell).rstrip(".\ufe0f").replace("\N{MULTIPLICATION SIGN}", "x")


def _marks(cells: list[str]) -> set[str]:
    return {_word(cell) for cell in set(cells) if not is_gap(cell)}


def holds_amounts(cells: list[str]) -> bool:
    """Say whether a column is yes/no, or at least half of its values are single numbers."""
    filled = [cell for cell in cells if not is_gap(cell)]
    n_numbers = sum(_STARTS_AS_NUMBER.match(c) is not None or bool(_amount(c)) for c in filled)
    # 001.Heron starts as an amount does, but amounts share their unit.
    units = {"".join(filter(str.isalpha, cell)) for cell in filled}
    is_numeric = n_numbers >= len(filled) / 2 and len(units) <= max(4, len(filled) / 2)
    is_listed = sum(map(bool, map(_LIST_OF_NUMBERS.search, filled))) > max(1, len(filled) / 5)
    return (is_numeric and not is_listed) or _marks(cells) <= _YES | _NO


def answer_kind(cells: list[str]) -> str | None:
    """Choose among `ANSWERS`, so that the column has a no if any of its cells differ."""
    marks, n_crosses = _marks(cells), list(map(_word, cells)).count("x")
    if not marks <= _YES | _NO:
        return None
    if "x" in marks and len(marks & _YES) > 1:  # beside a tick, x is no unless something else is
        return None if marks & _NO or sum(c in _BLANKS for c in cells) >= n_crosses else "yes/x"
    gaps = [cell.lower() for cell in cells if is_gap(cell)]
    are_doubts = len(gaps) < len(cells) / 4 and all(re.search(r"\?|know", gap) for gap in gaps)
    if marks and marks <= _YES and gaps and not are_doubts:
        return "yes/NA" if _BLANKS.isdisjoint(cells) else "ticks"
    return None if marks <= {"0", "1"} or (marks <= _TICKS and len(marks) > 1) else "yes/no"


def read_amounts(cells: list[str], heading: str = "", fitted_kind: str | None = None) -> Amounts:
    """Read numbers, the midpoints of ranges, or yes and no as 1 and 0.

    A column is read as ``fitted_kind`` if it was one of `ANSWERS` at fit, and else by its cells.
    """
    kind = answer_kind(cells)
    if fitted_kind and kind != "yes/x" and _marks(cells) <= _YES | _NO:
        kind = fitted_kind if fitted_kind in ANSWERS else "yes/no"
    if kind:
        noes = _NO | ANSWERS[kind] - GAPS
        is_no = [cell.lower() in ANSWERS[kind] or _word(cell) in noes for cell in cells]
        return Amounts(np.select([is_no, list(map(is_gap, cells))], [0, np.nan], 1), kind)
    values, kind = numbers(cells), "number"
    units: dict[int, str] = {}
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if found := _amount(cells[row]):
            values[row] = (number(found["low"]) + number(found["high"] or found["low"])) / 2
            kind = "range" if found["high"] else kind
            units |= {row: found["unit"].lower().rstrip(".")} if found["unit"] else {}
    unit, bad = odd_units(heading, units, values, bool(fitted_kind)) if units else ("", [])
    bad += [r for r in np.flatnonzero(~np.isfinite(values)).tolist() if not is_gap(cells[r])]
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


def same_unit(first: str, second: str) -> bool:
    """Say whether two words spell one unit."""
    return _SPELLINGS.get(first, first) == _SPELLINGS.get(second, second)


def odd_units(
    heading: str, units: dict[int, str], values: np.ndarray, was_bare: bool
) -> tuple[str, list[int]]:
    """Return a column's unit, given those that its rows state, and the rows that depart from it.

    Numbers without a unit are in that of the heading. ``was_bare`` says that `fit` had such.
    """
    [(unit, _)] = Counter(units.values()).most_common(1)
    words = re.findall(r"[^\W\d_]+\d?|°[cf]|%", re.sub(r"\bin (?=\w)|'s", "", heading.lower()))[1:]
    odd = [row for row in units if not same_unit(units[row], unit)]
    bare = [row for row, value in enumerate(values) if row not in units and abs(value) > 0]
    if odd or not (bare or was_bare) or any(same_unit(word, unit) for word in words):
        return unit, odd
    if unit == "%":
        return unit, [row for row in bare if values[row] <= 1]
    quantities = {_SPELLINGS[word][0] for word in words if word in _SPELLINGS}
    # People state a unit in the first cell, in most cells, or where it is not the usual one.
    is_exception = bare and bare[0] < min(units) and 5 * len(units) <= len(bare)
    if is_exception or _SPELLINGS.get(unit, [""])[0] in quantities:
        return unit, [*units]
    sizes, usual = np.abs(values[[*units]]), np.median(np.abs(values[bare or [*units]]))
    return unit, [] if sizes.min() / 5 <= usual <= 5 * sizes.max() else [min(units), bare[0]]
