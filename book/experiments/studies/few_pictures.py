"""The default method with few pictures of some classes. Only training classes are scored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import zsl
from book.experiments.lab import Lab, Record
from book.experiments.studies import experiment
from zsl.core.metrics import class_accuracies
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import rank_within_class

BOTH, PICTURES = "description and pictures", "pictures alone"
VARIANTS: dict[str, dict[str, Any]] = {BOTH: {}, PICTURES: {"noise_weight": 0.0, "lift": 0.0}}
N_PICTURES = (0, 1, 2, 5)
#: The groups of unbalanced classes, by their fewest pictures.
SIZES = {1: "1 to 2", 3: "3 to 9", 10: "10 or more"}


def fitted(data: Dataset, rows: np.ndarray, tune: bool, seed: int, **settings: Any) -> Any:
    """Fit the default method on some rows, as `zsl fit` would if ``tune``."""
    model = zsl.make_model(**settings)
    images = replace(data.training(), parts={"all": rows})
    return zsl.tune(model, images, seed=seed).model if tune else model.fit(images)


def accuracies(model: Any, data: Dataset, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the accuracy of each class in ``rows``, with ``classes`` as the candidates."""
    scores = model.decision_function(data.X[rows], data.prototypes.iloc[classes])
    return class_accuracies(data.y[rows], classes[scores.argmax(axis=1)] == data.y[rows])


def gains(data: Dataset, tune: bool, seed: int) -> Iterator[Record]:
    """Give pictures to half of the unseen classes, and then to all of them."""
    new, every = data.unseen_classes, np.union1d(data.seen_classes, data.unseen_classes)
    labels = data.y[data.test_unseen]
    ranks = rank_within_class(labels, seed)
    tested, in_half = data.test_unseen[ranks >= max(N_PICTURES)], np.isin(labels, new[::2])
    chosen = np.isin(np.unique(data.y[tested]), new[::2])
    for k in N_PICTURES:
        rows = np.append(data.trainval, data.test_unseen[in_half & (ranks < k)])
        model = fitted(data, rows, tune, seed)
        found = accuracies(model, data, tested, every)
        metrics = {"given pictures": found[chosen], "other new": found[~chosen]}
        metrics["seen"] = accuracies(model, data, data.test_seen, every)
        yield Record(DEFAULT_METHOD, metrics, "half", k, seed=seed)
        rows = np.append(data.trainval, data.test_unseen[ranks < k])
        for variant in VARIANTS if k else [BOTH]:
            found = accuracies(
                fitted(data, rows, False, seed, **VARIANTS[variant]), data, tested, new
            )
            yield Record(DEFAULT_METHOD, {"zsl": found}, variant, k, seed=seed)


@experiment("proposed")
def few_pictures(lab: Lab) -> Iterator[Record]:
    """Add a few pictures of the validation classes, and score their other pictures."""
    return gains(lab.data().validation(lab.seed), lab.full, lab.seed)


def thinned(data: Dataset, seed: int) -> Dataset:
    """Keep from 1 to 500 training pictures a class, or all it has, evenly on a log scale."""
    labels = data.y[data.trainval]
    _, y, counts = np.unique(labels, return_inverse=True, return_counts=True)
    sizes = np.geomspace(1, min(500, counts.max()), len(counts)).round()
    kept = rank_within_class(labels, seed) < np.random.default_rng(seed).permutation(sizes)[y]
    return replace(data, trainval=data.trainval[kept])


@experiment("proposed")
def unbalanced(lab: Lab) -> Iterator[Record]:
    """Score small and large classes among all classes, and the small ones with no picture."""
    data = thinned(lab.data().validation(lab.seed), lab.seed)
    every, counts = (
        np.union1d(data.seen_classes, data.unseen_classes),
        np.bincount(data.y[data.trainval]),
    )
    groups = np.searchsorted(list(SIZES), counts[np.unique(data.y[data.test_seen])], "right") - 1
    large = data.trainval[counts[data.y[data.trainval]] >= list(SIZES)[1]]
    runs = [(name, data.trainval, settings) for name, settings in VARIANTS.items()]
    for variant, rows, settings in [*runs, ("without the smallest classes' pictures", large, {})]:
        model = fitted(data, rows, lab.full, lab.seed, **settings)
        found = accuracies(model, data, data.test_seen, every)
        metrics = {"none": accuracies(model, data, data.test_unseen, every)}
        metrics |= {name: found[groups == group] for group, name in enumerate(SIZES.values())}
        yield Record(DEFAULT_METHOD, metrics, variant, seed=lab.seed)
