"""The package's intervals over classes, seeds and class splits, for rows of the long table."""

import numpy as np
import pandas as pd

from book.experiments.results import ORIGIN, REPEATED, per_class, select
from zsl.comparison import intervals
from zsl.comparison.intervals import Groups, Interval

__all__ = ["Interval", "gains", "interval", "paired", "pooled_over"]


def interval(rows: pd.DataFrame, metric: str = "zsl") -> Interval:
    """Estimate a metric from the rows of one model on one feature set, a run for each seed."""
    return intervals.interval(_groups(rows, metric))


def paired(first: pd.DataFrame, second: pd.DataFrame, metric: str = "zsl") -> Interval:
    """Estimate ``first`` minus ``second``."""
    return intervals.interval(gains(first, second, metric))


def gains(first: pd.DataFrame, second: pd.DataFrame, metric: str) -> Groups:
    """Subtract class by class, on each feature set that has both sides, and stack the runs.

    The feature sets must share their classes, which so count once. Without any, the list is empty.
    """
    found = []
    for origin, ours in first.groupby(ORIGIN):
        theirs = select(second, **dict(zip(ORIGIN, origin, strict=True)))
        if all(metric in set(side["metric"]) for side in (ours, theirs)):
            found.append(intervals.differences(_groups(ours, metric), _groups(theirs, metric)))
    return [np.vstack(group) for group in zip(*found, strict=True)]


def pooled_over(benchmarks: list[Groups], n_comparisons: int = 1) -> Interval:
    """Average independent benchmarks, each in proportion to its number of classes."""
    weights = np.array([groups[-1].shape[1] for groups in benchmarks], float)
    weights /= weights.sum()
    means, errors, freedoms = np.array(list(map(intervals.standard_error, benchmarks))).T
    error, freedom = intervals.summed_error((weights * errors) ** 2, freedoms)
    return intervals.t_interval(float(weights @ means), error, freedom, n_comparisons)


def _groups(rows: pd.DataFrame, metric: str) -> Groups:
    names = [metric]
    if metric.endswith("harmonic"):
        names = [metric.replace("harmonic", side) for side in ("seen", "unseen")]
    sides = [_values(select(rows, metric=name), name) for name in names]
    return (intervals.pooled if REPEATED in set(rows["split"]) else intervals.one_split)(*sides)


def _values(runs: pd.DataFrame, metric: str) -> np.ndarray:
    if runs.empty or runs["seed"].duplicated().any():
        raise ValueError(f"expected one {metric} row for each seed; got {len(runs)} rows")
    runs = runs.sort_values("seed")
    return per_class(runs) if runs["classes"].all() else runs[["value"]].to_numpy()
