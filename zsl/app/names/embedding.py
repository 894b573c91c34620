"""Embed class names with the text side of the encoder that made the features."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from zsl.app.encoders.identity import Part, parts
from zsl.app.names.wording import class_texts
from zsl.app.tables.reading import Tidy
from zsl.app.tables.schema import TEXT, Schema
from zsl.core.spelling import respell

_NEEDS_TEXT_SIDE = (
    "the class table has names but no columns of numbers or categories, and the features' encoder "
    "cannot embed names. Make the features with one that can, alone or as a further --encoder: "
    "`zsl extract PICTURES -o FEATURES --encoder google/siglip2-base-patch16-224`. Without "
    "pictures, `zsl extract CLASSES -o vectors.csv` makes a much weaker table from the names"
)


def text_part(identity: str | None) -> Part | None:
    """Return the first of the features' encoders that has a text side."""
    return next((part for part in parts(identity) if part.has_text), None)


def embed_names(
    part: Part, texts: list[str], stored: Mapping[str, np.ndarray] | None = None
) -> np.ndarray:
    """Return unit vectors (n, k). The encoder is needed only for texts that are not ``stored``."""
    vectors = dict(stored or {})
    if missing := [text for text in texts if text not in vectors]:
        from zsl.app.encoders.pretrained import load_encoder

        vectors.update(zip(missing, load_encoder(part).encode_text(missing), strict=True))
    rows = np.array([vectors[text] for text in texts], np.float32)
    return rows.reshape(len(texts), part.columns.stop - part.columns.start)


def made_from_names(columns: list[str] | None, part: Part) -> bool:
    """Say whether a class table's columns are nothing but this encoder's text vectors."""
    return columns == _columns(part)


def with_texts(
    read: Tidy,
    encoder: str | None,
    fitted: Mapping[str, str] | None = None,
    stored: Mapping[str, np.ndarray] | None = None,
) -> Tidy:
    """Note a table's texts, and embed them if it has nothing else.

    For candidates, ``fitted`` gives the text of each class at ``fit``. ``stored`` gives those
    texts' vectors if the model was fitted on nothing else, and so can use no other column.
    """
    table, schema = read
    if not isinstance(table, pd.DataFrame) or not len(table):
        return read
    part, has_traits = text_part(encoder), len(table.columns) > (TEXT in table.columns)
    if part is None:
        if not has_traits and fitted is None:
            raise ValueError(_NEEDS_TEXT_SIDE)
        return read
    texts = _texts(table, schema, fitted or {})
    if (stored and _columns(part)[0] not in table) or (fitted is None and not has_traits):
        vectors = embed_names(part, class_texts(table.index, texts), stored)
        table = pd.DataFrame(vectors, table.index, _columns(part))
        schema = replace(schema, kinds={}, units={}, levels={})
    return Tidy(table, replace(schema, texts=texts))


def _texts(table: pd.DataFrame, carried: Schema, fitted: Mapping[str, str]) -> dict[str, str]:
    """Find each class's text: in the column, or else as its reading has it, or else as at fit."""
    names, texts = list(map(str, table.index)), {}
    if not isinstance(table.index, pd.RangeIndex):
        spelt = zip(names, respell(names, fitted), strict=True)
        texts = {name: fitted[known] for name, known in spelt if known in fitted}
    cells = zip(names, table[TEXT], strict=True) if TEXT in table else ()
    given = {name: cell.strip() for name, cell in cells if isinstance(cell, str) and cell.strip()}
    return texts | carried.texts | given


def _columns(part: Part) -> list[str]:
    return [f"text-{part.digest}:{n}" for n in range(part.columns.stop - part.columns.start)]
