"""How names are compared, and how messages and warnings are put to the user."""

import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from traceback import walk_stack

import numpy as np

# A hyphen at either end is a sign, as in -1 or the blood group A-.
_BETWEEN_WORDS = re.compile(r"[_\u200b\ufeff]|(?<=\w)[-\u2010-\u2013](?=\w)")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:\.0+)?")


@lru_cache(maxsize=2**16)
def key(name: str) -> str:
    """Reduce a name to what identifies it.

    That leaves out letter case, how words are joined, how accents are stored, and the zeros
    that spreadsheets add to and remove from whole numbers.
    """
    name = unicodedata.normalize("NFKC", name).casefold().replace("\u2019", "'")
    name = " ".join(_BETWEEN_WORDS.sub(" ", name).split())
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(name)) else name


def positions(names: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Find each name in ``known``, or give -1. Spelling matters only where `key` cannot decide."""
    exact = {name: place for place, name in enumerate(known)}
    found = np.array([exact.get(name, -1) for name in names], int)
    if (found < 0).any():
        by_key = {key(name): place for name, place in exact.items()}
        if len(by_key) == len(exact):
            for row in np.flatnonzero(found < 0).tolist():
                found[row] = by_key.get(key(names[row]), -1)
    return found


def respell(names: Iterable[str], known: Iterable[str] | None) -> list[str]:
    """Give each name the spelling that it has in ``known``, if it is there."""
    names, known = list(names), list(known or ())
    found = positions(names, known)
    return [known[place] if place >= 0 else name for name, place in zip(names, found, strict=True)]


def suggest(name: object, known: Iterable[object]) -> str:
    """Return a hint at the nearest known spelling, or nothing if none is near."""
    spellings = {str(option).casefold(): str(option) for option in known}
    nearest = get_close_matches(str(name).casefold(), spellings, n=1)
    return f" (did you mean {spellings[nearest[0]]!r}?)" if nearest else ""


def listed(items: Iterable[object], limit: int = 6, separator: str = ", ") -> str:
    """Join the first few items, and count the rest."""
    texts = list(map(str, items))
    rest = f"{separator}and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return separator.join(texts[:limit]) + rest


def warn(message: str, kind: type[Warning] = UserWarning) -> None:
    """Warn from the nearest line outside zsl, however deep the call that found the cause."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    outside = (n for n, name in enumerate(modules, 1) if name.partition(".")[0] != "zsl")
    warnings.warn(message, kind, stacklevel=next(outside, 1))
