"""The trade-off between seen and unseen classes, where all seen ones pay the same offset."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from zsl.core.metrics import harmonic_mean, per_class_accuracy


@dataclass(frozen=True)
class Margins:
    """By how much each image's best seen class leads its best unseen class.

    That is all that an offset on the seen classes acts on. Every field is (n_images,).
    """

    y: np.ndarray
    from_seen: np.ndarray
    best_seen: np.ndarray
    best_unseen: np.ndarray
    margin: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray, seen: np.ndarray) -> "Margins":
        """Summarise ``scores`` (n, n_classes), given true columns and a mask of seen columns."""
        best_seen, best_unseen = (
            np.flatnonzero(side)[scores[:, side].argmax(axis=1)] for side in (seen, ~seen)
        )
        rows = np.arange(len(y))
        margin = scores[rows, best_seen].astype(float) - scores[rows, best_unseen]
        return cls(y, seen[y], best_seen, best_unseen, margin)

    @classmethod
    def of_blocks(cls, blocks: Iterable[np.ndarray], y: np.ndarray, seen: np.ndarray) -> "Margins":
        """Do `of` on scores that come a block of rows at a time."""
        parts, done = [], 0
        for scores in blocks:
            parts.append(cls.of(scores, y[done : done + len(scores)], seen))
            done += len(scores)
        return cls.join(parts)

    @classmethod
    def join(cls, parts: list["Margins"]) -> "Margins":
        """Pool the images of several parts that number their classes alike."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def relabel(self, classes: np.ndarray) -> "Margins":
        """Replace each column number by its entry in ``classes``."""
        y, seen, unseen = classes[self.y], classes[self.best_seen], classes[self.best_unseen]
        return Margins(y, self.from_seen, seen, unseen, self.margin)

    def predict(self, offset: float) -> np.ndarray:
        """Return each image's winner once ``offset`` is taken from the seen classes."""
        return np.where(self.margin > offset, self.best_seen, self.best_unseen)

    def accuracies(self, offset: float) -> tuple[float, float, float]:
        """Return S, U and H at one offset."""
        predicted = self.predict(offset)
        seen, unseen = (
            per_class_accuracy(self.y[side], predicted[side])
            for side in (self.from_seen, ~self.from_seen)
        )
        return seen, unseen, float(harmonic_mean(seen, unseen))

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return every offset at which an answer changes, ascending, with its S and U."""
        order = np.argsort(self.margin)
        margins = self.margin[order]
        # Equal margins flip together, so only the last of each run is a reachable state.
        reachable = np.append(True, np.append(np.diff(margins) > 0, True))
        lost = self._credit(self.from_seen, self.best_seen)[order]
        gained = self._credit(~self.from_seen, self.best_unseen)[order]
        seen = np.append(np.cumsum(lost[::-1])[::-1], 0)
        unseen = np.append(0, np.cumsum(gained))
        edges = np.concatenate([margins[:1] - 1, margins, margins[-1:] + 1])
        return ((edges[:-1] + edges[1:]) / 2)[reachable], seen[reachable], unseen[reachable]

    def _credit(self, side: np.ndarray, winners: np.ndarray) -> np.ndarray:
        """Return what each image adds to its side's accuracy when that side's winner is chosen."""
        sizes = np.bincount(self.y, side)
        return 100 * (winners == self.y) / np.maximum(sizes, 1)[self.y] / np.count_nonzero(sizes)

    def area(self) -> float:
        """Return the area under the seen-unseen curve, in per cent of the unit square."""
        _, seen, unseen = self.curve()
        return float(np.diff(unseen) @ (seen[1:] + seen[:-1]) / 200)

    def best_offset(self) -> float:
        """Return the middle of the offsets whose H is near the best."""
        offsets, seen, unseen = self.curve()
        return middle_of_best(offsets, harmonic_mean(seen, unseen))


def middle_of_best(offsets: np.ndarray, harmonic: np.ndarray) -> float:
    """Return the median of the offsets whose H is within 2% of the best: steadier than the peak."""
    return float(np.median(offsets[harmonic >= 0.98 * harmonic.max()]))
