"""The choices that the SADLE paper leaves open, and its future work."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from book.experiments.lab import LIVE_SETTINGS, Lab, Record, measured
from book.experiments.studies import FRESH, WIDE, experiment
from zsl.core.metrics import class_accuracies
from zsl.methods.transductive.continuation import fit_transductive
from zsl.methods.transductive.refinement import refine
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import score
from zsl.protocol.evaluation import Evaluation

#: The values of ``means``, and what the book calls them.
MEANS = {
    "running": "running, with gradient",
    "detached": "running, detached",
    "batch": "batch only",
}
_SKIPS = (*FRESH, *WIDE, "CUB")  # one release of the birds is enough for these costly fits
DEFAULTS = "the defaults"
CHOICES: dict[str, dict[str, Any]] = {
    DEFAULTS: {},
    "standardised, not whitened": {"preprocess": "standard"},
    "raw inputs": {"preprocess": None},
    "every alpha 1": {"alpha1": 1.0, "alpha2": 1.0, "alpha3": 1.0},
    "no penalty": {"beta": 0.0},
}
INDUCTIVE, LONGER, REFINED = "inductive", "inductive, trained longer", "transductive: refined"
JOINT, BOTH = "transductive: trained", "transductive: trained, refined"


def _validated(lab: Lab, **changes: Any) -> Evaluation:
    """Score an untuned SADLE on validation classes."""
    settings = lab.size(LIVE_SETTINGS["sadle"], {}) | {"random_state": lab.seed} | changes
    return lab.run("sadle", settings, validation=True)


def _record(result: Evaluation, variant: str) -> Record:
    seed, split = result.params["random_state"], result.provenance["split"]
    return replace(measured(result, variant), seed=seed, where={"split": split})


@experiment("proposed", skips=_SKIPS)
def sadle_means(lab: Lab) -> Iterator[Record]:
    """Train with each way to get the class means of Eq. (7)."""
    for means, variant in MEANS.items():
        yield _record(_validated(lab, means=means), variant)


@experiment("proposed", skips=_SKIPS)
def sadle_choices(lab: Lab) -> Iterator[Record]:
    """Change one open choice at a time."""
    for variant, changes in CHOICES.items():
        yield _record(_validated(lab, **changes), variant)
    fit = _validated(lab)
    shorter = _validated(lab, max_steps=fit.params["max_steps"] // 4)
    yield _record(shorter, "a quarter of the steps")
    for metric, variant in {"euclidean": "Euclidean distance", "dot": "dot product"}.items():
        model = copy(fit.model).set_params(metric=metric)
        rescored = score(model, lab.data().validation(lab.seed), provenance={"seed": lab.seed})
        yield _record(rescored, variant)


@experiment("proposed", skips=_SKIPS)
def sadle_transductive(lab: Lab) -> Iterator[Record]:
    """Let the unlabelled test images join training, or refine the scores, or both.

    A control trains longer without them. In a second batch, half the candidates have no image.
    """
    # Training knew that these images are all unseen, so generalised scores would be unfair.
    data = replace(lab.data(), test_seen=np.empty(0, int))
    half = data.test_unseen[np.isin(data.y[data.test_unseen], data.unseen_classes[::2])]
    length = lab.size({"extra_steps": 100}, {})
    fit = lab.tuned("sadle").model
    joint, on_half = (_train_on(fit, data, rows, **length) for rows in (data.test_unseen, half))
    longer = _train_on(fit, data, data.trainval, reconstruction=0.0, alignment=0.0, **length)
    del longer.transductive_  # it was shown training images alone
    runs = {INDUCTIVE: fit, REFINED: fit, JOINT: joint, BOTH: joint, LONGER: longer}
    for variant, model in runs.items():
        refined = variant in (REFINED, BOTH)
        half_absent = _accuracy(on_half if model is joint else model, data, half, refined)
        result = score(model, data, refined, provenance={"seed": lab.seed})
        yield measured(result, variant, half_absent=half_absent)


def _train_on(model: Any, data: Dataset, unlabelled: np.ndarray, **options: Any) -> Any:
    labelled = data.X[data.trainval], data.y[data.trainval], data.prototypes
    candidates = data.prototypes.iloc[data.unseen_classes]
    return fit_transductive(model, *labelled, data.X[unlabelled], candidates, **options)


def _accuracy(model: Any, data: Dataset, rows: np.ndarray, refined: bool) -> np.ndarray:
    """Score some test rows class by class, with every unseen class as a candidate."""
    batch = data.X[rows], data.prototypes.iloc[data.unseen_classes]
    scores = refine(model, *batch) if refined else model.decision_function(*batch)
    return class_accuracies(
        data.y[rows], data.unseen_classes[scores.argmax(axis=1)] == data.y[rows]
    )
