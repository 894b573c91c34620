"""Copies and bursts of a picture stay on one side of every split."""

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.core.labelled import LabelledFeatures
from zsl.protocol.folds import deal_classes, make_folds
from zsl.protocol.splits import find_copies


def bursts(n_frames, jitter, n_pictures=15, width=60):
    """Return shuffled features, their labels, the picture that each row shows, and prototypes."""
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(12, 4)), np.repeat(range(12), n_pictures)
    X = 0.3 * (table @ rng.normal(size=(4, width)))[y] + rng.normal(size=(len(y), width))
    pictures = rng.permutation(np.repeat(range(len(y)), n_frames))
    frames = X[pictures] + jitter * rng.normal(size=(len(pictures), width))
    return frames, y[pictures], pictures, table


@pytest.mark.parametrize(("n_frames", "jitter"), [(2, 0), (5, 0.3)])
def test_no_picture_is_on_both_sides(n_frames, jitter):
    X, y, pictures, table = bursts(n_frames, jitter)
    names = np.array([*"abcdefghijkl"])
    features = pd.DataFrame(X).add_prefix("f").assign(label=names[y])
    data = zsl.load_tables(features, pd.DataFrame(table, names).add_prefix("t"))
    sides = [(part.trainval, part.test_seen) for part in (data, data.validation())]
    sides += zsl.ZeroShotSplit().split(X, y)
    for training in data.training(), LabelledFeatures.of(X, y, table):
        folds = make_folds(training, deal_classes(training, 0), 0)[1]
        sides += [(fold.fitted.rows, fold.seen) for fold in folds]
    for fitted, tested in sides:
        assert len(tested) and not set(pictures[fitted]) & set(pictures[tested])


@pytest.mark.parametrize(("n_frames", "n_pictures"), [(1, 40), (3, 500)])
def test_the_groups_are_the_pictures(n_frames, n_pictures):
    X, y, pictures, _ = bursts(n_frames, 0.1, n_pictures)
    groups = find_copies(X, y, np.arange(len(y)))
    whole = pd.Series(groups).groupby(pictures).nunique() == 1
    assert whole.mean() > 0.99 and len(set(groups)) > 0.98 * len(whole)
