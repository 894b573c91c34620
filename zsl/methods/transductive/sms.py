"""SMS: Guo, Ding, Jin and Wang, "Transductive Zero-Shot Recognition via Shared Model Space
Learning". The equations are a reconstruction from the paper's outline."""

import numpy as np
from scipy.linalg import cho_solve, lapack

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import FastPaths
from zsl.core.linalg import checked, solve_once
from zsl.core.training import Training
from zsl.settings import Count, NonNegative, Positive


class SMS(ZeroShotEstimator):
    """Transductive: fit ESZSL to the training images and to the batch that it is asked to score.

    With A the prototypes of the seen classes and the candidates, it minimises

    ||XVA' - Y||^2 + alpha ||X_u V A' - Y_u||^2 + ESZSL's penalties

    in turn over V and over the one-hot labels Y_u of the batch X_u, starting from ESZSL's labels.
    An image's scores x'Va depend on the rest of the batch, which holds at most 50,000 rows.

    Parameters
    ----------
    alpha : float
        The weight of an unlabelled image, where a labelled one has 1.
    gamma, lambda1 : float
        As in ESZSL.
    max_iter : int
        The most rounds. It stops once no label changes.

    Attributes
    ----------
    gram_, sums_ : ndarray
        X'X, (d, d), and Y'X, (n_seen, d).
    anchors_ : ndarray of shape (n_seen, k)
        The seen prototypes.
    """

    alpha: NonNegative = 0.3
    gamma: Positive = 3.0
    lambda1: Positive = 3.0
    max_iter: Count = 10

    metric = "dot"
    search_space = {"gamma": (1.0, 10.0)}
    scores_by = "score_batch"
    fast_paths = FastPaths()

    def learn(self, train: Training) -> None:
        self.gram_, self.sums_ = train.gram, train.counts[:, None] * train.means
        self.anchors_, self.transductive_ = train.prototypes, True

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        """Return the classifiers that the labelled images alone give: ESZSL's."""
        sums = self._mixing(prototypes, self.anchors_) @ self.sums_
        return solve_once(self.gram_, self.gamma, sums)

    def score_batch(self, X: np.ndarray, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Score preprocessed images together. ``matches`` numbers the seen candidates, else -1."""
        new, n_seen = matches < 0, len(self.anchors_)
        mixing = self._mixing(prototypes, np.vstack([self.anchors_, prototypes[new]]))
        labelled = mixing[:, :n_seen] @ self.sums_
        from_batch = self.alpha * mixing[:, np.where(new, n_seen + new.cumsum() - 1, matches)]
        gram = self.gram_ + self.alpha * (X.T @ X) + self.gamma * np.eye(X.shape[1])
        [factor] = checked(lapack.dpotrf, gram.T, lower=1, overwrite_a=1)
        scores = X @ self.map_classes(prototypes).T.astype(X.dtype)
        for _ in range(self.max_iter):
            labels = scores.argmax(axis=1)
            members = (labels == np.arange(len(prototypes))[:, None]).astype(X.dtype)
            sums = labelled + from_batch @ (members @ X)
            scores = X @ cho_solve((factor, True), sums.T, check_finite=False).astype(X.dtype)
            if np.array_equal(labels, scores.argmax(axis=1)):
                break
        return scores

    def _mixing(self, prototypes: np.ndarray, A: np.ndarray) -> np.ndarray:
        """Return a A' (AA' + lambda1 I)^-1 for each prototype a: its ridge regression on A."""
        return np.linalg.solve(A @ A.T + self.lambda1 * np.eye(len(A)), A @ prototypes.T).T
