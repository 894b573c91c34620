"""Sufficient statistics of labelled images."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class ClassMeans:
    """Each class's number of images, ``counts`` (n_classes,), and their ``sums`` (n_classes, d)."""

    counts: np.ndarray
    sums: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.sums.sum(axis=0) / self.counts.sum()

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.counts[:, None]

    @property
    def between(self) -> np.ndarray:
        """Rows (n_classes, d) whose Gram matrix is the scatter between classes."""
        return np.sqrt(self.counts)[:, None] * (self.means - self.mean)


@dataclass(frozen=True)
class ClassSums(ClassMeans):
    """All that a closed form needs of the images. Shards combine by `merge`.

    ``scatter`` (d, d) is taken about the overall mean, so that features far from zero lose no
    digits.
    """

    scatter: np.ndarray

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], n_classes: int) -> "ClassSums":
        """Accumulate (features, class numbers) blocks, in float64: float32 sums ruin the solve."""
        return cls.merge(cls._of_block(*block, n_classes) for block in blocks)

    @classmethod
    def _of_block(cls, X: np.ndarray, y: np.ndarray, n_classes: int) -> "ClassSums":
        X = X.astype(np.float64, order="C")
        sums = _sum_by_class(X, y, n_classes)
        X -= sums.sum(axis=0) / len(X)
        return cls(np.bincount(y, minlength=n_classes), sums, X.T @ X)

    @classmethod
    def merge(cls, shards: Iterable["ClassSums"]) -> "ClassSums":
        """Pool shards one at a time, changing none of them."""
        shards = iter(shards)
        first = next(shards)
        counts, sums, scatter = first.counts, first.sums, first.scatter
        sizes, means = [counts.sum()], [first.mean]
        for shard in shards:
            scatter = np.add(scatter, shard.scatter, out=scatter if len(sizes) > 1 else None)
            counts, sums = counts + shard.counts, sums + shard.sums
            sizes.append(shard.counts.sum())
            means.append(shard.mean)
        if len(sizes) == 1:
            return first
        gaps = np.sqrt(sizes)[:, None] * (np.array(means) - sums.sum(axis=0) / counts.sum())
        scatter += gaps.T @ gaps
        return cls(counts, sums, scatter)

    def placed(self, positions: np.ndarray, n_classes: int) -> "ClassSums":
        """Renumber these classes to ``positions`` among ``n_classes``. The others are empty."""
        counts, sums = np.zeros(n_classes, int), np.zeros((n_classes, self.sums.shape[1]))
        counts[positions], sums[positions] = self.counts, self.sums
        return ClassSums(counts, sums, self.scatter)

    @property
    def squares(self) -> np.ndarray:
        """The diagonal (d,) of ``scatter``."""
        return np.diag(self.scatter)

    @property
    def within(self) -> np.ndarray:
        """Scatter (d, d) of the images about their own class means."""
        return self.scatter - self.between.T @ self.between


@dataclass(frozen=True)
class ClassRows(ClassMeans):
    """Stands in for `ClassSums` where images are far fewer than features, in (n, d) memory.

    ``deviations`` holds each image less its class's mean.
    """

    deviations: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, n_classes: int) -> "ClassRows":
        """Summarise features (n, d) with their class numbers."""
        counts, sums = np.bincount(y, minlength=n_classes), _sum_by_class(X, y, n_classes)
        means = (sums / counts[:, None]).astype(X.dtype)
        return cls(counts, sums, (X - means[y]).astype(np.float32, copy=False))

    @cached_property
    def squares(self) -> np.ndarray:
        """The diagonal (d,) of ``scatter``."""
        within = np.einsum("ij,ij->j", self.deviations, self.deviations, dtype=np.float64)
        return within + np.sum(self.between**2, axis=0)

    @property
    def scatter(self) -> np.ndarray:
        """Scatter (d, d) about the overall mean, for the methods that need it."""
        rows = np.vstack([self.deviations, self.between])
        return rows.T @ rows


def _sum_by_class(X: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    return sparse.csc_array((np.ones(len(y)), y, np.arange(len(y) + 1)), (n_classes, len(y))) @ X
