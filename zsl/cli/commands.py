"""The commands. Each imports what it needs when it runs, so that ``--help`` starts at once."""

from typer import Typer

from zsl.cli.compare import compare
from zsl.cli.evaluate import evaluate
from zsl.cli.export import export
from zsl.cli.extract import extract
from zsl.cli.fetch import fetch
from zsl.cli.fit import fit
from zsl.cli.predict import predict
from zsl.cli.show import show

app = Typer(
    help="Zero-shot learning: recognise classes that have a description but no training image.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (extract, fit, predict, show, evaluate, compare, export, fetch):
    app.command()(command)
