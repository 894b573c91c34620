"""What our preprocessing adds to a method, over its run on the stored features."""

import pandas as pd

from book.experiments.results import ORIGIN, recorded, select
from book.support.reporting import benchmarks


def gains(split: str, metric: str = "zsl") -> pd.DataFrame:
    """Return a row for each method and recorded benchmark, whose ``value`` is the gain."""
    ours, stored = (
        select(benchmarks(recorded(study)), split=split, metric=metric)
        .groupby([*ORIGIN, "method"])["value"]
        .mean()
        for study in ("comparison", "as_printed")
    )
    return (ours - stored).dropna().reset_index()
