"""AOAC's Tables I and II, and how it converges and responds to its two weights."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import zsl
from book.experiments import textbook
from book.experiments.lab import ATTRIBUTES, Lab, Record, measured
from book.experiments.studies import experiment
from book.experiments.studies.comparison import AOAC_TABLE_1
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation

#: The paper gives no limit on iterations; this one only stops a run that never meets Eq. (14).
EQUATION_16 = {"lambda1": 150_000.0, "lambda2": 0.1, "tol": 25.0, "max_iter": 50}
PAPER_IMAGES = 80
#: Updates of Q wherever AOAC must really iterate: left free, tuning may stop at one, which is SAE.
ITERATIONS = 5


def first_images(data: Dataset, count: int = PAPER_IMAGES) -> Dataset:
    """Train on the first ``count`` images of each class, in the order of the feature file."""
    rows = np.sort(data.trainval)
    return replace(data, trainval=rows[pd.Series(rows).groupby(data.y[rows]).cumcount() < count])


def searched(lab: Lab, method: str, data: Dataset | None = None, **pinned: Any) -> Evaluation:
    """Tune a closed form, which is quick enough to do live as well."""
    return lab.run(method, pinned, data, tune=True)


def iterated(lab: Lab, max_iter: int = ITERATIONS, **pinned: Any) -> Evaluation:
    """Tune AOAC's weights for a fixed number of updates, on standardised features."""
    return searched(lab, "aoac", max_iter=max_iter, preprocess="standard", **pinned)


@experiment("standard")
def aoac_accuracy(lab: Lab) -> Iterator[Record]:
    """Vary the settings, the recipe, the training images and the kind of attribute.

    A variant reads "settings, recipe, images".
    """
    sets = [lab.data()]
    if lab.has("binary") and not lab.data("binary").prototypes.equals(lab.data().prototypes):
        sets.append(lab.data("binary"))
    for whole in sets:
        trainings = {"all images": whole}
        if np.bincount(whole.y[whole.trainval]).max() > PAPER_IMAGES:
            trainings[f"first {PAPER_IMAGES}"] = first_images(whole)
        for images, data in trainings.items():
            for variant, result in _table_one_runs(lab, data):
                yield measured(result, f"{variant}, {images}", per_image=result.per_image)


def _table_one_runs(lab: Lab, data: Dataset) -> Iterator[tuple[str, Evaluation]]:
    methods = (*AOAC_TABLE_1, "aoac") if data.semantics == ATTRIBUTES else ("aoac",)
    for method in lab.methods or methods:
        yield "tuned, searched", lab.tuned(method, data)
    every_recipe = lab.full and data.semantics == ATTRIBUTES
    for recipe in (None, "unit", "standard", "whiten") if every_recipe else (None, "standard"):
        name = recipe or "none"
        yield f"published, {name}", lab.run("aoac", EQUATION_16 | {"preprocess": recipe}, data)
        # The whole table is on stored features. Only SAE and AOAC get each recipe in turn.
        for method in (m for m in methods if recipe is None or m in ("sae", "aoac")):
            yield f"tuned, {name}", searched(lab, method, data, preprocess=recipe)


@experiment("standard", alone=True)
def aoac_timing(lab: Lab) -> Iterator[Record]:
    """Time one fit and the prediction of all test images, with no cache. A seed is a repeat."""
    data = first_images(lab.data())
    X, y, test = data.X[data.trainval], data.y[data.trainval], data.X[data.test_unseen]
    prototypes = data.prototypes.to_numpy()
    candidates = prototypes[data.unseen_classes]
    n_iter = lab.size(2, ITERATIONS)
    for repeat in lab.seeds:
        for method in (*AOAC_TABLE_1, "aoac"):
            settings = {"max_iter": n_iter} if method == "aoac" else {}
            model = zsl.make_model(method, preprocess=None, **settings)
            training, _ = _timed(partial(model.fit, X, y, prototypes))
            testing, _ = _timed(partial(model.predict, test, candidates))
            times = {"training": training, "test": testing, "both": training + testing}
            yield Record(method, times, seed=repeat)
    # Once only: it takes longer than all the rest together.
    defaults, columns = zsl.AOAC(), (X.T.astype(float), prototypes[y].T)
    training, Q = _timed(
        lambda: textbook.aoac(*columns, defaults.lambda1, defaults.lambda2, n_iter)
    )
    testing, _ = _timed(lambda: cdist(test, candidates @ Q, "cosine").argmin(axis=1))
    yield Record("aoac", {"training": training, "test": testing}, "as printed", seed=lab.seed)


def _timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = process_time()
    result = job()
    return process_time() - start, result


def first_update(lab: Lab) -> Evaluation:
    """Stop the tuned, iterated AOAC after one update: SAE, at the same weight."""
    return lab.run("aoac", iterated(lab).params | {"max_iter": 1})


@experiment("standard")
def aoac_iterations(lab: Lab) -> Iterator[Record]:
    """Follow both updates of Y on validation classes."""
    steps = range(1, lab.size(8, 20) + 1)
    n_images = len(lab.data().validation(lab.seed).trainval)
    for update in ("paper", "exact"):
        # Tuning often picks a lambda2 so large that Y stays put, which leaves nothing to see.
        settings = {"lambda1": 1.0, "lambda2": 1.0, "y_update": update, "preprocess": "standard"}
        model = lab.run("aoac", settings | {"max_iter": steps[-1]}, validation=True).model
        trials = _trials(lab, settings, {"max_iter": list(steps)})
        curves = {
            "objective": dict(zip(steps, model.objective_ / n_images, strict=True)),
            "validation": trials.set_index("max_iter")["accuracy"].to_dict(),
        }
        yield Record("aoac", curves, update, seed=lab.seed, facts={"settings": settings})


@experiment("standard")
def aoac_sensitivity(lab: Lab) -> Iterator[Record]:
    """Score a grid of both weights on validation classes. A variant is a value of lambda2."""
    space: dict[str, Any] = {
        "lambda1": [0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, EQUATION_16["lambda1"]],
        "lambda2": lab.size([0.1, 10.0, 1e3], [0.1, 1.0, 10.0, 100.0, 1e3]),
    }
    trials = _trials(lab, {"preprocess": "standard", "max_iter": ITERATIONS}, space)
    for lambda2, line in trials.groupby("lambda2"):
        accuracy = line.set_index("lambda1")["accuracy"].to_dict()
        yield Record("aoac", {"validation": accuracy}, f"{lambda2:g}", seed=lab.seed)


def _trials(lab: Lab, settings: dict[str, Any], space: dict[str, Any]) -> pd.DataFrame:
    tuning = lab.run("aoac", settings, tune=True, space=space).tuning
    assert tuning is not None
    return tuning.trials
