"""Check candidates against the table that a model was fitted on."""

import re
import warnings
from difflib import SequenceMatcher
from itertools import compress

import numpy as np

from zsl.app.column_order import column_order
from zsl.app.files.cells import TableNotice
from zsl.app.files.summaries import rounding
from zsl.app.tables import gaps
from zsl.app.tables.classes import ClassTable
from zsl.app.tables.description import Description
from zsl.app.tables.scale import check_scale
from zsl.core.classes import FittedClasses, find_rows
from zsl.core.spelling import key, listed, positions


def conform(
    given: ClassTable, fitted: FittedClasses, description: Description, where: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates in the fitted columns, without gaps, and their known classes or -1."""
    values, seen_values = (
        _in_fitted_columns(given, fitted, description, where),
        fitted.values[fitted.seen],
    )
    if given.columns or given.names:  # an array is taken literally
        values = gaps.without_codes(values, seen_values)
    matches = seen_numbers(given.names, values, fitted)
    if _is_as_fitted(given.names, values, fitted):
        return values, matches
    known, stored = matches >= 0, seen_values[matches]
    is_gap = np.isnan(values)
    headings = fitted.columns or list(map(str, range(values.shape[1])))
    edited = np.abs(values - stored) > 1e-6 * np.abs(stored)
    edited &= known[:, None]
    if edited.any():
        edited &= np.abs(values - stored) > _rounding_by_column(values, seen_values) * 1.001
    check_scale(values, stored, known, edited, fitted.values, seen_values, headings, where)
    if edited.any():
        rows = np.flatnonzero(edited.any(axis=1))
        traits = [description.traits(np.array(headings)[edited[r]].tolist()) for r in rows]
        changes = (
            f"{str(given.index[r])!r} ({listed(t, 3)})" for r, t in zip(rows, traits, strict=True)
        )
        warnings.warn(
            f"{where}: the descriptions of known classes differ from those at fit: "
            f"{listed(changes, 3)}. Fit again for the model to learn from the new ones",
            stacklevel=5,
        )
    if is_gap.any():
        values = np.where(is_gap & known[:, None], stored, values)
        values = gaps.fill_new(values, seen_values)
        notice = "".join(
            ClassTable(values, given.index, fitted.columns, description).gap_remark(is_gap)
        )
        warnings.warn(f"{where}: {notice}", TableNotice, stacklevel=5)
    return values, matches


def _is_as_fitted(names: list[str] | None, values: np.ndarray, fitted: FittedClasses) -> bool:
    """Say whether these are rows of the fitted table, which need no check."""
    if names is None or fitted.names is None:
        return False
    return np.array_equal(values, fitted.values[positions(names, fitted.names)])


def _in_fitted_columns(
    given: ClassTable, fitted: FittedClasses, description: Description, where: str
) -> np.ndarray:
    values, columns = given.values, given.columns
    if columns != fitted.columns and columns and given.description.levels:
        by_name = dict(zip(columns, values.T, strict=True))
        wanted, unknown = set(description.level_columns()), []
        for trait in given.description.levels.keys() & description.levels.keys():
            own = [f"{trait}={level}" for level in given.description.levels[trait]]
            own = [name for name in own if name in by_name]
            # 0 where the cell holds other categories, and NaN where it is blank.
            absent = 0 * by_name[own[0]] if own else np.full(len(values), np.nan)
            for level in description.levels[trait]:
                by_name.setdefault(f"{trait}={level}", absent)
            unknown += [name for name in own if name not in wanted and by_name.pop(name).any()]
        if unknown:
            message = f"{where}: no known class has {listed(sorted(unknown))}, so they add nothing"
            warnings.warn(message, TableNotice, stacklevel=6)
        values, columns = np.array(list(by_name.values())).T, list(by_name)
    for trait in description.levels if columns != fitted.columns else ():
        if (
            columns
            and description.levels[trait]
            and not any(c.startswith(f"{trait}=") for c in columns)
        ):
            raise ValueError(f"{where} lacks the model's column {trait!r}")
    if columns and fitted.columns and len(columns) > len(fitted.columns):
        used = positions(columns, fitted.columns) >= 0
        if used.sum() == len(fitted.columns):
            further = listed(given.description.traits([*compress(columns, ~used)]))
            warnings.warn(
                f"{where}: left out, since the model was not fitted on them: {further}",
                TableNotice,
                stacklevel=6,
            )
            values, columns = values[:, used], [*compress(columns, used)]
    width = fitted.values.shape[1]
    return values[:, column_order(columns, values.shape[1], fitted.columns, width, where)]


def _rounding_by_column(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return how far rounding may have moved each column: not at all if it never had decimals."""
    given = np.array([rounding(column) for column in np.nan_to_num(values).T])
    return np.where(given > [rounding(column) for column in seen.T], given, 0)


def seen_numbers(names: list[str] | None, values: np.ndarray, fitted: FittedClasses) -> np.ndarray:
    """Find each candidate among the known classes, or give -1: by name, or by description."""
    seen, seen_names = (
        fitted.values[fitted.seen],
        fitted.names and [fitted.names[r] for r in fitted.seen],
    )
    if names is None or seen_names is None:
        return _by_description(values, seen)
    listed_at_fit = fitted.names or seen_names
    numbers = {name: number for number, name in enumerate(seen_names)}
    rows = positions(names, listed_at_fit)
    found = np.array([numbers.get(listed_at_fit[row], -1) if row >= 0 else -1 for row in rows])
    # Where a table has both a and A, only the exact spelling is the known class.
    exact = numbers.keys() & set(names)
    for row in np.flatnonzero(found >= 0).tolist():
        own = seen_names[found[row]]
        if own != names[row] and own in exact:
            found[row] = -1
        elif key(own).isdecimal() and not np.array_equal(values[row], seen[found[row]]):
            # Two tables may each count their classes from 1, so a shared number proves nothing.
            distances = np.sqrt(np.nansum((seen - values[row]) ** 2, axis=1))
            others = np.delete(distances, found[row])
            if distances[found[row]] > 0.5 * others.min() + 1e-3 * np.linalg.norm(seen[found[row]]):
                found[row] = -1
    is_numbered = np.array([key(name).isdecimal() for name in names])
    is_renumbered = is_numbered & (found < 0) & (values != fitted.values[rows]).any(axis=1)
    strangers, doubts = np.flatnonzero((rows < 0) | is_renumbered).tolist(), []
    for row, twin in zip(strangers, _by_description(values[strangers], seen), strict=True):
        if twin < 0 or twin in found:
            continue
        if is_numbered[row] or _is_respelt(names[row], seen_names[twin]):
            found[row] = twin
        else:
            doubts.append((names[row], seen_names[twin]))
    for name, known in doubts[:1]:
        more = f" (and so for {len(doubts) - 1:,} more)" if len(doubts) > 1 else ""
        warnings.warn(
            f"candidate {name!r} has the description of the known class {known!r}, but counts as "
            f"new{more}; if they are one, give it that name",
            stacklevel=6,
        )
    return found


def _is_respelt(name: str, known: str) -> bool:
    """Say whether a name is nearly ``known``, or has all its words, as ``Heron, Grey`` does."""
    words, known_words = (set(re.findall(r"\w+", key(text))) for text in (name, known))
    return words >= known_words or SequenceMatcher(None, key(name), key(known)).ratio() >= 0.8


def _by_description(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Match rows that are equal, or equal once the known ones are rounded as the others are."""
    if not len(values):
        return np.empty(0, int)
    found = find_rows(values, seen)
    slack = rounding(np.nan_to_num(values[found < 0])) if (found < 0).any() else 0
    # Only if the known classes have more decimals, and rounding keeps them apart.
    if slack > rounding(seen) and len(np.unique(np.round(seen / slack / 2), axis=0)) == len(
        np.unique(seen, axis=0)
    ):
        widest = seen.std(axis=0).argmax()
        for row in np.flatnonzero(found < 0):  # a half may have been rounded either way
            near = np.flatnonzero(np.abs(seen[:, widest] - values[row, widest]) <= 1.001 * slack)
            near = near[(np.abs(seen[near] - values[row]) <= 1.001 * slack).all(axis=1)]
            found[row] = near[0] if len(near) else -1
    for row in np.flatnonzero(np.isnan(values).any(axis=1)):
        agrees = (np.isclose(values[row], seen) | np.isnan(values[row])).all(axis=1)
        found[row] = agrees.argmax() if agrees.sum() == 1 else -1
    return found
