"""Class descriptions as numbers, with their names."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.cells import TableNotice
from zsl.app.files.summaries import refuse_summaries
from zsl.app.tables import gaps
from zsl.app.tables.description import TEXT, Description
from zsl.app.tables.scale import row_factor
from zsl.app.tables.sources import source_names
from zsl.app.tables.traits import levels_in
from zsl.core.arrays import as_array, as_matrix, chunks, column_names
from zsl.core.spelling import listed, positions, suggest
from zsl.disk.cell_text import cell_text


@dataclass(frozen=True)
class Classes:
    """Class descriptions: ``values`` (n_classes, k), with whatever names they came with.

    A gap is NaN until `learnt_from` fills it.
    """

    values: np.ndarray
    index: pd.Index
    columns: list[str] | None
    description: Description = field(default_factory=Description)

    @classmethod
    def of(cls, table: Any, what: str = "prototypes") -> "Classes":
        """Check an array, or a data frame from `tidy`, and give each category a column."""
        description = Description.on(table) or Description()
        if isinstance(table, pd.DataFrame) and (description.kinds or TEXT in table.columns):
            table, description = _one_hot(table.drop(columns=TEXT, errors="ignore"), description)
        if isinstance(table, pd.DataFrame) and len(table) and not table.shape[1]:
            raise ValueError(
                f"{what} has no columns of numbers or categories; `zsl extract CLASSES -o "
                "vectors.csv` makes some from its names or descriptions"
            )
        if isinstance(table, np.ma.MaskedArray):
            table = np.ma.filled(table.astype(float), np.nan)
        elif isinstance(table, pd.DataFrame) and table.to_numpy().dtype.kind == "O":
            with suppress(ValueError, TypeError):  # `as_matrix` names the cell
                table = table.astype(float)  # which turns pandas' own NA into NaN
        values = as_matrix(table, what).astype(np.float64, copy=False)
        for _ in chunks(np.where(np.isnan(values), 0, values), what=what):
            pass
        index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(values))
        if not index.is_unique:
            raise ValueError(f"{what}: class {index[index.duplicated()][0]!r} appears twice")
        classes = cls(values, index, column_names(table), description)
        if description == Description() and (names := classes.names):
            refuse_summaries(what, [names], values, np.array(names))
        return classes

    def learnt_from(self, seen: np.ndarray) -> "Classes":
        """Keep the categories that the ``seen`` rows have, and fill all gaps from those rows."""
        described, values = self.description, self.values
        is_first_reading = described.remarks is None
        if is_first_reading:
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
        learnt = Classes(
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

    @property
    def names(self) -> list[str] | None:
        """Class names, or None where rows are only numbered."""
        if isinstance(self.index, pd.RangeIndex):
            return None
        return [str(name) for name in self.index.tolist()]

    @property
    def sources(self) -> np.ndarray:
        """Number each column by its source: the part of ``source:name`` before the colon."""
        return pd.factorize(np.array(source_names(self._headings())))[0]

    def table(self) -> Any:
        """Return the descriptions as a data frame, or as an array if nothing has a name."""
        if self.columns is None and self.index.equals(pd.RangeIndex(len(self.index))):
            return self.values
        return self.frame(self.index)

    def frame(self, index: pd.Index | None) -> pd.DataFrame:
        """Return the numbers under ``index``, carrying their description unless it is plain."""
        frame = pd.DataFrame(self.values, index, self.columns)
        return frame if self.description.is_plain else self.description.attach(frame)

    def labels_like(self, labels: Any) -> pd.Index:
        """Return the index, or the row numbers if that is what ``labels`` holds."""
        # The index's dtype cannot tell: categories and Python objects may be numbers too.
        by_number = as_array(labels).dtype.kind in "iuf" and not isinstance(self.index[0], Real)
        return pd.RangeIndex(len(self.index)) if by_number else self.index

    def rows_of(self, labels: Any, n_samples: int | None = None) -> np.ndarray:
        """Find each label's row. Whole numbers are row numbers unless the index is numeric."""
        labels = as_array(labels)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.ndim != 1 or n_samples not in (None, len(labels)):
            raise ValueError(
                f"y must hold one label for each of the {n_samples} rows of X; "
                f"got shape {labels.shape}"
            )
        index = self.labels_like(labels)
        rows = index.get_indexer(labels)
        if (rows < 0).any() and labels.dtype.kind in "OUT":
            codes, distinct = pd.factorize(labels.astype(object), use_na_sentinel=False)
            rows = positions(list(map(cell_text, distinct)), list(map(cell_text, index)))[codes]
        if (rows < 0).any():
            label = labels[rows < 0].tolist()[0]
            hint = suggest(label, index) if isinstance(label, str) else f" of {len(index)} rows"
            raise ValueError(f"label {label!r} has no row in the class table{hint}")
        return rows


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


def warn_of_twins(classes: Classes) -> None:
    """Say so if two candidates have the same description."""
    first_rows: dict[bytes, int] = {}
    for row, description in enumerate(row_keys(classes.values)):
        if first_rows.setdefault(description, row) != row:
            names = classes.index[[first_rows[description], row]].tolist()
            warnings.warn(
                f"candidates {names[0]!r} and {names[1]!r} have identical descriptions; "
                "add an attribute that tells them apart",
                stacklevel=3,
            )
            return


def row_keys(values: np.ndarray) -> list[bytes]:
    """Return a hashable form of each row, which survives a trip through float32."""
    return [row.tobytes() for row in values.astype(np.float32) + np.float32(0)]  # -0.0 becomes 0.0
