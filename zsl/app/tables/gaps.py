"""Find the gaps in class descriptions, and fill them from the known classes."""

import numpy as np

from zsl.app.files.numbers import GAP_CODES, could_be_gaps, is_far


def without_codes(values: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Replace codes such as -999 by NaN. ``reference`` shows each column's usual size."""
    if not (np.abs(values) >= 99).any():
        return values
    suspects = could_be_gaps(values)
    usual = np.nan_to_num(np.where(suspects, 0, values) if reference is None else reference)
    is_apart = is_far(values, np.abs(usual).max(axis=0)) | (values < 0) & (usual.min(axis=0) >= 0)
    return np.where(np.isin(values, GAP_CODES) | (suspects & is_apart), np.nan, values)


def fill_known(known: np.ndarray) -> np.ndarray:
    """Fill each known class's gaps from the other known classes."""
    return _regress(known, known, leave_out=True)


def fill_new(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fill each row's gaps from the ``known`` classes alone, so that no row affects another."""
    return _regress(values, known, leave_out=False)


def _regress(values: np.ndarray, known: np.ndarray, leave_out: bool) -> np.ndarray:
    """Predict a row's gaps from its other cells, by ridge regression over the known classes.

    Columns are standardised, and the penalty equals their variance. Unlike the nearest classes,
    among which categories leave many ties, this does not depend on the order of the rows.
    """
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    values, known = np.ascontiguousarray(values), np.ascontiguousarray(known)  # equal rounding
    observed = np.ma.masked_invalid(known)
    mean, spread = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(0)
    low, high = observed.min(axis=0).filled(0), observed.max(axis=0).filled(0)
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=high > low)
    scores = np.nan_to_num((values - mean) * weights)
    # In the known classes' own coordinates a solve has min(n_known, k) unknowns.
    u, s, vt = np.linalg.svd(np.nan_to_num((known - mean) * weights), full_matrices=False)
    loadings, identity, filled = vt.T * s, np.eye(len(s)), values.copy()
    for row in np.flatnonzero(gaps.any(axis=1)):
        missing = loadings[gaps[row]]
        gram = np.diag(s**2) - missing.T @ missing
        own = u[row] if leave_out else np.zeros(len(s))
        system = gram - np.outer(gram @ own, own) + len(known) * identity
        solution = np.linalg.solve(system, scores[row] @ loadings)
        estimate = missing @ (solution - own * (own @ solution))
        filled[row, gaps[row]] = mean[gaps[row]] + spread[gaps[row]] * estimate
    return np.where(gaps, np.clip(filled, low, high), values)
