"""Join a separate table of labels to features."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.array_files import as_texts, read_npy
from zsl.app.files.cells import Sheet
from zsl.app.files.headings import CLASSES, NOTES, Roles, assign, first_of, is_id, option
from zsl.app.files.rows import UNHEADED
from zsl.core.spelling import key, listed, positions, respell

# Columns of text, by their headings.
Texts = Mapping[str, list[str]]


def read_labels(labels: Any, encoding: str | None) -> Sheet:
    """Read a table or a .npy file of labels."""
    if isinstance(labels, pd.DataFrame):
        return Sheet.of(labels.reset_index() if labels.index.dtype.kind == "O" else labels, "y")
    if Path(labels).suffix.lower() != ".npy":
        return Sheet.of(labels, "y", encoding)
    values = read_npy(Path(labels))
    if values.size != max(values.shape, default=0):
        raise ValueError(f"{labels} must hold one label a row; it has shape {values.shape}")
    return Sheet.of(pd.DataFrame({"label": as_texts(values)}), str(labels))


def join_labels(features: Any, sheet: Sheet, ids: Texts, columns: Roles | None) -> Any:
    """Label `Features` by a column that holds their ``ids``; row for row if one side has none."""
    source, n_rows = str(features.source), len(features)
    roles = assign(columns, sheet.headings)
    free = [h for h in sheet.headings if h not in roles and key(h) not in NOTES]
    label = next((h for h in roles if roles[h] in ("label", "ordered")), first_of(free, CLASSES))
    if label is None and sheet.headings in ([UNHEADED], [UNHEADED, "0"]):
        label = sheet.headings[-1]
    if label is None:
        raise ValueError(
            f"{sheet.where} has no column 'label', only {listed(map(repr, sheet.headings))}; "
            f"name the one with the classes with {option('NAME', 'label')}"
        )
    labels, chosen = sheet.text(label), [h for h in roles if roles[h] == "id"]
    texts = {heading: sheet.text(heading) for heading in chosen or free if heading != label}
    names = {cell for cells in ids.values() for cell in cells if not cell.isdecimal()} - {""}
    keys = {
        heading: cells
        for heading, cells in texts.items()
        if chosen or is_id(heading) or len(set(cells)) > 0.9 * len(cells) or names & set(cells)
    }
    # Row numbers that pandas wrote match in any two files, so they come last.
    ours, theirs = _without_row_numbers(ids), _without_row_numbers(keys)
    ways = [(ours, theirs)] if ours and theirs else []
    if "" in ids:
        ways += [({"": ids[""]}, {h: keys[h]}) for h in keys if not h or {*ids[""]} <= {*keys[h]}]
    if ways and roles.get(label) != "ordered":
        order = _by_id(sheet.where, *ways[0], source)
        rows = zip(order, features.labels or [""] * n_rows, strict=True)
        labels = [labels[row] if row >= 0 else own for row, own in rows]
        return replace(features, labels=labels, guess=None)
    if len(labels) != n_rows:
        raise ValueError(
            f"{sheet.where} has {len(labels):,} labels but {source} has {n_rows:,} rows"
        )
    guess = None if roles.get(label) == "ordered" else label
    names_of_rows = features.ids or next(iter(theirs.values()), None)
    return replace(features, labels=labels, ids=names_of_rows, guess=guess)


def _without_row_numbers(columns: Texts) -> Texts:
    def counts_rows(cells: list[str]) -> bool:
        return cells[0] in "01" and cells == [str(int(cells[0]) + n) for n in range(len(cells))]

    return {h: cells for h, cells in columns.items() if h or not (cells[0] and counts_rows(cells))}


def _by_id(where: str, ours: Texts, theirs: Texts, source: str) -> np.ndarray:
    """Return the row of the labels for each row of the features, or -1."""
    orders = {(a, b): positions(ours[a], theirs[b]) for a in ours for b in theirs}
    own, other = max(orders, key=lambda pair: ((orders[pair] >= 0).mean(), pair[0] == pair[1]))
    order, cells = orders[own, other], pd.Index(theirs[other])
    if not cells.is_unique:
        raise ValueError(f"{where}: the id {cells[cells.duplicated()][0]!r} appears twice")
    if order.min() < 0:  # labels for some of the rows, if every one of them finds its row
        places = dict(zip(respell(cells, ours[own]), range(len(cells)), strict=True))
        for stray in sorted(places.keys() - ours[own])[:1]:
            meant = listed(repr(name) for name in ours[own] if name.endswith(f"/{stray}"))
            raise ValueError(
                f"{where} has no row with the id {ours[own][order.argmin()]!r} of {source}, which "
                f"lacks the {stray!r} of its column {other!r}{meant and f' (write {meant})'}. Make "
                f"them match or, to join row for row, give {option(other, 'ignore')}"
            )
        order = np.array([places.get(name, -1) for name in ours[own]])
    for (_, rival), found in orders.items():
        if own != other and found.min() >= 0 and not np.array_equal(found, order):
            raise ValueError(
                f"{where}: both {other!r} and {rival!r} could hold the ids of {source}; say "
                f"which with {option(other, 'id')}"
            )
    return order
