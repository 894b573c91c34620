"""The accuracy to expect on a table's classes, from classes and images that were held out."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaln, ndtr, ndtri

from zsl.core.linalg import squared_distances
from zsl.core.preprocess import PrototypeMap, scale_prototypes
from zsl.protocol.folds import HeldOut
from zsl.protocol.trials import best_trial

# Class accuracies with mean p have a variance of at most p(1 - p). A few classes can agree by luck,
# so their share of that limit is pooled with this share, counted as this many classes.
_PRIOR_DISPERSION, _PRIOR_CLASSES = 0.6, 6
# What a unit of `_ease` adds to the probit of accuracy. Fitted on validation classes.
_EASE_GAIN = 3.0
# Classes that are confused fail together, which adds a fifth to the variance of their mean.
_DEPENDENCE = 1.2


class Estimate(NamedTuple):
    """Per-class accuracy to expect on new classes, in per cent, among ``n_candidates`` of them.

    It allows for how close their descriptions are to the known classes' and to each other.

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
    by_fold: list[np.ndarray],
    searched: list[HeldOut],
    final: list[HeldOut],
    prototype_map: PrototypeMap | None,
    prototypes: np.ndarray,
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
    scaled = [scale_prototypes(prototype_map, prototypes[part.classes]) for part in final]
    ease = np.mean([_ease(*pair, n_candidates) for pair in zip(final, scaled, strict=True)])
    return from_classes(accuracies, n_candidates, luck, _EASE_GAIN * ease)


def from_images(parts: list[HeldOut], offset: float) -> Estimate | None:
    """Estimate the accuracy on known classes among all classes, from their held-out images."""
    answers = []
    for part in parts:
        scores, truth = part.charged(offset).among(columns := part.fitted | part.new)
        found = {"class": part.classes[columns][truth], "right": scores.argmax(axis=1) == truth}
        answers.append(pd.DataFrame(found, part.rows[columns[part.truth]]))
    images = pd.concat(answers).groupby(level=0).mean()
    if images.empty:
        return None
    mean = (len(images) * images.groupby("class")["right"].mean().mean() + 0.5) / (len(images) + 1)
    spread = np.sqrt(_DEPENDENCE * mean * (1 - mean) / (len(images) + 1))
    return Estimate(float(100 * mean), float(100 * spread), len(parts[0].classes))


def _ease(part: HeldOut, prototypes: np.ndarray, n_candidates: int) -> float:
    """Say how much better placed the table's new classes are than the held-out ones.

    A class's margin is the distance to its nearest rival less that to the nearest class that was
    learnt, in units of the mean distance between known classes. Return the gain in mean margin.
    """
    distances, known = np.sqrt(squared_distances(prototypes, prototypes)), ~part.new
    unit = distances[np.ix_(known, known)].sum() / known.sum() / (known.sum() - 1) or 1
    np.fill_diagonal(distances, np.inf)

    def margin(classes: np.ndarray, pool: np.ndarray, learnt: np.ndarray) -> float:
        rivals = np.sort(distances[np.ix_(classes, pool)])[:, :-1]
        ranks = np.arange(pool.sum())
        is_nearest = -np.diff(chance_of_winning(ranks, len(ranks) - 1, n_candidates - 1))
        return np.mean(rivals @ is_nearest - distances[np.ix_(classes, learnt)].min(axis=1))

    if part.new.sum() < 2:
        return 0.0
    held_out = margin(known & ~part.fitted, ~part.fitted, part.fitted)
    return (margin(part.new, part.new, known) - held_out) / unit


def from_classes(
    accuracies: np.ndarray, n_candidates: int, luck: float = 0.0, gain: float = 0.0
) -> Estimate:
    """Predict the mean accuracy of ``n_candidates`` further classes, ``gain`` probits easier.

    Accuracies are from 0 to 1.
    """
    n, mean = len(accuracies), accuracies.mean()
    limit = mean * (1 - mean)
    observed = accuracies.var() / limit if limit > 0 else _PRIOR_DISPERSION
    dispersion = (n * observed + _PRIOR_CLASSES * _PRIOR_DISPERSION) / (n - 1 + _PRIOR_CLASSES)
    # The classes are worth this many independent answers. Adding half a right one and half a wrong
    # one (Jeffreys' prior) keeps a perfect record short of certainty.
    worth = n / dispersion
    in_folds = (worth * np.clip(mean - luck, 0, 1) + 0.5) / (worth + 1)
    # Descriptions change nothing for a model that guesses, and never make one worse than that.
    lead = max(ndtri(in_folds) - ndtri(1 / n_candidates), 0)
    mean = ndtr(ndtri(in_folds) + max(gain * min(4 * lead, 1), -lead))
    mean = min(mean, (n + 0.5) / (n + 1))  # the next class may be the first hard one
    # The gain's error is half its size. The cap keeps the beta distribution proper.
    limit = mean * (1 - mean)
    variance = _DEPENDENCE * dispersion * limit * (1 / n + 1 / n_candidates)
    variance += ((mean - in_folds) / 2) ** 2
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
