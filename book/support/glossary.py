"""A Sphinx extension that links each term of the glossary at its first use on a page.

Commas separate the terms in an entry's heading. A term such as ``code (encoder)`` has an
everyday meaning too, so it is linked only in a paragraph that also contains the word in brackets.
"""

import re
from dataclasses import dataclass

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

_GLOSSARY = "book/glossary"
_NOT_PROSE = (
    nodes.reference | nodes.literal | nodes.math | nodes.raw | nodes.table | nodes.citation
) | addnodes.desc


@dataclass(frozen=True)
class Term:
    """A term of the entry at ``anchor``. It is linked only in a paragraph that has ``context``."""

    words: str
    context: str
    anchor: str

    def find(self, text: str) -> re.Match[str] | None:
        """Find the term or its plural as whole words. Case counts only in an abbreviation."""
        flags = re.NOFLAG if self.words.isupper() else re.IGNORECASE
        pattern = r"\s+".join(map(re.escape, self.words.split()))
        return re.search(rf"(?<![\w-]){pattern}(?:e?s)?(?![\w-])", text, flags)


def terms(glossary: nodes.Element) -> list[Term]:
    """List the terms of every entry."""
    found = []
    for heading in glossary.findall(nodes.term):
        for term in heading.astext().split(", "):
            words, _, context = term.removesuffix(")").partition(" (")
            found.append(Term(words, context, _anchor(heading)))
    return found


def link_first_uses(page: nodes.Element, known: list[Term], address: str) -> None:
    """Link the first use of each entry in the page's prose to the glossary at ``address``."""
    for paragraph in list(page.findall(nodes.paragraph)):
        whole = paragraph.astext().lower()
        texts = [text for text in paragraph.findall(nodes.Text) if _is_prose(text)]
        while texts:
            text = texts.pop(0)
            uses = [(use, t) for t in known if t.context in whole and (use := t.find(text))]
            if not uses:
                continue
            # Of two terms that start together, the longer one is meant.
            use, term = min(uses, key=lambda pair: (pair[0].start(), -pair[0].end()))
            link = nodes.reference(
                "", use[0], internal=True, refuri=f"{address}#{term.anchor}", classes=["term"]
            )
            before, after = nodes.Text(text[: use.start()]), nodes.Text(text[use.end() :])
            text.parent.replace(text, [before, link, after])
            texts.insert(0, after)
            known = [other for other in known if other.anchor != term.anchor]


def _is_prose(node: nodes.Node) -> bool:
    return not isinstance(node, _NOT_PROSE) and (node.parent is None or _is_prose(node.parent))


def _anchor(heading: nodes.term) -> str:
    return nodes.make_id(f"term {re.split('[,(]', heading.astext())[0]}")


def _link(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if page == _GLOSSARY:
        for heading in doctree.findall(nodes.term):
            heading["ids"].append(_anchor(heading))
    elif _GLOSSARY in app.env.all_docs:  # a build of some pages may lack it
        known = terms(app.env.get_doctree(_GLOSSARY))
        link_first_uses(doctree, known, app.builder.get_relative_uri(page, _GLOSSARY))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", _link)
    return {"parallel_read_safe": True}
