"""Turn paths, sheets and pictures into arrays for the core. `zsl.core.seam` leads here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.diagnosis import refuse_encoded_labels, refuse_wrong_order
from zsl.app.encoders.extract import Pictures, extract_pictures
from zsl.app.encoders.identity import parts
from zsl.app.encoders.pretrained import Encoder, load_encoder, same_vectors
from zsl.app.files.feature_tables import refuse_gaps
from zsl.app.files.features import Features, is_unread, read_features
from zsl.app.files.headings import FITTED, column_order
from zsl.app.folders import class_labels, without_held_out
from zsl.app.names.embedding import class_texts, made_from_names, text_part, with_texts
from zsl.app.tables import pairing
from zsl.app.tables.candidates import conform
from zsl.app.tables.class_table import ClassTable
from zsl.app.tables.reading import Tidy, is_bare, is_numeric, tidy, tidy_like
from zsl.app.tables.schema import Schema
from zsl.core.arrays import as_array, as_matrix, column_names
from zsl.core.classes import Candidates, Classes
from zsl.core.estimator import ZeroShotEstimator
from zsl.protocol.dataset import Dataset, row_numbers


@dataclass(frozen=True)
class Reader:
    """How the input to ``fit`` was read, so that later input is read alike. A model stores it.

    ``roles`` says what the other columns beside the features were, and ``encoding`` how to read
    text files that are not in Unicode.
    """

    n_features: int
    feature_names: list[str] | None = None
    encoder: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    schema: Schema = field(default_factory=Schema)
    encoding: str | None = None

    def __bool__(self) -> bool:
        """Whether the input was anything more than numbers."""
        return bool(self.feature_names or self.encoder or not self.schema.is_plain)

    def read_features(self, source: Any) -> Features:
        """Read a feature file or a data frame as the one that ``fit`` was given was read."""
        roles = dict.fromkeys(self.feature_names or (), FITTED) | self.roles
        return read_features(source, width=self.n_features, columns=roles, encoding=self.encoding)

    def in_order(self, X: Any, what: str = "X") -> np.ndarray:
        """Return features as an array, with their columns in the fitted order."""
        matrix, fitted = as_matrix(X, what), (self.feature_names, self.n_features)
        return matrix[:, column_order(column_names(X), matrix.shape[1], *fitted, what)]

    def texts(self, classes: Classes) -> list[str]:
        """Return what a text encoder reads for each of these classes of the fitted table."""
        return class_texts(classes.index, self.schema.texts)


def reader_of(model: ZeroShotEstimator) -> Reader:
    """Return a fitted model's reader. One that was fitted on arrays knows only their width."""
    assert model._fitted  # which raises the right error if it is not fitted
    return model.reader_ or Reader(model.n_features_in_)


def read_arguments(
    X: Any, y: Any, prototypes: Any, rows: np.ndarray | None = None
) -> tuple[np.ndarray, Any, ClassTable, Reader | None]:
    """Read the arguments of ``fit``. Categories and gaps are learnt from ``rows`` alone."""
    is_list = is_bare(y) and len({*y}) == len(y)
    if prototypes is None and (is_list or np.ndim(y) == 2 or isinstance(y, str | PathLike)):
        y, prototypes = None, y  # fit(features, table), where the features have any labels
    X, y = pairing.read_labelled(X, y)
    if y is None and isinstance(X, Features) and text_part(X.encoder):
        y = np.full(len(X), "", object)
    if y is None or prototypes is None:
        raise ValueError(
            "fit needs X, y and the class table. Give scikit-learn's tools the table as "
            "params={'prototypes': table}, or in a Pipeline as STEP__prototypes=table"
        )
    X, y = without_held_out(X, y) if rows is None else (X, y)
    refuse_gaps(X)
    features = X if isinstance(X, Features) else None
    encoder, roles = (features.encoder, features.roles) if features else (None, {})
    matrix = as_matrix(X := features.named() if features else X, "X")
    table = tidy(prototypes, y)
    y = class_labels(features, y, table) if features else y
    classes = ClassTable.read(with_texts(table, encoder))
    labels = classes.rows_of(y, len(matrix), blanks=True)
    known = np.flatnonzero(labels >= 0) if rows is None else rows
    seen = np.unique(labels[known])
    if len(seen) < 2 or (text_part(encoder) and labels.min() < 0):  # any class may get pictures
        seen = np.arange(len(classes.index))
    classes = classes.learnt_from(seen)
    if features:
        refuse_wrong_order(features, labels, classes.values, known)
    if rows is None and labels.min() >= 0 and isinstance(classes.labels_like(y), pd.RangeIndex):
        refuse_encoded_labels(matrix, labels, classes)
    reader = Reader(matrix.shape[1], column_names(X), encoder, roles, classes.schema)
    return matrix, y, classes, reader or None


def read_dataset(data: Dataset) -> ClassTable:
    """Put arrays in place of the features and labels of ``data``, and return its classes."""
    X, y = pairing.read_labelled(data.X, data.y)
    X = replace(read_features(X if isinstance(X, Features) else as_array(X)), columns=None)
    X, table = replace(X, encoder=data.encoder or X.encoder), data.prototypes
    if data.reader and isinstance(table, pd.DataFrame) and data.reader.schema.fits(table):
        table = Tidy(table, data.reader.schema)  # a copy of a data set that has been read
    trainval = row_numbers(data.trainval, len(X), "trainval")
    data.X, data.y, classes, data.reader = read_arguments(X, y, table, trainval)
    data.encoder = X.encoder
    if made_from_names(classes.columns, data.encoder):
        data.semantics = "names"
    return classes


def read_rows(model: ZeroShotEstimator, X: Any) -> np.ndarray:
    """Return rows of features, given a table of them, its path or pictures."""
    if model.fitted_classes_ is None and isinstance(X, pd.DataFrame | Features):
        return as_matrix(X, "X")  # for a fit of the model's own, which noted nothing
    reader = reader_of(model)
    refuse_gaps(X := reader.read_features(X) if is_unread(X) else X)
    is_list = isinstance(X, list | tuple | np.ndarray | pd.Series | pd.Index)
    if isinstance(next(iter(X), None) if is_list else X, str | PathLike):
        X = encode_like(reader.encoder, X)
        if X.skipped and is_list:
            raise ValueError(
                f"cannot read {min(X.skipped.items())[1]}, so the answers would not line "
                "up with the list; zsl.extract leaves such files out, and gives the others' ids"
            )
    elif isinstance(X, Features) and X.encoder and reader.encoder:
        check_encoder("X", X.encoder, reader.encoder)
    elif isinstance(X, pd.Series) and len(X) == reader.n_features:  # one row
        X = X.to_frame().T
    return reader.in_order(X.named() if isinstance(X, Features) else X)


def read_candidates(model: ZeroShotEstimator, table: Any) -> Candidates:
    """Read and check a class table as the fitted one was read. None stands for that table."""
    reader, fitted = reader_of(model), model._fitted
    names = fitted.names or list(map(str, range(len(fitted.values))))
    part = text_part(reader.encoder)
    texts = class_texts(names, reader.schema.texts) if part else names
    if table is None:
        return fitted.candidates()._replace(texts=texts)
    where = str(table) if isinstance(table, str | PathLike) else "candidates"
    schema = reader.schema.with_levels(fitted.columns or [])
    read = tidy(table) if is_bare(table) else tidy_like(table, schema, fitted, reader.encoding)
    vectors = fitted.values if made_from_names(fitted.columns, reader.encoder) else ()
    known = dict(zip(names, texts, strict=True)), dict(zip(texts, vectors, strict=False))
    given = ClassTable.read(with_texts(read, reader.encoder, *known), where, names)
    values, matches = conform(given, fitted, schema, where)
    classes = Classes(values, given.index, fitted.columns)
    return Candidates(classes, matches, part and class_texts(given.index, given.schema.texts))


def numbers(model: ZeroShotEstimator, table: Any) -> Any:
    """Return candidates as a table of numbers, which is all that a method's own code is given."""
    if isinstance(table, pd.DataFrame) and is_numeric(table) and table.notna().all(axis=None):
        is_fitted = (fitted := model.fitted_classes_) and column_names(table) == fitted.columns
        if table.shape[1] and (is_fitted or not model.reader_):
            return table
    return model._candidates(table).classes.table()


def encode_like(identity: str | None, source: Any, moved_to: Sequence[str] = ()) -> Features:
    """Encode pictures as ``identity`` records. ``moved_to`` says where each encoder now is."""
    pictures = Pictures.of(source)
    if not parts(identity):
        raise ValueError(
            f"{pictures.source} is not features, and the model records no encoder for pictures: "
            "fit it on features from `zsl extract`"
        )
    return extract_pictures(pictures, _load(identity, moved_to), identity=identity)


def check_encoder(
    subject: str, found: str | None, fitted_on: str | None, moved_to: Sequence[str] = ()
) -> None:
    """Refuse features whose encoder is not the one that a model was fitted on."""
    if moved_to:
        _load(fitted_on, moved_to)  # so that class names can be embedded from there
    ours, theirs = parts(found), parts(fitted_on)
    if len(ours) != len(theirs) or not all(map(same_vectors, ours, theirs)):
        first, second = (
            f"the encoder {e}" if e else "an unrecorded encoder" for e in (found, fitted_on)
        )
        raise ValueError(
            f"{subject} comes from {first}, but the model was fitted on features from {second}; "
            "make both with the same one"
        )


def _load(identity: str | None, moved_to: Sequence[str]) -> list[Encoder]:
    recorded = parts(identity)
    if moved_to and len(moved_to) != len(recorded):
        raise ValueError(f"name one encoder for each of the model's, in order: {identity}")
    return [load_encoder(part, place) for part, place in zip_longest(recorded, moved_to)]
