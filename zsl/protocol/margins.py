"""The trade-off between seen and unseen classes, and the seen-class offset that balances them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from zsl.core.metrics import class_accuracies, harmonic_mean

# A held-out class with fewer images counts for less: one image says little of a class's accuracy.
_ENOUGH_IMAGES = 10
_MAX_UNSCORED = 0.2


@dataclass(frozen=True)
class _ByImage:
    """Each image's class, and whether that is seen. Every field of a subclass is (n_images,)."""

    y: np.ndarray
    from_seen: np.ndarray

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Pool the images of several parts that number their classes alike."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def relabel(self, classes: np.ndarray) -> Self:
        """Replace each column number by its entry in ``classes``."""
        return replace(self, y=classes[self.y])


@dataclass(frozen=True)
class Margins(_ByImage):
    """By how much each image's best seen class leads its best unseen class.

    That is all that one offset on every seen class acts on. ``leads_side`` marks the images whose
    own class is one of those two.
    """

    leads_side: np.ndarray
    margin: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray, seen: np.ndarray) -> "Margins":
        """Summarise ``scores`` (n, n_classes), given true columns and a mask of seen columns."""
        best = [np.flatnonzero(side)[scores[:, side].argmax(axis=1)] for side in (seen, ~seen)]
        best_seen, best_unseen = scores[np.arange(len(y)), best].astype(float)
        return cls(y, seen[y], np.equal(best, y).any(axis=0), best_seen - best_unseen)

    @classmethod
    def of_blocks(cls, blocks: Iterable[np.ndarray], y: np.ndarray, seen: np.ndarray) -> "Margins":
        """Do `of` on scores that come a block of rows at a time."""
        done = 0
        return cls.join([cls.of(b, y[done : (done := done + len(b))], seen) for b in blocks])

    def is_right(self, offset: float) -> np.ndarray:
        """Mark the images whose own class wins once ``offset`` is taken from the seen classes."""
        return self.leads_side & ((self.margin > offset) == self.from_seen)

    def accuracies(self, offset: float) -> tuple[float, float, float]:
        """Return S, U and H at one offset."""
        right, sides = self.is_right(offset), (self.from_seen, ~self.from_seen)
        seen, unseen = (float(class_accuracies(self.y[s], right[s]).mean()) for s in sides)
        return seen, unseen, float(harmonic_mean(seen, unseen))

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return every offset at which an answer changes, ascending, with its S and U."""
        order = np.argsort(self.margin)
        margins = self.margin[order]
        # Equal margins flip together, so only the last of each run is a reachable state.
        reachable = np.append(True, np.append(np.diff(margins) > 0, True))
        lost, gained = self._credit(self.from_seen)[order], self._credit(~self.from_seen)[order]
        seen = np.append(np.cumsum(lost[::-1])[::-1], 0)
        unseen = np.append(0, np.cumsum(gained))
        edges = np.concatenate([margins[:1] - 1, margins, margins[-1:] + 1])
        return ((edges[:-1] + edges[1:]) / 2)[reachable], seen[reachable], unseen[reachable]

    def _credit(self, side: np.ndarray) -> np.ndarray:
        """Return what each image adds to its side's accuracy when that side's winner is chosen."""
        sizes, wins = np.bincount(self.y, side), self.leads_side & side
        return 100 * wins / np.maximum(sizes, 1)[self.y] / np.count_nonzero(sizes)

    def area(self) -> float:
        """Return the area under the seen-unseen curve, in per cent of the unit square."""
        _, seen, unseen = self.curve()
        return float(np.diff(unseen) @ (seen[1:] + seen[:-1]) / 200)

    def best_offset(self) -> float:
        """Return the middle of the offsets whose H is near the best."""
        return _middle_of_best(*self.curve())


def _middle_of_best(offsets: np.ndarray, seen: np.ndarray, unseen: np.ndarray) -> float:
    """Return the median of the offsets whose H is within 2% of the best: steadier than the peak."""
    harmonic = harmonic_mean(seen, unseen)
    return float(np.median(offsets[harmonic >= 0.98 * harmonic.max()]))


@dataclass(frozen=True)
class OffsetRanges(_ByImage):
    """Each image is classified rightly at the offsets between ``low`` and ``high``.

    Unequal shares let the offset decide among seen classes too, which `Margins` cannot express.
    ``unscored`` is the share of the seen candidates that had too few images to hold one out.
    """

    low: np.ndarray
    high: np.ndarray
    unscored: np.ndarray

    @classmethod
    def of_blocks(cls, blocks: Iterable[np.ndarray], y: np.ndarray, shares: np.ndarray) -> Self:
        """Summarise blocks of scores with no offset, given true columns and each column's share."""
        # Classes of one size pay the same, so only the best of each size can be the limit.
        order = np.argsort(shares, kind="stable")
        levels, starts = np.unique(shares[order], return_index=True)
        leads, done = [], 0
        for scores in blocks:
            own = scores[np.arange(len(scores)), y[done : (done := done + len(scores))]]
            leads.append(own[:, None] - np.maximum.reduceat(scores[:, order], starts, axis=1))
        lead, extra_share = np.concatenate(leads), shares[y][:, None] - levels
        # The true class beats a group of rivals while lead > offset * extra_share.
        level = lead / np.where(extra_share == 0, 1, extra_share)
        low = level.max(axis=1, where=extra_share < 0, initial=-np.inf)
        high = level.min(axis=1, where=extra_share > 0, initial=np.inf)
        beaten = lead[extra_share == 0] < 0
        high = np.where(beaten, low, np.maximum(low, high))
        unscored = np.isin(np.flatnonzero(shares), y, invert=True).mean()
        return cls(y, shares[y] > 0, low, high, np.full(len(y), unscored))

    def accuracy(self, offsets: np.ndarray, seen: bool) -> np.ndarray:
        """Return S, or else U, at each of ``offsets``."""
        side = self.from_seen == seen
        sizes = np.bincount(self.y[side])[self.y[side]]
        credit = 1 / np.maximum(sizes, 1 if seen else _ENOUGH_IMAGES)
        edges = np.append(self.low[side], self.high[side])
        order = np.argsort(edges)
        total = np.append(0, np.cumsum(np.append(credit, -credit)[order]))
        return 100 * total[np.searchsorted(edges[order], offsets)] / credit.sum()

    def best_offset(self) -> float:
        """Return the middle of the offsets whose H is near the best."""
        wins = self.low < self.high
        edges = np.unique([*self.low[wins], *self.high[wins], 0])
        edges = edges[np.isfinite(edges)]
        offsets = np.append((edges[:-1] + edges[1:]) / 2, 0)
        seen, unseen = self.accuracy(offsets, True), self.accuracy(offsets, False)
        # A class of one image has none held out, and fares much like an unseen one. So S becomes
        # S^(1 - share) U^share, which is still 0 at an offset where the larger classes never win.
        share = min(self.unscored.mean(), _MAX_UNSCORED)
        seen = np.maximum(seen, 0) ** (1 - share) * np.maximum(unseen, 0) ** share
        return _middle_of_best(offsets, seen, unseen)
