"""How each column of a class table is read. A model stores it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from zsl.core.spelling import listed

#: The column of free text that a text encoder may read. It is never a trait.
TEXT = "description"
#: Stands for any category that no known class has.
OTHER_LEVEL = "another"


@dataclass(frozen=True)
class Schema:
    """How a class table is read. The default describes a plain table of numbers.

    Attributes
    ----------
    name_column : the heading of the class names, or None where they are a data frame's index
    numbered : whether ``y`` gives the names as whole numbers
    kinds : by heading, "range", "percentage", "category" or a way of writing yes and no
    units : the unit of each column that states one
    ignored : why each of the other columns is left out
    levels : the categories of each column that a known class has; each becomes ``heading=level``
    settled : the columns that the user declared to be numbers, about which nothing is asked
    remarks : what `fit` found, such as gaps; None until the known classes are given
    texts : by class name, what a text encoder reads in place of that name
    """

    name_column: str | None = None
    numbered: bool = False
    kinds: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)
    remarks: list[str] | None = None
    texts: dict[str, str] = field(default_factory=dict)
    settled: list[str] = field(default_factory=list)

    def fits(self, table: pd.DataFrame) -> bool:
        """Say whether a data frame is made of floats, and has every column that this would make."""
        values = table.to_numpy()
        is_floats = {*table.dtypes} == {np.dtype(float)} and not np.isnan(values).any()
        return is_floats and {*self.level_columns(), *self.units} <= {*table.columns}

    @property
    def is_plain(self) -> bool:
        """Whether the table needed no reading: an array, or a data frame of numbers."""
        return self in (Schema(), Schema(remarks=[]))

    def with_levels(self, columns: list[str]) -> "Schema":
        """Find the categories of a table that came as numbers, in its columns ``heading=level``."""
        levels: dict[str, list[str]] = {}
        for heading, _, level in (name.partition("=") for name in columns if "=" in name):
            levels.setdefault(heading, []).append(level)
        return replace(self, levels=levels) if self.is_plain else self

    def level_columns(self) -> list[str]:
        """Name the columns of 0 and 1 that the categories become."""
        return [f"{name}={level}" for name, levels in self.levels.items() for level in levels]

    def origins(self, columns: Iterable[str]) -> np.ndarray:
        """Return the heading, as the user wrote it, behind each column of numbers."""
        origin = {f"{name}={level}": name for name, found in self.levels.items() for level in found}
        return np.array([origin.get(column, column) for column in columns], object)

    def traits(self, columns: Iterable[str]) -> list[str]:
        """Return the `origins`, each once."""
        return list(dict.fromkeys(self.origins(columns)))

    def lines(self, columns: Iterable[str]) -> Iterator[str]:
        """Say in a few lines how the table with these columns of numbers was read."""
        groups: dict[str, list[str]] = {}
        for name in self.traits(columns):
            detail = len(self.levels[name]) if name in self.levels else self.units.get(name)
            shown = f"{name} ({detail})" if detail and detail != "%" else name
            groups.setdefault(self.kinds.get(name, "number"), []).append(shown)
        if self.name_column is not None:
            yield f"names: {self.name_column or 'the first column'}"
        for kind, names in groups.items():
            yield f"{kind}: {listed(names, 10)}"
        yield from self.notices()

    def notices(self) -> list[str]:
        """List what a user would not expect: columns left out, gaps filled, and the like."""
        ignored = [f"{name or 'the unnamed column'} ({why})" for name, why in self.ignored.items()]
        return ([f"left out: {listed(ignored)}"] if ignored else []) + (self.remarks or [])
