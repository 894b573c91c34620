"""What AOAC's slips cost, and whether a decoder of its own helps."""

from collections.abc import Iterator
from dataclasses import replace

import zsl
from book.experiments.lab import Lab, Record, measured
from book.experiments.studies import experiment
from book.experiments.studies.aoac_tables import EQUATION_16
from book.experiments.untied import UntiedAOAC
from zsl.core.estimator import Grid
from zsl.methods import method_name

TIED, UNTIED, RIDGE = "tied (AOAC)", "untied", "untied, first update only"


def _on_validation_classes(lab: Lab, space: list[Grid]) -> list[float]:
    """Return each setting's accuracy on held-out training classes. No test row is read."""
    data = lab.data()
    held_out = data.validation(lab.seed).unseen_classes
    training = data.training()
    tuning = zsl.tune(zsl.AOAC(), training, space=space, validation_classes=held_out, seed=lab.seed)
    return tuning.trials["accuracy"].tolist()


@experiment("proposed")
def aoac_y_update(lab: Lab) -> Iterator[Record]:
    """Eq. (6) as printed against the exact update, after five iterations."""
    weights = [
        (1.0, 10.0),
        (1.0, 1.0),
        (0.1, 0.1),
        (EQUATION_16["lambda1"], EQUATION_16["lambda2"]),
    ]
    cases = [(*pair, update) for pair in weights for update in ("paper", "exact")]
    space: list[Grid] = [
        {"preprocess": ["whiten"], "lambda1": [first], "lambda2": [second], "y_update": [update]}
        for first, second, update in cases
    ]
    accuracies = _on_validation_classes(lab, space)
    for (first, second, update), accuracy in zip(cases, accuracies, strict=True):
        yield Record("aoac", {update: accuracy}, f"{first:g}, {second:g}", seed=lab.seed)


@experiment("proposed")
def aoac_scaling(lab: Lab) -> Iterator[Record]:
    """The settings of Eq. (16) against the package's defaults, under each way to scale the data."""
    settings = {"Eq. (16)": EQUATION_16, "defaults": {}}
    cases = [(recipe, name) for recipe in (None, "unit", "standard", "whiten") for name in settings]
    space: list[Grid] = [
        {key: [value] for key, value in {"preprocess": recipe, **settings[name]}.items()}
        for recipe, name in cases
    ]
    for (recipe, name), accuracy in zip(cases, _on_validation_classes(lab, space), strict=True):
        yield Record("aoac", {name: accuracy}, recipe or "none", seed=lab.seed)


@experiment("proposed")
def aoac_untied(lab: Lab) -> Iterator[Record]:
    """Tune the tied and the untied model alike, and the untied one without its iterations."""
    untied = method_name(UntiedAOAC())
    first_only = {"max_iter": 1, "lambda1": 1.0, "lambda2": 1.0}
    runs = {TIED: lab.tuned("aoac"), UNTIED: lab.tuned(untied)}
    runs[RIDGE] = lab.tuned(untied, None, **first_only)
    for variant, result in runs.items():
        record = measured(result, variant, updates=result.params["max_iter"])
        yield replace(record, method="aoac")
