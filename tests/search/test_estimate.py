"""The accuracy to expect on new classes."""

from dataclasses import replace
from math import comb

import numpy as np
import pytest

import zsl
import zsl.search
from zsl.app.confidence.estimate import chance_of_winning, from_classes


def problem(n_known, n_new, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    table, y = rng.normal(size=(n_known + n_new, 5)), np.repeat(range(n_known + n_new), 12)
    X = table[y] @ rng.normal(size=(5, 10)) + 2 * noise * rng.normal(size=(len(y), 10))
    known = y < n_known
    return (X[known], y[known], table), (X[~known], y[~known] - n_known, table[n_known:])


def test_the_chance_of_winning_counts_the_draws():
    expected = [comb(9 - ahead, 4) / comb(9, 4) for ahead in range(10)]
    assert chance_of_winning(np.arange(10), 9, 4) == pytest.approx(expected)


def test_the_estimate_is_for_the_new_classes_of_the_table():
    (X, y, table), test = problem(20, 60, 0)
    model, _, many = zsl.tune(zsl.make_model(), X, y, table)
    mean, _, n_candidates = zsl.tune(zsl.make_model(), X, y, table[:23]).estimate
    assert (n_candidates, many.n_candidates) == (3, 60)
    assert many.mean == pytest.approx(100 * model.score(*test), abs=10) and mean > many.mean + 25


@pytest.mark.parametrize("accuracy", [0.0, 1.0])
@pytest.mark.parametrize("n_classes", [2, 6, 5000])
def test_a_uniform_record_is_never_certain(accuracy, n_classes):
    estimate = from_classes(np.full(n_classes, accuracy), 4)
    low, high = estimate.interval
    assert 0 < estimate.mean < 100 and estimate.spread > 0 and 0 <= low < high <= 100
    assert n_classes > 6 or high - low > 25


def test_the_interval_covers_and_says_something():
    covered, widths = [], []
    for seed in range(24):
        training, test = problem((6, 12, 30)[seed % 3], (3, 12)[seed % 2], seed)
        model, _, estimate = zsl.tune(zsl.make_model(), *training, space={})
        low, high = estimate.interval
        covered.append(low <= 100 * model.score(*test) <= high)
        widths.append(high - low)
    assert np.mean(covered) > 0.85 and np.mean(widths) < 60


def test_noise_is_not_said_to_beat_chance():
    estimate = zsl.tune(zsl.make_model(), *problem(20, 8, 0, noise=1e4)[0]).estimate
    assert estimate.interval[0] <= estimate.chance == 12.5


@pytest.mark.parametrize("kind", ["relatives", "look-alikes"])
def test_the_estimate_follows_where_the_new_classes_lie(kind, monkeypatch):
    rng, y, errors = np.random.default_rng(0), np.repeat(range(23), 10), []
    for _ in range(6):
        table, steps = rng.normal(size=(23, 30)), 0.4 * rng.normal(size=(8, 30))
        table[15:] = steps + (table[:8] if kind == "relatives" else table[15])
        X = table[y] @ rng.normal(size=(30, 40)) + 7 * rng.normal(size=(230, 40))
        tuning = zsl.tune(zsl.make_model(), X[:150], y[:150], table, space={})
        with monkeypatch.context() as patch:
            patch.setattr("zsl.app.confidence.estimate._EASE_GAIN", 0)
            blind = replace(tuning).estimate
        truth = 100 * tuning.model.score(X[150:], y[150:] - 15, table[15:])
        errors.append([tuning.estimate.mean - truth, blind.mean - truth])
    ours, blind = np.abs(errors).mean(axis=0)
    assert ours < blind / 2


def test_a_tuning_unpacks_and_is_indexed():
    tuning = zsl.tune(zsl.make_model(), *problem(8, 3, 0)[0], space={})
    model, _, estimate = tuning
    assert tuning[0] is model and tuning[-1] is estimate is tuning.estimate
    assert isinstance(estimate, zsl.search.Estimate)
