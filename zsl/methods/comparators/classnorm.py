"""Skorokhodov and Elhoseiny, "Class Normalization for (Continual)? Generalized Zero-Shot
Learning". Layers and schedule follow the authors' notebook in universome/class-norm.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import layer, new_layer, relu, softmax_loss
from zsl.methods.networks.network import Loss, Network, Weights, Width, can_rectify
from zsl.methods.networks.stacking import stacked_runs
from zsl.settings import Count, NonNegative, Positive

# The learning rate falls tenfold after every so many epochs.
_DECAY_EPOCHS = 25


def rescale(prototypes: np.ndarray) -> np.ndarray:
    """Give each prototype a mean square of 1."""
    return (unit_rows(prototypes) * np.sqrt(prototypes.shape[1])).astype(np.float32)


def embed(weights: Weights, prototypes: Any, statistics: dict[str, Any], rectified: bool) -> Any:
    """Apply the three layers. Statistics that are missing come from these classes, and are kept."""

    def standardise(name: str, values: Any) -> Any:
        # Variances are small, so the subtraction needs float32.
        exact = values if isinstance(values, np.ndarray) else values.float()
        centred = exact - statistics.setdefault(f"{name}_mean", exact.mean(-2)[..., None, :])
        if f"{name}_variance" not in statistics:
            squares = (centred * centred).sum(-2)[..., None, :]
            statistics[f"{name}_variance"] = squares / (values.shape[-2] - 1)
        # The authors divide by the variance, not by its root.
        scaled = centred * (1 / (statistics[f"{name}_variance"] + 1e-5))
        return scaled if exact is values else scaled.to(values.dtype)

    hidden = layer(weights, "middle", relu(layer(weights, "hidden", prototypes)))
    output = layer(weights, "output", standardise("second", relu(standardise("first", hidden))))
    return relu(output) if rectified else output


class ClassNorm(Network):
    """Map prototypes to features with three layers, standardised across the seen classes, by
    minimising the cross-entropy of ``scale`` times the cosines, plus penalty/2 ||weights||^2.

    New classes are standardised with the seen classes' statistics, never their own.
    The authors' last ReLU is kept unless class means are negative.

    Parameters
    ----------
    hidden_size : int
        Width of the hidden layers.
    scale : float
        Multiplies the cosines before the softmax.
    penalty : float
        On the weights.
    batch_size, epochs : int
        The images in each step of Adam, and the passes over all of them.
    """

    hidden_size: Width = 1024
    scale: Positive = 25.0
    penalty: NonNegative = 1e-4
    learning_rate: Positive = 5e-4
    batch_size: Width = 256
    epochs: Count = 50

    decay_setting = "penalty"
    search_space = {"scale": (25.0, 10.0, 5.0), "epochs": (2, 5, 10, 20)}
    fast_paths = FastPaths(checkpoints=Checkpoints("epochs", stacked_runs("scale", "penalty")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        size, n_features = self.hidden_size, train.X.shape[1]
        return {
            **new_layer(rng, "hidden", train.prototypes.shape[1], size),
            **new_layer(rng, "middle", size, size),
            # The paper's start: a variance of 1 / (hidden_size * n_features).
            **new_layer(rng, "output", size, n_features, gain=np.sqrt(3 / n_features)),
        }

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Loss:
        X, y = hardware.put(unit_rows(train.X)), hardware.put(train.y)
        classes = hardware.put(np.arange(len(train.counts)))
        rectified = can_rectify(train)
        prototypes = hardware.put(np.stack([rescale(train.prototypes)] * len(stack)))
        scales = hardware.put([[[float(model.scale)]] for model in stack], exact=True)

        def loss(weights: Weights, rows: Any) -> Any:
            embedded = embed(weights, prototypes, {}, rectified)
            factors = scales * (embedded.square().sum(-1, keepdim=True).float() + 1e-12).rsqrt()
            logits = (embedded @ X[rows].mT * factors).mT
            return softmax_loss(logits, y[rows][..., None] == classes)

        return loss

    def n_steps(self, train: Training) -> int:
        return self.epochs * self._epoch_steps(train)

    def rate_factor(self, train: Training, step: int) -> float:
        return 0.1 ** (step // (_DECAY_EPOCHS * self._epoch_steps(train)))

    def _epoch_steps(self, train: Training) -> int:
        return -(-len(train.y) // self.batch_size)

    def keep(self, train: Training, weights: Weights) -> None:
        statistics: dict[str, np.ndarray] = {}
        self.rectified_ = can_rectify(train)
        embed(weights, rescale(train.prototypes), statistics, self.rectified_)
        super().keep(train, {**weights, **statistics})

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return embed(self.weights_, rescale(prototypes), self.weights_, self.rectified_)
