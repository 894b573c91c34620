"""Resize and crop a picture exactly as a transformers processor does, without importing it."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

# ConvNeXt's processor stops cropping at this size.
_UNCROPPED_SIZE = 384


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
