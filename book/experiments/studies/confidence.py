"""How far probabilities, warnings, the estimate, reasons and the forecast can be trusted.

Every study here reads ``trainval`` alone. A record's seed is its fold of validation classes.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix, roc_auc_score

import zsl
from book.experiments import strangers
from book.experiments.lab import Lab, Record
from book.experiments.studies import experiment
from zsl.app.confidence.calibration import calibration_error
from zsl.app.files.cells import TableNotice
from zsl.app.reports.traits import Traits
from zsl.core.arrays import evenly
from zsl.core.metrics import per_class_accuracy
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import class_folds, rank_within_class

KNOWN_COUNTS, NEW_COUNTS = (6, 10, 20, 40), (2, 5, 12, 30)
ORDINARY = "ordinary rows"


class Trial(NamedTuple):
    """A model, and its validation classes with their images. ``y`` numbers them from 0."""

    fold: int
    model: Any
    data: Dataset
    X: np.ndarray
    y: np.ndarray
    candidates: pd.DataFrame


def trials(
    lab: Lab, method: str = DEFAULT_METHOD, tune: bool = True, n_folds: int = 4
) -> Iterator[Trial]:
    """Fit with each quarter of the seen classes held out in turn; live, with the first only."""
    whole = lab.data()
    folds = class_folds(whole.y[whole.trainval], lab.seed)[: lab.size(1, n_folds)]
    for fold, classes in enumerate(folds):
        data = replace(whole, validation_classes=classes).validation(lab.seed)
        # The cache drops the rows from which an untuned model would measure its probabilities.
        plain = zsl.make_model(method)
        model = lab.run(method, data=data, tune=True).model if tune else plain.fit(data.training())
        rows = data.test_unseen
        y = np.searchsorted(classes, data.y[rows])
        yield Trial(fold, model, data, data.X[rows], y, data.prototypes.iloc[classes])


def answers(trial: Trial) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the top probabilities and whether they were right: among new classes, and all."""
    data = trial.data
    classes = np.union1d(data.seen_classes, data.unseen_classes)
    rows = np.append(data.test_seen, data.test_unseen)
    tasks = {
        "new": (trial.X, trial.y, trial.candidates),
        "all": (
            data.X[rows],
            np.searchsorted(classes, data.y[rows]),
            data.prototypes.iloc[classes],
        ),
    }
    found = {}
    for among, (X, y, candidates) in tasks.items():
        chances = trial.model.predict_proba(X, candidates)
        found[among] = chances.max(axis=1), chances.argmax(axis=1) == y
    return found


@experiment("proposed")
def probabilities(lab: Lab) -> Iterator[Record]:
    """Measure the calibration error on each fold, and on the folds' answers pooled."""
    fits = [(DEFAULT_METHOD, True, 4), (DEFAULT_METHOD, False, 2), ("eszsl", True, 1)]
    for method, tune, n_folds in fits:
        folds, metrics = list(map(answers, trials(lab, method, tune, n_folds))), dict[str, Any]()
        for among in ("all", "new"):
            parts = [fold[among] for fold in folds]
            confidence, right = map(np.concatenate, zip(*parts, strict=True))
            metrics[among] = np.array([calibration_error(*part) for part in parts])
            metrics[f"{among} pooled"] = calibration_error(confidence, right)
        tenths = pd.DataFrame({"stated": 100 * confidence, "right": 100 * right})
        tenths = tenths.groupby(pd.qcut(confidence, 10, labels=False, duplicates="drop")).mean()
        metrics["curve"] = tenths.set_index("stated")["right"].to_dict()
        yield Record(method, metrics, "tuned" if tune else "plain fit", seed=lab.seed)


@experiment("proposed")
def unfamiliar(lab: Lab) -> Iterator[Record]:
    """Flag images of new classes, and strangers. Also try to tell classes that are not listed."""
    pictures = {}
    if lab.full and lab.data().features in strangers.ENCODERS:
        pictures = lab.cached(strangers.other_pictures, lab.data())
    for trial in trials(lab):
        inputs = {ORDINARY: trial.X} | strangers.altered(trial.X) | pictures
        flagged = {kind: 100 * trial.model.unfamiliar(X).mean() for kind, X in inputs.items()}
        confidence = trial.model.predict_proba(trial.X, trial.candidates[::2]).max(axis=1)
        yield Record(DEFAULT_METHOD, flagged, "flagged", seed=trial.fold)
        listed = {"AUC": roc_auc_score(trial.y % 2 == 0, confidence)}
        yield Record(DEFAULT_METHOD, listed, "unlisted", seed=trial.fold)


@experiment("proposed")
def estimate_coverage(lab: Lab) -> Iterator[Record]:
    """Draw known and new classes, tune on the known, and hold the estimate against the new.

    Hundreds of searches are affordable with 30 images a class and 64 principal components.
    """
    data, rng = lab.data(), np.random.default_rng([lab.seed, 1])
    rows = data.trainval[rank_within_class(data.y[data.trainval], lab.seed) < 30]
    X = PCA(min(64, *data.X[rows].shape), random_state=0).fit_transform(data.X[rows])
    y, table = data.prototypes.index[data.y[rows]], data.prototypes.iloc[data.seen_classes]
    for n_known in (n for n in KNOWN_COUNTS if n + 2 <= len(table)):
        found = []
        for n_new in NEW_COUNTS * lab.size(1, 12):
            drawn = table.iloc[rng.permutation(len(table))[: n_known + n_new]]
            known, new = y.isin(drawn.index[:n_known]), y.isin(drawn.index[n_known:])
            # A table with numbered rows would take these labels for positions.
            drawn, names = drawn.rename(index=str), y.astype(str)
            with warnings.catch_warnings(action="ignore", category=TableNotice):
                model, _, estimate = zsl.tune(zsl.make_model(), X[known], names[known], drawn)
                truth = 100 * model.score(X[new], names[new], drawn.iloc[n_known:])
            low, high = estimate.interval
            found.append((100 * (low <= truth <= high), high - low, estimate.mean - truth))
        metrics = dict(zip(("covered", "width", "bias"), np.mean(found, axis=0), strict=True))
        yield Record(DEFAULT_METHOD, metrics, f"{n_known} known", seed=lab.seed)


@experiment("proposed")
def reasons(lab: Lab) -> Iterator[Record]:
    """Swap three traits between prediction and runner-up, and see how often the answer turns."""
    for trial in trials(lab, n_folds=2):
        rng, X, table = np.random.default_rng(lab.seed), evenly(trial.X, 60), trial.candidates
        turned = []
        for row, found in zsl.explain(trial.model, X, table).groupby("row"):
            pair = table.loc[found.iloc[0][["prediction", "runner_up"]]].to_numpy()
            gaps = np.abs(pair[0] - pair[1])
            choices = {
                "the reasons": table.columns.astype(str).get_indexer(found["trait"]),
                "largest differences": np.argsort(-gaps)[:3],
                "at random": rng.permutation(np.flatnonzero(gaps))[:3],
            }
            swapped = [
                np.where(np.isin(range(len(gaps)), c), pair[::-1], pair) for c in choices.values()
            ]
            scores = trial.model.decision_function(X[[row]], np.vstack(swapped))[0]
            turned.append(dict(zip(choices, 100.0 * (scores[1::2] > scores[::2]), strict=True)))
        yield Record(DEFAULT_METHOD, pd.DataFrame(turned).mean().to_dict(), seed=trial.fold)


@experiment("proposed")
def forecasts(lab: Lab) -> Iterator[Record]:
    """Hold the forecast against the mistakes that follow, and blank the traits that it names."""
    for trial in trials(lab):
        model, table = trial.model, trial.candidates
        pairs, traits = zsl.forecast(model, table)
        predicted = model.decision_function(trial.X, table).argmax(axis=1)
        taken = 100 * confusion_matrix(trial.y, predicted, normalize="true")
        first, second = (table.index.get_indexer(pairs[side]) for side in ("first", "second"))
        nearest = pd.Series(np.tile(pairs["distance"], 2)).groupby(np.append(first, second)).min()
        fifth, rng = max(1, len(traits) // 5), np.random.default_rng(lab.seed)
        metrics = {
            "named pairs": np.mean((taken + taken.T)[first[:5], second[:5]]) / 2,
            "all pairs": taken[~np.eye(len(taken), dtype=bool)].mean(),
            "correlation": spearmanr(nearest, np.diag(taken)).statistic,
            "top traits": _loss(trial, traits.index[:fifth]),
            "random traits": _loss(trial, rng.permutation(traits.index)[:fifth]),
        }
        yield Record(DEFAULT_METHOD, metrics, seed=trial.fold)


def _loss(trial: Trial, names: Any) -> float:
    """Return the points of accuracy lost when all candidates get the mean of these traits."""
    traits = Traits.of(trial.model, trial.candidates)
    values = traits.classes.values
    columns = [column for name in names for column in traits.columns[name]]
    blanked = np.where(np.isin(range(values.shape[1]), columns), values.mean(axis=0), values)
    scores = (trial.model.decision_function(trial.X, v) for v in (values, blanked))
    before, after = (per_class_accuracy(trial.y, found.argmax(axis=1)) for found in scores)
    return before - after
