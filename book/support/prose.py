"""Put computed numbers into sentences."""

from collections.abc import Iterable

import pandas as pd

_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


def count(n: int, noun: str = "") -> str:
    """Write a count, in words up to ten, followed by its noun in the singular or plural."""
    number = _WORDS[n] if n < len(_WORDS) else f"{n:,}"
    return f"{number} {noun}{'' if n == 1 else 's'}" if noun else number if n else "none"


def share(n: int, total: int, noun: str) -> str:
    """Write "none of the six panels", "two of the six panels" or "all six panels"."""
    if (n, total) == (0, 2):
        return f"neither {noun}"
    if n == total:
        return {1: f"the one {noun}", 2: f"both {noun}s"}.get(n, f"all {count(total, noun)}")
    return f"{count(n)} of the {count(total, noun)}"


def listed(items: Iterable[str]) -> str:
    """Join items as "a, b and c"."""
    *others, last = list(items) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def number(value: float, style: str = ".1f") -> str:
    """Format a number with a true minus sign, and zero with no sign."""
    text = format(value, style)
    return text.replace("-", "\N{MINUS SIGN}") if text.strip("+-0.%") else text.lstrip("+-")


def span(values: pd.Series, style: str = ".1f") -> str:
    """Write the range of some values, or one value if its ends print alike."""
    return " to ".join(dict.fromkeys(number(end, style) for end in (values.min(), values.max())))
