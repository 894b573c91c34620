"""DEM: Zhang, Xiang and Gong, "Learning a Deep Embedding Model for Zero-Shot Learning".

The SADLE paper calls it DZSL.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from zsl.core.estimator import Grid
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.training import Training
from zsl.methods.networks.layers import is_non_negative, relu, squared_lengths
from zsl.methods.networks.network import Loss, Weights, Width
from zsl.methods.networks.semantic import SemanticNetwork
from zsl.methods.networks.stacking import stacked_runs
from zsl.settings import NonNegative, Positive

if TYPE_CHECKING:
    from zsl.methods.networks.hardware import Hardware


class DEM(SemanticNetwork):
    """Map prototypes to features with two layers f, by minimising

    mean over images and dimensions of (f(prototype) - x)^2 + penalty/2 ||weights||^2.

    Up to a constant, the images enter only through their class means. Each step therefore takes
    the exact gradient, and hundreds of steps stand in for the authors' million mini-batches.
    The authors' last ReLU is kept unless class means are negative, which it could never reach.

    Parameters
    ----------
    penalty : float
        On the weights.
    metric : {"cosine", "euclidean", "dot"}
        How an image is compared with f(prototype).
    """

    hidden_size: Width = 700
    penalty: NonNegative = 1e-4
    learning_rate: Positive = 1e-3
    metric: Literal["cosine", "euclidean", "dot"] = "cosine"

    search_space: ClassVar[Grid] = {
        "penalty": (1e-3, 1e-4, 1e-5),
        "metric": ("cosine", "euclidean"),
        "max_steps": (25, 50, 100, 200, 400),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("max_steps", stacked_runs("penalty")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = self.semantic_weights(train, rng, train.means.shape[1])
        weights["output_bias"] += train.means.mean(axis=0)  # so that no output starts dead
        return weights

    def loss(self, train: Training, stack: Sequence[Self], hardware: "Hardware") -> Loss:
        parts = self.stacked_prototypes(train, len(stack), hardware)
        means, rectified = hardware.put(train.means), is_non_negative(train.means)
        fractions = hardware.put(train.counts / (len(train.y) * means.shape[1]), exact=True)

        def loss(weights: Weights, rows: Any) -> Any:
            errors = self._features(weights, parts, rectified) - means
            return (squared_lengths(errors) * fractions).sum(-1)

        return loss

    def decay(self) -> float:
        return self.penalty

    def keep(self, train: Training, weights: Weights) -> None:
        super().keep(train, weights)
        self.rectified_ = is_non_negative(train.means)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self._features(self.weights_, self.split(prototypes, self.sources_), self.rectified_)

    def _features(self, weights: Weights, parts: Sequence[Any], rectified: bool) -> Any:
        features = self.project(weights, parts)
        return relu(features) if rectified else features
