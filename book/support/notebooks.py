"""Read a notebook's source, set its parameters and execute it."""

import ast
import os
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

import joblib
import jupytext
import nbformat
import papermill
from nbformat import NotebookNode

from book.experiments.provenance import environment, source_hash
from book.support.photographs import bird_folder
from zsl.benchmarks import data_root
from zsl.core.spelling import suggest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "notebooks"
EXECUTED = Path("_build", "executed")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def read(source: Path, parameters: Mapping[str, Any] | None = None) -> NotebookNode:
    """Convert a percent-format source, with ``parameters`` written over their defaults.

    Papermill's own way would add a second parameters cell, and only warn of a misspelt name.
    """
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": _KERNEL}
    cell = parameters_cell(notebook, source.stem)
    for name, value in (parameters or {}).items():
        defaults = _defaults(cell)
        if name not in defaults:
            raise ValueError(
                f"{source.stem} has no parameter {name!r}{suggest(name, defaults)}; "
                f"it has {', '.join(defaults)}"
            )
        cell.source = _replace(cell.source, defaults[name], repr(value))
    return notebook


def parameters_cell(notebook: NotebookNode, name: str) -> NotebookNode:
    """Return the one cell tagged ``parameters``."""
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    if len(cells) != 1:
        raise ValueError(f"{name} needs one cell tagged 'parameters'; it has {len(cells)}")
    return cells[0]


def read_small(source: Path) -> NotebookNode:
    """Convert a source with the values that its parameters cell gives as ``small={...}``.

    It then runs on the built-in data, whatever other data is installed.
    """
    small = parameters_cell(read(source), source.stem).metadata.get("small", {})
    return read(source, {"dataset": "glyphs", **small})


def _defaults(cell: NotebookNode) -> dict[str, ast.expr]:
    lines = ast.parse(cell.source).body
    return {ast.unparse(n.targets[0]): n.value for n in lines if isinstance(n, ast.Assign)}


def _replace(code: str, node: ast.expr, text: str) -> str:
    lines = code.encode().splitlines(keepends=True)  # the parser counts bytes
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    old = ast.get_source_segment(code, node) or ""
    return before.decode() + text + code[len(before.decode()) + len(old) :]


def executed(
    page: str, out: Path, parameters: Mapping[str, Any] | None = None, reuse: bool = False
) -> NotebookNode:
    """Run a page such as ``notebooks/guide``, and keep the result under ``out``.

    With ``reuse``, the outputs of an earlier run are kept if only prose has changed since.
    """
    notebook, target = read(ROOT / f"{page}.py", parameters), out / EXECUTED / f"{page}.ipynb"
    notebook.metadata["inputs"] = _inputs()
    if not (reuse and keep_outputs(notebook, target)):
        print(f"{execute(notebook, target):5.1f} s  {Path(page).name}", flush=True)
    return nbformat.read(target, as_version=4)


def _inputs() -> str:
    """Hash what a notebook's outputs depend on, besides its own code."""
    files = sorted(path for path in (ROOT / "book").rglob("*") if path.suffix in (".py", ".csv"))
    data = [(path.name, path.stat().st_size) for path in sorted(data_root().glob("*/*"))]
    return joblib.hash(
        [
            source_hash(),
            environment()["versions"],
            data,
            bird_folder(),
            *map(Path.read_bytes, files),
        ]
    )


def execute(notebook: NotebookNode, target: Path) -> float:
    """Run ``notebook`` under papermill, save it as ``target`` and return the seconds taken."""
    start = perf_counter()
    target.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, target)
    # Cells that call `zsl` must find this environment's command, activated or not.
    scripts = sysconfig.get_path("scripts")
    if not os.environ["PATH"].startswith(scripts):
        os.environ["PATH"] = scripts + os.pathsep + os.environ["PATH"]
    # Live fits are small: more threads gain little, and stall each other on a busy machine.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "TQDM_DISABLE"):
        os.environ.setdefault(name, "1")
    try:
        done = papermill.execute_notebook(
            target,
            target,
            progress_bar=False,
            request_save_on_cell_execute=False,
            extra_arguments=["--HistoryManager.enabled=False", "--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(
            f"{target.stem}, code cell {error.exec_count}: {error.ename}: {error.evalue} "
            f"(traceback in {target})"
        ) from None
    for fault in faults(done):
        raise ValueError(f"{target.stem}, {fault}")
    return perf_counter() - start


def faults(notebook: NotebookNode) -> list[str]:
    """List the outputs that must not reach a page: warnings, and figures without alt text."""
    found = []
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            where = f"code cell {cell.execution_count}"
            if output.get("name") == "stderr":
                found.append(f"{where}: wrote to standard error: {output.text.strip()}")
            if "image/png" in output.get("data", {}) and not (
                output.metadata.get("image/png", {}).get("alt")
            ):
                found.append(f"{where}: a figure has no alt text; display it with theme.show")
    return found


def keep_outputs(notebook: NotebookNode, target: Path) -> bool:
    """Save ``notebook`` with the outputs in ``target``, and return True, if they are still valid.

    They are valid if the same code made them from the same inputs, and finished without a fault.
    """
    if not target.exists():
        return False
    earlier = nbformat.read(target, as_version=4)
    new, old = ([c for c in n.cells if c.cell_type == "code"] for n in (notebook, earlier))
    finished = all(c.metadata.get("papermill", {}).get("status") == "completed" for c in old)
    same = [c.source for c in new] == [c.source for c in old]
    same &= notebook.metadata.get("inputs") == earlier.metadata.get("inputs")
    if not (finished and same) or faults(earlier):
        return False
    for cell, run in zip(new, old, strict=True):
        cell.outputs, cell.execution_count = run.outputs, run.execution_count
        cell.metadata.papermill = run.metadata.papermill
    notebook.metadata = earlier.metadata
    nbformat.write(notebook, target)
    return True
