"""A class table's traits as the user wrote them, though a category takes several columns."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.names.embedding import made_from_names, text_part
from zsl.app.reader import reader_of
from zsl.app.tables.schema import OTHER_LEVEL, TEXT, Schema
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
    schema : Schema
        How the fitted table was read.
    """

    classes: Classes
    columns: dict[str, list[int]]
    schema: Schema

    @classmethod
    def of(cls, model: Any, candidates: Any) -> "Traits":
        if isinstance(model, ZeroShotEstimator) and model.fitted_classes_:
            classes = model._candidates(candidates).classes
            schema = reader_of(model).schema
        else:
            classes, schema = Classes.of(candidates), Schema()
        names = classes.columns or list(map(str, range(classes.values.shape[1])))
        columns: dict[str, list[int]] = {}
        for number, trait in enumerate(schema.origins(names)):
            if not _COORDINATE.fullmatch(trait):
                columns.setdefault(trait, []).append(number)
        return cls(classes, columns, schema)

    def value(self, row: int, trait: str) -> str:
        """Spell one class's value of a trait."""
        values, schema = self.classes.values[row, self.columns[trait]], self.schema
        if trait in schema.levels:
            held = compress(schema.levels[trait], values == values.max())
            return " or ".join(held) if values.any() else OTHER_LEVEL
        return _spelt(values[0], trait, schema, digits=3) or "unknown"

    def contrast(self, trait: str, row: int, rival: int) -> str:
        """Say in words how a class differs from its rival in a trait."""
        values = self.classes.values[:, self.columns[trait][0]]
        ours, theirs = self.value(row, trait), self.value(rival, trait)
        name, _, state = trait.removeprefix("has_").replace("_", " ").partition("::")
        name, more = name[:1].upper() + name[1:], values[row] > values[rival]
        if trait in self.schema.levels or ours in ("yes", "no", "unknown"):
            return f"{name} {state}".strip() + f": {ours}, against {theirs}"
        if state:  # as in "has_bill_shape::hooked"
            return f"{name}: {'more' if more else 'less'} often {state}"
        if np.isin(values, (0, 1)).all():
            return f"{name}: {'yes, against no' if more else 'no, against yes'}"
        return f"{name}: {'higher' if more else 'lower'} ({ours} against {theirs})"


def class_table(model: ZeroShotEstimator) -> tuple[pd.DataFrame, list[str]]:
    """Return the fitted table as a sheet that reads back alike, and the columns that it spells.

    A category or an answer that `fit` had to guess is blank again. Vectors that were made from the
    names are left out, so that a further class needs only its name.
    """
    fitted, reader = model._fitted, reader_of(model)
    schema, part = reader.schema, text_part(reader.encoder)
    numbers = pd.DataFrame(fitted.values, columns=fitted.columns).rename(columns=str)
    numbers = numbers[[]] if part and made_from_names(fitted.columns, part) else numbers
    names = fitted.names or fitted.labels or list(numbers.index)
    sheet: dict[str, Any] = {schema.name_column or "class": names}
    for trait in schema.traits(list(numbers)):
        if levels := schema.levels.get(trait):
            held = numbers[[f"{trait}={level}" for level in levels]]
            words = ["; ".join(compress(levels, row)) or OTHER_LEVEL for row in held.to_numpy()]
            sheet[trait] = np.where(held.isin([0, 1]).all(axis=1), words, "")
        else:
            sheet[trait] = [_spelt(number, trait, schema) for number in numbers[trait]]
    if schema.texts:
        sheet[TEXT] = [schema.texts.get(str(name), "") for name in names]
    return pd.DataFrame(sheet), list(numbers)


def _spelt(number: float, trait: str, schema: Schema, digits: int | None = None) -> str:
    """Spell an amount with its unit, or an answer as yes or no. A guessed answer is blank."""
    if schema.kinds.get(trait, "").startswith(("yes/", "ticks")):
        return {0.0: "no", 1.0: "yes"}.get(number, "")
    text = np.format_float_positional(number, digits, fractional=False, trim="-")
    return f"{text} {schema.units.get(trait, '')}".strip()
