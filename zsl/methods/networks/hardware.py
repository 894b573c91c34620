"""Where a network trains, and in what precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from zsl.methods.networks.cuda import GPU_LOCK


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
        """Return the lock to hold while training. The CPU needs none."""
        return GPU_LOCK if self.is_gpu else nullcontext()

    def put(self, values: Any, exact: bool = False) -> Tensor:
        """Copy to the device: integers as they are, reals as `dtype` or, if exact, float32."""
        array = np.require(values, requirements=["C", "W"])
        dtype = torch.int64 if array.dtype.kind in "iu" else torch.float32 if exact else self.dtype
        return torch.from_numpy(array).to(self.device).to(dtype)

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.float32, device=self.device)
