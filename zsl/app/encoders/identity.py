"""The text by which feature files and models record their encoder.

One encoder is ``name[width]@digest``. After the width, ``+text`` says that it also embeds text, and
``+bf16`` that it ran in bfloat16. A hub model's name ends in ``@revision``. Joined encoders have
" + " between them. Version 0.1 wrote ``name@digest``, with a shorter digest of other things.
"""

import re
from typing import NamedTuple

_PART = re.compile(
    r"(?P<name>.+?)(\[(?P<width>\d+)(?P<marks>[+\w]*)\])?@(?P<digest>[0-9a-f]+)( \+ |$)", re.I
)


class Part(NamedTuple):
    """One encoder of an identity, and the columns of the features that it made."""

    name: str
    digest: str
    columns: slice
    has_text: bool = False
    bfloat16: bool = False

    @property
    def released(self) -> bool:
        """Whether version 0.1 wrote it, which recorded no width."""
        return self.columns.stop is None

    def __str__(self) -> str:
        if self.released:
            return f"{self.name}@{self.digest}"
        width = self.columns.stop - self.columns.start
        marks = "+text" * self.has_text + "+bf16" * self.bfloat16
        return f"{self.name}[{width}{marks}]@{self.digest}"


def parts(identity: str | None) -> list[Part]:
    """Split an identity into its encoders, without reading any file."""
    found, start = [], 0
    for match in _PART.finditer(identity or ""):
        columns = slice(start, start := start + int(match["width"])) if match["width"] else None
        marks = [mark in (match["marks"] or "").lower() for mark in ("+text", "+bf16")]
        found.append(Part(match["name"], match["digest"].lower(), columns or slice(None), *marks))
    return found


def join(encoders: list[Part]) -> str:
    """Return the identity of features that hold each encoder's columns in turn."""
    return " + ".join(map(str, encoders))
