"""Turn a notebook's standard parameters into a data set."""

from dataclasses import replace
from itertools import chain, count, islice
from zlib import crc32

import numpy as np

import zsl
from book.experiments.results import REPEATED
from zsl.benchmarks import data_root
from zsl.comparison.runs import class_splits
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import rank_within_class

BIRDS, BIRD_FEATURES = "CUB2010", "dinov2_small"


def load(
    dataset: str,
    root: str | None,
    features: str | None,
    split: str,
    seed: int,
    classes: str | None = None,
    semantics: str | list[str] = "attributes",
) -> Dataset:
    """Load a data set by name or, given a CLASSES table, split the FEATURES file ``dataset``.

    The name "auto" stands for the birds if they have been built, and otherwise for glyphs.
    With the split "repeated", ``seed`` numbers a class split.
    """
    if split == REPEATED:
        return class_split(load(dataset, root, features, "proposed", 0, classes, semantics), seed)
    if dataset == "auto":
        dataset = BIRDS if (data_root(root) / BIRDS / f"{BIRD_FEATURES}.mat").exists() else "glyphs"
        features = features or (BIRD_FEATURES if dataset == BIRDS else None)
    if classes is not None:
        return zsl.load_tables(dataset, classes, seed=seed)
    return zsl.load_dataset(dataset, root=root, features=features, split=split, semantics=semantics)


def class_split(data: Dataset, number: int) -> Dataset:
    """Return one split of the rounds that `zsl.compare` would deal, counting from 0."""
    # Each feature set has rounds of its own, so that no two of a benchmark's runs share a split.
    rounds = (class_splits(data, seed, False) for seed in count(crc32(data.features.encode())))
    return replace(next(islice(chain.from_iterable(rounds), number, None)), split=REPEATED)


def reduced(data: Dataset, n_seen: int | None, per_class: int | None, seed: int) -> Dataset:
    """Train on at most ``n_seen`` classes and ``per_class`` images of each. None keeps all."""
    kept = np.random.default_rng(seed).permutation(data.seen_classes)[:n_seen]
    trainval, test_seen = (
        rows[np.isin(data.y[rows], kept)] for rows in (data.trainval, data.test_seen)
    )
    if per_class is not None:
        trainval = trainval[rank_within_class(data.y[trainval], seed) < per_class]
    held_out = data.validation_classes if len(kept) == len(data.seen_classes) else None
    return replace(data, trainval=trainval, test_seen=test_seen, validation_classes=held_out)
