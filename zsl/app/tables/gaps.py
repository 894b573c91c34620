"""Fill the gaps in a class table from the known classes."""

import numpy as np


def fill_gaps(values: np.ndarray, known: np.ndarray, leave_out: bool = False) -> np.ndarray:
    """Predict a row's gaps from its other cells, by ridge regression over the ``known`` classes.

    Columns are standardised, and the penalty equals their variance. With ``leave_out``, ``values``
    are the known classes, and each is predicted from the others.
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
