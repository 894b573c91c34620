"""The GoogLeNet features released with SAE, DEM and SynC, each in a folder of its own name.

These have only a standard split, and no class names. Descriptions get unit length, like ``att``.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsl.benchmarks.descriptions import describe, pick, thresholded
from zsl.core.linalg import unit_rows
from zsl.disk.matfile import MatFile
from zsl.protocol.dataset import Dataset

#: X, y, a mask of the test rows, and each source of descriptions, with a row for each class.
Contents = tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, np.ndarray]]


class _Halves(NamedTuple):
    """The variables of a set whose training and test images are apart, as in SAE and DEM."""

    file: str  # where it holds {}, each variable has a file of its own
    X: tuple[str, str]  # training images, and test images
    labels: tuple[str | None, str]
    test_ids: str  # the labels of the test classes, in the order of their descriptions
    sources: dict[str, tuple[str, str]]  # a row a training image, and a row a test class

    def read(self, folder: Path, origin: str) -> Contents:
        def matrix(name: str, n_rows: int | None = None, width: int | None = None) -> np.ndarray:
            variable = Path(name).name
            file = MatFile(folder / self.file.format(name), [variable], origin)
            return _shaped(file, variable, n_rows, width)

        train = matrix(self.X[0])
        test = matrix(self.X[1], width=train.shape[1])
        matches = matrix(self.labels[1], len(test), 1) == matrix(self.test_ids, width=1).T
        if (matches.sum(axis=1) != 1).any():
            fault = f"expected each of {self.labels[1]} to be once in {self.test_ids}"
            raise ValueError(f"{folder / self.file.format(self.labels[1])}: {fault}; {origin}")
        described = {source: matrix(seen, len(train)) for source, (seen, _) in self.sources.items()}
        if self.labels[0]:
            labels = matrix(self.labels[0], len(train), 1).ravel()
        else:  # the images of one class are those with the same attributes
            labels, _ = pd.Series([row.tobytes() for row in described["attributes"]]).factorize()
        _, first, y = np.unique(labels, return_index=True, return_inverse=True)
        tables = {}
        for source, seen in described.items():
            unseen = matrix(self.sources[source][1], matches.shape[1], seen.shape[1])
            tables[source] = np.vstack([seen[first], unseen])
        y = np.append(y, len(first) + matches.argmax(axis=1))
        return np.vstack([train, test]), y, np.arange(len(y)) >= len(train), tables


class _Whole(NamedTuple):
    """A set whose images are all in one matrix, as in SynC."""

    file: str
    test_rows: str

    def read(self, folder: Path, origin: str) -> Contents:
        file = MatFile(folder / self.file, ["X", "Y", "attr2", self.test_rows], origin)
        y = file.positions("Y", len(file.matrix("attr2")), "rows of attr2")
        tested = np.isin(np.arange(len(y)), file.positions(self.test_rows, len(y), "labels"))
        # The authors' loader also zeroes these, and AwA's marks for a missing attribute.
        X = np.nan_to_num(_shaped(file, "X", len(y), None), copy=False, posinf=0, neginf=0)
        return X, y, tested, {"attributes": np.where(file["attr2"] == -1, 0.0, file["attr2"])}


def _shaped(file: MatFile, name: str, n_rows: int | None, width: int | None) -> np.ndarray:
    """Return a matrix of the given sizes, turned if need be, as one of DEM's has to be."""
    matrix = file.matrix(name)
    for turned in (matrix, matrix.T):
        if n_rows in (None, len(turned)) and width in (None, turned.shape[1]):
            return turned
    raise file.fault(f"expected {name} to be {n_rows or 'n'} x {width or 'n'}; got {matrix.shape}")


#: Release, then data set.
RELEASES: dict[str, dict[str, _Halves | _Whole]] = {
    "googlenet_sae": {
        "AWA1": _Halves(
            "awa_demo_data.mat",
            X=("X_tr", "X_te"),
            labels=("param.train_labels", "param.test_labels"),
            test_ids="param.testclasses_id",
            sources={"attributes": ("S_tr", "S_te_pro")},
        ),
        "CUB": _Halves(
            "cub_demo_data.mat",
            X=("X_tr", "X_te"),
            labels=("train_labels_cub", "test_labels_cub"),
            test_ids="te_cl_id",
            sources={"attributes": ("S_tr", "S_te_pro")},
        ),
    },
    "googlenet_dem": {
        "AWA1": _Halves(
            "AwA_data/{}.mat",
            X=("train_googlenet_bn", "test_googlenet_bn"),
            labels=(None, "test_labels"),
            test_ids="testclasses_id",
            sources={
                "attributes": ("attribute/Z_s_con", "attribute/pca_te_con_10x85"),
                "words": ("wordvector/train_word", "wordvector/test_vectors"),
            },
        ),
        "CUB": _Halves(
            "CUB_data/{}.mat",
            X=("train_cub_googlenet_bn", "test_cub_googlenet_bn"),
            labels=(None, "test_labels_cub"),
            test_ids="testclasses_id",
            sources={"attributes": ("train_attr", "test_proto")},
        ),
    },
    # SynC draws four splits of CUB and ten of SUN; these are the first.
    "googlenet_sync": {
        "AWA1": _Whole("AwA_googleNet.mat", test_rows="te_loc"),
        "CUB": _Whole("CUB_googleNet.mat", test_rows="CUB_class_loc.1"),
        "SUN": _Whole("SUN_googleNet.mat", test_rows="SUN_class_loc.1"),
    },
}


def feature_sets(root: Path) -> list[tuple[str, str, str]]:
    """List each (data set, features, split) whose files are there."""
    return [
        (name, release, "standard")
        for release, sets in RELEASES.items()
        for name, layout in sets.items()
        if any((root / release).glob(layout.file.format("*")))
    ]


def load_release(name: str, root: Path, release: str, split: str, semantics: list[str]) -> Dataset:
    """Read one data set of a release."""
    name = pick(name, RELEASES[release], f"{release} data set")
    if split != "standard":
        raise ValueError(f"{release} has no {split} split: choose the standard split")
    origin = f"see `zsl fetch {release}`"
    X, y, tested, tables = RELEASES[release][name].read(root / release, origin)
    if "words" in semantics and "words" not in tables:
        raise FileNotFoundError(f"{release} has no word vectors for {name}: choose attributes")
    sources = {key: partial(pd.DataFrame, unit_rows(table)) for key, table in tables.items()}
    binary = partial(thresholded, pd.DataFrame(tables["attributes"]), np.unique(y[~tested]))
    prototypes = describe(semantics, {**sources, "binary": binary}, f"{name} {release}")
    X, labels = np.ascontiguousarray(X), (name, release, split, "+".join(semantics))
    try:
        return Dataset(X, y, prototypes, ~tested, tested, np.empty(0, int), None, *labels)
    except ValueError as error:
        raise ValueError(f"{name} in {root / release}: {error}; {origin}") from error
