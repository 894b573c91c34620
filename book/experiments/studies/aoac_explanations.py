"""Tests of why the papers say a linear mapping fails: shift, wrong attributes and hubs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import skew

from book.experiments import ridge
from book.experiments.lab import Lab, Record, measured
from book.experiments.results import REPEATED
from book.experiments.studies import WIDE, experiment
from book.experiments.studies.aoac_tables import ITERATIONS, first_update, iterated, searched
from zsl.core.linalg import unit_rows
from zsl.protocol.dataset import Dataset


@experiment(REPEATED, skips=WIDE)
def semantic_shift(lab: Lab) -> Iterator[Record]:
    """Measure how far each class's projected mean lands from its prototype."""
    data = lab.data()
    runs = {
        "ridge": searched(lab, ridge.NAME, preprocess="standard"),
        "sae": first_update(lab),
        "aoac": iterated(lab),
    }
    for method, result in runs.items():
        seen, unseen = (angles(result.model, data, r) for r in (data.trainval, data.test_unseen))
        shift = unseen - seen.mean()
        record = measured(result, seen_angle=seen.mean(), unseen_angle=unseen, shift=shift)
        yield replace(record, method=method)


def angles(model: Any, data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Return each class's angle, in degrees, between Q times its mean image and its prototype."""
    means = pd.DataFrame(model.feature_map_(data.X[rows])).groupby(data.y[rows]).mean()
    prototypes = model.prototype_map_(data.prototypes.to_numpy()[means.index])
    cosines = np.sum(unit_rows(means.to_numpy() @ model.projection_.T) * unit_rows(prototypes), 1)
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


@experiment(REPEATED, rounds={"FLO": 3}, skips=WIDE)
def corrupted_prototypes(lab: Lab) -> Iterator[Record]:
    """Tune with and without virtual attributes on noisy seen prototypes. ``x`` is the noise."""
    for noise in lab.size((0.0, 1.0), (0.0, 0.5, 1.0)):
        data = corrupted(lab.data(), noise, lab.seed)
        for variant, max_iter in (("fixed", 1), ("virtual", ITERATIONS)):
            yield measured(iterated(lab, max_iter, data=data), variant, noise)


def corrupted(data: Dataset, noise: float, seed: int) -> Dataset:
    """Add Gaussian noise to the seen prototypes, in units of each attribute's own spread."""
    values, seen = data.prototypes.to_numpy().copy(), data.seen_classes
    draws = np.random.default_rng(seed).standard_normal(values[seen].shape)
    values[seen] += noise * values[seen].std(axis=0) * draws
    names = data.prototypes.index, data.prototypes.columns
    return replace(data, prototypes=pd.DataFrame(values, *names))


@experiment(REPEATED, skips=WIDE)
def hubness(lab: Lab) -> Iterator[Record]:
    """Match in either space, and see how unevenly the unseen classes attract the images."""
    data = lab.data()
    truth = np.searchsorted(data.unseen_classes, data.y[data.test_unseen])
    candidates = data.prototypes.iloc[data.unseen_classes]
    for space in ("attributes", "features"):
        pinned: dict[str, Any] = {"preprocess": "standard", "match_in": space}
        runs = {
            "ridge": searched(lab, ridge.NAME, metric="euclidean", **pinned),
            "sae": searched(lab, "sae", **pinned),
        }
        for method, result in runs.items():
            scores = result.model.decision_function(data.X[data.test_unseen], candidates)
            load = attraction(truth, scores.argmax(axis=1))
            # Rounding is all that is left to skew when every class attracts its fair share.
            skewness = skew(load) if np.ptp(load) > 1e-6 else 0.0
            more = {"imbalance": np.abs(load - 100), "skewness": skewness, "largest": load.max()}
            yield replace(measured(result, space, **more), method=method)


def attraction(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Return the answers given to each class, in per cent of a fair share.

    Every true class weighs the same, so that a large class does not pass for a hub.
    """
    sizes = np.bincount(truth)
    return 100 * np.bincount(predicted, 1 / sizes[truth], minlength=len(sizes))
