"""Find the rows of sums and averages that people add to spreadsheets."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

_WORDS = re.compile(
    r"(?<![^\W_])((sub)?totals?|sums?|averages?|avg|means?|median|min(imum)?|max(imum)?|sd|std"
    r"|stdev|count|summe|gesamt|mittelwert|somme|moyenne|suma|promedio"
    r"|overall|all|var|variance|se|sem|range|n|standard (deviation|error))(?![^\W_])",
    re.IGNORECASE,
)
# Summaries sit at the ends of a table, and a long one has too many rows to search by name.
_END = 12
_COLUMNS = 64
_MAX_GROUPED = 500


def refuse_summaries(
    where: str, names: Sequence[Sequence[str]], values: np.ndarray, rows: np.ndarray
) -> None:
    """Refuse a row that calls itself a total, an average or the like, and has such values.

    ``names`` are the columns of text. A row in which they are all empty is suspect too.
    """
    if name := _last_row_summary(values[:, :_COLUMNS]):
        raise ValueError(f"{where}: row {rows[-1]} is {name} of the others; delete it")
    places = np.arange(len(values))
    ends = places if len(values) <= 5000 else np.append(places[:_END], places[-_END:])
    texts = {row: " ".join(column[row] for column in names).strip() for row in ends.tolist()}
    if not _WORDS.search("\n".join(texts.values())) and all(texts.values()):
        return
    suspects = [row for row, text in texts.items() if _WORDS.search(text)]
    suspects += [places[-1]] if not texts[places[-1]] else []
    if not 0 < len(suspects) <= len(values) - 2 or not values.shape[1]:
        return
    others = np.delete(values[:, :_COLUMNS], suspects, axis=0).astype(float)
    with warnings.catch_warnings(action="ignore"):  # a column may be blank throughout
        summaries = _summaries(others, " ".join(texts[row] for row in suspects).lower())
        widest = np.nanmax(np.nanstd(others, axis=0))
    for row in suspects:
        own = values[row, :_COLUMNS].astype(float)
        filled = np.isfinite(own) & np.isfinite(others).any(axis=0)
        # A summary is often shown, and so saved, with few decimals.
        slack = min(rounding(own[filled]), widest / 4) * bool(texts[row])
        above = others[: row - np.searchsorted(suspects, row)]
        is_grouped = filled.sum() >= 4 and re.search("total|sum|mean|av", texts[row].lower())
        for name, summary in [*summaries, *(_of_groups(above) if is_grouped else ())]:
            tolerance = 1e-9 + slack * (name != "a total")
            agrees = np.isclose(own[filled], summary[..., filled], 1e-3, tolerance).all(axis=-1)
            if filled.any() and agrees.any():
                raise ValueError(f"{where}: row {rows[row]} is {name} of the others; delete it")
        if re.fullmatch(r"(grand |sub)?(total|sum|average|mean)s?:?", texts[row], re.IGNORECASE):
            message = f"{where}: row {rows[row]}, {texts[row]!r}, is read as data; is it a summary?"
            warnings.warn(message, stacklevel=2)


def _summaries(others: np.ndarray, words: str) -> list[tuple[str, np.ndarray]]:
    """List the statistics of each column. Those that a real row can equal need their ``words``."""
    spread, count = np.nanstd(others, axis=0, ddof=1), np.isfinite(others).sum(axis=0)
    low, high = np.nanmin(others, axis=0), np.nanmax(others, axis=0)
    named = {"median": np.nanmedian(others, axis=0), "min": low, "max": high, "range": high - low}
    return [
        ("a total", np.nansum(others, axis=0)),
        ("an average", np.nanmean(others, axis=0)),
        *((f"the {name}", summary) for name, summary in named.items() if name in words),
        (
            "the spread",
            np.array([spread, np.nanstd(others, axis=0), spread**2, spread / count**0.5]),
        ),
        ("a count", count),
    ]


def _of_groups(above: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the sums and means of the first, and of the last, three or more rows ``above``."""
    for rows in (above, above[::-1]) if len(above) <= _MAX_GROUPED else ():
        totals = np.nancumsum(rows, axis=0)[2:]
        yield "a total", totals
        yield "an average", totals / np.isfinite(rows).cumsum(axis=0)[2:].clip(1)


def _last_row_summary(values: np.ndarray) -> str | None:
    """Recognise a sum or mean in the last row by its values alone, whatever it is called."""
    others, last = values[:-1], values[-1]
    if len(others) < 6 or not (others != others[0]).any(axis=0).sum() >= 4:
        return None
    total = others.sum(axis=0, dtype=float)
    if np.allclose(last, total, 1e-3) and (np.count_nonzero(others, axis=0) > 1).sum() >= 4:
        return "a total"
    gap = np.abs(last - total / len(others))
    if gap.max() <= 0.0501 and (gap <= 0.15 * others.std(axis=0) + 1e-9).all():
        return "an average" if gap.max() <= 1.001 * rounding(last) else None
    return None


def rounding(values: np.ndarray) -> float:
    """Return the most that rounding can have moved these values."""
    decimals = 0
    for part in values.flat[:16], values:  # a few values usually settle it
        while decimals < 7 and (np.abs(part - part.round(decimals)) > 1e-9 * np.abs(part)).any():
            decimals += 1
    return 0.5 * 10.0**-decimals
