import importlib

import matplotlib
import nbformat
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter

from book.experiments.lab import Lab
from book.support import build, layout, notebooks, sharing, theme
from book.support.tables import Table
from book.support.theme import plain

SOURCE = """# %% [markdown]
# See [this](other.py#part), not [that](https://example.org/file.py).

# %% tags=["parameters"] small={"size": 2}
name, note = "é", "é"; size = 10  # kept
dataset = "auto"
sizes = [
    1,
]
twice = 2 * size

# %%
say("[only](prose.py)")
"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "page.py"
    path.write_text(SOURCE, "utf-8")
    return path


def values(notebook):
    scope = {}
    exec(notebooks.parameters_cell(notebook, "page").source, scope)
    return scope


def test_parameters_replace_their_defaults_in_the_one_cell(source):
    notebook = notebooks.read(source, {"size": 3, "sizes": "it's \\ text"})
    assert len(notebook.cells) == 3
    assert [values(notebook)[name] for name in ("twice", "sizes")] == [6, "it's \\ text"]


def test_small_parameters_are_for_tests_only(source):
    assert values(notebooks.read_small(source))["size"] == 2
    assert values(notebooks.read(source))["size"] == 10


def test_a_misspelt_parameter_is_an_error(source):
    with pytest.raises(ValueError, match="no parameter 'twise' .did you mean 'twice'"):
        notebooks.read(source, {"twise": 1})


def test_a_page_opens_with_its_answer_and_folds_only_routine_code(tmp_path):
    code = ["import numpy", "Q = solve(A, C)", "t = 1\nTable(t)", "say('so')", "n = 2\nsay(n)"]
    cells = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, code)]
    cells[-1].metadata.tags = ["answer"]
    page = layout.as_page(nbformat.v4.new_notebook(cells=cells), tmp_path)
    assert [cell.source for cell in page.cells[1:]] == [code[-1], *code[:-1]]
    shown = [[tag for tag in cell.metadata.tags if tag != "answer"] for cell in page.cells[1:]]
    assert shown == [["remove-input"], ["hide-input"], [], ["hide-input"], ["remove-input"]]


def test_a_folded_cell_shows_only_a_button(tmp_path):
    table = nbformat.v4.new_code_cell("Table(t)", metadata={"folded": "the times"})
    cells = [nbformat.v4.new_markdown_cell("# Title"), table]
    _, cell = layout.as_page(nbformat.v4.new_notebook(cells=cells), tmp_path).cells
    assert cell.metadata.tags == ["remove-input", "hide-output"]
    assert cell.metadata.mystnb["code_prompt_show"] == "Show the times"


def test_links_follow_the_environment(monkeypatch):
    for name in ("BOOK_REPOSITORY", "GITHUB_REPOSITORY", "GITHUB_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)
    assert 'href="../zsl-book.zip"' in sharing.links("notebooks/guide", "../")
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/project")
    links = sharing.links("notebooks/guide", "../")
    assert "colab.research.google.com/github/owner/project/blob/notebooks/guide.ipynb" in links
    assert "github.com/owner/project/blob/HEAD/notebooks/guide.py" in links and "zip" not in links


def test_a_table_is_read_back_from_a_notebook():
    frame = pd.DataFrame({"Method": ["AOAC", "SAE"], "ZSL": [61.5, 60.0]})
    data, metadata = DisplayFormatter().format(Table(frame, "scores"))
    output = nbformat.v4.new_output("display_data", data, metadata=metadata)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    assert "text/html" in data and sharing.read_table(notebook, "scores").equals(frame)
    with pytest.raises(ValueError, match=r"no table 'score'; it has \['scores'\]"):
        sharing.read_table(notebook, "score")


def test_false_as_text_is_false():
    assert Lab(full="false").full is False and Lab(full="True").full is True
    with pytest.raises(ValueError, match="full must be"):
        Lab(full="maybe")


def test_command_line_values_are_python_or_text():
    pairs = ["a=1e-3", "b=None", "c=CUB", "d=../my data/x=1.csv", "e=007"]
    expected = {"a": 0.001, "b": None, "c": "CUB", "d": "../my data/x=1.csv", "e": "007"}
    assert build.parse_settings(pairs) == expected


def test_a_warning_fails_a_notebook_and_its_outputs_are_not_reused(source, tmp_path):
    source.write_text(
        SOURCE.replace('say("[only](prose.py)")', "__import__('warnings').warn('odd')")
    )
    target = tmp_path / "page.ipynb"
    with pytest.raises(ValueError, match="page, code cell 2: wrote to standard error.*odd"):
        notebooks.execute(notebooks.read(source), target)
    assert not notebooks.keep_outputs(notebooks.read(source), target)


@pytest.mark.parametrize(("metadata", "n_faults"), [({}, 1), ({"image/png": {"alt": "A dot."}}, 0)])
def test_a_figure_needs_alt_text(metadata, n_faults):
    output = nbformat.v4.new_output("display_data", {"image/png": ""}, metadata=metadata)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=[output])])
    assert len(notebooks.faults(notebook)) == n_faults


def test_names_stay_text_in_prose():
    from markdown_it import MarkdownIt

    html = MarkdownIt().renderInline(plain("<b>*a*</b>\n[x](y) &amp;"))
    assert html == "&lt;b&gt;*a*&lt;/b&gt; [x](y) &amp;amp;"


@pytest.mark.parametrize("path", sorted(notebooks.SOURCES.glob("*.py")), ids=lambda path: path.stem)
def test_every_notebook_takes_the_standard_parameters(path):
    standard = {"dataset", "root", "features", "split", "seed"}
    assert standard <= values(notebooks.read_small(path)).keys()


def test_importing_the_theme_restyles_nothing():
    with matplotlib.rc_context({"axes.spines.top": True}), pd.option_context("display.max_rows", 7):
        importlib.reload(theme)
        assert matplotlib.rcParams["axes.spines.top"] and pd.get_option("display.max_rows") == 7
