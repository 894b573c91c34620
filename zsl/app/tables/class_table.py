"""A class table as numbers: categories become columns, and gaps are filled."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from zsl.app.files.cells import TableNotice
from zsl.app.files.headings import option
from zsl.app.files.numbers import GAP_CODES, gap_codes
from zsl.app.files.summaries import refuse_summaries
from zsl.app.tables.gaps import fill_gaps
from zsl.app.tables.notation import levels_in
from zsl.app.tables.reading import Tidy
from zsl.app.tables.scale import refuse_separation
from zsl.app.tables.schema import TEXT, Schema
from zsl.core.arrays import as_matrix
from zsl.core.classes import Classes
from zsl.core.sources import source_names
from zsl.core.spelling import listed


@dataclass(frozen=True)
class ClassTable(Classes):
    """Prototypes with the way that they were read. A gap is NaN until `learnt_from` fills it."""

    schema: Schema = field(default_factory=Schema)

    @classmethod
    def read(cls, tidy: Tidy, what: str = "prototypes", known: Iterable[str] = ()) -> "ClassTable":
        """Check a tidy table, and give each category a column. ``known`` names are no totals."""
        table, schema = tidy
        is_sheet = isinstance(table, pd.DataFrame)
        if is_sheet and (schema.kinds or TEXT in table.columns):
            table, schema = _one_hot(table.drop(columns=TEXT, errors="ignore"), schema)
        if is_sheet and len(table) and not table.shape[1]:
            raise ValueError(
                f"{what} has no columns of numbers or categories; `zsl extract CLASSES -o "
                "vectors.csv` makes some from its names or descriptions"
            )
        if isinstance(table, np.ma.MaskedArray):
            table = np.ma.filled(table.astype(float), np.nan)
        elif is_sheet and table.to_numpy().dtype.kind == "O":
            with suppress(ValueError, TypeError):  # `as_matrix` names the cell
                table = table.astype(float)  # which turns pandas' own NA into NaN
        values = as_matrix(table, what).astype(np.float64, copy=False)
        filled = np.where(np.isnan(values), 0, values)
        checked = Classes.of(
            pd.DataFrame(filled, table.index, table.columns) if is_sheet else filled, what
        )
        if schema == Schema() and (names := checked.names) and {*names} - {*known}:
            refuse_summaries(what, [names], values, np.array(names))
        return cls(values, checked.index, checked.columns, schema)

    @property
    def headings(self) -> np.ndarray:
        return np.array(self.columns or list(map(str, range(self.values.shape[1]))), object)

    def without_codes(self, known: np.ndarray, where: str) -> np.ndarray:
        """Return the values with NaN for -999, and ask about other codes far from the ``known``."""
        values = np.where(np.isin(self.values, GAP_CODES), np.nan, self.values)
        is_asked = ~np.isin(self.headings, self.schema.settled)
        for row, column in np.argwhere(gap_codes(values, known) & is_asked):
            raise ValueError(
                f"{where}: class {str(self.index[row])!r} has {values[row, column]:g} in column "
                f"{self.headings[column]!r}, far from the other values. If it marks a gap, write "
                f"NA; if not, fit with {option(self.headings[column], 'number')}"
            )
        return values

    def learnt_from(self, seen: np.ndarray) -> "ClassTable":
        """Keep the categories that the ``seen`` rows have, and fill all gaps from those rows."""
        schema, columns, values = self.schema, self.headings, self.values
        # An array is taken literally, and a table is questioned only once.
        is_questioned = schema.remarks is None and bool(self.columns or self.names)
        values = self.without_codes(values[seen], "class table") if is_questioned else values.copy()
        remarks = [*self.gap_remark(np.isnan(values))]
        kept = ~np.isin(columns, schema.level_columns()) | (values[seen] > 0).any(axis=0)
        dropped = set(columns[~kept])
        remarks += [f"no known class has: {listed(columns[~kept])}"] if dropped else []
        values[seen] = fill_gaps(values[seen], values[seen], leave_out=True)
        values = fill_gaps(values, values[seen])
        if is_questioned:
            origins = pd.Index(schema.origins(columns[kept]))
            asked = ~origins.duplicated(keep=False) & ~origins.isin(schema.settled)
            traits = values[:, kept][:, asked]
            refuse_separation(traits[seen], np.delete(traits, seen, axis=0), origins[asked])
        levels = {
            name: [level for level in found if f"{name}={level}" not in dropped]
            for name, found in schema.levels.items()
        }
        found = replace(schema, levels=levels, remarks=schema.remarks or remarks)
        learnt = ClassTable(values[:, kept], self.index, self.columns and [*columns[kept]], found)
        is_large = np.abs(values[:, np.ptp(values[seen], axis=0) == 0]) > np.abs(values[seen]).max()
        notices = found.notices() + (learnt._constant_line(seen) if is_large.any() else [])
        if notices and schema.remarks is None:
            warnings.warn(f"class table: {'. '.join(notices)}", TableNotice, stacklevel=4)
        return learnt

    def gap_remark(self, is_gap: np.ndarray) -> Iterator[str]:
        """Say how many cells are missing, and in which columns."""
        if is_gap.any():
            origins = self.schema.origins(self.headings)
            by_trait = dict(zip(origins, is_gap.sum(axis=0).tolist(), strict=True))
            total, size = sum(by_trait.values()), len(by_trait) * len(is_gap)
            worst = (f"{name} {n}" for name, n in Counter(by_trait).most_common() if n)
            yield (
                f"missing: {total:,} of {size:,} cells ({total / size:.0%}), filled in from the "
                f"known classes: {listed(worst)}"
            )

    def _constant_line(self, seen: np.ndarray) -> list[str]:
        names = self.headings[np.ptp(self.values[seen], axis=0) == 0]
        return [f"the same for all known classes, so of no use: {listed(names)}"][: len(names)]

    def lines(self, seen: np.ndarray) -> list[str]:
        """Say how the table was read, given the rows of the known classes."""
        sources = Counter(source_names(self.columns or []))
        joined = (f"{name or 'other columns'} ({width})" for name, width in sources.items())
        return [
            *self.schema.lines(self.headings),
            *([f"sources: {listed(joined)}"] if len(sources) > 1 else []),
            *self._constant_line(seen),
        ]


def _one_hot(table: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, Schema]:
    """Replace each column of categories by columns ``heading=level``, with NaN for a gap."""
    raw = [name for name in table.columns if schema.kinds.get(name) == "category"]
    if not raw:
        return table, schema
    parts, levels = {}, dict(schema.levels)
    for name, column in table.items():
        if name not in raw:
            parts[name] = column.to_numpy()
            continue
        cells = [levels_in(cell) for cell in column]
        levels[name] = sorted({level for cell in cells for level in cell})
        for level in levels[name]:
            parts[f"{name}={level}"] = np.array([level in c if c else np.nan for c in cells], float)
    return pd.DataFrame(parts, table.index), replace(schema, levels=levels)
