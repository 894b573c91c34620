from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import zsl
from book.experiments import claims
from book.experiments.intervals import Interval, interval, paired, pooled_over
from book.experiments.lab import Lab, measured
from book.experiments.recipe_search import held_out_trials, shortfalls
from book.experiments.results import REPEATED, as_table, pack, per_class, select
from book.experiments.ridge import Ridge
from book.experiments.studies import all_experiments
from book.experiments.studies.aoac_explanations import attraction, corrupted
from book.experiments.studies.aoac_tables import first_images
from book.experiments.studies.sadle_tables import within_share
from book.experiments.tiny import Tiny
from book.experiments.verdicts import (
    DEPENDS,
    HOLDS,
    REVERSED,
    SAME,
    UNDECIDED,
    Claim,
    judge,
    verdict,
)
from zsl.comparison.intervals import pooled

A_BEATS_B = Claim("a wins", {"method": "a"}, [{"method": "b"}])


def runs(values, kind="recorded", **columns):
    """One row for each seed, from values (n_seeds, n_classes)."""
    rows = [
        {"metric": "zsl", "dataset": "CUB", "seed": seed, "value": row.mean(), "classes": pack(row)}
        | columns
        for seed, row in enumerate(np.atleast_2d(values))
    ]
    return as_table(rows, kind)


def test_one_seed_gives_the_paired_t_interval():
    first, second = np.random.default_rng(0).integers(0, 100, (2, 12))
    expected = ttest_rel(first, second).confidence_interval()
    assert paired(runs(first), runs(second))[1:] == pytest.approx(tuple(expected))


def test_seeds_that_disagree_widen_the_interval():
    base = np.arange(10.0)
    assert paired(runs(base + np.array([[2], [2], [2]])), runs(base)) == (2, 2, 2)
    gain = paired(runs(base + np.array([[1], [2], [3]])), runs(base))
    assert gain.high == pytest.approx(2 + 4.3027 / np.sqrt(3), abs=1e-3)


def test_intervals_of_h_cover_the_truth():
    rng, truth, covered = np.random.default_rng(0), 2 * 70 * 30 / 100, []
    for _ in range(100):
        seen, unseen = rng.normal(70, 15, 40), rng.normal(30, 15, 10)
        rows = pd.concat([runs(seen, metric="seen"), runs(unseen, metric="unseen")])
        mean, low, high = interval(rows, "harmonic")
        assert mean == pytest.approx(2 / (1 / seen.mean() + 1 / unseen.mean()), abs=0.01)
        covered.append(low < truth < high)
    assert 0.89 <= np.mean(covered) < 1


def test_unlike_runs_are_not_paired():
    with pytest.raises(ValueError, match="same classes"):
        paired(runs(np.ones(3)), runs(np.ones(4)))
    with pytest.raises(ValueError, match="each seed"):
        interval(pd.concat([runs(np.ones(3))] * 2))


@pytest.mark.parametrize(
    ("overall", "parts", "expected"),
    [
        ((0.1, 3), [(0.1, 3), (-9, 9)], HOLDS),
        ((-3, -0.1), [(-9, 9)], REVERSED),
        ((0.1, 0.9), [(0.1, 0.9), (0.5, 4)], SAME),
        ((-0.5, 1.1), [(0.1, 3), (-9, 9)], UNDECIDED),
        ((-1, 1), [(0.1, 3), (-9, -0.1)], DEPENDS),
        ((2, 4), [(-9, 9), (-3, -0.1)], DEPENDS),
        ((0.5, 3), [(-0.1, 0.1), (1, 9)], DEPENDS),
    ],
)
def test_the_verdict_rule(overall, parts, expected):
    overall, *parts = (Interval(np.mean(ends), *ends) for ends in (overall, *parts))
    assert verdict(overall, parts) == expected


@pytest.mark.parametrize(
    ("gains", "options", "expected"),
    [
        ([5], {}, HOLDS),
        ([0.2], {}, SAME),
        ([-5], {}, REVERSED),
        ([-5], {"lower": True}, HOLDS),
        ([5, 0.2], {}, SAME),
        ([5, 0.2, -5], {}, REVERSED),
        ([0.1, -0.2], {"unchanged": True}, HOLDS),
        ([0.1, -1], {"unchanged": True}, UNDECIDED),
        ([0.1, 5], {"unchanged": True}, REVERSED),
    ],
)
def test_the_least_favourable_rival_decides(gains, options, expected):
    ours, noise = np.arange(20.0) * 4, np.tile([1.0, -1.0], 10)
    rivals = [runs(ours - gain + noise, method=str(gain)) for gain in gains]
    claim = Claim("", {"method": "ours"}, [{"method": str(gain)} for gain in gains], **options)
    found = judge(claim, pd.concat([runs(ours, method="ours"), *rivals]))
    assert found.verdict == expected
    assert abs(found.overall.mean) == pytest.approx(abs(gains[-1]))


def test_the_same_birds_count_once_and_benchmarks_count_by_their_classes():
    gain = np.random.default_rng(0).integers(-5, 9, 30)

    def both(gain, **where):
        return pd.concat([runs(gain, method="a", **where), runs(0 * gain, method="b", **where)])

    once = judge(A_BEATS_B, both(gain))
    thrice = [both(gain), both(gain, features="other"), both(gain, dataset="CUB2010")]
    assert judge(A_BEATS_B, pd.concat(thrice)).overall == pytest.approx(once.overall)
    found = judge(A_BEATS_B, pd.concat([*thrice, both(np.full(10, 9), dataset="UCM")]))
    assert list(found.by_benchmark) == ["CUB", "UCM"]
    assert found.overall.mean == pytest.approx((30 * gain.mean() + 10 * 9) / 40)
    assert judge(A_BEATS_B, runs(gain, method="a")) is None


def simulated_round(rng):
    """Return each benchmark's gains (n_splits, n_classes), about a true gain of 2."""
    found = {}
    for dataset, n_classes in ("CUB", 60), ("UCM", 20):
        tested = rng.permutation(n_classes) % 4 == np.arange(4)[:, None]
        gains = 2 + rng.normal(0, 8, n_classes) + rng.normal(0, 2, (4, 1))
        found[dataset] = np.where(tested, gains, np.nan)
    return found


def test_the_pooled_interval_covers_the_truth_and_is_the_one_that_judges():
    rng = np.random.default_rng(0)
    rounds = [simulated_round(rng) for _ in range(1000)]
    found = [pooled_over([pooled(gains) for gains in one.values()]) for one in rounds]
    _, low, high = np.transpose(found)
    assert np.mean((low < 2) & (high > 2)) >= 0.95 and np.mean(high - low) < 7
    rows = [
        runs(factor * gains, method=method, dataset=dataset, split=REPEATED)
        for dataset, gains in rounds[0].items()
        for method, factor in (("a", 1), ("b", 0))
    ]
    assert judge(A_BEATS_B, pd.concat(rows)).overall == pytest.approx(found[0], abs=0.01)


def test_a_round_of_class_splits_tests_each_class_once_at_its_own_place():
    labs = [Lab(split=REPEATED, seed=number) for number in range(4)]
    results = [lab.run("sae") for lab in labs]
    rows = pd.concat(lab.rows("", [measured(r)]) for lab, r in zip(labs, results, strict=True))
    values = per_class(select(rows, metric="zsl"))
    assert (np.isfinite(values).sum(axis=0) == 1).all()
    expected = pd.concat([result.per_class["zsl"].dropna() for result in results])
    names = labs[0].data().prototypes.index
    np.testing.assert_allclose(np.nansum(values, axis=0), expected[names], atol=0.01)


def test_a_recipe_is_chosen_for_the_claimed_measure():
    recipes = [
        pd.DataFrame({"settings": ["a", "b"], "zsl": [50, 60], "plain_harmonic": 20}),
        pd.DataFrame({"settings": ["c", "d"], "zsl": [55, 40], "plain_harmonic": 30}),
    ]
    for measure, chosen in ("zsl", "b"), ("plain_harmonic", "c"):
        assert Lab().choose("sae", shortfalls(recipes, measure), None) == chosen


def test_a_recipes_held_out_scores_are_those_of_validation_and_read_no_test_row():
    data, model = Lab().data(), zsl.make_model("sae", preprocess="standard")
    spoilt = data.X.copy()
    spoilt[np.append(data.test_seen, data.test_unseen)] = 0
    [trial] = held_out_trials(model, replace(data, X=spoilt), {"lambda1": [1.0]}, 0).itertuples()
    direct = zsl.evaluate(model.set_params(lambda1=1.0), data, validation=True)
    assert trial.zsl == pytest.approx(direct.zsl)
    assert trial.plain_harmonic == pytest.approx(direct.uncalibrated[2], abs=1)


def test_skipping_a_searchs_further_folds_changes_no_result():
    lab = Tiny()
    ours, direct = lab.tuned("sync"), zsl.evaluate(zsl.make_model("sync"), lab.data(), tune=True)
    assert (ours.params, ours.harmonic) == (direct.params, direct.harmonic)
    assert ours.provenance["fingerprint"] == direct.provenance["fingerprint"]


def test_speed_is_judged_as_a_ratio():
    rows = [
        {"method": method, "metric": "test", "seed": seed, "value": seconds * (1 + seed)}
        for method, seconds in (("a", 0.001), ("b", 0.004))
        for seed in range(3)
    ]
    claim = replace(A_BEATS_B, metric="test", lower=True, unit="times")
    found = judge(claim, as_table(rows, "recorded"))
    assert (found.overall.mean, found.verdict) == (pytest.approx(100 * np.log(4)), HOLDS)


def test_every_claim_reads_an_experiment_on_one_split():
    known = all_experiments()
    for claim in (*claims.AOAC, *claims.SADLE):
        for side in (claim.ours, *claim.rivals):
            splits = known[side["experiment"]].splits
            assert side["split"] in splits if "split" in side else len(splits) == 1


def test_a_large_class_is_no_hub():
    truth = np.array([0, 0, 0, 0, 1, 2])
    assert attraction(truth, truth).tolist() == [100, 100, 100]
    assert attraction(truth, np.array([0, 0, 1, 1, 1, 1])).tolist() == [50, 250, 0]


def test_within_class_variance_is_a_share_of_the_total():
    data = zsl.Dataset([[9.0], [0], [2], [4], [6]], [2, 0, 0, 1, 1], np.eye(3), [0], [1, 2, 3, 4])
    result = SimpleNamespace(model=SimpleNamespace(transform=lambda X: 7 * X))
    assert within_share(result, data) == pytest.approx([20, 20])


def test_altered_training_sets_leave_the_test_alone():
    data = zsl.load_dataset("glyphs")
    changed = (corrupted(data, 1.0, 0).prototypes != data.prototypes).any(axis=1)
    assert np.flatnonzero(changed).tolist() == data.seen_classes.tolist()
    few = first_images(data, 2)
    firsts = [np.sort(data.trainval[data.y[data.trainval] == c])[:2] for c in data.seen_classes]
    assert set(few.trainval) == set(np.concatenate(firsts))
    assert np.array_equal(few.test_unseen, data.test_unseen)


@pytest.mark.parametrize("space", ["attributes", "features"])
def test_ridge_solves_its_normal_equations(space):
    rng = np.random.default_rng(0)
    X, y, prototypes = rng.normal(size=(30, 6)), np.arange(30) % 7, rng.normal(size=(7, 4))
    model = Ridge(penalty=2.0, match_in=space, preprocess=None).fit(X, y, prototypes)
    inputs, targets = (X, prototypes[y]) if space == "attributes" else (prototypes[y], X)
    weights = np.linalg.solve(inputs.T @ inputs + 2 * np.eye(inputs.shape[1]), inputs.T @ targets)
    np.testing.assert_allclose(model.projection_, weights.T if inputs is X else weights, atol=1e-8)
