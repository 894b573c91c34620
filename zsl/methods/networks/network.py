"""The base class of the networks. Only fitting imports torch."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training
from zsl.settings import Positive, Seed

if TYPE_CHECKING:
    from zsl.methods.networks.hardware import Hardware

Weights = Mapping[str, Any]
#: Maps the weights of a stack of models, and a batch of row numbers, to one loss for each model.
Loss = Callable[[Weights, Any], Any]
Device = Annotated[
    str, "'auto', 'cpu', 'cuda' or 'cuda:N'", re.compile(r"auto|cpu|cuda(:(0|[1-9]\d?))?").fullmatch
]
Width = Annotated[int, "a whole number from 1 to 16,384", lambda value: 1 <= value <= 16_384]


class Network(ZeroShotEstimator):
    """A method trained by Adam. It supplies `initial_weights`, `loss`, `n_steps` and `decay`.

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

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Draw the weights to start from. Each is a matrix; a bias has one row."""
        raise NotImplementedError

    def loss(self, train: Training, stack: Sequence[Self], hardware: "Hardware") -> Loss:
        """Put the data on the device, and return the loss of the models in ``stack``."""
        raise NotImplementedError

    def n_steps(self, train: Training) -> int:
        raise NotImplementedError

    def decay(self) -> float:
        """Return p, for a penalty of p/2 times the sum of squared weights."""
        return 0.0

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield row numbers for ``n`` batches at a time, without end. By default, no rows."""
        while True:
            yield np.empty((n, 0), int)

    def rate_factor(self, train: Training, step: int) -> float:
        """Return what multiplies the learning rate after ``step`` steps."""
        return 1.0

    def keep(self, train: Training, weights: Weights) -> None:
        """Store the trained weights, and whatever else prediction needs."""
        self.weights_ = dict(weights)

    def learn(self, train: Training) -> None:
        from zsl.methods.networks.hardware import Hardware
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
