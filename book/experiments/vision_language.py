"""SigLIP's vectors of a data set's photographs, kept apart from its ordinary feature sets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from zsl.app.encoders.identity import Part, join, parts
from zsl.app.files.features import Features, read_features
from zsl.core.linalg import unit_rows
from zsl.disk.atomic import atomic
from zsl.protocol.dataset import Dataset

#: Within a data set's folder. `zsl.benchmarks.feature_sets` does not look into subfolders.
FILE = Path("vision_language", "siglip.npz")
#: SigLIP 2's vectors, of the validation classes' training photographs alone.
RIVAL_FILE = Path("vision_language", "siglip2_validation.npz")


def write(path: Path, features: Features) -> None:
    """Save what `zsl.extract` made of the photographs, which are in the order of the rows."""
    path.parent.mkdir(exist_ok=True)
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, **features.arrays())


def joined(data: Dataset, other: Features, rows: np.ndarray | slice = slice(None)) -> Features:
    """Join ``other`` to these ``rows`` of ``data``, as `zsl.extract` joins two encoders."""
    own = Part(data.features, data.fingerprint(), slice(0, data.X.shape[1]))
    X = np.hstack([unit_rows(data.X[rows]), unit_rows(other.X)], dtype=np.float32)
    return Features(other.source, X, encoder=join([own, *parts(other.encoder)]))


def with_siglip(data: Dataset, folder: Path) -> tuple[Dataset, Dataset]:
    """Return ``data`` with SigLIP's features in place of its own, and with the two joined."""
    siglip = read_features(folder / FILE)
    both = joined(data, siglip)
    return (
        replace(data, X=siglip.X, encoder=siglip.encoder, features="siglip"),
        replace(data, X=both.X, encoder=both.encoder, features=f"{data.features}+siglip"),
    )
