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


def evaluate(
    dataset: Annotated[
        str,
        Argument(metavar="DATASET", help="A data set's name or, with --classes, your features."),
    ],
    root: options.Root = None,
    features: Annotated[str | None, Option(metavar="NAME", help="Its feature file.")] = None,
    split: options.Split = None,
    semantics: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="attributes, words, binary, sent. Repeatable."),
    ] = None,
    classes: options.OwnClasses = None,
    labels: options.Labels = None,
    columns: options.Columns = None,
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
    named: dict[str, Any] = {
        "root": root,
        "features": features,
        "split": split,
        "semantics": semantics or None,
    }
    if classes:
        options.refuse("it is for named data sets, and does not go with --classes", **named)
        data = zsl.load_tables(
            dataset, classes, seed, unseen, labels, options.column_roles(columns)
        )
    else:
        options.refuse(
            "it needs --classes", labels=labels, unseen=unseen or None, column=columns or None
        )
        if Path(dataset).is_file() and Path(dataset).suffix:
            raise ValueError(f"{dataset} is a file: give its table of classes with --classes")
        data = zsl.load_dataset(dataset, **{name: v for name, v in named.items() if v is not None})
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
