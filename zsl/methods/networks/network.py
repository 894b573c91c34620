"""The base classes of the networks. Only fitting imports torch."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import layer, new_layer, relu, tanh
from zsl.settings import Count, Positive, Seed

Weights = Mapping[str, Any]
#: Maps the weights of a stack of models, and a batch of row numbers, to one loss for each model.
Loss = Callable[[Weights, Any], Any]
Device = Annotated[
    str, "'auto', 'cpu', 'cuda' or 'cuda:N'", re.compile(r"auto|cpu|cuda(:(0|[1-9]\d?))?").fullmatch
]
Width = Annotated[int, "a whole number from 1 to 16,384", lambda value: 1 <= value <= 16_384]
# Adam moves a weight by about the learning rate a step, so layers that start small soon forget
# their random start. The first layer starts large, and so keeps what tells prototypes apart.
SMALL_GAIN, _FIRST_GAIN = 0.2, 6.0


class Network(ZeroShotEstimator):
    """A method trained by Adam. It supplies `initial_weights` and `loss`.

    Parameters
    ----------
    learning_rate : float
        Adam's step size.
    precision : {"auto", "float32", "bfloat16"}
        Of the products. "auto" takes bfloat16 where the processor multiplies it natively.
    device : str
        A torch device. "auto" takes a GPU if there is one.
    random_state : int
        Seeds the initial weights and the batches.

    Attributes
    ----------
    weights_ : dict
        The trained matrices by name, each (n_in, n_out).
    loss_curve_ : ndarray of shape (n_steps,)
        The loss of each batch, without the penalty.
    precision_ : str
        The precision that was used.
    """

    learning_rate: Positive = 1e-4
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    device: Device = "auto"
    random_state: Seed = 0

    preprocessing = Preprocessing(unit_columns=True)
    #: The setting that holds the `decay`, if the weights have a penalty.
    decay_setting = ""

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Draw the weights to start from. Each is a matrix; a bias has one row."""
        raise NotImplementedError

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Loss:
        """Put the data on the device, and return the loss of the models in ``stack``."""
        raise NotImplementedError

    def n_steps(self, train: Training) -> int:
        return self.max_steps

    def decay(self) -> float:
        """Return p, for a penalty of p/2 times the sum of squared weights."""
        return getattr(self, self.decay_setting) if self.decay_setting else 0.0

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield row numbers for ``n`` batches at a time, without end."""
        return shuffled_rows(len(train.y), rng, (n, self.batch_size))

    def rate_factor(self, train: Training, step: int) -> float:
        """Return what multiplies the learning rate after ``step`` steps."""
        return 1.0

    def keep(self, train: Training, weights: Weights) -> None:
        """Store the trained weights, and whatever else prediction needs."""
        self.weights_ = dict(weights)

    def learn(self, train: Training) -> None:
        from zsl.methods.networks.loop import train_runs

        if not list(train_runs(train, [[self]], Hardware(self.device, self.precision))):
            raise FloatingPointError(
                f"{type(self).__name__} diverged: lower learning_rate, or use preprocess='auto'"
            )

    def start(self, train: Training) -> dict[str, np.ndarray]:
        """Return the initial weights for this model's seed."""
        return self.initial_weights(train, np.random.default_rng([self.random_state, 0]))

    def stream(self, train: Training, n: int) -> Iterator[np.ndarray]:
        """Return the batches for this model's seed, ``n`` at a time."""
        return self.batches(train, np.random.default_rng([self.random_state, 1]), n)


def can_rectify(train: Training) -> bool:
    """Say whether a ReLU's output can match the class means, give or take their rounding."""
    return bool(train.means.min() >= -1e-6 * np.abs(train.means).max())


def shuffled_rows(
    n_rows: int, rng: np.random.Generator, shape: int | tuple[int, int]
) -> Iterator[np.ndarray]:
    """Yield arrays of row numbers, from one shuffled pass over the rows after another."""
    waiting, count = np.empty(0, int), int(np.prod(shape))
    while True:
        n_passes = -(-(count - len(waiting)) // n_rows)
        waiting = np.concatenate([waiting, *(rng.permutation(n_rows) for _ in range(n_passes))])
        yield waiting[:count].reshape(shape)
        waiting = waiting[count:]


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

    def split(self, prototypes: np.ndarray, sources: np.ndarray) -> list[np.ndarray]:
        """Return the input of each first layer."""
        prototypes = prototypes.astype(np.float32)
        if self.fusion == "concat":
            return [prototypes]
        return [prototypes[:, sources == source] for source in np.unique(sources)]

    def stacked_prototypes(self, train: Training, n_models: int, hardware: Hardware) -> list[Any]:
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
