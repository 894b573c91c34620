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


def odd_units(heading: str, units: dict[int, str], values: np.ndarray) -> tuple[str, list[int]]:
    """Return a column's unit, given those that its rows state, and the rows that depart from it."""
    [(unit, _)] = Counter(units.values()).most_common(1)
    words = re.findall(r"[^\W\d_]+|°[cf]|%", re.sub(r"\bin (?=\w)", "", heading.lower()))[1:]
    quantity = _SPELLINGS.get(unit, [unit])[0]
    headed = [word for word in words if _SPELLINGS.get(word, [word])[0] == quantity]
    if headed and not any(same_unit(word, unit) for word in headed):
        unit = headed[-1]
    odd = [row for row in units if not same_unit(units[row], unit)]
    bare = [row for row, value in enumerate(values) if row not in units and abs(value) > 0]
    if bare and not headed and not odd:  # a number without the unit has it only if its size agrees
        sizes = np.abs(values[list(units)])
        if unit == "%":
            odd = [row for row in bare if values[row] <= 1]
        elif not sizes.min() / 5 < np.median(np.abs(values[bare])) < 5 * sizes.max():
            odd = [min(units), bare[0]]
    return unit, odd
