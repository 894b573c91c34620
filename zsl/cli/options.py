"""Options that several commands share, and what they turn into."""

import sys
import warnings
from ast import literal_eval
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import zsl
from zsl.methods import METHODS, build, find_method

Features = Annotated[Path, Argument(metavar="FEATURES", help="A table or file of features.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `zsl fit`.")]
OwnMethod = Annotated[
    str | None, Option(metavar="MODULE:CLASS", help="The model's class, if it is your own.")
]
Classes = Annotated[Path, Option(metavar="FILE", help="A table of classes and their traits.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=ROLE",
        help="One of name, id, label, ordered, ignore, number or category. Repeatable.",
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text files that are not Unicode, such as cp1251.")
]
OwnClasses = Annotated[Path | None, Option(metavar="FILE", help="Your table of classes.")]
Split = Annotated[str | None, Option(metavar="NAME", help="proposed or standard.")]
Validation = Annotated[
    bool, Option("--validation", help="Score held-out seen classes; read no test row.")
]
Force = Annotated[bool, Option("--force", help="Replace an edited or unrelated file.")]
Labels = Annotated[
    Path | None, Option(metavar="FILE", help="Labels for all or some rows, in place of their own.")
]
Unseen = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="A class to test on. Repeatable. Default: a random quarter."),
]
Method = Annotated[
    str, Option(metavar="NAME", help=f"{', '.join(METHODS)}, or your own as module:Class.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Pin a setting. Repeatable.")
]
NoTune = Annotated[bool, Option("--no-tune", help="Keep the default settings.")]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds class splits and training.")
]
Jobs = Annotated[int, Option(min=1, metavar="N", help="Processes to tune with.")]
Transductive = Annotated[
    bool, Option("--transductive", help="Refine the scores with the whole unlabelled batch.")
]
Root = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where data sets are. Default: $ZSL_DATA, else a cache."),
]


def allow_local_imports(*methods: str) -> None:
    """Let a ``module:Class`` among ``methods`` come from a file in the current folder."""
    if any(":" in method for method in methods):
        # Last, so that no file in the user's folder can hide an installed module.
        sys.path.append(str(Path.cwd()))


def load_model(path: Path, method: str | None) -> Any:
    """Load a model, whose class may be in a file in the current folder."""
    allow_local_imports(method or "")
    return zsl.load(path, find_method(method) if method else None)


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Read ``name=value`` pairs. A value that is no Python literal is text."""
    settings = {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not name or not text:
            raise ValueError(f"expected NAME=VALUE; got {pair!r}")
        if name in settings:
            raise ValueError(f"{name} is given twice")
        try:
            settings[name] = literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            settings[name] = {"none": None, "true": True, "false": False}.get(text.lower(), text)
    return settings


def build_model(method: str, pairs: list[str] | None) -> tuple[Any, list[str]]:
    """Return the model that the options ask for, and the names of its pinned settings."""
    try:
        settings = parse_settings(pairs or [])
    except ValueError as error:
        raise BadParameter(str(error), param_hint="--set") from error
    allow_local_imports(method)
    return build(find_method(method), method, settings), list(settings)


def column_roles(pairs: list[str] | None) -> dict[str, str]:
    """Read the values of ``--column``."""
    from zsl.app.files.headings import ROLES

    roles = {}
    for name, equals, role in (pair.rpartition("=") for pair in pairs or []):
        if not equals or role not in ROLES:
            hint = f"expected NAME=ROLE, with a role among {', '.join(ROLES)}"
            raise BadParameter(f"{hint}; got {name + equals + role!r}", param_hint="--column")
        roles[name] = role
    return roles


def refuse(reason: str, **given: object) -> None:
    """Raise a usage error for any of the options ``given`` that would otherwise be ignored."""
    for name, value in given.items():
        if value is not None:
            raise BadParameter(reason, param_hint=f"--{name}")


@contextmanager
def working(jobs: int) -> Iterator[None]:
    """Spread work over ``jobs`` processes, and keep a method's own printing out of the results."""
    from joblib import parallel_config

    # Between two jobs, joblib replaces a worker that has grown by 300 MB, as one does by loading
    # torch and training, or has idled. No work is lost; a worker that crashes raises an error.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    with parallel_config(n_jobs=jobs), redirect_stdout(sys.stderr):
        yield
