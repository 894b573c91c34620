"""Tables as LaTeX that pdflatex compiles with booktabs alone, and in which text runs no command."""

import re
import unicodedata
from collections.abc import Iterable

from pandas.io.formats.style import Styler

#: A table of `cell` text, and the alignment of its columns, such as "lrr".
Block = tuple[Styler, str]
#: In points: a wider cell is wrapped.
CELL_WIDTH = 120
_SYMBOLS = (
    {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    # After a row's \\, a bare [ or * would be read as its argument.
    | {symbol: "{" + symbol + "}" for symbol in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"±": r"$\pm$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"}
    | {symbol: symbol for symbol in "–—‘’“”…×·°→←²³ßæÆœŒøØłŁı"}
    | {"λ": r"$\lambda$", "Λ": r"$\Lambda$"}  # Unicode spells these "lamda"
    | {c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"}
    | {c: f"$\\{unicodedata.name(c).split()[-1].title()}$" for c in "ΓΔΘΞΠΣΦΨΩ"}
)
# Unicode's combining accents by code point, with LaTeX's commands for them.
_ACCENTS = dict(zip([0x300, 0x301, 0x302, 0x303, 0x304, 0x308], "`'^~=\"", strict=True))
_ACCENTS |= {0x306: "u", 0x307: ".", 0x30A: "r", 0x30B: "H", 0x30C: "v", 0x327: "c"}


def to_latex(blocks: Iterable[Block], note: str, size: str = "footnotesize") -> str:
    """Set the blocks side by side, or one below another, with ``note`` under them."""
    opening = rf"\par\begingroup\centering\{size}\setlength{{\tabcolsep}}{{3pt}}\lineskip=1em"
    layout = {"hrules": True, "multicol_align": "c", "multirow_align": "naive"}
    tables = (block.to_latex(column_format=sides, **layout).strip() for block, sides in blocks)
    closing = rf"\par\medskip {_escape(note)}\par\endgroup"
    return "\n".join([r"% Needs \usepackage{booktabs}.", opening, *tables, closing, ""])


def cell(text: object, room: float = CELL_WIDTH) -> str:
    """Escape ``text``, and wrap it if it is wider than ``room`` points."""
    if width(text) <= room:
        return _escape(str(text))
    # A word that is longer than a line may break anywhere.
    words = [
        r"\allowbreak{}".join(map(_escape, word)) if width(word) > room else _escape(word)
        for word in str(text).split()
    ]
    return rf"\parbox[t]{{{room / 8.5:.1f}em}}{{\raggedright {' '.join(words)}\strut}}"


def width(text: object) -> float:
    """Estimate the width of ``text`` in points at footnote size. Capitals count double."""
    printed = re.sub(r"\\[a-zA-Z]+|[—…→←]", "M", re.sub("[{}$]", "", _escape(str(text))))
    return 4.4 * (len(printed) + sum(map(str.isupper, printed)))


def _escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _character(character: str) -> str:
    """Escape a character. One that LaTeX's own fonts lack is shown by its code point."""
    if character in _SYMBOLS or (character.isascii() and character.isprintable()):
        return _SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and ord(marks[0]) in _ACCENTS:
        return f"\\{_ACCENTS[ord(marks[0])]}{{{letter}}}"
    return f"(U+{ord(character):04X})"
