"""Replay a training step as a CUDA graph, which spares a GPU the wait for Python."""

from collections.abc import Callable, Iterator

import torch

WARM_UP_STEPS = 3


def graphed(step: Callable[[], None], device: torch.device) -> Iterator[None]:
    """Take a ``step`` at each iteration. After a warm-up, capture it once and replay it."""
    # cuBLAS keeps a workspace for each stream; sharing one lets the warm-up create it.
    side = torch.cuda.Stream(device)
    for _ in range(WARM_UP_STEPS):  # capture needs a few steps on a side stream first
        with torch.cuda.device(device):
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                step()
            torch.cuda.synchronize()
        yield
    with torch.cuda.device(device):
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            step()
    while True:
        graph.replay()  # capturing ran nothing
        yield
