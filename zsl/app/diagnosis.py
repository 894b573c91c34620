"""What held-out known classes say about a user's tables, and about the choice of method."""

import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from zsl.app.confidence.estimate import Estimate
from zsl.app.files.features import Features
from zsl.app.files.headings import option
from zsl.app.tables.class_table import ClassTable
from zsl.core.arrays import evenly
from zsl.core.labelled import LabelledFeatures
from zsl.core.spelling import listed
from zsl.methods import DEFAULT_METHOD, make_model
from zsl.protocol.tuning import tune

# So many classes, and rows of each, keep these checks quick on a table of any size.
_CLASSES, _ROWS = 200, 20


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def _samples(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> dict[int, np.ndarray]:
    classes = evenly(np.unique(y[rows]), _CLASSES)
    return {number: X[evenly(rows[y[rows] == number], _ROWS)].astype(float) for number in classes}


def _leave_one_out(samples: dict[int, np.ndarray]) -> np.ndarray:
    """Return the H for which H T predicts each class's traits T from those of the others.

    That is ridge regression on the class means M: H = I - G / diag(G), with G = (M M' + I)^-1
    for means of unit length on average.
    """
    M = np.array([rows.mean(axis=0) for rows in samples.values()])
    # At a variance of 1, faint features would drown the others in noise.
    M = (M - M.mean(axis=0)) / np.sqrt(M.var(axis=0) + M.var(axis=0).mean() + 1e-24)
    gram = M @ M.T
    G = np.linalg.inv(gram / (np.diag(gram).mean() or 1) + np.eye(len(M)) + 100)  # 100: intercept
    return np.eye(len(M)) - G / np.diag(G)[:, None]


def _agreement(samples: dict[int, np.ndarray], traits: np.ndarray) -> float:
    """Return the z-score of tr(T' H T), the fit of traits to features, among shuffles of T."""
    H, T, rng = _leave_one_out(samples), _standard(traits[[*samples]]), np.random.default_rng(0)
    alike, orders = T @ T.T, (rng.permutation(len(T)) for _ in range(100))
    shuffled = [(H * alike[np.ix_(order, order)]).sum() for order in orders]
    return ((H * alike).sum() - np.mean(shuffled)) / (np.std(shuffled) + 1e-12)


def refuse_encoded_labels(X: np.ndarray, y: np.ndarray, table: ClassTable) -> None:
    """Refuse row numbers ``y`` that fit the features far better as places among sorted names."""
    by_name = np.argsort(table.names or [])
    if len(np.unique(y)) != len(by_name) or len(by_name) < 5 or (np.diff(by_name) > 0).all():
        return
    samples = _samples(X, y, np.arange(len(y)))
    as_rows, as_places = (_agreement(samples, T) for T in (table.values, table.values[by_name]))
    if as_places > max(2 * as_rows, 3):
        raise ValueError(
            "y seems to number the classes in order of name, as cross_val_predict and LabelEncoder "
            "do, but numbers mean rows of the class table: give table.sort_index()"
        )


def refuse_wrong_order(
    features: Features, y: np.ndarray, traits: np.ndarray, rows: np.ndarray
) -> None:
    """Refuse labels that were joined by order, if shuffled traits fit the features as well."""
    if features.guess is None or len(samples := _samples(features.X, y, rows)) < 6:
        return
    # A few classes cannot give strong evidence, which is asked of them only if their rows do not
    # even resemble each other: then the class means vary no more than any means would, and F is 1.
    pooled, sizes = np.vstack([*samples.values()]), [len(part) for part in samples.values()]
    sums = np.add.reduceat(
        _standard(pooled[:, np.ptp(pooled, axis=0) > 0]), np.cumsum([0, *sizes[:-1]])
    )
    F = (np.square(sums).mean(axis=1) / sizes).sum() / (len(sizes) - 1)
    needed = 3 if F < 1.4 and min(sizes) > 2 else min(len(sizes) / 7, 3)
    # Another order can keep classmates together only if the labels come in blocks or in turns.
    if F > 2 and len({*zip(y[rows], y[rows][1:], strict=False)}) > 2 * len(np.unique(y[rows])):
        return
    if _agreement(samples, traits) < needed:
        raise ValueError(
            f"{features.source} shares no ids with its labels, and joined row for row they do no "
            "better than chance on held-out classes. Give both the same ids or, if the order is "
            f"right, give {option(features.guess, 'ordered')}"
        )


def unhelpful_lines(data: LabelledFeatures) -> Iterator[str]:
    """Name the traits of which held-out classes' features predict under 5% of the variance."""
    table = data.classes
    if not isinstance(table, ClassTable) or len(data.seen) < 10 or table.sources.any():
        return
    H = _leave_one_out(samples := _samples(data.X, data.y, data.rows))
    T, origins = table.values[[*samples]], table.schema.origins(table.headings)
    # The mean of the other classes misses by n / (n - 1) times the deviation.
    misses = {"error": (T - H @ T).var(axis=0), "variance": T.var(axis=0) / (1 - 1 / len(T)) ** 2}
    # Large numbers do the most harm, so they come first.
    traits = pd.DataFrame(misses).groupby(origins).sum().sort_values("variance", ascending=False)
    names = traits.index[traits["error"] > 0.95 * traits["variance"] + 1e-12]
    if 0 < len(names) < len(traits) <= 500:
        yield (
            f"Columns that do not help on held-out classes: {listed(names, 12)}. Leave out any "
            f"that only say where a row came from, as with --column '{names[0]}=ignore'."
        )


def better_method_lines(
    data: LabelledFeatures, estimate: Estimate | None, method: str
) -> Iterator[str]:
    """Where the estimate may be chance, name a method whose estimate is clearly above it."""
    if estimate is None or estimate.interval[0] > estimate.chance:
        return
    # DAP can also tell classes apart by their spread.
    for name in sorted({"dap", DEFAULT_METHOD} - {method}):
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            other = tune(make_model(name), data.sample(2000)).estimate
            if other and other.interval[0] > max(other.chance, estimate.mean):
                yield f"On held-out classes --method {name} does better: expect {other.mean:.0f}%."
                return
