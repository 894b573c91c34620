"""Where the book is published, and the check that a published site holds no photograph."""

import os
import re
from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

GITHUB = "https://github.com/"
# How PNG, JPEG and WebP files start in base64, as pages and notebooks embed them.
_EMBEDDED = re.compile(rb"(?:iVBORw0KGgo|/9j/[2-7]|UklGR)[A-Za-z0-9+/]{100,}=*")
_TILE = 32


def repository() -> str | None:
    """Return the repository's address: ``$BOOK_REPOSITORY``, or the one that GitHub is building.

    A build that has an address counts as public. A reader's own build has none.
    """
    if address := os.environ.get("BOOK_REPOSITORY"):
        return address.rstrip("/").removesuffix(".git")
    if name := os.environ.get("GITHUB_REPOSITORY"):
        return f"{os.environ.get('GITHUB_SERVER_URL', GITHUB).rstrip('/')}/{name}"
    return None


def site_address() -> str | None:
    """Return where GitHub Pages serves the book, if its repository is on GitHub."""
    address = repository() or ""
    if not address.startswith(GITHUB):
        return None
    owner, name = address.removeprefix(GITHUB).split("/")
    host = f"{owner.lower()}.github.io"
    return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"


def files_with_photographs(folder: Path) -> list[Path]:
    """List the files under ``folder`` that are a colour photograph, or show or embed one."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if any(map(_shows_photograph, _pictures(path.read_bytes())))]


def _pictures(content: bytes) -> Iterator[Image.Image]:
    for file in content, *map(b64decode, _EMBEDDED.findall(content)):
        try:
            yield Image.open(BytesIO(file), formats=("PNG", "JPEG", "WEBP"))
        except UnidentifiedImageError:
            continue


def _shows_photograph(picture: Image.Image) -> bool:
    """Look for a square with many colours, in which many pixels differ a little from the next.

    Grey glyphs and colour maps have at most 256 colours. Plots have flat areas and sharp edges.
    """
    pixels = np.asarray(picture.convert("RGB"), int)
    steps = np.abs(np.diff(pixels, axis=1)).max(axis=2)
    rows, columns = (size // _TILE for size in steps.shape)
    gentle = ((steps > 0) & (steps <= 8))[: rows * _TILE, : columns * _TILE]
    shares = gentle.reshape(rows, _TILE, columns, _TILE).mean(axis=(1, 3))
    colours = pixels @ [2**16, 2**8, 1]
    return any(
        len(np.unique(colours[top : top + _TILE, left : left + _TILE])) > 256
        for top, left in _TILE * np.argwhere(shares > 0.4)
    )
