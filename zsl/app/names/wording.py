"""Turn class names, as people write them, into text for an encoder."""

import re
from collections.abc import Iterable, Mapping

# "012.", "12_", "007 ", "3) ", "3 - " and WordNet's "n02085620-", but not the 3 of "3-toed sloth".
_NUMBERING = re.compile(r"^(?:\d+\s*[._):]|\d+\s+-\s|(?:0\d+|n\d{8})[\s-])[\s_-]*(?=[^\W\d_])")
_JOINED_WORDS = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_PLACEHOLDERS = (
    "category|class|cluster|group|id|item|label|morph|morphospecies|morphotype|new|otu|sp|"
    "species|spp|taxon|type|unidentified|unknown|unnamed"
)
_NUMBER = r"[a-z]{0,2}\W*\d[\d\W]*[a-z]?"
_CODE = re.compile(rf"{_NUMBER}|(?:(?:{_PLACEHOLDERS})\W*)+(?:{_NUMBER}|\b[a-z])", re.IGNORECASE)


def clean_name(name: str) -> str:
    """Drop a name's numbering, and part its words by spaces.

    Examples
    --------
    >>> clean_name("012.Yellow_headed_Blackbird"), clean_name("killer+whale")
    ('Yellow headed Blackbird', 'killer whale')
    """
    text = re.sub(r"_|(?<=\w)\+(?=\w)", " ", _NUMBERING.sub("", name.strip()))
    return " ".join((text if " " in text else _JOINED_WORDS.sub(" ", text)).split())


def is_code(text: str) -> bool:
    """Say whether a text only numbers its class, as "sp. 17" and "C04" do."""
    return _CODE.fullmatch(text) is not None


def class_texts(names: Iterable[object], descriptions: Mapping[str, str]) -> list[str]:
    """Return each class's description or, where it has none, its cleaned name."""
    return [descriptions.get(str(name)) or clean_name(str(name)) for name in names]
