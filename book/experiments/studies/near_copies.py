"""What refinement does when each picture comes in a burst of near copies."""

from collections.abc import Iterator

import numpy as np

import zsl
from book.experiments.lab import Lab, Record
from book.experiments.studies import experiment
from zsl.core.metrics import per_class_accuracy
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.splits import rank_within_class

N_CLASSES, N_PICTURES, N_COPIES = 5, 6, 10
#: The noise in a copy, as a share of each feature's standard deviation.
NOISES = {"tight": 0.05, "loose": 0.3, "very loose": 0.7}


@experiment("proposed")
def refinement_copies(lab: Lab) -> Iterator[Record]:
    """Refine bursts of a few classes' test images. Every unseen class stays a candidate."""
    data, model = lab.data(), lab.tuned(DEFAULT_METHOD).model
    X, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
    y = np.searchsorted(data.unseen_classes, data.y[data.test_unseen])
    deviation, floor = X.std(axis=0), 0 if X.min() >= 0 else -np.inf
    for seed in range(lab.seed, lab.seed + lab.size(2, 10)):
        rng = np.random.default_rng(seed)
        present = rng.permutation(y.max() + 1)[y] < N_CLASSES
        rows = np.flatnonzero(present & (rank_within_class(y, seed) < N_PICTURES)).repeat(N_COPIES)
        for variant, noise in NOISES.items():
            jitter = noise * deviation * rng.standard_normal(X[rows].shape, np.float32)
            batch = np.maximum(X[rows] + jitter, floor), candidates
            scores = {
                "plain": model.decision_function(*batch),
                "refined": zsl.refine(model, *batch),
            }
            metrics = {k: per_class_accuracy(y[rows], s.argmax(axis=1)) for k, s in scores.items()}
            yield Record(DEFAULT_METHOD, metrics, variant, seed=seed, facts={"transductive": True})
