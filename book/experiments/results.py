"""One long table for every number in the book: published, recorded and live.

A row holds one ``metric`` of one run. ``classes`` keeps the per-class values behind a mean, for
intervals, and ``x`` is the position on a curve or in a sweep.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from zsl.disk.atomic import atomic

BOOK = Path(__file__).absolute().parents[1]
RESULTS = BOOK / "results"
CACHE = BOOK.parent / ".cache"

#: What one pass of an experiment over one data set writes for one method.
SCOPE = ["experiment", "dataset", "features", "split", "method"]
#: What tells one run from another.
RUN = [*SCOPE, "semantics", "variant", "seed"]
KEY = [*RUN, "x", "metric"]
COLUMNS = [*KEY, "value", "classes"]
#: The columns that say where a number comes from.
ORIGIN = ["dataset", "kind", "features"]
KINDS = ("published", "recorded", "live")
DATASETS = ("AWA1", "AWA2", "CUB", "CUB2010", "FLO", "UCM", "SUN", "APY")
#: The split of rows whose seed numbers one of many class splits. Untested classes hold NaN.
REPEATED = "repeated"
# These have the same classes as another data set.
_RELEASES = {"AWA2": "AWA1", "CUB2010": "CUB"}
_NUMBERS = {"seed": "int64", "x": "float64", "value": "float64"}


def benchmark_of(dataset: str) -> str:
    """Return the data set that stands for all those with the same classes."""
    return _RELEASES.get(dataset, dataset)


def as_table(rows: Any, kind: str) -> pd.DataFrame:
    """Give ``rows`` every column of the long table, and label them as one kind of number."""
    table = pd.DataFrame(rows).reindex(columns=COLUMNS)
    text = [column for column in COLUMNS if column not in _NUMBERS]
    table[text] = table[text].astype(object).fillna("").astype(str)
    return table.fillna({"seed": 0}).astype(_NUMBERS).assign(kind=kind)


def published(source: str) -> pd.DataFrame:
    """Return the figures quoted from one table, such as "AOAC Table I"."""
    rows = _read(BOOK / "published.csv")
    if source not in set(rows["experiment"]):
        raise ValueError(f"nothing is quoted from {source!r}; see book/published.csv")
    return as_table(rows[rows["experiment"] == source], "published")


def recorded(experiment: str, folder: Path = RESULTS) -> pd.DataFrame:
    """Return what ``make results`` wrote for an experiment: no rows if it never ran."""
    return as_table(_read(folder / f"{experiment}.csv"), "recorded")


def provenance(experiment: str, folder: Path = RESULTS) -> pd.DataFrame:
    """Return each recorded run's settings, data fingerprint, source hash, versions and hardware."""
    runs = _read(folder / "provenance" / f"{experiment}.csv").reindex(columns=[*RUN, "x", "facts"])
    facts = pd.DataFrame(map(json.loads, runs.pop("facts")), index=runs.index)
    return runs.join(facts)


def save(rows: pd.DataFrame, path: Path, replacing: Sequence[str]) -> None:
    """Add ``rows`` to a CSV file in place of those that agree with one of them on ``replacing``.

    Safe with several writers, and an interrupt leaves the old file whole.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with lock(path.name):
        old = _read(path).reindex(columns=rows.columns)
        both = pd.concat([old, rows] if len(old) else [rows], ignore_index=True)
        groups = both.groupby(list(replacing), dropna=False).ngroup().to_numpy()
        is_old = np.arange(len(both)) < len(old)
        kept = both[~(is_old & np.isin(groups, groups[~is_old]))]
        kept = kept.sort_values(SCOPE, kind="stable")
        with atomic(path) as draft:
            kept.to_csv(draft, index=False, float_format="%.6g", lineterminator="\n")


def lock(name: str) -> FileLock:
    """Return a lock that every process working in this checkout respects."""
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(CACHE / "locks" / name)


def _read(path: Path) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame()
    # Names such as "NA", "None" and "007" are text; only a number can be missing.
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    numbers = {name: kind for name, kind in _NUMBERS.items() if name in table}
    return table.replace({name: {"": np.nan} for name in numbers}).astype(numbers)


def pack(values: Iterable[float]) -> str:
    """Write per-class values into one cell."""
    return " ".join(f"{value:.4g}" for value in values)


def per_class(rows: pd.DataFrame) -> np.ndarray:
    """Return the values (n_rows, n_classes) behind each row's mean."""
    return np.array([cell.split() for cell in rows["classes"]], float)


def select(rows: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """Keep the rows whose columns have the given value, or one of the given list."""
    for column, value in wanted.items():
        rows = rows[rows[column].isin(value if isinstance(value, list | tuple) else [value])]
    return rows


def by_origin(rows: pd.DataFrame) -> pd.DataFrame:
    """Order rows by data set, kind and features, and name those in a column ``source``."""
    order = {name: number for number, name in enumerate((*DATASETS, *KINDS))}
    rows = rows.sort_values(
        ORIGIN, key=lambda column: column.map(lambda name: f"{order.get(name, 99):02}{name}")
    )
    source = rows["dataset"] + " " + rows["features"] + " (" + rows["kind"] + ")"
    return rows.assign(source=source)
