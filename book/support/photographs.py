"""Pictures of classes for the galleries: glyphs, CUB-200-2010, or a reader's own photographs."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from book.experiments.recipes.cub2010 import BIRDS
from book.support.publishing import repository
from zsl.benchmarks import data_root
from zsl.benchmarks.glyphs import SIDE
from zsl.protocol.dataset import Dataset


def as_pictures(X: np.ndarray) -> np.ndarray:
    """View rows of the glyphs' features as (..., 24, 24) pictures, with ink 1 and paper 0."""
    return X.reshape(*X.shape[:-1], SIDE, SIDE)


def bird_folder(root: str | Path | None = None) -> Path | None:
    """Return a folder of CUB2010's photographs, with a subfolder for each class, or None.

    That is ``$ZSL_PHOTOGRAPHS``, which may hold only some of them, or what `make data` downloads.
    They belong to their photographers, so a public build gets None.
    """
    folder = Path(os.environ.get("ZSL_PHOTOGRAPHS") or data_root(root) / BIRDS.folder)
    return folder if folder.is_dir() and not repository() else None


def photographed_rows(root: str | Path | None = None) -> dict[int, Path]:
    """Map rows of CUB2010's features to their photographs, for those that are on disk."""
    folder = bird_folder(root)
    paths = [folder / name for name in BIRDS.names()] if folder else []
    return {row: path for row, path in enumerate(paths) if path.exists()}


def glyph_pictures(data: Dataset, rows: Iterable[int], count: int) -> dict[str, list]:
    """Return ``count`` pictures, in varied typefaces, of each of the classes ``rows``."""
    pictures: dict[str, list] = {}
    for row in rows:
        images = as_pictures(data.X[data.y == row])
        picked = np.linspace(0, len(images) - 1, count).astype(int)
        pictures[data.prototypes.index[row]] = list(images[picked])
    return pictures


def folder_pictures(folder: str | Path, names: Iterable[str], n_classes: int, count: int) -> dict:
    """Read square thumbnails from the subfolders of ``folder`` that are named after a class."""
    known = {name.casefold(): name for name in names}
    pictures: dict[str, list] = {}
    for home in sorted(Path(folder).expanduser().iterdir()):
        if len(pictures) < n_classes and home.is_dir() and home.name.casefold() in known:
            files = [f for f in sorted(home.glob("[!.]*")) if _is_picture(f)]
            if files:
                pictures[known[home.name.casefold()]] = [thumbnail(f) for f in files[:count]]
    if not pictures:
        example = next(iter(known.values()))
        raise ValueError(
            f"{folder} has no folder of pictures named after a class, like {example!r}"
        )
    return pictures


def _is_picture(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN


def thumbnail(path: Path) -> Image.Image:
    """Read a picture as a small square."""
    with Image.open(path) as image:
        return ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (160, 160))
