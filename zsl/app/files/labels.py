"""Join a separate table of labels to features."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from zsl.app.files.cells import Sheet
from zsl.app.files.headings import CLASSES, NOTES, Roles, assign, first_of, is_id, option
from zsl.app.files.rows import UNHEADED
from zsl.core.spelling import key, listed, positions


class Joined(NamedTuple):
    """Each row's label and id."""

    labels: list[str]
    ids: list[str] | None


def join_labels(
    sheet: Sheet, ids: Mapping[str, list[str]], n_rows: int, source: str, columns: Roles | None
) -> Joined:
    """Join by a column that holds the features' ``ids``; row for row only if one side has none."""
    roles = assign(columns, sheet.headings)
    free = [h for h in sheet.headings if h not in roles and key(h) not in NOTES]
    label = next((h for h in roles if roles[h] == "label"), first_of(free, CLASSES))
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
    if ours and theirs:
        return _by_id(sheet, labels, ours, theirs, source)
    if "" in ids and "" in keys:
        return _by_id(sheet, labels, {"": ids[""]}, {"": keys[""]}, source)
    if len(labels) != n_rows:
        raise ValueError(
            f"{sheet.where} has {len(labels):,} labels but {source} has {n_rows:,} rows"
        )
    for heading in theirs.keys() if ids else ():
        if (positions(ids[""], theirs[heading]) >= 0).all():
            return _by_id(sheet, labels, ids, {heading: theirs[heading]}, source)
    return Joined(labels, next(iter(theirs.values()), None))


def _without_row_numbers(columns: Mapping[str, list[str]]) -> dict[str, list[str]]:
    def counts_rows(cells: list[str]) -> bool:
        return cells[0] in "01" and cells == [str(int(cells[0]) + n) for n in range(len(cells))]

    return {h: cells for h, cells in columns.items() if h or not (cells[0] and counts_rows(cells))}


def _by_id(
    sheet: Sheet,
    labels: list[str],
    ours: Mapping[str, list[str]],
    theirs: Mapping[str, list[str]],
    source: str,
) -> Joined:
    orders = {(a, b): positions(ours[a], theirs[b]) for a in ours for b in theirs}
    own, other = max(orders, key=lambda pair: ((orders[pair] >= 0).mean(), pair[0] == pair[1]))
    order, cells = orders[own, other], theirs[other]
    if order.min() < 0:
        raise ValueError(
            f"{sheet.where} has no row with the id {ours[own][order.argmin()]!r} of {source}: its "
            f"column {other!r} holds {cells[0]!r} and the like. Make them match or, to join row "
            f"for row, give {option(other, 'ignore')}"
        )
    for (_, rival), found in orders.items():
        if own != other and found.min() >= 0 and not np.array_equal(found, order):
            raise ValueError(
                f"{sheet.where}: both {other!r} and {rival!r} could hold the ids of {source}; say "
                f"which with {option(other, 'id')}"
            )
    first_rows: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if first_rows.setdefault(cell, row) != row:
            raise ValueError(f"{sheet.where}: the id {cell!r} appears twice")
    return Joined([labels[row] for row in order], ours[own])
