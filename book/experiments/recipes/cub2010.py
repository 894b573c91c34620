"""CUB-200-2010: the photographs, their features, and splits with CUB-200-2011's classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from book.experiments import vision_language
from book.experiments.recipes import cub, encoders
from book.experiments.recipes.pictures import Collection, split_by_class
from book.experiments.recipes.root import Root, among, class_rows, save_split

BIRDS = Collection("CUB2010", "cub_photographs")


def build(root: Root) -> None:
    lay_out(root)
    BIRDS.make_features(root, _labels(root))
    root.standard_split("CUB2010", "dinov2_small", "cub_standard_classes")


def build_siglip(root: Root) -> None:
    """Encode the photographs for the study of class names."""
    lay_out(root)
    _make_vectors(root, vision_language.FILE, "siglip", BIRDS.names())


def build_siglip2(root: Root) -> None:
    """Encode the validation classes' training photographs, on which the encoders are compared."""
    lay_out(root)
    names = np.array(BIRDS.names())[_proposed_split(root)["val"]].tolist()
    _make_vectors(root, vision_language.RIVAL_FILE, "siglip2", names)


def lay_out(root: Root) -> None:
    """Make what needs no encoder: the photographs, the proposed split and the descriptions."""
    root.copy("CUB/att_splits.mat", "cub_split")
    BIRDS.lay_out(root)
    root.make(
        "CUB2010/att_splits.mat",
        lambda path: save_split(path, root.described("CUB"), **_proposed_split(root)),
    )
    cub.describe(root, "CUB2010")


def _make_vectors(root: Root, file: Path, encoder: str, names: Sequence[str]) -> None:
    if root.lacks(f"CUB2010/{file}"):
        features = BIRDS.encode(root, encoders.checked(encoder).name, names)
        vision_language.write(root.folder / "CUB2010" / file, features)


def _labels(root: Root) -> np.ndarray:
    return class_rows(BIRDS.class_folders(), root.classes("CUB"))


def _proposed_split(root: Root) -> dict[str, np.ndarray]:
    """Hold out xlsa17's test and validation classes, and a random fifth of each seen class."""
    y, classes = _labels(root), root.classes("CUB")
    unseen, validation = (
        among(y, root.downloads.file("cub_proposed_classes", name), classes)
        for name in ("testclasses.txt", "valclasses1.txt")
    )
    parts = split_by_class(y, unseen)
    return {"train": parts["trainval"] & ~validation, "val": parts["trainval"] & validation} | parts
