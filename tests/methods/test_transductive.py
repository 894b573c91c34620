import numpy as np
import pytest
import torch
from sklearn.base import clone

import zsl
from zsl.core.scoring import similarity
from zsl.methods.transductive.continuation import (
    candidate_weights,
    fit_transductive,
    soft_alignment,
    soft_labels,
)
from zsl.protocol.evaluate import score


@pytest.fixture
def model(training):
    settings = {"latent_size": 32, "hidden_size": 32, "max_steps": 150, "learning_rate": 5e-3}
    return zsl.SADLE(**settings, precision="float32", device="cpu").fit(*training)


@pytest.fixture
def batch(toy):
    return toy.X[toy.test_unseen], toy.prototypes.iloc[toy.unseen_classes]


def test_it_finds_clusters_that_the_prototypes_miss(toy, model, training, batch):
    truth = toy.y[toy.test_unseen] - 22
    images = batch[0] + 0.6 * np.random.default_rng(1).normal(size=(6, 20))[truth]

    def accuracy(**options):
        trained = fit_transductive(model, *training, images, batch[1], extra_steps=100, **options)
        return np.mean(trained.decision_function(images, batch[1]).argmax(axis=1) == truth)

    assert accuracy() > accuracy(alignment=0) + 0.03


def test_it_is_labelled_and_changes_no_model(toy, model, training, batch, tmp_path):
    before = model.decision_function(*batch)
    trained = fit_transductive(model, *training, *batch, extra_steps=3)
    np.testing.assert_array_equal(model.decision_function(*batch), before)
    assert not score(model, toy).provenance["transductive"]
    zsl.save(trained, tmp_path / "model")
    assert "transductive" in repr(score(zsl.load(tmp_path / "model"), toy))
    assert not score(trained.fit(*training), toy).provenance["transductive"]


def test_each_new_term_reads_the_unlabelled_images(model, training, batch):
    def moves(**weights):
        first, second = (
            fit_transductive(model, *training, X, batch[1], extra_steps=2, **weights).loss_curve_
            for X in (batch[0], 2 * batch[0])
        )
        return not np.array_equal(first, second)

    assert moves(alignment=0)
    assert moves(reconstruction=0)
    assert not moves(alignment=0, reconstruction=0)


def test_soft_alignment_by_hand():
    codes, embedded = torch.tensor([[[0.0], [4.0]]]), torch.tensor([[[1.0], [3.0], [9.0]]])
    shares = torch.tensor([[[0.75, 0.25, 0], [0, 1, 0]]])
    loss = soft_alignment(codes, embedded.requires_grad_(), shares)
    assert loss.item() == pytest.approx((0.75 * 1 + 0.25 * 9 + 1) / 2)
    loss.backward()  # soft means 0 and 3.2, with shares 3/8 and 5/8; the absent class stays put
    assert embedded.grad.flatten().tolist() == pytest.approx([0.75 * 1, 1.25 * -0.2, 0])


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "dot"])
def test_soft_labels_follow_the_models_scores(metric):
    codes, embedded = np.random.default_rng(0).random((2, 4, 3), np.float32)
    offsets = np.array([0.1, 0, 0, 0], np.float32)
    scores = similarity(codes, embedded, metric)
    expected = np.exp((scores - offsets) / (0.5 * scores.std(axis=1, ddof=1).mean()))
    found = soft_labels(*map(torch.tensor, (codes, embedded)), metric, 0.5, torch.tensor(offsets))
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


def test_only_candidates_that_seem_present_are_pulled():
    assert candidate_weights(np.eye(4)[np.arange(40) % 4]) == pytest.approx(1)
    weights = candidate_weights(np.eye(8)[np.repeat([0, 1, 2], [50, 50, 4])])
    assert weights[0] == weights[1] > 1000 * weights[2] and not weights[3:].any()


@pytest.mark.parametrize("present", [[0], [1, 2], [0, 3, 5]])
def test_absent_candidates_take_no_more_images(toy, model, training, batch, present):
    truth = toy.y[toy.test_unseen] - 22
    images, truth = batch[0][np.isin(truth, present)], truth[np.isin(truth, present)]
    trained = fit_transductive(model, *training, images, batch[1], extra_steps=60)
    before, after = (m.decision_function(images, batch[1]).argmax(1) for m in (model, trained))
    assert np.sum(after == truth) >= np.sum(before == truth) - 1


def test_bad_input_is_named(model, training, batch):
    X, y, table = training
    faults = {
        "needs a SADLE": (zsl.AOAC().fit(*training), *training, *batch),
        "not fitted": (clone(model), *training, *batch),
        "was fitted on$": (model, X[:-50], y[:-50], table, *batch),
        "has 19 columns": (model, *training, batch[0][:, 1:], batch[1]),
        "at least 2 candidates": (model, *training, batch[0], batch[1][:1]),
    }
    for message, arguments in faults.items():
        with pytest.raises(ValueError, match=message):
            fit_transductive(*arguments)
    with pytest.raises(ValueError, match="temperature must be"):
        fit_transductive(model, *training, *batch, temperature=0)
