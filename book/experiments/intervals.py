"""The package's intervals over classes and seeds, for rows of the long table."""

import pandas as pd

from book.experiments.results import per_class, select
from zsl.comparison import intervals
from zsl.comparison.intervals import Groups, Interval

__all__ = ["Interval", "interval", "paired"]


def interval(rows: pd.DataFrame, metric: str = "zsl") -> Interval:
    """Estimate a metric from the rows of one model on one feature set, a run for each seed."""
    return intervals.interval(_groups(rows, metric))


def paired(
    first: pd.DataFrame, second: pd.DataFrame, metric: str = "zsl", n_comparisons: int = 1
) -> Interval:
    """Estimate ``first`` minus ``second``, as one of ``n_comparisons`` that must hold together."""
    gains = intervals.differences(_groups(first, metric), _groups(second, metric))
    return intervals.interval(gains, n_comparisons)


def _groups(rows: pd.DataFrame, metric: str) -> Groups:
    if metric.endswith("harmonic"):
        (seen,), (unseen,) = (
            _groups(rows, metric.replace("harmonic", side)) for side in ("seen", "unseen")
        )
        return intervals.harmonic_groups(seen, unseen)
    runs = select(rows, metric=metric).sort_values("seed")
    if runs.empty or runs["seed"].duplicated().any():
        raise ValueError(f"expected one {metric} row for each seed; got {len(runs)} rows")
    return [per_class(runs) if runs["classes"].all() else runs[["value"]].to_numpy()]
