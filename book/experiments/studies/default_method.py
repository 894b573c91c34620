"""What each part of the default method is worth, and what refinement does to uneven batches."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import zsl
from book.experiments.lab import BOTH, Lab, Record, measured
from book.experiments.studies import experiment
from zsl.core.metrics import per_class_accuracy, per_image_accuracy
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.evaluate import score
from zsl.protocol.splits import rank_within_class

WHOLE, START = "the whole method", "the starting point"
ABLATIONS: dict[str, dict[str, Any]] = {
    WHOLE: {},
    "no whitening or roots": {"preprocess": "standard"},
    "plain roots, more shrinkage": {"preprocess": "whiten"},
    "almost linear kernel": {"gamma": 0.001},
    "no error covariance": {"error_weight": 0.0},
    "no variance for each class": {"variance_weight": 0.0},
    "plain cosine": {"lift": 0.0},
    "the same lift for classes": {"class_lift": 1.0},
    "real means for seen classes": {"noise_weight": 0.0},
    START: {"preprocess": "whiten"}
    | dict.fromkeys(("error_weight", "variance_weight", "lift", "noise_weight"), 0.0),
}
SCORINGS = ("inductive", "transductive")


@experiment("proposed")
def default_ablation(lab: Lab) -> Iterator[Record]:
    """Take away one part at a time, and tune what is left."""
    for variant, pinned in ABLATIONS.items():
        yield measured(lab.tuned(DEFAULT_METHOD, **pinned), variant)
    if lab.has(BOTH):
        both = lab.data(BOTH)
        yield measured(lab.tuned(DEFAULT_METHOD, both), "word vectors added")
        unweighed = lab.tuned(DEFAULT_METHOD, both, weigh_sources=False)
        yield measured(unweighed, "word vectors at full weight")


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
