"""The leaderboard's order, and its sentences about a lead."""

import numpy as np
import pandas as pd

from book.experiments.results import as_table, pack
from book.support.ranking import by_benchmark, firsts, in_order, lead, ranking, winners

CLASSES = np.array([40.0, 50, 60, 70])
WOBBLE = np.array([9.0, -9, 9, -9])


def runs(dataset, **methods):
    """Make one run of each method from its gain on each class and its seconds."""
    rows = []
    for method, (gain, seconds) in methods.items():
        run, accuracies = {"dataset": dataset, "method": method}, CLASSES + gain
        rows.append(
            run | {"metric": "zsl", "value": accuracies.mean(), "classes": pack(accuracies)}
        )
        rows.append(run | {"metric": "seconds", "value": seconds})
    return as_table(rows, "recorded")


ROWS = pd.concat(
    [
        runs("A", best=(5, 2), near=(4 + WOBBLE, 30), quick=(0, 1), partial=(6 + WOBBLE, 0.1)),
        runs("B", best=(5, 3), near=(3 + WOBBLE, 40), quick=(0, 1)),
    ]
)


def test_a_method_that_lacks_a_feature_set_cannot_lead_but_is_still_listed():
    assert ranking(ROWS, "zsl") == ["best", "near", "quick", "partial"]
    assert list(in_order(ROWS, ["quick", "near"])["method"].unique()) == [
        *("quick", "near", "best", "partial")
    ]


def test_a_lead_is_clear_only_if_it_is_clear_of_every_rival():
    whole = ROWS[ROWS["method"] != "partial"]
    assert lead(whole, "best", "zsl") == "its lead over near is within the noise"
    without = ROWS[ROWS["method"].isin(["best", "quick"])]
    assert lead(without, "best", "zsl") == "it clearly leads every rival"
    assert firsts(without, "best", "zsl") == "both feature sets"
    assert firsts(without, "quick", "zsl") == "neither feature set"


def test_each_benchmark_has_its_winner():
    gains = {"AWA1": 1, "CUB": -1, "FLO": 1}
    rows = pd.concat(runs(name, sae=(gain, 1), rkt=(0, 1)) for name, gain in gains.items())
    assert winners(rows, "zsl") == "SAE on animals and flowers, and RKT on birds"


def test_releases_of_the_same_birds_share_one_weight():
    sets = runs("CUB", a=(0, 1)), runs("CUB2010", a=(10, 1)), runs("UCM", a=(-15, 1))
    means = by_benchmark(pd.concat(sets), "zsl").loc["a"].to_dict()
    assert means == {"birds": 60, "aerial scenes": 40, "mean": 50}
