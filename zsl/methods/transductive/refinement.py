"""Transductive refinement: let a batch of unlabelled images move the embedded prototypes.

Unit images z_i have shares w_ic in the unit embedded prototypes e_c, and n_ic = sum_(j != i) w_jc.
Each round adds to the scores

    beta (g_ic - _HANDICAP (1 - a^2) mean_w(g_c)) + prior_weight a^2 softness log(1 + n_ic)
    - _FADING offset (max(seen) - seen_c) n_ic / (n_ic + kappa),

where g_ic = cos(z_i, kappa_c e_c + sum_(j != i) w_jc z_j) - cos(z_i, e_c).
"""

from contextlib import suppress
from typing import Any

import numpy as np

from zsl.core.arrays import as_array
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.linalg import unit_rows
from zsl.core.spelling import warn
from zsl.methods.transductive.copies import copy_groups, copy_threshold, group_means

# The batch's scores and embeddings are held in memory together.
MAX_CELLS = 200_000_000
# kappa = max(_ANCHOR_SHARE `anchor_weight`, _LEAST_ANCHOR a), as chosen on validation classes.
# The floor keeps near copies that were not grouped from taking over a class.
_ANCHOR_SHARE, _LEAST_ANCHOR = 0.7, 14
# kappa_c = kappa (1 + (_SEEN_ANCHOR - 1) seen_c), since labelled images placed the seen classes.
_SEEN_ANCHOR = 10
# beta = strength (std of the scores / std of the cosines) m / (m + _FEW_CLASSMATES).
_FEW_CLASSMATES = 2
_HANDICAP = 0.4  # keeps a class that has moved from taking the images of one too rare to move
_FADING = 0.5  # unseen classes need less of the seen-class offset once they have moved
# The fraction of the surest quarter of answers that may change.
_MAX_OVERTURNED, _MAX_HALVINGS = 0.08, 10
# Added to the number of pairs in `anchor_weight`, so that a small batch moves no class far.
_PRIOR_PAIRS = 50


def refine(
    model: Any,
    X: Any,
    candidates: Any = None,
    *,
    strength: float = 0.5,
    temperature: float = 0.2,
    prior_weight: float = 0.15,
    n_rounds: int = 8,
) -> np.ndarray:
    """Score a batch of images, using the whole batch. Changes no model.

    This is soft k-means, anchored to the embedded prototypes. Near copies count as one image,
    no image votes for itself, and classes need not be equally common. A single image, or copies of
    one, gets exactly the scores of ``decision_function``.

    Parameters
    ----------
    model : ZeroShotEstimator
        A fitted model. One whose class sets ``refinable = False``, as DAP and AMP do, keeps its
        scores, with a warning.
    X, candidates
        As for `ZeroShotEstimator.predict`.
    strength : float
        How much of the change in an image's match to a class is added to its score.
    temperature : float
        Softness of the assignment, in standard deviations of an image's scores.
    prior_weight : float
        How much a class gains from being common, in a batch where few classes are.
    n_rounds : int
        Rounds of assignment and update.

    Returns
    -------
    ndarray of shape (n, n_candidates)
        Higher is better.

    Examples
    --------
    >>> import zsl
    >>> data = zsl.load_dataset("glyphs")
    >>> model = zsl.evaluate(zsl.make_model(), data).model
    >>> zsl.refine(model, data.X[data.test_unseen[:50]], data.prototypes[:8]).shape
    (50, 8)
    """
    if not (temperature > 0 and strength >= 0 and prior_weight >= 0 and n_rounds >= 0):
        raise ValueError("temperature must be above 0, and no other setting below 0")
    classes = _embedded_classes(model, candidates)
    X, candidates = model._rows(X), model._read(candidates)
    if len(X) > (limit := MAX_CELLS // sum(classes.shape)):
        raise ValueError(f"refinement takes up to {limit:,} of these images; got {len(X):,}")
    scores = as_array(model.decision_function(X, candidates))
    if not model.refinable:
        name = type(model).__name__
        warn(f"refinement would make {name} worse: its scores are unchanged")
        return scores
    if len(classes) < 2:
        return scores

    # The scores have paid offset * seen, where seen is 0 for an unseen class and at most 1.
    seen = model._offset_shares(model._candidates(candidates).matches).astype(np.float32)
    images, classes = (unit_rows(np.asarray(a, np.float32)) for a in (model.transform(X), classes))
    cosines = images @ classes.T
    spread = float((scores + model.seen_offset * seen).std(axis=1).mean())
    cosine_spread = float(cosines.std(axis=1).mean())
    groups = copy_groups(images, scores, copy_threshold(cosines))  # each moves as one image
    images, means, cosines = (group_means(rows, groups) for rows in (images, scores, cosines))
    if not (spread and cosine_spread and len(images) > 1):
        return scores

    # Converts a change of cosine into the model's own units, whatever its metric.
    exchange, softness = strength * spread / cosine_spread, temperature * spread
    shares, new = soft_assignment(means, softness), seen == seen.min()
    anchor = anchor_weight(images, cosines[:, new], shares[:, new])
    absent, classmates = concentration(shares)
    anchor = max(_ANCHOR_SHARE * anchor, _LEAST_ANCHOR * absent)
    exchange *= classmates / (classmates + _FEW_CLASSMATES)
    anchors = (anchor * (1 + (_SEEN_ANCHOR - 1) * seen))[:, None] * classes
    fading, change = _FADING * model.seen_offset * (seen.max() - seen), np.zeros_like(cosines)
    for _ in range(n_rounds):
        others = np.maximum(shares.sum(axis=0) - shares, 0)
        absent, _ = concentration(shares)
        gains = cosines_to_centres(images, anchors, shares) - cosines
        usual_gains = np.sum(shares * gains, axis=0) / (shares.sum(axis=0) + 1e-3)
        change = exchange * (gains - _HANDICAP * (1 - absent**2) * usual_gains)
        change += prior_weight * absent**2 * softness * np.log1p(others)
        change -= fading * others / (others + anchor)
        shares = soft_assignment(means + change, softness)
    return scores + _limited(change[groups], scores)


def _limited(change: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Halve the change until it keeps nearly all of the model's surest answers."""
    margins = np.ptp(np.partition(scores, -2, axis=1)[:, -2:], axis=1)
    surest = margins >= np.quantile(margins, 0.75)
    for _ in range(_MAX_HALVINGS):
        overturned = (scores + change)[surest].argmax(axis=1) != scores[surest].argmax(axis=1)
        if overturned.mean() <= _MAX_OVERTURNED:
            return change
        change = change / 2
    return np.zeros_like(change)


def _embedded_classes(model: Any, candidates: Any) -> np.ndarray:
    if isinstance(model, ZeroShotEstimator):
        with suppress(NotImplementedError):
            return model.embed_classes(candidates)
    raise ValueError(
        f"refinement moves class embeddings, and {type(model).__name__} has none: subclass "
        "zsl.ZeroShotEstimator, with learn and map_classes"
    )


def soft_assignment(scores: np.ndarray, softness: float) -> np.ndarray:
    """Return the shares w_i = softmax(scores_i / softness)."""
    # Without the floor, subnormal shares would slow the products many times over.
    shares = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / softness, -16))
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)


def concentration(shares: np.ndarray) -> tuple[float, float]:
    """Estimate a, the fraction of the C candidates that are absent, and m, an image's classmates.

    m = sum_c sum_(i != j) w_ic w_jc / n. Equally common classes give (1 - a) C = (n - 1) / m.
    """
    n_images, n_classes = shares.shape
    classmates = float(np.vdot(shares, shares.sum(axis=0) - shares)) / n_images + 1e-9
    return max(0, 1 - (n_images - 1) / classmates / n_classes), classmates


def anchor_weight(images: np.ndarray, cosines: np.ndarray, shares: np.ndarray) -> float:
    """Return kappa = mean(z_i'e_c) (1 - rho) / rho, the number of images that e_c is worth.

    rho, the squared error of e_c, is the mean of z_i'z_j - (z_i'e_c)(z_j'e_c) over classmates.
    """
    along, own = shares * cosines, np.sum(shares**2, axis=1)
    together = np.sum((shares.T @ images) ** 2) - own @ np.einsum("ij,ij->i", images, images)
    explained = np.sum(along.sum(axis=0) ** 2) - np.sum(along**2)
    n_pairs = np.sum(shares.sum(axis=0) ** 2) - own.sum()
    rho = np.clip((together - explained) / (n_pairs + _PRIOR_PAIRS), 1e-4, 0.9)
    return float(max(along.sum() / shares.sum(), 0.01) * (1 - rho) / rho)


def cosines_to_centres(images: np.ndarray, anchors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return cos(z_i, anchors_c + sum_(j != i) w_jc z_j) for each image i and class c."""
    centres = anchors + shares.T @ images
    products = images @ centres.T
    own = shares * np.einsum("ij,ij->i", images, images)[:, None]
    squared_lengths = np.einsum("ij,ij->i", centres, centres) - shares * (2 * products - own)
    return (products - own) / np.sqrt(np.maximum(squared_lengths, 1e-12))
