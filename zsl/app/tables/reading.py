"""Read a class table as people keep it, and work out its `Description`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.arrays import read_npy
from zsl.app.files.cells import Sheet
from zsl.app.files.headings import Roles, assign, check_named
from zsl.app.files.summaries import refuse_summaries
from zsl.app.tables import naming
from zsl.app.tables.columns import could_be_codes, could_be_more, read_columns
from zsl.app.tables.description import TEXT, Description
from zsl.core.arrays import as_array
from zsl.core.spelling import key, respell
from zsl.disk.cell_text import cell_text

# The names of the rows of a .npy file.
_NUMBERED_FROM = {0: "row numbers from 0", 1: "row numbers from 1"}


def read_classes(
    table: str | PathLike | pd.DataFrame, columns: Roles | None = None
) -> pd.DataFrame:
    """Read a class table as `fit` would, to look at it or to correct how it is read.

    ``fit``, `zsl.tune`, ``predict`` and `zsl.Dataset` also take a path or a raw sheet directly.

    Parameters
    ----------
    table : path or DataFrame
        A row for each class. Traits may be numbers, ranges, percentages, yes/no or categories.
    columns : dict, optional
        Gives headings, or patterns such as ``"code*"``, the role ``"name"``, ``"ignore"``,
        ``"number"`` or ``"category"``.

    Returns
    -------
    DataFrame
        Indexed by class name. Categories stay text, other traits become numbers, and gaps NaN.

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> sheet = pd.DataFrame({"Bird": ["jay", "wren"], "Length": ["32-36", "10"], "Nest": [1, 2]})
    >>> zsl.read_classes(sheet, {"Nest": "category"}).to_dict("index")
    {'jay': {'Length': 34.0, 'Nest': '1'}, 'wren': {'Length': 10.0, 'Nest': '2'}}
    """
    if not isinstance(table, pd.DataFrame) and Path(table).suffix.lower() == ".npy":
        return tidy(table)
    sheet = Sheet.of(table, "the class table")
    check_named(columns, sheet.headings)
    return tidy_sheet(sheet, columns, is_file=not isinstance(table, pd.DataFrame))


def tidy(table: Any, labels: Any = None) -> Any:
    """Do `read_classes`, with ``labels`` to help find the names. Plain numbers pass unchanged."""
    is_file = isinstance(table, str | PathLike)
    if not is_file and not isinstance(table, pd.DataFrame):
        return table
    numbered = labels is not None and as_array(labels).dtype.kind in "iuf"
    if (carried := Description.on(table)) and _is_tidy(table, carried):
        if numbered and carried.remarks is None and carried.name_column is not None:
            return replace(carried, numbered=True).attach(
                table.set_axis(naming.as_numbers(table.index))
            )
        return table
    if not is_file and _is_plain(table):
        return table
    names = [] if labels is None else list(map(cell_text, pd.unique(as_array(labels).ravel())))
    if is_file and Path(table).suffix.lower() == ".npy":
        return _read_matrix(Path(table), _first_number(Path(table), names, numbered), numbered)
    return tidy_sheet(Sheet.of(table, "prototypes"), None, is_file, names, numbered)


def tidy_like(table: Any, fitted: Description, columns: list[str] | None, seen: list[str]) -> Any:
    """Read candidates as the table that had these ``columns`` of numbers was read at `fit`."""
    is_file = isinstance(table, str | PathLike)
    if is_file and Path(table).suffix.lower() == ".npy":
        first = int(fitted.name_column == _NUMBERED_FROM[1])
        return _read_matrix(Path(table), first, fitted.numbered)
    if not is_file:
        if not isinstance(table, pd.DataFrame):
            return table
        if fitted.numbered and not isinstance(table.index, pd.RangeIndex):
            table = table.set_axis(naming.as_numbers(table.index))
        if _is_numeric(table):
            headings = set(map(str, table.columns.tolist()))
            if headings == set(columns or ()) or headings >= {*fitted.level_columns()} > set():
                return table
            if columns is None and _is_plain(table):
                return table
    sheet, traits = Sheet.of(table, "candidates"), fitted.traits(columns or [])
    spelt = respell(sheet.headings, [*traits, *fitted.ignored, fitted.name_column or ""])
    if len(set(spelt)) == len(spelt):
        sheet = replace(sheet, cells=sheet.cells.set_axis(pd.Index(spelt, object), axis=1))
    naming.refuse_transposed(sheet, seen, traits)
    roles = {name: "category" if name in fitted.levels else "number" for name in traits}
    roles |= dict.fromkeys(fitted.ignored, "ignore")
    if fitted.name_column and fitted.name_column in sheet.headings:
        roles[fitted.name_column] = "name"
    elif is_file or fitted.name_column:  # the names may now be in a column that was ignored
        roles = {name: role for name, role in roles.items() if role != "ignore" or name in traits}
    return tidy_sheet(sheet, roles, is_file, (), fitted.numbered, fitted)


def tidy_sheet(
    sheet: Sheet,
    columns: Roles | None,
    is_file: bool,
    labels: Sequence[str] = (),
    numbered: bool = False,
    fitted: Description | None = None,
) -> pd.DataFrame:
    """Find the names, the units and each column's kind, and attach that `Description`."""
    roles = assign(columns, sheet.headings)
    naming.refuse_transposed(sheet, labels, ())
    heading = naming.find_name_column(sheet, roles, labels, is_file)

    def names() -> list[str]:
        return list(map(str, sheet.cells.index)) if heading is None else sheet.text(heading)

    units = {}
    if naming.is_units_row(sheet, names()[0]):
        stated = {h: sheet.text(h)[0].strip("()[]").lower() for h in sheet.untyped()}
        units, sheet = {h: unit for h, unit in stated.items() if unit}, sheet.without_first_row()
    values, description = read_columns(sheet, heading, roles, units, fitted)
    amounts = [column for column in values.values() if column.dtype.kind == "f"]
    matrix = np.array(amounts).reshape(len(amounts), len(sheet.rows)).T
    refuse_summaries(sheet.where, [names()], matrix, sheet.rows)
    index = sheet.cells.index if heading is None else naming.class_index(sheet, heading, numbered)
    numbered = heading is not None and index.dtype.kind == "i"
    description = replace(description, name_column=heading, numbered=numbered)
    return description.attach(pd.DataFrame(values, index))


def is_numbers(table: Any) -> bool:
    """Say whether a table is ready for a method: all numbers, all traits, and with no gap."""
    if isinstance(table, str | PathLike) or np.ma.isMaskedArray(table):
        return False
    if isinstance(table, pd.DataFrame):
        carried = Description.on(table)
        if not (_is_plain(table, codes=False) if carried is None else carried.remarks is not None):
            return False
    values = as_array(table)
    if values.dtype.kind not in "fi":
        return values.dtype.kind != "O" or not pd.isna(values).any()
    return bool(values.size) and bool(values.min() > -99)  # false for NaN too


def _is_numeric(table: pd.DataFrame) -> bool:
    is_uniform = table.to_numpy().dtype.kind in "fiub"  # much the quicker test
    return is_uniform or all(dtype.kind in "fiub" for dtype in table.dtypes)


def _is_tidy(table: pd.DataFrame, description: Description) -> bool:
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    return all(name == TEXT or description.kinds.get(name) == "category" for name in texts)


def _is_plain(table: pd.DataFrame, codes: bool = True) -> bool:
    """Say whether a data frame holds only numbers, none of which could be anything but traits."""
    if table.empty or not _is_numeric(table):
        return not len(table)
    if isinstance(table.columns, pd.RangeIndex):
        return True
    headings = list(map(str, table.columns.tolist()))
    if any(map(could_be_more, headings)):
        return False
    return not (codes and could_be_codes(table.to_numpy(float, na_value=np.nan)).any())


def _first_number(path: Path, labels: list[str], numbered: bool) -> int:
    """Tell from the labels whether the rows of a matrix count from 0 or from 1."""
    keys = set(map(key, labels))
    if numbered or not keys or "0" in keys:
        return 0
    if str(len(read_npy(path))) in keys:
        return 1
    raise ValueError(
        f"{path} has no class names, and the labels do not show whether its rows count from 0 or "
        "from 1: give a table whose first column names the classes"
    )


def _read_matrix(path: Path, first: int, numbered: bool) -> pd.DataFrame:
    matrix = np.array(read_npy(path))
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise ValueError(f"{path} must hold a matrix of numbers, with a row for each class")
    names = pd.Index([n + first if numbered else str(n + first) for n in range(len(matrix))])
    return Description(_NUMBERED_FROM[first], numbered).attach(pd.DataFrame(matrix, names))
