"""Arrays are taken literally, and go straight down."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zsl
from zsl.app.files.features import Features


@pytest.mark.parametrize("value", [888, -999, 9999, -32768, 1e20])
def test_no_value_of_a_prototype_is_replaced(training, value):
    X, y, table = training
    prototypes = 12 + 78 * table.to_numpy()
    prototypes[[3, 25], 2] = value
    model = zsl.AOAC().fit(X, y, prototypes)
    assert_array_equal(model.fitted_classes_.values, prototypes)
    assert_allclose(model.embed_classes(prototypes), model.embed_classes())
    assert_array_equal(zsl.Dataset(X, y, prototypes, y < 9, y >= 9).prototypes, prototypes)


@pytest.mark.parametrize("wrap", [np.asarray, lambda table: pd.DataFrame(table).add_prefix("a")])
def test_every_column_of_an_array_of_features_is_used(training, wrap):
    X, y, table = training
    X = np.column_stack([X, 100 + np.random.default_rng(0).permutation(len(X))])
    X[0, 0] = -999
    model = zsl.AOAC(preprocess="standard").fit(X, y, wrap(table.to_numpy()))
    assert_allclose(model.feature_map_.mean, X.mean(axis=0))


def test_fitting_and_scoring_arrays_imports_nothing_above_the_methods():
    script = """
import sys, numpy as np, zsl
X, y, prototypes = np.eye(6), np.arange(6), np.tri(8, 6) + np.eye(8, 6, -2)
model = zsl.AOAC().fit(X, y, prototypes)
model.score(X, y), model.predict(X, prototypes[5:]), model.decision_function(X[0])
print(*{name.split(".")[1] for name in sys.modules if name.startswith("zsl.")})
zsl.evaluate(model, zsl.Dataset(X, y, prototypes, y < 4, y >= 4), tune=True)
print("zsl.app" in sys.modules)
"""
    layers, used_app = subprocess.check_output(
        [sys.executable, "-c", script], text=True
    ).splitlines()
    assert (set(layers.split()), used_app) == ({"core", "methods", "settings"}, "False")


def test_copies_and_rows_of_features_keep_their_encoder(training):
    X, y, table = training
    features = Features(Path("f"), X, labels=[*table.index[y]], encoder="some[20]@aa")
    for part in features.copy(), features[::2], features[y > 3].copy(), features[y > 3, :]:
        assert zsl.AOAC().fit(part, table).reader_.encoder == "some[20]@aa"
    assert_array_equal(features[:, :3], X[:, :3])
