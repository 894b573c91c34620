"""Read users' feature files (tables, NumPy and MATLAB), and write features and tables."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.encoders.identity import parts
from zsl.app.files.array_files import FORMAT_VERSION, check_version, read_arrays
from zsl.app.files.cells import TABLE_SUFFIXES, Sheet
from zsl.app.files.feature_tables import FeatureColumns, feature_matrix
from zsl.app.files.headings import Roles, assign
from zsl.app.files.labels import join_labels, read_labels
from zsl.app.files.numbers import refuse_summaries
from zsl.core.arrays import as_matrix, chunks
from zsl.disk.atomic import atomic
from zsl.disk.cell_text import csv_text

FEATURE_SUFFIXES = (*TABLE_SUFFIXES, ".npy", ".npz", ".mat")
# A table has no place for metadata that survives a spreadsheet, except its column names.
_EXTRACTED = re.compile(r"zsl(\d+) (.+@[0-9a-f]+):(\d+)", re.IGNORECASE)
WRITTEN_SUFFIXES = (".parquet", ".csv", ".tsv")


@dataclass(frozen=True)
class Features:
    """A matrix (n, d) with whatever its file says about it.

    It stands in for ``X`` as an array. ``encoder`` is an identity from `zsl.app.encoders.identity`.
    ``rows`` numbers the rows as the file's owner sees them. ``skipped`` gives the id of each file
    that could not be read, by its place among all the files. ``roles`` says what a table's other
    columns were taken for. ``guess`` is the heading of labels that were joined by order alone.
    """

    source: Path
    X: np.ndarray
    ids: list[str] | None = None
    labels: list[str] | None = None
    columns: list[str] | None = None
    encoder: str | None = None
    rows: np.ndarray | None = None
    skipped: dict[int, str] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    guess: str | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.X, dtype) if copy else np.asarray(self.X, dtype)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, key: Any) -> Any:
        """Return some rows with their ids, labels and encoder. Any other index gives an array."""
        rows, *columns = key if isinstance(key, tuple) else (key,)
        is_whole = all(c is ... or str(c) == str(slice(None)) for c in columns)
        if not is_whole or self.X[rows].ndim != 2:
            return self.X[key]
        places = np.arange(len(self))[rows]
        ids, labels = (texts and [texts[n] for n in places] for texts in (self.ids, self.labels))
        numbers = None if self.rows is None else self.rows[places]
        return replace(self, X=self.X[rows], ids=ids, labels=labels, rows=numbers, skipped={})

    def copy(self) -> "Features":
        return replace(self, X=self.X.copy())

    def __repr__(self) -> str:
        return f"Features({self.source}: {len(self):,} x {self.shape[1]:,}, by {self.encoder})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape

    def named(self, columns: list[str] | None = None) -> Any:
        """Return ``X``, uncopied, as a data frame if its columns have names."""
        columns = columns or self.columns
        return self.X if columns is None else pd.DataFrame(self.X, columns=columns, copy=False)

    def arrays(self) -> dict[str, Any]:
        """Return the variables of the .npz file that `read_features` reads back."""
        known = {"ids": self.ids, "labels": self.labels, "encoder": self.encoder}
        given = {name: value for name, value in known.items() if value}
        return {"features": self.X, "format_version": FORMAT_VERSION, **given}


def is_unread(X: Any) -> bool:
    """Say whether ``X`` is a feature file, or a data frame whose headings may need sorting out."""
    if isinstance(X, pd.DataFrame):
        return X.columns.dtype.kind == "O" and len(X) > 0
    is_path = isinstance(X, str | PathLike)
    return is_path and Path(X).suffix.lower() in FEATURE_SUFFIXES and not Path(X).is_dir()


def read_features(
    features: Any,
    labels: Any = None,
    width: int | None = None,
    columns: Roles | None = None,
    encoding: str | None = None,
) -> Features:
    """Read features as `fit` would, to correct how they are read or to join labels to them.

    Parameters
    ----------
    features : path, list of paths, DataFrame or array
        A row for each image. An id that several files share becomes ``FILE/ID``.
    labels : path or DataFrame, optional
        A table with the column ``label``, joined by the rows' ids if both sides have some; or a
        .npy file with a label for each row. A row that it does not list keeps any label of its own.
    width : int, optional
        The number of features, which tells which way round a MATLAB matrix without labels is.
    columns : dict, optional
        Gives headings the role ``"label"``, ``"id"``, ``"ignore"``, ``"number"`` or
        ``"ordered"``.
    encoding : str, optional
        Of a text file that is not in Unicode, such as ``"cp1251"``.

    Returns
    -------
    Features
        With ``X``, ``ids``, ``labels`` and ``columns``. ``fit``, `zsl.tune` and ``predict`` take it
        in place of ``X``.

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> table = pd.DataFrame({"bird": ["jay", "wren"], "year": [2020, 2021], "f": [0.5, 0.2]})
    >>> read = zsl.read_features(table, columns={"bird": "label", "year": "ignore"})
    >>> read.labels, read.columns
    (['jay', 'wren'], ['f'])
    """
    if isinstance(features, list) and features and isinstance(features[0], str | PathLike):
        paths = dict.fromkeys(features)
        files = (read_features(path, None, width, columns, encoding) for path in paths)
        features = _stacked([*files]) if len(paths) > 1 else features[0]
    labels = None if labels is None else read_labels(labels, encoding)
    is_path = isinstance(features, str | PathLike)
    is_table = is_path and Path(features).suffix.lower() in TABLE_SUFFIXES
    if isinstance(features, pd.DataFrame) or (is_table and not Path(features).is_dir()):
        return _from_table(Sheet.of(features, "X", encoding), labels, columns)
    if is_path:
        features = _from_array_file(Path(features), width)
    elif not isinstance(features, Features):
        features = Features(Path("X"), as_matrix(features, "X"))
    ids = {"id": features.ids} if features.ids else {}
    return features if labels is None else join_labels(features, labels, ids, columns)


def _stacked(files: list[Features]) -> Features:
    first, counts = files[0], Counter(name for file in files for name in set(file.ids or ()))
    blocks, ids, labels, rows = [], [], [], []
    for file in files:
        if [p.digest for p in parts(file.encoder)] != [p.digest for p in parts(first.encoder)]:
            raise ValueError(f"{first.source} and {file.source} come from different encoders")
        if file.shape[1] != first.shape[1] or {*(file.columns or ())} != {*(first.columns or ())}:
            raise ValueError(f"{first.source} and {file.source} have different columns")
        blocks.append(file.named()[first.columns] if file.columns else file.X)
        rows.append(np.arange(1, len(file) + 1) if file.rows is None else file.rows)
        own, prefix = file.ids or list(map(str, rows[-1])), f"{file.source.as_posix()}/"
        ids += [name if file.ids and counts[name] == 1 else prefix + name for name in own]
        labels += file.labels or [""] * len(file)
    source = Path(" + ".join(str(file.source) for file in files))
    stacked = replace(first, source=source, X=np.vstack(blocks), rows=np.concatenate(rows))
    return replace(stacked, ids=ids if counts else None, labels=labels if any(labels) else None)


def _from_array_file(path: Path, width: int | None) -> Features:
    path.stat()
    if path.suffix.lower() not in FEATURE_SUFFIXES or path.is_dir():
        raise ValueError(
            f"{path}: expected features in a file ending in {', '.join(FEATURE_SUFFIXES)}; "
            "`zsl extract` makes one from pictures"
        )
    X, text, encoder = read_arrays(path, width)
    X = as_matrix(X, str(path))
    for role, values in text.items():
        if len(values) != len(X):
            raise ValueError(f"{path} has {len(X):,} rows of features but {len(values):,} {role}")
    for _ in chunks(X, what=f"{path} (counting from 0)"):
        pass
    return Features(path, X, text.get("ids"), text.get("labels"), encoder=encoder)


def _from_table(sheet: Sheet, labels: Any, columns: Roles | None) -> Features:
    found = FeatureColumns.of(sheet, roles := assign(columns, sheet.headings))
    ids = {heading: sheet.text(heading) for heading in found.ids}
    if sheet.cells.index.dtype.kind == "O":
        ids.setdefault("index", list(map(str, sheet.cells.index)))
    own = None if found.label is None else sheet.text(found.label)
    # The labels come first, since they help to tell which columns are features.
    read = Features(Path(sheet.where), sheet.rows[:, None], next(iter(ids.values()), None), own)
    if labels is not None:
        read = join_labels(read, labels, ids, columns)
        found = FeatureColumns.of(sheet, roles, read.labels)
    X = feature_matrix(sheet, found.features, roles)
    if names := [*filter(None, [*ids.values(), own])]:
        refuse_summaries(sheet.where, names, X, sheet.rows)
    # Fitting gathers rows, so a file's columns are laid out again; a data frame is not copied.
    X = as_matrix(np.ascontiguousarray(X) if sheet.is_file else X, sheet.where)
    roles = found.announce(sheet, roles)
    return _with_encoder(replace(read, X=X, columns=found.features, rows=sheet.rows, roles=roles))


def _with_encoder(features: Features) -> Features:
    """Read the encoder from the column names that `zsl extract` writes."""
    path, columns = features.source, features.columns or []
    matches = [match for match in map(_EXTRACTED.fullmatch, columns) if match]
    if not matches:
        return features
    check_version(path, matches[0][1])
    order = np.argsort([int(match[3]) for match in matches])
    expected = [(matches[0][2].lower(), n) for n in range(len(columns))]
    if [(matches[n][2].lower(), int(matches[n][3])) for n in order] != expected:
        raise ValueError(
            f"{path}: columns were added to or removed from those that `zsl extract` wrote; "
            "undo that, or rename them all to use them as plain features"
        )
    X = features.X if (np.diff(order) > 0).all() else features.X[:, order]
    return replace(features, X=X, columns=None, encoder=matches[0][2])


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write the columns of ``table`` in the format that the end of ``path`` names."""
    suffix = path.suffix.lower()
    with atomic(path) as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False, use_dictionary=False)
        else:
            draft.write_bytes(csv_text(table, separator="\t" if suffix == ".tsv" else ",").encode())


def write_features(features: Features, path: Path) -> None:
    """Write features as a table, or as a .npz file."""
    if path.suffix.lower() == ".npz":
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez(file, **features.arrays())
    else:
        tag = f"zsl{FORMAT_VERSION} {features.encoder}:" if features.encoder else "f"
        table = features.named(features.columns or [f"{tag}{n}" for n in range(features.shape[1])])
        texts = {k: v for k, v in {"id": features.ids, "label": features.labels}.items() if v}
        write_table(pd.concat([pd.DataFrame(texts), table], axis=1), path)
