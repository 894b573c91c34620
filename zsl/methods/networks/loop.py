"""The training loop of every network, on the CPU and on a GPU.

Every weight has a leading axis over models, so that one step trains a whole stack of them. On the
CPU a stack holds one model. On a GPU the step is captured in a CUDA graph and replayed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

# Batches are drawn, and losses fetched, this many steps at a time.
BLOCK = 100
_WARM_UP_STEPS = 3
_ALIGNMENT = 64  # numbers; the fast GPU kernels need aligned matrices
_NEGLIGIBLE = 1e-15
_FUSED = torch.__version__ >= "2.4"  # Intel Macs stop at 2.2, which cannot fuse on the CPU
_gpu_turn = RLock()

#: Maps stacked weights and a batch of row numbers to one loss for each model.
Loss = Callable[[dict[str, Tensor], Tensor], Tensor]


class Hardware:
    """A device, and the precision of the products on it. Adam's state is always float32."""

    def __init__(self, device: str = "auto", precision: str = "auto") -> None:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        self.device = torch.device(device)
        self.is_gpu = self.device.type == "cuda"
        if self.is_gpu and (self.device.index or 0) >= torch.cuda.device_count():
            raise ValueError(f"device is {device!r}, but torch finds no such GPU")
        if precision == "auto":
            precision = "bfloat16" if self._multiplies_bfloat16() else "float32"
        self.precision, self.dtype = precision, getattr(torch, precision)

    def _multiplies_bfloat16(self) -> bool:
        if self.is_gpu:
            return torch.cuda.get_device_capability(self.device)[0] >= 8
        # Without these instructions bfloat16 is emulated, and slower than float32.
        found = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
        return torch.backends.mkldnn.is_available() and bool(found.get("avx512_bf16"))

    def exclusive(self) -> AbstractContextManager[Any]:
        """Make threads take turns on a GPU: any call from another would abort a graph's capture."""
        return _gpu_turn if self.is_gpu else nullcontext()

    def put(self, values: Any, exact: bool = False) -> Tensor:
        """Copy to the device: integers as they are, reals as `dtype` or, if exact, float32."""
        array = np.require(values, requirements=["C", "W"])
        dtype = torch.int64 if array.dtype.kind in "iu" else torch.float32 if exact else self.dtype
        return torch.from_numpy(array).to(self.device).to(dtype)


class _Group(NamedTuple):
    """Adam's view of neighbouring models that share a learning rate and a penalty."""

    state: tuple[Tensor, ...]  # weights, gradient, its running mean and its running square
    steps: Tensor
    first_rate: float
    rate: Tensor
    penalty: float


class Trainer:
    """Adam on a stack of models, each with its own start, batches, learning rate and penalty.

    A penalty p stands for p/2 times the sum of squared weights, and enters as weight decay.
    Each of ``batches`` yields arrays of `BLOCK` batches.
    """

    def __init__(
        self,
        hardware: Hardware,
        loss: Loss,
        starts: Sequence[dict[str, np.ndarray]],
        batches: Sequence[Iterator[np.ndarray]],
        rates: Sequence[float],
        penalties: Sequence[float],
    ) -> None:
        self.hardware, self.loss, self.batches = hardware, loss, batches
        self.n_steps = 0
        self._shapes = {name: array.shape for name, array in starts[0].items()}
        padded = [-(-array.size // _ALIGNMENT) * _ALIGNMENT for array in starts[0].values()]
        self._offsets = np.cumsum([0, *padded]).tolist()

        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=hardware.device)

        # One row holds all of a model's weights, so that Adam is a single pass over memory.
        self._state = zeros(4, len(starts), self._offsets[-1])
        self._flat, gradient = self._state[0], self._state[1]
        self._weights, self._gradients = self._views(self._flat), self._views(gradient)
        for number, start in enumerate(starts):
            for name, array in start.items():
                self._weights[name][number].copy_(hardware.put(array, exact=True))
        self._working = self._flat.to(hardware.dtype)  # the same memory in float32
        self._leaves = self._views(self._working)

        self._groups, first = [], 0
        for (rate, penalty), group in groupby(zip(rates, penalties, strict=True)):
            last = first + len(list(group))
            state = self._state[:, first:last].unbind()
            self._groups.append(_Group(state, zeros(), float(rate), zeros(), float(penalty)))
            first = last

        self._position = zeros(1, dtype=torch.int64)
        self._table = self._draw()
        self._losses = zeros(BLOCK, len(starts))
        self._graph: torch.cuda.CUDAGraph | None = None
        # cuBLAS keeps a workspace for each stream; sharing one lets the warm-up create it.
        self._side = torch.cuda.Stream(hardware.device) if hardware.is_gpu else None

    def _views(self, flat: Tensor) -> dict[str, Tensor]:
        return {
            name: flat[:, offset : offset + np.prod(shape)].unflatten(1, shape)
            for (name, shape), offset in zip(self._shapes.items(), self._offsets, strict=False)
        }

    def _draw(self) -> Tensor:
        return self.hardware.put(np.stack([next(batches) for batches in self.batches], axis=1))

    def weights(self, number: int) -> dict[str, np.ndarray]:
        """Copy out one model's weights."""
        return {name: stack[number].cpu().numpy().copy() for name, stack in self._weights.items()}

    def is_finite(self) -> np.ndarray:
        """Mark the models whose weights and Adam state have not overflowed."""
        return self._state.sum(dim=(0, 2)).isfinite().cpu().numpy()

    def advance(self, stop: int, rate_factor: float = 1.0) -> np.ndarray:
        """Train until step ``stop``, or the block's end. Return the losses (n_steps, n_models)."""
        first = self.n_steps % BLOCK
        if self.n_steps and not first:
            self._table.copy_(self._draw())
            self._position.zero_()
            # Weights of dead units decay toward subnormal numbers, which slow many CPUs down.
            for part in self._state[0], self._state[2]:
                part.masked_fill_(part.abs() < _NEGLIGIBLE, 0)
            self._state[3].clamp_(min=_NEGLIGIBLE**2)
        for group in self._groups:
            group.rate.fill_(group.first_rate * rate_factor)
        count = min(stop - self.n_steps, BLOCK - first)
        step = self._gpu_step if self.hardware.is_gpu else self._step
        for _ in range(count):
            step()
            self.n_steps += 1
        return self._losses[first : first + count].cpu().numpy().copy()

    def _step(self) -> None:
        """Take one step. It changes tensors only in place and reads none back, as graphs need."""
        rows = self._table.index_select(0, self._position)[0]
        leaves = {name: view.detach().requires_grad_() for name, view in self._leaves.items()}
        with torch.enable_grad():
            losses = self.loss(leaves, rows)
            found = torch.autograd.grad(losses.sum(), list(leaves.values()), allow_unused=True)
        for target, gradient in zip(self._gradients.values(), found, strict=True):
            if gradient is not None:
                target.copy_(gradient)
        self._losses.index_copy_(0, self._position, losses.detach().float()[None])
        self._position += 1
        for (weights, gradient, mean, square), steps, _, rate, penalty in self._groups:
            # The function behind `torch.optim.Adam`, whose constructor imports the compiler and
            # so takes longer than a small fit.
            adam(
                *([weights], [gradient], [mean], [square], [], [steps]),
                fused=_FUSED or self.hardware.is_gpu,
                foreach=False,
                lr=rate,
                beta1=0.9,
                beta2=0.999,
                weight_decay=penalty,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )
        if self._working is not self._flat:
            self._working.copy_(self._flat)

    def _gpu_step(self) -> None:
        if self._graph is not None:
            self._graph.replay()
            return
        with torch.cuda.device(self.hardware.device):
            torch.cuda.synchronize()
            if self.n_steps < _WARM_UP_STEPS:  # capture needs a few steps on a side stream first
                with torch.cuda.stream(self._side):
                    self._step()
                torch.cuda.synchronize()
                return
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(
                self._graph, stream=self._side, capture_error_mode="thread_local"
            ):
                self._step()
            self._graph.replay()  # capturing ran nothing
