"""Each network's loss against a case worked by hand, or written out plainly."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional

import zsl
from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.methods.networks.hardware import Hardware

CPU = Hardware("cpu", "float32")
X, Y, PROTOTYPES = [[1.0, 0.0], [3.0, -1.0], [0.0, 2.0]], [0, 0, 1], np.eye(2)
# Codes: (1, 1), (3, 2), (0, 2). Reconstructions: (2, 1), (5, 2), (2, 2).
# Embedded prototypes: (2, 0), (0, 3). Class means: (2, 1.5), (0, 2).
WEIGHTS = {
    "encoder": [[1, 1], [0, 1]],
    "hidden0": [[1, -1], [-1, 1]],
    "hidden0_bias": [[0, 0]],
    "output": [[1, -5], [-4, 2]],
    "output_bias": [[1, 1]],
    "classifier": [[1, 0], [0, 1]],
    "classifier_bias": [[0, 1]],
}
EVERY_IMAGE = torch.tensor([[[0, 1, 2], [1, 0, 2]]])


def tensors(weights):
    return {
        name: torch.tensor(np.array([value], "f4"), requires_grad=True)
        for name, value in weights.items()
    }


def objective(**settings):
    model = zsl.SADLE(preprocess=None, **settings)
    return model.loss(prepare(model, LabelledFeatures.of(X, Y, PROTOTYPES)), [model], CPU)


@pytest.mark.parametrize(
    ("alpha", "settings", "expected"),
    [
        ("alpha1", {"reconstruct": "self"}, (2 + 13 + 4) / 3),
        ("alpha1", {}, (5 + 20 + 4) / 3),
        ("alpha2", {}, (2 + 5 + 1) / 3),
        ("alpha3", {}, (2.25 + 1) / 2),
        ("alpha3", {"means": "batch"}, (2.25 + 1) / 2),
        ("alpha4", {}, np.log((1 + np.e) * 2 * (1 + np.e**-3)) / 3),
    ],
)
def test_each_sadle_loss_alone(alpha, settings, expected):
    alphas = dict.fromkeys(["alpha1", "alpha2", "alpha3", "alpha4"], 0) | {alpha: 2}
    loss = objective(**alphas, **settings)(tensors(WEIGHTS), EVERY_IMAGE)
    assert loss.item() == pytest.approx(2 * expected)


def test_sadle_adds_its_losses():
    loss = objective(alpha1=3, alpha2=6, alpha3=8, alpha4=0)(tensors(WEIGHTS), EVERY_IMAGE)
    assert loss.item() == pytest.approx(29 + 16 + 13)


def test_alignment_covers_classes_that_the_batch_lacks():
    first_image = torch.zeros((1, 2, 1), dtype=int)
    for means, expected in {"running": (2.25 + 1) / 2, "batch": 2}.items():
        terms = objective(means=means).terms(tensors(WEIGHTS), first_image)
        assert terms["alpha3"].item() == pytest.approx(expected)


def test_alignment_gradient_averages_to_the_full_batch_gradient():
    def average_gradient(means):
        weights = tensors(WEIGHTS)
        for pair in product(range(3), repeat=2):
            terms = objective(means=means).terms(weights, torch.tensor([[pair, pair]]))
            (terms["alpha3"] / 9).backward()
        return weights["encoder"].grad, weights["output"].grad

    exact = tensors(WEIGHTS)
    codes = (torch.tensor(X) @ exact["encoder"][0]).relu()
    embedded = (exact["hidden0"].relu() @ exact["output"] + exact["output_bias"]).relu()
    (torch.stack([codes[:2].mean(0), codes[2]]) - embedded).square().sum().div(2).backward()
    torch.testing.assert_close(
        average_gradient("running"), (exact["encoder"].grad, exact["output"].grad)
    )
    assert average_gradient("detached")[0] is None
    assert not torch.allclose(average_gradient("batch")[0], exact["encoder"].grad, atol=0.05)


def test_running_means_follow_the_encoder():
    loss = objective()
    loss(tensors(WEIGHTS), EVERY_IMAGE)
    doubled = tensors(WEIGHTS | {"encoder": [[2, 2], [0, 2]]})
    loss(doubled, torch.zeros((1, 2, 1), dtype=int))
    assert loss.class_means.running.tolist() == [[[2, 1.75], [0, 2]]]  # half way to (2, 2)
    loss(doubled, EVERY_IMAGE)
    assert loss.class_means.running.tolist() == [[[4, 3], [0, 4]]]


def test_the_class_encoder_pairs_an_image_with_every_classmate():
    model = zsl.SADLE()
    train = prepare(model, LabelledFeatures.of(X, [1, 0, 1], PROTOTYPES))
    pairs = next(model.stream(train, 2)).transpose(0, 2, 1).reshape(-1, 2)
    assert np.unique(pairs, axis=0).tolist() == [[0, 0], [0, 2], [1, 1], [2, 0], [2, 2]]


def test_tanh_fusion_projects_each_source_on_its_own():
    table = pd.DataFrame([[1.0, 2, 3], [-1, 0, 2]], columns=["a:x", "b:x", "a:y"])
    model = zsl.SADLE(fusion="tanh", preprocess=None, latent_size=9, hidden_size=4, max_steps=3)
    weights = model.fit(X, Y, table).weights_
    first = np.tanh(table.values[:, [0, 2]] @ weights["hidden0"] + weights["hidden0_bias"])
    second = np.tanh(table.values[:, [1]] @ weights["hidden1"] + weights["hidden1_bias"])
    expected = np.maximum((3 * first + second) @ weights["output"] + weights["output_bias"], 0)
    np.testing.assert_allclose(model.embed_classes(table), expected, atol=1e-6)


def test_sadle_defaults_are_the_papers():
    model = zsl.SADLE()
    assert (model.latent_size, model.hidden_size, model.batch_size) == (1000, 750, 64)
    assert model.learning_rate == 1e-4


@pytest.mark.parametrize("signed", [True, False])
def test_dem_on_class_means_has_the_gradient_of_the_loss_on_images(signed):
    features = np.array(X) if signed else np.abs(X)
    model = zsl.make_model("dem", preprocess=None)
    loss = model.loss(prepare(model, LabelledFeatures.of(features, Y, PROTOTYPES)), [model], CPU)
    ours, plain = tensors(WEIGHTS), tensors(WEIGHTS)
    loss(ours, None).backward()
    mapped = plain["hidden0"][0, Y].relu() @ plain["output"][0] + plain["output_bias"][0]
    ((mapped if signed else mapped.relu()) - torch.tensor(features)).square().mean().backward()
    for name in ("hidden0", "output", "output_bias"):
        torch.testing.assert_close(ours[name].grad, plain[name].grad)


@pytest.mark.parametrize("signed", [True, False])
def test_class_normalisation_matches_a_plain_version(signed, training):
    features, y, table = training
    features = features if signed else np.abs(features)
    model = zsl.make_model("classnorm", preprocess=None, hidden_size=12, epochs=1, scale=7.0)
    train = prepare(model, LabelledFeatures.of(features, y, table))
    weights = tensors(model.fit(features, y, table).weights_)

    def linear(name, inputs):
        return inputs @ weights[name][0] + weights[f"{name}_bias"][0]

    def standardise(values):  # the first 22 classes are seen
        return (values - values[:22].mean(0)) / (values[:22].var(0) + 1e-5)

    inputs = functional.normalize(torch.tensor(table.values).float()) * 8**0.5
    hidden = standardise(standardise(linear("middle", linear("hidden", inputs).relu())).relu())
    embedded = linear("output", hidden) if signed else linear("output", hidden).relu()
    np.testing.assert_allclose(model.embed_classes(table), embedded.detach(), atol=1e-4)
    cosines = functional.normalize(torch.tensor(train.X)) @ functional.normalize(embedded[:22]).T
    expected = functional.cross_entropy(7 * cosines, torch.tensor(y))
    loss = model.loss(train, [model], CPU)(weights, torch.arange(len(y))[None])
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)


def test_class_normalisation_keeps_the_authors_start_and_schedule(training):
    model = zsl.make_model("classnorm")
    train = prepare(model, LabelledFeatures.of(*training))  # 260 images: 2 steps an epoch
    assert model.start(train)["output"].var() == pytest.approx(1 / (1024 * 20), rel=0.05)
    assert model.n_steps(train) == 100
    assert [model.rate_factor(train, step) for step in (49, 50, 99)] == [1, 0.1, 0.1]
