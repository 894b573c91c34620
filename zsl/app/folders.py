"""What a picture's folders say: its class, and whether it is kept for testing."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.features import Features
from zsl.app.files.headings import is_special
from zsl.app.names.embedding import text_part
from zsl.app.tables.reading import Tidy
from zsl.core.arrays import as_array
from zsl.core.spelling import key, listed, positions, warn

_PART = r"(.*[\W_])?({})([\W_\d].*|set)?"
_TRAINING = re.compile(_PART.format("train(ing|val)?"), re.I)
_HELD_OUT = re.compile(
    _PART.format(r"val(id|idation)?|test(ing)?|eval(uation)?|dev|h[oe]ld.?out"), re.I
)
#: The label that the report gives a picture of no listed class. Fitting leaves it out.
NO_CLASS = "(none of these)"


def folder_labels(ids: list[str]) -> list[str]:
    """Label each relative path by its first folder, or by its second under ``train/CLASS/``."""
    folders = [[name.strip() for name in path.split("/")[:-1]] for path in ids]
    split = all(_TRAINING.fullmatch(p[0]) or _HELD_OUT.fullmatch(p[0]) for p in folders if p)
    level = int(split and any(len(path) > 1 for path in folders))
    return [path[level] if len(path) > level else "" for path in folders]


def training_rows(ids: Sequence[str], labels: Iterable[object]) -> np.ndarray:
    """Mask the paths to learn from: all but those in a folder such as ``test`` beside ``train``."""
    paths = [tuple(re.split(r"[/\\]", path)[:-1]) for path in ids]
    folders = {path[: n + 1] for path in set(paths) for n in range(len(path))}
    classes = set(labels)  # "train" may be one
    folders = {folder for folder in folders if folder[-1] not in classes}
    split = {folder[:-1] for folder in folders if _TRAINING.fullmatch(folder[-1])}
    held_out = {f for f in folders if f[:-1] in split and _HELD_OUT.fullmatch(f[-1])}
    left_out = np.array([any(p[: n + 1] in held_out for n in range(len(p))) for p in paths], bool)
    if held_out:
        names = " and ".join(sorted({f"{folder[-1]}/" for folder in held_out}))
        warn(f"left out the {left_out.sum():,} pictures in {names}, which are for testing")
    return ~left_out


def without_held_out(X: Any, y: Any) -> tuple[Any, Any]:
    """Leave out the rows in a folder such as ``test``, and those labelled `NO_CLASS`."""
    if not (isinstance(X, Features) and X.ids and len(X) == len(y)):
        return X, y
    kept = training_rows(X.ids, X.labels or ()) & (np.asarray(y, object).ravel() != NO_CLASS)
    return (X, y) if kept.all() else (X[kept], np.asarray(y)[kept])


def class_labels(features: Features, y: Any, classes: Tidy) -> Any:
    """Where names can stand in for labels, blank those that are only folders, such as a site's.

    A folder whose name is near a class's keeps its label, and so is reported as misspelt.
    """
    if not (text_part(features.encoder) and isinstance(table := classes.table, pd.DataFrame)):
        return y
    y, names = as_array(y), list(map(str, table.index))
    paths = (map(str.strip, path.split("/")[:-1]) for path in features.ids or ())
    is_folder = np.array([label in path for label, path in zip(y, paths, strict=False)], bool)
    folders = pd.unique(y[np.flatnonzero(is_folder)]).tolist()
    nearness, keys = 0.6 if (positions(folders, names) >= 0).any() else 0.8, [*map(key, names)]
    if places := [name for name in folders if not get_close_matches(key(name), keys, 1, nearness)]:
        warn(f"these folders name no class, so their pictures have no label: {listed(places)}")
        y = np.where(is_folder & np.isin(y, places), "", y)
    heading = classes.schema.name_column or "class"
    if not (table.shape[1] or is_special(heading) or any(y)):
        raise ValueError(
            f"{heading!r} may be the class table's heading or its first class: make the first row "
            "'class', or list the names alone in a .txt file"
        )
    return y
