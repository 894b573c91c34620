"""Tell the features in a table from its ids, labels and bookkeeping."""

import re
import warnings
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsl.app.files.cells import Sheet, TableNotice
from zsl.app.files.headings import (
    CLASSES,
    NOTES,
    Roles,
    assign,
    first_of,
    is_id,
    is_special,
    option,
)
from zsl.app.files.numbers import (
    GAPS,
    BadCell,
    check_marks,
    gap_codes,
    may_hold_gaps,
    numbers,
    refuse_cells,
)
from zsl.core.spelling import key, listed
from zsl.disk.cell_text import cell_text

# The kind of a column is judged on this many rows.
_SAMPLE = 200


class FeatureColumns(NamedTuple):
    """The role of every column of a feature table. ``ids`` has the likeliest first."""

    features: list[str]
    label: str | None
    ids: list[str]
    ignored: list[str]

    @classmethod
    def of(cls, sheet: Sheet, columns: Roles | None = None) -> "FeatureColumns":
        roles = assign(columns, sheet.headings)
        given = {r: [h for h in roles if roles[h] == r] for r in ("label", "id")}
        free = [heading for heading in sheet.headings if heading not in roles]
        words = [h for h in sheet.untyped() if h not in roles and _holds_words(sheet, h)]
        others = [heading for heading in free if heading in words or is_special(heading)]
        named = [heading for heading in others if key(heading) not in NOTES]
        label = next(iter(given["label"]), first_of(named, CLASSES))
        named = [heading for heading in named if heading != label]
        distinct = [h for h in named if key(h) in ("id", "") or sheet.cells[h].is_unique]
        repeating = [h for h in named if h in words and h not in distinct and not is_id(h)]
        if label is None and len(repeating) == 1:
            label = repeating[0]
        ids = given["id"] or sorted(distinct, key=lambda h: (key(h) != "id", h not in words, not h))
        left_out = {*others, *(heading for heading in roles if roles[heading] != "number")}
        features = [heading for heading in sheet.headings if heading not in left_out]
        if not features:
            raise ValueError(f"{sheet.where} has no columns of numbers")
        _refuse_bookkeeping(sheet, features, roles)
        ignored = [h for h in sheet.headings if h in left_out and h not in (label, *ids[:1])]
        unexpected = [h for h in ids[:1] if h in free and h not in words and len(h) > 2]
        for heading in (heading for heading in ignored if heading not in roles):
            if key(heading) not in ("", "unnamed: 0", *NOTES):
                unexpected.append(heading)
        if unexpected:
            message = f"{sheet.where}: not used as features: {listed(map(repr, unexpected))}"
            warnings.warn(message, TableNotice, stacklevel=5)
        return cls(features, label, ids, ignored)

    def roles(self) -> dict[str, str]:
        """Return the roles that make another table of this layout read alike."""
        roles = dict.fromkeys(self.ignored, "ignore") | dict.fromkeys(self.ids[:1], "id")
        return roles if self.label is None else roles | {self.label: "label"}


def _holds_words(sheet: Sheet, heading: str) -> bool:
    cells = [cell_text(cell).strip() for cell in sheet.cells[heading].iloc[:_SAMPLE].tolist()]
    cells = [cell for cell in cells if cell.lower() not in GAPS]
    unread = [cells[row] for row in np.flatnonzero(np.isnan(numbers(cells)))]
    return sum(not re.fullmatch(r"[-+]?[\d.,' ]+%?", cell) for cell in unread) > len(cells) / 2


def _refuse_bookkeeping(sheet: Sheet, features: list[str], roles: dict[str, str]) -> None:
    """Stop at a column that counts the rows, or that stands out among numbered features."""
    stems = {heading: re.sub(r"\d+", "", heading) for heading in features}
    [(usual, count)] = Counter(stems.values()).most_common(1)
    is_family = count >= max(4, 0.6 * len(features))
    odd = [h for h in features if h not in roles and not (is_family and stems[h] == usual)]
    if not odd or len(features) < 2 or len(sheet.rows) < 10:
        return
    family = [heading for heading in features if is_family and stems[heading] == usual][:20]
    sample = sheet.cells.iloc[:: 1 + len(sheet.rows) // _SAMPLE]
    embedding = _floats(sample[family])
    for heading, values in zip(odd, _floats(sample[odd]), strict=True):
        is_whole = np.ptp(values) > 0 and not (values % 1).any()
        counts_rows = is_whole and (
            (np.diff(values) > 0).all() or len(set(np.diff(np.sort(values)))) == 1
        )
        stands_out = is_family and (
            (is_whole and (embedding % 1).any())
            or values.std() > 20 * embedding.std(axis=1).max()
            or np.abs(values).min() > 5 * np.abs(embedding).max()
        )
        if counts_rows or stands_out:
            raise ValueError(
                f"{sheet.where}: column {heading!r} looks like bookkeeping, not like a feature; "
                f"say which with {option(heading, 'ignore', 'number', 'label')}"
            )
    varying = [heading for heading in odd if sample[heading].nunique() > 1]
    if varying and is_family and count >= 0.8 * len(features):
        warnings.warn(
            f"{sheet.where}: beside the numbered features, these are used too: "
            f"{listed(map(repr, varying))}; leave one out with {option(varying[0], 'ignore')}",
            stacklevel=6,
        )


def refuse_row_numbers(X: np.ndarray) -> None:
    """Refuse a matrix without headings in which one column numbers the rows."""
    sample = X[:: 1 + len(X) // _SAMPLE]
    if len(sample) < 30 or X.shape[1] < 4 or X.dtype.kind != "f" or X.itemsize < 4:
        return
    is_whole = (sample[:8] == sample[:8].round()).all(axis=0)
    for column in np.flatnonzero(is_whole) if is_whole.mean() <= 0.25 else ():
        values = sample[:, column]
        if not (values % 1).any() and len(set(values)) == len(values) and values.max() < 2**23:
            raise ValueError(
                f"X: column {column} holds another whole number in each row, as an id does. "
                f"Delete it or, in a table with headings, keep it with {option('NAME', 'number')}"
            )


def _floats(cells: pd.DataFrame) -> np.ndarray:
    """Return a row of numbers for each column, with 0 for a bad cell."""
    columns = cells.to_numpy().T
    if columns.dtype.kind == "O":
        columns = np.array([numbers(list(map(cell_text, column))) for column in columns])
    return np.nan_to_num(columns.astype(float), posinf=0, neginf=0)


def feature_matrix(
    sheet: Sheet, headings: list[str], settled: Set[str] = frozenset()
) -> np.ndarray:
    """Return columns as a matrix. Every cell must hold a finite number."""
    texts = {heading: sheet.text(heading) for heading in set(sheet.untyped()) & set(headings)}
    cells = sheet.cells if headings == sheet.headings else sheet.cells[headings]
    if texts:
        columns = [numbers(texts[h]) if h in texts else cells[h].astype(float) for h in headings]
        matrix = np.stack(columns, axis=1)
    elif (matrix := cells.to_numpy()).dtype.kind == "O":  # mixed or nullable types
        matrix = cells.astype(float).to_numpy()
    if may_hold_gaps(matrix):
        places = np.argwhere(gap_codes(matrix) | ~np.isfinite(matrix))[:1000]
        shown = {place: sheet.text(headings[place]) for place in set(places[:, 1])}
        bad = [BadCell(sheet.rows[row], headings[c], shown[c][row]) for row, c in places]
        refuse_cells(sheet.where, bad, ", since features can have no gaps")
    texts = {heading: texts[heading] for heading in headings if heading in texts}
    check_marks(sheet.where, texts, sheet.rows, sheet.mark, settled)
    return matrix
