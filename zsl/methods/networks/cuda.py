"""Replay a training step as a CUDA graph, which spares a GPU the wait for Python."""

from collections.abc import Callable
from threading import RLock

import torch

#: Threads take turns on a GPU, because any call from another would abort a graph's capture.
GPU_LOCK = RLock()
WARM_UP_STEPS = 3


class StepGraph:
    """A step that changes tensors only in place and reads none back, captured after a warm-up."""

    def __init__(self, device: torch.device) -> None:
        # cuBLAS keeps a workspace for each stream; sharing one lets the warm-up create it.
        self._device, self._side = device, torch.cuda.Stream(device)
        self._graph: torch.cuda.CUDAGraph | None = None

    def run(self, step: Callable[[], None], n_done: int) -> None:
        """Take one step, after ``n_done`` earlier ones."""
        if self._graph is not None:
            self._graph.replay()
            return
        with torch.cuda.device(self._device):
            torch.cuda.synchronize()
            if n_done < WARM_UP_STEPS:  # capture needs a few steps on a side stream first
                with torch.cuda.stream(self._side):
                    step()
                torch.cuda.synchronize()
                return
            self._graph = graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self._side, capture_error_mode="thread_local"):
                step()
            graph.replay()  # capturing ran nothing
