"""The training loop of every network: take a batch, differentiate its loss, step with Adam.

Every weight has a first axis over the models of a stack. A plain `fit` trains a stack of one.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from zsl.core.progress import progress
from zsl.core.training import Training
from zsl.methods.networks.adam import Adam
from zsl.methods.networks.cuda import StepGraph
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.network import Loss, Network

# Batches are drawn, and losses fetched, this many steps at a time.
BLOCK = 100
# A loss that ends this many times above its start has diverged, though it is finite.
_BLOW_UP = 100


def train_runs(train: Training, runs: list[list[Network]], hardware: Hardware) -> Iterator[Network]:
    """Yield each model as it is fitted, unless it diverged. A run's models differ in length."""
    stack, blocks = [run[0] for run in runs], []
    stops = sorted({model.n_steps(train) for run in runs for model in run})
    title = f"Training {type(stack[0]).__name__}"
    with hardware.exclusive(), progress(None, title, stops[-1]) as bar:
        loss = stack[0].loss(train, stack, hardware)
        settings = [(model.learning_rate, model.decay()) for model in stack]
        adam = Adam(hardware, [model.start(train) for model in stack], settings)
        trainer = Trainer(hardware, loss, adam, [model.stream(train, BLOCK) for model in stack])
        for stop in stops:
            while trainer.n_steps < stop:
                factor, until = stack[0].schedule(train, trainer.n_steps)
                blocks.append(trainer.advance(int(min(stop, until)), factor))
                bar.update(len(blocks[-1]))
                if not np.isfinite(blocks[-1][-1]).any():
                    return
            curves = np.concatenate(blocks).T
            sound = adam.is_finite() & (np.median(curves[:, -9:], 1) <= _BLOW_UP * curves[:, 0])
            for i in np.flatnonzero(sound).tolist():
                for model in [model for model in runs[i] if model.n_steps(train) == stop]:
                    weights = {name: w[i].cpu().numpy().copy() for name, w in adam.weights.items()}
                    model.keep(train, weights)
                    model.loss_curve_, model.precision_ = curves[i], hardware.precision
                    yield model


class Trainer:
    """Take steps on a loss. Each model's stream yields its row numbers for `BLOCK` batches."""

    def __init__(
        self, hardware: Hardware, loss: Loss, adam: Adam, streams: Sequence[Iterator[np.ndarray]]
    ) -> None:
        self.loss, self.adam, self.n_steps = loss, adam, 0
        self._blocks = (hardware.put(np.stack(rows, axis=1)) for rows in zip(*streams, strict=True))
        self._batches, self._losses = next(self._blocks), hardware.zeros(BLOCK, len(streams))
        self._position = hardware.zeros(1).long()
        self._graph = StepGraph(hardware.device) if hardware.is_gpu else None

    def advance(self, stop: int, rate_factor: float = 1.0) -> np.ndarray:
        """Train until step ``stop``, or the block's end. Return the losses (n_steps, n_models)."""
        first = self.n_steps % BLOCK
        if self.n_steps and not first:
            self._batches.copy_(next(self._blocks))
            self._position.zero_()
            self.adam.flush_subnormals()
        self.adam.scale_rates(rate_factor)
        count = min(stop - self.n_steps, BLOCK - first)
        for _ in range(count):
            if self._graph is None:
                self._step()
            else:
                self._graph.run(self._step, self.n_steps)
            self.n_steps += 1
        return self._losses[first : first + count].cpu().numpy().copy()

    def _step(self) -> None:
        """Take one step. It changes tensors only in place and reads none back, as graphs need."""
        rows = self._batches.index_select(0, self._position)[0]
        weights = {n: w.detach().requires_grad_() for n, w in self.adam.rounded_weights.items()}
        with torch.enable_grad():
            losses = self.loss(weights, rows)
            gradients = torch.autograd.grad(losses.sum(), [*weights.values()], allow_unused=True)
        self._losses.index_copy_(0, self._position, losses.detach().float()[None])
        self._position += 1
        self.adam.step(gradients)
