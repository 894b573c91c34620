"""Where an encoder runs."""

import os
import platform
import shutil

from zsl.app.encoders.checkpoint import why

# With fewer inputs, a CPU has finished before torch has loaded and started a GPU.
_WORTH_A_GPU = 256


def choose_device(name: str | None, n_inputs: int) -> str:
    """Check a device's name. None chooses a GPU if there is one and the job repays its start."""
    if name == "cpu" or (name is None and (n_inputs < _WORTH_A_GPU or not may_have_gpu())):
        return "cpu"
    import torch

    if name is None:
        mps = torch.backends.mps.is_available()
        return "cuda" if torch.cuda.is_available() else "mps" if mps else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except Exception as error:  # each backend has an exception of its own
        raise ValueError(f"cannot use the device {name!r}: {why(error)}") from error
    return name


def may_have_gpu() -> bool:
    """Rule out a GPU without the seconds that importing torch takes."""
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return apple or any(map(shutil.which, ("nvidia-smi", "rocm-smi", "amd-smi")))


def cores() -> int:
    """Count the threads to use: ``OMP_NUM_THREADS``, as for torch and NumPy, or every core."""
    from joblib import cpu_count

    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdecimal() else cpu_count()
