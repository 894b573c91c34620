"""Compare embedded images with embedded classes, and check the scores of any model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from zsl.core.arrays import as_array, block_length
from zsl.core.linalg import row_lengths, squared_distances, unit_rows

# A transductive method holds the batch's features and scores, and may compare all its pairs.
MAX_BATCH_ROWS, MAX_BATCH_CELLS = 50_000, 200_000_000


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


def in_blocks(rows: np.ndarray, width: int, whole_batch: bool) -> list[np.ndarray]:
    """Cut row numbers into blocks of bounded memory. A transductive method takes just one."""
    if not whole_batch:
        return np.split(rows, range(step := block_length(width), len(rows), step))
    if len(rows) > (limit := min(MAX_BATCH_ROWS, MAX_BATCH_CELLS // width)):
        raise ValueError(
            f"this method is transductive, and scores up to {limit:,} of these images at once; "
            f"got {len(rows):,}"
        )
    return [rows]


def plain_scores(
    model: Any, X: np.ndarray, candidates: Any, rows: np.ndarray | None, whole_batch: bool
) -> Iterator[np.ndarray]:
    """Call a model's own ``decision_function`` on blocks of ``X[rows]``, and check the result."""
    n_candidates = len(model.classes_ if candidates is None else candidates)
    rows = np.arange(len(X)) if rows is None else rows
    for part in in_blocks(rows, X.shape[1] + n_candidates, whole_batch):
        scores = as_array(model.decision_function(X[part], candidates))
        if scores.shape != (len(part), n_candidates):
            raise ValueError(
                f"{type(model).__name__}.decision_function must score {len(part)} rows against "
                f"{n_candidates} candidates; it returned shape {scores.shape}"
            )
        if np.isnan(scores).any():
            raise FloatingPointError(f"{type(model).__name__}.decision_function returned NaN")
        yield scores


def best_of(blocks: Iterator[np.ndarray]) -> np.ndarray:
    """Return the column of each row's highest score."""
    return np.concatenate([scores.argmax(axis=1) for scores in blocks])
