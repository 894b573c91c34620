"""Lay an executed notebook out as a page: the answer first, and routine code folded."""

import ast
from base64 import b64decode
from copy import deepcopy
from html import escape
from pathlib import Path

import joblib
from nbformat import NotebookNode

# A cell that ends in one of these only presents results.
_PRESENTERS = {"show": "figure", "Table": "table", "say": "sentence"}


def as_page(notebook: NotebookNode, images: Path) -> NotebookNode:
    """Return a copy to render, having written its figures into the folder ``images``.

    The outputs of cells tagged ``answer`` move up, to follow the first cell.
    """
    page = deepcopy(notebook)
    for cell in page.cells:
        if cell.cell_type == "code":
            _fold(cell)
            for output in cell.outputs:
                if "image/png" in output.get("data", {}):
                    output.data, output.metadata = {"text/html": _picture(output, images)}, {}
        elif "answer" in _tags(cell):
            cell.source = f":::{{div}} answer\n{cell.source}\n:::"
    title, *rest = page.cells
    page.cells = [title, *sorted(rest, key=lambda cell: "answer" not in _tags(cell))]
    return page


def _tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.setdefault("tags", [])


def _fold(cell: NotebookNode) -> None:
    """Fold code that only sets parameters, imports or presents, unless it has ``show-input``.

    A cell with the metadata ``folded="the table of times"`` shows only a button with those words.
    """
    tags, lines = _tags(cell), _statements(cell.source)
    if content := cell.metadata.get("folded"):
        tags += ["remove-input", "hide-output"]
        cell.metadata["mystnb"] = _prompts(content)
    if {"show-input", "remove-input", "remove-cell"} & set(tags):
        return
    if "answer" in tags or (lines and all(_called(line) == "say" for line in lines)):
        tags[:] = [*(tag for tag in tags if tag != "hide-input"), "remove-input"]
        return
    if "parameters" in tags:
        content = "parameters"
    elif lines and isinstance(lines[0], ast.Import | ast.ImportFrom):
        content = "imports"
    elif lines and _called(lines[-1]) in _PRESENTERS:
        content = f"the {_PRESENTERS[_called(lines[-1])]}'s code"
    elif "hide-input" in tags:
        content = "code"
    else:
        return
    tags[:] = {*tags, "hide-input"}
    cell.metadata["mystnb"] = _prompts(content)


def _prompts(content: str) -> dict[str, str]:
    return {"code_prompt_show": f"Show {content}", "code_prompt_hide": f"Hide {content}"}


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except SyntaxError:  # a shell escape or a magic
        return []


def _called(line: ast.stmt) -> str:
    """Return the name of the function that a statement calls, or "" if it is not a call."""
    if isinstance(line, ast.Expr) and isinstance(line.value, ast.Call):
        return ast.unparse(line.value.func)
    return ""


def _picture(output: NotebookNode, images: Path) -> str:
    """Return a figure's HTML, with its alt text and any version for narrow screens."""

    def saved(encoded: str) -> str:
        name = f"{joblib.hash(encoded)}.png"
        images.mkdir(parents=True, exist_ok=True)
        (images / name).write_bytes(b64decode(encoded))
        return f"../{images.name}/{name}"

    about = output.metadata["image/png"]
    narrow = about.get("narrow")
    source = f'<source media="(max-width: 575px)" srcset="{saved(narrow)}">' if narrow else ""
    return (
        f'<div class="figure-box"><picture>{source}<img src="{saved(output.data["image/png"])}" '
        f'alt="{escape(about["alt"])}" width="{about["width"]}" '
        f'style="min-width: {about["min_width"]}px"></picture></div>'
    )
