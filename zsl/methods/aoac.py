"""AOAC: Wang, Wu, Gao, Zhou and Jing, "Learning Autoencoder of Attribute Constraint for
Zero-Shot Classification".

Matrices here keep the paper's orientation: X is (d, n), and S and Y are (k, n). None is ever
formed. Q and Y stay in the span of the seen prototypes, so their k rows shrink to r <= n_seen, and
features are rotated into the basis of `ReducedGram`.
"""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths, SharedBasis
from zsl.core.linalg import ReducedGram, range_of, solve_sylvester
from zsl.core.threads import one_thread
from zsl.core.training import Training
from zsl.settings import Count, NonNegative, Positive


class Moments(NamedTuple):
    """The sums that Algorithm 1 needs: ``span`` (k, r), SS' (r, r), SX' (r, d) and XX'."""

    span: np.ndarray
    ss: np.ndarray
    sx: np.ndarray
    xx: ReducedGram


def moments(train: Training) -> Moments:
    """Reduce a training set to its `Moments`."""
    weighted = np.sqrt(train.counts)[:, None] * train.prototypes
    if len(weighted) < weighted.shape[1]:
        values, vectors = range_of(weighted @ weighted.T)
        span = np.linalg.qr(weighted.T @ vectors)[0]
    else:
        values, span = range_of(weighted.T @ weighted)
    sx = (train.counts[:, None] * (train.prototypes @ span)).T @ train.means
    return Moments(span, np.diag(values), train.reduced_gram.rotate(sx), train.reduced_gram)


def first_projection(sums: Moments, lambda1: float) -> np.ndarray:
    """Solve Eq. (12) at Y = S, where A is already diagonal. This is SAE."""
    return sums.xx.solve(np.diag(sums.ss) / lambda1, (1 + 1 / lambda1) * sums.sx)


class Virtual(NamedTuple):
    """Y = encoder X + mix S, known by YY' (r, r) and YX' (r, d)."""

    encoder: np.ndarray
    mix: np.ndarray
    yy: np.ndarray
    yx: np.ndarray


def update_virtual(
    sums: Moments, Q: np.ndarray, lambda1: float, lambda2: float, exact: bool
) -> Virtual:
    """Solve (QQ' + (l1 + l2) I) Y = (1 + l1) QX + l2 S, or Eq. (6), which puts I for QQ'."""
    identity = np.eye(len(Q))
    if exact:
        inverse = np.linalg.inv(Q @ Q.T + (lambda1 + lambda2) * identity)
        encoder, mix = (1 + lambda1) * inverse @ Q, lambda2 * inverse
        from_prototypes = mix @ sums.sx
    else:
        share = lambda2 / (1 + lambda1 + lambda2)
        encoder, mix, from_prototypes = (1 - share) * Q, share * identity, share * sums.sx
    yx = sums.xx.times(encoder)
    yx += from_prototypes
    from_prototypes += yx
    half = encoder @ from_prototypes.T
    return Virtual(encoder, mix, (half + half.T) / 2 + (mix * np.diag(sums.ss)) @ mix.T, yx)


def iterate(sums: Moments, lambda1: float, lambda2: float, exact: bool) -> Iterator[np.ndarray]:
    """Yield Algorithm 1's Q (r, d) after each of its updates, without end."""
    Q = first_projection(sums, lambda1)
    while True:
        yield Q
        Y = update_virtual(sums, Q, lambda1, lambda2, exact)
        Q = solve_sylvester(Y.yy, lambda1, sums.xx, Y.yx)
        Q *= 1 + lambda1


def objective(sums: Moments, Q: np.ndarray, Y: Virtual, lambda1: float, lambda2: float) -> float:
    """Evaluate Eq. (3) by expanding each squared norm into traces."""
    qxy, yy = np.vdot(Q, Y.yx), np.trace(Y.yy)
    ys = np.vdot(Y.encoder, sums.sx) + np.vdot(Y.mix, sums.ss)
    reconstruction = sums.xx.diagonal.sum() - 2 * qxy + np.vdot(Q @ Q.T, Y.yy)
    encoding = np.vdot(Q, sums.xx.times(Q)) - 2 * qxy + yy
    return float(reconstruction + lambda1 * encoding + lambda2 * (yy - 2 * ys + np.trace(sums.ss)))


def squared_spectral_norm(matrix: np.ndarray) -> float:
    """Return the left side of Eq. (14) for a change in Q."""
    return float(np.linalg.eigvalsh(matrix @ matrix.T)[-1])


def learn_runs(train: Training, runs: list[list["AOAC"]]) -> Iterator["AOAC"]:
    """Iterate once for each run, as far as its largest ``max_iter``."""
    sums = train.shared(moments)
    for run in runs:
        path = list(max(run, key=lambda model: model.max_iter)._projections(sums))
        for model in run:
            model._keep(sums, path[: model.max_iter][-1])
            yield model


class AOAC(ZeroShotEstimator):
    """Minimise ||X - Q'Y||^2 + lambda1 ||QX - Y||^2 + lambda2 ||Y - S||^2 over Q and Y in turn.

    S holds each image's class prototype and Y its "virtual" attributes. Classes are matched by
    cosine in feature space, as Q' times their prototype (Eq. 15).

    Parameters
    ----------
    lambda1, lambda2 : float
        Weights of the encoding error, and of Y's distance from the prototypes.
    max_iter : int
        The most updates of Q. One gives SAE.
    tol : float
        The paper's alpha. Stop once Q's change has a squared spectral norm this small.
    y_update : {"paper", "exact"}
        Update Y by Eq. (6), or by the minimiser of Eq. (4).

    Attributes
    ----------
    projection_ : ndarray of shape (k, d)
        Q, acting on preprocessed data.
    n_iter_ : int
        The updates of Q that were made.
    objective_ : ndarray
        Eq. (3) after each round of both updates.

    Examples
    --------
    >>> import zsl
    >>> model = zsl.evaluate(zsl.AOAC(max_iter=3), zsl.load_dataset("glyphs")).model
    >>> model.n_iter_
    3
    """

    lambda1: Positive = 1.0
    lambda2: NonNegative = 10.0
    max_iter: Count = 5
    tol: NonNegative = 0.0
    y_update: Literal["paper", "exact"] = "paper"

    search_space: ClassVar[Grid] = {
        # The smallest values are for raw features, which are far longer than their prototypes.
        "lambda1": (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0),
        "lambda2": (1.0, 10.0, 100.0),
        "max_iter": (1, 2, 3, 5),
    }
    search_folds = Folds(4)
    fast_paths = FastPaths(SharedBasis(diagonal=True), Checkpoints("max_iter", learn_runs))

    def learn(self, train: Training) -> None:
        sums, history = train.shared(moments), []
        weights = self.lambda1, self.lambda2
        with one_thread(sums.sx.size < 2**20):
            for Q in self._projections(sums):
                Y = update_virtual(sums, Q, *weights, self.y_update == "exact")
                history.append(objective(sums, Q, Y, *weights))
        self._keep(sums, Q)
        self.objective_, self.n_iter_ = np.array(history), len(history)

    def _projections(self, sums: Moments) -> Iterator[np.ndarray]:
        previous = None
        updates = iterate(sums, self.lambda1, self.lambda2, self.y_update == "exact")
        for Q in islice(updates, self.max_iter):
            yield Q
            if (
                self.tol
                and previous is not None
                and squared_spectral_norm(Q - previous) <= self.tol
            ):
                return
            previous = Q

    def _keep(self, sums: Moments, Q: np.ndarray) -> None:
        self.span_, self.coefficients_ = sums.span, sums.xx.unrotate(Q)

    @property
    def projection_(self) -> np.ndarray:
        return self.span_ @ self.coefficients_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return prototypes @ self.span_ @ self.coefficients_
