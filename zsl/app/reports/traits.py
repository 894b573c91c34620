"""A class table's traits as the user wrote them, though a category takes several columns."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.reader import reader_of
from zsl.app.tables.description import Description
from zsl.core.classes import Classes
from zsl.core.estimator import ZeroShotEstimator

# A coordinate of a word or text vector, such as "words:17", means nothing by itself.
_COORDINATE = re.compile(r"[^:]+:\d+")


@dataclass(frozen=True)
class Traits:
    """Checked candidates, with their columns grouped into traits.

    Attributes
    ----------
    classes : Classes
    columns : dict
        Each trait's column numbers.
    description : Description
        How the fitted table was read.
    """

    classes: Classes
    columns: dict[str, list[int]]
    description: Description

    @classmethod
    def of(cls, model: Any, candidates: Any) -> "Traits":
        if isinstance(model, ZeroShotEstimator) and model.fitted_classes_:
            classes, description = (
                model._candidates(candidates).classes,
                reader_of(model).description,
            )
        else:
            classes, description = Classes.of(candidates), Description()
        names = classes.columns or list(map(str, range(classes.values.shape[1])))
        columns: dict[str, list[int]] = {}
        levels = description.levels
        owners = {f"{trait}={level}": trait for trait in levels for level in levels[trait]}
        for number, name in enumerate(names):
            if not _COORDINATE.fullmatch(name):
                columns.setdefault(owners.get(name, name), []).append(number)
        return cls(classes, columns, description)

    def variants(self, rows: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """Copy descriptions (n, k) once a trait, taking that trait from ``changed``."""
        copies = np.repeat(rows[None], len(self.columns), axis=0)
        for copy, columns in zip(copies, self.columns.values(), strict=True):
            copy[:, columns] = changed[:, columns]
        return copies

    def unnamed(self, model: Any, values: np.ndarray) -> Any:
        """Return made-up prototypes as candidates. An array is taken literally, and unchecked."""
        as_table = Classes(values, pd.RangeIndex(len(values)), self.classes.columns).table()
        return values if isinstance(model, ZeroShotEstimator) else as_table

    def value(self, row: int, trait: str) -> str:
        """Spell one class's value of a trait."""
        values, description = self.classes.values[row, self.columns[trait]], self.description
        if trait in description.levels:
            held = np.array(description.levels[trait])[values == values.max()]
            return " or ".join(held) if values.any() else "another"
        if description.kinds.get(trait) in ("yes/no", "ticks") and values[0] in (0, 1):
            return "yes" if values[0] else "no"
        number = np.format_float_positional(values[0], 3, fractional=False, trim="-")
        return f"{number} {description.units.get(trait, '')}".strip()
