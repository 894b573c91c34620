"""What each part of the default method is worth, and what refinement does to uneven batches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import zsl
from book.experiments.lab import ATTRIBUTES, BOTH, Lab, Record, measured
from book.experiments.studies import experiment
from book.experiments.studies.few_pictures import thinned
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import unit_rows
from zsl.core.metrics import harmonic_mean, per_class_accuracy, per_image_accuracy
from zsl.core.training import Training
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import score
from zsl.protocol.margins import OffsetRanges
from zsl.protocol.splits import class_folds, rank_within_class

WHOLE, START = "the whole method", "the starting point"
#: The other values that each setting and constant is given. One of them removes its term.
SWEEP: dict[str, tuple[Any, ...]] = {
    "preprocess": ("standard", "whiten"),
    "regression_noise": (0, 1),
    "shaped_share": (0, 0.5),
    "noise_weight": (0, 1, 3),
    "seen_blend": (0.2,),
    "error_weight": (0, 1),
    "flattening": (0, 1),
    "lift": (0, 2),
    "class_lift": (0.3, 1),
    "variance_weight": (0, 0.5),
    "max_variance": (1, 5),
    "power": (1, 2, 4),
}
ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    ATTRIBUTES: {
        WHOLE: {},
        **{f"{name} = {v}": {name: v} for name, values in SWEEP.items() for v in values},
        START: {"preprocess": "whiten"}
        | dict.fromkeys(("error_weight", "variance_weight", "lift", "noise_weight"), 0),
    },
    BOTH: {"word vectors added": {}, "word vectors at full weight": {"weigh_sources": False}},
}
SCORINGS = ("inductive", "transductive")
_MOST_PICTURES, _TESTED_PER_CLASS = 5, 30


class _Problem:
    """Training and test rows that are preprocessed once for each recipe, for many variants."""

    def __init__(self, data: Dataset, rows: np.ndarray, tested: np.ndarray) -> None:
        self.images = LabelledFeatures.of(data.X, data.y, data.prototypes, rows)
        self.new = np.setdiff1d(data.y[tested], self.images.seen)
        self.classes, self.labels = np.append(self.images.seen, self.new), data.y[tested]
        self.tested, self.prepared = tested, dict[str, tuple[Training, np.ndarray]]()

    def scores(self, changes: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores against ``classes``, and the share of the offset that each pays."""
        model: Any = zsl.make_model()
        vars(model).update(changes)
        if (recipe := model.preprocessing.recipe(model.preprocess)) not in self.prepared:
            train = Training(self.images, recipe)
            self.prepared[recipe] = train, np.concatenate(list(train.blocks(self.tested)))
        train, X = self.prepared[recipe]
        model.learn(train)
        assert train.prototype_map is not None
        new = model.map_classes(train.prototype_map(self.images.classes.values[self.new]))
        classes = unit_rows(np.vstack([model.seen_embeddings_, new]))
        return unit_rows(model.map_images(X)) @ classes.T, np.pad(
            model.offset_shares_, (0, len(new))
        )

    def accuracy(self, scores: np.ndarray, classes: np.ndarray) -> float:
        """Average over ``classes``, with all classes as candidates."""
        rows = np.isin(self.labels, classes)
        return per_class_accuracy(self.labels[rows], self.classes[scores[rows].argmax(axis=1)])

    def measure(self, changes: dict[str, Any]) -> tuple[float, float, float]:
        """Return the accuracy among the new classes, and H with the offset that suits it."""
        scores, shares = self.scores(changes)
        truth = (self.labels[:, None] == self.classes).argmax(axis=1)
        offset = OffsetRanges.of_blocks([scores], truth, shares).best_offset()
        seen, unseen = (
            self.accuracy(scores - offset * shares, side) for side in (self.images.seen, self.new)
        )
        among_new = self.accuracy(np.where(shares > 0, -np.inf, scores), self.new)
        return among_new, float(harmonic_mean(seen, unseen)), offset


def _ablate(
    data: Dataset, variants: dict[str, Any], seed: int, n_draws: int
) -> Iterator[dict[str, float]]:
    """Measure each variant on one fold, as it is and in three harder forms."""
    rng, new = np.random.default_rng(seed), data.unseen_classes
    ranks = np.zeros(len(data.y), int)
    for part in (data.trainval, data.test_seen, data.test_unseen):
        ranks[part] = rank_within_class(data.y[part], seed)
    ranks[data.test_unseen] -= _MOST_PICTURES  # those below 0 are never tested
    rows = np.append(data.test_seen, data.test_unseen)
    tested = rows[(ranks[rows] >= 0) & (ranks[rows] < _TESTED_PER_CLASS)]

    given, n_pictures = new[::2], np.zeros(len(data.prototypes), int)
    n_pictures[given] = np.resize([1, 2, _MOST_PICTURES], len(given))
    added = rows[(ranks[rows] < 0) & (ranks[rows] >= -n_pictures[data.y[rows]])]

    plain = _Problem(data, data.trainval, tested)
    with_pictures = _Problem(data, np.append(data.trainval, added), tested)
    unbalanced = _Problem(data, thinned(data, seed).trainval, tested)
    small, first_ten = [], data.trainval[ranks[data.trainval] < 10]
    for _ in range(n_draws):
        drawn = np.append(rng.permutation(data.seen_classes)[:12], rng.permutation(new)[:8])
        parts = (part[np.isin(data.y[part], drawn)] for part in (first_ten, tested))
        small.append(_Problem(data, *parts))
    for changes in variants.values():
        among_new, harmonic, offset = plain.measure(changes)
        scores, shares = with_pictures.scores(changes)
        yield {
            "zsl": among_new,
            "harmonic": harmonic,
            "few pictures": with_pictures.accuracy(scores - offset * shares, given),
            "unbalanced": unbalanced.measure(changes)[1],
            "small": float(np.mean([one.measure(changes)[0] for one in small])),
        }


@experiment("proposed")
def default_ablation(lab: Lab) -> Iterator[Record]:
    """Change one thing at a time, untuned, on class-wise folds of the training classes."""
    for semantics, variants in ABLATIONS.items():
        if semantics != ATTRIBUTES and not lab.has(semantics):
            continue
        data, folds = lab.data(semantics), list[list[dict[str, float]]]()
        for classes in class_folds(data.seen_classes, lab.seed)[: lab.size(1, 4)]:
            fold = replace(data, validation_classes=classes).validation(lab.seed)
            folds.append(list(_ablate(fold, variants, lab.seed + len(folds), lab.size(1, 5))))
        for variant, *found in zip(variants, *folds, strict=True):
            metrics = {name: dict(enumerate(one[name] for one in found)) for name in found[0]}
            yield Record(DEFAULT_METHOD, metrics, variant, semantics=semantics, seed=lab.seed)


@experiment("proposed")
def refinement(lab: Lab) -> Iterator[Record]:
    """Score one fit of each method alone and with the whole test batch."""
    for method in lab.methods or (DEFAULT_METHOD, "aoac", "eszsl"):
        fit = lab.tuned(method)
        refined = score(fit.model, lab.data(), transductive=True, provenance={"seed": lab.seed})
        yield from map(measured, (fit, refined), SCORINGS)


def batches(y: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Draw one mask of each kind over images whose classes ``y`` are numbered from 0."""
    rng, ranks = np.random.default_rng(seed), rank_within_class(y, seed)
    place, shuffled = rng.permutation(y.max() + 1)[y], rng.permutation(len(y))
    return {
        "skewed": ranks < np.bincount(y).max() / (1 + place),
        "half the classes absent": place % 2 == 0,
        "three classes present": place < 3,
        "three images a class": ranks < 3,
        "20 images": shuffled < 20,
        "one image": shuffled < 1,
    }


@experiment("proposed")
def refinement_batches(lab: Lab) -> Iterator[Record]:
    """Refine uneven parts of the test images. Every unseen class stays a candidate."""
    data, model = lab.data(), lab.tuned(DEFAULT_METHOD).model
    X, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
    y = np.searchsorted(data.unseen_classes, data.y[data.test_unseen])
    inductive = model.decision_function(X, candidates).argmax(axis=1)
    for seed in range(lab.seed, lab.seed + lab.size(3, 20)):
        for variant, mask in batches(y, seed).items():
            refined = zsl.refine(model, X[mask], candidates).argmax(axis=1)
            gains = {
                name: accuracy(y[mask], refined) - accuracy(y[mask], inductive[mask])
                for name, accuracy in (
                    ("per class", per_class_accuracy),
                    ("per image", per_image_accuracy),
                )
            }
            yield Record(DEFAULT_METHOD, gains, variant, seed=seed, facts={"transductive": True})
