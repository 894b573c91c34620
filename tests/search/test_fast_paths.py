"""Every shortcut gives the answers of the plain path."""

from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from time import sleep

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

import zsl
from zsl.methods.networks.hardware import Hardware

SHORT = {"max_steps": (20, 45), "epochs": (2, 5), "max_epochs": (2, 5)}


def test_each_method_searches_and_predicts_as_its_plain_subclass_does(each_method, training):
    X, y, table = training
    X = X + np.random.default_rng(0).normal(size=X.shape)
    plain = type("Plain", (type(each_method),), {})()
    vars(plain).update(vars(each_method))
    assert plain.fast_paths is None
    grids = ParameterGrid(each_method.search_space).param_grid
    grid = list(ParameterGrid([{k: SHORT.get(k, v) for k, v in g.items()} for g in grids]))
    chosen = islice(cycle(grid[:: 1 + len(grid) // 24]), 24)  # enough to share a basis
    space = [{name: [value] for name, value in setting.items()} for setting in chosen]
    fast, slow = (
        zsl.tune(model, X, y, table, space=space, validation_classes=range(6))
        for model in (each_method, plain)
    )
    assert_frame_equal(fast.trials, slow.trials)
    assert_allclose(fast.model.seen_offset, slow.model.seen_offset, rtol=0.02, atol=1e-4)
    for candidates in (table, table[22:]):
        best = fast.model.decision_function(X, candidates).argmax(axis=1)
        assert_array_equal(fast.model.predict(X, candidates), candidates.index[best])


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_threads_choose_what_one_thread_does(training, monkeypatch, n_jobs):
    with threadpool_limits(1):
        alone = zsl.tune(zsl.AOAC(), *training)
    monkeypatch.setattr("zsl.protocol.trials.blas_threads", lambda: 3)
    with parallel_config("threading", n_jobs=n_jobs):
        together = zsl.tune(zsl.AOAC(), *training)
    assert_frame_equal(alone.trials, together.trials)
    assert alone.model.seen_offset == pytest.approx(together.model.seen_offset, abs=1e-4)


def test_threads_take_turns_on_a_gpu():
    inside, counts = [], []

    def train(_):
        hardware = Hardware("cpu")
        hardware.is_gpu = True
        with hardware.exclusive():
            inside.append(hardware)
            sleep(0.01)
            counts.append(len(inside))
            inside.pop()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(train, range(4)))
    assert counts == [1] * 4
