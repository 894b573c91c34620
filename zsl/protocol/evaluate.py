"""Fit on a data set's training rows, and only then score its test rows."""

import platform
from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass
from importlib.metadata import version
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from zsl.app.files.encoded import Encoded
from zsl.core import answers
from zsl.core.estimator import Folds, Grid, ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.metrics import (
    Margins,
    beats_chance,
    class_accuracies,
    harmonic_mean,
    per_class_accuracy,
    per_image_accuracy,
)
from zsl.core.parameters import all_settings
from zsl.core.scoring import has_offset_shares
from zsl.methods import method_name
from zsl.methods.transductive.refinement import refine
from zsl.protocol.dataset import Dataset
from zsl.protocol.space import seeded
from zsl.protocol.tuning import Tuning
from zsl.protocol.tuning import tune as search


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Accuracies in per cent, averaged over classes, and all that produced them.

    Attributes
    ----------
    method : str
        The name that `zsl.make_model` takes.
    zsl, per_image : float
        Accuracy on unseen images among unseen classes, averaged over classes and over images.
    chance : float
        What guessing would score in ``zsl``.
    beats_chance : bool
        Whether ``zsl`` is clearly above that.
    seen, unseen, harmonic : float or None
        Accuracy among all classes, on images of seen (S) and of unseen (U) classes, and their
        harmonic mean (H). None without ``test_seen``.
    uncalibrated : tuple or None
        (S, U, H) with no seen-class offset.
    curve : DataFrame or None
        S and U for each seen-class offset.
    area : float or None
        The area under that curve.
    per_class : DataFrame
        The ``zsl`` and ``generalised`` accuracy of each tested class.
    confusions : DataFrame
        Mistakes among unseen classes, worst first, as ``true``, ``predicted``, ``images`` and
        ``percent``.
    params, provenance : dict
        The settings; and the data, split, fingerprint, seed and versions.
    model : ZeroShotEstimator
        The fitted clone.
    tuning : Tuning or None
        Its search, if there was one.
    """

    method: str
    zsl: float
    per_image: float
    per_class: pd.DataFrame
    confusions: pd.DataFrame
    params: dict[str, Any]
    provenance: dict[str, Any]
    model: ZeroShotEstimator
    tuning: Tuning | None
    chance: float
    beats_chance: bool
    seen: float | None = None
    unseen: float | None = None
    harmonic: float | None = None
    uncalibrated: tuple[float, float, float] | None = None
    area: float | None = None
    curve: pd.DataFrame | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return what ``zsl evaluate --json`` prints."""
        names = ("method", "zsl", "seen", "unseen", "harmonic", "per_image", "area", "chance")
        per_class = self.per_class.astype(object).where(self.per_class.notna(), None)
        return {name: getattr(self, name) for name in names} | {
            "params": {name: _plain(value) for name, value in self.params.items()},
            "transductive": self.provenance["transductive"],
            "provenance": self.provenance,
            "per_class": per_class.rename(index=str).to_dict("index"),
            "confusions": self.confusions.head(10).to_dict("records"),
        }

    def __repr__(self) -> str:
        label = self.method + (" (transductive)" if self.provenance["transductive"] else "")
        text = f"{label}: ZSL {self.zsl:.1f}"
        if self.harmonic is not None:
            text += f", S {self.seen:.1f}, U {self.unseen:.1f}, H {self.harmonic:.1f}"
        return text


def _plain(setting: Any) -> Any:
    return setting.tolist() if isinstance(setting, np.ndarray | np.generic) else setting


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
    model : ZeroShotEstimator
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
    X = Encoded.of(data.X, data.encoder)
    training = LabelledFeatures.of(X, data.y, data.prototypes, data.trainval)
    start, tuning, model = perf_counter(), None, seeded(model, seed, pinned)
    if tune:
        always_folds = getattr(model, "search_folds", Folds()).always
        held_out = None if always_folds else data.validation_classes
        tuning = search(
            model, training, space=space, pinned=pinned, validation_classes=held_out, seed=seed
        )
        model = tuning.model
    else:
        answers.fit(model, training)
    provenance = {"seed": seed, "tuned": tune, "fit_seconds": round(perf_counter() - start, 3)}
    return score(model, data, transductive, tuning, provenance)


def score(
    model: ZeroShotEstimator,
    data: Dataset,
    transductive: bool = False,
    tuning: Tuning | None = None,
    provenance: dict[str, Any] | None = None,
) -> Evaluation:
    """Score a fitted model on the test rows of ``data``."""
    unseen, truth = data.unseen_classes, data.y[data.test_unseen]
    predicted = unseen[_best(model, data, data.test_unseen, unseen, transductive)]
    per_class = pd.DataFrame({"zsl": class_accuracies(truth, truth == predicted)}, unseen)
    generalised: dict[str, Any] = {}
    if len(data.test_seen):
        accuracies, generalised = _generalised(model, data, transductive)
        per_class = per_class.join(accuracies.rename("generalised"), how="outer")
    per_class.insert(0, "seen", ~per_class.index.isin(unseen))
    names = data.prototypes.index
    return Evaluation(
        method=method_name(model),
        zsl=per_class_accuracy(truth, predicted),
        per_image=per_image_accuracy(truth, predicted),
        per_class=per_class.set_axis(names[per_class.index].rename("class")),
        confusions=_confusions(names[truth], names[predicted]),
        params=all_settings(model),
        provenance=_provenance(model, data, transductive) | (provenance or {}),
        model=model,
        tuning=tuning,
        chance=100 / len(unseen),
        beats_chance=beats_chance(truth, predicted),
        **generalised,
    )


def _best(
    model: Any, data: Dataset, rows: np.ndarray, classes: np.ndarray, transductive: bool
) -> np.ndarray:
    """Return the place in ``classes`` of each row's prediction."""
    candidates = data.prototypes.iloc[classes]
    if transductive:
        return refine(model, data.X[rows], candidates).argmax(axis=1)
    return answers.best_candidates(model, data.X, candidates, rows)


def _generalised(model: Any, data: Dataset, transductive: bool) -> tuple[pd.Series, dict[str, Any]]:
    """Score all test rows among all classes. Return each class's accuracy, and the summaries."""
    classes = np.union1d(data.seen_classes, data.unseen_classes)
    rows, candidates = np.append(data.test_seen, data.test_unseen), data.prototypes.iloc[classes]
    truth, seen = np.searchsorted(classes, data.y[rows]), np.isin(classes, data.seen_classes)
    if transductive:
        blocks: Iterable[np.ndarray] = [refine(model, data.X[rows], candidates)]
    else:
        blocks = answers.score_chunks(model, data.X, candidates, rows)
    margins = Margins.of_blocks(blocks, truth, seen)
    if transductive or answers.declares_fast_paths(model):
        predicted = margins.predict(0)
    else:  # the model's own predict may not be its best score
        predicted = answers.best_candidates(model, data.X, candidates, rows)
    tested = np.unique(truth)
    accuracies = class_accuracies(truth, predicted == truth)
    on_seen, on_unseen = (float(accuracies[side].mean()) for side in (seen[tested], ~seen[tested]))
    offset = getattr(model, "seen_offset", 0.0)
    uncalibrated = margins.accuracies(-offset)
    if has_offset_shares(model) and offset and not transductive:
        # Classes pay unequal shares, so the offset also decides among the seen ones.
        without_offset = copy(model)
        without_offset.seen_offset = 0.0  # `set_params` would need __init__ to take it
        blocks = answers.score_chunks(without_offset, data.X, candidates, rows)
        uncalibrated = Margins.of_blocks(blocks, truth, seen).accuracies(0)
    offsets, seen_curve, unseen_curve = margins.curve()
    return pd.Series(accuracies, classes[tested]), {
        "seen": on_seen,
        "unseen": on_unseen,
        "harmonic": float(harmonic_mean(on_seen, on_unseen)),
        "uncalibrated": uncalibrated,
        "area": margins.area(),
        "curve": pd.DataFrame(
            {"offset": offsets + offset, "seen": seen_curve, "unseen": unseen_curve}
        ),
    }


def _confusions(truth: pd.Index, predicted: pd.Index) -> pd.DataFrame:
    pairs = pd.DataFrame({"true": truth, "predicted": predicted})
    table = pairs.value_counts().reset_index(name="images")
    table["percent"] = 100 * table["images"] / table.groupby("true")["images"].transform("sum")
    mistakes = table[table["true"] != table["predicted"]]
    return mistakes.sort_values("percent", ascending=False, kind="stable", ignore_index=True)


def _provenance(model: ZeroShotEstimator, data: Dataset, transductive: bool) -> dict[str, Any]:
    uses_names = isinstance(model, ZeroShotEstimator) and model.name_evidence_ is not None
    adds_names = uses_names and data.semantics != "names"
    packages = ("zsl-book", "numpy", "scipy", "scikit-learn", "torch")
    return {
        "dataset": data.name,
        "features": data.features,
        "split": data.split,
        "semantics": data.semantics + "+names" * adds_names,
        "fingerprint": data.fingerprint(),
        # A method that trains on unlabelled images says so through this attribute.
        "transductive": transductive or getattr(model, "transductive_", False),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
    }
