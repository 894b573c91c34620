"""What to expect of new classes before any picture of them is collected."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.reports.traits import Traits
from zsl.core.arrays import evenly
from zsl.core.linalg import squared_distances
from zsl.core.preprocess import scale_prototypes

#: Every pair of new classes is compared.
MAX_CLASSES = 2000
# Each trait is tried on as many classes as keep the trials within this many descriptions.
_MAX_TRIALS = 6000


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
