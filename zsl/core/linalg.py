"""Distances, kernels, and the decomposition that the closed forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

# Eigenvalues below this share of the largest are rounding error in a float64 Gram matrix.
RANK_CUTOFF = 1e-13
# The limit can be process-wide, and only the thread that set it can lift it. So one thread at a
# time sets it, and the others leave it alone.
_limiting = Lock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """Return how many threads linear algebra may use just now."""
    return min((pool["num_threads"] for pool in _blas().info()), default=1)


@contextmanager
def one_thread(if_small: bool = True) -> Iterator[None]:
    """Run BLAS on one thread inside this block, unless ``if_small`` is False.

    NumPy and SciPy each bring a BLAS whose idle threads spin for a while, so calling one and then
    the other can triple the time of a small step.
    """
    if not (if_small and blas_threads() > 1 and _limiting.acquire(blocking=False)):
        yield
        return
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _limiting.release()


def checked(routine: Any, *arguments: Any, **options: Any) -> list[Any]:
    """Call a LAPACK routine, and return its results without the status, which must be 0."""
    *results, info = routine(*arguments, **options)
    if info:
        raise FloatingPointError(
            f"LAPACK's {routine.__name__.split()[-1]} failed with info={info}: the matrix is too "
            "near singular. Raise the method's penalty, or use preprocess='auto'"
        )
    return results


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to unit length. Zero rows stay zero."""
    return matrix / row_lengths(matrix)[:, None]


def row_lengths(matrix: np.ndarray) -> np.ndarray:
    """Return each row's length, with 1 for a zero row so that it can divide."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return np.where(lengths > 0, lengths, 1)


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return (len(first), len(second)) squared Euclidean distances."""
    distances = (-2 * first) @ second.T if len(first) < len(second) else first @ (-2 * second.T)
    distances += np.einsum("ij,ij->i", first, first)[:, None]
    distances += np.einsum("ij,ij->i", second, second)
    return np.maximum(distances, 0, out=distances)


def rbf_kernel(first: np.ndarray, second: np.ndarray, gamma: float) -> np.ndarray:
    """Return exp(-gamma ||a - b||^2) for each pair of rows."""
    return np.exp(-gamma * squared_distances(first, second))


def range_of(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the non-zero eigenvalues (r,) and their vectors (n, r) of a Gram matrix."""
    values, vectors = np.linalg.eigh(gram)
    null = np.searchsorted(values, RANK_CUTOFF * values.max(initial=0), side="right")
    return values[null:], vectors[:, null:]


@dataclass(frozen=True)
class ReducedGram:
    """A Gram matrix G = H T H' with T tridiagonal, so that (shift + G) inverts in O(d).

    Reducing to a tridiagonal T costs a third of an eigendecomposition. A diagonal T is worth its
    price over a long search, and needed where G is singular: H then spans only G's range, which
    gives minimum-norm solutions. With neither ``vectors`` nor ``reflectors``, H is the identity.
    """

    diagonal: np.ndarray
    off_diagonal: np.ndarray | None = None
    vectors: np.ndarray | None = None
    reflectors: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, gram: np.ndarray, diagonalise: bool = False, ridge: float = 0) -> "ReducedGram":
        """Reduce ``gram``. If every shift will be at least ``ridge``, it may well be singular."""
        size = len(gram)
        if not diagonalise and size > 2:
            with one_thread(size < 1500):
                packed, diagonal, off, scales = checked(
                    lapack.dsytrd, gram.T, lower=1, lwork=64 * size
                )
            upper_bound = diagonal.max() + 2 * np.abs(off).max()
            # A ridge well above the rounding error makes the null space harmless.
            singular = lapack.dpttrf(diagonal + ridge / 1000 - RANK_CUTOFF * upper_bound, off)[-1]
            if not singular:
                # The reflectors start one row down; shifting the buffer by one saves a copy.
                shifted = packed.ravel("F")[1 : 1 - size].reshape((size, size - 1), order="F")
                return cls(diagonal, np.append(off, 0), reflectors=(shifted, scales))
        values, vectors = range_of(gram)
        return cls(values, vectors=vectors)

    def rotate(self, rows: np.ndarray) -> np.ndarray:
        """Return ``rows @ H``."""
        if self.vectors is not None:
            return rows @ self.vectors.astype(rows.dtype, copy=False)
        return self._reflect(rows, "T")

    def unrotate(self, rows: np.ndarray) -> np.ndarray:
        """Return ``rows @ H.T``."""
        return self._reflect(rows, "N") if self.vectors is None else rows @ self.vectors.T

    def _reflect(self, rows: np.ndarray, transpose: str) -> np.ndarray:
        if self.reflectors is None or not len(rows):
            return rows
        ormqr = lapack.sormqr if rows.dtype == np.float32 else lapack.dormqr
        workspace = 64 * (len(rows) + 65)
        with one_thread(rows.size < 2**20):
            tail = checked(ormqr, "L", transpose, *self.reflectors, rows[:, 1:].T, workspace)[0]
        return np.hstack([rows[:, :1], tail.T])

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Return ``rows @ T``."""
        product = rows * self.diagonal
        if self.off_diagonal is not None:
            product[:, 1:] += rows[:, :-1] * self.off_diagonal[:-1]
            product[:, :-1] += rows[:, 1:] * self.off_diagonal[:-1]
        return product

    def solve(self, shifts: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Multiply row i by the inverse of (shifts[i] I + T)."""
        diagonals = shifts[:, None] + self.diagonal
        if self.off_diagonal is None or not len(rows):
            return np.divide(rows, diagonals, out=diagonals)
        # The zero that ends `off_diagonal` uncouples the rows, so one call solves them all.
        off = np.tile(self.off_diagonal, len(rows))[:-1]
        solved = checked(
            lapack.dptsv, diagonals.ravel(), off, rows.ravel(), overwrite_d=1, overwrite_e=1
        )
        return solved[2].reshape(rows.shape)


def solve_once(gram: np.ndarray, ridge: float, rows: np.ndarray) -> np.ndarray:
    """Return ``rows @ inv(gram + ridge I)`` by Cholesky: a quarter of the cost of reducing."""
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    with one_thread(len(gram) <= 2048):
        return checked(lapack.dposv, shifted.T, rows.T, lower=1, overwrite_a=1)[1].T


def solve_sylvester(A: np.ndarray, weight: float, gram: ReducedGram, C: np.ndarray) -> np.ndarray:
    """Return the minimum-norm Q with A Q + weight Q T = C, for A = YY' and C a multiple of YX'H.

    Such a C vanishes on A's null space, so Q is zero there.
    """
    values, vectors = range_of(A)
    return (vectors / weight) @ gram.solve(values / weight, vectors.T @ C)
