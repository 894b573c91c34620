"""Check candidates against the table that a model was fitted on."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import compress

import numpy as np
import pandas as pd

from zsl.app.files.cells import TableNotice
from zsl.app.files.headings import column_order
from zsl.app.files.numbers import rounding
from zsl.app.tables.class_table import ClassTable, fill_gaps, row_factor
from zsl.app.tables.schema import OTHER_LEVEL, Schema
from zsl.core.classes import FittedClasses, find_rows
from zsl.core.spelling import key, listed, positions, warn


def conform(
    given: ClassTable, fitted: FittedClasses, schema: Schema, where: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates in the fitted columns, without gaps, and their known classes or -1."""
    values, seen = _in_fitted_columns(given, fitted, schema, where), fitted.values[fitted.seen]
    if given.names and fitted.names:  # an unchanged row was checked at fit, and its gaps filled
        then = fitted.values[rows := positions(given.names, fitted.names)]
        is_same = (rows >= 0) & ((values == then) | np.isnan(values)).all(axis=1)
        values = np.where(is_same[:, None], then, values)
        if is_same.all():
            return values, _seen_numbers(given.names, values, fitted)
    table = replace(given, values=values, columns=fitted.columns, schema=schema)
    values = table.without_codes(seen, where) if given.columns or given.names else values
    matches = _seen_numbers(given.names, values, fitted)
    stored = np.where(matches[:, None] >= 0, seen[matches], np.nan)
    edited = np.abs(values - stored) > 1e-6 * np.abs(stored)
    for column in np.flatnonzero(edited.any(axis=0)):
        slack = _slack(values[:, column], seen[:, column])
        edited[:, column] &= np.abs(values[:, column] - stored[:, column]) > slack
    _check_scale(replace(table, values=values), stored, edited, fitted, where)
    if edited.any():
        changes = (
            f"{str(name)!r} ({listed(schema.traits(table.headings[changed]), 3)})"
            for name, changed in zip(given.index, edited, strict=True)
            if changed.any()
        )
        warn(
            f"{where}: the descriptions of known classes differ from those at fit: "
            f"{listed(changes, 3)}. Fit again for the model to learn from the new ones"
        )
    for remark in table.gap_remark(is_gap := np.isnan(values)):
        warn(f"{where}: {remark}", TableNotice)
    return fill_gaps(np.where(is_gap, stored, values), seen), matches


def _in_fitted_columns(
    given: ClassTable, fitted: FittedClasses, schema: Schema, where: str
) -> np.ndarray:
    by_name, unknown = dict(zip(given.headings, given.values.T, strict=True)), []
    for trait, levels in schema.levels.items() if given.columns != fitted.columns else ():
        own, wanted = (
            [f"{trait}={level}" for level in found]
            for found in (given.schema.levels.get(trait, []), levels)
        )
        if trait in given.schema.levels:
            # 0 where the cell holds other categories, and NaN where it is blank.
            absent = 0 * by_name[own[0]] if own else np.full(len(given.index), np.nan)
            unknown += [name for name in own if name not in wanted and by_name.pop(name).any()]
            by_name = dict.fromkeys(wanted, absent) | by_name
        elif given.columns and wanted and by_name.keys().isdisjoint(wanted):
            raise ValueError(f"{where} lacks the model's column {trait!r}")
    if unknown := [name for name in unknown if not name.endswith(f"={OTHER_LEVEL}")]:
        message = f"{where}: no known class has {listed(sorted(unknown))}, so they add nothing"
        warn(message, TableNotice)
    if given.columns and fitted.columns and len(by_name) > len(fitted.columns):
        further = [*compress(by_name, positions([*by_name], fitted.columns) < 0)]
        if len(by_name) - len(further) == len(fitted.columns):
            traits = listed(given.schema.traits(further))
            message = f"{where}: left out, since the model was not fitted on them: {traits}"
            warn(message, TableNotice)
            by_name = {name: by_name[name] for name in by_name if name not in further}
    names, width = given.columns and list(by_name), fitted.values.shape[1]
    order = column_order(names, len(by_name), fitted.columns, width, where)
    return np.array(list(by_name.values())).T[:, order]


def _seen_numbers(names: list[str] | None, values: np.ndarray, fitted: FittedClasses) -> np.ndarray:
    """Find each candidate among the known classes, or give -1: by name, or by its traits."""
    seen = fitted.values[fitted.seen]
    if names is None or fitted.names is None:
        return _equal_rows(values, seen)
    rows, numbers = positions(names, fitted.names), {row: n for n, row in enumerate(fitted.seen)}
    found = np.array([numbers.get(row, -1) for row in rows])
    # Two tables may each count their classes from 1, so a shared number proves nothing.
    is_number = np.array([key(name).isdecimal() for name in names])
    is_renumbered = is_number & (values != fitted.values[rows]).any(axis=1)
    for row in np.flatnonzero(is_renumbered & (found >= 0)):
        distances = np.nansum((seen - values[row]) ** 2, axis=1)
        if 4 * distances[found[row]] > np.delete(distances, found[row]).min():
            found[row] = -1
    strangers, doubts = np.flatnonzero((found < 0) & ((rows < 0) | is_renumbered)), []
    for row, twin in zip(strangers, _equal_rows(values[strangers], seen), strict=True):
        name, known = names[row], fitted.names[fitted.seen[twin]]
        words, known_words = (set(re.findall(r"\w+", key(text))) for text in (name, known))
        if twin >= 0 and twin not in found:
            is_near = SequenceMatcher(None, key(name), key(known)).ratio() >= 0.8
            if is_number[row] or words >= known_words or is_near:
                found[row] = twin
            else:
                doubts.append(f"{name!r} has the description of the known class {known!r}")
    if doubts:
        advice = "but counts as new; if they are one, give it that name"
        warn(f"candidate {listed(doubts, 1)}, {advice}")
    return found


def _slack(values: np.ndarray, seen: np.ndarray) -> float:
    """Return how far rounding may have moved ``values``: not at all if ``seen`` is as round."""
    return 1.001 * half if (half := rounding(np.nan_to_num(values))) > rounding(seen) else 0


def _equal_rows(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Match rows that are equal, or that only one known class equals but for rounding and gaps."""
    found = find_rows(values, seen)
    slack, widest = _slack(values[found < 0], seen) + 1e-9, seen.std(axis=0).argmax()
    for row in np.flatnonzero(found < 0):
        near = np.flatnonzero(~(np.abs(seen[:, widest] - values[row, widest]) > slack))
        near = near[~(np.abs(seen[near] - values[row]) > slack).any(axis=1)]
        found[row] = near[0] if len(near) == 1 else -1
    return found


def _check_scale(
    table: ClassTable, stored: np.ndarray, edited: np.ndarray, fitted: FittedClasses, where: str
) -> None:
    """Compare candidates with their ``stored`` rows or, where those are NaN, with the table."""
    values, headings = table.values, table.headings
    ratios, advice = _sizes(values) / _sizes(stored), ""
    # One changed cell is an edit, but not a column whose cells have all moved by half.
    factors, have_moved = ratios.median(), (ratios.min() > 1.5) | (ratios.max() < 2 / 3)
    changed = have_moved & (ratios.count() > 1) & edited.any(axis=0)
    if not changed.any():
        rows = np.nan_to_num(values[np.isnan(stored[:, 0])])
        new, usual = _sizes(rows), _sizes(fitted.values)
        factors = new.median() / usual.median()
        # Another unit is tenfold at least, and among many columns some are far out by chance.
        limit = (2 * usual.max() / usual.min()).clip(8) * max(1, len(headings) / 15)
        changed = ~factors.between(1 / limit, limit) & (new.count() > 2) & (usual.count() > 7)
        changed |= row_factor(rows, fitted.values) != 1
        advice = " If the values are right, fit again with these classes in the table."
    if (changed := changed & (np.ptp(fitted.values[fitted.seen], axis=0) > 0)).any():
        raise ValueError(
            f"{where} is on another scale than the table at fit: values are about "
            f"{factors[changed].median():.2g} times as large in "
            f"{listed(map(repr, headings[changed]))}. Use the same units, such as percentages or "
            f"fractions, in both.{advice}"
        )


def _sizes(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.where(values == 0, np.nan, np.abs(values)))
