"""``zsl show``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import zsl
from zsl.cli import options, printing
from zsl.disk.outputs import Kind, claim_output, is_unedited, note_written


def show(
    model_file: options.Model,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CLASSES", help="Write its class table.")
    ] = None,
    method: options.OwnMethod = None,
    force: options.Force = False,
) -> None:
    """Say what a model knows, and write its class table."""
    from zsl.app.files.writing import WRITTEN_SUFFIXES, write_table
    from zsl.app.reader import reader_of
    from zsl.app.reports.traits import class_table
    from zsl.core.spelling import listed
    from zsl.protocol.models import all_settings

    if output:
        options.check_suffix(output, WRITTEN_SUFFIXES)
        claim_output(output, Kind("an unedited class table", is_unedited), force, model_file)
    model = zsl.load(model_file, options.method_class(method) if method else None)
    reader, fitted = reader_of(model), model._fitted
    table, columns = class_table(model)
    names, is_known = table.iloc[:, 0], table.index.isin(fitted.seen)
    print(f"Method: {type(model).__name__.lower()}")
    print(f"Features: {reader.n_features:,}, by {reader.encoder or 'an unrecorded encoder'}")
    for kind, some in ("Known", names[is_known]), ("New", names[~is_known]):
        print(f"{kind} classes ({len(some):,}): {listed(some, 200, '; ') or 'none'}")
    if fitted.labels is None:
        print("  version 0.1 kept no new class, so `zsl predict` needs --classes")
    if model.name_evidence_ and model.name_evidence_.held_out:
        print("  it had few labels or none: a class is known if it was given or guessed a picture")
    print("Class table:", *reader.schema.lines(columns), sep="\n  ")
    if model.name_evidence_:
        print("  the names or descriptions are compared with the pictures")
    settings = printing.settings_line(all_settings(model), tuned=bool(model._tuned))
    print(*printing.forecast_lines(model), settings, sep="\n")
    if output:
        write_table(table, output)
        note_written(output)
        print(f"Wrote {output}: add a row for each further class, and give it as --classes")
