"""``zsl compare``."""

import re
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import zsl
from zsl.cli import options
from zsl.cli.evaluate import DATASET_HELP, Semantics, load_data
from zsl.disk.atomic import atomic
from zsl.disk.outputs import FIGURE, Kind, claim_output, is_marked, is_unedited, note_written
from zsl.methods import METHODS, build, find_class

_METHOD_HELP = f"{', '.join(METHODS)} or module:Class, with any settings: 'aoac lambda1=10'."
_KINDS = {
    ".csv": Kind("an unedited comparison", is_unedited),
    ".tex": Kind("a comparison", is_marked),
}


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
    from zsl.comparison.result import SUFFIXES
    from zsl.disk.cell_text import csv_text

    outputs = outputs or []
    written = [*outputs, paired] if paired else outputs
    if len({path.resolve() for path in written}) < len(written):
        raise BadParameter("each output needs a file of its own", param_hint="--output")
    for path in written:
        options.check_suffix(path, SUFFIXES if path in outputs else [".csv"])
        kind = _KINDS.get(path.suffix.lower(), FIGURE)
        claim_output(path, kind, force, classes, labels, *map(Path, datasets))
    options.refuse("it does not go with --splits", unseen=unseen if splits else None)
    options.allow_local_imports(*methods)
    # Where there are settings, each method is labelled as it was typed.
    models = {text: _model(text) for text in methods} if "=" in "".join(methods) else methods
    load = partial(load_data, classes, labels, columns, encoding, unseen, root=root, split=split)
    pairs = _feature_sets(datasets, features or [], root)
    sets = [load(source, 0, features=stem, semantics=semantics) for source, stem in pairs]
    if cache is None and written:
        cache = Path(f"{written[0]}.cache")
    run = partial(zsl.compare, splits=splits, against=against, validation=validation, cache=cache)
    with options.working(jobs):
        result = run(models, sets, range(seeds) if seeds else None, tune=not no_tune)
    print(result)
    for path in outputs:
        result.save(path)
    if paired:
        with atomic(paired) as draft:
            draft.write_text(csv_text(result.paired()), "utf-8")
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
