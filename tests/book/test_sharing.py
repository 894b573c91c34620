"""What leaves the machine: the public site, and downloaded notebooks."""

import importlib.util
import re
import subprocess
import sys
from base64 import b64encode
from io import BytesIO
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
import yaml
from IPython.core.formatters import DisplayFormatter
from IPython.display import Markdown
from matplotlib.cbook import get_sample_data
from matplotlib.figure import Figure
from packaging.specifiers import SpecifierSet
from PIL import Image
from sphinx.errors import ExtensionError

from book.support import markup, notebooks, publishing, sharing, site
from book.support.photographs import bird_folder


@pytest.fixture(autouse=True)
def own_build(monkeypatch):
    for name in "BOOK_REPOSITORY", "GITHUB_REPOSITORY", "GITHUB_SERVER_URL":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def photograph():
    with get_sample_data("grace_hopper.jpg") as file:
        return Image.open(file).resize((120, 140))


def drawn(draw):
    figure, file = Figure(figsize=(5, 3)), BytesIO()
    draw(figure.subplots(1, 3))
    figure.savefig(file, dpi=150)
    return file.getvalue()


@pytest.mark.parametrize("variable", ["BOOK_REPOSITORY", "GITHUB_REPOSITORY"])
def test_a_public_build_gets_no_birds_and_reuses_no_run_that_had_them(
    tmp_path, monkeypatch, variable
):
    monkeypatch.setenv("ZSL_PHOTOGRAPHS", str(tmp_path))
    assert bird_folder() == tmp_path
    with_birds = notebooks._inputs()
    monkeypatch.setenv(variable, "owner/project")
    assert bird_folder() is None and notebooks._inputs() != with_birds


def test_a_photograph_is_found_in_any_form_and_a_plot_is_not(tmp_path, photograph):
    rng = np.random.default_rng(0)

    def plots(axes):
        axes[0].imshow(rng.random((24, 24)), cmap="gray")
        axes[1].pcolormesh(rng.random((90, 90)))
        axes[2].scatter(*rng.normal(size=(2, 2000)), c=rng.random((2000, 3)), s=16, alpha=0.6)

    (tmp_path / "plots.png").write_bytes(drawn(plots))
    figure = drawn(lambda axes: axes[1].imshow(photograph))
    (tmp_path / "figure.png").write_bytes(figure)
    (tmp_path / "page.ipynb").write_bytes(b'{"narrow": "%s"}' % b64encode(figure))
    photograph.save(tmp_path / "small.jpg")
    thumbnail = b64encode((tmp_path / "small.jpg").read_bytes())
    (tmp_path / "report.html").write_bytes(b"&lt;img src=data:image/jpeg;base64,%s&gt;" % thumbnail)
    found = [path.name for path in publishing.files_with_photographs(tmp_path)]
    assert found == ["figure.png", "page.ipynb", "report.html", "small.jpg"]


def test_a_photograph_stops_only_a_public_build(tmp_path, monkeypatch, photograph):
    (tmp_path / "_static").mkdir()
    photograph.save(tmp_path / "_static" / "bird.png")
    app = SimpleNamespace(outdir=tmp_path, env=SimpleNamespace(all_docs=[]))
    site._finish(app, None)
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/project")
    with pytest.raises(ExtensionError, match="no photograph.*bird.png"):
        site._finish(app, None)


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("As {cite:t}`kodirov2017sae` do", "As Kodirov et al. (2017) do"),
        ("{cite:p}`kodirov2017sae,xian2017zsl`", "(Kodirov et al., 2017; Xian et al., 2017)"),
        ("a {term}`code <latent code>`", "a code"),
        (":::{dropdown} Why\n$x$\n:::", "<details><summary>Why</summary>\n\n$x$\n\n</details>"),
        (":::{note}\n:class: wide\nText\n:::", "**Note**\n\nText\n"),
        ("[a](b.py#c) [d](#e)", "[a](SITE/notebooks/b.html#c) [d](SITE/notebooks/a.html#e)"),
        ("[two\nlines](../book/data.md)", "[two\nlines](SITE/book/data.html)"),
        ("[a](https://example.org/b.py) $f[i](x)$", "[a](https://example.org/b.py) $f[i](x)$"),
    ],
)
def test_myst_becomes_plain_markdown(myst, plain):
    assert markup.plain_markdown(myst, "notebooks/a", "SITE") == plain


@pytest.mark.parametrize("path", sorted(notebooks.SOURCES.glob("*.py")), ids=lambda path: path.stem)
def test_a_download_has_no_raw_markup_or_relative_link(path):
    cells = sharing.for_download(notebooks.read(path), f"notebooks/{path.stem}").cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.findall(r"\{[a-z:]+\}`|^:::|^```\{|^\(.*\)=$|\]\((?!https:)", prose, re.M)
    assert prose.count("</details>") == path.read_text("utf-8").count("{dropdown}")


def download(*cells):
    title = nbformat.v4.new_markdown_cell("# Title")
    return sharing.for_download(nbformat.v4.new_notebook(cells=[title, *cells]), "notebooks/a")


@pytest.fixture
def formatter(monkeypatch):
    shell = SimpleNamespace(display_formatter=DisplayFormatter())
    monkeypatch.setattr(markup, "get_ipython", lambda: shell)
    return shell.display_formatter


def test_computed_prose_is_plain_when_downloaded_and_when_run_again(monkeypatch, formatter):
    monkeypatch.setenv("GITHUB_REPOSITORY", "Owner/project")
    myst, plain = "[b](b.py)", "[b](https://owner.github.io/project/notebooks/b.html)"
    output = nbformat.v4.new_output("display_data", {"text/markdown": myst})
    _, set_up, cell = download(nbformat.v4.new_code_cell(outputs=[output])).cells
    exec(set_up.source, {})
    again, _ = formatter.format(Markdown(myst))
    assert cell.outputs[0].data["text/markdown"] == again["text/markdown"] == plain


@pytest.mark.parametrize("status", [0, 1])
def test_the_set_up_takes_neither_a_kernel_nor_cuda(tmp_path, monkeypatch, formatter, status):
    source, commands = download().cells[1].source, []

    def run(command, **_):
        commands.append(" ".join(command[5:]))
        return SimpleNamespace(returncode=status)

    (tmp_path / "zsl-book").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    if status:
        with pytest.raises(SystemExit, match="CPU build of torch"):
            exec(source, {})
    else:
        exec(source, {})
    assert re.fullmatch(r"torch\S+ --no-deps --index-url=\S+/cpu", commands[0])
    assert commands[1:] == ([] if status else ["--editable zsl-book", "pybtex"])


def test_binder_gets_a_python_that_can_install_the_book():
    packages = yaml.safe_load((notebooks.ROOT / ".github/binder.yml").read_text())["dependencies"]
    project = (notebooks.ROOT / "pyproject.toml").read_text("utf-8")
    needed = SpecifierSet(re.search('requires-python = "(.*)"', project)[1])
    assert packages[0].removeprefix("python=") in needed
    assert f'"torch{packages[-1].removeprefix("pytorch-cpu")}"' in project


def test_notebooks_import_nothing_that_only_builds_pages():
    sources = "".join(path.read_text("utf-8") for path in notebooks.SOURCES.glob("*.py"))
    imports = re.findall(r"^from book\S* import (?:\([^)]*\)|.*)", sources, re.M)
    script = "\n".join([*imports, "import book.support.markup, sys", "print(*sys.modules)"])
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=notebooks.ROOT, text=True)
    assert "book.support.theme" in loaded.split()
    assert not {"docutils", "jupytext", "nbformat", "papermill", "sphinx"} & {*loaded.split()}
