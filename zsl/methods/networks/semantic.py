"""The two-layer prototype encoder of DEM, which SADLE and PSR adopt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from zsl.core.training import Training
from zsl.methods.networks.layers import layer, new_layer, relu, tanh
from zsl.methods.networks.network import Network, Weights, Width
from zsl.settings import Count, Positive

if TYPE_CHECKING:
    from zsl.methods.networks.hardware import Hardware

# Adam moves a weight by about the learning rate a step, so layers that start small soon forget
# their random start. The first layer starts large, and so keeps what tells prototypes apart.
SMALL_GAIN, _FIRST_GAIN = 0.2, 6.0


class SemanticNetwork(Network):
    """A network that takes prototypes through one hidden layer.

    Parameters
    ----------
    hidden_size : int
        Width of that layer.
    fusion : {"concat", "tanh"}
        Feed all sources to one ReLU layer, or add up a tanh layer for each.
    fusion_weight : float
        The weight of the first source in that sum. DEM gives attributes 3.
    max_steps : int
        Steps of Adam.
    """

    hidden_size: Width = 750
    fusion: Literal["concat", "tanh"] = "concat"
    fusion_weight: Positive = 3.0
    max_steps: Count = 200

    def n_steps(self, train: Training) -> int:
        return self.max_steps

    def split(self, prototypes: np.ndarray, sources: np.ndarray) -> list[np.ndarray]:
        """Return the input of each first layer."""
        prototypes = prototypes.astype(np.float32)
        if self.fusion == "concat":
            return [prototypes]
        return [prototypes[:, sources == source] for source in np.unique(sources)]

    def stacked_prototypes(self, train: Training, n_models: int, hardware: "Hardware") -> list[Any]:
        """Return `split` of the seen prototypes on the device, once for each model."""
        parts = self.split(train.prototypes, train.sources)
        return [hardware.put(np.stack([part] * n_models)) for part in parts]

    def semantic_weights(
        self, train: Training, rng: np.random.Generator, n_out: int
    ) -> dict[str, np.ndarray]:
        """Draw both layers."""
        weights = new_layer(rng, "output", self.hidden_size, n_out, SMALL_GAIN)
        for number, part in enumerate(self.split(train.prototypes, train.sources)):
            rms_length = float(np.linalg.norm(part.astype(float)) / np.sqrt(len(part)))
            gain = _FIRST_GAIN / (rms_length or 1)
            weights |= new_layer(rng, f"hidden{number}", part.shape[1], self.hidden_size, gain)
        return weights

    def project(self, weights: Weights, parts: Sequence[Any]) -> Any:
        """Apply both layers, short of the last activation."""
        hidden = [layer(weights, f"hidden{number}", part) for number, part in enumerate(parts)]
        if self.fusion == "concat":
            return layer(weights, "output", relu(hidden[0]))
        fused = sum(map(tanh, hidden[1:]), self.fusion_weight * tanh(hidden[0]))
        return layer(weights, "output", fused)

    def keep(self, train: Training, weights: Weights) -> None:
        super().keep(train, weights)
        self.sources_ = train.sources
