"""``zsl evaluate``."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import zsl
from zsl.cli import options, printing
from zsl.disk.atomic import atomic
from zsl.disk.outputs import FIGURE, MARK, claim_output
from zsl.methods import DEFAULT_METHOD

DATASET_HELP = "A data set's name or, with --classes, your features."
Semantics = Annotated[
    list[str] | None, Option(metavar="NAME", help="attributes, words, binary, sent. Repeatable.")
]


def evaluate(
    dataset: Annotated[str, Argument(metavar="DATASET", help=DATASET_HELP)],
    root: options.Root = None,
    features: Annotated[str | None, Option(metavar="NAME", help="Its feature file.")] = None,
    split: options.Split = None,
    semantics: Semantics = None,
    classes: options.OwnClasses = None,
    labels: options.Labels = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    unseen: options.Unseen = None,
    method: options.Method = DEFAULT_METHOD,
    settings: options.Settings = None,
    no_tune: options.NoTune = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    validation: options.Validation = False,
    transductive: options.Transductive = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw accuracies and confusions: png, svg, pdf.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Tune on seen classes, then measure accuracy on unseen ones."""
    if plot:
        options.check_suffix(plot, [".png", ".svg", ".pdf"])
        claim_output(plot, FIGURE, force)
    model, pinned = options.build_model(method, settings)
    named = {"root": root, "features": features, "split": split, "semantics": semantics}
    data = load_data(classes, labels, columns, encoding, unseen, dataset, seed, **named)
    if validation and not no_tune and len(data.seen_classes) < 6:
        raise ValueError(f"--validation needs at least 6 seen classes, or --no-tune; got {data}")
    with options.working(jobs):
        result = zsl.evaluate(
            model,
            data,
            tune=not no_tune,
            validation=validation,
            transductive=transductive,
            pinned=pinned,
            seed=seed,
        )
    print(json.dumps(result.to_dict()) if as_json else "\n".join(printing.evaluation_lines(result)))
    if plot:
        with atomic(plot) as draft:
            zsl.plot_evaluation(result).savefig(draft, dpi=150, metadata={"Creator": MARK})


def load_data(
    classes: Path | None,
    labels: Path | None,
    columns: list[str] | None,
    encoding: str | None,
    unseen: list[str] | None,
    source: str,
    seed: int,
    **named: Any,
) -> "zsl.Dataset":
    """Split the user's features if there are ``classes``, or else load a data set by name."""
    named = {name: value for name, value in named.items() if value}
    if classes:
        options.refuse("it is for named data sets, and does not go with --classes", **named)
        roles = options.column_roles(columns)
        return zsl.load_tables(source, classes, seed, unseen, labels, roles, encoding)
    options.refuse(
        "it needs --classes", labels=labels, unseen=unseen, column=columns, encoding=encoding
    )
    if Path(source).is_file() and Path(source).suffix:
        raise ValueError(f"{source} is a file: give its table of classes with --classes")
    return zsl.load_dataset(source, **named)
