"""The GoogLeNet features released with SAE, DEM and SynC, each in a folder of its own name.

These have only a standard split, and no class names. Descriptions get unit length, like ``att``.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from zsl.benchmarks.semantics import describe, pick, thresholded
from zsl.core.linalg import unit_rows
from zsl.disk.matfile import MatFile
from zsl.protocol.dataset import Dataset

Opener = Callable[..., MatFile]


class _Contents(NamedTuple):
    """``tested`` masks the rows of X; ``tables`` has one row a class in each source."""

    X: np.ndarray
    y: np.ndarray
    tested: np.ndarray
    tables: dict[str, np.ndarray]


def _rows(file: MatFile, name: str, count: int, of: str) -> np.ndarray:
    matrix = file.matrix(name)
    if len(matrix) != count:
        raise file.fault(f"expected {name} to have a row for each of {count:,} {of}")
    return matrix


def _test_classes(labels: MatFile, name: str, ids: np.ndarray) -> np.ndarray:
    """Number each test image's class by its place in ``ids``, the order of the prototypes."""
    matches = labels.integers(name)[:, None] == ids
    if (matches.sum(axis=1) != 1).any():
        raise labels.fault(f"expected each label in {name} to be once among the test class ids")
    return matches.argmax(axis=1)


def _join(
    file: MatFile,
    train: np.ndarray,
    test: np.ndarray,
    train_labels: np.ndarray,
    test_classes: np.ndarray,
    tables: dict[str, tuple[np.ndarray, np.ndarray]],
) -> _Contents:
    """Stack two halves. Each table has a row a training image, then a row a test class."""
    for seen, unseen in ((train, test), *tables.values()):
        if seen.shape[1] != unseen.shape[1]:
            raise file.fault(f"expected test data {seen.shape[1]} wide; got {unseen.shape[1]}")
    _, first, y = np.unique(train_labels, return_index=True, return_inverse=True)
    return _Contents(
        np.ascontiguousarray(np.vstack([train, test])),
        np.append(y, len(first) + test_classes),
        np.arange(len(train) + len(test)) >= len(train),
        {name: np.vstack([seen[first], unseen]) for name, (seen, unseen) in tables.items()},
    )


def _sae(open_file: Opener, stem: str, train_labels: str, test_labels: str, ids: str) -> _Contents:
    file = open_file(stem, "X_tr", "X_te", "S_tr", "S_te_pro", train_labels, test_labels, ids)
    labels, test_ids = file.integers(train_labels), file.integers(ids)
    classes = _test_classes(file, test_labels, test_ids)
    attributes = (
        _rows(file, "S_tr", len(labels), "training labels"),
        _rows(file, "S_te_pro", len(test_ids), "test classes"),
    )
    train = _rows(file, "X_tr", len(labels), "training labels")
    test = _rows(file, "X_te", len(classes), "test labels")
    return _join(file, train, test, labels, classes, {"attributes": attributes})


def _dem(
    open_file: Opener, train: str, test: str, test_labels: str, **sources: tuple[str, str]
) -> _Contents:
    def read(stem: str, count: int, of: str) -> np.ndarray:
        name = Path(stem).name
        file = open_file(stem, name)
        if len(file.matrix(name)) != count:  # the one v7.3 file has an image in each column
            file[name] = file[name].T
        return _rows(file, name, count, of)

    id_file = open_file(str(Path(test_labels).with_name("testclasses_id")), "testclasses_id")
    ids, name = id_file.integers("testclasses_id"), Path(test_labels).name
    classes = _test_classes(open_file(test_labels, name), name, ids)
    file = open_file(train, Path(train).name)
    X = file.matrix(Path(train).name)
    tables = {
        source: (read(seen, len(X), "training images"), read(unseen, len(ids), "test classes"))
        for source, (seen, unseen) in sources.items()
    }
    # There are no training labels: images of one class are those with the same attributes.
    labels = pd.factorize(np.array([row.tobytes() for row in tables["attributes"][0]], object))[0]
    return _join(file, X, read(test, len(classes), "test labels"), labels, classes, tables)


def _sync(open_file: Opener, stem: str, test_rows: str) -> _Contents:
    file = open_file(stem, "X", "Y", "attr2", test_rows)
    y = file.positions("Y", len(file.matrix("attr2")), "rows of attr2")
    tested = np.isin(np.arange(len(y)), file.positions(test_rows, len(y), "labels"))
    # The authors' loader also zeroes these, and AwA's marks for a missing attribute.
    X = np.nan_to_num(_rows(file, "X", len(y), "labels"), copy=False, posinf=0, neginf=0)
    attributes = np.where(file["attr2"] == -1, 0.0, file["attr2"])
    return _Contents(np.ascontiguousarray(X), y, tested, {"attributes": attributes})


#: Release, then data set: a file that shows it is there, and its reader.
RELEASES: dict[str, dict[str, tuple[str, Callable[[Opener, str], _Contents]]]] = {
    "googlenet_sae": {
        "AWA1": (
            "awa_demo_data",
            partial(
                _sae,
                train_labels="param.train_labels",
                test_labels="param.test_labels",
                ids="param.testclasses_id",
            ),
        ),
        "CUB": (
            "cub_demo_data",
            partial(
                _sae, train_labels="train_labels_cub", test_labels="test_labels_cub", ids="te_cl_id"
            ),
        ),
    },
    "googlenet_dem": {
        "AWA1": (
            "AwA_data/train_googlenet_bn",
            partial(
                _dem,
                test="AwA_data/test_googlenet_bn",
                test_labels="AwA_data/test_labels",
                attributes=("AwA_data/attribute/Z_s_con", "AwA_data/attribute/pca_te_con_10x85"),
                words=("AwA_data/wordvector/train_word", "AwA_data/wordvector/test_vectors"),
            ),
        ),
        "CUB": (
            "CUB_data/train_cub_googlenet_bn",
            partial(
                _dem,
                test="CUB_data/test_cub_googlenet_bn",
                test_labels="CUB_data/test_labels_cub",
                attributes=("CUB_data/train_attr", "CUB_data/test_proto"),
            ),
        ),
    },
    # SynC draws four splits of CUB and ten of SUN; these are the first.
    "googlenet_sync": {
        "AWA1": ("AwA_googleNet", partial(_sync, test_rows="te_loc")),
        "CUB": ("CUB_googleNet", partial(_sync, test_rows="CUB_class_loc.1")),
        "SUN": ("SUN_googleNet", partial(_sync, test_rows="SUN_class_loc.1")),
    },
}


def feature_sets(root: Path) -> list[tuple[str, str, str]]:
    """List each (data set, features, split) whose files are there."""
    return [
        (name, release, "standard")
        for release, sets in RELEASES.items()
        for name, (stem, _) in sets.items()
        if (root / release / f"{stem}.mat").is_file()
    ]


def load_release(name: str, root: Path, release: str, split: str, semantics: list[str]) -> Dataset:
    """Read one data set of a release."""
    name = pick(name, {known: known for known in RELEASES[release]}, f"{release} data set")
    if split != "standard":
        raise ValueError(f"{release} has no {split} split: choose the standard split")
    origin, (stem, reader) = f"see `zsl fetch {release}`", RELEASES[release][name]

    def open_file(stem: str, *variables: str) -> MatFile:
        return MatFile(root / release / f"{stem}.mat", variables, origin)

    X, y, tested, tables = reader(open_file, stem)
    if "words" in semantics and "words" not in tables:
        raise FileNotFoundError(f"{release} has no word vectors for {name}: choose attributes")
    sources = {key: partial(pd.DataFrame, unit_rows(table)) for key, table in tables.items()}
    binary = partial(thresholded, pd.DataFrame(tables["attributes"]), np.unique(y[~tested]))
    prototypes = describe(semantics, {**sources, "binary": binary}, f"{name} {release}")
    labels = name, release, split, "+".join(semantics)
    try:
        return Dataset(X, y, prototypes, ~tested, tested, np.empty(0, int), None, *labels)
    except ValueError as error:
        raise ValueError(f"{root / release / stem}.mat: {error}; {origin}") from error
