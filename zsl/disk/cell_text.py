"""How text is written into a spreadsheet's cells, and read from them."""

import re

import pandas as pd

# What a spreadsheet would run, perhaps behind apostrophes; a plain signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?$)\s*[=+\-@]")


def as_text(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would take for a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def from_text(cell: str) -> str:
    """Undo `as_text`, and drop stray spaces."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def cell_text(value: object) -> str:
    """Spell a typed cell as its owner sees it: 7, not 7.0."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple | set | frozenset):
        return "; ".join(map(cell_text, value))
    return "" if value is None else str(value)


def csv_text(table: pd.DataFrame, header: bool = True, separator: str = ",") -> str:
    """Spell the columns of ``table`` as CSV in which each text stays one cell, and no formula."""

    def guarded(cell: object) -> object:
        return as_text(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=guarded)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(place, table.iloc[:, place].map(guarded))
    # A cell is quoted for a carriage return only if lines end in one, so they do at first.
    text = table.to_csv(sep=separator, header=header, index=False, lineterminator="\r\n")
    parts = text.split('"')
    parts[::2] = [unquoted.replace("\r\n", "\n") for unquoted in parts[::2]]
    return '"'.join(parts)
