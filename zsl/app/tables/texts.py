"""Read the text that describes each class, for a text encoder."""

from pathlib import Path

import numpy as np
import pandas as pd

from zsl.app.files.cells import read_sheet
from zsl.app.files.headings import NAMES, first_of
from zsl.app.files.numbers import numbers
from zsl.app.tables import naming
from zsl.app.tables.schema import TEXT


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
    return pd.Series([name.replace("_", " ") for name in names], names, name="names")
