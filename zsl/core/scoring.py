"""From features to scores: preprocess, map images and classes into one space, and compare."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from zsl.core.arrays import as_matrix
from zsl.core.known import Candidates
from zsl.core.linalg import row_lengths, squared_distances, unit_rows
from zsl.core.preprocess import apply_first_step, scale_prototypes
from zsl.core.state import FittedState

if TYPE_CHECKING:
    from zsl.core.estimator import ZeroShotEstimator

# A transductive method holds the batch's features and scores, and may compare all its pairs.
MAX_BATCH_ROWS, MAX_BATCH_CELLS = 50_000, 200_000_000


def score_blocks(
    model: Any, X: Any, candidates: Candidates, rows: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield the scores (n, n_candidates) of ``X[rows]``, a block of rows at a time."""
    offsets = model.seen_offset * offset_shares(model, candidates.matches)
    features = model._known.blocks(X := model._known.rows(X), rows, len(offsets))
    if scores_whole_batch(model):
        _check_batch(model, len(as_matrix(X, "X") if rows is None else rows), len(offsets))
        batch = np.concatenate(list(map(model.feature_map_ or np.asarray, features)), dtype="f")
        blocks = iter([model.score_batch(batch, _scaled(model, candidates), candidates.matches)])
    else:
        classes = embed_candidates(model, candidates)
        blocks = (similarity(embed_images(model, b), classes, model.metric) for b in features)
    if model.name_evidence_:
        raw = model._known.blocks(X, rows, len(offsets))
        raw = [np.concatenate(list(raw))] if scores_whole_batch(model) else raw
        blocks = model.name_evidence_.add_to(blocks, raw, candidates.classes, candidates.seen)
    for scores in blocks:
        if offsets.any():
            scores -= offsets.astype(scores.dtype)
        yield _finite(model, scores)


def offset_shares(model: Any, matches: np.ndarray) -> np.ndarray:
    """Return the share of ``seen_offset`` that each class pays, given its seen number or -1.

    A seen class pays all of it, unless the model has learnt ``offset_shares_``.
    """
    return (model.offset_shares_[matches] if has_offset_shares(model) else 1.0) * (matches >= 0)


def has_offset_shares(model: Any) -> bool:
    """Say whether a model's seen classes pay unequal shares of ``seen_offset``."""
    return isinstance(model, FittedState) and model.offset_shares_ is not None


def scores_whole_batch(model: Any) -> bool:
    """Say whether a method is given all the rows to score at once, through its ``score_batch``.

    That takes preprocessed images and prototypes, and each one's number among the seen classes or
    -1. Such a method is transductive, and sets ``transductive_`` so that its results say so.
    """
    return hasattr(model, "score_batch")


def _check_batch(model: "ZeroShotEstimator", n_rows: int, n_candidates: int) -> None:
    limit = min(MAX_BATCH_ROWS, MAX_BATCH_CELLS // (model.n_features_in_ + n_candidates))
    if n_rows > limit:
        raise ValueError(
            f"{type(model).__name__} is transductive, and scores up to {limit:,} of these images "
            f"at once; got {n_rows:,}"
        )


def embed_images(model: "ZeroShotEstimator", X: np.ndarray) -> np.ndarray:
    """Take raw features to the space where matching happens."""
    return model.map_images(X if model.feature_map_ is None else model.feature_map_(X))


def embed_candidates(model: "ZeroShotEstimator", candidates: Candidates) -> np.ndarray:
    """Take raw class descriptions to the space where matching happens."""
    return _finite(model, embed_prototypes(model, _scaled(model, candidates), candidates.matches))


def _scaled(model: "ZeroShotEstimator", candidates: Candidates) -> np.ndarray:
    return scale_prototypes(model.prototype_map_, candidates.classes.values)


def embed_prototypes(
    model: "ZeroShotEstimator", prototypes: np.ndarray, matches: np.ndarray
) -> np.ndarray:
    """Embed preprocessed prototypes, given each one's number among the seen classes or -1."""
    if hasattr(model, "map_candidates"):  # the seen candidates affect the others' embeddings
        return model.map_candidates(prototypes, matches)
    embedded, seen = model.map_classes(prototypes), matches >= 0
    if seen.any() and model.seen_embeddings_ is not None:
        embedded = np.where(seen[:, None], model.seen_embeddings_[matches], embedded)
    return embedded


def similarity(images: np.ndarray, classes: np.ndarray, metric: str) -> np.ndarray:
    """Score (n, n_classes) embedded images against embedded classes, in the images' precision."""
    classes = classes.astype(images.dtype, copy=False)
    if metric == "euclidean":
        return -squared_distances(images, classes)
    if metric == "dot":
        return images @ classes.T
    if metric != "cosine":
        raise ValueError(f"metric must be cosine, euclidean or dot; got {metric!r}")
    scores = images @ unit_rows(classes).T
    scores /= row_lengths(images)[:, None]
    return scores


class LinearRanking(NamedTuple):
    """``X @ weights.T + bias`` puts the classes in the order of their scores."""

    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, model: "ZeroShotEstimator", classes: np.ndarray) -> "LinearRanking | None":
        """Rank embedded ``classes`` for preprocessed features, if the method declares how."""
        pull_back = model.fast_paths.pull_back if model.fast_paths else None
        if pull_back is None:
            return None
        if model.metric == "euclidean":
            weights, bias = pull_back(model, 2 * classes)
            return cls(weights, bias - np.einsum("ij,ij->i", classes, classes))
        weights, bias = pull_back(
            model, unit_rows(classes) if model.metric == "cosine" else classes
        )
        return cls(weights, bias + np.zeros(len(classes)))

    def best(self, X: np.ndarray) -> np.ndarray:
        """Return the number of each row's best class."""
        ranking = X @ self.weights.astype(X.dtype, copy=False).T
        if self.bias.any():
            ranking += self.bias.astype(X.dtype)
        return ranking.argmax(axis=1)


def best_by_ranking(
    model: "ZeroShotEstimator", X: Any, candidates: Candidates
) -> np.ndarray | None:
    """Return each image's best candidate by one product, or None where that cannot be done."""
    if model.name_evidence_:
        return None
    offsets = model.seen_offset * offset_shares(model, candidates.matches)
    offsets -= offsets.min()
    # A cosine's divisor, the image's length, cannot change a ranking unless an offset does.
    if len(as_matrix(X, "X")) <= len(offsets) or (model.metric == "cosine" and offsets.any()):
        return None
    ranking = LinearRanking.of(model, embed_candidates(model, candidates))
    if ranking is None:
        return None
    weights, bias = _finite(model, ranking.weights), ranking.bias - offsets
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray
    # The linear part of the preprocessing goes into the weights too.
    if (scaling := model.feature_map_) is not None:
        prepare, weights = scaling.centre, scaling.pull_back(weights.astype(np.float32))
        if scaling.can_skip_centring:
            prepare = partial(apply_first_step, scaling.first_step)
            bias = bias - weights @ scaling.mean.astype(np.float32)
    blocks = map(prepare, model._known.blocks(X, None, len(weights)))
    return np.concatenate(list(map(LinearRanking(weights, bias).best, blocks)))


def _finite(model: "ZeroShotEstimator", values: np.ndarray) -> np.ndarray:
    # An argmax over NaN would quietly answer with the first candidate.
    if not np.isfinite(values).all():
        raise FloatingPointError(
            f"{type(model).__name__} gives NaN or infinity: check its settings and the scale of "
            "the data"
        )
    return values
