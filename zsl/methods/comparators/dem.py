"""DEM and PSR, two objectives for one network from prototypes to features.

DEM, which the SADLE paper calls DZSL: Zhang, Xiang and Gong, "Learning a Deep Embedding Model for
Zero-Shot Learning". PSR: Annadani and Biswas, "Preserving Semantic Relations for Zero-Shot
Learning". PSR's objective follows a reader's notes; its sampling and layers are a reconstruction.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Annotated, Any, Literal, Self

import numpy as np

from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.linalg import unit_rows
from zsl.core.training import Training
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import new_layer, perceptron, relu, squared_lengths
from zsl.methods.networks.network import Loss, SemanticNetwork, Weights, Width, can_rectify
from zsl.methods.networks.stacking import stacked_runs
from zsl.settings import NonNegative, Positive

Cosine = Annotated[float, "a number between -1 and 1", lambda value: -1 < value < 1]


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

    decay_setting = "penalty"
    search_space = {
        "penalty": (1e-3, 1e-4, 1e-5),
        "metric": ("cosine", "euclidean"),
        "max_steps": (25, 50, 100, 200, 400),
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("max_steps", stacked_runs("penalty")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = self.semantic_weights(train, rng, train.means.shape[1])
        weights["output_bias"] += train.means.mean(axis=0)  # so that no output starts dead
        return weights

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        return repeat(np.empty((n, 0), int))

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Loss:
        parts = self.stacked_prototypes(train, len(stack), hardware)
        means, rectified = hardware.put(train.means), can_rectify(train)
        fractions = hardware.put(train.counts / (len(train.y) * means.shape[1]), exact=True)

        def loss(weights: Weights, rows: Any) -> Any:
            features = self.project(weights, parts)
            errors = (relu(features) if rectified else features) - means
            return (squared_lengths(errors) * fractions).sum(-1)

        return loss

    def keep(self, train: Training, weights: Weights) -> None:
        super().keep(train, weights)
        self.rectified_ = can_rectify(train)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        features = self.project(self.weights_, self.split(prototypes, self.sources_))
        return relu(features) if self.rectified_ else features


class PSR(SemanticNetwork):
    """Map prototypes to features by f, and back by g, keeping the classes' relations.

    For a class r, let p(x) = cos(f(a_r), x) and e_c = cos(a_c, a_r). Another class is similar if
    e_c is at least ``threshold``, t. With x_i of class r, x_j of a similar class and x_k of a
    dissimilar one, it minimises the mean over the images x_i of

    -p(x_i) + (t - e_k) p(x_k) + lambda1 (max(0, t - p(x_j)) + max(0, p(x_j) - e_j))
    + lambda2 ||a_r - g(f(a_r))||^2.

    A step covers every x_i, through class means. It draws ``batch_size`` images, and each class
    takes as x_j and x_k those of them with the highest loss.

    Parameters
    ----------
    threshold : float
        The cosine from which two classes count as similar.
    lambda1, lambda2 : float
        Weights of the terms above.
    penalty : float
        On the weights.
    batch_size : int
        The images drawn in each step of Adam.
    """

    threshold: Cosine = 0.0
    lambda1: NonNegative = 0.1
    lambda2: NonNegative = 1.0
    hidden_size: Width = 512
    penalty: NonNegative = 5e-5
    learning_rate: Positive = 1e-3
    batch_size: Width = 100

    decay_setting = "penalty"
    search_space = {"max_steps": (25, 50, 100, 200)}
    fast_paths = FastPaths(checkpoints=Checkpoints("max_steps", stacked_runs("penalty")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        n_features = train.means.shape[1]
        return {
            **self.semantic_weights(train, rng, n_features),
            **new_layer(rng, "decoder_hidden", n_features, self.hidden_size),
            **new_layer(rng, "decoder_output", self.hidden_size, train.prototypes.shape[1]),
        }

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Loss:
        images, unit = unit_rows(train.X), unit_rows(train.prototypes)
        X, y, targets = map(hardware.put, (images, train.y, train.prototypes))
        means = hardware.put([images[train.y == c].mean(axis=0) for c in range(len(unit))])
        fractions = hardware.put(train.counts / len(train.y), exact=True)
        relations, classes = hardware.put(unit @ unit.T, exact=True), hardware.put(range(len(unit)))
        parts = self.stacked_prototypes(train, len(stack), hardware)

        def loss(weights: Weights, rows: Any) -> Any:
            embedded, labels = self.project(weights, parts), y[rows]
            factors = (squared_lengths(embedded) + 1e-12).rsqrt()
            own = (embedded * means).sum(-1) * factors
            # Each of these is (n_models, batch_size, n_classes).
            cosines, related = X[rows] @ embedded.mT * factors[:, None], relations[labels]
            others, gaps = labels[..., None] != classes, self.threshold - related
            outside = relu(self.threshold - cosines) + relu(cosines - related)
            by_class = (
                _hardest(gaps * cosines, others & (gaps > 0))
                + self.lambda1 * _hardest(outside, others & (gaps <= 0))
                + self.lambda2 * squared_lengths(perceptron(weights, "decoder", embedded) - targets)
            )
            # Adding 1 moves no minimum, and keeps the first loss positive for the divergence check.
            return ((1 - own + by_class) * fractions).sum(-1)

        return loss

    def keep(self, train: Training, weights: Weights) -> None:
        super().keep(train, {n: w for n, w in weights.items() if not n.startswith("decoder")})

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self.project(self.weights_, self.split(prototypes, self.sources_))


def _hardest(losses: Any, allowed: Any) -> Any:
    """Return each class's highest allowed loss in the batch, or 0 if it is allowed none."""
    return losses.masked_fill(~allowed, -np.inf).amax(-2).masked_fill(~allowed.any(-2), 0)
