"""Keep what a user corrected in a feature file when it is extracted again."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from zsl.app.encoders.identity import parts
from zsl.app.files.features import Features, read_features
from zsl.app.folders import folder_labels
from zsl.core.spelling import warn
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
    warn(f"left out the rows that were deleted from {path}: {len(deleted):,}")
    return new[[row for name, row in rows.items() if name not in deleted]]


def _with_labels(new: Features, old: Features, rows: dict[str, int]) -> Features:
    if not (old.ids and old.labels):
        return new
    labels, kept = list(new.labels or [""] * len(new)), 0
    is_alike = [p.digest for p in parts(old.encoder)] == [p.digest for p in parts(new.encoder)]
    earlier = zip(old.ids, old.labels, folder_labels(old.ids), old.X, strict=True)
    for name, label, folder, vector in earlier:
        if label in (folder, name.partition("/")[0].strip()):
            continue
        row, reach = rows.get(name), _SAME_PICTURE * np.linalg.norm(vector)
        if row is None or (is_alike and np.linalg.norm(new.X[row] - vector) > reach):
            what = f"the label {label!r} of {name}, a picture that is gone or changed"
            raise _loses(old.source, what)
        labels[row], kept = label, kept + 1
    if kept:
        warn(f"kept the labels that were edited in {old.source}: {kept:,}")
    return replace(new, labels=labels) if kept else new


def _loses(path: Path, what: str) -> FileExistsError:
    return FileExistsError(
        f"writing {path} again would lose {what}: choose another name, or replace it with --force"
    )
