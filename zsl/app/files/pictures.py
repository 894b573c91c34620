"""Find and open users' pictures, and frame them as a transformers processor would."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

# Pillow knows more, but some of those are opened by running another program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIC", "PPM")
# Encoders scale the short side up to a fixed size, which would make a sliver enormous.
MAX_ASPECT_RATIO = 100
ENOUGH_PIXELS = 512
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
# Cameras store 8 to 16 bits in wider cells, and the file seldom says how many.
_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
# ConvNeXt's processor stops cropping at this size.
_UNCROPPED_SIZE = 384


def find_pictures(source: Path) -> list[Path]:
    """List every file under ``source`` that is not hidden, in order; or ``source`` itself."""
    source.stat()
    if not source.is_dir():
        return [source]
    found = []
    for name, folders, files in os.walk(source, onerror=_raise, followlinks=True):
        here = Path(name)
        above = {folder.resolve() for folder in (here, *here.parents)}  # a link there would loop
        folders[:] = [f for f in folders if _visible(f) and (here / f).resolve() not in above]
        found += [here / file for file in files if _visible(file)]
    return sorted(found)


def _visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _CLUTTER


def _raise(error: OSError) -> None:
    raise error


def open_picture(path: Path, enough: int = ENOUGH_PIXELS, released: bool = False) -> Image.Image:
    """Return a picture as a viewer shows it: upright, in RGB, on white where it is transparent.

    A large JPEG is decoded at a fraction of its size, keeping ``enough`` pixels each way.
    ``released`` takes every deep picture for 16-bit, as version 0.1 did.
    """
    with _open(path) as file:
        if max(file.size) > MAX_ASPECT_RATIO * min(file.size):
            raise ValueError(f"one side is over {MAX_ASPECT_RATIO} times the other")
        deep_colour = re.search(r"RGB[AX]?;16[BLN]", str(getattr(file, "tile", "")))
        file.draft(None, (enough, enough))
        picture = ImageOps.exif_transpose(file)
    # Pillow keeps only the high byte of each colour.
    if deep_colour and not released and np.asarray(picture)[..., :3].max() < 16:
        raise ValueError("it has 12 bits of colour or fewer in 16-bit cells; save it with 8")
    if picture.mode in ("I", "F") or picture.mode.startswith("I;16"):
        picture = _to_bytes(picture, released)
    if picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=[name for name in FORMATS if name != "HEIC"])
    except UnidentifiedImageError:
        # Opened directly, since registering the format would change Pillow for the whole process.
        import pillow_heif

        if not pillow_heif.is_supported(path):
            raise
    file = pillow_heif.HeifImageFile(path)
    if Image.MAX_IMAGE_PIXELS and file.width * file.height > 2 * Image.MAX_IMAGE_PIXELS:
        file.close()
        raise ValueError(f"it has over {2 * Image.MAX_IMAGE_PIXELS:,} pixels")
    return file


def _to_bytes(picture: Image.Image, released: bool) -> Image.Image:
    """Scale a deep grey picture, which Pillow would clip, by the least depth that holds it."""
    values = np.asarray(picture, np.float32)
    whites = (1,) * (picture.mode == "F") + (_WHITES[-1:] if released else _WHITES)
    if not 0 <= values.min() <= values.max() <= whites[-1]:
        raise ValueError(f"its values are not between 0 and {whites[-1]}")
    white = next(white for white in whites if values.max() <= white)
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))


class Framing(NamedTuple):
    """Resize to ``size``, which is the short side or (width, height); then crop the centre."""

    size: int | tuple[int, int]
    resample: int
    crop: tuple[int, int]

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Framing | None":
        """Read a processor's settings, if they give all pictures one shape.

        Processors have rules of their own, so the caller must compare the result with theirs.
        """
        size, crop = _sides(settings.get("size")), _sides(settings.get("crop_size"))
        if isinstance(size, int) and settings.get("crop_pct"):
            crop = size, size
            size = int(size / settings["crop_pct"]) if size < _UNCROPPED_SIZE else crop
        elif not settings.get("do_center_crop"):
            crop = size
        if size is None or not isinstance(crop, tuple) or not settings.get("do_resize"):
            return None
        return cls(size, int(settings.get("resample", Image.Resampling.BILINEAR)), crop)

    def __call__(self, picture: Image.Image) -> np.ndarray:
        """Return (height, width, 3) bytes."""
        if isinstance(self.size, int):
            width, height = (int(self.size * side / min(picture.size)) for side in picture.size)
        else:
            width, height = self.size
        left, top = (width - self.crop[0]) // 2, (height - self.crop[1]) // 2
        box = left, top, left + self.crop[0], top + self.crop[1]
        return np.asarray(picture.resize((width, height), self.resample).crop(box))


def _sides(size: Any) -> int | tuple[int, int] | None:
    size = size if isinstance(size, dict) else {}
    return (size["width"], size["height"]) if size.get("width") else size.get("shortest_edge")
