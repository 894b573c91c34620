"""Check that a downloaded folder loads, and has the published sizes."""

from pathlib import Path

import numpy as np

from zsl.benchmarks import load_dataset
from zsl.benchmarks.releases import RELEASES
from zsl.benchmarks.xlsa17 import SPLIT_FILE, origin
from zsl.disk.matfile import MatFile

IMAGES = {"APY": 15339, "AWA1": 30475, "AWA2": 37322, "CUB": 11788, "SUN": 14340}
CLASSES = {"APY": 32, "AWA1": 50, "AWA2": 50, "CUB": 200, "SUN": 717}


def check_sets(folder: Path) -> None:
    """Load each data set of the GoogLeNet release that ``folder`` is named after, or of xlsa17."""
    choices = (folder.name, "standard") if folder.name in RELEASES else ("res101", "proposed")
    for name in RELEASES.get(folder.name, IMAGES):
        data = load_dataset(name, folder.parent, *choices)
        _expect(name, len(data.X), "images", IMAGES[name])
        _expect(name, len(data.prototypes), "classes", CLASSES[name])


def check_standard_split(folder: Path) -> None:
    """Check that the two parts of each standard split share out all of the set's images."""
    parts = "trainval_loc", "test_unseen_loc"
    for name, images in IMAGES.items():
        if (path := folder / name / SPLIT_FILE).exists():  # no listing of the archive is published
            file = MatFile(path, parts, origin(name))
            rows = np.union1d(*(file.positions(part, images, "images") for part in parts))
            _expect(f"{name}'s standard split", len(rows), "images", images)


def check_awa_base(folder: Path) -> None:
    """Check that AwA's binary matrix has a row for each class."""
    matrix = np.loadtxt(folder / "predicate-matrix-binary.txt", ndmin=2)
    _expect("AwA's matrix", len(matrix), "classes", CLASSES["AWA2"])


def _expect(subject: str, found: int, things: str, published: int) -> None:
    if found != published:
        raise ValueError(f"{subject} has {found:,} {things}, where {published:,} are published")
