"""Keep what a user corrected in a feature file when it is extracted again."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from zsl.app.files.features import Features, read_features
from zsl.app.files.pictures import folder_labels

# Precision and hardware move a picture's vector by less than this share of its length.
_SAME_PICTURE = 0.1


def keep_corrections(new: Features, path: Path) -> Features:
    """Give ``new`` the labels that were edited in the earlier output at ``path``.

    Edits that cannot be carried over are refused, since writing ``path`` would lose them.
    """
    old = read_features(path)
    for column, role in old.roles.items():
        if role == "ignore":
            raise _loses(path, f"its column {column!r}")
    if not (old.ids and old.labels and new.ids):
        return new
    rows, labels = {name: row for row, name in enumerate(new.ids)}, list(new.labels or [])
    labels, kept = labels or [""] * len(new.ids), 0
    for name, label, folder, vector in zip(
        old.ids, old.labels, folder_labels(old.ids), old.X, strict=True
    ):
        if label in (folder, name.partition("/")[0].strip()):
            continue
        row = rows.get(name)
        if row is None or (old.encoder == new.encoder and _differs(new.X[row], vector)):
            raise _loses(path, f"the label {label!r} of {name}, a picture that is gone or changed")
        labels[row], kept = label, kept + 1
    if kept:
        warnings.warn(f"kept the labels that were edited in {path}: {kept:,}", stacklevel=1)
    return replace(new, labels=labels) if kept else new


def _differs(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.linalg.norm(first - second) > _SAME_PICTURE * np.linalg.norm(second))


def _loses(path: Path, what: str) -> FileExistsError:
    return FileExistsError(
        f"writing {path} again would lose {what}: choose another name, or replace it with --force"
    )
