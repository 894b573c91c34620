"""Apply a saved model to a user's files."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from zsl.app.confidence.measuring import NOT_MEASURED, familiarity, to_probabilities
from zsl.app.encoders.applying import check_encoder, encode_like
from zsl.app.files.features import FEATURE_SUFFIXES, Features
from zsl.app.reader import reader_of
from zsl.app.reports.reasons import best_columns
from zsl.core.classes import Candidates
from zsl.core.estimator import MOSTLY_UNFAMILIAR, ZeroShotEstimator
from zsl.methods.transductive.refinement import refine


def features_for(model: ZeroShotEstimator, path: Path, encoders: Sequence[str] = ()) -> Features:
    """Read features, or encode pictures, with the very encoder that the model was fitted on.

    ``encoders`` says where each part of that is now, if it has moved.
    """
    path.stat()
    reader = reader_of(model)
    if path.suffix.lower() not in FEATURE_SUFFIXES or path.is_dir():
        return encode_like(reader.encoder, path, encoders)
    features = reader.read_features(path)
    check_encoder(str(path), features.encoder, reader.encoder, encoders)
    return replace(features, X=reader.in_order(features.named(), str(path)), columns=None)


def predictions(
    model: ZeroShotEstimator,
    features: Features,
    candidates: Candidates,
    top_k: int = 1,
    transductive: bool = False,
) -> Iterator[pd.DataFrame]:
    """Yield, in blocks of rows, each row's id, its best candidates, and how sure the model is."""
    if model.name_evidence_ is None:
        candidates.classes.warn_of_twins()
    names, X = candidates.classes.index, features.X
    blocks = [refine(model, X, candidates)] if transductive else model.score_chunks(X, candidates)
    transductive, convert = (
        transductive or model.transductive_,
        to_probabilities(model, X, candidates),
    )
    unfamiliar = model.unfamiliar(X) if familiarity(model) else np.full(len(X), None)
    if convert is None:
        note = f"this model has no probabilities, so those columns are empty: {NOT_MEASURED}"
        warnings.warn(note, stacklevel=2)
    if unfamiliar.astype(bool).mean() > 0.5:
        warnings.warn(MOSTLY_UNFAMILIAR, stacklevel=2)
    ids, done = features.ids or range(1, len(X) + 1), 0
    for scores in blocks:
        part, best = slice(done, done := done + len(scores)), best_columns(scores, top_k)
        chances = np.full(best.shape, np.nan)
        if convert:
            chances = np.take_along_axis(convert(scores), best, 1)
        table, sureness = {"id": ids[part]}, {"probability": None, "unfamiliar": unfamiliar[part]}
        for rank, columns in enumerate(best.T):
            suffix = f"_{rank + 1}" if rank else ""
            table[f"prediction{suffix}"] = pd.Categorical.from_codes(columns, names)
            table[f"score{suffix}"] = scores[np.arange(len(scores)), columns].astype(np.float32)
            sureness[f"probability{suffix}"] = chances[:, rank].astype(np.float32)
        yield pd.DataFrame(table | ({"transductive": True} if transductive else {}) | sureness)


def with_skipped(blocks: Iterator[pd.DataFrame], features: Features) -> Iterator[pd.DataFrame]:
    """Give each file that could not be read a row of its own, with an id and nothing else."""
    if not features.skipped:
        return blocks
    places = np.arange(len(features) + len(features.skipped))
    warnings.warn(
        f"skipped {len(features.skipped):,} of {len(places):,} files; their rows are blank",
        stacklevel=2,
    )
    table = pd.concat(blocks).set_axis(np.delete(places, list(features.skipped))).reindex(places)
    table["id"] = table["id"].fillna(features.skipped)
    return iter([table])
