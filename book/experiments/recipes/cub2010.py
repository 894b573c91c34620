"""CUB-200-2010: the photographs, their features, and splits with CUB-200-2011's classes."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import zsl
from book.experiments import vision_language
from book.experiments.recipes import cub, encoders
from book.experiments.recipes.root import Root, among, class_rows, save_features
from book.experiments.recipes.sources import listed
from zsl.app.files.features import Features
from zsl.disk.atomic import atomic_folder

#: Under the root. It has a folder for each class.
PHOTOGRAPHS = "CUB2010/photographs"


def build(root: Root) -> None:
    lay_out(root)
    for name in "dinov2_small", "resnet50":
        root.make(f"CUB2010/{name}.mat", partial(_write_features, root, name))
        root.standard_split("CUB2010", name, "cub_standard_classes")


def build_siglip(root: Root) -> None:
    """Encode the photographs for the study of class names."""
    lay_out(root)
    if root.lacks(f"CUB2010/{vision_language.FILE}"):
        features = _encode(root, encoders.checked("siglip").name)
        vision_language.write(root.folder / "CUB2010" / vision_language.FILE, features)


def build_siglip2(root: Root) -> None:
    """Encode the validation classes' training photographs, on which the encoders are compared."""
    lay_out(root)
    if root.lacks(f"CUB2010/{vision_language.RIVAL_FILE}"):
        names = np.array(photograph_names())[_proposed_split(root)["val"]]
        paths = [root.folder / PHOTOGRAPHS / name for name in names]
        features = _extract(root, paths, encoders.checked("siglip2").name)
        if features.skipped:
            raise ValueError(f"cannot read {min(features.skipped.values())}")
        path = root.folder / "CUB2010" / vision_language.RIVAL_FILE
        vision_language.write(path, replace(features, ids=names.tolist()))


def lay_out(root: Root) -> None:
    """Make what needs no encoder: the photographs, the proposed split and the descriptions."""
    root.copy("CUB/att_splits.mat", "cub_split")
    if root.lacks(PHOTOGRAPHS):
        files = root.downloads.get("cub_photographs").values()
        with atomic_folder(root.folder / PHOTOGRAPHS) as draft:
            for file in files:
                (draft / file.parent.name).mkdir(exist_ok=True)
                shutil.copyfile(file, draft / file.parent.name / file.name)
    root.make("CUB2010/att_splits.mat", partial(_write_proposed_split, root))
    cub.describe(root, "CUB2010")


def photograph_names() -> list[str]:
    """List the photographs as ``CLASS/FILE``, in the order of the rows."""
    return [path.removeprefix("images/") for path in listed("cub_photographs")]


def _labels(root: Root) -> np.ndarray:
    return class_rows((name.partition("/")[0] for name in photograph_names()), root.classes("CUB"))


def _write_proposed_split(root: Root, path: Path) -> None:
    root.save_split(path, "CUB", **_proposed_split(root))


def _proposed_split(root: Root) -> dict[str, np.ndarray]:
    """Hold out xlsa17's test and validation classes, and a random fifth of each seen class."""
    y, classes = _labels(root), root.classes("CUB")
    unseen, validation = (
        among(y, root.downloads.file("cub_proposed_classes", name), classes)
        for name in ("testclasses.txt", "valclasses1.txt")
    )
    rng, test_seen = np.random.default_rng(0), np.zeros(len(y), bool)
    for label in np.unique(y[~unseen]):
        rows = rng.permutation(np.flatnonzero(y == label))
        test_seen[rows[: round(len(rows) / 5)]] = True
    trainval = ~unseen & ~test_seen
    parts = {"train": trainval & ~validation, "val": trainval & validation, "trainval": trainval}
    return parts | {"test_seen": test_seen, "test_unseen": unseen}


def _extract(root: Root, source: Path | list[Path], encoder: str) -> Features:
    """Encode in float32. Vectors are kept as they come, so an interrupted pass resumes."""
    root.downloads.folder.mkdir(parents=True, exist_ok=True)
    cache = root.downloads.folder / "vectors.sqlite"
    return zsl.extract(source, encoder, bfloat16=False, cache=cache)


def _encode(root: Root, encoder: str) -> Features:
    """Encode every photograph."""
    folder = root.folder / PHOTOGRAPHS
    features = _extract(root, folder, encoder)
    if features.ids != photograph_names():
        raise ValueError(f"{folder} no longer holds just CUB-200-2010's photographs: move it away")
    return features


def _write_features(root: Root, name: str, path: Path) -> None:
    X = _encode(root, str(encoders.uncropped(name, root.downloads.folder))).X
    save_features(path, X.astype(np.float16), _labels(root), photograph_names())
