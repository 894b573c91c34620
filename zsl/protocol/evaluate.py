"""Fit on a data set's training rows, and only then score its test rows."""

import platform
from collections.abc import Collection, Iterable
from importlib.metadata import version
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from zsl.core.estimator import Grid, ZeroShotEstimator
from zsl.core.metrics import beats_chance, class_accuracies, harmonic_mean, per_image_accuracy
from zsl.methods.transductive.refinement import refine
from zsl.protocol import models
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation
from zsl.protocol.margins import Margins
from zsl.protocol.models import declared
from zsl.protocol.scikit import Piped
from zsl.protocol.space import seeded, unwrapped
from zsl.protocol.tuning import Tuning
from zsl.protocol.tuning import tune as search


def evaluate(
    model: ZeroShotEstimator,
    data: Dataset,
    tune: bool = False,
    *,
    validation: bool = False,
    transductive: bool = False,
    space: Grid | list[Grid] | None = None,
    pinned: Collection[str] = (),
    seed: int = 0,
) -> Evaluation:
    """Fit a clone of ``model`` on ``data.trainval`` and score the test rows.

    Parameters
    ----------
    model : ZeroShotEstimator, or a Pipeline that ends in one
        It is left unchanged.
    data : Dataset
        The images, the class descriptions and the split.
    tune : bool
        First choose the settings on held-out seen classes.
    validation : bool
        Score held-out seen classes in place of the test classes, and read no test row.
    transductive : bool
        Refine the scores with the unlabelled test images, by `zsl.refine`.
    space, pinned
        As for `zsl.tune`.
    seed : int
        Seeds the folds, and the model's ``random_state`` unless that was set.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import zsl
    >>> result = zsl.evaluate(zsl.make_model(), zsl.load_dataset("glyphs"), validation=True)
    >>> result.beats_chance
    True
    """
    if space is not None and not tune:
        raise ValueError("space lists the settings to search: add tune=True")
    data = data.validation(seed) if validation else data
    training = data.training()
    start, tuning, model = perf_counter(), None, seeded(model, seed, pinned)
    if tune:
        held_out = None if declared(model, "search_folds").always else data.validation_classes
        tuning = search(
            model, training, space=space, pinned=pinned, validation_classes=held_out, seed=seed
        )
        model = tuning.model
    else:
        models.fit(model, training)
    provenance = {"seed": seed, "tuned": tune, "fit_seconds": round(perf_counter() - start, 3)}
    return score(model, data, transductive, tuning, provenance)


def score(
    model: Any,
    data: Dataset,
    transductive: bool = False,
    tuning: Tuning | None = None,
    provenance: dict[str, Any] | None = None,
) -> Evaluation:
    """Score a fitted model on the test rows of ``data``."""
    model = Piped(model) if isinstance(model, Pipeline) else model
    unseen, truth = data.unseen_classes, data.y[data.test_unseen]
    candidates = models.candidates_for(model, data.training(), unseen)
    if transductive:
        predicted = unseen[refine(model, data.X[data.test_unseen], candidates).argmax(axis=1)]
    else:
        predicted = unseen[models.best_candidates(model, data.X, candidates, data.test_unseen)]
    per_class = pd.DataFrame({"zsl": (zsl := class_accuracies(truth, truth == predicted))}, unseen)
    generalised: dict[str, Any] = {}
    if len(data.test_seen):
        accuracies, generalised = _generalised(model, data, transductive)
        per_class = per_class.join(accuracies.rename("generalised"), how="outer")
    per_class.insert(0, "seen", ~per_class.index.isin(unseen))
    names = data.prototypes.index
    return Evaluation(
        zsl=float(zsl.mean()),
        per_image=per_image_accuracy(truth, predicted),
        per_class=per_class.set_axis(names[per_class.index].rename("class")),
        confusions=_confusions(names[truth], names[predicted]),
        params=models.all_settings(model),
        provenance=_provenance(model, data, transductive) | (provenance or {}),
        model=unwrapped(model),
        tuning=tuning,
        chance=100 / len(unseen),
        beats_chance=beats_chance(truth, predicted),
        **generalised,
    )


def _generalised(model: Any, data: Dataset, transductive: bool) -> tuple[pd.Series, dict[str, Any]]:
    """Score all test rows among all classes. Return each class's accuracy, and the summaries."""
    classes = np.union1d(data.seen_classes, data.unseen_classes)
    rows = np.append(data.test_seen, data.test_unseen)
    candidates = models.candidates_for(model, data.training(), classes)
    truth, seen = np.searchsorted(classes, data.y[rows]), np.isin(classes, data.seen_classes)
    if transductive:
        blocks: Iterable[np.ndarray] = [refine(model, data.X[rows], candidates)]
    else:
        blocks = models.score_chunks(model, data.X, candidates, rows)
    margins = Margins.of_blocks(blocks, truth, seen)
    if transductive or declared(model, "fast_paths"):
        right = margins.is_right(0)
    else:  # the model's own predict may not be its best score
        right = models.best_candidates(model, data.X, candidates, rows) == truth
    tested, accuracies = np.unique(truth), class_accuracies(truth, right)
    on_seen, on_unseen = (float(accuracies[side].mean()) for side in (seen[tested], ~seen[tested]))
    offset = declared(model, "seen_offset") or 0.0
    uncalibrated = margins.accuracies(-offset)
    if declared(model, "offset_shares_") is not None and offset and not transductive:
        # Classes pay unequal shares, so the offset also decides among the seen ones.
        blocks = models.score_chunks(models.with_offset(model, 0.0), data.X, candidates, rows)
        uncalibrated = Margins.of_blocks(blocks, truth, seen).accuracies(0)
    curve = pd.DataFrame(np.transpose(margins.curve()), columns=["offset", "seen", "unseen"])
    return pd.Series(accuracies, classes[tested]), {
        "seen": on_seen,
        "unseen": on_unseen,
        "harmonic": float(harmonic_mean(on_seen, on_unseen)),
        "uncalibrated": uncalibrated,
        "area": margins.area(),
        "curve": curve.assign(offset=curve["offset"] + offset),
    }


def _confusions(truth: pd.Index, predicted: pd.Index) -> pd.DataFrame:
    pairs = pd.DataFrame({"true": truth, "predicted": predicted})
    table = pairs.value_counts().reset_index(name="images")
    table["percent"] = 100 * table["images"] / table.groupby("true")["images"].transform("sum")
    mistakes = table[table["true"] != table["predicted"]]
    return mistakes.sort_values("percent", ascending=False, kind="stable", ignore_index=True)


def _provenance(model: ZeroShotEstimator, data: Dataset, transductive: bool) -> dict[str, Any]:
    adds_names = declared(model, "name_evidence_") is not None and data.semantics != "names"
    packages = ("zsl-book", "numpy", "scipy", "scikit-learn", "torch")
    return {
        "dataset": data.name,
        "features": data.features,
        "split": data.split,
        "semantics": data.semantics + "+names" * adds_names,
        "fingerprint": data.fingerprint(),
        "transductive": transductive or declared(model, "transductive_"),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
    }
