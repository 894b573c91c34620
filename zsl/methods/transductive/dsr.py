"""DSR: Ye and Guo, "Zero-Shot Classification with Discriminative Semantic Representation
Learning". The equations are a reconstruction from the paper's abstract."""

from functools import partial
from typing import Annotated

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.scoring import similarity
from zsl.core.training import Training
from zsl.methods.comparators.solvers import cross_entropy, descend, largest_eigenvalue
from zsl.settings import Count, NonNegative, Positive

Spread = Annotated[float, "a number from 0 to 0.99", lambda value: 0 <= value <= 0.99]
# The maximum over rival classes is smoothed into a log-sum-exp at this temperature.
SOFTNESS = 0.25


def propagate(
    scores: np.ndarray, codes: np.ndarray, n_neighbours: int, spread: float
) -> np.ndarray:
    """Return (1 - spread) (I - spread G)^-1 scores, for the codes' normalised neighbour graph G."""
    if len(codes) < 2 or not spread:
        return scores
    graph = kneighbors_graph(unit_rows(codes), min(n_neighbours, len(codes) - 1), mode="distance")
    # The cap leaves even a far outlier some weight, so that no degree is zero.
    graph.data = np.exp(-np.minimum(graph.data**2 / (np.mean(graph.data**2) or 1), 30))
    graph = graph.maximum(graph.T)
    scaling = sparse.diags(np.ravel(graph.sum(axis=1)) ** -0.5)
    graph, spreading = (spread * scaling @ graph @ scaling).astype(scores.dtype), scores
    for _ in range(int(np.log(1e-4) / np.log(spread)) + 1):
        spreading = graph @ spreading + (1 - spread) * scores
    return spreading


class DSR(ZeroShotEstimator):
    """Transductive: factorise the labelled images and the batch alike, then spread the labels.

    Each image has a code z with one entry for each attribute. The codes and components B minimise

    ||X - ZB||^2 + penalty N ||B||^2 + ridge ||Z||^2 + sparsity ||Z - floor||_1 + alignment L,

    with Z at least ``floor``, each attribute's lowest value among the seen classes. L sums, over
    the N labelled images, a smoothed max over c of [c != y] + ||z - a_y||^2 - ||z - a_c||^2.
    B may be negative, because features may be. The labelled images' codes stay as `fit` left them.
    An image's scores depend on the rest of the batch, which holds at most 50,000 rows.

    Parameters
    ----------
    alignment, penalty, ridge, sparsity : float
        Weights of the terms above.
    spread : float
        How much of a score comes from an image's neighbours.
    n_neighbours : int
        The number of those neighbours.
    n_rounds, n_steps : int
        Rounds over Z and B, in ``fit`` and for a batch, and gradient steps on Z in each.

    Attributes
    ----------
    components_ : ndarray of shape (k, d)
        B, from the labelled images alone.
    floor_ : ndarray of shape (k,)
        The lower bound on Z.
    code_gram_, code_sums_ : ndarray
        The labelled images' Z'Z with the penalty added, and their Z'X.
    """

    alignment: NonNegative = 0.1
    penalty: Positive = 0.01
    ridge: Positive = 0.3
    sparsity: NonNegative = 1e-4
    spread: Spread = 0.7
    n_neighbours: Count = 10
    n_rounds: Count = 2
    n_steps: Count = 8

    search_space = {"ridge": (0.1, 0.3)}
    scores_by = "score_batch"
    fast_paths = FastPaths()

    def learn(self, train: Training) -> None:
        A = train.prototypes.astype(np.float32)
        self.floor_, self.transductive_, codes = A.min(axis=0), True, A[train.y]
        shrinkage = np.float32(self.penalty * len(codes)) * np.eye(len(self.floor_), dtype="f")
        for _ in range(self.n_rounds):
            components = _solve(codes.T @ codes + shrinkage, codes.T @ train.X)
            codes = self.code(train.X, components, codes, (A, train.y))
        self.code_gram_, self.code_sums_ = codes.T @ codes + shrinkage, codes.T @ train.X
        self.components_ = _solve(self.code_gram_, self.code_sums_)

    def code(
        self,
        X: np.ndarray,
        components: np.ndarray,
        start: np.ndarray | None = None,
        labelled: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """Lower the objective over Z. ``labelled`` holds the seen prototypes and the labels."""
        gram = components @ components.T + self.ridge * np.eye(len(components), dtype="f")
        cross, curvature = X @ components.T - self.sparsity / 2, largest_eigenvalue(gram)
        project = partial(np.maximum, self.floor_)
        start = project(_solve(gram, cross.T).T) if start is None else start
        if labelled is None:
            return descend(lambda Z: Z @ gram - cross, curvature, project, start, self.n_steps)
        A, y = labelled
        squares = np.sum(A * A, axis=1)
        margins = (y[:, None] != np.arange(len(A))) - squares

        def gradient(Z: np.ndarray) -> np.ndarray:
            slopes = cross_entropy((2 * Z @ A.T + margins) / SOFTNESS, y)[1]
            return Z @ gram - cross + self.alignment * slopes @ A

        curvature += 2 * self.alignment * float(squares.max()) / SOFTNESS
        return descend(gradient, curvature, project, start, self.n_steps)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        """Code each image alone, on the components of the labelled images."""
        return self.code(X, self.components_)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes

    def score_batch(self, X: np.ndarray, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Score preprocessed images together. Seen candidates are treated like new ones."""
        codes = self.map_images(X)
        for _ in range(self.n_rounds):
            components = _solve(self.code_gram_ + codes.T @ codes, self.code_sums_ + codes.T @ X)
            codes = self.code(X, components, codes)
        scores = similarity(codes, prototypes, self.metric)
        return propagate(scores, codes, self.n_neighbours, self.spread)


def _solve(gram: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return inv(gram) columns. With so many columns, one product is faster than a solve."""
    return np.linalg.inv(gram.astype(float)).astype(columns.dtype) @ columns
