"""The training loop of every network: take a batch, differentiate its loss, step with Adam.

Every weight has a first axis over the models of a stack. A plain `fit` trains a stack of one.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from zsl.core.progress import progress
from zsl.core.training import Training
from zsl.methods.networks.adam import Adam
from zsl.methods.networks.cuda import graphed
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.network import Loss, Network

# Batches are drawn, and divergence is checked, this many steps at a time.
BLOCK = 100
# A loss that ends this many times above its start has diverged, though it is finite.
_BLOW_UP = 100


def train_runs(train: Training, runs: list[list[Network]], hardware: Hardware) -> Iterator[Network]:
    """Yield each model as it is fitted, unless it diverged. A run's models differ in length."""
    stack, history = [run[0] for run in runs], []
    stops = {model.n_steps(train) for run in runs for model in run}
    with hardware.exclusive():
        loss = stack[0].loss(train, stack, hardware)
        settings = [(model.learning_rate, model.decay()) for model in stack]
        adam = Adam(hardware, [model.start(train) for model in stack], settings)
        steps = take_steps(hardware, loss, adam, [model.stream(train, BLOCK) for model in stack])
        for step in progress(range(1, max(stops) + 1), f"Training {type(stack[0]).__name__}"):
            adam.scale_rates(stack[0].rate_factor(train, step - 1))
            history.append(next(steps))
            if step % BLOCK == 0 and not history[-1].isfinite().any():
                return
            if step not in stops:
                continue
            curves = torch.stack(history).cpu().numpy().T
            sound = adam.is_finite() & (np.median(curves[:, -9:], 1) <= _BLOW_UP * curves[:, 0])
            for i in np.flatnonzero(sound).tolist():
                for model in [model for model in runs[i] if model.n_steps(train) == step]:
                    weights = {name: w[i].cpu().numpy().copy() for name, w in adam.weights.items()}
                    model.keep(train, weights)
                    model.loss_curve_, model.precision_ = curves[i], hardware.precision
                    yield model


def take_steps(
    hardware: Hardware, loss: Loss, adam: Adam, streams: Sequence[Iterator[np.ndarray]]
) -> Iterator[torch.Tensor]:
    """Step on one batch of each model's stream at a time, and yield the losses (n_models,)."""
    rows, latest = hardware.zeros(0).long(), hardware.zeros(len(streams))

    def step() -> None:
        """Change tensors only in place and read none back, as a CUDA graph needs."""
        weights = {n: w.detach().requires_grad_() for n, w in adam.rounded_weights.items()}
        with torch.enable_grad():
            losses = loss(weights, rows)
            gradients = torch.autograd.grad(losses.sum(), [*weights.values()], allow_unused=True)
        latest.copy_(losses.detach())
        adam.step(gradients)

    run = graphed(step, hardware.device).__next__ if hardware.is_gpu else step
    for blocks in zip(*streams, strict=True):
        for batch in hardware.put(np.stack(blocks, axis=1)):
            rows.resize_as_(batch).copy_(batch)  # only the first batch resizes
            run()
            yield latest.clone()
        adam.flush_subnormals()
