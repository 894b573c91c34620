"""Choose the seen-class offset where classes pay unequal shares of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from zsl.core.metrics import harmonic_mean
from zsl.protocol.margins import middle_of_best

# A held-out class with fewer images counts for less: one image says little of a class's accuracy.
_ENOUGH_IMAGES = 10
_MAX_UNSCORED = 0.2


@dataclass(frozen=True)
class OffsetRanges:
    """Each image is classified rightly at the offsets between ``low`` and ``high``.

    Unequal shares let the offset decide among seen classes too, which `Margins` cannot express.
    ``unscored`` is the share of the seen candidates that had too few images to hold one out. Every
    field is (n_images,).
    """

    y: np.ndarray
    from_seen: np.ndarray
    low: np.ndarray
    high: np.ndarray
    unscored: np.ndarray

    @classmethod
    def of_blocks(
        cls, blocks: Iterable[np.ndarray], y: np.ndarray, shares: np.ndarray
    ) -> "OffsetRanges":
        """Summarise blocks of scores with no offset, given true columns and each column's share."""
        # Classes of one size pay the same, so only the best of each size can be the limit.
        order = np.argsort(shares, kind="stable")
        levels, starts = np.unique(shares[order], return_index=True)
        leads, done = [], 0
        for scores in blocks:
            own = scores[np.arange(len(scores)), y[done : done + len(scores)]]
            leads.append(own[:, None] - np.maximum.reduceat(scores[:, order], starts, axis=1))
            done += len(scores)
        lead, extra_share = np.concatenate(leads), shares[y][:, None] - levels
        # The true class beats a group of rivals while lead > offset * extra_share.
        level = lead / np.where(extra_share == 0, 1, extra_share)
        low = level.max(axis=1, where=extra_share < 0, initial=-np.inf)
        high = level.min(axis=1, where=extra_share > 0, initial=np.inf)
        beaten = lead[extra_share == 0] < 0
        high = np.where(beaten, low, np.maximum(low, high))
        unscored = np.isin(np.flatnonzero(shares), y, invert=True).mean()
        return cls(y, shares[y] > 0, low, high, np.full(len(y), unscored))

    @classmethod
    def join(cls, parts: list["OffsetRanges"]) -> "OffsetRanges":
        """Pool the images of several parts that number their classes alike."""
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def relabel(self, classes: np.ndarray) -> "OffsetRanges":
        """Replace each column number by its entry in ``classes``."""
        return replace(self, y=classes[self.y])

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
        return middle_of_best(offsets, harmonic_mean(seen, unseen))
