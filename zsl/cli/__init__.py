"""The ``zsl`` command: arguments and printing only.

Each command imports what it needs when it runs, so that ``--help`` starts at once.
"""

import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import typer

from zsl.cli.experiments import compare, evaluate, export, fetch
from zsl.cli.own_data import extract, fit, predict, show

# typer exports this class only through its subclass.
UsageError: Any = typer.BadParameter.__base__
app = typer.Typer(
    help="Zero-shot learning: recognise classes that have a description but no training image.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (extract, fit, predict, show, evaluate, compare, export, fetch):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Each error or warning takes one line."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    for stream in sys.stdout, sys.stderr:  # Windows gives a redirected one a legacy encoding
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            return app(arguments, prog_name="zsl", standalone_mode=False) or 0
        except UsageError as error:
            _say("error", error.format_message())
            return 2
        except OSError as error:
            _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        except (ValueError, FloatingPointError, MemoryError) as error:
            _say("error", str(error) or type(error).__name__)
    return 1


def run() -> int:
    """Run `main` as a process of its own."""
    # Libraries make many lasting objects as they load. Searching those for garbage, then and
    # again at exit, is a sixth of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def _say(kind: str, message: object) -> None:
    print(f"zsl: {kind}:", *str(message).split(), file=sys.stderr)
