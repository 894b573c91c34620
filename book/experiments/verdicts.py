"""The rule that turns paired differences into a verdict on a claim.

1. Each benchmark gives a 95% interval of the claim's gain. Feature sets of the same classes are
   further runs on one benchmark. One more interval pools the benchmarks, each class counting once.
2. An interval wholly within `MARGIN` of 0 shows no material difference. Otherwise the claim holds
   if the interval is above 0, is reversed if it is below, and is undecided if it spans 0.
3. The verdict is the pooled interval's, unless it depends on the data: one interval says that the
   claim holds and another that it is reversed, or one is within the margin and another beyond it.
4. With several rivals, the intervals are widened to hold together, and the least favourable
   verdict stands.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from book.experiments.intervals import Interval, gains, pooled_over
from book.experiments.results import benchmark_of, select
from zsl.comparison.intervals import interval

#: In a claim's own unit: a percentage point, a degree, or one per cent of a time.
MARGIN = 1.0
HOLDS, REVERSED, SAME = "holds", "reversed", "no material difference"
DEPENDS, UNDECIDED = "depends on the data", "undecided"
#: From the least favourable to the most.
OUTCOMES = (REVERSED, DEPENDS, UNDECIDED, SAME, HOLDS)


@dataclass(frozen=True)
class Claim:
    """The rows picked by ``ours`` beat those picked by each of ``rivals``.

    Parameters
    ----------
    ours, rivals : values of the long table's columns
    lower : whether less of ``metric`` is better
    unchanged : claim instead that no rival differs by as much as the margin
    unit : of the gain. "times" makes it a ratio, for which 1 is no gain.
    asked_by : "paper" for a paper's claim, by its own contrast; "related" for further runs that
        bear on the claim before it; "book" for a question of our own
    evidence : the notebook and heading that show the runs, as "page.py#heading"
    published : the paper's rows for the two sides, picked in the same way from `published.csv`
    """

    text: str
    ours: Mapping[str, Any]
    rivals: Sequence[Mapping[str, Any]]
    metric: str = "zsl"
    lower: bool = False
    unchanged: bool = False
    unit: str = "points"
    asked_by: Literal["paper", "related", "book"] = "paper"
    evidence: str = ""
    published: tuple[Mapping[str, Any], Mapping[str, Any]] | None = None


class Finding(NamedTuple):
    """A verdict, with the rival that decides it and the gains over that rival."""

    verdict: str
    rival: Mapping[str, Any]
    overall: Interval
    by_benchmark: dict[str, Interval]


def outcome(gain: Interval, unchanged: bool = False) -> str:
    """Say what one interval shows."""
    if unchanged:
        return HOLDS if _is_within(gain) else REVERSED if _is_beyond(gain) else UNDECIDED
    if _is_within(gain):
        return SAME
    return HOLDS if gain.low > 0 else REVERSED if gain.high < 0 else UNDECIDED


def verdict(overall: Interval, parts: Sequence[Interval], unchanged: bool = False) -> str:
    """Decide by the pooled interval, unless two of the intervals contradict each other."""
    every = [overall, *parts]
    opposed = {HOLDS, REVERSED} <= {outcome(gain, unchanged) for gain in every}
    if opposed or (any(map(_is_within, every)) and any(map(_is_beyond, every))):
        return DEPENDS
    return outcome(overall, unchanged)


def _is_within(gain: Interval) -> bool:
    return gain.low > -MARGIN and gain.high < MARGIN


def _is_beyond(gain: Interval) -> bool:
    return gain.low >= MARGIN or gain.high <= -MARGIN


def judge(claim: Claim, rows: pd.DataFrame) -> Finding | None:
    """Apply the rule to some runs. Return None if they lack a side of the claim."""
    if claim.unit == "times":  # a difference of 1 is then a ratio of about 1.01
        rows = rows.assign(value=100 * np.log(rows["value"].where(rows["metric"] == claim.metric)))
    findings = [_against(claim, rival, rows) for rival in claim.rivals]
    if not all(findings):
        return None
    return min(filter(None, findings), key=lambda found: _favour(claim, found))


def _against(claim: Claim, rival: Mapping[str, Any], rows: pd.DataFrame) -> Finding | None:
    sides = select(rows, **claim.ours), select(rows, **rival)
    first, second = sides[::-1] if claim.lower else sides
    found = {
        str(name): groups
        for name, part in first.groupby(first["dataset"].map(benchmark_of), sort=False)
        if (groups := gains(part, second, claim.metric))
    }
    if not found:
        return None
    parts = {name: interval(groups, len(claim.rivals)) for name, groups in found.items()}
    overall = pooled_over(list(found.values()), len(claim.rivals))
    return Finding(verdict(overall, list(parts.values()), claim.unchanged), rival, overall, parts)


def _favour(claim: Claim, found: Finding) -> tuple[int, float]:
    gain = found.overall.mean
    return OUTCOMES.index(found.verdict), -abs(gain) if claim.unchanged else gain
