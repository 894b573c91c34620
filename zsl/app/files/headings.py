"""What a column's heading says about its role, and about its place among the fitted columns."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from zsl.core.spelling import key, respell, suggest

#: Maps a heading, or a pattern such as ``f*``, to one of `ROLES`.
Roles = Mapping[str, str]
ROLES = ("name", "id", "label", "ignore", "number", "category", "ordered")
#: The role of a feature that a model was fitted on. Unlike "number", it settles no doubt.
FITTED = "fitted"

# All headings are given as their `key`.
NOTES = ("description", "note", "notes", "comment", "comments", "remark", "remarks")
#: Headings of a column of classes, the likeliest first.
CLASSES = ("label", "labels", "class", "class name", "classname", "species", "class id", "target")
NAMES = ("class", "class name", "classname", "name", "label", "species")

_THING = (
    r"(image|img|photo|picture|file|sample|specimen|record|row|serial|class|species|sp\.?|taxon)"
)
_ID = re.compile(
    rf"|.* (id|idx)|({_THING} ?)?(id|idx|index|no\.?|nr\.?|num|number|#)|row|level 0|unnamed: \d+"
    r"|((image|img|file) ?)(name|path|file)?|path|url|s/n|tsn|(taxon|species|usage|gbif) ?(key|id)"
)


def is_id(heading: str) -> bool:
    """Say whether a heading announces numbers or names that only identify rows."""
    return _ID.fullmatch(key(heading)) is not None


@lru_cache(maxsize=2**15)
def is_special(heading: str) -> bool:
    """Say whether a heading announces anything other than a measurement."""
    return key(heading) in (*NOTES, *CLASSES, *NAMES) or is_id(heading)


def first_of(headings: Iterable[str], wanted: Iterable[str]) -> str | None:
    """Return the heading that comes earliest in ``wanted``, if any does."""
    by_key = {key(heading): heading for heading in headings}
    return next((by_key[name] for name in wanted if name in by_key), None)


def assign(roles: Roles | None, headings: Iterable[str]) -> dict[str, str]:
    """Return the role of each heading that ``roles`` names. A full name wins over a pattern."""
    for name, role in (roles or {}).items():
        if role not in (*ROLES, FITTED):
            raise ValueError(
                f"column {name!r} cannot be {role!r}{suggest(role, ROLES)}; choose from "
                + ", ".join(ROLES)
            )
    if not roles:
        return {}
    by_key = {key(str(name)): role for name, role in roles.items()}
    patterns = [name for name in by_key if "*" in name]
    assigned = {}
    for heading in headings:
        matches = (by_key[p] for p in patterns if fnmatchcase(key(heading), p))
        if found := by_key.get(key(heading)) or next(matches, None):
            assigned[heading] = found
    return assigned


def option(heading: str, *roles: str) -> str:
    """Spell the option that gives a column one of these roles."""
    choices = " or ".join(f"--column '{heading}={role}'" for role in roles)
    return f"{choices} (in Python, columns={{{heading!r}: {roles[0]!r}}})"


def column_order(
    names: list[str] | None, width: int, fitted: list[str] | None, fitted_width: int, what: str
) -> list[int] | slice:
    """Find the fitted columns among the given ones: by name where both sides have names."""
    if names is None or fitted is None or names == fitted:
        if width != fitted_width:
            raise ValueError(f"{what} has {width} columns; the model was fitted on {fitted_width}")
        numbers = list(map(str, range(width)))
        if fitted is None and names and names != numbers and set(names) == set(numbers):
            raise ValueError(
                f"{what} numbers its columns out of order, and the model knows them only by "
                "position: put them in the order that it was fitted on, without these numbers"
            )
        return slice(None)
    spelt = respell(names, fitted)
    names = spelt if len(set(spelt)) == len(spelt) else names
    position = {name: index for index, name in enumerate(names)}
    extra = sorted(position.keys() - set(fitted))
    for name in fitted:
        if name not in position:
            raise ValueError(f"{what} lacks the model's column {name!r}{suggest(name, extra)}")
    if extra:
        raise ValueError(f"{what} has a column {extra[0]!r} that the model was not fitted on")
    return [position[name] for name in fitted]
