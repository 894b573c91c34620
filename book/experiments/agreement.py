"""Whether recomputed results agree with recorded ones, and within what tolerance."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import sem

from book.experiments.results import KEY, RUN, provenance, recorded

#: Points by which a deterministic run may differ, on the same data and with the same settings.
TIGHT = 0.5
#: The same for a seeded training run, for another build of the data, or for other settings.
LOOSE = 3.0
#: Times, and coordinates that have no meaning of their own.
NOT_COMPARED = ("seconds", "training", "test", "across", "up", "curve", "updates")
FACTS = ["settings", "fingerprint"]
#: What counts as one point, for the metrics that are no percentages.
_POINT = {"AUC": 0.01, "silhouette": 0.01, "objective": 0.01, "correlation": 0.05, "skewness": 0.1}
# Another choice among near ties can favour seen classes, or large ones, at the others' expense.
_TRADED = "(plain_)?(seen|unseen|harmonic)|area|per_image"


def with_settings(experiment: str, folder: Path) -> pd.DataFrame:
    """Return an experiment's rows, each with the settings and the data fingerprint of its run.

    ``spread`` is a value's median absolute deviation over seeds, which one wrong seed cannot raise.
    """
    rows = recorded(experiment, folder)
    groups = rows.groupby([name for name in KEY if name != "seed"], dropna=False).ngroup()
    deviations = rows["value"] - rows["value"].groupby(groups).transform("median")
    rows["spread"] = deviations.abs().groupby(groups).transform("median")
    runs = provenance(experiment, folder).reindex(columns=[*RUN, "x", *FACTS])
    runs = runs.astype(rows.dtypes[[*RUN, "x"]].to_dict()).drop_duplicates([*RUN, "x"])
    # A sweep has a run at each x, whereas a curve's points all come from one run, which has no x.
    swept = rows.merge(runs[[*RUN, "x"]], "left", indicator=True)["_merge"] == "both"
    rows = rows.assign(run_x=rows["x"].where(swept.to_numpy()))
    return rows.merge(runs.rename(columns={"x": "run_x"}), "left").drop(columns="run_x")


def differences(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    """Pair the rows of `with_settings`, and mark those beyond tolerance or unpaired."""
    new = new.drop(columns="spread", errors="ignore")
    pairs = new.merge(old, "outer", KEY, suffixes=("", "_recorded"))
    pairs = pairs[~pairs["metric"].isin(NOT_COMPARED)]
    pairs["gap"] = (pairs["value"] - pairs["value_recorded"]).abs()
    alike = map(_same_choice, pairs["settings"], pairs["settings_recorded"])
    pairs["alike"] = np.fromiter(alike, bool)
    pairs["allowed"] = _tolerance(pairs)
    pairs["agrees"] = pairs["gap"] <= pairs["allowed"]
    traded = ~pairs["alike"] & pairs["metric"].str.fullmatch(_TRADED)
    pairs = pairs[~traded | pairs["gap"].isna()]
    return pairs[[*KEY, "value", "value_recorded", "gap", "allowed", "agrees"]]


def are_seeded(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows of runs that train from a random start."""
    return rows["settings"].map(lambda s: isinstance(s, dict) and "random_state" in s).astype(bool)


def _tolerance(pairs: pd.DataFrame) -> pd.Series:
    seeded = are_seeded(pairs)
    same_data = pairs["fingerprint"] == pairs["fingerprint_recorded"]
    points = np.where(pairs["alike"] & same_data & ~seeded, TIGHT, LOOSE)
    points[pairs["experiment"] == "dataset_sizes"] = 0
    # A value above 100 gets the same relative tolerance.
    relative = np.maximum(1, pairs["value_recorded"].abs() / 100)
    # Settings that tie on validation classes still differ on test classes, the more so on few.
    errors = np.array(list(map(_standard_error, pairs["classes"], pairs["classes_recorded"])))
    luck = np.where(pairs["alike"], 0, 2 * errors)
    # Other rounding sends training along another path, as another seed does.
    luck = luck + np.where(seeded, 2 * pairs["spread"], 0)
    return points * pairs["metric"].map(_POINT).fillna(relative) + luck


def _standard_error(first: Any, second: Any) -> float:
    """Return that of the mean difference between two cells of per-class values, or else 0."""
    ours, theirs = (np.array(str(cell).split(), float) for cell in (first, second))
    return sem(ours - theirs) if len(ours) == len(theirs) > 1 else 0.0


def _same_choice(first: Any, second: Any) -> bool:
    """Say whether two runs are known to have had the same settings."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return False
    # The offset is calibrated, not picked from a grid, so its last digits vary.
    shared = (first.keys() & second.keys()) - {"seen_offset"}
    return all(first[name] == second[name] for name in shared)
