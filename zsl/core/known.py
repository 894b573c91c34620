"""What a fitted model knows of its input, and the checks of new input against it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.encoders.applying import as_rows
from zsl.app.files.features import Features, is_unread, read_features
from zsl.app.files.numbers import refuse_gap_codes
from zsl.app.names.embedding import is_bare, made_from_names, text_part, with_texts
from zsl.app.names.wording import class_texts
from zsl.app.tables.candidates import Fitted, conform, seen_numbers
from zsl.app.tables.classes import Classes
from zsl.app.tables.description import Description
from zsl.app.tables.reading import tidy_like
from zsl.core.arrays import as_matrix, chunks, column_names, column_order
from zsl.core.labelled import LabelledFeatures

_CHECKED = "zsl_checked"


class Candidates(NamedTuple):
    """Classes to choose among, with their columns in the order that the model was fitted on.

    ``matches`` gives each one's number among the seen classes, or -1.
    """

    classes: Classes
    matches: np.ndarray

    @property
    def seen(self) -> np.ndarray:
        """Marks the seen classes."""
        return self.matches >= 0

    def table(self) -> pd.DataFrame:
        """Return a data frame of numbers, which gives no warning again while it is unchanged."""
        table = self.classes.frame(self.classes.index)
        table.attrs[_CHECKED] = zlib.crc32(self.classes.values.tobytes())
        return table


@dataclass(frozen=True)
class KnownInput:
    """The columns, encoder and classes that ``fit`` was given.

    ``table`` and ``labels`` are the whole class table and what ``predict`` calls its rows. Models
    of format 1 have neither. ``description`` says how that table was read, and ``roles`` what the
    other columns beside the features were.
    """

    n_features: int
    feature_names: list[str] | None
    encoder: str | None
    attribute_names: list[str] | None
    seen_names: list[str] | None
    seen_prototypes: np.ndarray
    table: np.ndarray | None = None
    names: list[str] | None = None
    labels: list[Any] | None = None
    description: Description = field(default_factory=Description)
    roles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, data: LabelledFeatures) -> "KnownInput":
        classes, names = data.classes, data.classes.names
        return cls(
            n_features=data.X.shape[1],
            feature_names=data.columns,
            encoder=data.encoder,
            attribute_names=classes.columns,
            seen_names=None if names is None else [names[row] for row in data.seen],
            seen_prototypes=classes.values[data.seen],
            table=classes.values.copy(),
            names=names,
            labels=data.class_labels.tolist(),
            description=classes.description,
            roles=data.roles,
        )

    def read_features(self, source: Any) -> Features:
        """Read a feature file or a data frame as the one that ``fit`` was given was read."""
        roles = self.roles | dict.fromkeys(self.feature_names or (), "number")
        return read_features(source, width=self.n_features, columns=roles)

    def rows(self, X: Any) -> Any:
        """Return rows of features, given those, a single one, a table, its path or pictures."""
        if is_unread(X) and column_names(X) != (self.feature_names or []):
            X = self.read_features(X)
        return as_rows(X, self.encoder, self.n_features)

    def blocks(self, X: Any, rows: np.ndarray | None, width: int) -> Iterator[np.ndarray]:
        """Yield ``X[rows]`` in checked blocks, with its columns in the fitted order."""
        matrix = as_matrix(X := self.rows(X), "X")
        order = column_order(
            column_names(X), matrix.shape[1], self.feature_names, self.n_features, "X"
        )
        if rows is None:
            refuse_gap_codes(matrix, "X")
        return (block[:, order] for _, block in chunks(matrix, rows, width))

    def candidates(self, table: Any) -> Candidates:
        """Check a table of candidates. None stands for the table that ``fit`` was given."""
        fitted = Fitted(
            self.description,
            self.attribute_names,
            self.seen_prototypes if self.table is None else self.table,
            self.names,
            self.seen_prototypes,
            self.seen_names,
        )
        texts, vectors = self._texts
        if table is None:
            if self.table is None:
                raise ValueError("a model of format 1 holds no class table: give the candidates")
            classes = Classes(self.table, pd.Index(self.labels), self.attribute_names)
            matches = seen_numbers(self.names, self.table, fitted)
            # The labels may be row numbers, which say nothing of a class.
            by_label = dict(zip(map(str, classes.index), texts.values(), strict=False))
            description = replace(self.description, texts=by_label)
            return Candidates(replace(classes, description=description), matches)
        where = str(table) if isinstance(table, str | PathLike) else "candidates"
        if not is_bare(table):
            table = tidy_like(table, self.description, self.attribute_names, self.seen_names or [])
        given = Classes.of(table := with_texts(table, self.encoder, texts, vectors), where)
        checksum = table.attrs.get(_CHECKED) if isinstance(table, pd.DataFrame) else None
        is_checked = checksum is not None and checksum == zlib.crc32(given.values.tobytes())
        values, matches = conform(given, fitted, where, quiet=is_checked)
        description = replace(self.description, texts=given.description.texts)
        return Candidates(Classes(values, given.index, self.attribute_names, description), matches)

    @property
    def _texts(self) -> tuple[dict[str, str], dict[str, np.ndarray]]:
        """Each class's text for the encoder, and each text's vector if those make up the table."""
        if (part := text_part(self.encoder)) is None or self.table is None:
            return {}, {}
        names = self.names or list(map(str, range(len(self.table))))
        texts = class_texts(names, self.description.texts)
        vectors = self.table if made_from_names(self.attribute_names, part) else ()
        return dict(zip(names, texts, strict=True)), dict(zip(texts, vectors, strict=False))
