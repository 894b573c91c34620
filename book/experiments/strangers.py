"""Inputs that are grossly unlike a data set's own."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib import cbook
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

import zsl
from zsl.core.linalg import unit_rows
from zsl.protocol.dataset import Dataset

#: The feature sets whose encoder can be run here.
ENCODERS = {"dinov2_small": "facebook/dinov2-small"}
_COLOURS = ("white", "black", "grey", "skyblue", "green", "red", "tan", "navy")


def altered(X: np.ndarray) -> dict[str, np.ndarray]:
    """Spoil features in ways that a wrong pipeline would."""
    shuffled = X[:, np.random.default_rng(0).permutation(X.shape[1])]
    return {
        "unit length": unit_rows(X),
        "times 255": 255 * X,
        "all zero": 0 * X[:1],
        "columns shuffled": shuffled,
    }


def other_pictures(data: Dataset) -> dict[str, np.ndarray]:
    """Encode blank pictures, drawings and crops of photographs, none of which shows a bird."""
    rng = np.random.default_rng(0)
    photographs = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    photographs.append(Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    kinds = {
        "blank pictures": [Image.new("RGB", (224, 224), colour) for colour in _COLOURS],
        "drawings": [_drawing(rng) for _ in range(16)],
        "other photographs": [_crop(photograph, rng) for photograph in photographs * 12],
    }
    with TemporaryDirectory() as folder:
        for kind, pictures in kinds.items():
            Path(folder, kind).mkdir()
            for number, picture in enumerate(pictures):
                picture.save(Path(folder, kind, f"{number}.png"))
        found = zsl.extract(folder, encoder=ENCODERS[data.features])
    return {kind: found.X[np.array(found.labels) == kind] for kind in kinds}


def _drawing(rng: np.random.Generator) -> Image.Image:
    picture = Image.new("RGB", (224, 224), tuple(rng.integers(256, size=3)))
    pen = ImageDraw.Draw(picture)
    for shape in (pen.ellipse, pen.rectangle) * 2:
        corners = np.sort(rng.integers(224, size=(2, 2)), axis=0)
        shape(corners.ravel().tolist(), fill=tuple(rng.integers(256, size=3)))
    return picture


def _crop(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top = rng.random(2) * picture.size / 2
    return picture.crop((left, top, left + picture.width / 2, top + picture.height / 2))
