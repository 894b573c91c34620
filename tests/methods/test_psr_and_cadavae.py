"""PSR and CADA-VAE against plain torch loops that are written from their objectives."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cosine_similarity

import zsl
from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.methods import cadavae, solvers

STEPS = 10
SMALL = {"hidden_size": 8, "batch_size": 6, "max_steps": STEPS, "learning_rate": 0.01}


def small(name, **settings):
    return zsl.make_model(name, precision="float32", device="cpu", **SMALL, **settings)


def assert_trains_as_plain_adam_does(model, uneven, loss):
    train = prepare(model, LabelledFeatures.of(*uneven[:3]))
    X, A = torch.tensor(train.X), torch.tensor(train.prototypes).float()
    weights = {name: torch.tensor(w, requires_grad=True) for name, w in model.start(train).items()}
    optimiser = torch.optim.Adam(weights.values(), 0.01, weight_decay=model.decay())

    def perceptron(first, second, inputs):
        hidden = torch.relu(inputs @ weights[first] + weights[f"{first}_bias"])
        return hidden @ weights[second] + weights[f"{second}_bias"]

    losses = []
    for step, rows in enumerate(next(model.stream(train, 100))[:STEPS]):
        optimiser.zero_grad()
        value = loss(perceptron, X, train.y, A, rows, step)
        value.backward()
        optimiser.step()
        losses.append(value.item())
    assert_allclose(model.fit(*uneven[:3]).loss_curve_, losses, rtol=1e-4)
    for name, trained in model.weights_.items():
        assert_allclose(trained, weights[name].detach(), atol=1e-3)


def test_psr_trains_on_each_class_and_its_hardest_images(uneven):
    def loss(perceptron, X, y, A, rows, step):
        total = 0
        for r, a in enumerate(A):
            embedded = perceptron("hidden0", "output", a)
            p, e = cosine_similarity(embedded, X), cosine_similarity(a, A)[y]
            rivals = [n for n in rows if y[n] != r]
            dissimilar = [(0.1 - e[k]) * p[k] for k in rivals if e[k] < 0.1]
            similar = [(0.1 - p[j]).relu() + (p[j] - e[j]).relu() for j in rivals if e[j] >= 0.1]
            error = (a - perceptron("decoder_hidden", "decoder_output", embedded)).square().sum()
            shared = max(dissimilar, default=0) + 2 * max(similar, default=0) + 0.5 * error
            total += (1 - p[y == r] + shared).sum()
        return total / len(X)

    model = small("psr", threshold=0.1, lambda1=2.0, lambda2=0.5)
    assert_trains_as_plain_adam_does(model, uneven, loss)


def test_cadavae_trains_with_the_authors_weights_and_warm_up(uneven):
    noise = torch.tensor(cadavae.noise_table(3))

    def loss(perceptron, X, y, A, rows, step):
        def net(name, inputs):
            return perceptron(f"{name}_hidden", f"{name}_output", inputs)

        def gaussian(name, inputs):
            mean, log_variance = net(name, inputs).chunk(2, dim=1)
            return Normal(mean, log_variance.exp().sqrt())

        def errors(image_codes, class_codes):
            images = 2.7 * (net("image_decoder", image_codes) - x).abs().mean(1).sum()
            return images + (net("class_decoder", class_codes) - a).abs().sum()

        x, a, epoch = X[rows[0]], 2 * A[y[rows[0]]], 100 * step / STEPS
        p, q = gaussian("image_encoder", x), gaussian("class_encoder", a)
        from_x, from_a = p.loc + p.scale * noise[rows[1]], q.loc + q.scale * noise[rows[2]]
        prior = (kl_divergence(p, Normal(0, 1)) + kl_divergence(q, Normal(0, 1))).sum()
        distance = torch.hstack([p.loc - q.loc, p.scale - q.scale]).norm(dim=1).sum()
        return (
            errors(from_x, from_a)
            + prior * np.interp(epoch, [0, 93], [0, 0.25])
            + errors(from_a, from_x) * np.interp(epoch, [21, 75], [0, 2.37])
            + distance * np.interp(epoch, [6, 22], [0, 8.13])
        ) / len(x)

    model = small("cadavae", latent_size=3, image_weight=2.7, prototype_scale=2.0)
    assert_trains_as_plain_adam_does(model, uneven, loss)


def test_cadavae_predicts_by_logistic_regression_on_sampled_codes(uneven, monkeypatch):
    monkeypatch.setattr(solvers, "_TOLERANCE", 0)
    monkeypatch.setattr(cadavae, "_CLASSIFIER_STEPS", 300)
    X, y, seen, unseen = uneven
    model = small(
        "cadavae", preprocess=None, latent_size=3, n_samples=6, penalty=0.01, prototype_scale=3.0
    )
    weights = model.fit(X, y, seen).weights_
    noise = np.random.default_rng([0, 2]).standard_normal((6, 3), np.float32)
    sources = [("image", X[y == 4][:6]), *(("class", 3 * a[None]) for a in unseen)]
    gaussians = [cadavae.encode(weights, *source) for source in sources]
    codes = np.vstack([mean + np.exp(log_spread) * noise for mean, log_spread in gaussians])
    square = np.mean(np.sum(codes**2, axis=1))

    def with_constant(rows):
        return np.column_stack([rows, np.full(len(rows), square**0.5)])

    oracle = LogisticRegression(C=1 / (0.01 * square * 24), fit_intercept=False, tol=1e-10)
    oracle.fit(with_constant(codes), np.repeat(range(4), 6))
    expected = oracle.predict_proba(with_constant(cadavae.encode(weights, "image", X)[0]))
    candidates = np.vstack([seen[4], unseen])
    scores = model.decision_function(X, candidates)
    assert_allclose(softmax(scores, axis=1), expected, atol=2e-3)
    assert_array_equal(model.decision_function(X, candidates), scores)


def test_cadavae_refuses_too_many_candidates(uneven):
    model = small("cadavae").fit(*uneven[:3])
    with pytest.raises(ValueError, match="up to 2,000 candidates; got 2,001"):
        model.predict(uneven[0], np.random.default_rng(0).random((2001, 5)))


def test_a_forecast_does_not_make_its_trials_compete(training, monkeypatch):
    model = small("cadavae").fit(*training)
    monkeypatch.setattr(cadavae, "MAX_CELLS", 50 * 28**2)  # the 28 classes, and no more
    assert zsl.forecast(model).traits.sum() == pytest.approx(100)
