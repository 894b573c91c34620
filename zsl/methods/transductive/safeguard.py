"""Keep transductive training from moving candidates that have no image in the batch."""

from typing import NamedTuple, Self

import numpy as np

from zsl.methods.transductive.refinement import Batch
from zsl.methods.transductive.soft_kmeans import concentration, soft_assignment

# The network's own labels are not used with this share of the candidates absent, or with so few
# images to a class.
_MOST_ABSENT, _FEWEST_CLASSMATES = 1 / 3, 3


class Safeguard(NamedTuple):
    """An image's shares are its row of ``refined``, plus ``live_weights`` times the network's own.

    A network that labels its own images confirms its mistakes, most of all when absent candidates
    are free to take images. So the more are absent, the more the shares are refinement's, which
    stay fixed. In a large, balanced batch ``refined`` is 0 and ``live_weights`` is 1.
    """

    refined: np.ndarray  # (n_images, n_candidates)
    live_weights: np.ndarray  # (n_candidates,)

    @classmethod
    def of(cls, batch: Batch, temperature: float) -> Self:
        scores = batch.scores + batch.corrections()[batch.groups]
        softness = temperature * float(batch.scores.std(axis=1).mean()) + 1e-30
        shares = soft_assignment(scores, softness)
        (absent, classmates), weights = concentration(shares), candidate_weights(shares)
        fixed = min(1, max(absent / _MOST_ABSENT, 2 - classmates / _FEWEST_CLASSMATES))
        return cls(fixed * weights * shares, (1 - fixed) * weights)


def candidate_weights(shares: np.ndarray) -> np.ndarray:
    """Weigh each candidate's pull toward its images, from 0 to 1. In a balanced batch all are 1.

    One network places every candidate, so absent ones are drawn along with those that are present.
    This is therefore stricter than refinement, and weakens every pull in a lopsided batch.
    """
    absent, classmates = concentration(shares)
    presence = np.minimum(shares.sum(axis=0) / (absent * classmates + 1e-9), 1)
    return (1 - absent) ** 2 * presence**4
