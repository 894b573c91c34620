"""Refuse new classes that are set apart from the known ones by a unit, or by bookkeeping."""

import math

import numpy as np
import pandas as pd

from zsl.app.files.headings import option
from zsl.core.classes import FittedClasses
from zsl.core.spelling import listed


def refuse_separation(known: np.ndarray, new: np.ndarray, headings: pd.Index) -> None:
    """Refuse a table whose ``new`` classes lie beyond the ``known`` ones, in a column or in all."""
    if not new.size:
        return
    factor = _row_factor(new, known)
    if (
        min(new.max(), known.max()) <= 1 < max(new.max(), known.max()) <= 100
        and not 1 / 30 < factor < 30
    ):
        raise ValueError(
            f"the class table mixes two scales: the new classes' values are {factor:.2g} times "
            "the known ones'. Use percentages or fractions throughout"
        )
    is_apart = (new.max(axis=0) < known.min(axis=0)) | (new.min(axis=0) > known.max(axis=0))
    # Of all the ways to choose the new classes, two put them at one end of a column.
    by_chance = len(headings) / min(math.comb(len(known) + len(new), len(new)), 10**9)
    # A count of pictures is whole, near 0 for new classes, and seldom so for known ones.
    is_count = ((known % 1 == 0).mean(axis=0) >= 0.8) & (new.min(axis=0) == 0) & (by_chance < 1)
    is_count &= np.median(known, axis=0) >= 5 * new.max(axis=0).clip(1)
    is_count &= (known <= new.max(axis=0)).mean(axis=0) <= min(0.2, 0.005 ** (1 / len(new)))
    for heading in headings[(is_apart & (2 * by_chance < 0.01)) | is_count]:
        raise ValueError(
            f"class table: column {heading!r} only tells the known classes from the new ones, as a "
            f"count of their pictures would; say what it is with "
            + option(heading, "ignore", "number")
        )


def check_scale(
    values: np.ndarray,
    stored: np.ndarray,
    edited: np.ndarray,
    fitted: FittedClasses,
    headings: np.ndarray,
    where: str,
) -> None:
    """Compare candidates with their ``stored`` rows or, where those are NaN, with the table."""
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
        changed |= _row_factor(rows, fitted.values) != 1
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


def _row_factor(new: np.ndarray, table: np.ndarray) -> float:
    """Return how much larger the ``new`` rows are, if five times beyond all of ``table``, or 1."""
    varies = np.ptp(table, axis=0) > 0
    unit = np.abs(table[:, varies]).max(axis=0)
    own, usual = (np.linalg.norm(rows[:, varies] / unit, axis=1) for rows in (new, table))
    own, usual = own[own > 0], usual[usual > 0]
    if varies.sum() < 4 or not own.size or usual.min() / 5 < np.median(own) < 5 * usual.max():
        return 1.0
    return float(np.median(own) / np.median(usual))
