from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import zsl
from zsl.protocol.tuning import _choose


def test_identical_class_means_leave_nothing_to_damp():
    X, y = np.array([[0.0, 1], [1, 0]] * 3), np.repeat([0, 1, 2], 2)
    model = zsl.make_model("kernelmeans").fit(X, y, np.eye(3))
    assert np.isfinite(model.decision_function(X, np.eye(3))).all()


def with_source(data, values, first=False):
    tables = [data.prototypes, pd.DataFrame(values, data.prototypes.index).add_prefix("more:")]
    return replace(data, prototypes=pd.concat(tables[::-1] if first else tables, axis=1))


@pytest.mark.parametrize("first", [False, True])
def test_a_source_of_noise_is_weighed_down(toy, first):
    noisy = with_source(toy, np.random.default_rng(1).normal(size=(28, 6)), first)
    weighed = zsl.evaluate(zsl.make_model(), noisy)
    assert list(weighed.model.source_weights_) == ([0.03, 1] if first else [1, 0.03])
    assert weighed.unseen > zsl.evaluate(zsl.make_model(weigh_sources=False), noisy).unseen + 2


def test_a_weight_scales_the_squared_distance(toy):
    noisy = with_source(toy, np.random.default_rng(1).normal(size=(28, 6)))
    weighed = zsl.evaluate(zsl.make_model(preprocess=None), noisy).model
    scaled = replace(noisy, prototypes=noisy.prototypes * np.sqrt([1] * 8 + [0.03] * 6))
    plain = zsl.evaluate(zsl.make_model(preprocess=None, weigh_sources=False), scaled).model
    expected = plain.decision_function(toy.X, scaled.prototypes)
    assert_allclose(weighed.decision_function(toy.X, noisy.prototypes), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["a copy", "constant"])
def test_a_harmless_source_keeps_its_weight(toy, kind):
    values = toy.prototypes.to_numpy() if kind == "a copy" else np.ones((28, 2))
    model = zsl.evaluate(zsl.make_model(), with_source(toy, values)).model
    assert list(model.source_weights_) == [1, 1]


def test_a_tiny_gamma_loses_no_digits(training):
    X, _, table = training
    models = (zsl.make_model(gamma=gamma).fit(*training) for gamma in (1e-4, 1e-7))
    assert_allclose(*(model.decision_function(X, table) for model in models), atol=2e-3)


@pytest.mark.parametrize(
    ("name", "leads", "expected"),
    [
        ("kernelmeans", [30, -20, 10, -10], 1),
        ("kernelmeans", [4, 1, 3, 2], 2),
        ("aoac", [30, -20, 10, -10], 2),
    ],
)
def test_only_the_default_needs_a_clear_lead_to_change_its_recipe(name, leads, expected):
    settings = [{"preprocess": recipe} for recipe in ("soft", "soft", "standard")]
    accuracies = 50.0 + np.array([[-1] * 4, [0] * 4, leads])
    assert _choose(zsl.make_model(name), settings, accuracies) == expected


def test_the_search_leaves_whitening_where_it_hurts():
    # Images vary most along the directions that descriptions explain, so whitening mutes those.
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(60, 4)), np.repeat(np.arange(60), 20)
    described = (table[y] + 0.4 * rng.normal(size=(len(y), 4))) @ rng.normal(size=(4, 40))
    X = described + 0.4 * rng.normal(size=(60, 40))[y] + 0.05 * rng.normal(size=(len(y), 40))
    data = zsl.Dataset(X, y, table, trainval=y < 45, test_unseen=y >= 45)
    free, soft = (
        zsl.evaluate(zsl.make_model(**given), data, tune=True)
        for given in ({}, {"preprocess": "soft"})
    )
    assert free.params["preprocess"] == "standard"
    assert free.zsl > soft.zsl + 2


def test_seen_blend_moves_a_seen_class_toward_its_prediction(training):
    def means(**settings):
        model = zsl.make_model(noise_weight=0.0, error_weight=0.0, **settings).fit(*training)
        return model.seen_embeddings_[:, :-2]

    start, end = means(), means(seen_blend=1.0)
    assert np.abs(end - start).max() > 0.01
    assert_allclose(means(seen_blend=0.2), start + 0.2 * (end - start), atol=1e-6)
