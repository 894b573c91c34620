"""What seeded draws follow in a user's own data: the features, and not the order of the rows."""

import numpy as np
from scipy.spatial.distance import pdist

from zsl.core.arrays import chunks, evenly, read_block
from zsl.core.linalg import unit_rows
from zsl.methods.transductive.copies import copy_groups

# A class is searched for copies this many images at a time.
_PIECE = 8192


def content_order(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an order of ``rows``, and one of their classes, by the sizes of their features."""
    sizes = [(np.abs(b).sum(axis=1, dtype=float), b.max(axis=1)) for _, b in chunks(X, rows)]
    keys = np.hstack(sizes).astype(np.float32)
    classes, labels = np.unique(y[rows], return_inverse=True)
    by_class = [np.bincount(labels, key).astype(np.float32) for key in keys]
    return np.lexsort(keys), classes[np.lexsort(by_class)]


def find_copies(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Number the groups of near copies among ``rows``, such as the frames of one burst.

    With q75 and q95 the quantiles of the cosine distance between classmates, copies are within
    q75 min(0.3, (q75 / q95)^3.5) of each other. The second term lowers the limit for features of
    few dimensions, whose distances spread widely. Bursts of birds lie within 0.25 q75.
    """
    centre = read_block(X, evenly(rows, 1000)).mean(axis=0)

    def directions(places: np.ndarray) -> np.ndarray:
        return unit_rows(read_block(X, rows[places]) - centre).astype(np.float32)

    by_class = np.argsort(y[rows], kind="stable")
    classes = np.split(by_class, np.flatnonzero(np.diff(y[rows][by_class])) + 1)
    groups, classes = np.arange(len(rows)), [members for members in classes if len(members) > 1]
    gaps = [pdist(directions(evenly(members, 30)), "sqeuclidean") / 2 for members in classes[:200]]
    q75, q95 = np.quantile(np.concatenate(gaps or [[0]]), [0.75, 0.95])
    threshold = 1 - max(q75 * min(0.3, (q75 / (q95 or 1)) ** 3.5), 1e-6)
    for members in classes if X.shape[1] > 2 else ():
        for places in np.array_split(members, -(-len(members) // _PIECE)):
            images = directions(places)
            found = copy_groups(images, images @ evenly(images, 8).T, threshold)
            groups[places] = places[np.unique(found, return_index=True)[1]][found]
    return groups
