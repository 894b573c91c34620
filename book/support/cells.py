"""Find the numbers in the cells of a printed table."""

import re
from decimal import Decimal

import pandas as pd

_NUMBER = r"[+-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]?\d+)?|[+-]?inf"
# A number, alone or as `spread` and `Interval.text` write it.
_CELL = re.compile(
    rf"(?P<value>{_NUMBER})"
    rf"(?: \N{{PLUS-MINUS SIGN}} (?P<sd>{_NUMBER})| \[(?P<low>{_NUMBER}), (?P<high>{_NUMBER})\])?"
)


def has_row_names(frame: pd.DataFrame) -> bool:
    """Say whether a table's index is worth showing."""
    return not isinstance(frame.index, pd.RangeIndex)


def is_number(cell: str) -> bool:
    """Say whether a cell holds a number, alone or with its deviation or interval."""
    return bool(_CELL.fullmatch(cell))


def numbers_apart(frame: pd.DataFrame) -> pd.DataFrame:
    """Flatten a printed table for download: one row of headings, and one number in each cell.

    ``1.7 [0.3, 3.0]`` under ``gain`` becomes the columns ``gain``, ``gain low`` and ``gain high``.
    """
    columns = []
    for head, cells in frame.items():
        name = " / ".join(filter(None, map(str, head))) if isinstance(head, tuple) else str(head)
        texts = ["" if pd.isna(cell) else str(cell) for cell in cells]
        if not all(map(is_number, filter(None, texts))):
            columns.append(cells.rename(name))
            continue
        found = [_CELL.fullmatch(text) for text in texts]
        for part in _CELL.groupindex:
            numbers = [Decimal(m[part].replace(",", "")) if m and m[part] else None for m in found]
            if part == "value" or any(number is not None for number in numbers):
                heading = name if part == "value" else f"{name} {part}"
                columns.append(pd.Series(numbers, frame.index, name=heading))
    return pd.concat(columns, axis=1) if columns else frame
