"""Intervals over test classes and seeds, for a mean accuracy, for H and for paired differences."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL, MIN_TEST_CLASSES = 0.95, 5
#: Independent groups of classes, each (n_seeds, n_classes), whose means add up to a statistic.
Groups = list[np.ndarray]


class Interval(NamedTuple):
    """An estimate between the ends of its interval."""

    mean: float
    low: float
    high: float

    def text(self, sign: str = "") -> str:
        """Write ``mean [low, high]``. A ``sign`` of "+" marks a positive mean."""
        if np.isnan(self.low):
            return f"{self.mean:{sign}.1f} [untested]"
        digits = 2 if max(abs(self.low), abs(self.high)) < 1 else 1
        return f"{self.mean:{sign}.{digits}f} [{self.low:.{digits}f}, {self.high:.{digits}f}]"


def spread(values: pd.Series, digits: int = 1) -> str:
    """Write a mean, with the standard deviation if there are several seeds."""
    mean = f"{values.mean():z.{digits}f}"
    return mean if len(values) == 1 else f"{mean} \N{PLUS-MINUS SIGN} {values.std():.{digits}f}"


def harmonic_groups(seen: np.ndarray, unseen: np.ndarray) -> Groups:
    """Split H over the classes, given each side's accuracies (n_seeds, n_classes)."""
    # H = (dH/dS) S + (dH/dU) U exactly, so the derivatives serve as weights.
    S, U = np.nanmean(seen, axis=1, keepdims=True), np.nanmean(unseen, axis=1, keepdims=True)
    scale = 2 / np.maximum(S + U, 1e-9) ** 2
    return [scale * U**2 * seen, scale * S**2 * unseen]


def one_split(*sides: np.ndarray) -> Groups:
    """Do as `pooled` for runs that all test the same classes."""
    groups = [side[:, np.isfinite(side[0])] for side in sides]
    return harmonic_groups(*groups) if len(sides) == 2 else groups


def pooled(*sides: np.ndarray) -> Groups:
    """Pool class splits: give ZSL accuracies, or those of seen and of unseen classes for H.

    Each is (n_splits, n_classes), with NaN where a split does not test a class. A row's mean in
    the result is its split's accuracy, and a column's mean is its class's share. `interval` adds
    the variances of both, since a split's training and tuning move all of its classes together.
    """
    groups = harmonic_groups(*sides) if len(sides) == 2 else sides
    shares = sum(np.nan_to_num(g) / np.isfinite(g).sum(axis=1, keepdims=True) for g in groups)
    shares = np.compress(np.isfinite(sides).any(axis=(0, 1)), shares, axis=1)
    shares *= shares.shape[1]
    # H also scores the training classes, which the splits share. Its variance over classes is
    # multiplied by 1 + n_test / n_train.
    widening = np.sqrt(4 / 3) - 1 if len(sides) == 2 else 0
    return [shares + widening * (shares.mean(axis=0) - shares.mean())]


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
    return t_interval(*standard_error(groups), n_comparisons)


def t_interval(mean: float, error: float, freedom: float, n_comparisons: int) -> Interval:
    reach = -error * float(stdtrit(freedom, (1 - LEVEL) / 2 / n_comparisons))
    return Interval(mean, mean - reach, mean + reach)


def paired_test(gains: Groups, n_comparisons: int) -> tuple[float, float, float, float]:
    """Return a gain in points, its interval and p. With too few classes or seeds, those are NaN."""
    mean, low, high = interval(gains, n_comparisons)
    _, error, freedom = standard_error(gains)
    # Under 2 degrees of freedom, most of the error rests on the difference between two seeds.
    if gains[-1].shape[1] < MIN_TEST_CLASSES or (error and freedom < 1.999) or high - low > 100:
        return mean, np.nan, np.nan, np.nan
    p = 2 * n_comparisons * stdtr(freedom, -abs(mean) / error) if error else mean == 0
    return mean, max(low, -100), min(high, 100), min(1.0, float(p))


def standings(leads: dict[str, Interval]) -> dict[str, str]:
    """Say which methods are "level" with the one that leads them by so much, and which "differ".

    A noisy method is "undecided", and not level, if a nearer one clearly differs.
    """
    clear = {name: abs(x.mean) for name, x in leads.items() if x.low > 0 or x.high < 0}
    reach = min(clear.values(), default=np.inf)
    level = {name for name, x in leads.items() if x.low <= 0 <= x.high and abs(x.mean) <= reach}
    return {m: "differ" if m in clear else "level" if m in level else "undecided" for m in leads}


def standard_error(groups: Groups) -> tuple[float, float, float]:
    """Return the mean, its error over classes and seeds, and its degrees of freedom."""
    by_seed = np.sum([group.mean(axis=1) for group in groups], axis=0)
    samples = [s for s in (by_seed, *(group.mean(axis=0) for group in groups)) if len(s) > 1]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    return float(by_seed.mean()), *summed_error(variances, np.array([len(s) - 1 for s in samples]))


def summed_error(variances: np.ndarray, freedoms: np.ndarray) -> tuple[float, float]:
    """Return the error of a sum of independent estimates, and Welch's degrees of freedom."""
    total = variances.sum() if len(variances) else np.inf
    if not 1e-20 < total < np.inf:
        return (0 if total < 1 else np.inf), 1
    return float(np.sqrt(total)), float(total**2 / np.sum(variances**2 / freedoms))
