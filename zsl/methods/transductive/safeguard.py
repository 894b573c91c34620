"""Keep transductive training from moving candidates that have no image in the batch."""

from typing import NamedTuple, Self

import numpy as np

from zsl.methods.transductive.refinement import Batch
from zsl.methods.transductive.soft_kmeans import concentration, soft_assignment

# f = min(1, max(a / _MOST_ABSENT, 2 - m / _FEWEST_CLASSMATES)), for `concentration`'s a and m.
_MOST_ABSENT, _FEWEST_CLASSMATES = 1 / 3, 3


class Safeguard(NamedTuple):
    """An image's shares are v (f w + (1 - f) q), with v from `candidate_weights`.

    q are the network's own shares, which reinforce its mistakes, most of all when candidates are
    absent. w are refinement's, which stay fixed. In a large, balanced batch f = 0 and v = 1.
    """

    refined: np.ndarray  # v f w, (n_images, n_candidates)
    live_weights: np.ndarray  # v (1 - f), (n_candidates,)

    @classmethod
    def of(cls, batch: Batch, temperature: float) -> Self:
        scores = batch.scores + batch.corrections()[batch.groups]
        softness = temperature * float(batch.scores.std(axis=1).mean()) + 1e-30
        shares = soft_assignment(scores, softness)
        (absent, classmates), weights = concentration(shares), candidate_weights(shares)
        fixed = min(1, max(absent / _MOST_ABSENT, 2 - classmates / _FEWEST_CLASSMATES))
        return cls(fixed * weights * shares, (1 - fixed) * weights)


def candidate_weights(shares: np.ndarray) -> np.ndarray:
    """Return v_c = (1 - a)^2 min(1, sum_i w_ic / (a m))^4, the weight of candidate c's alignment.

    One network embeds all prototypes, so moving some moves the rest. Hence every v_c falls with a.
    """
    absent, classmates = concentration(shares)
    presence = np.minimum(shares.sum(axis=0) / (absent * classmates + 1e-9), 1)
    return (1 - absent) ** 2 * presence**4
