"""Turn arrays, data frames and tensors into checked NumPy arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from zsl.core.spelling import respell, suggest

# A block of this many numbers keeps BLAS at full speed and memory independent of the row count.
CHUNK_SIZE = 2**23
# Covariances are dense: 16,384 columns take 2 GB each.
MAX_COLUMNS = 16_384


def as_array(values: Any) -> np.ndarray:
    """View ``values`` as an array. A memory map stays mapped."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if "bfloat16" in str(values.dtype):  # NumPy has no such type
            values = values.float()
    # NumPy's own route asks a data frame for the type of every column, which is slow.
    return values.to_numpy() if isinstance(values, pd.DataFrame) else np.asarray(values)


def as_matrix(values: Any, what: str) -> np.ndarray:
    """View ``values`` as a non-empty numeric matrix. `chunks` checks that it is finite."""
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


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """Copy out some rows: of a data frame as a data frame, and of anything else as an array."""
    return values.iloc[rows] if isinstance(values, pd.DataFrame) else as_array(values)[rows]


def column_names(values: Any) -> list[str] | None:
    """Return a data frame's column names, or None where columns are only numbered in order."""
    if not isinstance(values, pd.DataFrame):
        return None
    if isinstance(values.columns, pd.RangeIndex) and values.columns.is_monotonic_increasing:
        return None
    if not values.columns.is_unique:
        raise ValueError(f"column {values.columns[values.columns.duplicated()][0]!r} appears twice")
    return [str(name) for name in values.columns.tolist()]


def column_order(
    names: list[str] | None, width: int, fitted: list[str] | None, fitted_width: int, what: str
) -> list[int] | slice:
    """Find the fitted columns among the given ones: by name where both sides have names."""
    if names is None or fitted is None or names == fitted:
        if width != fitted_width:
            raise ValueError(f"{what} has {width} columns; the model was fitted on {fitted_width}")
        if fitted is None and names is not None and _is_shuffled_numbering(names):
            raise ValueError(
                f"{what} numbers its columns out of order, and the model knows them only by "
                "position: put them in the order that it was fitted on, without these numbers"
            )
        return slice(None)
    spelt = respell(names, fitted)
    names = spelt if len(set(spelt)) == len(spelt) else names
    position = {name: index for index, name in enumerate(names)}
    extra = sorted(position.keys() - set(fitted))
    for name in fitted:
        if name not in position:
            raise ValueError(f"{what} lacks the model's column {name!r}{suggest(name, extra)}")
    if extra:
        raise ValueError(f"{what} has a column {extra[0]!r} that the model was not fitted on")
    return [position[name] for name in fitted]


def _is_shuffled_numbering(names: list[str]) -> bool:
    numbers = list(map(str, range(len(names))))
    return names != numbers and set(names) == set(numbers)


def chunks(
    X: np.ndarray, rows: np.ndarray | None = None, width: int = 0, what: str = "X"
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield (positions, finite float block) over ``X[rows]``.

    ``width`` is the widest row that the caller will derive from a block.
    """
    n_rows = len(X) if rows is None else len(rows)
    step = max(1, CHUNK_SIZE // max(X.shape[1], width))
    for start in range(0, n_rows, step):
        part = slice(start, min(start + step, n_rows))
        block = X[part] if rows is None else X[rows[part]]
        block = block.astype(np.promote_types(block.dtype, np.float32), copy=False)
        with np.errstate(all="ignore"):
            # One product finds a bad cell several times faster than testing each cell.
            suspect = not np.isfinite(block @ np.ones(block.shape[1], block.dtype)).all()
        if suspect:
            row, column = np.unravel_index(np.argmax(np.abs(block)), block.shape)
            number = start + row if rows is None else rows[start + row]
            raise ValueError(
                f"{what}: row {number}, column {column} holds {block[row, column]}; "
                "every value must be finite and of ordinary size"
            )
        yield part, block
