import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsl.core.metrics import harmonic_mean, per_class_accuracy, per_image_accuracy
from zsl.protocol.margins import Margins


def test_classes_and_images_weigh_differently():
    y, predicted = np.array([4, 4, 4, 9]), np.array([4, 4, 4, 4])
    assert (per_class_accuracy(y, predicted), per_image_accuracy(y, predicted)) == (50, 75)


def test_harmonic_mean():
    assert (harmonic_mean(60, 30), harmonic_mean(0, 0)) == (40, 0)


@given(st.integers(0, 1000))
def test_curve_equals_rescoring_at_each_offset(seed):
    rng = np.random.default_rng(seed)
    y, seen = np.append(np.arange(5), rng.integers(5, size=25)), np.arange(5) % 2 == 0
    scores = rng.integers(6, size=(30, 5)).astype(float)  # with ties
    contest = Margins.of(scores, y, seen)
    for offset, *found in zip(*contest.curve(), strict=True):
        predicted = (scores - offset * seen).argmax(axis=1)
        expected = [per_class_accuracy(y[side], predicted[side]) for side in (seen[y], ~seen[y])]
        assert found == pytest.approx(expected)
        assert contest.accuracies(offset)[:2] == pytest.approx(expected)


def test_a_biased_but_separable_model_is_calibrated_to_perfection():
    contest = Margins.of(np.array([[5.0, 0], [5, 4]]), np.array([0, 1]), np.array([True, False]))
    assert contest.accuracies(0) == (100, 0, 0)
    assert contest.accuracies(contest.best_offset()) == (100, 100, 100)
    assert contest.area() == 100


def test_a_tie_between_the_sides_earns_half_the_area():
    contest = Margins.of(np.ones((2, 2)), np.array([0, 1]), np.array([True, False]))
    assert contest.area() == 50


def test_the_chosen_offset_is_within_two_per_cent_of_the_best():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [100, 900])  # uneven, so that the middle of all margins is far off
    scores = np.column_stack([rng.normal(3 - 2 * y), np.zeros(len(y))])
    contest = Margins.of(scores, y, np.array([True, False]))
    best = harmonic_mean(*contest.curve()[1:]).max()
    assert contest.accuracies(contest.best_offset())[2] > 0.975 * best
