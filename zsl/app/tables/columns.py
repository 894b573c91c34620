"""Decide what each column of a class table holds, and stop where that is in doubt."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.cells import Sheet
from zsl.app.files.headings import NAMES, NOTES, is_id, is_special, option
from zsl.app.files.labels import Texts
from zsl.app.files.numbers import BadCell, check_marks, numbers, refuse_cells
from zsl.app.tables import notation
from zsl.app.tables.notation import same_unit
from zsl.app.tables.schema import TEXT, Schema
from zsl.core.spelling import key, listed, warn

# With fewer classes than this, a pattern in a column may be chance.
_ENOUGH_ROWS = 8
_MAX_CODE = 30
# A wider table was not typed by hand.
_MAX_TYPED = 500
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-./]\d\d?[-./](\d\d){1,2})([ T][\d:]+)?")
# A day and a short word, such as 03-May or 3. Mai in any language; or a month that is known.
_MONTH = r"(jan|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[iy]|jun|jul|juin|aug|ago|sep|o[ck]t|nov|d[eéi][cz])"
_DAY = re.compile(
    rf"(\d\d?(-|/|\. )|0\d[ .])[^\W\d_]{{3,4}}\.?([-./ ]+\d+)?|\d\d?[ .]{_MONTH}\w?\.?"
    rf"|{_MONTH}\w?[-./ ]+\d\d?|\d\d?月\d\d?日",
    re.IGNORECASE,
)
#: The category of the blank cells in a column that has only one other.
_BLANK = "blank"


def read_columns(
    sheet: Sheet, roles: dict[str, str], stated: Schema, fitted: Schema | None, is_new: pd.Series
) -> tuple[dict[str, np.ndarray], Schema]:
    """Return each trait, as floats or as text for categories, and how they were read.

    ``stated`` has the column of names and the row of units. ``is_new`` is indexed by class name.
    """
    headings, units = [h for h in sheet.headings if h != stated.name_column], stated.units
    values = _plain_numbers(sheet, headings, roles)
    texts = {heading: sheet.text(heading) for heading in headings if heading not in values}
    found = Schema(
        settled=fitted.settled if fitted else [h for h in headings if roles.get(h) == "number"],
        units={heading: units[heading] for heading in values if heading in units},
    )
    bad = []
    for heading, cells in texts.items():
        role = roles.get(heading)
        if key(heading) == TEXT and role is None:
            values[TEXT] = np.array(cells, object)
            continue
        if role in (None, "number") and key(heading) not in NOTES and not is_id(heading):
            _refuse_converted(sheet, heading, cells)
        is_coded = key(heading).endswith((" id", " code"))
        if reason := _reason_to_ignore(heading, cells, role):
            found.ignored[heading] = reason
        elif role == "category" or (not role and (is_coded or not notation.holds_amounts(cells))):
            values[heading] = _categories(cells, fitted.levels.get(heading, []) if fitted else None)
            found.kinds[heading] = "category"
        else:
            # A table that `read_classes` made into numbers does not show how they were written.
            unstated = "number" if fitted and fitted.name_column is not None else None
            kind = fitted.kinds.get(heading, unstated) if fitted else None
            unit = units.get(heading) or (fitted.units.get(heading, "") if fitted else "")
            amounts = notation.read_amounts(cells, f"{heading} {unit}", kind)
            values[heading] = amounts.values
            bad += [BadCell(sheet.rows[row], heading, cells[row]) for row in amounts.bad]
            if amounts.kind != "number":
                found.kinds[heading] = amounts.kind
            if unit := amounts.unit or units.get(heading, ""):
                found.units[heading] = unit
    values = {heading: values[heading] for heading in headings if heading in values}
    if traits := {heading: column for heading, column in values.items() if heading != TEXT}:
        _refuse_notes(sheet, traits, texts, is_new, fitted)
    for heading, unit in found.units.items():
        if fitted and not same_unit(fitted.units.get(heading, unit), unit):
            raise ValueError(
                f"{sheet.where}: column {heading!r} is in {unit}, but the model was fitted on "
                f"{fitted.units[heading]}; convert it to that scale"
            )
    if bad:
        advice = ", a range, yes or no, or a blank, in one unit that every cell or the heading has"
        refuse_cells(sheet.where, bad, advice, *() if fitted else ("category", "ignore"))
    amounts_in = [heading for heading, column in values.items() if column.dtype.kind == "f"]
    marked = {heading: texts[heading] for heading in amounts_in if heading in texts}
    check_marks(sheet.where, marked, sheet.rows, sheet.mark, set(found.settled))
    if fitted is None:
        _question_codes(sheet, {h: values[h] for h in amounts_in if h not in roles}, len(values))
    return values, found


def _categories(cells: list[str], fitted_levels: list[str] | None) -> np.ndarray:
    """Blanks are gaps, unless filling them from the other cells would make all cells equal."""
    if fitted_levels is None:
        is_marked = len({level for cell in cells for level in notation.levels_in(cell)}) == 1
    else:
        is_marked = _BLANK in fitted_levels
    gap = _BLANK if is_marked else None
    return np.array([gap if notation.is_gap(cell) else cell for cell in cells], object)


def _refuse_converted(sheet: Sheet, heading: str, cells: list[str]) -> None:
    """Stop at formulas, and at ranges such as 3-5 that a spreadsheet has turned into dates."""
    filled = {cell for cell in cells if not notation.is_gap(cell)}
    dates = {cell for cell in filled if _DATE.fullmatch(cell) or _DAY.fullmatch(cell)}
    if dates == filled and re.search("date|last|checked|added|edited|entered", key(heading)):
        return
    if dates == filled and all(map(_DATE.fullmatch, dates)):
        # Converted ranges fall in one year, and seldom after the 12th of a month.
        large = {int(n) for date in dates for n in re.findall(r"\d+", date[:10]) if int(n) > 12}
        dates = dates if len(dates) >= 3 and len(large) <= 1 + len(dates) / 5 else set()
    elif len(dates) < len(filled) / 2 and not notation.holds_amounts([*filled - dates]):
        dates = set()  # a few categories that look like dates
    for row, cell in zip(sheet.rows, cells, strict=True):
        if cell in dates or re.match(r"=[A-Za-z($]", cell):
            cause = "a date, which a spreadsheet makes of a range such as 3-5"
            raise ValueError(
                f"{sheet.where}: {BadCell(row, heading, cell)}, which looks like "
                f"{cause if cell in dates else 'a formula without its value'}; type the value "
                f"again, or give {option(heading, 'ignore', 'category')}"
            )


def _refuse_notes(
    sheet: Sheet, values: dict[str, Any], texts: Texts, is_new: pd.Series, fitted: Schema | None
) -> None:
    """Stop at a row without traits, such as a legend, a source or the heading of a group."""
    is_gap = np.array([*map(pd.isna, values.values())])
    steps = np.diff(sheet.rows, prepend=sheet.rows[0])
    filled = [np.array(texts[h]) != "" if h in texts else ~pd.isna(values[h]) for h in values]
    is_filled = np.array(filled)
    tells = is_filled & ~is_gap
    for place, column in enumerate(values.values()):
        if column.dtype.kind == "O" and not fitted:  # a category tells if another row has it
            levels = [notation.levels_in(cell) for cell in column]
            counts = Counter(level for own in levels for level in own)
            tells[place] &= [any(counts[level] > 1 for level in own) for own in levels]
    is_worded = np.array([bool(re.search(r"[=:]|^\W|\d{4}|(\S+ ){4}", n)) for n in is_new.index])
    is_worded &= (is_worded.mean() < 0.5) & ~is_filled.all(axis=0)
    # Among ticks alone, an empty row that directly follows another row is a class that has none.
    is_note = ~is_filled.any(axis=0) & (is_gap.any(axis=0) | (steps != 1))
    is_note |= ~tells.any(axis=0) & ((is_gap.any(axis=0) & (len(values) >= 3)) | is_worded)
    if steps[-1] > 1 and (steps == 1).any():  # a footnote, under a blank row
        is_note[-1] |= is_filled[:, -1].sum() == 1 < len(values)
    for row in np.flatnonzero((is_new & is_note) | (is_gap.all(axis=0) & (len(values) >= 4))):
        raise ValueError(
            f"{sheet.where}: row {sheet.rows[row]}, {is_new.index[row]!r}, describes nothing. "
            "Delete a note or a heading; for a class, fill in its traits, with - for no tick"
        )


def _plain_numbers(
    sheet: Sheet, headings: list[str], roles: dict[str, str]
) -> dict[str, np.ndarray]:
    """Return the columns that need no reading cell by cell, which would be slow for wide tables."""
    untyped = set(sheet.untyped())
    typed = [h for h in headings if h not in untyped and roles.get(h, "number") == "number"]
    typed = [h for h in typed if h in roles or not (is_special(h) or key(h).endswith(" code"))]
    matrix = sheet.cells[typed].to_numpy(float, na_value=np.nan).T
    # Ones among blanks may be ticks.
    is_plain = ((matrix != 1) & ~np.isnan(matrix)).any(axis=1) & ~np.isinf(matrix).any(axis=1)
    return {h: column for h, column, plain in zip(typed, matrix, is_plain, strict=True) if plain}


def _reason_to_ignore(heading: str, cells: list[str], role: str | None) -> str | None:
    if role is not None:
        return None if role in ("number", "category") else "as asked"
    filled = [cell for cell in cells if not notation.is_gap(cell)]
    if key(heading) in NOTES:
        return "notes"
    if not filled:
        return "empty"
    if all(_DATE.fullmatch(cell) or _DAY.fullmatch(cell) for cell in filled):
        return "dates"
    is_distinct = len(set(filled)) == len(filled)
    is_headed = (is_id(heading) or key(heading) in NAMES) and not (numbers(filled) % 1 > 0).any()
    if key(heading) in ("", "id") or (is_distinct and is_headed):
        return "it only identifies rows"
    if len(filled) >= _ENOUGH_ROWS and is_distinct and not notation.holds_amounts(cells):
        counts = Counter(level for cell in filled for level in notation.levels_in(cell))
        return "no two classes share a value" if max(counts.values(), default=0) < 2 else None
    return None


def _question_codes(sheet: Sheet, amounts: dict[str, np.ndarray], n_traits: int) -> None:
    """Ask about whole numbers that count the rows, or may stand for categories or for gaps."""
    codes, gaps = {}, []
    for heading, column in amounts.items() if len(amounts) <= _MAX_TYPED else ():
        if len(used := np.unique(column[np.isfinite(column)])) < 3:
            continue
        if (is_day := (used > 40_000) & (used < 50_000)).any() and (is_day | (used < 100)).all():
            raise ValueError(
                f"{sheet.where}: column {heading!r} holds {used[-1]:g}, which looks like a "
                f"spreadsheet's date; correct it, or give {option(heading, 'ignore', 'number')}"
            )
        if used[0] in (-1, -9) and used[1] >= 0 and used[-1] > 2:
            gaps.append(f"{used[0]:g} in {heading!r}")
        elif used[-1] == 99 and used[-2] <= 10:
            gaps.append(f"99 in {heading!r}")
        if (used % 1).any() or used[0] < 0 or len(column) < _ENOUGH_ROWS or n_traits < 2:
            continue
        if len(used) == len(column) == np.ptp(used) + 1 and not 1 < used[0] < 100:
            raise ValueError(
                f"{sheet.where}: column {heading!r} numbers the classes from {used[0]:g} to "
                f"{used[-1]:g}; say what it is with {option(heading, 'ignore', 'number')}"
            )
        is_small = used[0] <= 1 and used[-1] <= _MAX_CODE
        if is_small and 0.6 * used[-1] <= len(used) <= len(column) / 2:
            codes[heading] = np.ptp(used)
    # Ratings share one scale, while numbered categories each end where their list ends.
    ends = list(codes.values())
    if len(codes) > n_traits / 2 and len(set(ends)) >= 3 and ends.count(max(ends)) < len(ends) / 2:
        raise ValueError(
            f"{sheet.where}: {listed(map(repr, codes))} hold small whole numbers, which may be "
            f"amounts or numbered categories; say which with {option('*', 'category', 'number')}"
        )
    if codes:
        warn(
            f"{sheet.where}: {listed(map(repr, codes))} are read as amounts, so that 2 lies "
            f"between 1 and 3; for numbered categories give {option([*codes][0], 'category')}"
        )
    if gaps:
        warn(f"{sheet.where}: read as numbers: {listed(gaps)}; if they mark gaps, write NA")
