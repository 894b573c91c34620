"""Find the near copies in a batch, such as the frames of one burst from a camera trap."""

from itertools import count

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

# Two pictures of one class are about as alike as a picture and its class's embedding. Near copies
# are more alike than that, by at least a share of the remaining way to a cosine of 1. Missed copies
# do most harm where few candidates are present, so the share falls from the second to the first.
_MARGINS = (0.1, 0.4)
# Only so many images are compared at a time, which keeps the cost linear in the batch's size.
_BLOCK = 1024


def copy_threshold(cosines: np.ndarray) -> float:
    """Return the cosine above which images are near copies, given their cosines to the classes."""
    usual = float(cosines.max(axis=1).mean())
    frequencies = np.bincount(cosines.argmax(axis=1)) / len(cosines)
    present = 1 / (frequencies @ frequencies) / cosines.shape[1]
    return usual + float(np.interp(present, (0, 1), _MARGINS)) * (1 - usual)


def copy_groups(images: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """Number the groups (n,) of unit ``images`` whose mean cosine exceeds ``threshold``.

    Copies have similar ``scores``, so a large batch is sorted by its best two classes and clustered
    in blocks. Further passes cluster the groups' means, to join those that a block's edge cut.
    """
    groups = np.arange(len(images))
    for number in count():
        order = _by_best_classes(scores, either_way=number % 2 == 1)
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


def _by_best_classes(scores: np.ndarray, either_way: bool) -> np.ndarray:
    """Order rows by their best two classes: the best first, or the lower number first."""
    pairs = np.argpartition(scores, -2, axis=1)[:, -2:]
    pairs = np.sort(pairs, axis=1) if either_way else pairs
    return np.lexsort((scores.max(axis=1), *pairs.T))


def _cluster(images: np.ndarray, threshold: float) -> np.ndarray:
    cosines = images @ images.T
    np.fill_diagonal(cosines, -1)
    labels, linked = -1 - np.arange(len(images)), np.flatnonzero(cosines.max(axis=1) > threshold)
    if len(linked) > 1:
        distances = np.maximum(1 - squareform(cosines[np.ix_(linked, linked)], checks=False), 0)
        # Single linkage would chain a large class into one group.
        labels[linked] = fcluster(linkage(distances, "average"), 1 - threshold, "distance")
    return np.unique(labels, return_inverse=True)[1]
