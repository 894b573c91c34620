"""Word each class for a text encoder, and embed it with the one that made the features."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from zsl.app.encoders import pretrained
from zsl.app.encoders.identity import Part, parts
from zsl.app.files.cells import read_sheet
from zsl.app.files.headings import NAMES, first_of
from zsl.app.files.numbers import numbers
from zsl.app.tables import naming
from zsl.app.tables.reading import Tidy
from zsl.app.tables.schema import TEXT, Schema
from zsl.core.spelling import respell

# "012.", "12_", "007 ", "3) ", "3 - " and WordNet's "n02085620-", but not the 3 of "3-toed sloth".
_NUMBERING = re.compile(r"^(?:\d+\s*[._):]|\d+\s+-\s|(?:0\d+|n\d{8})[\s-])[\s_-]*(?=[^\W\d_])")
_JOINED_WORDS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_PLACEHOLDERS = (
    "category|class|cluster|group|id|item|label|morph|morphospecies|morphotype|new|otu|sp|"
    "species|spp|taxon|type|unidentified|unknown|unnamed"
)
_NUMBER = r"[a-z]{0,2}\W*\d[\d\W]*[a-z]?"
_CODE = re.compile(rf"{_NUMBER}|(?:(?:{_PLACEHOLDERS})\W*)+(?:{_NUMBER}|\b[a-z])", re.IGNORECASE)
_NEEDS_TEXT_SIDE = (
    "the class table has names but no columns of numbers or categories, and the features' encoder "
    "cannot embed names. Make the features with one that can, alone or as a further --encoder: "
    "`zsl extract PICTURES -o FEATURES --encoder google/siglip2-base-patch16-224`. Without "
    "pictures, `zsl extract CLASSES -o vectors.csv` makes a much weaker table from the names"
)


def clean_name(name: str) -> str:
    """Drop a name's numbering, and part its words by spaces.

    Examples
    --------
    >>> clean_name("012.Yellow_headed_Blackbird"), clean_name("killer+whale")
    ('Yellow headed Blackbird', 'killer whale')
    """
    text = re.sub(r"_|(?<=\w)\+(?=\w)", " ", _NUMBERING.sub("", name.strip()))
    return " ".join((text if " " in text else _JOINED_WORDS.sub(" ", text)).split())


def is_code(text: str) -> bool:
    """Say whether a text only numbers its class, as "sp. 17" and "C04" do."""
    return _CODE.fullmatch(text) is not None


def class_texts(names: Iterable[object], descriptions: Mapping[str, str]) -> list[str]:
    """Return each class's description or, where it has none, its cleaned name."""
    return [descriptions.get(str(name)) or clean_name(str(name)) for name in names]


def read_descriptions(path: str | Path, encoding: str | None = None) -> pd.Series:
    """Read each class's text: its ``description`` if there is such a column, or else its name."""
    sheet = read_sheet(Path(path), encoding)
    heading = naming.find_name_column(sheet, {}, ()) or sheet.headings[0]
    sheet, _ = naming.split_units(sheet, heading)
    names = naming.class_index(sheet, heading, numbered=False).tolist()
    if column := first_of(sheet.headings, [TEXT]):
        texts = sheet.text(column)
        for row in sheet.rows[[not text for text in texts]]:
            raise ValueError(f"{path}: row {row}, column 'description' is empty")
        return pd.Series(texts, names, name="descriptions")
    # Nothing else tells a header from a first class, which would be lost.
    first_row = numbers([sheet.text(other)[0] for other in sheet.headings])
    if not np.isfinite(first_row).any() and not first_of([heading], NAMES):
        raise ValueError(
            f"{path}: expected a header with the column 'class', and perhaps 'description'; "
            f"it starts with {heading!r}"
        )
    return pd.Series(list(map(clean_name, names)), names, name="names")


def text_part(identity: str | None) -> Part | None:
    """Return the first of the features' encoders that has a text side."""
    return next((part for part in parts(identity) if part.has_text), None)


def embed_names(
    part: Part, texts: list[str], stored: Mapping[str, np.ndarray] | None = None
) -> np.ndarray:
    """Return unit vectors (n, k). The encoder is needed only for texts that are not ``stored``."""
    vectors = dict(stored or {})
    if missing := [text for text in texts if text not in vectors]:
        vectors |= zip(missing, pretrained.load_encoder(part).encode_text(missing), strict=True)
    rows = np.array([vectors[text] for text in texts], np.float32)
    return rows.reshape(len(texts), part.columns.stop - part.columns.start)


def made_from_names(columns: list[str] | None, identity: str | None) -> bool:
    """Say whether a class table's columns are nothing but these features' text vectors."""
    return (part := text_part(identity)) is not None and columns == _columns(part)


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
