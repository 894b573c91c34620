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

    Columns are standardised, and the penalty equals their variance.
    """
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    from sklearn.linear_model import ridge_regression

    observed = np.ma.masked_invalid(np.ascontiguousarray(known))  # sums round by their order
    mean, spread = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(0)
    low, high = observed.min(axis=0).filled(0), observed.max(axis=0).filled(0)
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=high > low)
    scores, known_scores = (np.nan_to_num((rows - mean) * weights) for rows in (values, known))
    for row in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        others, gap = np.delete(known_scores, [row] if leave_out else [], axis=0), gaps[row]
        slopes = ridge_regression(others[:, ~gap], others[:, gap], len(known))
        scores[row, gap] = slopes @ scores[row, ~gap]
    return np.where(gaps, np.clip(mean + spread * scores, low, high), values)
