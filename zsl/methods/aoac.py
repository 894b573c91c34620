"""AOAC: Wang, Wu, Gao, Zhou and Jing, "Learning Autoencoder of Attribute Constraint for
Zero-Shot Classification".

As in the paper, images are columns. X (d, n) holds their features, S (k, n) their classes'
prototypes (the paper's Z) and Y (k, n) their virtual attributes. Q (k, d) encodes, and Q' decodes.
Every equation needs only products such as YX', so no matrix with n columns is formed.

Unlike the paper, we whiten the features unless ``preprocess=None``, and `zsl.tune` chooses the
weights on held-out classes.
"""

from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.fast_paths import Checkpoints, FastPaths, SharedBasis
from zsl.core.linalg import ReducedGram, one_thread, range_of, solve_sylvester
from zsl.core.training import Training
from zsl.settings import Count, NonNegative, Positive


class Moments(NamedTuple):
    """The data, in bases that make SS' diagonal and XX' tridiagonal or diagonal."""

    span: np.ndarray  # (k, r): the basis of the seen prototypes' span, which Q and Y never leave
    ss: np.ndarray  # SS' (r, r)
    sx: np.ndarray  # SX' (r, d)
    xx: ReducedGram  # XX', with its basis


class Virtual(NamedTuple):
    """The virtual attributes, Y = EX + MS."""

    E: np.ndarray
    M: np.ndarray
    yy: np.ndarray  # YY' (r, r)
    yx: np.ndarray  # YX' (r, d)


def objective(data: Moments, Q: np.ndarray, Y: Virtual, lambda1: float, lambda2: float) -> float:
    """Eq. (3): ||X - Q'Y||^2 + lambda1 ||QX - Y||^2 + lambda2 ||Y - S||^2, expanded in traces."""
    qxy, yy = np.vdot(Q, Y.yx), np.trace(Y.yy)
    ys = np.vdot(Y.E, data.sx) + np.vdot(Y.M, data.ss)
    reconstruction = data.xx.diagonal.sum() - 2 * qxy + np.vdot(Q @ Q.T, Y.yy)
    encoding = np.vdot(Q, data.xx.times(Q)) - 2 * qxy + yy
    return float(reconstruction + lambda1 * encoding + lambda2 * (yy - 2 * ys + np.trace(data.ss)))


def update_virtual(
    data: Moments, Q: np.ndarray, lambda1: float, lambda2: float, exact: bool
) -> Virtual:
    """Eq. (6): Y = ((1 + lambda1) QX + lambda2 S) / (1 + lambda1 + lambda2).

    That assumes QQ' = I. The ``exact`` minimiser of Eq. (4) inverts QQ' + (lambda1 + lambda2) I.
    """
    identity = np.eye(len(Q))
    if exact:
        inverse = np.linalg.inv(Q @ Q.T + (lambda1 + lambda2) * identity)
        E, M = (1 + lambda1) * inverse @ Q, lambda2 * inverse
        msx = M @ data.sx
    else:
        share = lambda2 / (1 + lambda1 + lambda2)
        E, M, msx = (1 - share) * Q, share * identity, share * data.sx
    yx = data.xx.times(E) + msx  # YX' = EXX' + MSX'
    # YY' = EXX'E' + EXS'M' + MSX'E' + MSS'M'. The first three are the symmetric part of `cross`.
    cross = E @ (msx + yx).T
    return Virtual(E, M, (cross + cross.T) / 2 + (M * np.diag(data.ss)) @ M.T, yx)


def update_projection(data: Moments, Y: Virtual, lambda1: float) -> np.ndarray:
    """Eqs. (10) to (13): solve YY'Q + lambda1 QXX' = (1 + lambda1) YX' for Q."""
    return (1 + lambda1) * solve_sylvester(Y.yy, lambda1, data.xx, Y.yx)


def first_projection(data: Moments, lambda1: float) -> np.ndarray:
    """Eq. (10) at Y = S, where SS' is diagonal: each row of Q is a ridge regression."""
    return data.xx.solve(np.diag(data.ss) / lambda1, (1 + 1 / lambda1) * data.sx)


def has_converged(Q: np.ndarray, previous: np.ndarray, tol: float) -> bool:
    """Eq. (14): ||Q_k - Q_(k-1)||^2 <= alpha, in the spectral norm. A ``tol`` of 0 never stops."""
    return tol > 0 and np.linalg.eigvalsh((Q - previous) @ (Q - previous).T)[-1] <= tol


def algorithm_1(data: Moments, model: "AOAC") -> Iterator[np.ndarray]:
    """Start from Y = S, and update Q and Y in turn with the model's settings. Yield each Q."""
    Q = first_projection(data, model.lambda1)
    yield Q
    for _ in range(model.max_iter - 1):
        Y = update_virtual(data, Q, model.lambda1, model.lambda2, model.y_update == "exact")
        previous, Q = Q, update_projection(data, Y, model.lambda1)
        yield Q
        if has_converged(Q, previous, model.tol):
            return


def moments(train: Training) -> Moments:
    """Reduce a training set to its `Moments`."""
    weighted = np.sqrt(train.counts)[:, None] * train.prototypes  # SS' = weighted' weighted
    if len(weighted) < weighted.shape[1]:
        values, vectors = range_of(weighted @ weighted.T)
        span = np.linalg.qr(weighted.T @ vectors)[0]
    else:
        values, span = range_of(weighted.T @ weighted)
    sx = (train.counts[:, None] * (train.prototypes @ span)).T @ train.means
    return Moments(span, np.diag(values), train.reduced_gram.rotate(sx), train.reduced_gram)


class AOAC(ZeroShotEstimator):
    """Minimise ||X - Q'Y||^2 + lambda1 ||QX - Y||^2 + lambda2 ||Y - S||^2 over Q and Y in turn.

    S holds each image's class prototype and Y its "virtual" attributes. Classes are matched by
    cosine in feature space, as Q' times their prototype (Eq. 15).

    Parameters
    ----------
    lambda1, lambda2 : float
        Weights of the encoding error, and of Y's distance from the prototypes.
    max_iter : int
        The most updates of Q. One gives the semantic autoencoder (SAE) of Kodirov et al.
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

    def learn(self, train: Training) -> None:
        data, history = train.shared(moments), []
        with one_thread(data.sx.size < 2**20):
            for Q in algorithm_1(data, self):
                Y = update_virtual(data, Q, self.lambda1, self.lambda2, self.y_update == "exact")
                history.append(objective(data, Q, Y, self.lambda1, self.lambda2))
        self.span_, self.coefficients_ = data.span, data.xx.unrotate(Q)  # Q is their product
        self.objective_, self.n_iter_ = np.array(history), len(history)

    @property
    def projection_(self) -> np.ndarray:
        return self.span_ @ self.coefficients_

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        """Eq. (15): decode each prototype p as Q'p. An image goes to the nearest, by cosine."""
        return prototypes @ self.span_ @ self.coefficients_


def learn_runs(train: Training, runs: list[list[AOAC]]) -> Iterator[AOAC]:
    """For a search: models that differ only in ``max_iter`` share one run of Algorithm 1."""
    data = train.shared(moments)
    for run in runs:
        path = list(algorithm_1(data, max(run, key=lambda model: model.max_iter)))
        for model in run:
            Q = path[: model.max_iter][-1]
            model.span_, model.coefficients_ = data.span, data.xx.unrotate(Q)
            yield model


AOAC.fast_paths = FastPaths(SharedBasis(diagonal=True), Checkpoints("max_iter", learn_runs))
