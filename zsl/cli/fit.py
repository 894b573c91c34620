"""``zsl fit``."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import zsl
from zsl.cli import options, printing
from zsl.disk.outputs import MODEL, claim_output
from zsl.methods import DEFAULT_METHOD


def fit(
    features: Annotated[list[Path], Argument(metavar="FEATURES...", help="Files of features.")],
    classes: options.Classes,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    labels: options.Labels = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    method: options.Method = DEFAULT_METHOD,
    settings: options.Settings = None,
    no_tune: options.NoTune = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    force: options.Force = False,
) -> None:
    """Learn from labelled or unlabelled pictures, and save the model."""
    from zsl.app import diagnosis
    from zsl.app.confidence.measuring import estimate_known
    from zsl.app.files.cells import TableNotice
    from zsl.app.storage import check_storable
    from zsl.app.tables.pairing import read_training
    from zsl.core.labelled import LabelledFeatures
    from zsl.protocol import models
    from zsl.protocol.space import seeded

    claim_output(output, MODEL, force, *features, classes, labels)
    model, pinned = options.build_model(method, settings)
    with warnings.catch_warnings(action="ignore", category=TableNotice):  # printed below
        roles = options.column_roles(columns)
        known, y, table = read_training(features, classes, labels, roles, encoding, blanks=True)
        data = LabelledFeatures.of(known, y, table)
    with options.working(jobs):
        check_storable(model, data)
        if no_tune:
            model, estimate = seeded(model, seed, pinned), None
            models.fit(model, data)
        else:
            model, _, estimate = zsl.tune(model, data, pinned=pinned, seed=seed)
    on_known = estimate_known(model)  # before saving drops the held-out scores
    zsl.save(model, output)
    print(f"Wrote {output}: {method} on {printing.features_line(known)}")
    advice = [*diagnosis.better_method_lines(data, estimate, method)]
    if model.name_evidence_ and (held_out := model.name_evidence_.held_out):
        print(printing.few_labels_line(len(data.rows), *held_out))
    else:
        print(*printing.estimate_lines(on_known, estimate), *advice, sep="\n")
    unhelpful = () if advice else diagnosis.unhelpful_lines(data)
    print(*printing.reading_lines(known, data, model), *unhelpful, sep="\n")
    print("`zsl show` lists the settings, the likeliest confusions and the traits that matter.")
