"""What trying a batch of settings on one fold gives."""

from typing import Any, NamedTuple

import numpy as np

from zsl.core.metrics import Margins
from zsl.protocol.held_out import HeldOut
from zsl.protocol.offsets import Wins

Setting = dict[str, Any]


class Outcome(NamedTuple):
    """Accuracies (n_settings, n_held_out_classes), where NaN marks a fit that diverged.

    ``margins`` holds what the seen-class offset is chosen from, for some settings by their number.
    ``held_out`` holds the same settings' scores with no offset, where the path has them at hand.
    """

    accuracies: np.ndarray
    margins: dict[int, Margins | Wins]
    held_out: dict[int, HeldOut]


def best_trial(accuracies: np.ndarray) -> int:
    """Return the first row with the highest mean."""
    means = accuracies.mean(axis=1)
    if np.isnan(means).all():
        raise FloatingPointError("training diverged for every setting: try preprocess='auto'")
    return int(np.nanargmax(means))
