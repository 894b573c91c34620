"""``zsl extract``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from zsl.cli import options, printing
from zsl.disk.outputs import Kind, claim_output, is_unedited, note_written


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
    from zsl.app.files import writing
    from zsl.app.files.cells import TABLE_SUFFIXES
    from zsl.app.names.wording import clean_name
    from zsl.app.tables.texts import read_descriptions

    source.stat()
    is_table = source.suffix.lower() in TABLE_SUFFIXES and not source.is_dir()
    options.check_suffix(output, writing.WRITTEN_SUFFIXES + (() if is_table else (".npz",)))
    if is_table:
        claim_output(output, Kind("an unedited table of vectors", is_unedited), force, source)
        texts, encoders = read_descriptions(source, encoding), load_encoders(encoder, TEXT_ENCODER)
        texts = (
            texts.index.to_series(name="names").map(clean_name) if texts.name == "names" else texts
        )
        writing.write_table(embed_texts(texts, encoders, device).reset_index(), output)
        note_written(output)
        written = f"the {texts.name} of {len(texts):,} classes"
    else:
        claim_output(output, Kind("a file of features", _holds_features), force, source)
        cache = output.with_name(f"{output.name}.cache")
        pictures, encoders = Pictures.of(source, [output, cache]), load_encoders(encoder)
        features = extracted = extract_pictures(pictures, encoders, cache, device, bfloat16)
        if output.exists() and output.stat().st_size and not force:
            files = dict(zip(pictures.ids, pictures.paths, strict=True))
            features = keep_corrections(extracted, output, cache, files)
        writing.write_features(features, output)
        note_ids(extracted, cache)
        written = printing.features_line(features)
        written += f" ({len(extracted.skipped):,} skipped)" if extracted.skipped else ""
    print(f"Wrote {output}: {written}, by {' and '.join(e.short_name for e in encoders)}")


def _holds_features(path: Path) -> bool:
    from zsl.app.files.features import read_features

    return read_features(path).encoder is not None
