"""``zsl export``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from zsl.cli import options, printing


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
    from zsl.app.splitting import split_classes
    from zsl.app.tables.pairing import read_training
    from zsl.benchmarks.export import write_xlsa17

    roles = options.column_roles(columns)
    known, y, table = read_training(features, classes, labels, roles, encoding, whole=True)
    data = split_classes(known, y, table, seed, unseen)
    write_xlsa17(data, output, known.ids)
    print(
        f"Wrote {output}: {printing.features_line(known)}; {len(data.seen_classes)} classes are "
        f"seen and {len(data.unseen_classes)} unseen"
    )
