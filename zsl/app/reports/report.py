"""One self-contained page of predictions, to look through."""

import base64
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment

from zsl.app.confidence.measuring import NOT_MEASURED
from zsl.app.files.features import FEATURE_SUFFIXES, Features
from zsl.app.files.pictures import open_picture
from zsl.app.reports.reasons import reasons
from zsl.app.reports.traits import Traits
from zsl.core.classes import Candidates
from zsl.core.estimator import MOSTLY_UNFAMILIAR
from zsl.core.metrics import per_class_accuracy
from zsl.core.progress import progress
from zsl.core.spelling import respell
from zsl.disk.atomic import atomic
from zsl.disk.outputs import MARK

#: Beyond this many rows, a page keeps the least sure of each class.
MAX_ROWS = 10_000
# Classes start open until they hold this many rows; a browser lays out only the open ones.
_OPEN_ROWS = 300
_THUMBNAIL, _N_TRAITS = 112, 3


def write_report(
    path: Path,
    model: Any,
    features: Features,
    candidates: Candidates,
    answers: pd.DataFrame,
    pictures: Path | None = None,
) -> None:
    """Write the page for ``answers``, which `predictions` gave with runners-up.

    ``pictures`` is the folder in which the rows' ids are paths, if not the features' source.
    """
    source, names = features.source, candidates.classes.index
    if pictures is None and (source.is_dir() or source.suffix.lower() not in FEATURE_SUFFIXES):
        pictures = source if source.is_dir() else source.parent
    rows = _rows(answers, features.labels, names)
    shown = rows.sort_values(["unfamiliar", "probability"], ascending=[False, True], kind="stable")
    ranks = shown.groupby("prediction", observed=True).cumcount().to_numpy()
    shown = shown.iloc[np.sort(np.argsort(ranks, kind="stable")[:MAX_ROWS])]
    shown = shown.assign(
        reasons=_reasons(model, features, candidates, shown),
        picture=_thumbnails(pictures, shown["id"]),
    )
    groups, n_open = [], 0
    summaries = dict(_summaries(rows))
    for name, part in shown.groupby("prediction", observed=True):
        n_open += len(part)
        group = {"name": name, "summary": summaries[name], "rows": part.itertuples()}
        groups.append(group | {"open": n_open <= _OPEN_ROWS})
    environment = Environment(autoescape=True)
    environment.filters["percent"] = _percent
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    page = environment.from_string(template).stream(
        mark=MARK,
        title=source.resolve().name,
        size=_THUMBNAIL,
        facts=list(_facts(rows, names, len(shown), "transductive" in answers)),
        cautions=list(_cautions(rows, list(features.skipped.values()))),
        groups=groups,
    )
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _rows(answers: pd.DataFrame, labels: list[str] | None, names: pd.Index) -> pd.DataFrame:
    """Return a line for each row of features, with what its card shows."""
    spellings = {str(name): name for name in names}
    labels = respell(labels or [""] * len(answers), list(spellings))
    rows = answers[["id", "prediction", "probability"]].assign(
        unfamiliar=answers["unfamiliar"].eq(True),
        runner_up=answers.get("prediction_2"),
        second=answers.get("probability_2", np.nan),
        label=pd.Series([spellings.get(label, label) for label in labels], dtype=object),
    )
    # Folders may be named for a site or a day: labels count only if some name a candidate.
    listed = rows["label"].isin(names)
    rows["label"] = rows["label"] if listed.any() else ""
    return rows.assign(listed=listed, right=rows["label"] == rows["prediction"].astype(object))


def _reasons(
    model: Any, features: Features, candidates: Candidates, shown: pd.DataFrame
) -> list[list[tuple[str, str, str]]]:
    by_row: dict[int, list[tuple[str, str, str]]] = {row: [] for row in shown.index}
    if len(names := candidates.classes.index) > 1:
        pairs = np.column_stack([names.get_indexer(shown[c]) for c in ("prediction", "runner_up")])
        traits = Traits.of(model, candidates)
        found = reasons(model, features.X, traits, shown.index.to_numpy(), pairs, _N_TRAITS)
        for line in found.itertuples():
            by_row[line.row].append((line.trait, line.value, line.runner_up_value))
    return list(by_row.values())


def _thumbnails(folder: Path | None, ids: pd.Series) -> list[str] | None:
    if folder is None:
        return None
    with ThreadPoolExecutor() as pool:
        made = pool.map(partial(_thumbnail, folder), map(str, ids))
        return list(progress(made, "Thumbnails", len(ids)))


def _thumbnail(folder: Path, name: str) -> str:
    """Return a small WebP in base 64, or nothing if ``name`` is no picture within ``folder``."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return ""
    try:
        picture = open_picture(folder / name, enough=_THUMBNAIL)
    except Exception:  # a damaged file can make a decoder raise almost anything
        return ""
    picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
    picture.save(buffer := io.BytesIO(), "WEBP", quality=60, method=0)
    return base64.b64encode(buffer.getvalue()).decode()


def _summaries(rows: pd.DataFrame) -> Iterator[tuple[Any, str]]:
    for name, part in rows.groupby("prediction", observed=True):
        counts = {
            "predicted": len(part),
            "unfamiliar": part["unfamiliar"].sum(),
            "labelled otherwise": (part["label"].ne("") & ~part["right"]).sum(),
        }
        yield name, ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _facts(rows: pd.DataFrame, names: pd.Index, n_shown: int, transductive: bool) -> Iterator[str]:
    n_candidates, listed = len(names), rows[rows["listed"]]
    manner = " The rows informed each other (transductive)." if transductive else ""
    yield f"Rows: {len(rows):,}. Candidate classes: {n_candidates:,}.{manner}"
    if len(listed):
        truth, predicted = (names.get_indexer(listed[c]) for c in ("label", "prediction"))
        yield (
            f"Accuracy on the {len(listed):,} rows labelled with a candidate: "
            f"{per_class_accuracy(truth, predicted):.1f}% per class and "
            f"{listed['right'].mean():.1%} per row. Chance is {1 / n_candidates:.1%}."
        )
    if n_shown < len(rows):
        yield f"This page shows {n_shown:,} rows, the least sure of each class."


def _cautions(rows: pd.DataFrame, unread: list[str]) -> Iterator[str]:
    if rows["probability"].isna().all():
        yield f"This model has no probabilities: {NOT_MEASURED}."
    if rows["unfamiliar"].mean() > 0.5:
        yield f"{MOSTLY_UNFAMILIAR.capitalize()}."
    elif count := rows["unfamiliar"].sum():
        yield f"Unfamiliar, or grossly unlike the training features: {count:,} of the rows."
    if count := (rows["label"].ne("") & ~rows["listed"]).sum():
        yield f"Labelled with no candidate, and left out of the accuracy: {count:,} of the rows."
    if unread:
        yield f"Files that could not be read: {len(unread):,}, such as {unread[0]}."


def _percent(probability: float) -> str:
    return "over 99%" if probability >= 0.995 else f"{probability:.0%}"
