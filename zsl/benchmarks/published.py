"""The published sizes of the benchmarks, and checks that files load and have them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from zsl.benchmarks import load_dataset
from zsl.benchmarks.releases import RELEASES
from zsl.benchmarks.xlsa17 import SPLIT_FILE, origin
from zsl.disk.matfile import MatFile


class Sizes(NamedTuple):
    """The last three count images in the proposed split."""

    classes: int
    attributes: int
    trainval: int
    test_seen: int
    test_unseen: int

    @property
    def images(self) -> int:
        return self.trainval + self.test_seen + self.test_unseen


SIZES = {
    "APY": Sizes(32, 64, 5932, 1483, 7924),
    "AWA1": Sizes(50, 85, 19832, 4958, 5685),
    "AWA2": Sizes(50, 85, 23527, 5882, 7913),
    "CUB": Sizes(200, 312, 7057, 1764, 2967),
    "SUN": Sizes(717, 102, 10320, 2580, 1440),
}
RES101_WIDTH = 2048


def _expect(what: str, **counts: tuple[int, int]) -> None:
    """Each of ``counts`` is what was found, then what is published."""
    for name, (found, published) in counts.items():
        if found != published:
            raise ValueError(f"{what} has {found:,} {name}, where {published:,} are published")


def check_xlsa17(root: Path) -> None:
    """Load each of the five sets."""
    for name, sizes in SIZES.items():
        data = load_dataset(name, root, "res101")
        _expect(
            name,
            features=(data.X.shape[1], RES101_WIDTH),
            images=(len(data.X), sizes.images),
            classes=(len(data.prototypes), sizes.classes),
            attributes=(data.prototypes.shape[1], sizes.attributes),
            trainval=(len(data.trainval), sizes.trainval),
            test_seen=(len(data.test_seen), sizes.test_seen),
            test_unseen=(len(data.test_unseen), sizes.test_unseen),
        )


def check_standard_split(root: Path) -> None:
    """Check that the two parts of each standard split share out all of the set's images."""
    parts = "trainval_loc", "test_unseen_loc"
    for name, sizes in SIZES.items():
        path = root / "xlsa17" / "standard_split" / name / SPLIT_FILE
        if path.exists():  # no listing of this archive is published
            file = MatFile(path, parts, origin(name))
            rows = np.concatenate([file.positions(part, sizes.images, "images") for part in parts])
            _expect(f"{name}'s standard split", images=(len(np.unique(rows)), sizes.images))


def check_awa_base(root: Path) -> None:
    """Check AwA's binary matrix, and the names of its rows and columns."""
    folder, sizes = root / "awa_base", SIZES["AWA2"]
    rows, columns = np.loadtxt(folder / "predicate-matrix-binary.txt", ndmin=2).shape
    classes, attributes = (
        len((folder / name).read_text(encoding="utf-8").strip().splitlines())
        for name in ("classes.txt", "predicates.txt")
    )
    _expect("AwA's matrix", rows=(rows, sizes.classes), columns=(columns, sizes.attributes))
    _expect("AwA", classes=(classes, sizes.classes), attributes=(attributes, sizes.attributes))


def check_release(release: str, root: Path) -> None:
    """Load each set of a GoogLeNet release."""
    for name in RELEASES[release]:
        data, sizes = load_dataset(name, root, release, "standard"), SIZES[name]
        _expect(
            f"{release}'s {name}",
            images=(len(data.X), sizes.images),
            classes=(len(data.prototypes), sizes.classes),
        )
