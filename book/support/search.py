"""A Sphinx extension that writes the text which ``book/_static/search.js`` searches.

Sphinx's own index finds whole pages, ignores the order of words, and drops numbers and the text of
computed tables. This one keeps the text of each section as the reader sees it.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup
from sphinx.application import Sphinx

_REMEDIES = "book/troubleshooting"
_UNSEEN = "script, style, details.hide, .headerlink, .page-links, .math, .toctree-wrapper"


def passages(article: BeautifulSoup, page: str) -> list[dict[str, str]]:
    """Cut a page into its sections, glossary entries and documented Python objects.

    No passage repeats the text of another that it contains. ``article`` is emptied.
    """
    for unseen in article.select(_UNSEEN):
        unseen.extract()
    for block in article.select("p, th, td, li, dt, dd"):
        block.append(" ")
    found = []
    for start in reversed(article.select("section[id], dt[id]")):
        if start.name == "section":
            heading, body = start.select("h1, h2, h3, h4, h5, h6")[0], start
        else:
            heading, body = start, start.find_next_siblings("dd")[0]
        heading.extract()
        name = heading.select(".sig-prename, .sig-name") or [heading]
        title = "".join(part.get_text() for part in name).strip()
        text = " ".join(body.extract().get_text().split())
        found.append({"link": f"{page}.html#{start['id']}", "title": title, "text": text})
    return [passage | {"page": found[-1]["title"]} for passage in reversed(found)]


def _remedies(article: BeautifulSoup) -> Iterator[dict[str, str]]:
    for row in article.select("tbody tr"):
        phrases, remedy = (cell.get_text() for cell in row.select("td"))
        link = f"{_REMEDIES}.html#{row.find_parents('section')[0]['id']}"
        yield {"link": link, "title": phrases, "text": remedy, "page": "Troubleshooting"}


def _write(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    html = Path(app.outdir)
    data: dict[str, list[dict[str, str]]] = {"passages": [], "remedies": []}
    for page in app.env.collect_relations():  # in the order of the contents
        text = (html / f"{page}.html").read_text("utf-8")
        text = text[text.index("<article") : text.rindex("</article>")]
        article = BeautifulSoup(text, "html.parser")
        if page == _REMEDIES:
            data["remedies"] += _remedies(article)
        data["passages"] += passages(article, page)
    (html / "_static" / "search-data.js").write_text(f"const BOOK = {json.dumps(data)};")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", _write)
    return {"parallel_read_safe": True}
