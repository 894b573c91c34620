"""The tables that zsl writes."""

from pathlib import Path

import numpy as np
import pandas as pd

from zsl.app.files.features import Features
from zsl.disk.atomic import atomic
from zsl.disk.cell_text import csv_text

WRITTEN_SUFFIXES = (".parquet", ".csv", ".tsv")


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
    if path.suffix.lower() != ".npz":
        write_table(features.frame(), path)
        return
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, **features.arrays())
