"""Whether recomputed results agree with recorded ones.

A tolerance depends on the kind of run and on the metric, and never on a value.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from book.experiments.results import KEY, RUN, provenance, recorded

#: Points by which a deterministic run may differ on the same data.
TIGHT = 0.5
#: The same for a run from a random start, or on another build of the data.
LOOSE = 3.0
#: Times, and points whose coordinates have no meaning of their own.
NOT_COMPARED = ("seconds", "training", "test", "both", "across", "up", "curve")
FACTS = ["settings", "sketch"]
#: Features that differ by less than this share of their length differ by rounding alone.
_ROUNDING = 1e-3
#: What counts as one point, for the metrics that are no percentages. Counts must be equal.
_POINT = {"AUC": 0.01, "silhouette": 0.01, "objective": 0.01, "correlation": 0.05, "skewness": 0.1}
_POINT |= {"updates": 0}


def with_settings(experiment: str, folder: Path) -> pd.DataFrame:
    """Return an experiment's rows, each with its run's settings and the sketch of its features."""
    rows = recorded(experiment, folder)
    runs = provenance(experiment, folder).reindex(columns=[*RUN, "x", *FACTS])
    runs = runs.astype(rows.dtypes[[*RUN, "x"]].to_dict()).drop_duplicates([*RUN, "x"])
    # A sweep has a run at each x, whereas a curve's points all come from one run, which has no x.
    swept = rows.merge(runs[[*RUN, "x"]], "left", indicator=True)["_merge"] == "both"
    rows = rows.assign(run_x=rows["x"].where(swept.to_numpy()))
    return rows.merge(runs.rename(columns={"x": "run_x"}), "left").drop(columns="run_x")


def differences(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Pair the rows of `with_settings`. ``fault`` says why a pair does not agree, or is empty."""
    pairs = new.merge(old, "outer", KEY, suffixes=("", "_recorded"))
    pairs = pairs[~pairs["metric"].isin(NOT_COMPARED)]
    runs = list(zip(pairs["settings"], pairs["settings_recorded"], strict=True))
    same_data = map(same_build, pairs["sketch"], pairs["sketch_recorded"])
    points = np.array(list(map(tolerance, pairs["settings_recorded"], same_data)))
    unit = pairs["metric"].map(_POINT).fillna(1).mask(pairs["experiment"] == "dataset_sizes", 0)
    by_class = map(_class_gap, pairs["classes"], pairs["classes_recorded"], points == TIGHT)
    gap = np.maximum((pairs["value"] - pairs["value_recorded"]).abs(), list(by_class))
    pairs = pairs.assign(tight=points == TIGHT, gap=gap, allowed=points * unit)
    faults = {
        "missing": pairs["value"].isna(),
        "not recorded": pairs["value_recorded"].isna(),
        "other settings": np.array([not same_settings(*run) for run in runs], bool),
        "differs": ~(pairs["gap"] <= pairs["allowed"]),
    }
    pairs["fault"] = np.select(list(faults.values()), list(faults), "")
    return pairs[[*KEY, "value", "value_recorded", "gap", "allowed", "tight", "fault"]]


def tolerance(settings: Any, same_data: bool) -> float:
    """Return the points by which a run with these recorded settings may differ."""
    return TIGHT if same_data and not is_seeded(settings) else LOOSE


def same_build(first: Any, second: Any) -> bool:
    """Say whether two sketches are of the same features, up to rounding."""
    return bool(np.allclose(np.array(first, float), np.array(second, float), 0, _ROUNDING))


def is_seeded(settings: Any) -> bool:
    """Say whether a run trains from a random start."""
    return isinstance(settings, dict) and "random_state" in settings


def same_settings(first: Any, second: Any) -> bool:
    """Say whether two runs agree on each setting that both record."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return True
    # The offset is calibrated, not picked from a grid, so its last digits vary.
    shared = (first.keys() & second.keys()) - {"seen_offset"}
    return all(first[name] == second[name] for name in shared)


def _class_gap(first: Any, second: Any, tight: bool) -> float:
    """Compare two cells of per-class values: class by class if ``tight``, or else by the mean."""
    ours, theirs = (np.array(str(cell).split(), float) for cell in (first, second))
    tested = np.isfinite(ours)  # a repeated split leaves the other classes as NaN
    if not np.array_equal(tested, np.isfinite(theirs)):
        return np.inf
    ours, theirs = ours[tested], theirs[tested]
    gaps = np.abs(ours - theirs) if tight else ours - theirs
    return abs(gaps.mean()) if len(gaps) else 0.0
