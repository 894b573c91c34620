"""Let a reader run a page elsewhere: its notebook, the source, and links to Colab and Binder."""

import tomllib
from copy import deepcopy
from html import escape
from io import StringIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
import pandas as pd

from book.support.markup import plain_markdown
from book.support.notebooks import ROOT
from book.support.publishing import GITHUB, repository, site_address

ARCHIVE = "zsl-book.zip"
#: The branch to which the workflow pushes the executed notebooks, since Colab opens only those.
NOTEBOOK_BRANCH = "notebooks"
_SOURCES = ("zsl", "book", "notebooks", "tests", ".github")
_ROOT_FILES = ("*.md", "*.yml", "*.toml", "*.cff", "constraints.txt", "LICENSE", "Makefile")

# This leaves out the extra [book], which only builds pages and would replace Colab's kernel.
_SET_UP = """\
# Install the book's code, unless this environment has it.
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

pip = [sys.executable, "-m", "pip", "install", "--quiet"]
if not (find_spec("zsl") and find_spec("book")):
    if not os.path.isdir("zsl-book"):
{obtain}
    # PyPI's torch for Linux brings gigabytes of CUDA. A recent torch that you have is kept.
    cpu_torch = [{torch!r}, "--no-deps", "--index-url=https://download.pytorch.org/whl/cpu"]
    if sys.platform == "linux" and subprocess.run([*pip, *cpu_torch]).returncode:
        raise SystemExit("Could not get the CPU build of torch. Install {torch}, then run this.")
    subprocess.run([*pip, "--editable", "zsl-book"], check=True)
    sys.path.insert(0, os.path.abspath("zsl-book"))
if not find_spec("pybtex"):
    subprocess.run([*pip, "pybtex"], check=True)

from book.support.markup import display_plainly

display_plainly({page!r}, {site!r})"""
_CLONE = '        subprocess.run(["git", "clone", "--depth=1", {!r}, "zsl-book"], check=True)'
_UNPACK = f"""\
        if not os.path.exists("{ARCHIVE}"):
            raise SystemExit("Put {ARCHIVE}, from the top of the book's page, beside this file.")
        shutil.unpack_archive("{ARCHIVE}")"""


def for_download(notebook: nbformat.NotebookNode, page: str) -> nbformat.NotebookNode:
    """Return a copy in plain Markdown, which starts by installing what it imports."""
    address, site, copy = repository(), site_address(), deepcopy(notebook)
    for cell in copy.cells:
        if cell.cell_type == "markdown":
            cell.source = plain_markdown(cell.source, page, site)
        for shown in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "text/markdown" in shown:
                shown["text/markdown"] = plain_markdown(shown["text/markdown"], page, site)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (torch,) = (name for name in project["dependencies"] if name.startswith("torch"))
    obtain = _CLONE.format(address) if address else _UNPACK
    set_up = _SET_UP.format(obtain=obtain, torch=torch, page=page, site=site)
    copy.cells.insert(1, nbformat.v4.new_code_cell(set_up))
    return copy


def links(page: str, to_root: str) -> str:
    """Return the line of links under the title of ``page``, such as ``notebooks/guide``."""
    address, name = repository(), Path(page).name
    found = {"Download this notebook": f"{name}.ipynb"} if page.startswith("notebooks/") else {}
    if found and address and address.startswith(GITHUB):
        project, file = address.removeprefix(GITHUB), f"{name}.ipynb"
        found["Open in Colab"] = (
            f"https://colab.research.google.com/github/{project}/blob/{NOTEBOOK_BRANCH}/{file}"
        )
        found["Open in Binder"] = (
            f"https://mybinder.org/v2/gh/{project}/{NOTEBOOK_BRANCH}?labpath={file}"
        )
    if address:
        suffix = ".py" if page.startswith("notebooks/") else ".md"
        found |= {"Source": f"{address}/blob/HEAD/{page}{suffix}", "Repository": address}
    else:
        found["Source archive"] = f"{to_root}{ARCHIVE}"
    anchors = (
        f'<a href="{escape(url)}"{"" if "://" in url else " download"}>{text}</a>'
        for text, url in found.items()
    )
    return f'<p class="page-links">{" ".join(anchors)}</p>'


def write_archive(folder: Path) -> None:
    """Pack the project's source, which unpacks as ``zsl-book``."""
    files = [path for pattern in _ROOT_FILES for path in ROOT.glob(pattern)]
    files += [path for name in _SOURCES for path in (ROOT / name).rglob("*") if path.is_file()]
    with ZipFile(folder / ARCHIVE, "w", ZIP_DEFLATED) as archive:
        for path in sorted(files):
            # Executed notebooks and Python's caches are no part of the source.
            if path.suffix not in (".pyc", ".ipynb"):
                archive.write(path, Path("zsl-book", path.relative_to(ROOT)))


def read_table(notebook: nbformat.NotebookNode, name: str) -> pd.DataFrame:
    """Return the table that an executed notebook offers for download as ``name``.csv."""
    tables = {
        title: text
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        for title, text in output.get("metadata", {}).get("tables", {}).items()
    }
    if name not in tables:
        raise ValueError(f"the notebook has no table {name!r}; it has {list(tables)}")
    return pd.read_csv(StringIO(tables[name]))
