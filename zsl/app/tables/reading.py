"""Read a class table as people keep it, and work out its `Schema`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.files.array_files import read_npy
from zsl.app.files.cells import Sheet
from zsl.app.files.headings import NAMES, Roles, assign, is_special
from zsl.app.files.numbers import refuse_summaries
from zsl.app.files.rows import as_utf8
from zsl.app.tables import naming
from zsl.app.tables.columns import read_columns
from zsl.app.tables.schema import Schema
from zsl.core.arrays import as_array
from zsl.core.classes import FittedClasses
from zsl.core.spelling import key, positions, respell, suggest
from zsl.disk.cell_text import cell_text

# The names of the rows of a .npy file.
_NUMBERED_FROM = {0: "row numbers from 0", 1: "row numbers from 1"}
# What parts the columns of a table. A comma and a space may be in a name, as in "Crow, hooded".
_COLUMNS = re.compile(r"\S *[\t;|]\s*\S|,\S|(,| [-+\d.e]+) +[-+.]?\d")


class Tidy(NamedTuple):
    """A class table whose traits are numbers or categories, and how it was read."""

    table: Any
    schema: Schema = Schema()


def read_classes(
    table: str | PathLike | pd.DataFrame, columns: Roles | None = None, encoding: str | None = None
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
    encoding : str, optional
        Of a text file that is not in Unicode, such as ``"cp1251"``.

    Returns
    -------
    DataFrame
        Indexed by class name. Categories stay text, other traits become numbers, and gaps NaN.
        The types ``category`` and ``Float64`` tell ``fit`` that a column's role is settled.

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> sheet = pd.DataFrame({"Bird": ["jay", "wren"], "Length": ["32-36", "10"], "Nest": [1, 2]})
    >>> zsl.read_classes(sheet, {"Nest": "category"}).to_dict("index")
    {'jay': {'Length': 34.0, 'Nest': '1'}, 'wren': {'Length': 10.0, 'Nest': '2'}}
    """
    frame, found = read_table(table, (), columns, encoding)
    categories = {name: "category" for name, kind in found.kinds.items() if kind == "category"}
    return frame.astype(categories | dict.fromkeys(found.settled, "Float64"))


def read_table(
    table: Any,
    labels: Sequence[str],
    columns: Roles | None = None,
    encoding: str | None = None,
    numbered: bool = False,
    others: Sequence[str] | None = (),
) -> Tidy:
    """Read a path or a data frame. ``columns`` may also name the ``others``, or any if None."""
    if _is_matrix_file(table):
        return _read_matrix(table, _first_number(table, labels, numbered), numbered)
    sheet = _class_sheet(table, "the class table", encoding)
    headings = [*(others or ()), *sheet.headings]
    for name, role in (columns or {}).items():
        if others is not None and not assign({name: role}, headings):
            raise ValueError(f"there is no column {name!r}{suggest(name, headings)}")
    return _tidy_sheet(sheet, columns, labels, numbered)


def tidy(table: Any, labels: Any = None) -> Tidy:
    """Do `read_table` on any form of class table, of which plain numbers pass unchanged."""
    if isinstance(table, Tidy):
        return table
    if is_bare(table):
        return Tidy(table if isinstance(table, pd.DataFrame) else pd.DataFrame(index=[*table]))
    if not isinstance(table, pd.DataFrame | str | PathLike):
        return Tidy(table)
    labels = as_array([""] if labels is None else labels).ravel()
    numbered, names = labels.dtype.kind in "iuf", [*filter(None, map(cell_text, pd.unique(labels)))]
    if isinstance(table, pd.DataFrame) and numbered and table.index.name == "class":
        index = naming.as_numbers(table.index)  # as `read_classes` gives them
        table, found = tidy(table.set_axis(index))
        return Tidy(table, replace(found, numbered=index.dtype.kind == "i"))
    is_plain = isinstance(table, pd.DataFrame) and _is_plain(table)
    if is_plain and (numbered or {*names}.isdisjoint(pd.DataFrame(table))):  # else, transposed
        return Tidy(table)
    return read_table(table, names, numbered=numbered)


def tidy_like(table: Any, fitted: Schema, classes: FittedClasses, encoding: str | None) -> Tidy:
    """Read candidates as the table of these ``classes`` was read at `fit`."""
    is_file, columns = isinstance(table, str | PathLike), classes.columns
    seen = [classes.names[row] for row in classes.seen] if classes.names else []
    if _is_matrix_file(table):
        return _read_matrix(table, int(fitted.name_column == _NUMBERED_FROM[1]), fitted.numbered)
    if isinstance(table, pd.DataFrame):
        if fitted.numbered and not isinstance(table.index, pd.RangeIndex):
            table = table.set_axis(naming.as_numbers(table.index))
        headings = set(map(str, table.columns.tolist()))
        has_levels = headings >= {*fitted.level_columns()} > set()
        is_expanded = has_levels or headings == {*(columns or ())}
        if (is_expanded and is_numeric(table)) or (columns is None and _is_plain(table)):
            return Tidy(table)
    elif not is_file:
        return Tidy(table)
    sheet, traits = _class_sheet(table, "candidates", encoding), fitted.traits(columns or [])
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
    labels = seen if fitted.name_column is None else ()
    return _tidy_sheet(sheet, roles, labels, fitted.numbered, fitted, classes.names or ())


def _class_sheet(table: Any, what: str, encoding: str | None) -> Sheet:
    """Do `Sheet.of`, except that a .txt file of names alone, one a line, needs no header."""
    if isinstance(table, pd.DataFrame) or (path := Path(table)).suffix.lower() != ".txt":
        return Sheet.of(table, what, encoding)
    text = as_utf8(path, encoding).decode()
    lines = pd.Series(text.splitlines(), dtype=object).str.strip().loc[lambda line: line != ""]
    first = key("".join(lines.iloc[:1]))
    if len(lines) < 2 or _COLUMNS.search(text) or first.rpartition(",")[0] in NAMES:
        return Sheet.of(table, what, encoding)
    names = lines.iloc[int(first in NAMES or first.endswith(("name", "names"))) :]
    return Sheet(str(path), pd.DataFrame({"class": names.tolist()}), names.index.to_numpy() + 1)


def _tidy_sheet(
    sheet: Sheet,
    columns: Roles | None,
    labels: Sequence[str],
    numbered: bool,
    fitted: Schema | None = None,
    fitted_names: Sequence[str] = (),
) -> Tidy:
    """Find the names, the units and each column's kind."""
    settled = {"category": "category", "Float64": "number"}
    typed = () if sheet.is_file else zip(sheet.headings, map(str, sheet.cells.dtypes), strict=True)
    roles = {h: settled[t] for h, t in typed if t in settled and not is_special(h)}
    roles |= assign(columns, sheet.headings)
    naming.refuse_transposed(sheet, labels, ())
    heading = naming.find_name_column(sheet, roles, labels)
    sheet, units = naming.split_units(sheet, heading)
    names = list(map(str, sheet.cells.index)) if heading is None else sheet.text(heading)
    is_new = pd.Series(positions(names, [*labels, *fitted_names]) < 0, names)
    values, schema = read_columns(sheet, roles, Schema(heading, units=units), fitted, is_new)
    amounts = [column for column in values.values() if column.dtype.kind == "f"]
    matrix = np.array(amounts).reshape(len(amounts), len(sheet.rows)).T
    refuse_summaries(sheet.where, [names], matrix, sheet.rows)
    index = sheet.cells.index if heading is None else naming.class_index(sheet, heading, numbered)
    numbered = heading is not None and index.dtype.kind == "i"
    schema = replace(schema, name_column=heading, numbered=numbered)
    return Tidy(pd.DataFrame(values, index), schema)


def is_bare(table: Any) -> bool:
    """Say whether a table only lists names: as a list, or as the index of an empty data frame."""
    if isinstance(table, pd.DataFrame):
        return not table.shape[1]
    is_list = isinstance(table, list | tuple) or getattr(table, "ndim", None) == 1
    return is_list and len(table) > 0 and all(isinstance(name, str) for name in table)


def is_numeric(table: pd.DataFrame) -> bool:
    """Say whether every column of a data frame is stored as numbers."""
    is_uniform = table.to_numpy().dtype.kind in "fiub"  # much the quicker test
    return is_uniform or all(dtype.kind in "fiub" for dtype in table.dtypes)


def _is_matrix_file(table: Any) -> bool:
    return isinstance(table, str | PathLike) and Path(table).suffix.lower() == ".npy"


def _is_plain(table: pd.DataFrame) -> bool:
    """Say whether a data frame is a bare matrix, or what reading makes: floats with no gap."""
    if table.empty or not is_numeric(table):
        return not len(table)
    is_read = Schema().fits(table) and not any(map(is_special, map(str, table.columns)))
    return is_read or isinstance(table.columns, pd.RangeIndex)


def _first_number(path: Path, labels: Sequence[str], numbered: bool) -> int:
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


def _read_matrix(path: Path, first: int, numbered: bool) -> Tidy:
    matrix = np.array(read_npy(path))
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiub":
        raise ValueError(f"{path} must hold a matrix of numbers, with a row for each class")
    names = pd.Index([n + first if numbered else str(n + first) for n in range(len(matrix))])
    return Tidy(pd.DataFrame(matrix, names), Schema(_NUMBERED_FROM[first], numbered))
