"""How much each source of joined descriptions counts in the default method's kernel."""

import numpy as np

from zsl.core.linalg import squared_distances
from zsl.core.training import Training
from zsl.methods.default.gaussian import sample_classes

# No weight is 0, since a source that tells no seen classes apart may yet tell new ones apart.
SOURCE_WEIGHTS = (1.0, 0.3, 0.1, 0.03)
_CLASSES_TO_WEIGH_BY = 500


def source_weights(train: Training, gamma: float, penalties: np.ndarray) -> np.ndarray:
    """Weigh each semantic source in turn, for the least leave-one-out error. Return (n_sources,).

    A weight multiplies its source's share of the squared distance between two prototypes.
    ``penalties`` holds each class's noise variance, and a noisy class's error counts for less.
    """
    weights = np.ones(train.sources.max() + 1)
    if len(weights) == 1:
        return weights
    sample, means = train.shared(_classes_to_weigh_by)
    prototypes, penalties = train.prototypes[sample], penalties[sample]

    def error(distances: np.ndarray) -> float:
        # The kernel of `KernelMeans`: the mean squared distance is twice the total variance.
        kernel = np.exp(-2 * gamma * distances / (distances.mean() or 1))
        inverse = np.linalg.inv(kernel + np.diag(penalties))
        errors = inverse @ means / np.diag(inverse)[:, None]
        return np.sum(errors**2 / penalties[:, None])

    total = squared_distances(prototypes, prototypes)
    for source in range(len(weights)):
        part = prototypes[:, train.sources == source]
        if np.ptp(part, axis=0).any():
            own = squared_distances(part, part)
            errors = np.array([error(total - (1 - weight) * own) for weight in SOURCE_WEIGHTS])
            # Of weights that only rounding tells apart, take the largest.
            weights[source] = SOURCE_WEIGHTS[np.argmax(errors <= errors.min() * (1 + 1e-9))]
            total -= (1 - weights[source]) * own
    return weights


def _classes_to_weigh_by(train: Training) -> tuple[np.ndarray, np.ndarray]:
    sample = sample_classes(len(train.counts), _CLASSES_TO_WEIGH_BY)
    means = train.means[sample]
    # The errors' lengths depend only on the means' inner products, which this narrow factor keeps.
    return sample, np.transpose(np.linalg.qr((means - means.mean(axis=0)).T, mode="r"))
