"""Numbers with their uncertainty as a table's cells, and such a table as CSV."""

import re

import pandas as pd

from zsl.disk.cell_text import as_text

_NUMBER = r"[+-]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[+-]?\d+)?|[+-]?inf"
# A number, alone or as `spread` and `Interval.text` write it.
_CELL = re.compile(
    rf"(?P<value>{_NUMBER})"
    rf"(?: \N{{PLUS-MINUS SIGN}} (?P<sd>{_NUMBER})| \[(?P<low>{_NUMBER}), (?P<high>{_NUMBER})\])?"
)


def spread(values: pd.Series, digits: int = 1) -> str:
    """Write a mean, with the standard deviation if there are several seeds."""
    mean = f"{values.mean():.{digits}f}"
    return mean if len(values) == 1 else f"{mean} \N{PLUS-MINUS SIGN} {values.std():.{digits}f}"


def has_row_names(frame: pd.DataFrame) -> bool:
    """Say whether a table's index is worth showing."""
    return not isinstance(frame.index, pd.RangeIndex)


def is_number(cell: str) -> bool:
    """Say whether a cell holds a number, alone or with its deviation or interval."""
    return bool(_CELL.fullmatch(cell))


def numbers_apart(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a printed table one row of headings, and each number in its cells a column.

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
            numbers = [((m and m[part]) or "").replace(",", "").lstrip("+") for m in found]
            if part == "value" or any(numbers):
                heading = name if part == "value" else f"{name} {part}"
                columns.append(pd.Series(numbers, frame.index, name=heading))
    return pd.concat(columns, axis=1) if columns else frame


def to_csv(frame: pd.DataFrame) -> str:
    """Write a table in which no text runs as a spreadsheet's formula."""
    safe = frame.map(_no_formula).rename(columns=_no_formula)
    if has_row_names(frame):
        safe = safe.rename(index=_no_formula).rename_axis(index=_no_formula)
    return safe.to_csv(index=has_row_names(frame), lineterminator="\n")


def _no_formula(value: object) -> object:
    return as_text(value) if isinstance(value, str) and not is_number(value) else value
