"""How far probabilities, warnings, the estimate, reasons and the forecast can be trusted.

Every study here reads ``trainval`` alone. A record's seed is its fold of validation classes.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import confusion_matrix, roc_auc_score

import zsl
from book.experiments import strangers
from book.experiments.lab import Lab, Record
from book.experiments.measures import calibration_error
from book.experiments.studies import experiment
from zsl.app.confidence.measuring import estimate_known
from zsl.app.reports.traits import Traits
from zsl.core.arrays import evenly
from zsl.core.metrics import per_class_accuracy
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import class_folds, rank_within_class

#: Draws of each design: with up to 512 features, and with more, whose fits are slower.
N_DRAWS = 60, 10
ORDINARY = "ordinary rows"
#: The traits of a sheet that a user would type.
TYPED = (
    *("bill_shape", "bill_length", "size", "shape", "primary_color", "wing_color"),
    *("underparts_color", "crown_color", "breast_pattern", "wing_pattern", "head_pattern"),
)


class Design(NamedTuple):
    """How a small collection is drawn. A class's group is the last word of its name."""

    new: str
    typed: bool = False
    n_known: int = 15
    n_new: int = 8


DESIGNS = {
    "random, full": Design("random"),
    "relatives, full": Design("relatives"),
    "random, typed": Design("random", typed=True),
    "relatives, typed": Design("relatives", typed=True),
    "look-alikes, full": Design("look-alikes", n_new=6),
    "6 known, full": Design("random", n_known=6, n_new=4),
}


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
    """Flag images of new classes, and strangers."""
    pictures = {}
    if lab.full and lab.data().features in strangers.ENCODERS:
        pictures = lab.cached(strangers.other_pictures, lab.data())
    for trial in trials(lab):
        inputs = {ORDINARY: trial.X} | strangers.altered(trial.X) | pictures
        flagged = {kind: 100 * trial.model.unfamiliar(X).mean() for kind, X in inputs.items()}
        yield Record(DEFAULT_METHOD, flagged, "flagged", seed=trial.fold)


@experiment("proposed")
def small_collections(lab: Lab) -> Iterator[Record]:
    """Tune on a few known classes of 10 pictures, and test each promise on the other pictures."""
    data = lab.data()
    n_draws = lab.size(2, N_DRAWS[data.X.shape[1] > 512])
    for number, (name, design) in enumerate(DESIGNS.items()):
        rng = np.random.default_rng([lab.seed, number])
        if (table := _class_table(data, design.typed)) is None or not (lab.full or number == 0):
            continue
        draws = (_draw(table.index[data.seen_classes], design, rng) for _ in range(100 * n_draws))
        drawn = islice((classes for classes in draws if classes is not None), n_draws)
        with warnings.catch_warnings():  # among so many draws, a few get each warning
            warnings.filterwarnings("ignore", ".*(identical descriptions|unlike the training)")
            found = [_collection(data, table, data.seen_classes[c], design, rng) for c in drawn]
        if len(found) == n_draws:
            metrics = pd.DataFrame(found).mean().to_dict()
            yield Record(DEFAULT_METHOD, metrics, name, seed=lab.seed)


def _class_table(data: Dataset, typed: bool) -> pd.DataFrame | None:
    """Return the attributes or, if they are CUB's, each of `TYPED` as its commonest category."""
    groups = [data.prototypes.filter(like=f"has_{trait}::") for trait in TYPED]
    if not typed or min(group.shape[1] for group in groups) == 0:
        return None if typed else data.prototypes
    return pd.get_dummies(pd.concat([group.idxmax(axis=1) for group in groups], axis=1))


def _draw(names: pd.Index, design: Design, rng: np.random.Generator) -> np.ndarray | None:
    """Order the classes as known, new and up to 20 unlisted ones, unless too few fit the design."""
    groups = names.astype(str).str.lower().str.split(r"[_ ]").str[-1].to_numpy(str)
    known, rest = np.split(rng.permutation(len(names)), [design.n_known])
    new = rest
    if design.new == "relatives":  # each from the group of another known class
        new = rest[np.isin(groups[rest], groups[known])]
        new = new[np.sort(np.unique(groups[new], return_index=True)[1])]
    elif design.new == "look-alikes":
        new = rest[groups[rest] == groups[rest[:1]]]
    new = new[: design.n_new]
    unlisted = rest[~np.isin(rest, new)][:20]
    return np.r_[known, new, unlisted] if len(new) == design.n_new and len(unlisted) else None


def _collection(
    data: Dataset,
    table: pd.DataFrame,
    classes: np.ndarray,
    design: Design,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Measure one draw: in per cent, but for the areas and the shortlists' size."""
    rows = data.trainval[np.isin(data.y[data.trainval], classes)]
    y, n_listed = pd.Index(classes).get_indexer(data.y[rows]), design.n_known + design.n_new
    ranks, prototypes = (
        rank_within_class(y, int(rng.integers(2**31))),
        table.to_numpy(float)[classes],
    )
    trains = (y < design.n_known) & (ranks < np.minimum(10, np.bincount(y)[y] * 2 // 3))
    training = data.X[rows[trains]], y[trains], prototypes[:n_listed]
    tuning = zsl.tune(zsl.make_model(), *training)
    model, X, y = tuning.model, data.X[rows[~trains & (ranks < 30)]], y[~trains & (ranks < 30)]
    kinds = np.searchsorted([design.n_known, n_listed], y, side="right")
    known, new, unlisted = (rng.permutation(np.flatnonzero(kinds == kind)) for kind in range(3))

    found: dict[str, Any] = {}
    among_new = model.score(X[new], y[new] - design.n_known, prototypes[design.n_known : n_listed])
    for side, estimate, truth in (
        ("new", tuning.estimate, among_new),
        ("known", estimate_known(model), model.score(X[known], y[known])),
    ):
        assert estimate is not None
        low, high = estimate.interval
        found[f"{side}: stated"], found[f"{side}: right"] = estimate.mean / 100, truth
        found[f"{side}: covered"] = low <= 100 * truth <= high
        found[f"{side}: width"] = (high - low) / 100
    for mix, share in ("tenth", 0.1), ("half", 0.5):
        size = min(len(known) / (1 - share), len(new) / share)
        batch = np.r_[known[: round(size * (1 - share))], new[: round(size * share)]]
        for how, given in ("told", share), ("auto", "auto"), ("default", None):
            answers = zsl.predict(model, X[batch], new_share=given)
            right = np.mean(answers.table["prediction"].to_numpy() == y[batch])
            found[f"{mix}: {how}"] = right
        # The rest is measured with no option.
        lists = answers.table["shortlist"].str.split("; ")
        covered = [str(truth) in names for truth, names in zip(y[batch], lists, strict=True)]
        found[f"{mix}: error"] = abs((answers.accuracy or np.nan) / 100 - right)
        found[f"{mix}: shortlist covers"] = np.mean(covered)
        found[f"{mix}: shortlist size"] = lists.str.len().mean() / 100
    marks = zsl.predict(model, X).table
    flags, weights = marks["unlisted"].to_numpy(), 1 / np.bincount(kinds)[kinds]
    for kind, part in ("known", known), ("new", new), ("unlisted", unlisted):
        found[f"marked: {kind}"] = flags[part].mean()
    marked_first = marks["score"] - flags * np.ptp(marks["score"])
    for name, values in ("AUC", marked_first), ("AUC of the top score", marks["score"]):
        found[name] = roc_auc_score(kinds < 2, values, sample_weight=weights) / 100
    flags = zsl.predict(model, X, prototypes[: design.n_known]).table["unlisted"].to_numpy()
    found["alone: known"], found["alone: unlisted"] = flags[known].mean(), flags[unlisted].mean()
    found["alone: stated"], found["marked: stated"] = model.calibration_.catch_rates
    return {name: 100 * float(value) for name, value in found.items()}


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
