"""Pair features with labels and a class table, for fitting or as a data set with a split."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.features import Features, is_unread, read_features
from zsl.app.files.headings import Roles, option
from zsl.app.folders import class_labels, without_held_out
from zsl.app.names.embedding import text_part
from zsl.app.tables.reading import Tidy, read_table
from zsl.core.arrays import as_array
from zsl.core.spelling import key, positions, respell, suggest
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import MIN_CLASSES, find_copies, split_masks


def read_labelled(X: Any, y: Any) -> tuple[Any, Any]:
    """Read ``X`` if it is a file or a table with headings, and take ``y`` from it if need be."""
    # Integers may be left over from two different numberings, but ids in text cannot.
    if isinstance(y, pd.Series) and isinstance(X, pd.DataFrame) and y.index.dtype.kind == "O":
        is_reordered = len(y) == len(X) and y.index.is_unique and X.index.isin(y.index).all()
        y = y.reindex(X.index) if is_reordered else y
    is_table = isinstance(y, str | PathLike) or (isinstance(y, pd.DataFrame) and y.shape[1] > 1)
    if is_table:
        X, y = read_features(X, y), None
    elif is_unread(X):
        given = None if y is None else pd.DataFrame({"y": as_array(y).ravel()})
        X = read_features(X, given, columns=None if y is None else {"y": "ordered"})
    if y is None and isinstance(X, Features) and X.labels is not None:
        y = np.array(X.labels, object)
    return X, y


def read_training(
    features: Any,
    classes: Any,
    labels: Any = None,
    columns: Roles | None = None,
    encoding: str | None = None,
    whole: bool = False,
    blanks: bool = False,
) -> tuple[Features, np.ndarray, Tidy]:
    """Return the features, their labels as the class table spells them, and that table.

    ``columns`` corrects the roles of columns in any of the tables. ``whole`` keeps ``test/`` too.
    With ``blanks``, a row that has no label gets "".
    """
    known = read_features(features, labels, columns=columns, encoding=encoding)
    if known.labels is None and blanks and text_part(known.encoder):
        known = replace(known, labels=[""] * len(known))
    if known.labels is None:
        raise ValueError(
            f"{known.source} has no labels: add a column or array named 'label', name the column "
            f"with {option('NAME', 'label')}, give a table of them with --labels, or extract from "
            "a folder with one subfolder for each class. `zsl fit` needs no labels if an encoder "
            "has a text side"
        )
    known = known if whole else without_held_out(known, known.labels)[0]
    names = pd.unique(y := np.array(known.labels, object))
    # With a table of labels, a role may be for a column of that.
    others = [*known.roles, *(known.columns or ())] if labels is None else None
    table, schema = read_table(classes, [*filter(None, names)], columns, encoding, False, others)
    # Sorted, so that seeded splits do not depend on the order of the table's rows.
    table = table.rename(index=str).sort_index(key=lambda index: index.map(key))
    if blanks:
        y = class_labels(known, y, Tidy(table, schema))
    codes, names = pd.factorize(y)
    rows, faults = positions(names, table.index.tolist()), []
    for code in (wrong := np.flatnonzero((rows < 0) & ~(blanks & (names == ""))))[:50]:
        first, label = int(np.argmax(codes == code)), names[code]
        place = f"row {first + 1 if known.rows is None else known.rows[first]}"
        place += f" ({known.ids[first]})" if known.ids else ""
        if not label:
            raise ValueError(f"{known.source}: {place} has no label")
        faults.append(f"{place} has the label {label!r}{suggest(label, table.index)}")
    if faults:
        where = "the class table" if isinstance(classes, pd.DataFrame) else classes
        summary = f"{len(wrong)} label(s) name no class in {where}"
        raise ValueError(f"{known.source}: {summary}: {'; '.join(faults)}")
    y = np.append(table.index.to_numpy(object), "")[rows[codes]]
    return replace(known, labels=y.tolist()), y, Tidy(table, schema)


def load_tables(
    features: Any,
    classes: Any,
    seed: int = 0,
    unseen: Sequence[str] | None = None,
    labels: Any = None,
    columns: Roles | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Make a `zsl.Dataset` from your own feature file and class table.

    A quarter of the classes that have images become unseen, and a fifth of the images of the
    others become ``test_seen``. Near copies of an image stay on its side.

    Parameters
    ----------
    features : path or DataFrame
        A row for each image, as for `zsl.read_features`.
    classes : path or DataFrame
        A row for each class, as for `zsl.read_classes`.
    seed : int
        Chooses the unseen classes and the test images.
    unseen : list of str, optional
        The names of the unseen classes, in place of a random quarter.
    labels, columns, encoding : optional
        As for `zsl.read_features`. The last two apply to the class table too.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> features = pd.DataFrame({"label": [*"abcdef"] * 5, "f": [n / 7 for n in range(30)]})
    >>> classes = pd.DataFrame({"class": [*"abcdef"], "mass": [3.5, 1.2, 8, 4.4, 9, 2]})
    >>> data = zsl.load_tables(features, classes, unseen=["e", "f"])
    >>> len(data.seen_classes), len(data.test_unseen)
    (4, 10)
    """
    # Classes that are named as unseen may well be those in test/.
    read, _, table = read_training(features, classes, labels, columns, encoding, bool(unseen))
    return split_classes(read, table, seed, unseen)


def split_classes(features: Any, classes: Any, seed: int, unseen: Sequence[str] | None) -> Dataset:
    """Do `load_tables` on what `read_training` returns."""
    y = classes.table.index.get_indexer(labels := np.array(features.labels, object))
    present = np.unique(y)
    if unseen:
        known = dict(zip(classes.table.index[present], present, strict=True))
        for name in set(names := respell(unseen, list(known))) - set(known):
            raise ValueError(f"{features.source} has no image of {name!r}{suggest(name, known)}")
        held_out = np.unique([known[name] for name in names])
    else:
        held_out = np.random.default_rng(seed).permutation(present)[: max(2, len(present) // 4)]
    if len(held_out) < 2 or len(present) - len(held_out) < MIN_CLASSES:
        raise ValueError(
            f"{features.source} has images of {len(present)} classes; a split needs at least "
            f"{MIN_CLASSES + 2}: {MIN_CLASSES} or more to learn from and 2 or more unseen"
        )
    copies = find_copies(features.X, y, np.arange(len(y)))
    trainval, test_unseen, test_seen = split_masks(y, held_out, seed, copies)
    data = Dataset(features, labels, classes, trainval, test_unseen, test_seen, copies=copies)
    data.name, data.features = features.source.name, features.encoder or "custom"
    data.split = "chosen" if unseen else f"random-{seed}"
    return data
