"""Tell the features in a table from its ids, labels and bookkeeping."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsl.app.files.cells import Sheet, TableNotice
from zsl.app.files.headings import CLASSES, FITTED, NOTES, first_of, is_id, is_special, option
from zsl.app.files.numbers import GAPS, BadCell, check_marks, feature_gaps, numbers, refuse_cells
from zsl.core.spelling import key, listed, warn
from zsl.disk.cell_text import cell_text

# The kind of a column is judged on this many rows.
_SAMPLE = 200
_MEASURE = re.compile(r"\b(area|perimeter|length|volume|mass)s?\b")


class FeatureColumns(NamedTuple):
    """The role of every column of a feature table. ``ids`` has the likeliest first."""

    features: list[str]
    label: str | None
    ids: list[str]
    words: list[str]

    @classmethod
    def of(
        cls, sheet: Sheet, roles: dict[str, str], y: list[str] | None = None
    ) -> "FeatureColumns":
        """With labels ``y`` from elsewhere, numbers under a heading such as target are features."""
        given = {r: [h for h in roles if roles[h] == r] for r in ("label", "id")}
        words = [h for h in sheet.untyped() if h not in roles and _holds_words(sheet, h)]
        others = [h for h in sheet.headings if h not in roles and (h in words or is_special(h))]
        others = [h for h in others if not y or h in words or is_id(h) or not _is_own(sheet, h, y)]
        named = [heading for heading in others if key(heading) not in NOTES]
        label = next(iter(given["label"]), first_of(named, CLASSES))
        named = [heading for heading in named if heading != label]
        distinct = [h for h in named if key(h) in ("id", "") or sheet.cells[h].is_unique]
        repeating = [h for h in named if h in words and h not in distinct and not is_id(h)]
        if label is None and len(repeating) == 1:
            label = repeating[0]
        ids = given["id"] or sorted(distinct, key=lambda h: (key(h) != "id", h not in words, not h))
        left_out = {*others, *(h for h in roles if roles[h] not in ("number", FITTED))}
        return cls([h for h in sheet.headings if h not in left_out], label, ids, words)

    def announce(self, sheet: Sheet, roles: dict[str, str]) -> dict[str, str]:
        """Warn of columns left out, and return the roles that make another table read alike."""
        used = set(self.features)
        found = {heading: "ignore" for heading in sheet.headings if heading not in used}
        found |= dict.fromkeys(self.ids[:1], "id")
        found |= {} if self.label is None else {self.label: "label"}
        texts = [h for h in self.words if h in self.ids[:1] or key(h) in NOTES]
        names = [h for h in found if h not in (*roles, *texts, self.label)]
        if names := [heading for heading in names if key(heading) not in ("", "id", "unnamed: 0")]:
            warn(f"{sheet.where}: not used as features: {listed(map(repr, names))}", TableNotice)
        return found | {heading: role for heading, role in roles.items() if role == "number"}


def _holds_words(sheet: Sheet, heading: str) -> bool:
    cells = [cell_text(cell).strip() for cell in sheet.cells[heading].iloc[:_SAMPLE].tolist()]
    cells = [cell for cell in cells if cell.lower() not in GAPS]
    unread = [cells[row] for row in np.flatnonzero(np.isnan(numbers(cells)))]
    return sum(not re.fullmatch(r"[-+]?[\d.,'’\s]+%?", cell) for cell in unread) > len(cells) / 2


def _is_own(sheet: Sheet, heading: str, y: list[str]) -> bool:
    """Say whether a column holds numbers that neither give ``y`` away nor follow from it."""
    pairs = pd.DataFrame({"value": numbers(sheet.text(heading)), "y": y})
    agreeing = max(pairs.value_counts().groupby(side).max().sum() for side in pairs)
    is_copy = agreeing >= 0.9 * len(y) and pairs["value"].nunique() <= max(len(y) / 2, len(set(y)))
    return np.isfinite(pairs["value"]).all() and not (is_copy or key(heading).startswith("label"))


def feature_matrix(sheet: Sheet, features: list[str], roles: dict[str, str]) -> np.ndarray:
    """Return columns as a matrix. Every cell must hold a finite number."""
    if not features:
        raise ValueError(f"{sheet.where} has no columns of numbers")
    wanted, settled = set(features), {heading for heading in roles if roles[heading] == "number"}
    texts = {heading: sheet.text(heading) for heading in sheet.untyped() if heading in wanted}
    cells = sheet.cells if features == sheet.headings else sheet.cells[features]
    if texts:
        columns = [numbers(texts[h]) if h in texts else cells[h].astype(float) for h in features]
        X = np.stack(columns, 1)
    elif (X := cells.to_numpy()).dtype.kind == "O":  # mixed or nullable types
        X = cells.astype(float).to_numpy()
    places = feature_gaps(X, np.isin(features, [*settled]))[:1000]
    shown = {place: sheet.text(features[place]) for place in set(places[:, 1])}
    bad = [BadCell(sheet.rows[row], features[c], shown[c][row]) for row, c in places]
    refuse_cells(sheet.where, bad, ", since features can have no gaps", "ignore", "number")
    check_marks(sheet.where, texts, sheet.rows, sheet.mark, settled)
    if len(X) >= 10 and len(features) > 1:
        sample = X[:: 1 + len(X) // _SAMPLE].astype(float)
        _refuse_bookkeeping(sheet.where, sample.T, features, roles)
    return X


def refuse_gaps(X: object) -> None:
    """Check the cells of a data frame whose columns are only numbered."""
    if isinstance(X, pd.DataFrame) and X.size:
        sheet = Sheet.of(X, "X")
        feature_matrix(sheet, sheet.headings, dict.fromkeys(sheet.headings, FITTED))


def _refuse_bookkeeping(
    where: str, columns: np.ndarray, features: list[str], roles: dict[str, str]
) -> None:
    """Stop at a column that counts the rows, or that stands out among numbered features."""
    stems = [re.sub(r"\d+", "", heading) for heading in features]
    [(usual, count)] = Counter(stems).most_common(1)
    is_numbered = (np.array(stems) == usual) & (count >= max(4, 0.6 * len(features)))
    family, others, used = columns[is_numbered][:20], np.array(features, object)[~is_numbered], []
    for heading, values in zip(others, columns[~is_numbered], strict=True):
        if heading in roles or is_special(heading) or not np.ptp(values):
            continue
        is_whole = not (values % 1).any()
        counts_rows = (np.diff(values) > 0).all() or len(set(np.diff(np.sort(values)))) == 1
        stands_out = len(family) and (
            (is_whole and (family % 1).any())
            or values.std() > 20 * family.std(axis=1).max()
            or np.abs(values).min() > 5 * np.abs(family).max()
        )
        if ((is_whole and counts_rows) or stands_out) and not _MEASURE.search(key(heading)):
            raise ValueError(
                f"{where}: column {heading!r} looks like bookkeeping, not like a feature; "
                f"say which with {option(heading, 'ignore', 'number', 'label')}"
            )
        used.append(heading)
    if used and len(family) and count >= 0.8 * len(features):
        warn(
            f"{where}: beside the numbered features, these are used too: "
            f"{listed(map(repr, used))}; leave one out with {option(used[0], 'ignore')}"
        )
