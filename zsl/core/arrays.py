"""Turn arrays, data frames and tensors into checked NumPy arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

# A block of this many numbers keeps BLAS at full speed and memory independent of the row count.
CHUNK_SIZE = 2**23
# Covariances are dense: 16,384 columns take 2 GB each.
MAX_COLUMNS = 16_384


def is_array(values: Any) -> bool:
    """Say whether ``values`` are bare numbers, which are always taken literally."""
    is_bare = type(values) in (list, tuple) or isinstance(values, np.ndarray)
    if is_bare and not np.ma.is_masked(values):
        return np.asarray(values).dtype.kind in "fiub"
    return hasattr(values, "detach")


def is_complete(values: Any) -> bool:
    """Say whether ``values`` are bare numbers with no gap."""
    return is_array(values) and not np.isnan(as_array(values)).any()


def as_array(values: Any) -> np.ndarray:
    """View ``values`` as an array. A memory map stays mapped."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if "bfloat16" in str(values.dtype):  # NumPy has no such type
            values = values.float()
    # NumPy's own route asks a data frame for the type of every column, which is slow.
    return values.to_numpy() if isinstance(values, pd.DataFrame) else np.asarray(values)


def as_matrix(values: Any, what: str) -> np.ndarray:
    """View ``values`` as a non-empty numeric matrix. `read_block` checks that it is finite."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{what} is a sparse matrix: convert it with .toarray()")
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        row = np.argwhere(np.ma.getmaskarray(values))[0, 0]
        raise ValueError(f"{what}: row {row} has a masked value; fill the gaps, or drop such rows")
    matrix = as_array(values)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"{what} must be a table with rows and columns; got shape {matrix.shape}")
    if matrix.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{what} has {matrix.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    if matrix.dtype.kind in "fiub":
        return matrix
    for name, column in pd.DataFrame(values).items():
        bad = np.flatnonzero(pd.to_numeric(column, errors="coerce").isna() | (matrix.dtype == "D"))
        if bad.size:
            raise ValueError(
                f"{what}: row {bad[0]}, column {name!r} holds {column.iloc[bad[0]]!r}, "
                "which is not a real number"
            )
    return matrix.astype(np.float64)


def evenly(values: np.ndarray, count: int) -> np.ndarray:
    """Keep at most ``count`` of ``values``, at even steps."""
    count = min(count, len(values))
    return values[np.arange(count) * len(values) // max(count, 1)]


def column_names(values: Any) -> list[str] | None:
    """Return a data frame's column names, or None where columns are only numbered in order."""
    if not isinstance(values, pd.DataFrame):
        return None
    if isinstance(values.columns, pd.RangeIndex) and values.columns.is_monotonic_increasing:
        return None
    if not values.columns.is_unique:
        raise ValueError(f"column {values.columns[values.columns.duplicated()][0]!r} appears twice")
    return [str(name) for name in values.columns.tolist()]


def block_length(width: int) -> int:
    """Return how many rows of this width make up a block."""
    return max(1, CHUNK_SIZE // width)


def take(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``X[rows]``, uncopied if the rows follow each other."""
    return X[rows[0] : rows[-1] + 1] if len(rows) and (np.diff(rows) == 1).all() else X[rows]


def read_block(X: np.ndarray, rows: np.ndarray, what: str = "X") -> np.ndarray:
    """Return ``X[rows]`` as finite floats."""
    block = take(X, rows).astype(np.promote_types(X.dtype, np.float32), copy=False)
    with np.errstate(all="ignore"):
        # One product finds a bad cell several times faster than testing each cell.
        if np.isfinite(block @ np.ones(block.shape[1], block.dtype)).all():
            return block
    row, column = np.unravel_index(np.argmax(np.abs(block)), block.shape)
    raise ValueError(
        f"{what}: row {rows[row]}, column {column} holds {block[row, column]}; "
        "every value must be finite and of ordinary size"
    )


def chunks(
    X: np.ndarray, rows: np.ndarray | None = None, what: str = "X"
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield (positions, finite float block) over ``X[rows]``."""
    rows, step = np.arange(len(X)) if rows is None else rows, block_length(X.shape[1])
    for part in (slice(start, start + step) for start in range(0, len(rows), step)):
        yield part, read_block(X, rows[part], what)
