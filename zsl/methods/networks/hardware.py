"""Where a network trains, and in what precision. Importing this file does not import torch."""

from contextlib import AbstractContextManager, nullcontext
from threading import RLock
from typing import Any

import numpy as np

# Threads take turns on a GPU, because any call from another would abort a graph's capture.
_GPU_LOCK = RLock()


class Hardware:
    """A device, and the precision of the products on it. Adam's state is always float32."""

    def __init__(self, device: str = "auto", precision: str = "auto") -> None:
        import torch

        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        self.device = torch.device(device)
        self.is_gpu = self.device.type == "cuda"
        if self.is_gpu and (self.device.index or 0) >= torch.cuda.device_count():
            raise ValueError(f"device is {device!r}, but torch finds no such GPU")
        if self.is_gpu:
            is_native = torch.cuda.get_device_capability(self.device)[0] >= 8
        else:  # without these instructions bfloat16 is emulated, and slower than float32
            found = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
            is_native = torch.backends.mkldnn.is_available() and bool(found.get("avx512_bf16"))
        if precision == "auto":
            precision = "bfloat16" if is_native else "float32"
        self.precision, self.dtype, self._torch = precision, getattr(torch, precision), torch

    def exclusive(self) -> AbstractContextManager[Any]:
        """Return the lock to hold while training. The CPU needs none."""
        return _GPU_LOCK if self.is_gpu else nullcontext()

    def put(self, values: Any, exact: bool = False) -> Any:
        """Copy to the device: integers as they are, reals as `dtype` or, if exact, float32."""
        array, torch = np.require(values, requirements=["C", "W"]), self._torch
        dtype = torch.int64 if array.dtype.kind in "iu" else torch.float32 if exact else self.dtype
        return torch.from_numpy(array).to(self.device).to(dtype)

    def zeros(self, *shape: int) -> Any:
        return self._torch.zeros(shape, dtype=self._torch.float32, device=self.device)
