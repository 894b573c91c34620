"""The leaderboard's order, and its sentences about a lead."""

import numpy as np
import pandas as pd

from book.experiments.results import as_table, pack
from book.support.ranking import in_order, lead, ranking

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
    assert lead(ROWS, "best", "zsl") == (
        "comes first on one of the two feature sets, and its lead is larger than the noise on "
        "none of the two feature sets"
    )
    without = ROWS[ROWS["method"].isin(["best", "quick"])]
    assert lead(without, "best", "zsl").count("both feature sets") == 2
    assert lead(without, "quick", "zsl").count("none of the two") == 2
