"""``zsl fetch``."""

from typing import Annotated

from typer import Argument

from zsl.cli import options


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="xlsa17, one of its sets, or a release.")],
    root: options.Root = None,
) -> None:
    """Download benchmark data."""
    from zsl.benchmarks.fetch import fetch

    print(f"{name} is in {fetch(name, root)}")
