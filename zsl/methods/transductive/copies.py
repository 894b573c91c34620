"""Find the near copies in a batch, such as the frames of one burst from a camera trap."""

from itertools import count

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

# The margin of `copy_threshold` when almost none, and when all, of the candidates are present.
# It is smaller in the first case, where a missed copy does more harm.
_MARGINS = (0.1, 0.4)
# Only so many images are compared at a time, which keeps the cost linear in the batch's size.
_BLOCK = 1024


def copy_threshold(cosines: np.ndarray) -> float:
    """Return u + margin (1 - u), the cosine above which two images are near copies.

    u is the mean cosine of an image to its nearest class, and about that of two classmates.
    """
    usual = float(cosines.max(axis=1).mean())
    frequencies = np.bincount(cosines.argmax(axis=1)) / len(cosines)
    present = 1 / (frequencies @ frequencies) / cosines.shape[1]
    return usual + float(np.interp(present, (0, 1), _MARGINS)) * (1 - usual)


def copy_groups(images: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """Number the groups (n,) of unit ``images`` whose mean cosine exceeds ``threshold``.

    Copies have similar ``scores``, so a large batch is sorted by its best two classes and clustered
    in blocks. Further passes cluster the groups' means, to join those split between blocks.
    """
    groups = np.arange(len(images))
    for number in count():
        pairs = np.argpartition(scores, -2, axis=1)[:, -2:]
        pairs = np.sort(pairs, axis=1) if number % 2 else pairs  # ignore which of the two is best
        order = np.lexsort((scores.max(axis=1), *pairs.T))
        merged, n_groups = np.empty(len(images), int), 0
        for rows in np.array_split(order, -(-len(order) // _BLOCK)):
            merged[rows] = n_groups + _cluster(images[rows], threshold)
            n_groups = merged[rows].max() + 1
        groups = merged[groups]
        if len(images) <= _BLOCK or (number and n_groups > 0.9 * len(images)):
            break
        images, scores = group_means(images, merged), group_means(scores, merged)
    return groups


def group_means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Average the ``rows`` of each group."""
    weights = (1 / np.bincount(groups)[groups]).astype(rows.dtype)
    return csr_array((weights, (groups, np.arange(len(groups))))) @ rows


def _cluster(images: np.ndarray, threshold: float) -> np.ndarray:
    cosines = images @ images.T
    np.fill_diagonal(cosines, -1)
    labels, linked = -1 - np.arange(len(images)), np.flatnonzero(cosines.max(axis=1) > threshold)
    if len(linked) > 1:
        distances = np.maximum(1 - squareform(cosines[np.ix_(linked, linked)], checks=False), 0)
        # Single linkage would chain a large class into one group.
        labels[linked] = fcluster(linkage(distances, "average"), 1 - threshold, "distance")
    return np.unique(labels, return_inverse=True)[1]
