"""Add the cosines between pictures and class names to a method's scores, and weigh the two."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from zsl.app.names.embedding import class_texts, embed_names, is_code, made_from_names, text_part
from zsl.core.classes import Candidates
from zsl.core.linalg import unit_rows

# Before any class is held out, each standardised score is expected to have about this coefficient
# in a softmax, give or take a factor of e.
_PRIOR_COEFFICIENT, _PRIOR_SPREAD = 4.0, 1.0
# Among new classes alone, the names' coefficient is expected to grow and the method's to shrink:
# most of all if the names are its only descriptions, as it then knows little that they do not.
_NAMES_GROWTH, _METHOD_SHARE, _METHOD_SHARE_FROM_NAMES = 1.4, 0.6, 0.2
_CHANGE_SPREAD = 0.5
# The images of a class share its errors, so they count as at most this many independent ones.
_IMAGES_A_CLASS = 5
# Names that are unrelated to their pictures reach this z-score less than once in a hundred.
_SIGNIFICANT = 2.5


class Weights(NamedTuple):
    """What multiplies the cosines, and what multiplies both scores to rank the new classes."""

    names: float
    method_among_new: float
    names_among_new: float


#: Both scores (n, n_classes) of held-out images, their true columns, and the seen columns.
Scored = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def fuse(scores: np.ndarray, cosines: np.ndarray, weights: Weights, seen: np.ndarray) -> np.ndarray:
    """Return ``scores`` plus the weighted ``cosines``, in which NaN marks a class with no name.

    A method is better at telling seen classes from new ones than at ranking the new ones. So the
    first weight alone sets the new classes' best score, and the other two decide which gets it.
    """
    cosines = cosines.astype(scores.dtype, copy=False)
    fused = _added(scores, weights.names * cosines)
    if (new := ~seen).any():
        ranked = _added(
            weights.method_among_new * scores[:, new], weights.names_among_new * cosines[:, new]
        )
        fused[:, new] = ranked + (fused[:, new].max(axis=1) - ranked.max(axis=1))[:, None]
    return fused


def _added(scores: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Add ``evidence``. A class with none gets the winner's, so that only scores part the two."""
    named = ~np.isnan(evidence[0])
    if named.all() or not named.any():
        return scores + evidence if named.any() else scores.copy()
    winners = np.nanargmax(scores + evidence, axis=1)
    return scores + np.where(named, evidence, np.take_along_axis(evidence, winners[:, None], 1))


def choose_weights(
    folds: Sequence[Scored], spreads: np.ndarray, names_alone: bool, new_share: float
) -> Weights:
    """Fit both scores' coefficients by softmax regression: among all classes, then the new ones.

    ``spreads`` holds the usual standard deviation of each score across classes. Few held-out
    classes move the coefficients little from their priors. The names' weight moves toward
    that among seen classes as the table's ``new_share`` falls below the folds' own quarter.
    """
    among_all, among_new, among_seen = (list[tuple[np.ndarray, np.ndarray]]() for _ in range(3))
    for scores, cosines, truth, seen in folds:
        inputs = np.stack([scores / spreads[0], cosines / spreads[1]])
        among_all.append((np.vstack([inputs, np.broadcast_to(seen, (1, *scores.shape))]), truth))
        for side, among in (~seen, among_new), (seen, among_seen):
            if (rows := side[truth]).any():
                among.append((inputs[:, rows][:, :, side], np.cumsum(side)[truth[rows]] - 1))
    worth = _IMAGES_A_CLASS * sum(int(np.sum(~seen)) for *_, seen in folds)
    both = softmax_regression(among_all, worth, np.full(2, _PRIOR_COEFFICIENT), _PRIOR_SPREAD)
    change = np.array([_METHOD_SHARE_FROM_NAMES if names_alone else _METHOD_SHARE, _NAMES_GROWTH])
    new = softmax_regression(among_new, worth, both * change, _CHANGE_SPREAD)
    if new_share < 1 / 4:
        seen = softmax_regression(among_seen, worth, both, _PRIOR_SPREAD)
        both = seen * (both / seen) ** (4 * new_share)
    method, names = both / spreads
    return Weights(*map(float, np.append(names, new / spreads) / method))


def softmax_regression(
    parts: list[tuple[np.ndarray, np.ndarray]], worth: int, prior: np.ndarray, spread: float
) -> np.ndarray:
    """Return the most probable positive coefficients, under a log-normal prior.

    Each part holds inputs (k, n, n_classes) and true columns (n,). Inputs beyond the length of
    ``prior`` are offsets, whose free coefficients are not returned. All rows together count as at
    most ``worth``.
    """
    if not parts:
        return prior
    k, share = len(prior), min(1, worth / sum(len(truth) for _, truth in parts))
    parts = [(inputs.astype(np.float32), truth) for inputs, truth in parts]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = np.append(prior * np.exp(point[:k]), point[k:])
        total, gradient = 0.0, np.zeros(len(point))
        for inputs, truth in parts:
            true = np.arange(len(truth)), truth
            logs = log_softmax(np.tensordot(coefficients.astype(np.float32), inputs, 1), axis=1)
            # The floor avoids subnormal numbers, which are slow.
            errors = np.exp(np.maximum(logs, -30))
            errors[true] -= 1
            total -= share * logs[true].sum(dtype=float)
            gradient += share * np.tensordot(inputs, errors, 2)
        gradient[:k] *= coefficients[:k]
        gradient[:k] += point[:k] / spread**2
        return total + point[:k] @ point[:k] / (2 * spread**2), gradient

    size = len(parts[0][0])
    bounds = [(-8, 8)] * k + [(None, None)] * (size - k)
    best = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    return prior * np.exp(best.x[:k])


def names_fit(cosines: np.ndarray) -> bool:
    """Test whether classes match their own names better than shuffled ones.

    ``cosines`` (n, n) compares each class's mean picture with each name. The trace's variance over
    all shuffles is known exactly. Its z-score is at most n - 1, so few classes need only half that.
    """
    n = len(cosines)
    if n < 2:
        return False
    centred = cosines - cosines.mean(axis=0) - cosines.mean(axis=1)[:, None] + cosines.mean()
    deviation = np.sqrt(np.sum(centred**2) / (n - 1))
    return bool(np.trace(centred) > min(_SIGNIFICANT, (n - 1) / 2) * deviation)


@dataclass(frozen=True)
class NameEvidence:
    """The vectors of a fitted table's names, and how much they count beside the method's scores.

    Attributes
    ----------
    encoder : str
        The features' identity, in which one encoder has a text side.
    texts, vectors : list of str, (n_texts, k)
        What that encoder has embedded. Empty where the table itself consists of those vectors.
    weights : tuple of float
        The fields of `Weights`.
    held_out : (float, int), optional
        With few labels: held-out pictures' mean probability, and how many matched their labels.
    """

    encoder: str
    texts: list[str]
    vectors: np.ndarray
    weights: tuple[float, ...] = ()
    held_out: tuple[float, int] | None = None

    def matcher(self, candidates: Candidates) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from raw features to their cosines (n, n_classes) with the names.

        The column of a code, such as "sp. 17", is NaN.
        """
        part = text_part(self.encoder)
        assert part is not None
        classes, seen = candidates.classes, candidates.seen
        texts = candidates.texts or class_texts(classes.index, {})
        named = ~np.array([is_code(text) for text in texts])
        if made_from_names(classes.columns, self.encoder):
            # With neither pictures nor attributes, a class has only its vector to be judged by.
            named |= ~seen | ~named.any()
            vectors = unit_rows(classes.values[named])
        else:
            stored = dict(zip(self.texts, self.vectors, strict=True))
            vectors = embed_names(part, [texts[row] for row in np.flatnonzero(named)], stored)
        columns = np.full((vectors.shape[1], len(texts)), np.nan, np.float32)
        columns[:, named] = vectors.T
        return lambda X: unit_rows(X[:, part.columns]) @ columns

    def add_to(
        self, blocks: Iterable[np.ndarray], X: Iterable[np.ndarray], candidates: Candidates
    ) -> Iterator[np.ndarray]:
        """Add the evidence to ``blocks`` of scores, given the same blocks of raw features."""
        cosines = map(self.matcher(candidates), X)
        weights = Weights(*self.weights)
        return (fuse(*pair, weights, candidates.seen) for pair in zip(blocks, cosines, strict=True))
