"""Build the book, rerun one notebook, or prepare the notebooks for nbmake."""

import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import nbformat
import typer
import yaml
from joblib import Parallel, delayed, parallel_config

from book.support import notebooks
from book.support.notebooks import ROOT, SOURCES
from zsl.cli.options import parse_settings
from zsl.core.spelling import suggest

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, help=__doc__)
_BIBLIOGRAPHY = "book/references"


@app.command()
def book(
    only: Annotated[list[str] | None, typer.Argument(help="Pages to build, by file name.")] = None,
    out: Annotated[Path, typer.Option(help="Write to OUT/_build/html.")] = ROOT,
    jobs: Annotated[int, typer.Option(min=1, help="Notebooks to run at a time.")] = 2,
    reuse: Annotated[bool, typer.Option(help="Keep outputs where only prose changed.")] = False,
) -> None:
    """Execute the notebooks and render the pages. Any warning is an error."""
    pages = [_find(name) for name in only] if only else _listed_pages()
    to_run = [page for page in pages if page.startswith("notebooks/")]
    with parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1):
        failures = Parallel(batch_size=1)(delayed(_run)(page, out, reuse) for page in to_run)
    if any(failures):
        raise ValueError("\n".join(filter(None, failures)))
    _render(out, pages if only else None)


@app.command()
def rerun(
    name: str,
    parameters: Annotated[list[str] | None, typer.Argument(help="name=value pairs.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for the result.")] = ROOT / "_build" / "rerun",
) -> None:
    """Execute one notebook with other parameters, and render it as a page."""
    page = _find(name, [f"notebooks/{source.stem}" for source in SOURCES.glob("*.py")])
    values = parse_settings(parameters or [])
    notebooks.executed(page, out, values)
    print(f"Notebook: {out / notebooks.EXECUTED / page}.ipynb")
    _render(out, [page], values)


@app.command()
def small(out: Path) -> None:
    """Write every notebook to OUT with its small parameters, unexecuted."""
    out.mkdir(parents=True, exist_ok=True)
    for source in SOURCES.glob("*.py"):
        nbformat.write(notebooks.read_small(source), out / f"{source.stem}.ipynb")


def _find(name: str, pages: list[str] | None = None) -> str:
    """Return the page, such as ``notebooks/aoac_model``, that has this file name."""
    if pages is None:
        files = [*SOURCES.glob("*.py"), *(ROOT / "book").rglob("*.md")]
        pages = [file.relative_to(ROOT).with_suffix("").as_posix() for file in files]
    known = {Path(page).name: page for page in sorted(pages)}
    if Path(name).stem not in known:
        raise ValueError(f"no page {name!r}{suggest(name, known)}; choose from {', '.join(known)}")
    return known[Path(name).stem]


def _listed_pages() -> list[str]:
    pages = list(_files(yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))))
    for source in SOURCES.glob("*.py"):
        if f"notebooks/{source.stem}" not in pages:
            raise ValueError(f"notebooks/{source.name} is not listed in _toc.yml")
    return pages


def _files(entry: dict[str, Any]) -> Iterator[str]:
    for key, value in entry.items():
        if key in ("root", "file"):
            yield value
        elif key in ("parts", "chapters", "sections"):
            for child in value:
                yield from _files(child)


def _run(page: str, out: Path, reuse: bool) -> str | None:
    """Execute a notebook. A failure is returned, so that the others still run."""
    try:
        notebooks.executed(page, out, reuse=reuse)
    except (ValueError, OSError) as error:
        return str(error)
    return None


def _render(out: Path, only: list[str] | None, parameters: dict[str, Any] | None = None) -> None:
    """Run Jupyter Book on all pages, or ``only`` some. It reuses the executed notebooks."""
    build = out.resolve() / "_build"
    for stale in (build / "html", build / ".doctrees"):
        shutil.rmtree(stale, ignore_errors=True)
    command: list[str | Path] = [Path(sysconfig.get_path("scripts"), "jupyter-book"), "build", ROOT]
    command += ["--path-output", build.parent, "--all", "-W", "-n", "--keep-going", "-q"]
    if only:
        first, *rest = dict.fromkeys([*only, _BIBLIOGRAPHY])
        toc = {"format": "jb-book", "root": first, "chapters": [{"file": page} for page in rest]}
        config = yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))
        config["sphinx"]["config"] |= {
            "book_parameters": parameters or {},
            # Links to the pages left out cannot resolve.
            "suppress_warnings": ["ref", "myst.xref_missing"],
        }
        build.mkdir(parents=True, exist_ok=True)
        for option, content in (("config", config), ("toc", toc)):
            (build / f"_{option}.yml").write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")
            command += [f"--{option}", build / f"_{option}.yml"]
    # Only standard output is dropped: warnings and errors go to standard error.
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        raise ValueError("Jupyter Book reported the warnings or errors above")
    print(f"Pages: {build / 'html' / 'index.html'}")


if __name__ == "__main__":
    try:
        app()
    except (ValueError, OSError) as failure:
        sys.exit(f"error: {failure}")
