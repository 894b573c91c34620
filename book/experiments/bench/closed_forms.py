"""The closed forms against their baselines. Each job fails if the two disagree."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import solve_sylvester
from scipy.spatial.distance import cdist

import zsl
from book.experiments import textbook
from book.experiments.bench import plain_eszsl
from book.experiments.bench.timing import ZSL, Timing, best_of, case_name, run_python
from zsl.benchmarks import data_root
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.metrics import per_class_accuracy
from zsl.protocol.dataset import Dataset
from zsl.protocol.folds import make_folds
from zsl.protocol.splits import class_folds, rank_within_class
from zsl.protocol.trials import run_trials

LAMBDAS, N_ITER = (0.2, 10.0), 5


def _training(data: Dataset) -> tuple[np.ndarray, np.ndarray, Any]:
    return data.X[data.trainval], data.y[data.trainval], data.prototypes


def plain_aoac(X: np.ndarray, y: np.ndarray, prototypes: Any) -> np.ndarray:
    """Run Algorithm 1 on `solve_sylvester`, with XX' formed once as a careful coder would."""
    X, S, lambda1 = X.T.astype(np.float64), np.asarray(prototypes)[y].T, LAMBDAS[0]
    B, Y = lambda1 * (X @ X.T), S
    for _ in range(N_ITER):
        Q = solve_sylvester(Y @ Y.T, B, (1 + lambda1) * (Y @ X.T))
        Y = textbook.update_virtual(X, S, Q, *LAMBDAS)
    return Q


def aoac_fits(sets: list[Dataset]) -> Iterator[Timing]:
    model = zsl.AOAC(lambda1=LAMBDAS[0], lambda2=LAMBDAS[1], max_iter=N_ITER, preprocess=None)
    for data in sets:
        if data.name.startswith("AWA"):  # as in the paper
            first = rank_within_class(data.y[data.trainval]) < 80
            data = replace(data, trainval=data.trainval[first])
        X, y, prototypes = _training(data)
        baseline, expected = best_of(partial(plain_aoac, X, y, prototypes), 2)
        seconds, _ = best_of(partial(model.fit, X, y, prototypes), 5)
        # Where XX' is singular the baseline's Q is not unique, but QX is.
        gap = np.linalg.norm((model.projection_ - expected) @ X.T) / np.linalg.norm(expected @ X.T)
        assert gap < 1e-6, f"QX differs by {gap:.0e} on {case_name(data)}"
        yield Timing("AOAC fit", case_name(data), baseline, seconds, f"QX agrees to {gap:.0e}")


def aoac_searches(sets: list[Dataset]) -> Iterator[Timing]:
    """The baseline is our own single fit, 100 times."""
    grid = product(np.logspace(-2, 3, 10), np.logspace(-1, 3, 10))
    settings = [{"lambda1": first, "lambda2": second} for first, second in grid]
    for data, recipe in product(sets, (None, "whiten")):
        model, (X, y, prototypes) = zsl.AOAC(max_iter=N_ITER, preprocess=recipe), _training(data)
        held_out = data.validation_classes
        held_out = class_folds(y, 0)[0] if held_out is None else held_out
        seconds, (fold, accuracies) = best_of(
            partial(_search, model, X, y, prototypes, held_out, settings), 3
        )
        one_fit, _ = best_of(partial(model.fit, X, y, prototypes), 3)

        rows = fold.fitted.rows
        model.set_params(**settings[accuracies.argmax()]).fit(X[rows], y[rows], prototypes)
        predicted = held_out[model.predict(X[fold.unseen], prototypes.to_numpy()[held_out])]
        gap = abs(per_class_accuracy(y[fold.unseen], predicted) - accuracies.max())
        assert gap < 0.2, f"the best trial differs from a fit by {gap:.2f} on {case_name(data)}"
        note = f"costs {seconds / one_fit:.1f} fits; best trial within {gap:.2f} of its own fit"
        yield Timing("AOAC search", case_name(data, recipe or "raw"), 100 * one_fit, seconds, note)


def _search(model: Any, X: Any, y: Any, prototypes: Any, held_out: Any, settings: list) -> tuple:
    folds = make_folds(LabelledFeatures.of(X, y, prototypes), [held_out], 0)[1]
    return folds[0], run_trials(model, folds, settings)[0][0].mean(axis=1)


def eszsl_processes(sets: list[Dataset], root: str | None) -> Iterator[Timing]:
    """Time whole processes, imports and loading included."""
    for data in sets:
        folder = data_root(root) / data.name
        files = [folder / f"{data.features}.mat", folder / "att_splits.mat"]
        if data.validation_classes is None or not all(map(Path.exists, files)):
            continue
        command = [*ZSL, "evaluate", data.name, "--json"]
        command += ["--root", str(data_root(root)), "--features", data.features]
        command += ["--method", "eszsl", "--set", "preprocess=None"]
        baseline, plain_output = run_python(plain_eszsl.__file__, *files, repeats=2)
        seconds, output = run_python(*command, repeats=3)
        plain, ours = json.loads(plain_output), json.loads(output)
        # Our grid is wider, so equality is checked at the baseline's choice.
        same = zsl.evaluate(zsl.make_model("eszsl", preprocess=None, **plain["params"]), data).zsl
        assert abs(same - plain["zsl"]) < 0.1, f"{same} against {plain['zsl']} on {case_name(data)}"
        note = f"ZSL {ours['zsl']:.1f} against {plain['zsl']:.1f}; {same:.1f} at its setting"
        yield Timing("ESZSL process", case_name(data), baseline, seconds, note)


def predictions(sets: list[Dataset]) -> Iterator[Timing]:
    """The baseline is handed images and classes already embedded; we start from raw input."""
    models = {"AOAC, raw": zsl.AOAC(preprocess=None), "default": zsl.make_model()}
    for data, (name, model) in product(sets, models.items()):
        model.fit(*_training(data))
        X, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
        yield _prediction("Prediction", case_name(data, name), model, X, candidates)
        yield _prediction("One prediction", case_name(data, name), model, X[:1], candidates)


def _prediction(job: str, case: str, model: ZeroShotEstimator, X: Any, candidates: Any) -> Timing:
    images, classes = model.transform(X), model.embed_classes(candidates)
    baseline, expected = best_of(
        lambda: cdist(images.astype(np.float64), classes, "cosine").argmin(axis=1), 5
    )
    seconds, predicted = best_of(partial(model.predict, X, candidates), 20)
    n_same = np.sum(predicted == candidates.index[expected])
    assert n_same >= 0.999 * len(X), f"{len(X) - n_same} predictions differ on {case}"
    return Timing(job, case, baseline, seconds, f"{n_same:,} of {len(X):,} labels equal")


def default_against_classnorm(sets: list[Dataset]) -> Iterator[Timing]:
    """The default's whole search and refit, against one untuned training run."""
    for data in sets:
        baseline, _ = best_of(partial(zsl.make_model("classnorm").fit, *_training(data)), 1)
        seconds, tuning = best_of(partial(zsl.tune, zsl.make_model(), *_training(data)), 3)
        note = f"different methods: {len(tuning.trials)} settings on 4 folds, against one run"
        yield Timing("Default, tuned", case_name(data), baseline, seconds, note)
