"""Turn a collection of pictures into a folder for each class, feature files and a split."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

import zsl
from book.experiments.recipes import encoders
from book.experiments.recipes.root import Root, save_features
from book.experiments.recipes.sources import listed
from zsl.app.files.features import Features
from zsl.disk.atomic import atomic_folder

FEATURES = "dinov2_small", "resnet50"


@dataclass(frozen=True)
class Collection:
    """A data set whose pictures are the files of ``source``, each in a folder of its class."""

    dataset: str
    source: str

    @property
    def folder(self) -> str:
        """Where the pictures are laid out, under the root."""
        return f"{self.dataset}/photographs"

    def names(self) -> list[str]:
        """List the pictures as ``CLASS/FILE``, in the order of the rows."""
        return sorted("/".join(path.split("/")[-2:]) for path in listed(self.source))

    def class_folders(self) -> list[str]:
        """Return each row's class, as its folder names it."""
        return [name.partition("/")[0] for name in self.names()]

    def lay_out(self, root: Root) -> None:
        if root.lacks(self.folder):
            files = root.downloads.get(self.source).values()
            with atomic_folder(root.folder / self.folder) as draft:
                for file in files:
                    (draft / file.parent.name).mkdir(exist_ok=True)
                    shutil.copyfile(file, draft / file.parent.name / file.name)

    def encode(self, root: Root, encoder: str, names: Sequence[str] | None = None) -> Features:
        """Encode in float32. Vectors are kept as they come, so an interrupted pass resumes."""
        names = self.names() if names is None else list(names)
        root.downloads.folder.mkdir(parents=True, exist_ok=True)
        paths = [root.folder / self.folder / name for name in names]
        cache = root.downloads.folder / "vectors.sqlite"
        features = zsl.extract(paths, encoder, bfloat16=False, cache=cache)
        if features.skipped:
            raise ValueError(f"cannot read {min(features.skipped.values())}")
        return replace(features, ids=names)

    def make_features(self, root: Root, y: np.ndarray) -> None:
        """Write a feature file for each of `FEATURES`."""

        def write(name: str, path: Path) -> None:
            X = self.encode(root, str(encoders.uncropped(name, root.downloads.folder))).X
            save_features(path, X.astype(np.float16), y, self.names())

        for name in FEATURES:
            root.make(f"{self.dataset}/{name}.mat", partial(write, name))


def split_by_class(y: np.ndarray, unseen: np.ndarray) -> dict[str, np.ndarray]:
    """Mask the parts of a split that tests the rows ``unseen`` and a fifth of each other class."""
    rng, test_seen = np.random.default_rng(0), np.zeros(len(y), bool)
    for label in np.unique(y[~unseen]):
        rows = rng.permutation(np.flatnonzero(y == label))
        test_seen[rows[: round(len(rows) / 5)]] = True
    return {"trainval": ~unseen & ~test_seen, "test_seen": test_seen, "test_unseen": unseen}
