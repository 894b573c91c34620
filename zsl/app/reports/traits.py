"""A class table's traits as the user wrote them, and what they forecast for new classes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.names.embedding import made_from_names
from zsl.app.reader import reader_of
from zsl.app.tables.schema import OTHER_LEVEL, TEXT, Schema
from zsl.core.arrays import evenly
from zsl.core.classes import Classes
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.linalg import squared_distances
from zsl.core.preprocess import scale_prototypes

# A coordinate of a word or text vector, such as "words:17", means nothing by itself.
_COORDINATE = re.compile(r"[^:]+:\d+")
#: Every pair of new classes is compared.
MAX_CLASSES = 2000
# Each trait is tried on as many classes as keep the trials within this many descriptions.
_MAX_TRIALS = 6000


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
            classes, schema = model._candidates(candidates).classes, reader_of(model).schema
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
    schema, numbers = reader.schema, pd.DataFrame(fitted.values, columns=fitted.columns)
    numbers = numbers[[]] if made_from_names(fitted.columns, reader.encoder) else numbers
    numbers = numbers.rename(columns=str)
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


class Forecast(NamedTuple):
    """Where mistakes among new classes are likeliest, and which traits to get right.

    Attributes
    ----------
    pairs : DataFrame
        Each class and its nearest rival, as ``first``, ``second`` and ``distance``, closest first.
        The distance is between descriptions, as a share of the mean over all pairs.
    traits : Series
        Each trait's share, in per cent, of what the model tells these classes apart by.
    """

    pairs: pd.DataFrame
    traits: pd.Series


def forecast(model: Any, candidates: Any = None) -> Forecast:
    """Name the new classes that are likely to be confused, and the traits that matter most.

    Parameters
    ----------
    model : ZeroShotEstimator
        A fitted model.
    candidates : array, DataFrame or path, optional
        A class table; by default the one given to ``fit``. Its seen classes are left out.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> table = pd.DataFrame({"size": [1, 5, 9, 2, 8, 7], "legs": [4, 2, 4, 2, 4, 4]}, [*"abcxyz"])
    >>> model = zsl.make_model("sae").fit([[1, 4], [5, 2], [9, 4]], [*"abc"], table)
    >>> zsl.forecast(model).pairs.loc[0, ["first", "second"]].tolist()
    ['y', 'z']
    """
    candidates = model._candidates(candidates)
    traits, new = Traits.of(model, candidates), ~model.seen_mask(candidates)
    if not 2 <= new.sum() <= MAX_CLASSES:
        raise ValueError(f"a forecast needs 2 to {MAX_CLASSES:,} new classes; got {new.sum():,}")
    values = traits.classes.values[new]
    scaled = scale_prototypes(model.prototype_map_, values)
    return Forecast(_nearest(scaled, traits.classes.index[new]), _shares(model, traits, values))


def _nearest(descriptions: np.ndarray, names: pd.Index) -> pd.DataFrame:
    distances = np.sqrt(squared_distances(descriptions, descriptions))
    distances /= distances.sum() / (len(names) * (len(names) - 1)) or 1
    np.fill_diagonal(distances, np.inf)
    pairs = np.column_stack([np.arange(len(names)), distances.argmin(axis=1)])
    first, second = np.unique(np.sort(pairs), axis=0).T
    table = {"first": names[first], "second": names[second], "distance": distances[first, second]}
    return pd.DataFrame(table).sort_values("distance", kind="stable", ignore_index=True)


def _shares(model: Any, traits: Traits, values: np.ndarray) -> pd.Series:
    """Measure how far the classes move in the model when a trait is given its mean value."""
    if not traits.columns:
        return pd.Series(dtype=float)
    rows = evenly(values, max(2, _MAX_TRIALS // len(traits.columns)))
    masks = (np.isin(range(rows.shape[1]), columns) for columns in traits.columns.values())
    blanked = [np.where(mask, values.mean(axis=0), rows) for mask in masks]
    trials = np.vstack([rows, *blanked])
    # The descriptions stand in if a method embeds no classes, or embeds them only as competitors.
    embedded = trials / np.where(values.std(axis=0), values.std(axis=0), 1)
    if model.scores_by != "map_candidates":
        with suppress(NotImplementedError):
            embedded = model.embed_classes(trials)
    before, *after = np.split(embedded, 1 + len(blanked))
    moved = pd.Series([np.sum((a - before) ** 2, dtype=float) for a in after], list(traits.columns))
    return (100 * moved / (moved.sum() or 1)).sort_values(ascending=False, kind="stable")
