"""Apply a fitted model to a batch: the table that ``zsl predict`` writes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.confidence.calibration import NewShare
from zsl.app.confidence.measuring import NOT_MEASURED, familiarity, weighing_of
from zsl.app.files.features import Features, is_unread
from zsl.app.reader import check_encoder, encode_like, reader_of
from zsl.app.reports.reasons import best_columns
from zsl.core.arrays import evenly
from zsl.core.classes import Candidates
from zsl.core.estimator import MOSTLY_UNFAMILIAR, ZeroShotEstimator
from zsl.core.spelling import warn
from zsl.methods.transductive.refinement import refine

#: What only the report shows: whether the share of new classes decided, and against which class.
REPORT_COLUMNS = ["by_share", "without_share"]
# A batch with more scores than this is judged by an even sample of its rows.
_JUDGED_CELLS = 2_000_000
_COVERAGE, _MAX_SHORTLIST = 0.9, 100


class Predictions(NamedTuple):
    """What `zsl.predict` returns.

    Attributes
    ----------
    table : DataFrame
        The columns that ``zsl predict`` writes.
    new_share : float or None
        The share of new classes that the answers assume, if the candidates are of both kinds.
    accuracy : float or None
        The per cent of these predictions to expect right, if it can be judged.
    notes : list of str
        What the command prints beside the table.
    """

    table: Any
    new_share: float | None
    accuracy: float | None
    notes: list[str]


def predict(
    model: ZeroShotEstimator,
    X: Any,
    candidates: Any = None,
    *,
    new_share: NewShare = None,
    top_k: int = 1,
    transductive: bool = False,
) -> Predictions:
    """Answer as ``zsl predict`` does: with probabilities, a shortlist and the accuracy to expect.

    Parameters
    ----------
    model : ZeroShotEstimator
        A fitted model, which is left as it is.
    X, candidates
        As for `ZeroShotEstimator.predict`.
    new_share : float or "auto", optional
        The share of the rows, from 0 to 1, that show classes with no training image. "auto"
        estimates it from the batch, so a row's answer then depends on the other rows.
    top_k : int
        Classes to list for each row.
    transductive : bool
        Whether to score with `zsl.refine`.

    Returns
    -------
    Predictions

    Examples
    --------
    >>> import zsl
    >>> data = zsl.load_dataset("glyphs")
    >>> model = zsl.evaluate(zsl.make_model(), data).model
    >>> zsl.predict(model, data.X[data.test_seen], new_share="auto").new_share < 0.2
    True
    """
    if isinstance(X, str | Path):
        features = features_for(model, [Path(X)])
    else:
        X = reader_of(model).read_features(X) if is_unread(X) else X
        features = replace(X if isinstance(X, Features) else Features(Path(), X), X=model._rows(X))
    read = model._candidates(candidates)
    found = predictions(model, features, read, top_k, transductive, new_share)
    table = pd.concat(with_skipped(found.table, features), ignore_index=True)
    return found._replace(table=table.drop(columns=REPORT_COLUMNS))


def features_for(
    model: ZeroShotEstimator, paths: Sequence[Path], encoders: Sequence[str] = ()
) -> Features:
    """Read features, or encode pictures, with the very encoder that the model was fitted on.

    ``encoders`` says where each part of that is now, if it has moved. With several ``paths``, a
    picture's id is its whole path.
    """
    for path in paths:
        path.stat()
    if len(paths) == 1:
        return _read(model, paths[0], encoders)
    parts, ids, skipped = [], list[str](), dict[int, str]()
    for whole, run in groupby(paths, lambda path: (path.is_dir() or is_unread(path)) and path):
        parts.append(part := _read(model, whole or list(run), encoders))
        folder, before = f"{whole}/" if part.source.is_dir() else "", len(ids) + len(skipped)
        skipped |= {before + place: folder + name for place, name in part.skipped.items()}
        ids += [folder + name for name in part.ids or (f"{whole}:{n}" for n in _ids(part))]
    labels = [label for part in parts for label in part.labels or [""] * len(part)]
    X = np.concatenate([part.X for part in parts])
    return Features(Path(), X, ids, labels, encoder=parts[0].encoder, skipped=skipped)


def _read(model: ZeroShotEstimator, source: Any, encoders: Sequence[str]) -> Features:
    reader = reader_of(model)
    if not is_unread(source):
        return encode_like(reader.encoder, source, encoders)
    features = reader.read_features(source)
    check_encoder(str(source), features.encoder, reader.encoder, encoders)
    return replace(features, X=reader.in_order(features.named(), str(source)), columns=None)


def _ids(features: Features) -> Sequence[Any]:
    return features.ids or range(1, len(features) + 1)


def predictions(
    model: ZeroShotEstimator,
    features: Features,
    candidates: Candidates,
    top_k: int = 1,
    transductive: bool = False,
    new_share: NewShare = None,
) -> Predictions:
    """Do `predict` on input that has been read. The table is an iterator over blocks of rows."""
    if not (new_share in (None, "auto") or (isinstance(new_share, Real) and 0 <= new_share <= 1)):
        raise ValueError(f"the share of new classes must be from 0 to 1, or auto; got {new_share}")
    if model.name_evidence_ is None:
        candidates.classes.warn_of_twins()
    names, X = candidates.classes.index, features.X
    if (weighing := weighing_of(model, X, candidates)) is None:
        if new_share is not None:
            raise ValueError(f"this model has no probabilities to weigh by a share: {NOT_MEASURED}")
        warn(f"this model has no probabilities, so those columns are empty: {NOT_MEASURED}")
    sample = evenly(np.arange(len(X)), max(1000, _JUDGED_CELLS // len(names)))
    blocks = [refine(model, X, candidates)] if transductive else model.score_chunks(X, candidates)
    if len(sample) == len(X) or transductive or model.scores_by == "score_batch":
        judged = np.concatenate(blocks := list(blocks))[sample]
    else:
        judged = np.concatenate(list(model.score_chunks(X, candidates, sample)))
    used, accuracy, notes = weighing.outlook(judged, new_share) if weighing else (None, None, [])
    share = None if new_share is None else used
    unfamiliar = model.unfamiliar(X) if familiarity(model) else np.full(len(X), None)
    if unfamiliar.astype(bool).mean() > 0.5:
        warn(MOSTLY_UNFAMILIAR)
        accuracy, notes = None, []
    marks = {"transductive": True} if transductive or model.transductive_ else {}
    offsets, done = model.seen_offset * model._offset_shares(candidates.matches), 0

    def table(scores: np.ndarray) -> pd.DataFrame:
        nonlocal done
        rows = slice(done, done := done + len(scores))
        merits, chances, shortlist, unlisted = scores, np.full(scores.shape, np.nan), None, None
        if weighing:
            logs, unlisted = weighing.log_probabilities(scores, share), weighing.unlisted(scores)
            shortlist = _shortlists(chances := np.exp(logs), names)
            merits = scores if share is None else logs
            chances = weighing.stated(scores, chances) if share is None else chances
        best, plain = best_columns(merits, top_k), (scores + offsets).argmax(axis=1)
        found, sureness = {}, {"probability": None, "unfamiliar": unfamiliar[rows]}
        for rank, columns in enumerate(best.T):
            suffix, cells = f"_{rank + 1}" if rank else "", (np.arange(len(best)), columns)
            found[f"prediction{suffix}"] = pd.Categorical.from_codes(columns, names)
            found[f"score{suffix}"] = scores[cells].astype(np.float32)
            sureness[f"probability{suffix}"] = chances[cells].astype(np.float32)
        by_share = candidates.seen[plain] != candidates.seen[best[:, 0]]
        other = pd.Categorical.from_codes(np.where(by_share, plain, -1), names)
        added = {"shortlist": shortlist, "unlisted": unlisted}
        added |= zip(REPORT_COLUMNS, (by_share, other), strict=True)
        return pd.DataFrame({"id": _ids(features)[rows]} | found | marks | sureness | added)

    return Predictions(map(table, blocks), used, accuracy, notes)


def _shortlists(chances: np.ndarray, names: pd.Index) -> list[str]:
    """Join the names of each row's likeliest classes, as many as bring their sum nearest to 90%."""
    texts, unsure = np.array([*map(str, names)], object), chances.max(axis=1) < _COVERAGE
    best, found = best_columns(chances[unsure], _MAX_SHORTLIST), texts[chances.argmax(axis=1)]
    top = np.take_along_axis(chances[unsure], best, 1)
    sizes = np.sum(top.cumsum(axis=1) - top / 2 < _COVERAGE, axis=1)
    found[unsure] = ["; ".join(texts[row[:size]]) for row, size in zip(best, sizes, strict=True)]
    return found.tolist()


def with_skipped(blocks: Iterator[pd.DataFrame], features: Features) -> Iterator[pd.DataFrame]:
    """Give each file that could not be read a row of its own, with an id and nothing else."""
    if not features.skipped:
        return blocks
    places = np.arange(len(features) + len(features.skipped))
    warn(f"skipped {len(features.skipped):,} of {len(places):,} files; their rows are blank")
    table = pd.concat(blocks).set_axis(np.delete(places, list(features.skipped))).reindex(places)
    table["id"] = table["id"].fillna(features.skipped)
    return iter([table])
