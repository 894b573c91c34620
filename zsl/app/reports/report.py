"""One self-contained page on which to review predictions, and to label the pictures."""

import base64
import hashlib
import io
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader

from zsl.app.confidence.measuring import NOT_MEASURED
from zsl.app.files.features import Features, is_unread, write_features
from zsl.app.files.pictures import open_picture
from zsl.app.reader import reader_of
from zsl.app.reports.reasons import grounds
from zsl.core.classes import Candidates
from zsl.core.progress import progress
from zsl.core.spelling import respell, warn
from zsl.disk.atomic import MARK, atomic
from zsl.disk.cell_text import as_text

#: A page keeps this many cards, those that most need a look.
MAX_CARDS = 10_000
#: A prediction with a lower probability is doubtful.
SURE = 0.8
# The first cards' pictures can be enlarged to more pixels; for all, the page would be too heavy.
_N_LARGE, _LARGE, _SMALL = 1000, 448, 144


def write_report(
    path: Path,
    model: Any,
    features: Features,
    candidates: Candidates,
    answers: pd.DataFrame,
    pictures: Path | None = None,
    notes: Sequence[str] = (),
) -> None:
    """Write the page for ``answers``, which `predictions` gave with runners-up.

    ``pictures`` is the folder in which the ids are paths, if not the features' source. Unless
    the features are in one file with ids, those of the cards are kept beside the page, for a refit.
    """
    names, batch = list(map(str, candidates.classes.index)), features.source
    cards = _cards(answers, features.labels, names)
    shown = cards.sort_values(["flagged", "sureness"], ascending=[False, True])[:MAX_CARDS]
    files = _files(batch, pictures, shown["id"].tolist())
    shown = shown.join(grounds(model, features.X, candidates, shown))
    with ThreadPoolExecutor() as pool:
        made = pool.map(_thumbnail, files, [_LARGE] * _N_LARGE + [_SMALL] * len(files))
        shown["picture"] = list(progress(made, "Thumbnails", len(files)) if any(files) else made)
    digest = _digest([*cards["id"], features.X[:, :8].tobytes().hex()]).hex()[:8]
    if not (is_unread(batch) and features.ids):
        batch = path.with_name(f"{path.stem}-{digest}.parquet")
        ids, labels = shown["id"].tolist(), shown["label"].where(shown["listed"], "").tolist()
        X, columns = features.X[shown.index], reader_of(model).feature_names
        write_features(Features(batch, X, ids, labels, columns, features.encoder), batch)
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True)
    script = environment.get_template("report.js").render()
    page = environment.get_template("report.html").stream(
        mark=MARK,
        title=features.source.resolve().name,
        script=script,
        script_hash=base64.b64encode(_digest([script])).decode(),
        data={
            "key": _digest([path.name, digest, *names]).hex(),
            "ids": [as_text(name) for name in shown["id"]],
            "names": names,
            "cells": [as_text(name) for name in names],
        },
        batch=shlex.quote(str(batch)),
        cards=cards,
        shown=shown.itertuples(),
        by_class=_by_true_class(cards[cards["listed"]]),
        notes=notes,
        sure=SURE,
        model=model,
        not_measured=NOT_MEASURED,
        transductive="transductive" in answers,
        unread=list(features.skipped.values()),
    )
    with atomic(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _cards(answers: pd.DataFrame, labels: list[str] | None, names: list[str]) -> pd.DataFrame:
    """Add to each answer its label, and whether it needs a look."""
    cards = answers.reindex(columns=answers.columns.union(["prediction_2", "score_2"]))
    cards[["unfamiliar", "unlisted"]] = cards[["unfamiliar", "unlisted"]].eq(True)
    for text in "id", "prediction", "prediction_2", "shortlist", "without_share":
        cards[text] = [str(cell) if pd.notna(cell) else "" for cell in cards[text].astype(object)]
    cards["label"] = respell(labels or [""] * len(cards), names)
    cards["listed"] = cards["label"].isin(names)
    if not cards["listed"].any():  # the folders are named for a site or a day
        cards["label"] = ""
    cards["wrong"] = cards["label"].ne("") & cards["label"].ne(cards["prediction"])
    cards["flagged"] = cards["wrong"] | cards["unlisted"] | cards["unfamiliar"]
    # Without probabilities, the quarter with the narrowest leads is doubtful.
    lead = (cards["score"] - cards["score_2"]).rank(pct=True)
    doubtful = (cards["probability"] < SURE) | (cards["probability"].isna() & (lead <= 0.25))
    return cards.assign(doubtful=doubtful, sureness=cards["probability"].fillna(lead))


def _by_true_class(cards: pd.DataFrame) -> pd.DataFrame:
    """Count each class's pictures and mistakes, and name its commonest mistake. Worst first."""
    table = cards.groupby("label")["wrong"].agg(pictures="size", wrong="mean")
    mistakes = cards[cards["wrong"]].groupby("label")["prediction"].agg(lambda p: p.mode()[0])
    return table.assign(taken_for=mistakes).sort_values("wrong", ascending=False, kind="stable")


def _files(source: Path, folder: Path | None, ids: list[str]) -> list[Path | None]:
    """Find the picture of each id. The ids of a feature file cannot lead out of ``folder``."""
    if folder is None:
        home = source if source.is_dir() else source.parent
        return [None if is_unread(source) else home / name for name in ids]
    within = (name for name in ids if not Path(name).is_absolute() and ".." not in Path(name).parts)
    files = {name: folder / name for name in within if (folder / name).is_file()}
    if lost := [name for name in ids if name not in files]:
        fault = f"{folder} lacks {len(lost):,} of the {len(ids):,} pictures, such as {lost[0]!r}"
        if not files:
            raise ValueError(f"{fault}: give --pictures the folder that the features came from")
        warn(fault)
    return [*map(files.get, ids)]


def _thumbnail(file: Path | None, size: int) -> str:
    """Return a WebP in base 64, or nothing if there is no picture."""
    if file:
        with suppress(Exception):  # a damaged file can make a decoder raise almost anything
            (picture := open_picture(file, enough=size)).thumbnail((size, size))
            picture.save(buffer := io.BytesIO(), "WEBP", quality=60, method=0)
            return base64.b64encode(buffer.getvalue()).decode()
    return ""


def _digest(texts: list[str]) -> bytes:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).digest()
