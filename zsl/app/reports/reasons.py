"""Why a prediction beat its runner-up, for any method that has a ``decision_function``."""

from collections.abc import Iterable
from copy import copy
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.reports.traits import Traits
from zsl.core.arrays import as_matrix
from zsl.core.classes import Candidates, Classes
from zsl.core.estimator import ZeroShotEstimator
from zsl.protocol.models import score_chunks, with_offset


def explain(model: Any, X: Any, candidates: Any = None, n_traits: int = 3) -> pd.DataFrame:
    """List the traits that most favour each row's prediction over its runner-up.

    These are the model's reasons, and no proof that the picture shows those traits. A class that
    has pictures of its own is explained as if it had only its description, and evidence from
    class names is left out.

    Parameters
    ----------
    model : ZeroShotEstimator
        A fitted model.
    X, candidates
        As for `ZeroShotEstimator.predict`.
    n_traits : int
        The most traits to list for a row.

    Returns
    -------
    DataFrame
        Up to ``n_traits`` lines for each ``row`` of ``X``, strongest first, with ``prediction``,
        ``runner_up``, ``trait``, their ``value`` and ``runner_up_value``, and the ``effect``. That
        is about how much of the lead in score would go if the two classes agreed on the trait.

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> table = pd.DataFrame({"stripes": [0, 1, 0, 1], "hooves": [0, 0, 1, 1]},
    ...                      ["lion", "tiger", "horse", "zebra"])
    >>> model = zsl.make_model("sae").fit([[0, 0], [1, 0], [0, 1]], table.index[:3], table)
    >>> zsl.explain(model, [[0.9, 1]], table[2:]).loc[0, ["prediction", "trait"]].tolist()
    ['zebra', 'stripes']
    """
    if isinstance(model, ZeroShotEstimator):
        X, candidates = model._rows(X), model._read(candidates)
    traits = Traits.of(model, candidates)
    if len(traits.classes.values) < 2 or n_traits < 1:
        raise ValueError("an explanation needs at least 2 candidates and 1 trait")
    rows = np.arange(len(X := as_matrix(X, "X")))
    pairs = np.concatenate([best_columns(s, 2) for s in score_chunks(model, X, candidates, rows)])
    effects, names = trait_effects(model, X, traits, rows, pairs), list(traits.columns)
    strongest = np.argsort(-effects, axis=1, kind="stable")[:, :n_traits]
    places, ranks = np.nonzero(np.take_along_axis(effects, strongest, 1) > 0)
    numbers, (best, second) = strongest[places, ranks], pairs[places].T
    chosen = [names[number] for number in numbers]
    sides = {"prediction": traits.classes.index[best], "runner_up": traits.classes.index[second]}
    return pd.DataFrame({"row": places, **sides, "trait": chosen}).assign(
        value=list(map(traits.value, best, chosen)),
        runner_up_value=list(map(traits.value, second, chosen)),
        effect=effects[places, numbers],
    )


def grounds(model: Any, X: np.ndarray, candidates: Candidates, cards: pd.DataFrame) -> pd.DataFrame:
    """Say which evidence favours each ``prediction`` over ``prediction_2``, for ``X[cards.index]``.

    ``by_method`` and ``by_name`` are what the method and the names add to its lead. ``known`` and
    ``known_2`` mark classes that are placed by their own pictures. ``traits`` are in words.
    """
    names, rows = candidates.classes.index.astype(str), cards.index.to_numpy()
    pairs = np.column_stack([names.get_indexer(cards[c]) for c in ("prediction", "prediction_2")])

    def leads(blocks: Iterable[np.ndarray]) -> np.ndarray:
        scores = zip(chain.from_iterable(blocks), pairs, strict=True)
        return np.array([row[best] - row[second] for row, (best, second) in scores])

    plain, traits = with_offset(model, 0.0), Traits.of(model, candidates)
    plain.name_evidence_ = None
    found = pd.DataFrame({"by_method": leads(score_chunks(plain, X, candidates, rows))}, rows)
    if evidence := model.name_evidence_:
        cosines = map(evidence.matcher(candidates), model._blocks(X, rows))
        found["by_name"] = evidence.weights[0] * leads(cosines)
    found[["known", "known_2"]] = candidates.seen[pairs] & (model.seen_embeddings_ is not None)
    effects, headings = trait_effects(model, X, traits, rows, pairs), list(traits.columns)
    found["traits"] = [
        [traits.contrast(headings[n], *pair) for n in np.argsort(-row)[:3] if row[n] > 0]
        for row, pair in zip(effects, pairs, strict=True)
    ]
    return found


def trait_effects(
    model: Any, X: Any, traits: Traits, rows: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Share the lead of each pair's first class among the traits. Return (n, n_traits).

    The lead is the integral of the score's slope from one description to the other, taken here by
    the trapezoid rule. So the work grows with the classes, not with the pairs.
    """
    values, effects = traits.classes.values, np.zeros((len(rows), len(traits.columns)), np.float32)
    if not traits.columns:
        return effects
    model = copy(model)
    model.name_evidence_ = None  # made-up descriptions have no names to weigh
    columns = np.concatenate(list(traits.columns.values()))
    starts = np.cumsum([0, *map(len, traits.columns.values())])[:-1]
    # A long step, since a method may round its descriptions or take their roots.
    lowest, highest = values.min(axis=0), values.max(axis=0)
    steps = np.where(values > (lowest + highest) / 2, lowest, highest) - values
    for number in np.unique(pairs):
        places = np.flatnonzero((pairs == number).any(axis=1))
        # A nudge keeps the model from recognising a seen class, whose pictures would then count.
        start = values[number] + 1e-4 * steps[number]
        moved = np.tile(start, (1 + len(columns), 1))
        moved[np.arange(1, len(moved)), columns] += steps[number, columns]
        if not isinstance(model, ZeroShotEstimator):  # which takes an array literally
            moved = Classes(moved, pd.RangeIndex(len(moved)), traits.classes.columns).table()
        scores = np.concatenate(list(score_chunks(model, X, moved, rows[places])))
        step = steps[number, columns]
        slopes = (scores[:, 1:] - scores[:, :1]) / np.where(step, step, 1)
        gaps = (values[pairs[places, 0]] - values[pairs[places, 1]])[:, columns]
        effects[places] += np.add.reduceat(slopes * gaps, starts, axis=1) / 2
    return effects


def best_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's ``count`` best scores, in order; the earlier wins a tie."""
    if count == 1:
        return scores.argmax(axis=1)[:, None]
    count = min(count, scores.shape[1])
    top = np.argpartition(scores, -count, axis=1)[:, -count:]
    order = np.lexsort((top, -np.take_along_axis(scores, top, 1)))
    return np.take_along_axis(top, order, 1)
