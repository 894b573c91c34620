"""The accuracy to expect on a table's new classes, from classes that were held out."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaln, ndtr, ndtri

from zsl.protocol.held_out import HeldOut
from zsl.protocol.trials import best_trial

# Class accuracies with mean p have a variance of at most p(1 - p). A few classes can agree by luck,
# so their share of that limit is pooled with this share, counted as this many classes.
_PRIOR_DISPERSION, _PRIOR_CLASSES = 0.6, 6
# The final model learns from more classes than a fold's. With n known classes, that widens its lead
# over chance, on the probit scale, by about this share over sqrt(n). Fitted on validation classes.
_REFIT_GAIN = 0.6
# Classes that are confused fail together, which adds a fifth to the variance of their mean.
_DEPENDENCE = 1.2


class Estimate(NamedTuple):
    """Per-class accuracy to expect on new classes, in per cent, among ``n_candidates`` of them.

    It assumes that the new classes are no harder to tell apart than the known ones.

    Attributes
    ----------
    mean : float
        The expected accuracy.
    spread : float
        The standard deviation of its error, from the luck of the known classes and of the new.
    n_candidates : int
        The table's classes that have no image, up to 1,000. If there are fewer than two, it is the
        number that were held out at a time.

    Examples
    --------
    >>> import zsl.search
    >>> estimate = zsl.search.Estimate(mean=60.0, spread=5.0, n_candidates=8)
    >>> estimate.interval, estimate.chance
    ((50, 70), 12.5)
    """

    mean: float
    spread: float
    n_candidates: int

    @property
    def interval(self) -> tuple[int, int]:
        """The central 95% of the beta distribution that has this mean and spread, rounded out."""
        mean = self.mean / 100
        size = mean * (1 - mean) / (self.spread / 100) ** 2 - 1
        low, high = 100 * betaincinv(size * mean, size * (1 - mean), [0.025, 0.975])
        return min(math.floor(low), 99), max(math.ceil(high), 1)

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return 100 / self.n_candidates


def estimate_accuracy(
    by_fold: list[np.ndarray], searched: list[HeldOut], final: list[HeldOut]
) -> Estimate:
    """Estimate from the ``final`` scores of held-out classes, which start with the search's folds.

    ``by_fold`` holds the accuracies of all settings and ``searched`` the chosen one's own scores,
    which tell how lucky it was.
    """
    held_out = [~part.fitted & ~part.new for part in final]
    n_new = int(searched[0].new.sum())
    n_candidates = n_new if n_new > 1 else min(int(mask.sum()) for mask in held_out)
    as_searched = pd.concat(
        _class_accuracies(part, mask, mask.sum())
        for part, mask in zip(searched, held_out, strict=False)
    )
    luck = as_searched.mean() - honest_accuracies(by_fold).mean() / 100
    parts = (_class_accuracies(part, ~part.fitted, n_candidates) for part in final)
    accuracies = pd.concat(parts).groupby(level=0).mean().to_numpy()
    return from_classes(accuracies, int((~searched[0].new).sum()), n_candidates, luck)


def from_classes(
    accuracies: np.ndarray, n_known: int, n_candidates: int, luck: float = 0.0
) -> Estimate:
    """Predict the mean accuracy of ``n_candidates`` further classes. Accuracies are from 0 to 1."""
    n, mean = len(accuracies), accuracies.mean()
    limit = mean * (1 - mean)
    observed = accuracies.var() / limit if limit > 0 else _PRIOR_DISPERSION
    dispersion = (n * observed + _PRIOR_CLASSES * _PRIOR_DISPERSION) / (n - 1 + _PRIOR_CLASSES)
    # The classes are worth this many independent answers. Adding half a right one and half a wrong
    # one (Jeffreys' prior) keeps a perfect record short of certainty.
    worth = n / dispersion
    in_folds = (worth * np.clip(mean - luck, 0, 1) + 0.5) / (worth + 1)
    lead = max(ndtri(in_folds) - ndtri(1 / n_candidates), 0)
    mean = ndtr(ndtri(in_folds) + lead * _REFIT_GAIN / np.sqrt(n_known))
    mean = min(mean, (n + 0.5) / (n + 1))  # the next class may be the first hard one
    # The gain is as uncertain as it is large. The cap keeps the beta distribution proper.
    limit = mean * (1 - mean)
    variance = (
        _DEPENDENCE * dispersion * limit * (1 / n + 1 / n_candidates) + (mean - in_folds) ** 2
    )
    spread = np.sqrt(min(variance, 0.6 * limit))
    return Estimate(float(100 * mean), float(100 * spread), n_candidates)


def chance_of_winning(n_ahead: np.ndarray, n_rivals: int, n_drawn: int) -> np.ndarray:
    """Return the chance that ``n_drawn`` of ``n_rivals`` include none of the ``n_ahead``."""
    behind = n_rivals - n_ahead
    ways = gammaln(behind + 1) - gammaln(np.maximum(behind - n_drawn, 0) + 1)
    all_ways = gammaln(n_rivals + 1) - gammaln(n_rivals - n_drawn + 1)
    return np.where(behind >= n_drawn, np.exp(ways - all_ways), 0)


def honest_accuracies(by_fold: list[np.ndarray]) -> np.ndarray:
    """Score each group of classes with the setting that the other groups choose."""
    accuracies, widths = np.hstack(by_fold), [fold.shape[1] for fold in by_fold]
    accuracies = accuracies[~np.isnan(accuracies).any(axis=1)]
    groups = np.repeat(range(len(widths)), widths) if len(widths) > 1 else np.arange(widths[0]) % 5
    return np.concatenate(
        [accuracies[best_trial(accuracies[:, groups != g]), groups == g] for g in np.unique(groups)]
    )


def _class_accuracies(part: HeldOut, pool: np.ndarray, n_candidates: int) -> pd.Series:
    """Average each held-out class's accuracy over all ways to draw its rivals from ``pool``."""
    scores, truth = part.among(pool)
    n_ahead = (scores >= scores[np.arange(len(truth)), truth, None]).sum(axis=1) - 1
    right = chance_of_winning(n_ahead, scores.shape[1] - 1, n_candidates - 1)
    return pd.Series(right).groupby(part.classes[pool][truth]).mean()
