"""The text by which feature files and models record their encoder.

One encoder is ``name[width]@digest``, or ``name[width+text]@digest`` if it also embeds text. A hub
model's name ends in ``@revision``. Joined encoders are listed with " + " between them. Version 0.1
wrote ``name@digest``, with a shorter digest of other things.
"""

import re
from typing import NamedTuple

_PART = re.compile(
    r"(?P<name>.+?)(\[(?P<width>\d+)(?P<text>\+text)?\])?@(?P<digest>[0-9a-f]+)( \+ |$)", re.I
)
_RELEASED_DIGITS = 12
#: The name of a column of text vectors, which holds its encoder's digest.
TEXT_COLUMN = re.compile(r"text-([0-9a-f]+):\d+", re.I)


class Part(NamedTuple):
    """One encoder of an identity, and the columns of the features that it made."""

    name: str
    digest: str
    columns: slice
    has_text: bool = False

    @property
    def released(self) -> bool:
        """Whether version 0.1 wrote it, which recorded no width."""
        return self.columns.stop is None

    def __str__(self) -> str:
        if self.released:
            return f"{self.name}@{self.digest}"
        width = self.columns.stop - self.columns.start
        return f"{self.name}[{width}{'+text' * self.has_text}]@{self.digest}"


def parts(identity: str | None) -> list[Part]:
    """Split an identity into its encoders, without reading any file."""
    found, start = [], 0
    for match in _PART.finditer(identity or ""):
        columns = slice(start, start := start + int(match["width"])) if match["width"] else None
        digest = match["digest"].lower()
        found.append(Part(match["name"], digest, columns or slice(None), bool(match["text"])))
    return found


def join(encoders: list[Part]) -> str:
    """Return the identity of features that hold each encoder's columns in turn."""
    return " + ".join(map(str, encoders))


def as_part(text: str) -> Part | None:
    """Return the encoder that ``text`` identifies, or None if it is only a name."""
    found = parts(text)
    if len(found) != 1 or (found[0].released and len(found[0].digest) != _RELEASED_DIGITS):
        return None
    return found[0]
