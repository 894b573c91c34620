"""A data set with readable class names, and with its pictures where they are available."""

import re
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from book.experiments.data import BIRDS, load
from book.support.photographs import as_pictures, bird_folder, photographed_rows


class Examples:
    """Load a notebook's data. Here "auto" means glyphs if the birds' photographs are missing."""

    def __init__(
        self,
        dataset: str,
        root: str | None,
        features: str | None,
        split: str,
        seed: int,
        classes: str | None,
    ) -> None:
        if dataset == "auto" and not bird_folder(root):
            dataset = "glyphs"
        self.data = load(dataset, root, features, split, seed, classes)
        self._photographs = photographed_rows(root) if self.data.name == BIRDS else {}
        #: The rows that have a picture.
        self.pictured = list(
            range(len(self.data.X)) if self.data.name == "glyphs" else self._photographs
        )

    @cached_property
    def names(self) -> np.ndarray:
        return np.array([class_name(name) for name in self.data.prototypes.index])

    def typical_row(self, label: int) -> int:
        """Return the row of the picture whose features are nearest to the mean of its class."""
        rows = np.intersect1d(self.pictured, np.flatnonzero(self.data.y == label))
        X = self.data.X[rows]
        return int(rows[np.linalg.norm(X - X.mean(axis=0), axis=1).argmin()])

    def picture(self, row: int) -> Image.Image:
        if row in self._photographs:
            with Image.open(self._photographs[row]) as photograph:
                return photograph.convert("RGB")
        [ink] = as_pictures(self.data.X[[row]]).clip(0, 1)
        return Image.fromarray(np.rint(255 * (1 - ink)).astype(np.uint8))

    def thumbnail(self, row: int) -> Image.Image:
        return ImageOps.fit(self.picture(row), (240, 240))


def class_name(name: object) -> str:
    """Write "Cactus Wren" for "194.Cactus_Wren"."""
    return re.sub(r"^\d+\.(?=\D)", "", str(name)).replace("_", " ")


def trait_and_value(attribute: object) -> tuple[str, str]:
    """Split "has_leg_color::red" into "Leg colour" and "red". A plain name is its own trait."""
    trait, _, value = str(attribute).removeprefix("has_").replace("_", " ").partition("::")
    return trait.replace("color", "colour").capitalize(), value.partition(" (")[0]
