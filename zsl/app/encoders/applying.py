"""Give a fitted model its input, through the very encoder that it was fitted on."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.encoders.identity import parts
from zsl.app.files.features import Features


def encode_like(identity: str | None, source: Any, moved_to: Sequence[str] = ()) -> Features:
    """Encode pictures as ``identity`` records. ``moved_to`` says where each encoder now is."""
    from zsl.app.encoders.extract import Pictures, extract_pictures

    pictures = Pictures.of(source)
    if not parts(identity):
        raise ValueError(
            f"{pictures.source} is not features, and the model records no encoder for pictures: "
            "fit it on features from `zsl extract`"
        )
    return extract_pictures(pictures, _load(identity, moved_to), identity=identity)


def check_encoder(
    subject: str, found: str | None, fitted_on: str | None, moved_to: Sequence[str] = ()
) -> None:
    """Refuse features whose encoder is not the one that a model was fitted on."""
    if moved_to:
        _load(fitted_on, moved_to)  # so that class names can be embedded from there
    ours, theirs = parts(found), parts(fitted_on)
    if [part.digest for part in ours] == [part.digest for part in theirs]:
        return
    from zsl.app.encoders.pretrained import same_vectors

    if len(ours) != len(theirs) or not all(map(same_vectors, ours, theirs)):
        first, second = (
            f"the encoder {e}" if e else "an unrecorded encoder" for e in (found, fitted_on)
        )
        raise ValueError(
            f"{subject} comes from {first}, but the model was fitted on features from {second}; "
            "make both with the same one"
        )


def _load(identity: str | None, moved_to: Sequence[str]) -> list[Any]:
    from zsl.app.encoders.pretrained import load_encoder

    recorded = parts(identity)
    if moved_to and len(moved_to) != len(recorded):
        raise ValueError(f"name one encoder for each of the model's, in order: {identity}")
    return [load_encoder(part, place) for part, place in zip_longest(recorded, moved_to)]


def as_rows(X: Any, identity: str | None, width: int) -> Any:
    """Return rows of features, given those, a single one, a folder or pictures' paths."""
    if _names_files(X):
        features = encode_like(identity, X)
        if features.skipped and not isinstance(X, str | os.PathLike):
            raise ValueError(
                f"cannot read {min(features.skipped.items())[1]}, so the answers would not line "
                "up with the list; zsl.extract leaves such files out, and gives the others' ids"
            )
        return features.X
    if isinstance(X, Features) and X.encoder and identity:
        check_encoder("X", X.encoder, identity)
    if isinstance(X, Features):
        return X.named()
    is_one_row = isinstance(X, pd.Series) and len(X) == width
    return X.to_frame().T if is_one_row else X


def _names_files(X: Any) -> bool:
    if isinstance(X, list | tuple | np.ndarray | pd.Series | pd.Index):
        X = next(iter(X), None)
    return isinstance(X, str | os.PathLike)
