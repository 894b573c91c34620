"""Refuse candidates that are in other units than the table that a model was fitted on."""

import numpy as np
import pandas as pd

from zsl.core.spelling import listed


def check_scale(
    values: np.ndarray,
    stored: np.ndarray,
    known: np.ndarray,
    edited: np.ndarray,
    table: np.ndarray,
    seen: np.ndarray,
    headings: list[str],
    where: str,
) -> None:
    """Compare known classes with their ``stored`` rows, and new ones with the fitted ``table``."""
    varies = np.ptp(seen, axis=0) > 0
    ratios, new, usual = (
        _sizes(values[known]) / _sizes(stored[known]),
        *map(_sizes, (values[~known], table)),
    )
    factors, advice = ratios.median(), ""
    # One changed cell is an edit, but not a column whose cells have all moved by half.
    changed = (
        edited.any(axis=0) & (ratios.count() > 1) & ((ratios.min() > 1.5) | (ratios.max() < 2 / 3))
    )
    if not changed.any():
        factors = new.median() / usual.median()
        advice = " If the values are right, fit again with these classes in the table."
        # Another unit is tenfold at least, and among many columns some are far out by chance.
        limit = (2 * usual.max() / usual.min()).clip(8) * max(1, len(headings) / 15)
        changed = (
            (np.abs(np.log(factors)) > np.log(limit)) & (new.count() > 2) & (usual.count() > 7)
        )
        changed |= row_factor(np.nan_to_num(values[~known]), table, varies) is not None
    if (changed := changed & varies).any():
        raise ValueError(
            f"{where} is on another scale than the table at fit: values are about "
            f"{factors[changed].median():.2g} times as large in "
            f"{listed(repr(headings[column]) for column in np.flatnonzero(changed))}. Use the same "
            f"units, such as percentages or fractions, in both.{advice}"
        )


def _sizes(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(np.where(values == 0, np.nan, np.abs(values)))


def row_factor(new: np.ndarray, table: np.ndarray, varies: np.ndarray) -> float | None:
    """Return how much larger the ``new`` rows are, if five times beyond every row of ``table``."""
    unit = np.abs(table[:, varies]).max(axis=0)
    own, usual = (np.linalg.norm(rows[:, varies] / unit, axis=1) for rows in (new, table))
    own, usual = own[own > 0], usual[usual > 0]
    if varies.sum() < 4 or not own.size or usual.min() / 5 < np.median(own) < 5 * usual.max():
        return None
    return float(np.median(own) / np.median(usual))
