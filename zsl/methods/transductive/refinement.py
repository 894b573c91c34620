"""Transductive refinement: let a batch of unlabelled images move the embedded prototypes.

In the notation of `soft_kmeans`, with n_ic = sum_(j != i) w_jc, each round adds to the scores

    beta (g_ic - _HANDICAP (1 - a^2) mean_w(g_c)) + prior_weight a^2 softness log(1 + n_ic)
    - _FADING offset (max(seen) - seen_c) n_ic / (n_ic + kappa),

where g_ic = cos(z_i, kappa_c e_c + sum_(j != i) w_jc z_j) - cos(z_i, e_c).
"""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from zsl.core.arrays import as_array
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.linalg import unit_rows
from zsl.methods.transductive.copies import copy_groups, copy_threshold, group_means
from zsl.methods.transductive.soft_kmeans import (
    anchor_weight,
    concentration,
    cosines_to_centres,
    soft_assignment,
)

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
    batch = Batch.of(model, X, candidates)
    if not model.refinable:
        name = type(model).__name__
        warnings.warn(f"refinement would make {name} worse: its scores are unchanged", stacklevel=2)
        return batch.scores
    return batch.refined(strength, temperature, prior_weight, n_rounds)


class Batch(NamedTuple):
    """Images and candidates at unit length, with the model's scores and the groups of near copies.

    ``offset * seen`` was subtracted from the scores. ``seen`` is 0 for an unseen class, at most 1.
    """

    images: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    seen: np.ndarray
    offset: float
    cosines: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, model: Any, X: Any, candidates: Any) -> "Batch":
        classes = _embedded_classes(model, candidates)
        X, candidates = model._rows(X), model._read(candidates)
        n_images, limit = len(X), MAX_CELLS // sum(classes.shape)
        if n_images > limit:
            raise ValueError(f"refinement takes up to {limit:,} of these images; got {n_images:,}")
        scores, images = as_array(model.decision_function(X, candidates)), model.transform(X)
        seen = model._offset_shares(model._candidates(candidates).matches).astype(np.float32)
        images, classes = (unit_rows(a.astype(np.float32, copy=False)) for a in (images, classes))
        cosines, groups = images @ classes.T, np.zeros(n_images, int)
        if len(classes) > 1:
            groups = copy_groups(images, scores, copy_threshold(cosines))
        return cls(images, classes, scores, seen, model.seen_offset, cosines, groups)

    def refined(
        self, strength: float, temperature: float, prior_weight: float, n_rounds: int
    ) -> np.ndarray:
        """Return the scores after the rounds above, which move each group of copies as one."""
        spread = float((self.scores + self.offset * self.seen).std(axis=1).mean())
        cosine_spread = float(self.cosines.std(axis=1).mean())
        images, scores, cosines = (
            group_means(rows, self.groups) for rows in (self.images, self.scores, self.cosines)
        )
        change = np.zeros_like(cosines)
        if not (spread and cosine_spread and len(images) > 1):
            return self.scores
        # Converts a change of cosine into the model's own units, whatever its metric.
        exchange, softness = strength * spread / cosine_spread, temperature * spread
        shares, new = soft_assignment(scores, softness), self.seen == self.seen.min()
        anchor = anchor_weight(images, cosines[:, new], shares[:, new])
        absent, classmates = concentration(shares)
        anchor = max(_ANCHOR_SHARE * anchor, _LEAST_ANCHOR * absent)
        exchange *= classmates / (classmates + _FEW_CLASSMATES)
        anchors = (anchor * (1 + (_SEEN_ANCHOR - 1) * self.seen))[:, None] * self.classes
        fading = _FADING * self.offset * (self.seen.max() - self.seen)
        for _ in range(n_rounds):
            others = np.maximum(shares.sum(axis=0) - shares, 0)
            absent, _ = concentration(shares)
            gains = cosines_to_centres(images, anchors, shares) - cosines
            usual_gains = np.sum(shares * gains, axis=0) / (shares.sum(axis=0) + 1e-3)
            change = exchange * (gains - _HANDICAP * (1 - absent**2) * usual_gains)
            change += prior_weight * absent**2 * softness * np.log1p(others)
            change -= fading * others / (others + anchor)
            shares = soft_assignment(scores + change, softness)
        return self.scores + self._limited(change)[self.groups]

    def _limited(self, change: np.ndarray) -> np.ndarray:
        """Halve the change until it keeps nearly all of the model's surest answers."""
        margins = np.ptp(np.partition(self.scores, -2, axis=1)[:, -2:], axis=1)
        surest = margins >= np.quantile(margins, 0.75)
        scores, groups = self.scores[surest], self.groups[surest]
        for _ in range(_MAX_HALVINGS):
            overturned = (scores + change[groups]).argmax(axis=1) != scores.argmax(axis=1)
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
