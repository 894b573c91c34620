"""Find the column of a class table that names the classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from zsl.app.files.cells import Sheet
from zsl.app.files.headings import NAMES, NOTES, first_of, is_id, option
from zsl.app.files.numbers import numbers
from zsl.app.tables.notation import holds_amounts
from zsl.core.spelling import key, positions


def find_name_column(sheet: Sheet, roles: dict[str, str], labels: Sequence[str]) -> str | None:
    """Return the heading of the names, or None if they are a data frame's index.

    ``labels`` are names that the column should hold, as far as any are known.
    """
    for heading in (heading for heading, role in roles.items() if role == "name"):
        return heading
    index, is_file = sheet.cells.index, sheet.is_file
    if not is_file and (index.dtype.kind not in "iu" or index.name is not None):
        return None
    free = [h for h in sheet.headings if h not in roles and key(h) not in NOTES]
    untyped = set(sheet.untyped())
    words = [h for h in free if h in untyped and _could_be_names(sheet.text(h))]
    words.sort(key=lambda heading: not _is_distinct(sheet.text(heading)))
    headed = [h for h in free if key(h) in NAMES and h not in words and _is_distinct(sheet.text(h))]
    ids = [h for h in free if is_id(h) and h not in words and _is_distinct(sheet.text(h))]
    first = [h for h in free[:1] if is_file and _is_distinct(sheet.text(h))]
    first = [h for h in first if not (numbers([*filter(None, sheet.text(h))]) % 1).any()]
    # A heading that says so, then text, then any numbers that could be names; pandas' own last.
    ranked = [*filter(None, [first_of(words, NAMES)]), *words, *headed, *first, *ids]
    ranked = sorted(dict.fromkeys(ranked), key=lambda heading: _is_row_number(heading, words))
    found = {heading: positions(labels, sheet.text(heading)) for heading in ranked}
    holding = [heading for heading in ranked if len(labels) and found[heading].min() >= 0]
    for rival in (heading for heading in holding[1:] if not _is_row_number(heading, words)):
        if key(holding[0]) not in NAMES and not np.array_equal(found[rival], found[holding[0]]):
            raise ValueError(
                f"{sheet.where}: both {holding[0]!r} and {rival!r} could name the classes; say "
                f"which with {option(holding[0], 'name')}"
            )
    if holding and not (headed and _is_row_number(holding[0], words)):
        return holding[0]
    is_labelled = len(labels) and (positions(labels, list(map(str, index))) >= 0).all()
    counts_rows = index.equals(pd.RangeIndex(len(index)))
    if not is_file and (not (words or headed) or (is_labelled and not counts_rows)):
        return None
    return max(ranked, key=lambda h: (found[h] >= 0).any(), default=sheet.headings[0])


def _is_row_number(heading: str, words: list[str]) -> bool:
    return heading not in words and key(heading) in ("", "unnamed: 0")


def _is_distinct(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) == len(filled) >= len(cells) - 1


def _could_be_names(cells: list[str]) -> bool:
    """Allow a few repeats, so that a name given twice is reported as that."""
    return not holds_amounts(cells) and len(set(filter(None, cells))) >= 0.7 * len(cells) - 1


def split_units(sheet: Sheet, heading: str | None) -> tuple[Sheet, dict[str, str]]:
    """Take off the first row if it gives units instead of a class, and return them."""
    name = str(sheet.cells.index[0]) if heading is None else sheet.text(heading)[0]
    if len(sheet.rows) < 2 or key(name).strip("()[]:") not in ("", "-", "unit", "units", "nan"):
        return sheet, {}
    first = {h: sheet.text(h)[0].strip("()[]").lower() for h in sheet.headings}
    if np.isfinite(numbers([*first.values()])).any():
        return sheet, {}
    units = {h: unit for h, unit in first.items() if unit}
    return replace(sheet, cells=sheet.cells.iloc[1:], rows=sheet.rows[1:]), units


def class_index(sheet: Sheet, heading: str, numbered: bool) -> pd.Index:
    """Return a column as class names: as integers if ``numbered``, and they all are."""
    names = sheet.text(heading)
    first_rows: dict[str, int] = {}
    for row, name in zip(sheet.rows, names, strict=True):
        if not name:
            raise ValueError(f"{sheet.where}: row {row} has no class name in column {heading!r}")
        if first_rows.setdefault(key(name), row) != row:
            raise ValueError(
                f"{sheet.where}: the class {name!r} appears twice, in rows {first_rows[key(name)]} "
                f"and {row} (letter case, spaces, _ and - do not tell names apart)"
            )
    return as_numbers(pd.Index(names, name="class")) if numbered else pd.Index(names, name="class")


def as_numbers(index: pd.Index) -> pd.Index:
    """Turn names into integers if they all are, so that whole numbers in ``y`` mean those names."""
    keys = [key(str(name)) for name in index]
    return pd.Index([*map(int, keys)], name=index.name) if all(map(str.isdecimal, keys)) else index


def refuse_transposed(sheet: Sheet, labels: Sequence[str], traits: Sequence[str]) -> None:
    """Refuse a table whose classes run along its header."""
    first = sheet.text(sheet.headings[0]) + list(map(str, sheet.cells.index))
    for names, across, down in (labels, sheet.headings, first), (traits, first, sheet.headings):
        names = [name for name in names if not key(name).isdecimal()]
        found = [(positions(names, side) >= 0).sum() for side in (across, down)]
        if found[0] > len(names) / 2 > found[1]:
            raise ValueError(
                f"{sheet.where} has a column for each class; transpose it, so that each class has "
                "a row and each trait a column"
            )
