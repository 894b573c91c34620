"""Refuse candidates that are in other units than the table that a model was fitted on."""

import numpy as np

from zsl.core.spelling import listed

# New classes may lie outside the known ones' range, but not all of them by this factor.
_FAR = 5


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
    factors = _factors_of_known(values[known], stored[known], edited[known])
    new, advice = np.abs(np.nan_to_num(values[~known])), ""
    if np.isnan(factors).all() and len(new):
        factors = _factors_of_new(new, np.abs(table), varies)
        advice = " If the values are right, fit again with these classes in the table."
    changed = np.flatnonzero(np.isfinite(factors) & varies)
    if changed.size:
        raise ValueError(
            f"{where} is on another scale than the table at fit: values are about "
            f"{np.median(factors[changed]):.2g} times as large in "
            f"{listed(repr(headings[column]) for column in changed)}. Use the same units, such as "
            f"percentages or fractions, in both.{advice}"
        )


def _factors_of_known(values: np.ndarray, stored: np.ndarray, edited: np.ndarray) -> np.ndarray:
    """Return, for each column whose values have all moved one way by half or more, the factor."""
    factors = np.full(values.shape[1], np.nan)
    for column in np.flatnonzero(edited.any(axis=0)):
        both = np.isfinite(values[:, column]) & (stored[:, column] != 0)
        ratios = values[both, column] / stored[both, column]
        ratios = ratios[ratios > 0]
        # One changed cell is an edit, unless the class has changed in most columns.
        enough = 1 if edited.any(axis=0).sum() >= 0.9 * stored.any(axis=0).sum() > 1 else 2
        if len(ratios) >= enough and (ratios.min() > 1.5 or ratios.max() < 1 / 1.5):
            factors[column] = np.median(ratios)
    return factors


def _factors_of_new(new: np.ndarray, table: np.ndarray, varies: np.ndarray) -> np.ndarray:
    """Compare sizes: of whole rows, and then of each column."""
    if (factor := row_factor(new, table, varies)) is not None:
        return np.full(len(varies), factor)
    factors, n_given, n_fitted = np.full(len(varies), np.nan), (new > 0).sum(0), (table > 0).sum(0)
    lowest, smallest = (np.where(v > 0, v, np.inf).min(axis=0) for v in (new, table))
    is_apart = (new.max(axis=0) < smallest / 2) | (lowest > 2 * table.max(axis=0))
    for column in np.flatnonzero(varies & is_apart & (n_given >= 2) & (n_fitted >= 3)):
        own, usual = (v[v[:, column] > 0, column] for v in (new, table))
        factor = np.median(own) / np.median(usual)
        # A change of units is tenfold at least, and dwarfs the spread within either table.
        limit = max(8, 2 * usual.max() / usual.min()) * (1 if min(len(own), len(usual)) > 2 else 4)
        limit *= max(1, len(varies) / 15)  # among many columns, some are far out by chance
        is_steady = len(usual) >= 8 or np.ptp(usual) == 0
        if is_steady and not 1 / limit < factor < limit:
            factors[column] = factor
    return factors


def row_factor(new: np.ndarray, table: np.ndarray, varies: np.ndarray) -> float | None:
    """Return how much larger the ``new`` rows are, if they are far from every row of ``table``."""
    if varies.sum() < 4:
        return None
    new, table = np.abs(new[:, varies]), np.abs(table[:, varies])
    # Both as they are and in units of each column, so that no one column decides.
    for unit in 1, table.max(axis=0):
        own, usual = (np.linalg.norm(rows / unit, axis=1) for rows in (new, table))
        own, usual = own[own > 0], usual[usual > 0]
        if not own.size or usual.min() / _FAR < np.median(own) < _FAR * usual.max():
            return None
    return float(np.median(own) / np.median(usual))
