"""The colour and marker of each method and feature set, in every figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from book.support.names import BENCHMARKS, POOLED, data_name
from book.support.theme import BLUE, BROWN, GREEN, GREY, ORANGE, PALETTE, PINK, PURPLE, RED, SKY

Mark = tuple[tuple[float, float, float], str]

#: What figures call AOAC's two updates of Y, by the value of ``y_update``.
UPDATES = {"paper": "AOAC, with Eq. (6)", "exact": "AOAC, exact update"}
MARKS: dict[str, Mark] = {
    "AOAC": (BLUE, "o"),
    UPDATES["paper"]: (BLUE, "o"),
    UPDATES["exact"]: (BROWN, "P"),
    "AOAC, Eq. (16)": (GREY, "v"),
    "SAE": (ORANGE, "s"),
    "SADLE": (RED, "^"),
    "KernelMeans": (GREEN, "D"),
    "ESZSL": (PURPLE, "p"),
    "RKT": (SKY, "<"),
    "DEM": (PINK, ">"),
    # Feature sets never share a legend with methods.
    data_name("AWA1", "handcrafted"): (BLUE, "o"),
    data_name("CUB", "resnet_logits"): (ORANGE, "s"),
    data_name("CUB2010", "dinov2_small"): (GREEN, "D"),
    data_name("CUB2010", "resnet50"): (RED, "^"),
    data_name("FLO", "dinov2_small"): (PURPLE, "p"),
    data_name("FLO", "resnet50"): (PINK, ">"),
    data_name("UCM", "dinov2_small"): (BROWN, "P"),
    data_name("UCM", "resnet50"): (SKY, "<"),
    BENCHMARKS["AWA1"]: (BLUE, "o"),
    BENCHMARKS["CUB"]: (ORANGE, "s"),
    BENCHMARKS["FLO"]: (PURPLE, "p"),
    BENCHMARKS["UCM"]: (BROWN, "P"),
    POOLED: ((0.0, 0.0, 0.0), "D"),
}


def marks(names: Iterable[str]) -> dict[str, Mark]:
    """Give each name of one figure its mark. A name not in `MARKS` takes a colour that is free."""
    fixed = {name: MARKS.get(name) for name in names}
    taken = {part for mark in fixed.values() if mark for part in mark}
    colours = [colour for colour in PALETTE if colour not in taken]
    free = zip(cycle(colours), cycle(shape for shape in "osD^vPX*<>" if shape not in taken))
    return {name: mark or next(free) for name, mark in fixed.items()}


def styled(names: Iterable[str]) -> dict[str, Any]:
    """Return seaborn's options for a figure's names, so that its panels agree with its legend."""
    found = marks(names)
    return {
        "palette": {name: colour for name, (colour, _) in found.items()},
        "markers": {name: marker for name, (_, marker) in found.items()},
        "hue_order": list(found),
        "style_order": list(found),
    }
