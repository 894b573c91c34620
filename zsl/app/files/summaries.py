"""Find the rows of sums and averages that people add to spreadsheets."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

_WORDS = re.compile(
    r"(?<![^\W_])((sub)?totals?|sums?|averages?|avg|means?|median|min(imum)?|max(imum)?|sd|std"
    r"|stdev|count|summe|gesamt|mittelwert|somme|moyenne|suma|promedio"
    r"|overall|all|var|variance|se|sem|range|n|standard (deviation|error))(?![^\W_])"
)
# Only this many of the last rows, and of the first columns, are looked at.
_ROWS, _COLUMNS = 1000, 64


def refuse_summaries(
    where: str, names: Sequence[Sequence[str]], values: np.ndarray, rows: np.ndarray
) -> None:
    """Refuse a row that is named as a summary and is one, or a last row that is a sum or mean."""
    places = range(len(values))[-_ROWS:]
    texts = {row: " ".join(column[row] for column in names).strip() for row in places}
    named = [row for row in places if _WORDS.search(texts[row].lower()) or not texts[row]][-12:]
    table = pd.DataFrame(values[:, :_COLUMNS], dtype=float)
    others = table.drop(named or places[-1:])
    # A row of any name may equal the mean of a few others by chance.
    if len(others) < (2 if named else 6) or (others.std() > 0).sum() < (1 if named else 4):
        return
    for row in named or places[-1:]:
        own, text = table.loc[row].dropna(), texts[row].lower() * (row in named)
        slack = np.minimum(rounding(own.to_numpy()), 0.2 * others[own.index].std().to_numpy())
        for kind, found in _summaries(others[own.index], row, text).items() if len(own) else ():
            if np.isclose(own, np.vstack(found), 1e-3, slack).all(axis=1).any():
                raise ValueError(f"{where}: row {rows[row]} is {kind} of the others; delete it")
        if re.fullmatch(r"(grand |sub)?(total|sum|average|mean)s?:?", text):
            message = f"{where}: row {rows[row]}, {texts[row]!r}, is read as data; is it a summary?"
            warnings.warn(message, stacklevel=2)


def _summaries(others: pd.DataFrame, row: int, name: str) -> dict[str, list[Any]]:
    """List what a row could be. What a real row can equal counts only if its ``name`` says so."""
    found = {"a total": [others.sum()], "an average": [others.mean()]}
    is_grouped = others.shape[1] >= 4 and re.search("total|sum|mean|av", name)
    if name:
        for group in (others.loc[:row], others.loc[:row][::-1]) if is_grouped else ():
            found["a total"].append(group.cumsum()[2:])
            found["an average"].append(group.expanding().mean()[2:])
        found["the spread"] = [others.std(), others.std(ddof=0), others.var(), others.sem()]
        found["a count"] = [others.count()]
    for word in re.findall("min|max|median|range", name):
        found[f"the {word}"] = [
            others.max() - others.min() if word == "range" else others.agg(word)
        ]
    return found


def rounding(values: np.ndarray) -> float:
    """Return the most that rounding can have moved these values."""
    exact = (n for n in range(7) if np.allclose(values, values.round(n), 1e-9, 0))
    return 0.5 * 10.0 ** -next(exact, 7)
