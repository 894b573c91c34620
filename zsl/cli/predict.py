"""``zsl predict``."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import zsl
from zsl.cli import options
from zsl.disk.atomic import atomic
from zsl.disk.outputs import Kind, claim_output, is_marked, is_unedited, note_written

_PREDICTIONS = Kind("an unedited table of predictions", is_unedited)
_REPORT = Kind("a report", is_marked)


def predict(
    model_file: options.Model,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Pictures, folders of them, or features.")
    ],
    classes: Annotated[
        Path | None, Option(metavar="FILE", help="The candidates. Default: the table given to fit.")
    ] = None,
    new_share: Annotated[
        str | None,
        Option(
            metavar="NUMBER|auto",
            help="The share of the pictures, from 0 to 1, that show classes with no training "
            "picture. auto estimates it from them.",
        ),
    ] = None,
    top_k: Annotated[int, Option(min=1, metavar="K", help="Classes to list for each row.")] = 1,
    transductive: options.Transductive = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the CSV to this file.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page on which to review them."),
    ] = None,
    pictures: Annotated[
        Path | None, Option(metavar="DIR", help="For the report: where a feature file's ids are.")
    ] = None,
    encoder: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Where the model's encoder is, if it has moved. Repeatable."),
    ] = None,
    method: options.OwnMethod = None,
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Choose among the classes of a table, and print CSV."""
    import pandas as pd

    from zsl.app.reader import reader_of
    from zsl.app.reports.predictions import REPORT_COLUMNS, features_for, predictions, with_skipped
    from zsl.disk.cell_text import csv_text

    if output:
        options.check_suffix(output, [".csv"])
        claim_output(output, _PREDICTIONS, force, model_file, *inputs, classes)
    if report:
        options.check_suffix(report, [".html", ".htm"])
        claim_output(report, _REPORT, force, model_file, *inputs, classes)
    else:
        options.refuse("it needs --report", pictures=pictures)
    if new_share and not re.fullmatch(r"auto|0?\.\d+|[01](\.0*)?", new_share):
        options.refuse("give a number from 0 to 1, or auto", **{"new-share": new_share})
    share = float(new_share) if new_share and new_share != "auto" else new_share
    if len(inputs) > 1:
        options.refuse("it is for a single feature file", pictures=pictures)
    if pictures and not pictures.is_dir():
        raise ValueError(f"--pictures takes a folder; got {pictures}")
    model = zsl.load(model_file, options.method_class(method) if method else None)
    if encoding:
        model.reader_ = replace(reader_of(model), encoding=encoding)
    candidates = model._candidates(classes)
    unknown = features_for(model, inputs, encoder or ())
    depth = max(top_k, 2) if report else top_k  # a report names the runner-up
    blocks, _, _, notes = predictions(model, unknown, candidates, depth, transductive, share)
    if report:
        from zsl.app.reports.report import write_report

        answers = pd.concat(blocks, ignore_index=True)
        write_report(report, model, unknown, candidates, answers, pictures, notes)
        blocks = iter([answers if depth == top_k else answers.filter(regex="[^2]$")])
    blocks = with_skipped((block.drop(columns=REPORT_COLUMNS) for block in blocks), unknown)
    # Bytes, so that the output is UTF-8 whatever the terminal's encoding.
    text = (csv_text(block, header=not number).encode() for number, block in enumerate(blocks))
    if output is None:
        sys.stdout.buffer.writelines(text)
        sys.stdout.flush()
    else:
        with atomic(output) as draft, draft.open("wb") as file:
            file.writelines(text)
        note_written(output)
    n_known, n_all = candidates.seen.sum(), len(candidates.seen)
    chosen = f"Chose among {n_all:,} candidates, {n_known:,} of them known"
    print(chosen, *notes, sep="\n", file=sys.stderr)
