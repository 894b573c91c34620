"""Comparisons over rounds of class-wise folds, and what a comparison may claim."""

from dataclasses import replace

import numpy as np
import pytest

import zsl
from zsl.comparison import intervals
from zsl.comparison.intervals import Interval
from zsl.comparison.runs import class_splits
from zsl.protocol.splits import class_folds


def test_a_round_tests_each_class_once_and_keeps_copies_together(toy):
    order = np.argsort(toy.y, kind="stable")
    copies = np.empty(len(order), int)
    copies[order] = np.arange(len(order)) // 3
    splits = list(class_splits(replace(toy, copies=copies), 3, validation=False))
    assert sorted(np.concatenate([split.unseen_classes for split in splits])) == list(range(28))
    for split in splits:
        assert len(split.trainval) + len(split.test_seen) + len(split.test_unseen) == len(toy.X)
        assert len(split.test_seen) and not {*copies[split.trainval]} & {*copies[split.test_seen]}
        assert split.X is toy.X


def test_each_split_is_tuned_and_the_gain_is_that_of_the_means(toy):
    result = zsl.compare(["sae", "eszsl"], toy, splits=2, against="eszsl")
    table = result.table.set_index(["method", "split"])
    split = list(class_splits(toy, 1, validation=False))[2]
    expected = zsl.evaluate(zsl.make_model("sae"), split, tune=True, seed=1)
    assert len(table) == 16 and table.loc[("sae", split.split), "harmonic"] == expected.harmonic
    means = table.groupby("method")[["zsl", "harmonic"]].mean()
    assert list(result.paired()["gain"]) == pytest.approx(list(means.diff().iloc[1] * -1))
    assert list(result.summary()["custom"]) == ["ZSL", "S", "U", "H"]
    assert result.summary()["custom", "U"]["SAE"].startswith(f"{table['unseen']['sae'].mean():.1f}")
    assert "over 8 class splits" in repr(result)


def test_validation_splits_read_no_test_row(toy):
    toy.X[np.append(toy.test_seen, toy.test_unseen)] = np.nan
    table = zsl.compare(["sae"], toy, splits=1, tune=False, validation=True).table
    assert len(table) == 4 and table["zsl"].min() > 50


@pytest.mark.parametrize("splits", [0, -1, 1.5, "2"])
def test_splits_must_count_rounds(toy, splits):
    with pytest.raises(ValueError, match="splits must be"):
        zsl.compare(["sae"], toy, splits=splits)


def ridge_accuracies(A, X, folds, penalty):
    """Return the ZSL, seen and unseen accuracies of a ridge regression onto class means."""
    found = np.full((3, len(folds), len(A)), np.nan)
    for row, unseen in enumerate(folds):
        seen = np.delete(np.arange(len(A)), unseen)
        gram = A[seen].T @ A[seen] + penalty * np.eye(A.shape[1])
        means = A @ np.linalg.solve(gram, A[seen].T @ X[seen, 3:].mean(axis=1))
        scores = 2 * X @ means.T - (means**2).sum(axis=1)
        right = scores.argmax(axis=2) == np.arange(len(A))[:, None]
        among_unseen = unseen[scores[unseen][..., unseen].argmax(axis=2)]
        found[0, row, unseen] = (among_unseen == unseen[:, None]).mean(axis=1)
        found[1, row, seen] = right[seen, :3].mean(axis=1)
        found[2, row, unseen] = right[unseen].mean(axis=1)
    return 100 * found


def test_the_pooled_interval_covers_the_gain_on_new_classes():
    """Each draw is a data set from one population. The true gain is the mean over all draws."""
    rng, tests = np.random.default_rng(7), []
    B = rng.normal(size=(20, 16)) / 4
    folds = [fold for seed in range(2) for fold in class_folds(np.arange(32), seed)]
    for _ in range(400):
        A = rng.normal(size=(32, 20))
        X = (A @ B + 0.3 * rng.normal(size=(32, 16)))[:, None] + rng.normal(size=(32, 12, 16))
        ours, theirs = (ridge_accuracies(A, X, folds, penalty) for penalty in (3, 30))
        for sides in (slice(1), slice(1, 3)):
            pair = intervals.pooled(*ours[sides]), intervals.pooled(*theirs[sides])
            tests.append(intervals.interval(intervals.differences(*pair)))
    for mean, low, high in np.reshape(tests, (-1, 2, 3)).transpose(1, 2, 0):
        assert np.mean((low < mean.mean()) & (mean.mean() < high)) >= 0.95
        assert np.mean(high - mean) < 3.5 * mean.std()  # and not by being far too wide


def test_too_few_classes_or_seeds_test_nothing(toy, tmp_path):
    class Seeded(zsl.AOAC):
        random_state: int = 0

    few = replace(toy, test_unseen=np.flatnonzero(toy.y >= 26))
    for methods, data in ((["sae", "conse"], few), (["sae", Seeded()], toy)):
        result = zsl.compare(methods, data, [0], tune=False)
        assert result.paired()[["low", "high", "p"]].isna().all(axis=None)
        assert "Nothing can be tested" in repr(result) and "underline" not in result.to_latex()
        result.save(tmp_path / "plot.png")
    two_seeds = np.random.default_rng(0).normal(size=(2, 50)) + np.array([[2], [5]])
    assert np.isnan(intervals.paired_test([two_seeds], 1)[1:]).all()


def test_a_noisy_method_is_not_level_when_a_better_one_is_behind():
    leads = [(0, 0, 0), (1, -1, 3), (3, 1, 5), (5, -4, 14), (2, np.nan, np.nan)]
    found = intervals.standings({str(lead): Interval(*lead) for lead in leads})
    assert list(found.values()) == ["level", "level", "differ", "undecided", "undecided"]
