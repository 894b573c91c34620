"""The Sphinx extension that turns the notebooks' sources into pages."""

from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

from book.support import layout, notebooks, publishing, sharing


def _read(app: Sphinx, page: str, source: list[str]) -> None:
    """Replace a notebook's source by its executed form, running it unless that is up to date."""
    if not page.startswith("notebooks/"):
        return
    html = Path(app.outdir)
    try:
        notebook = notebooks.executed(page, html.parents[1], app.config.book_parameters, reuse=True)
    except ValueError as error:
        raise ExtensionError(str(error)) from None
    (html / "notebooks").mkdir(parents=True, exist_ok=True)
    nbformat.write(sharing.for_download(notebook, page), html / f"{page}.ipynb")
    source[0] = nbformat.writes(layout.as_page(notebook, html / "_images"))


def _outdated(app: Sphinx, env: Any, *_: Any) -> list[str]:
    # Sphinx cannot see that a notebook depends on the package and the results.
    return [page for page in env.found_docs if page.startswith("notebooks/")]


def _add_links(app: Sphinx, page: str, _template: str, context: dict, doctree: Any) -> None:
    if doctree is not None:
        links = sharing.links(page, "../" * page.count("/"))
        context["body"] = context["body"].replace("</h1>", f"</h1>{links}", 1)


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    html = Path(app.outdir)
    if not publishing.repository():
        sharing.write_archive(html)
    elif found := publishing.files_with_photographs(html):
        names = ", ".join(str(path.relative_to(html)) for path in found)
        raise ExtensionError(f"a public build may hold no photograph, but there is one in {names}")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_config_value("book_parameters", {}, "env")
    app.connect("source-read", _read)
    app.connect("env-get-outdated", _outdated)
    app.connect("html-page-context", _add_links)
    app.connect("build-finished", _finish)
    return {"parallel_read_safe": True}
