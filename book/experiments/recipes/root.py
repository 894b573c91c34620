"""Write a data root in the xlsa17 layout, one whole file at a time."""

import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import savemat

from book.experiments.recipes.sources import Downloads
from zsl.benchmarks.xlsa17 import SPLIT_FILE
from zsl.core.linalg import unit_rows
from zsl.disk.atomic import atomic
from zsl.disk.matfile import MatFile

_CLASS_VARIABLES = "att", "original_att", "allclasses_names"


@dataclass(frozen=True)
class Root:
    """The folder being built. What is already there is kept, which is how a build resumes."""

    folder: Path
    downloads: Downloads

    def lacks(self, name: str) -> bool:
        """Say whether ``name`` has yet to be made, and announce it if so."""
        if missing := not (self.folder / name).exists():
            print(f"making {name}", file=sys.stderr)
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return missing

    def make(self, name: str, write: Callable[[Path], Any]) -> None:
        """Have ``write`` fill the file ``name``, unless it is there."""
        if self.lacks(name):
            with atomic(self.folder / name) as draft:
                write(draft)

    def copy(self, name: str, source: str, ending: str | None = None) -> None:
        """Take a source's file as it is. Its path ends with ``ending``, or else with ``name``."""
        self.make(
            name, lambda path: shutil.copyfile(self.downloads.file(source, ending or name), path)
        )

    def word_vectors(self, dataset: str, upstream: str) -> None:
        """Take the Wikipedia2Vec vectors, which are already in the order of the split file."""

        def write(path: Path) -> None:
            vectors = np.load(self.downloads.file("word_vectors", f"{upstream}_wiki_sum_list.npy"))
            np.save(path, vectors.astype(np.float32))

        self.make(f"{dataset}/wiki2vec.npy", write)

    def variables(self, name: str, *variables: str) -> MatFile:
        return MatFile(self.folder / name, variables, "delete it, and `make data` makes it again")

    def classes(self, dataset: str) -> pd.Index:
        split = self.variables(f"{dataset}/{SPLIT_FILE}", "allclasses_names")
        return pd.Index(split.strings("allclasses_names"))

    def described(self, dataset: str) -> dict[str, Any]:
        """Return the variables of a data set's split file that describe its classes."""
        file = self.variables(f"{dataset}/{SPLIT_FILE}", *_CLASS_VARIABLES)
        return {name: file[name] for name in _CLASS_VARIABLES}

    def standard_split(self, dataset: str, features: str, source: str) -> None:
        """Test on every image of the classes that ``source`` lists in ``testclasses.txt``."""

        def write(path: Path) -> None:
            y = self.variables(f"{dataset}/{features}.mat", "labels").integers("labels") - 1
            tested = among(y, self.downloads.file(source, "testclasses.txt"), self.classes(dataset))
            save_split(path, self.described(dataset), trainval=~tested, test_unseen=tested)

        self.make(f"standard_split/{dataset}/{SPLIT_FILE}", write)


def class_rows(names: Iterable[str], classes: pd.Index) -> np.ndarray:
    """Return the place of each name among ``classes``."""
    return np.array([classes.get_loc(name) for name in names])


def among(y: np.ndarray, class_list: Path, classes: pd.Index) -> np.ndarray:
    """Mask the images whose class a text file lists."""
    return np.isin(y, class_rows(class_list.read_text(encoding="utf-8").split(), classes))


def class_variables(names: list[str], values: np.ndarray) -> dict[str, Any]:
    """Describe classes as a split file does. ``values`` has a row a class."""
    variables = unit_rows(values).T, values.T, np.array(names, object)[:, None]
    return dict(zip(_CLASS_VARIABLES, variables, strict=True))


def save_split(path: Path, described: dict[str, Any], **parts: np.ndarray) -> None:
    """Save the classes' variables, with a mask of the images in each part."""
    rows = {f"{part}_loc": _from_one(np.flatnonzero(mask)) for part, mask in parts.items()}
    savemat(path, described | rows)


def save_features(path: Path, X: np.ndarray, y: np.ndarray, files: Sequence[str] = ()) -> None:
    """Save the variables of ``res101.mat``. ``X`` has a row an image, and ``y`` counts from 0."""
    variables = {"features": X.astype(np.float32).T, "labels": _from_one(y)}
    if files:
        variables["image_files"] = np.array(files, object)[:, None]
    savemat(path, variables, do_compression=True)


def _from_one(positions: np.ndarray) -> np.ndarray:
    return (positions[:, None] + 1).astype(np.uint16)
