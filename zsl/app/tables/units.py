"""The unit of a column, which its heading and its cells must agree on."""

import re
from collections import Counter

import numpy as np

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
