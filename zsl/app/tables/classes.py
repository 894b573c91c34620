"""A class table as numbers: categories become columns, and gaps are filled."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from zsl.app.files.cells import TableNotice
from zsl.app.files.summaries import refuse_summaries
from zsl.app.tables import gaps
from zsl.app.tables.description import TEXT, Description
from zsl.app.tables.reading import Tidy
from zsl.app.tables.scale import row_factor
from zsl.app.tables.traits import levels_in
from zsl.core.arrays import as_matrix
from zsl.core.classes import Classes
from zsl.core.sources import source_names
from zsl.core.spelling import listed


@dataclass(frozen=True)
class ClassTable(Classes):
    """Prototypes with the way that they were read. A gap is NaN until `learnt_from` fills it."""

    description: Description = field(default_factory=Description)

    @classmethod
    def read(cls, tidy: Tidy, what: str = "prototypes") -> "ClassTable":
        """Check a tidy table, and give each category a column."""
        table, description = tidy
        is_sheet = isinstance(table, pd.DataFrame)
        if is_sheet and (description.kinds or TEXT in table.columns):
            table, description = _one_hot(table.drop(columns=TEXT, errors="ignore"), description)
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
        if description == Description() and (names := checked.names):
            refuse_summaries(what, [names], values, np.array(names))
        return cls(values, checked.index, checked.columns, description)

    def learnt_from(self, seen: np.ndarray) -> "ClassTable":
        """Keep the categories that the ``seen`` rows have, and fill all gaps from those rows."""
        described, values = self.description, self.values
        is_first_reading = described.remarks is None
        if is_first_reading and (self.columns or self.names):  # an array is taken literally
            values = gaps.without_codes(values, gaps.without_codes(values[seen]))
        columns, n_gaps = np.array(self._headings(), object), np.isnan(values)
        is_level = np.isin(columns, described.level_columns())
        unknown = is_level & ~(values[seen] > 0).any(axis=0)
        if n_gaps.any():
            values = values.copy()
            values[seen] = gaps.fill_known(values[seen])
            values = gaps.fill_new(values, values[seen])
        dropped = set(columns[unknown])
        levels = {
            name: [level for level in found if f"{name}={level}" not in dropped]
            for name, found in described.levels.items()
        }
        remarks = described.remarks
        if remarks is None:
            remarks = [*self.gap_remark(n_gaps)]
            remarks += [f"no known class has: {listed(columns[unknown])}"] if dropped else []
        learnt = ClassTable(
            values[:, ~unknown] if dropped else values,
            self.index,
            columns[~unknown].tolist() if dropped else self.columns,
            replace(described, levels=levels, remarks=remarks),
        )
        if is_first_reading:
            learnt._refuse_two_scales(seen)
            learnt._announce(seen)
        return learnt

    def _headings(self) -> list[str]:
        return self.columns or list(map(str, range(self.values.shape[1])))

    def gap_remark(self, is_gap: np.ndarray) -> Iterator[str]:
        """Say how many cells are missing, and in which columns."""
        if is_gap.any():
            origins = [self.description.traits([name])[0] for name in self._headings()]
            by_trait = dict(zip(origins, is_gap.sum(axis=0).tolist(), strict=True))
            total, size = sum(by_trait.values()), len(by_trait) * len(is_gap)
            worst = (f"{name} {n}" for name, n in Counter(by_trait).most_common() if n)
            yield (
                f"missing: {total:,} of {size:,} cells ({total / size:.0%}), filled in from the "
                f"known classes: {listed(worst)}"
            )

    def _refuse_two_scales(self, seen: np.ndarray) -> None:
        """Refuse new classes in fractions below known ones in percentages, or the reverse."""
        new, known = np.delete(self.values, seen, axis=0), self.values[seen]
        if len(new) and min(new.max(), known.max()) <= 1 < max(new.max(), known.max()) <= 100:
            factor = row_factor(new, known, ~self._constant(seen))
            if factor is not None and not 1 / 30 < factor < 30:
                raise ValueError(
                    f"the class table mixes two scales: the new classes' values are {factor:.2g} "
                    "times the known ones'. Use percentages or fractions throughout"
                )

    def _announce(self, seen: np.ndarray) -> None:
        """Warn of what was left out or filled in, and of large values that can teach nothing."""
        notices = self.description.notices()
        if (np.abs(self.values[:, self._constant(seen)]) > np.abs(self.values[seen]).max()).any():
            notices += self._constant_line(seen)
        if notices:
            warnings.warn(f"class table: {'. '.join(notices)}", TableNotice, stacklevel=5)

    def _constant(self, seen: np.ndarray) -> np.ndarray:
        return np.ptp(self.values[seen], axis=0) == 0

    def _constant_line(self, seen: np.ndarray) -> list[str]:
        names = np.array(self._headings(), object)[self._constant(seen)]
        return [f"the same for all known classes, so of no use: {listed(names)}"][: len(names)]

    def lines(self, seen: np.ndarray) -> list[str]:
        """Say how the table was read, given the rows of the known classes."""
        sources = Counter(source_names(self.columns or []))
        joined = (f"{name or 'other columns'} ({width})" for name, width in sources.items())
        return [
            *self.description.lines(self._headings()),
            *([f"sources: {listed(joined)}"] if len(sources) > 1 else []),
            *self._constant_line(seen),
        ]


def _one_hot(table: pd.DataFrame, description: Description) -> tuple[pd.DataFrame, Description]:
    """Replace each column of categories by columns ``heading=level``, with NaN for a gap."""
    raw = [name for name in table.columns if description.kinds.get(name) == "category"]
    if not raw:
        return table, description
    parts, levels = {}, dict(description.levels)
    for name, column in table.items():
        if name not in raw:
            parts[name] = column.to_numpy()
            continue
        cells = [levels_in(cell) for cell in column]
        levels[name] = sorted({level for cell in cells for level in cell})
        for level in levels[name]:
            parts[f"{name}={level}"] = np.array([level in c if c else np.nan for c in cells], float)
    return pd.DataFrame(parts, table.index), replace(description, levels=levels)
