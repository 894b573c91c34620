"""What a method learns from: preprocessed training data, computed on demand."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from zsl.core.arrays import chunks
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import ReducedGram, solve_once
from zsl.core.preprocess import RECIPES, FeatureMap, PrototypeMap
from zsl.core.sums import ClassRows, ClassSums
from zsl.settings import check_settings

T = TypeVar("T")


class Training:
    """The training set after preprocessing. Seen classes are numbered from 0.

    Each quantity is computed when first asked for and shared by all fits of a search, so treat
    it as read-only. Only ``X`` holds the features in memory.

    Attributes
    ----------
    y : ndarray of shape (n_samples,)
        Each image's class number.
    counts : ndarray of shape (n_seen,)
        The number of images in each class.
    prototypes : ndarray of shape (n_seen, k)
        The seen classes' prototypes.
    sources : ndarray of shape (k,)
        The semantic source of each column, numbered from 0.
    """

    def __init__(
        self, data: LabelledFeatures, recipe: str | None, unit_columns: bool = False
    ) -> None:
        if len(data.seen) < 2:
            raise ValueError(f"fitting needs images of at least 2 classes; got {len(data.seen)}")
        self.data = data
        self.y = np.searchsorted(data.seen, data.y[data.rows])
        self.counts = np.bincount(self.y)
        self.sources = data.classes.sources
        self.prototypes = data.classes.values[data.seen]
        if not np.ptp(self.prototypes, axis=0).any():
            raise ValueError("every training class has the same description")
        self.feature_map: FeatureMap | None = None
        self.prototype_map: PrototypeMap | None = None
        self._shared: dict[Any, Any] = {}
        self._step, self._unit_columns = data.first_step(recipe), unit_columns
        if recipe is not None:
            self.feature_map = FeatureMap.learn(
                RECIPES[recipe], self._step, self._raw_sums, unit_columns
            )
            self.prototype_map = PrototypeMap.learn(RECIPES[recipe], self.prototypes, self.sources)
            self.prototypes = self.prototype_map(self.prototypes)

    @cached_property
    def _raw_sums(self) -> ClassSums | ClassRows:
        return self.data.sums(self._step)

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the given rows of the raw images, preprocessed like the training set."""
        for _, block in chunks(self.data.X, rows):
            yield block if self.feature_map is None else self.feature_map(block)

    @cached_property
    def X(self) -> np.ndarray:
        """All features (n_samples, d), as float32."""
        return np.concatenate(list(self.blocks(self.data.rows)), dtype=np.float32)

    @cached_property
    def means(self) -> np.ndarray:
        """Class means (n_seen, d)."""
        if self.feature_map is None:
            return self._raw_sums.means
        return self.feature_map.linear(self._raw_sums.means - self.feature_map.mean)

    @cached_property
    def variance(self) -> float:
        """Mean squared distance of an image from the overall mean."""
        if self.feature_map is None:
            return self._raw_sums.squares.sum() / len(self.y)
        return len(self.feature_map.mean) if self._unit_columns else 1

    @cached_property
    def noise(self) -> float:
        """Expected squared distance of a further image from its class's true mean."""
        centred = self.means - np.average(self.means, axis=0, weights=self.counts)
        within = len(self.y) * self.variance - self.counts @ np.sum(centred**2, axis=1)
        # The means and the whitening were fitted to these images, which hides some of their spread.
        fitted = len(self.counts) + (self.feature_map.freedom if self.feature_map else 0)
        # One imagined image gives a figure even where each class has only one.
        return float(max(within, 0) + 0.5 * self.variance) / (max(len(self.y) - fitted, 0) + 1)

    @cached_property
    def gram(self) -> np.ndarray:
        """X'X (d, d)."""
        sums = self._raw_sums
        if self.feature_map is not None:
            return self.feature_map.scatter(sums.scatter)
        return sums.scatter + np.outer(len(self.y) * sums.mean, sums.mean)

    @cached_property
    def reduced_gram(self) -> ReducedGram:
        """X'X, decomposed for cheap shifted solves."""
        return ReducedGram.of(self.gram, diagonalise=len(self.y) <= len(self.gram))

    def ridge_solve(self, rows: np.ndarray, ridge: float) -> np.ndarray:
        """Return ``rows @ inv(X'X + ridge I)``, through `reduced_gram` if a search has made it."""
        if "reduced_gram" not in vars(self) and ridge > 1e-10 * np.trace(self.gram):
            return solve_once(self.gram, ridge, rows)
        gram = self.reduced_gram
        return gram.unrotate(gram.solve(np.full(len(rows), ridge), gram.rotate(rows)))

    def shared(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return ``function(self, *arguments)``, computed once for all fits on this set."""
        if (function, arguments) not in self._shared:
            self._shared[function, arguments] = function(self, *arguments)
        return self._shared[function, arguments]


def prepare(model: Any, data: LabelledFeatures) -> Training:
    """Check a model's settings, and preprocess ``data`` as they ask."""
    check_settings(model, model.get_params(deep=False))
    model.check_size(len(data.seen), data.X.shape[1])
    preprocessing = model.preprocessing
    return Training(data, preprocessing.recipe(model.preprocess), preprocessing.unit_columns)
