"""Keep what a user corrected in a feature file when it is extracted again."""

import json
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from zsl.app.encoders.identity import parts
from zsl.app.files.features import Features, read_features
from zsl.app.folders import folder_labels
from zsl.disk.cache import open_cache

# Precision and hardware move a picture's vector by less than this share of its length.
_SAME_PICTURE = 0.1


def note_ids(features: Features, cache: Path) -> None:
    """Record what was extracted, by which a deleted row is later told from a new picture."""
    with open_cache(cache) as store:
        store.add({"ids": json.dumps(features.ids).encode()})


def keep_corrections(new: Features, path: Path, cache: Path, files: dict[str, Path]) -> Features:
    """Give ``new`` the labels and the deletions of the earlier output at ``path``.

    Edits that cannot be carried over are refused. ``files`` gives the picture of each id.
    """
    old = read_features(path)
    if not old.ids:
        raise _loses(path, "its edits, as it has no column 'id'")
    for column, role in old.roles.items():
        if role == "ignore":
            raise _loses(path, f"its column {column!r}")
    with open_cache(cache) as store:
        extracted = set(json.loads(store.get(["ids"]).get("ids", b"[]")))
    counts, rows = Counter(old.ids), {name: row for row, name in enumerate(new.ids or [])}
    for name, count in counts.items():
        if count > 1 or not (name in rows or name in extracted):
            raise _loses(path, f"the row {name!r}, which may have been added by hand")
    absent, saved = rows.keys() - counts, path.stat().st_mtime
    for name in sorted(absent) if not extracted else ():
        if files[name].stat().st_ctime <= saved:  # with no record, only a later picture is new
            raise _loses(path, f"what may be the deletion of the row {name!r}")
    new = _with_labels(new, old, rows)
    if not (deleted := absent & extracted):
        return new
    warnings.warn(
        f"left out the rows that were deleted from {path}: {len(deleted):,}", stacklevel=1
    )
    return new[[row for name, row in rows.items() if name not in deleted]]


def _with_labels(new: Features, old: Features, rows: dict[str, int]) -> Features:
    if not (old.ids and old.labels):
        return new
    labels, kept = list(new.labels or [""] * len(new)), 0
    digests = [[part.digest for part in parts(features.encoder)] for features in (old, new)]
    for name, label, folder, vector in zip(
        old.ids, old.labels, folder_labels(old.ids), old.X, strict=True
    ):
        if label in (folder, name.partition("/")[0].strip()):
            continue
        row = rows.get(name)
        if row is None or (digests[0] == digests[1] and _differs(new.X[row], vector)):
            what = f"the label {label!r} of {name}, a picture that is gone or changed"
            raise _loses(old.source, what)
        labels[row], kept = label, kept + 1
    if kept:
        warnings.warn(f"kept the labels that were edited in {old.source}: {kept:,}", stacklevel=1)
    return replace(new, labels=labels) if kept else new


def _differs(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.linalg.norm(first - second) > _SAME_PICTURE * np.linalg.norm(second))


def _loses(path: Path, what: str) -> FileExistsError:
    return FileExistsError(
        f"writing {path} again would lose {what}: choose another name, or replace it with --force"
    )
