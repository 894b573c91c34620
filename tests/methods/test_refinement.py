from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import zsl
from zsl.core.linalg import unit_rows
from zsl.core.metrics import per_class_accuracy
from zsl.methods import copies
from zsl.methods.transductive.refinement import anchor_weight, concentration, cosines_to_centres


@pytest.fixture(params=["kernelmeans", "aoac", "eszsl"])
def shifted(request):
    """Return a model and a batch whose clusters are tight but not where the attributes say."""
    rng = np.random.default_rng(0)
    attributes, y = rng.normal(size=(90, 12)), np.repeat(np.arange(90), 30)
    means = attributes @ rng.normal(size=(12, 60)) + 4 * rng.normal(size=(90, 60))
    X = means[y] + 7 * rng.normal(size=(len(y), 60))
    model = zsl.make_model(request.param).fit(X[y < 70], y[y < 70], attributes)
    return model, X[y >= 70], y[y >= 70] - 70, attributes[70:]


def accuracies(model, X, y, candidates):
    scores = model.decision_function(X, candidates), zsl.refine(model, X, candidates)
    return [np.mean(s.argmax(axis=1) == y) for s in scores]


def test_removes_errors_and_changes_no_model(shifted):
    model, X, _, candidates = shifted
    scores = model.decision_function(X, candidates)
    before, after = accuracies(*shifted)
    assert 1 - after < 0.75 * (1 - before)
    assert_array_equal(model.decision_function(X, candidates), scores)


@pytest.mark.parametrize("batch", ["skewed", "absent", "tiny"])
def test_lopsided_batches_lose_nothing_much(shifted, batch):
    model, X, y, candidates = shifted
    place = np.arange(len(y))
    keep = {"skewed": place % 30 < 30 / (1 + y), "absent": y < 4, "tiny": place % 25 == 0}[batch]
    before, after = accuracies(model, X[keep], y[keep], candidates)
    assert after >= before - 0.02


def test_rare_classes_keep_their_images_beside_common_relatives():
    rng, y = np.random.default_rng(0), np.repeat(np.arange(200), 20)
    family = np.arange(200) // 4
    attributes = rng.normal(size=(50, 12))[family] + 0.5 * rng.normal(size=(200, 12))
    # Relatives look alike in ways that their attributes do not record.
    errors = 2 * (rng.normal(size=(50, 60))[family] + rng.normal(size=(200, 60)))
    X = (attributes @ rng.normal(size=(12, 60)) + errors)[y] + 4 * rng.normal(size=(len(y), 60))
    model = zsl.make_model().fit(X[y < 160], y[y < 160], attributes)
    changes = []
    for _ in range(20):
        sizes = np.ceil(20 / rng.permutation(np.arange(1, 41)))
        keep = (y >= 160) & (np.arange(len(y)) % 20 < sizes[y % 40])
        batch, truth = (X[keep], attributes[160:]), y[keep] - 160
        before, after = model.predict(*batch), zsl.refine(model, *batch).argmax(axis=1)
        changes.append(per_class_accuracy(truth, after) - per_class_accuracy(truth, before))
    assert np.mean(changes) > -0.5


def test_one_image_gets_the_inductive_scores(shifted):
    model, X, _, candidates = shifted
    expected = model.decision_function(X[:1], candidates)
    assert_allclose(zsl.refine(model, X[:1], candidates), expected, atol=1e-3 * expected.std())


def test_an_image_is_left_out_of_its_own_centres():
    rng = np.random.default_rng(0)
    images, anchors = unit_rows(rng.normal(size=(6, 4))), rng.normal(size=(3, 4))
    shares = rng.dirichlet(np.ones(3), 6)
    expected = unit_rows(anchors + shares[1:].T @ images[1:]) @ images[0]
    assert_allclose(cosines_to_centres(images, anchors, shares)[0], expected)


def test_a_huge_batch_is_refused_at_once(training):
    huge = np.broadcast_to(training[0][0], (10**8, 20))
    with pytest.raises(ValueError, match="takes up to"):
        zsl.refine(zsl.AOAC().fit(*training), huge, training[2])


def test_the_anchor_weight_follows_what_pairs_of_images_share():
    rng = np.random.default_rng(0)
    images, classes = (unit_rows(rng.normal(1, size=(n, 4))) for n in (12, 3))
    shares, cosines = rng.dirichlet(np.ones(3), 12), images @ classes.T
    pairs = list(permutations(range(12), 2))
    excess = sum(
        (shares[i] * shares[j]) @ (images[i] @ images[j] - cosines[i] * cosines[j])
        for i, j in pairs
    )
    shared = excess / (50 + sum(shares[i] @ shares[j] for i, j in pairs))
    expected = np.average(cosines, weights=shares) * (1 - shared) / shared
    assert anchor_weight(images, cosines, shares) == pytest.approx(expected)


def test_a_round_among_seen_and_unseen_classes_equals_a_literal_one(training, toy, monkeypatch):
    monkeypatch.setattr(copies, "_MARGINS", (1, 1))
    monkeypatch.setattr("zsl.methods.transductive.refinement._MAX_OVERTURNED", 1)
    model, table = zsl.AOAC(seen_offset=0.1).fit(*training), toy.prototypes
    X = toy.X[toy.y % 3 == 0][:60]
    images, classes = unit_rows(model.transform(X)), unit_rows(model.embed_classes(table))
    cosines, seen = images @ classes.T, np.arange(28) < 22
    softness = 0.2 * cosines.std(axis=1).mean()
    shares = softmax((cosines - 0.1 * seen) / softness, axis=1)
    anchor = anchor_weight(images, cosines[:, ~seen], shares[:, ~seen])
    absent, classmates = concentration(shares)
    anchor = max(0.7 * anchor, 14 * absent)
    anchors = anchor * np.where(seen, 10, 1)[:, None] * classes
    gains = cosines_to_centres(images, anchors, shares) - cosines
    gains -= 0.4 * (1 - absent**2) * np.sum(shares * gains, axis=0) / (shares.sum(axis=0) + 1e-3)
    assert absent > 0.2
    for row, scores in enumerate(zsl.refine(model, X, table, n_rounds=1)):
        votes = np.delete(shares, row, axis=0).sum(axis=0)
        expected = cosines[row] + classmates / (classmates + 2) * gains[row] / 2
        expected += 0.15 * absent**2 * softness * np.log1p(votes)
        expected -= 0.1 * np.where(seen, 1, votes / (votes + anchor) / 2)
        assert_allclose(scores, expected, atol=1e-4)


def test_concentration_counts_absent_candidates():
    assert concentration(np.eye(20)[np.arange(1000) % 5]) == pytest.approx((0.75, 199), abs=0.01)
    assert concentration(np.eye(20)[np.arange(40) % 20])[0] == 0


@pytest.mark.parametrize("noise", [0.1, 2, 5])
@pytest.mark.parametrize("largest", [10, 150])
def test_bursts_lose_nothing_much(shifted, noise, largest):
    model, X, y, candidates = shifted
    rng, pictures = np.random.default_rng(0), np.flatnonzero((y < 6) & (np.arange(len(y)) % 3 == 0))
    rows = np.repeat(pictures, np.where(pictures % 20, 10, largest))
    bursts = X[rows] + noise * rng.normal(size=X[rows].shape)
    before, after = accuracies(model, bursts, y[rows], candidates)
    assert after >= before - 0.02


def test_copies_change_no_score(shifted):
    model, X, _, candidates = shifted
    expected = np.tile(zsl.refine(model, X[::2], candidates), (3, 1))
    found = zsl.refine(model, np.tile(X[::2], (3, 1)), candidates)
    assert_allclose(found, expected, atol=1e-3 * expected.std())


def test_bursts_are_found_whole_across_blocks(monkeypatch):
    monkeypatch.setattr(copies, "_BLOCK", 64)
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.repeat(np.arange(43), [500, 70, 70, *[1, 3, 8, 12] * 10]))
    images = unit_rows(rng.normal(size=(43, 100))[truth] + 0.1 * rng.normal(size=(len(truth), 100)))
    groups = copies.copy_groups(images, images[:, :5], 0.8)
    assert len(set(zip(truth, groups, strict=True))) == len(set(groups)) == 43


def test_the_surest_answers_stand(shifted):
    model, X, _, candidates = shifted
    plain = model.decision_function(X, candidates)
    margins = np.diff(np.sort(plain)[:, -2:]).ravel()
    wild = zsl.refine(model, X, candidates, strength=1000, temperature=5)
    changed = wild.argmax(axis=1) != plain.argmax(axis=1)
    assert changed[margins >= np.quantile(margins, 0.75)].mean() <= 0.08


def test_one_candidate_and_a_model_with_no_embeddings(training):
    X, _, table = training
    model = zsl.AOAC().fit(*training)
    assert_array_equal(zsl.refine(model, X, table[:1]), model.decision_function(X, table[:1]))
    with pytest.raises(ValueError, match="object has none"):
        zsl.refine(object(), X, table)


@pytest.mark.parametrize("method", ["dap", "amp"])
def test_methods_that_it_would_harm_keep_their_scores(method, training):
    model, (X, _, table) = zsl.make_model(method).fit(*training), training
    with pytest.warns(UserWarning, match="scores are unchanged"):
        assert_array_equal(zsl.refine(model, X, table), model.decision_function(X, table))
