"""Intervals over test classes and seeds, for a mean accuracy, for H and for paired differences."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.95
#: Independent groups of classes, each (n_seeds, n_classes), whose means add up to a statistic.
Groups = list[np.ndarray]


class Interval(NamedTuple):
    """An estimate between the ends of its interval."""

    mean: float
    low: float
    high: float

    def text(self, sign: str = "") -> str:
        """Write ``mean [low, high]``. A ``sign`` of "+" marks a positive mean."""
        digits = 2 if max(abs(self.low), abs(self.high)) < 1 else 1
        return f"{self.mean:{sign}.{digits}f} [{self.low:.{digits}f}, {self.high:.{digits}f}]"


def spread(values: pd.Series, digits: int = 1) -> str:
    """Write a mean, with the standard deviation if there are several seeds."""
    mean = f"{values.mean():z.{digits}f}"
    return mean if len(values) == 1 else f"{mean} \N{PLUS-MINUS SIGN} {values.std():.{digits}f}"


def harmonic_groups(seen: np.ndarray, unseen: np.ndarray) -> Groups:
    """Split H over the classes, given each side's accuracies (n_seeds, n_classes)."""
    # H = (dH/dS) S + (dH/dU) U exactly, so the derivatives serve as weights.
    S, U = seen.mean(axis=1, keepdims=True), unseen.mean(axis=1, keepdims=True)
    scale = 2 / np.maximum(S + U, 1e-9) ** 2
    return [scale * U**2 * seen, scale * S**2 * unseen]


def differences(first: Groups, second: Groups) -> Groups:
    """Subtract ``second`` from ``first``, class by class and seed by seed."""
    found = []
    for ours, theirs in zip(first, second, strict=True):
        if ours.shape[1] != theirs.shape[1]:
            raise ValueError("a paired difference needs the same classes on both sides")
        # A single run, as of a closed form, pairs with every seed of the other side.
        seeds = None if 1 in (len(ours), len(theirs)) else min(len(ours), len(theirs))
        found.append(ours[:seeds] - theirs[:seeds])
    return found


def interval(groups: Groups, n_comparisons: int = 1) -> Interval:
    """Return a t interval, widened by Bonferroni's rule so that ``n_comparisons`` hold together."""
    mean, error, freedom = _standard_error(groups)
    reach = -error * float(stdtrit(freedom, (1 - LEVEL) / 2 / n_comparisons))
    return Interval(mean, mean - reach, mean + reach)


def p_value(groups: Groups, n_comparisons: int = 1) -> float:
    """Test for a mean of 0. The result is under 0.05 just when `interval` excludes 0."""
    mean, error, freedom = _standard_error(groups)
    if not error:
        return float(mean == 0)
    return min(1.0, 2 * n_comparisons * float(stdtr(freedom, -abs(mean) / error)))


def _standard_error(groups: Groups) -> tuple[float, float, float]:
    """Return the mean, its error over classes and seeds, and Welch's degrees of freedom."""
    by_seed = np.sum([group.mean(axis=1) for group in groups], axis=0)
    samples = [s for s in (by_seed, *(group.mean(axis=0) for group in groups)) if len(s) > 1]
    mean = float(by_seed.mean())
    if not samples:
        return mean, np.inf, 1
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if variances.sum() < 1e-20:
        return mean, 0, 1
    freedom = variances.sum() ** 2 / np.sum(variances**2 / [len(s) - 1 for s in samples])
    return mean, float(np.sqrt(variances.sum())), float(freedom)
