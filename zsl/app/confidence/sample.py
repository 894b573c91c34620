"""The few training rows that a fit sets aside, for probabilities and unfamiliar rows."""

from typing import Any, NamedTuple

import numpy as np

from zsl.app.confidence.familiarity import usual_lengths
from zsl.core.arrays import take_rows
from zsl.core.labelled import LabelledFeatures
from zsl.protocol.splits import evenly

_SAMPLE_ROWS, _MEASURED_ROWS = 1000, 128


class Sample(NamedTuple):
    """Some training rows, their classes as rows of ``table``, and those classes' descriptions.

    ``lengths`` holds the least and the greatest length of an ordinary row.
    """

    X: Any
    y: np.ndarray
    table: Any
    lengths: tuple[float, float]

    @classmethod
    def of(cls, data: LabelledFeatures) -> "Sample":
        size = min(_SAMPLE_ROWS, len(data.rows))
        rows = np.sort(np.random.default_rng(0).choice(data.rows, size, replace=False))
        classes, y = np.unique(data.y[rows], return_inverse=True)
        if len(classes) < 2:  # one class has nearly all the rows
            rows = np.append(rows, data.rows[np.argmax(data.y[data.rows] != classes[0])])
            classes, y = np.unique(data.y[rows], return_inverse=True)
        X, table = take_rows(data.features(), rows), take_rows(data.classes.table(), classes)
        return cls(X, y, table, usual_lengths(data.X[evenly(rows, _MEASURED_ROWS)]))
