"""A class table as numbers: categories become columns, gaps are filled, and scales are checked."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from zsl.app.files.cells import TableNotice
from zsl.app.files.headings import option
from zsl.app.files.numbers import GAP_CODES, gap_codes, refuse_summaries
from zsl.app.tables.notation import levels_in
from zsl.app.tables.reading import Tidy
from zsl.app.tables.schema import TEXT, Schema
from zsl.core.arrays import as_matrix
from zsl.core.classes import Classes, source_names
from zsl.core.spelling import listed, warn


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
        filled = pd.DataFrame(filled, table.index, table.columns) if is_sheet else filled
        checked = Classes.of(filled, what)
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
            _refuse_separation(traits[seen], np.delete(traits, seen, axis=0), origins[asked])
        levels = {
            name: [level for level in found if f"{name}={level}" not in dropped]
            for name, found in schema.levels.items()
        }
        found = replace(schema, levels=levels, remarks=schema.remarks or remarks)
        learnt = ClassTable(values[:, kept], self.index, self.columns and [*columns[kept]], found)
        is_large = np.abs(values[:, np.ptp(values[seen], axis=0) == 0]) > np.abs(values[seen]).max()
        notices = found.notices() + (learnt._constant_line(seen) if is_large.any() else [])
        if notices and schema.remarks is None:
            warn(f"class table: {'. '.join(notices)}", TableNotice)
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


def fill_gaps(values: np.ndarray, known: np.ndarray, leave_out: bool = False) -> np.ndarray:
    """Predict a row's gaps from its other cells, by ridge regression over the ``known`` classes.

    Columns are standardised, and the penalty equals their variance. With ``leave_out``, ``values``
    are the known classes, and each is predicted from the others.
    """
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    from sklearn.linear_model import ridge_regression

    observed = np.ma.masked_invalid(np.ascontiguousarray(known))  # sums round by their order
    mean, spread = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(0)
    low, high = observed.min(axis=0).filled(0), observed.max(axis=0).filled(0)
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=high > low)
    scores, known_scores = (np.nan_to_num((rows - mean) * weights) for rows in (values, known))
    for row in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
        others, gap = np.delete(known_scores, [row] if leave_out else [], axis=0), gaps[row]
        slopes = ridge_regression(others[:, ~gap], others[:, gap], len(known))
        scores[row, gap] = slopes @ scores[row, ~gap]
    return np.where(gaps, np.clip(mean + spread * scores, low, high), values)


def _refuse_separation(known: np.ndarray, new: np.ndarray, headings: pd.Index) -> None:
    """Refuse a table whose ``new`` classes lie beyond the ``known`` ones, in a column or in all."""
    if not new.size:
        return
    factor = row_factor(new, known)
    smaller, larger = sorted([new.max(), known.max()])
    if smaller <= 1 < larger <= 100 and not 1 / 30 < factor < 30:
        raise ValueError(
            f"the class table mixes two scales: the new classes' values are {factor:.2g} times "
            "the known ones'. Use percentages or fractions throughout"
        )
    is_apart = (new.max(axis=0) < known.min(axis=0)) | (new.min(axis=0) > known.max(axis=0))
    # Of all the ways to choose the new classes, two put them at one end of a column.
    by_chance = len(headings) / min(math.comb(len(known) + len(new), len(new)), 10**9)
    # A count of pictures is whole, near 0 for new classes, and seldom so for known ones.
    is_count = ((known % 1 == 0).mean(axis=0) >= 0.8) & (new.min(axis=0) == 0) & (by_chance < 1)
    is_count &= np.median(known, axis=0) >= 5 * new.max(axis=0).clip(1)
    is_count &= (known <= new.max(axis=0)).mean(axis=0) <= min(0.2, 0.005 ** (1 / len(new)))
    for heading in headings[(is_apart & (2 * by_chance < 0.01)) | is_count]:
        raise ValueError(
            f"class table: column {heading!r} only tells the known classes from the new ones, as a "
            f"count of their pictures would; say what it is with "
            + option(heading, "ignore", "number")
        )


def row_factor(new: np.ndarray, table: np.ndarray) -> float:
    """Return how much larger the ``new`` rows are, if five times beyond all of ``table``, or 1."""
    varies = np.ptp(table, axis=0) > 0
    unit = np.abs(table[:, varies]).max(axis=0)
    own, usual = (np.linalg.norm(rows[:, varies] / unit, axis=1) for rows in (new, table))
    own, usual = own[own > 0], usual[usual > 0]
    if varies.sum() < 4 or not own.size or usual.min() / 5 < np.median(own) < 5 * usual.max():
        return 1.0
    return float(np.median(own) / np.median(usual))
