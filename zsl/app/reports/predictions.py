"""Apply a saved model to a user's files."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from zsl.app.confidence.mixin import MOSTLY_UNFAMILIAR, NOT_MEASURED
from zsl.app.encoders.applying import check_encoder, encode_like
from zsl.app.files.features import FEATURE_SUFFIXES, Features
from zsl.app.reports.reasons import best_columns
from zsl.app.tables.classes import Classes, warn_of_twins
from zsl.core.arrays import column_order
from zsl.core.estimator import ZeroShotEstimator
from zsl.methods.transductive.refinement import refine


def read_candidates(model: ZeroShotEstimator, path: Path | None) -> pd.DataFrame:
    """Read a class table as the model's own was read. None stands for that table."""
    return model._known.candidates(path).table()


def features_for(model: ZeroShotEstimator, path: Path, encoders: Sequence[str] = ()) -> Features:
    """Read features, or encode pictures, with the very encoder that the model was fitted on.

    ``encoders`` says where each part of that is now, if it has moved.
    """
    path.stat()
    if path.suffix.lower() not in FEATURE_SUFFIXES or path.is_dir():
        return encode_like(model._known.encoder, path, encoders)
    features = model._known.read_features(path)
    check_encoder(str(path), features.encoder, model._known.encoder, encoders)
    return features


def predictions(
    model: ZeroShotEstimator,
    features: Features,
    candidates: pd.DataFrame,
    top_k: int = 1,
    transductive: bool = False,
) -> Iterator[pd.DataFrame]:
    """Yield, in blocks of rows, each row's id, its best candidates, and how sure the model is."""
    width, source = features.X.shape[1], str(features.source)
    column_order(features.columns, width, model._known.feature_names, model.n_features_in_, source)
    if model.name_evidence_ is None:
        warn_of_twins(Classes.of(candidates))
    names, X = candidates.index, features.named()
    blocks = [refine(model, X, candidates)] if transductive else model.score_chunks(X, candidates)
    transductive = transductive or getattr(model, "transductive_", False)
    calibration, any_seen = model._calibration(), bool(model.seen_mask(candidates).any())
    unfamiliar = model.unfamiliar(X) if calibration else np.full(len(X), None)
    if calibration is None:
        note = f"this model has no probabilities, so those columns are empty: {NOT_MEASURED}"
        warnings.warn(note, stacklevel=2)
    elif unfamiliar.mean() > 0.5:
        warnings.warn(MOSTLY_UNFAMILIAR, stacklevel=2)
    ids, done = features.ids or range(1, len(X) + 1), 0
    for scores in blocks:
        part, best = slice(done, done := done + len(scores)), best_columns(scores, top_k)
        chances = np.full(best.shape, np.nan)
        if calibration:
            chances = np.take_along_axis(calibration.probabilities(scores, any_seen), best, 1)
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
