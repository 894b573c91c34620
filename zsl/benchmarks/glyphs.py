"""The built-in data set: accented letters, drawn in the DejaVu faces that ship with matplotlib.

A letter's attributes are its base and its mark, so an unseen class is a new pair of seen parts.
"""

import unicodedata
from collections import Counter
from functools import cache
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from zsl.benchmarks.descriptions import describe, pick
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import split_masks

SIDE = 24
FACES = (
    *("Sans", "Sans-Bold", "Sans-Oblique", "SansMono"),
    *("SansMono-Bold", "Serif", "Serif-Bold", "Serif-Italic"),
)
COPIES = 3  # of each letter in each face, jittered
_MAX_SHIFT, _MAX_TURN, _MAX_ZOOM = 1.0, 0.08, 0.06  # pixels, radians, share of the size
_N_HELD_OUT = 24  # unseen classes, and validation classes too
#: Unicode's small Latin letters with one mark, whose base and mark each occur in four or more.
LETTERS = [
    *"àáâãāăȧäảåǎȁȃạąćĉċčçḋďḍḑḓḏèéêẽēĕėëẻěȅȇẹȩęḙǵĝḡğġǧģĥḣḧȟḥḩẖìíîĩīĭïỉǐȉȋịįḱǩḳķḵĺľḷļḽḻ",
    *"ǹńñṅňṇņṋṉòóôõōŏȯöỏǒȍȏọǫŕṙřȑȓṛŗṟśŝṡšṣşṫẗťṭţṱṯùúûũūŭüủůǔȕȗụųṷẁẃŵẇẅẘẉỳýŷỹȳẏÿỷẙỵźẑżžẓẕ",
]


def _parts(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)


def _draw(letter: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    picture = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(picture).text((SIDE / 2, 0.75 * SIDE), letter, 255, font, anchor="ms")
    return picture


def _jitter(picture: Image.Image, rng: np.random.Generator) -> bytes:
    right, down, turn, zoom = rng.uniform(-1, 1, 4).tolist()
    # One complex factor turns and scales about the centre.
    factor, centre = complex(1 + _MAX_ZOOM * zoom, _MAX_TURN * turn), complex(SIDE, SIDE) / 2
    offset = centre - factor * centre + _MAX_SHIFT * complex(right, down)
    affine = factor.real, -factor.imag, offset.real, factor.imag, factor.real, offset.imag
    bilinear = Image.Resampling.BILINEAR
    return picture.transform(picture.size, Image.Transform.AFFINE, affine, bilinear).tobytes()


@cache
def _render() -> tuple[bytes, tuple[int, ...]]:
    """Return every picture's pixels, and its letter's number."""
    # Finding matplotlib is free; importing it takes longer than drawing.
    package = find_spec("matplotlib")
    assert package and package.origin
    fonts = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    rng, pictures, labels = np.random.default_rng(0), [], []
    for face in FACES:
        path = str(fonts / f"DejaVu{face}.ttf")
        font = ImageFont.truetype(path, 0.75 * SIDE, layout_engine=ImageFont.Layout.BASIC)
        placeholder = _draw("\uffff", font).tobytes()
        for number, letter in enumerate(LETTERS):
            picture = _draw(letter, font)
            if picture.tobytes() != placeholder:  # the face has this letter
                pictures += [_jitter(picture, rng) for _ in range(COPIES)]
                labels += [number] * COPIES
    return b"".join(pictures), tuple(labels)


def _attributes() -> pd.DataFrame:
    bases, marks = zip(*map(_parts, LETTERS), strict=True)
    named = [unicodedata.name(mark).removeprefix("COMBINING ").lower() for mark in marks]
    tables = pd.get_dummies([f"letter {base}" for base in bases]), pd.get_dummies(named)
    return pd.concat(tables, axis=1).set_axis(LETTERS).astype(float)


def _words() -> pd.DataFrame:
    """Give each word a fixed random vector, and each letter the mean over its Unicode name."""
    names = [unicodedata.name(letter).split() for letter in LETTERS]
    counts = pd.DataFrame(map(Counter, names), LETTERS).fillna(0).sort_index(axis=1)
    # Fewer dimensions than words blur the parts together, as real word vectors do.
    vectors = np.random.default_rng(0).standard_normal((counts.shape[1], 24))
    return pd.DataFrame(counts.div(counts.sum(axis=1), axis=0).to_numpy() @ vectors, LETTERS)


def _held_out(seed: int) -> tuple[list[int], list[int]]:
    """Choose unseen and validation letters so that every part keeps two letters to learn from."""
    uses = Counter(chain(*map(_parts, LETTERS)))
    chosen: list[int] = []
    for number in np.random.default_rng(seed).permutation(len(LETTERS)).tolist():
        parts = _parts(LETTERS[number])
        if len(chosen) < 2 * _N_HELD_OUT and min(uses[part] for part in parts) > 2:
            uses.subtract(parts)
            chosen.append(number)
    return chosen[::2], chosen[1::2]


def load_glyphs(features: str | None, split: str, semantics: list[str]) -> Dataset:
    """Draw the data set. The two splits hold out different letters."""
    features = pick(features or "pixels", ["pixels"], "glyphs features")
    pixels, letters = _render()
    X, y = np.frombuffer(pixels, np.uint8).reshape(-1, SIDE**2) / np.float32(255), np.array(letters)
    sources = {"attributes": _attributes, "binary": _attributes, "words": _words}
    unseen_classes, validation_classes = _held_out(seed=int(split == "standard"))
    trainval, unseen, test_seen = split_masks(y, unseen_classes, seed=0)
    if split == "standard":
        trainval, test_seen = ~unseen, np.empty(0, int)
    parts = trainval, unseen, test_seen, np.array(validation_classes)
    labels = "glyphs", features, split, "+".join(semantics)
    return Dataset(X, y, describe(semantics, sources, "glyphs"), *parts, *labels)
