"""The commands that serve experiments: evaluate, compare, export and fetch."""

import json
import re
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import zsl
from zsl.cli import options, printing
from zsl.disk.atomic import (
    FIGURE,
    MARK,
    Kind,
    atomic,
    claim_output,
    is_marked,
    is_unedited,
    note_written,
)
from zsl.methods import DEFAULT_METHOD, METHODS, build, find_class

#: Options by name: those for your own data, or those for a named data set.
Given = dict[str, Any]
DATASET_HELP = "A data set's name or, with --classes, your features."
Semantics = Annotated[
    list[str] | None, Option(metavar="NAME", help="attributes, words, binary, sent. Repeatable.")
]
_METHOD_HELP = f"{', '.join(METHODS)} or module:Class, with any settings: 'aoac lambda1=10'."
_KINDS = {
    ".csv": Kind("an unedited comparison", is_unedited),
    ".tex": Kind("a comparison", is_marked),
}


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
    claim_output(plot, FIGURE, force)
    model, pinned = options.build_model(method, settings)
    named = {"root": root, "features": features, "split": split, "semantics": semantics}
    own = {"labels": labels, "unseen": unseen, "column": columns, "encoding": encoding}
    data = _load(dataset, classes, seed, own, named)
    if validation and not no_tune and len(data.seen_classes) < 6:
        raise ValueError(f"--validation needs at least 6 seen classes, or --no-tune; got {data}")
    run = partial(zsl.evaluate, validation=validation, transductive=transductive)
    with options.working(jobs):
        result = run(model, data, tune=not no_tune, pinned=pinned, seed=seed)
    print(json.dumps(result.to_dict()) if as_json else "\n".join(printing.evaluation_lines(result)))
    if plot:
        with atomic(plot) as draft:
            zsl.plot_evaluation(result).savefig(draft, dpi=150, metadata={"Creator": MARK})


def _load(source: str, classes: Path | None, seed: int, own: Given, named: Given) -> "zsl.Dataset":
    """Split the user's features if there are ``classes``, or else load a data set by name."""
    named = {name: value for name, value in named.items() if value}
    if classes:
        options.refuse("it is for named data sets, and does not go with --classes", **named)
        reading = own["labels"], options.column_roles(own["column"]), own["encoding"]
        return zsl.load_tables(source, classes, seed, own["unseen"], *reading)
    options.refuse("it needs --classes", **own)
    if Path(source).is_file() and Path(source).suffix:
        raise ValueError(f"{source} is a file: give its table of classes with --classes")
    return zsl.load_dataset(source, **named)


def compare(
    datasets: Annotated[list[str], Argument(metavar="DATASET...", help=DATASET_HELP)],
    methods: Annotated[list[str], Option("--method", metavar="NAME", help=_METHOD_HELP)],
    root: options.Root = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A feature file of the data sets that have it. Repeatable."),
    ] = None,
    split: options.Split = None,
    semantics: Semantics = None,
    classes: options.OwnClasses = None,
    labels: options.Labels = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    unseen: options.Unseen = None,
    seeds: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Default: 3, or 1 with --splits.")
    ] = None,
    splits: Annotated[int | None, Option(min=1, metavar="N", help="Rounds of class folds.")] = None,
    against: Annotated[str | None, Option(metavar="NAME", help="The method to test from.")] = None,
    no_tune: options.NoTune = False,
    validation: options.Validation = False,
    jobs: options.Jobs = 1,
    outputs: Annotated[
        list[Path] | None,
        Option("--output", "-o", metavar="FILE", help="csv, tex, png, svg or pdf. Repeatable."),
    ] = None,
    paired: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write the paired test of every pair.")
    ] = None,
    cache: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keeps finished runs. Default: the first FILE + .cache."),
    ] = None,
    force: options.Force = False,
) -> None:
    """Tune several methods alike, and test their differences."""
    from zsl.app.files.features import write_table
    from zsl.comparison.result import SUFFIXES

    outputs = outputs or []
    written = [*outputs, paired] if paired else outputs
    if len({path.resolve() for path in written}) < len(written):
        raise BadParameter("each output needs a file of its own", param_hint="--output")
    for path in written:
        suffixes = SUFFIXES if path in outputs else [".csv"]
        kind = _KINDS.get(path.suffix.lower(), FIGURE)._replace(suffixes=suffixes)
        claim_output(path, kind, force, classes, labels, *map(Path, datasets))
    options.refuse("it does not go with --splits", unseen=unseen if splits else None)
    options.allow_local_imports(*methods)
    # Where there are settings, each method is labelled as it was typed.
    models = {text: _model(text) for text in methods} if "=" in "".join(methods) else methods
    named = {"root": root, "split": split, "semantics": semantics}
    own = {"labels": labels, "unseen": unseen, "column": columns, "encoding": encoding}
    pairs = _feature_sets(datasets, features or [], root)
    sets = [_load(source, classes, 0, own, named | {"features": stem}) for source, stem in pairs]
    if cache is None and written:
        cache = Path(f"{written[0]}.cache")
    run = partial(zsl.compare, splits=splits, against=against, validation=validation, cache=cache)
    with options.working(jobs):
        result = run(models, sets, range(seeds) if seeds else None, tune=not no_tune)
    print(result)
    for path in outputs:
        result.save(path)
    if paired:
        write_table(result.paired(), paired)
    for path in written:
        note_written(path)
    if n_failed := result.table["error"].ne("").sum():
        raise ValueError(f"{n_failed} of {len(result.table)} runs failed; the others are complete")


def _model(text: str) -> Any:
    """Build a method from its name and the settings that follow, which no search then changes."""
    from zsl.protocol.models import declared

    name, *pairs = re.split(r"\s+(?=\w+=)", text.strip())
    model = build(find_class(name), name, settings := options.parse_settings(pairs))
    model._given = declared(model, "_given").union(settings)
    return model


def _feature_sets(names: list[str], stems: list[str], root: Path | None) -> list[tuple[str, Any]]:
    """Give each data set those of the feature files ``stems`` that it has."""
    from zsl.benchmarks import feature_sets

    if not stems:
        return [(name, None) for name in names]
    present = {(name.lower(), stem.lower()) for name, stem, _ in feature_sets(root)}
    pairs = list(product(names, stems))
    found = [(name, stem) for name, stem in pairs if (name.lower(), stem.lower()) in present]
    # A data set or feature file with no partner stays in, so that loading it says what is wrong.
    unmatched = set(names) - {name for name, _ in found}, set(stems) - {s for _, s in found}
    return [p for p in pairs if p in found or p[0] in unmatched[0] or p[1] in unmatched[1]]


def export(
    features: options.Features,
    classes: options.Classes,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    labels: options.Labels = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    unseen: options.Unseen = None,
    seed: options.Seed = 0,
) -> None:
    """Write res101.mat and att_splits.mat, for other people's code."""
    from zsl.app.tables.pairing import read_training, split_classes
    from zsl.benchmarks.xlsa17 import write_xlsa17

    roles = options.column_roles(columns)
    known, _, table = read_training(features, classes, labels, roles, encoding, whole=True)
    data = split_classes(known, table, seed, unseen)
    write_xlsa17(data, output, known.ids)
    print(
        f"Wrote {output}: {printing.features_line(known)}; {len(data.seen_classes)} classes are "
        f"seen and {len(data.unseen_classes)} unseen"
    )


def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="xlsa17, one of its sets, or a release.")],
    root: options.Root = None,
) -> None:
    """Download benchmark data."""
    from zsl.benchmarks.fetch import fetch

    print(f"{name} is in {fetch(name, root)}")
