"""What the networks share: their settings, their layers, and fitting by way of `loop`.

Layers take NumPy arrays or stacked tensors alike, so prediction needs no torch.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np

from zsl.core.estimator import ZeroShotEstimator
from zsl.core.fast_paths import group
from zsl.core.preprocess import Preprocessing
from zsl.core.progress import progress
from zsl.core.training import Training
from zsl.settings import Positive, Seed

if TYPE_CHECKING:
    from zsl.methods.networks.loop import Hardware, Loss

Weights = Mapping[str, Any]
Device = Annotated[
    str, "'auto', 'cpu', 'cuda' or 'cuda:N'", re.compile(r"auto|cpu|cuda(:(0|[1-9]\d?))?").fullmatch
]
Width = Annotated[int, "a whole number from 1 to 16,384", lambda value: 1 <= value <= 16_384]
# A GPU trains at most this many models at once, and at most this many weights (5 GB of state).
_MAX_STACK, _MAX_STACKED_WEIGHTS = 32, 2**28
# A loss that ends this many times above its start has diverged, though it is finite.
_BLOW_UP = 100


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

    def loss(self, train: Training, stack: Sequence[Self], hardware: "Hardware") -> "Loss":
        """Put the data on the device, and return the loss of the models in ``stack``."""
        raise NotImplementedError

    def n_steps(self, train: Training) -> int:
        raise NotImplementedError

    def decay(self) -> float:
        """Return p, for a penalty of p/2 times the sum of squared weights."""
        raise NotImplementedError

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield row numbers for ``n`` batches at a time, without end. By default, no rows."""
        while True:
            yield np.empty((n, 0), int)

    def schedule(self, train: Training, step: int) -> tuple[float, float]:
        """Return the learning rate's factor at ``step``, and the step at which that changes."""
        return 1.0, np.inf

    def keep(self, train: Training, weights: Weights) -> None:
        """Store the trained weights, and whatever else prediction needs."""
        self.weights_ = dict(weights)

    def learn(self, train: Training) -> None:
        if not list(_learn_runs(train, [[self]], ())):
            raise FloatingPointError(
                f"{type(self).__name__} diverged: lower learning_rate, or use preprocess='auto'"
            )

    def start(self, train: Training) -> dict[str, np.ndarray]:
        """Return the initial weights for this model's seed."""
        return self.initial_weights(train, np.random.default_rng([self.random_state, 0]))

    def stream(self, train: Training, n: int) -> Iterator[np.ndarray]:
        """Return the batches for this model's seed, ``n`` at a time."""
        return self.batches(train, np.random.default_rng([self.random_state, 1]), n)

    def _finish(
        self, train: Training, weights: Weights, losses: np.ndarray, precision: str
    ) -> None:
        self.keep(train, weights)
        self.loss_curve_, self.precision_ = losses, precision

    def _stack_size(self, train: Training) -> int:
        n_weights = sum(array.size for array in self.start(train).values())
        return int(np.clip(_MAX_STACKED_WEIGHTS // n_weights, 1, _MAX_STACK))


def stacked_runs(*stackable: str) -> Callable[..., Iterator[Any]]:
    """Return the ``learn`` of a network's `Checkpoints`.

    On a GPU it trains several runs at once, if they differ only in their learning rate, their seed
    and the ``stackable`` settings.
    """
    return partial(_learn_runs, stackable=stackable)


def _learn_runs(
    train: Training, runs: list[list[Any]], stackable: Sequence[str], stack_size: int | None = None
) -> Iterator[Any]:
    from zsl.methods.networks.loop import Hardware

    run_of = {id(run[0]): run for run in runs}
    for alike in group([run[0] for run in runs], {"learning_rate", "random_state", *stackable}):
        hardware = Hardware(alike[0].device, alike[0].precision)
        alike.sort(key=lambda model: (model.learning_rate, model.decay()))
        size = stack_size or (alike[0]._stack_size(train) if hardware.is_gpu else 1)
        for first in range(0, len(alike), size):
            with hardware.exclusive():
                stack = [run_of[id(model)] for model in alike[first : first + size]]
                yield from _train(train, stack, hardware)


def _train(train: Training, runs: list[list[Any]], hardware: "Hardware") -> Iterator[Any]:
    """Train one stack. The models of a run differ only in when they stop."""
    from zsl.methods.networks.loop import BLOCK, Trainer

    stack = [run[0] for run in runs]
    trainer = Trainer(
        hardware,
        stack[0].loss(train, stack, hardware),
        [model.start(train) for model in stack],
        [model.stream(train, BLOCK) for model in stack],
        [model.learning_rate for model in stack],
        [model.decay() for model in stack],
    )
    due: dict[int, list[tuple[int, Any]]] = {}
    for number, run in enumerate(runs):
        for model in run:
            due.setdefault(model.n_steps(train), []).append((number, model))
    blocks = []
    with progress(None, f"Training {type(stack[0]).__name__}", max(due)) as bar:
        for stop in sorted(due):
            while trainer.n_steps < stop:
                factor, until = stack[0].schedule(train, trainer.n_steps)
                blocks.append(trainer.advance(min(stop, until), factor))
                bar.update(len(blocks[-1]))
                if not np.isfinite(blocks[-1][-1]).any():
                    return
            curves = np.concatenate(blocks).T
            sound = trainer.is_finite() & (np.median(curves[:, -9:], 1) <= _BLOW_UP * curves[:, 0])
            for number, model in due[stop]:
                if sound[number]:
                    model._finish(
                        train, trainer.weights(number), curves[number], hardware.precision
                    )
                    yield model


def shuffled_rows(n_rows: int, rng: np.random.Generator, count: int) -> Iterator[np.ndarray]:
    """Yield ``count`` row numbers at a time from one shuffled pass after another."""
    waiting = np.empty(0, int)
    while True:
        n_passes = -(-(count - len(waiting)) // n_rows)
        waiting = np.concatenate([waiting, *(rng.permutation(n_rows) for _ in range(n_passes))])
        yield waiting[:count]
        waiting = waiting[count:]


def uniform(rng: np.random.Generator, shape: tuple[int, int], bound: float) -> np.ndarray:
    """Draw float32 values between -bound and bound."""
    return (rng.random(shape, np.float32) - 0.5) * np.float32(2 * bound)


def typical_length(rows: np.ndarray) -> float:
    """Return the root of the mean squared length."""
    return float(np.linalg.norm(rows.astype(np.float64)) / np.sqrt(len(rows)))


def new_layer(
    rng: np.random.Generator, name: str, n_in: int, n_out: int, gain: float = 1.0
) -> dict[str, np.ndarray]:
    """Draw a fully connected layer. At a gain of 1 its weights are those of `torch.nn.Linear`."""
    bias = np.zeros((1, n_out), np.float32)
    return {name: uniform(rng, (n_in, n_out), gain / np.sqrt(n_in)), f"{name}_bias": bias}


def layer(weights: Weights, name: str, inputs: Any) -> Any:
    return inputs @ weights[name] + weights[f"{name}_bias"]


def relu(values: Any) -> Any:
    return np.maximum(values, 0) if isinstance(values, np.ndarray) else values.relu()


def tanh(values: Any) -> Any:
    return np.tanh(values) if isinstance(values, np.ndarray) else values.tanh()


def squared_lengths(rows: Any) -> Any:
    """Sum a tensor's squares over its last axis."""
    return rows.square().sum(-1).float()


def cross_entropy(logits: Any, one_hot: Any) -> Any:
    """Average the softmax loss over each model's batch."""
    return -(logits.float().log_softmax(-1) * one_hot).sum(-1).mean(-1)


def is_non_negative(train: Training) -> bool:
    """Say whether a ReLU's output can match the class means, give or take their rounding."""
    return bool(train.means.min() >= -1e-6 * np.abs(train.means).max())
