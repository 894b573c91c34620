"""Any text as LaTeX that pdflatex compiles with no package, and that runs no command."""

import unicodedata

import pandas as pd

from zsl.comparison.cells import is_number

Lines = list[str]
#: In points, at \footnotesize.
LETTER_WIDTH = 4.4

_SYMBOLS = (
    {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    # After a row's \\, a bare [ or * would be read as its argument.
    | {symbol: "{" + symbol + "}" for symbol in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"±": r"$\pm$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"}
    | {symbol: symbol for symbol in "–—‘’“”…×·°→←²³ßæÆœŒøØłŁı"}
)
# Unicode's combining accents by code point, with LaTeX's commands for them.
_ACCENTS = dict(zip([0x300, 0x301, 0x302, 0x303, 0x304, 0x308], "`'^~=\"", strict=True))
_ACCENTS |= {0x306: "u", 0x307: ".", 0x30A: "r", 0x30B: "H", 0x30C: "v", 0x327: "c"}
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
}


def escape(text: str) -> str:
    """Escape ``text``. A character that LaTeX's own fonts lack is shown by its code point."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character in _GREEK:
        return f"$\\{_GREEK[character].title() if character.isupper() else _GREEK[character]}$"
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and ord(marks[0]) in _ACCENTS:
        return f"\\{_ACCENTS[ord(marks[0])]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def lines_of(value: object, letters: int) -> Lines:
    """Wrap a cell's text at the width of so many ``letters``. A number stays on one line."""
    text = "" if value is None else "\N{EN DASH}" if pd.isna(value) else str(value)
    if is_number(text):
        return [
            text.replace(" \N{PLUS-MINUS SIGN} ", "\N{PLUS-MINUS SIGN}").replace(
                "-", "\N{MINUS SIGN}"
            )
        ]
    lines, room = [""], (letters + 1) * LETTER_WIDTH
    for word in text.split():
        for piece in [f" {word}"] if width([word]) <= room else f" {word}":
            if width([(lines[-1] + piece).strip()]) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def width(lines: Lines) -> float:
    """Estimate the width of the longest line in points, a little generously."""
    return max(sum(map(_character_width, line)) for line in lines)


def _character_width(character: str) -> float:
    if character in " .,:;()[]'ijlft":
        return 2.9
    if escape(character).startswith("(U+"):
        return 45
    if character in "MW—…→←":
        return 8.8
    is_wide = character.isupper() or not character.isalnum() or character in "mw"
    return 6.7 if is_wide else LETTER_WIDTH


def stack(lines: Lines, baseline: str, alignment: str = "l") -> str:
    """Set several lines as one cell, level with its row at the top ("t") or the bottom ("b")."""
    escaped = list(map(escape, lines))
    if len(lines) == 1:
        return escaped[0]
    body = r"\\".join(escaped)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"
