"""Rewrite the book's MyST as the Markdown that Jupyter and Colab show."""

import posixpath
import re
from functools import cache
from pathlib import Path

from IPython import get_ipython
from IPython.display import Markdown
from pybtex.database import parse_file

from book.support.citations import AuthorYearLabels

_DIRECTIVE = re.compile(r"^(:{3,}|`{3,})\{([\w-]+)\} *(.*?)\n(.*?)^\1$", re.M | re.S)
_ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
_PAGE_LINK = re.compile(r"\[([^\[\]]+)\]\((?:([\w./-]+)\.(?:py|md)|(?=#))(#[\w-]+)?\)")


def plain_markdown(text: str, page: str, site: str | None) -> str:
    """Convert text from ``page``. Its links lead to ``site``, or become text if that is None."""

    def link(match: re.Match[str]) -> str:
        label, file, anchor = match.groups("")
        target = posixpath.normpath(f"{page}/../{file}") if file else page
        return f"[{label}]({site}/{target}.html{anchor})" if site else label

    return _PAGE_LINK.sub(link, _ROLE.sub(_role, _DIRECTIVE.sub(_directive, text)))


def display_plainly(page: str, site: str | None) -> None:
    """Convert the Markdown that this notebook's cells display from now on."""
    formatter = get_ipython().display_formatter.formatters["text/markdown"]
    formatter.for_type(Markdown, lambda shown: plain_markdown(shown.data, page, site))


def _directive(match: re.Match[str]) -> str:
    _, name, title, body = match.groups()
    body = _DIRECTIVE.sub(_directive, re.sub(r"\A(:[\w-]+:.*\n)+", "", body))
    if name == "dropdown":
        return f"<details><summary>{title}</summary>\n\n{body}\n</details>"
    return f"**{title or name.capitalize()}**\n\n{body}"


def _role(match: re.Match[str]) -> str:
    name, content = match.groups()
    if not name.startswith("cite"):
        return content.partition(" <")[0]
    works = [_labels()[key.strip()].rsplit(" ", 1) for key in content.split(",")]
    if name == "cite:t":
        return ", ".join(f"{authors} ({year})" for authors, year in works)
    return f"({'; '.join(map(', '.join, works))})"


@cache
def _labels() -> dict[str, str]:
    entries = parse_file(Path(__file__).parents[1] / "references.bib").entries
    return dict(zip(entries, AuthorYearLabels().format_labels(entries.values()), strict=True))
