"""Train several models of a search at once, as one stack, since one is too small to fill a GPU."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from zsl.core.fast_paths import group
from zsl.core.training import Training
from zsl.methods.networks.hardware import Hardware

# A stack holds at most this many models, and at most this many weights (5 GB of state).
_MAX_MODELS, _MAX_WEIGHTS = 32, 2**28


def stacked_runs(*stackable: str) -> Callable[..., Iterator[Any]]:
    """Return the ``learn`` of a network's `Checkpoints`.

    On a GPU it stacks runs that differ only in learning rate, seed and the ``stackable`` settings.
    """

    def learn(train: Training, runs: list[list[Any]], stack_size: int = 0) -> Iterator[Any]:
        from zsl.methods.networks.loop import train_runs

        run_of = {id(run[0]): run for run in runs}
        for alike in group([run[0] for run in runs], {"learning_rate", "random_state", *stackable}):
            hardware, size = Hardware(alike[0].device, alike[0].precision), stack_size or 1
            alike.sort(key=lambda model: (model.learning_rate, model.decay()))
            if hardware.is_gpu and not stack_size:
                n_weights = sum(array.size for array in alike[0].start(train).values())
                size = int(np.clip(_MAX_WEIGHTS // n_weights, 1, _MAX_MODELS))
            for first in range(0, len(alike), size):
                stack = [run_of[id(model)] for model in alike[first : first + size]]
                yield from train_runs(train, stack, hardware)

    return learn


def nonzero_settings(stack: Sequence[Any], names: Sequence[str], hardware: Any) -> dict[str, Any]:
    """Return each setting as a tensor (n_models,). Leave out those that are 0 in every model."""
    values = {name: [float(model.get_params()[name]) for model in stack] for name in names}
    return {name: hardware.put(row, exact=True) for name, row in values.items() if any(row)}
