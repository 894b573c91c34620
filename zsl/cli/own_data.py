"""The commands that lead from pictures to answers: extract, fit, predict and show."""

import re
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import zsl
from zsl.cli import options, printing
from zsl.disk.atomic import MODEL, Kind, atomic, claim_output, is_marked, is_unedited, note_written
from zsl.methods import DEFAULT_METHOD

_PREDICTIONS = Kind("an unedited table of predictions", is_unedited, [".csv"])
_REPORT = Kind("a report", is_marked, [".html", ".htm"])


def extract(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A folder of pictures, a picture, or a class table.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .parquet, .csv, .tsv or .npz file.")
    ],
    encoder: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A Hugging Face model, or a folder. Repeat to join several."),
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="cpu, cuda, cuda:1 or mps. Default: a GPU for a large job."),
    ] = None,
    bfloat16: Annotated[
        bool | None,
        Option("--bfloat16/--float32", help="Default: bfloat16 where it is faster and as good."),
    ] = None,
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Turn pictures into features, or class names into vectors."""
    from zsl.app.encoders.corrections import keep_corrections, note_ids
    from zsl.app.encoders.extract import Pictures, embed_texts, extract_pictures, load_encoders
    from zsl.app.encoders.pretrained import TEXT_ENCODER
    from zsl.app.files.cells import TABLE_SUFFIXES
    from zsl.app.files.features import WRITTEN_SUFFIXES, write_features, write_table
    from zsl.app.names.embedding import read_descriptions

    def is_extracted(path: Path) -> bool:
        return zsl.read_features(path).encoder is not None

    source.stat()
    if source.suffix.lower() in TABLE_SUFFIXES and not source.is_dir():
        kind = Kind("an unedited table of vectors", is_unedited, WRITTEN_SUFFIXES)
        claim_output(output, kind, force, source)
        texts, encoders = read_descriptions(source, encoding), load_encoders(encoder, TEXT_ENCODER)
        write_table(embed_texts(texts, encoders, device).reset_index(), output)
        note_written(output)
        written = f"the {texts.name} of {len(texts):,} classes"
    else:
        kind = Kind("a file of features", is_extracted, (*WRITTEN_SUFFIXES, ".npz"))
        claim_output(output, kind, force, source)
        cache = output.with_name(f"{output.name}.cache")
        pictures, encoders = Pictures.of(source, [output, cache]), load_encoders(encoder)
        features = extracted = extract_pictures(pictures, encoders, cache, device, bfloat16)
        if output.exists() and output.stat().st_size and not force:
            files = dict(zip(pictures.ids, pictures.paths, strict=True))
            features = keep_corrections(extracted, output, cache, files)
        write_features(features, output)
        note_ids(extracted, cache)
        written = printing.features_line(features)
        written += f" ({len(extracted.skipped):,} skipped)" if extracted.skipped else ""
    names = (re.sub(r"@[0-9a-f]{40}$", "", e.name) for e in encoders)  # without a hub's revision
    print(f"Wrote {output}: {written}, by {' and '.join(names)}")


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
            model, estimate = models.fit(seeded(model, seed, pinned), data), None
        else:
            model, _, estimate = zsl.tune(model, data, pinned=pinned, seed=seed)
    on_known = estimate_known(model)  # before saving drops the held-out scores
    zsl.save(model, output)
    print(f"Wrote {output}: {method} on {printing.features_line(known)}")
    advice = [*diagnosis.better_method_lines(data, estimate, method)]
    if model.name_evidence_ and (held_out := model.name_evidence_.held_out):
        print(printing.few_labels_line(len(data.rows), *held_out))
    else:
        n_new = len(data.classes.values) - len(data.seen)
        print(*printing.estimate_lines(on_known, estimate, n_new), *advice, sep="\n")
    unhelpful = () if advice else diagnosis.unhelpful_lines(data)
    print(*printing.reading_lines(known, data, model), *unhelpful, sep="\n")
    print("`zsl show` lists the settings, the likeliest confusions and the traits that matter.")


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

    claim_output(output, _PREDICTIONS, force, model_file, *inputs, classes)
    claim_output(report, _REPORT, force, model_file, *inputs, classes)
    if not report:
        options.refuse("it needs --report", pictures=pictures)
    if new_share and not re.fullmatch(r"auto|0?\.\d+|[01](\.0*)?", new_share):
        options.refuse("give a number from 0 to 1, or auto", **{"new-share": new_share})
    share = float(new_share) if new_share and new_share != "auto" else new_share
    if len(inputs) > 1:
        options.refuse("it is for a single feature file", pictures=pictures)
    if pictures and not pictures.is_dir():
        raise ValueError(f"--pictures takes a folder; got {pictures}")
    model = options.load_model(model_file, method)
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


def show(
    model_file: options.Model,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CLASSES", help="Write its class table.")
    ] = None,
    method: options.OwnMethod = None,
    force: options.Force = False,
) -> None:
    """Say what a model knows, and write its class table."""
    from zsl.app.files.features import WRITTEN_SUFFIXES, write_table
    from zsl.app.reader import reader_of
    from zsl.app.reports.traits import class_table
    from zsl.core.spelling import listed
    from zsl.protocol.models import all_settings

    kind = Kind("an unedited class table", is_unedited, WRITTEN_SUFFIXES)
    claim_output(output, kind, force, model_file)
    model = options.load_model(model_file, method)
    reader, fitted = reader_of(model), model._fitted
    table, columns = class_table(model)
    names, is_known = table.iloc[:, 0], table.index.isin(fitted.seen)
    print(f"Method: {type(model).__name__.lower()}")
    print(f"Features: {reader.n_features:,}, by {reader.encoder or 'an unrecorded encoder'}")
    for side, some in ("Known", names[is_known]), ("New", names[~is_known]):
        print(f"{side} classes ({len(some):,}): {listed(some, 200, '; ') or 'none'}")
    if fitted.labels is None:
        print("  version 0.1 kept no new class, so `zsl predict` needs --classes")
    if model.name_evidence_ and model.name_evidence_.held_out:
        print(printing.GUESSED)
    print("Class table:", *reader.schema.lines(columns), sep="\n  ")
    if model.name_evidence_:
        print("  the names or descriptions are compared with the pictures")
    settings = printing.settings_line(all_settings(model), tuned=bool(model._tuned))
    print(*printing.forecast_lines(model), settings, sep="\n")
    if output:
        write_table(table, output)
        note_written(output)
        print(f"Wrote {output}: add a row for each further class, and give it as --classes")
