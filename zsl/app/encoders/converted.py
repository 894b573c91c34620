"""A picture network converted to ONNX, which starts and runs faster on a CPU than torch does."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from zsl.app.encoders.framing import Framing
from zsl.disk.atomic import atomic_folder, scratch

if TYPE_CHECKING:
    from zsl.app.encoders.networks import PictureNetwork

_GRAPH, _WEIGHTS, _FRAMING = "network.onnx", "weights", "framing.json"


class Converted:
    """The network in ``folder``. Several threads may call it, and each call uses ``threads``."""

    def __init__(self, folder: Path, threads: int) -> None:
        self.framing = Framing(*json.loads((folder / _FRAMING).read_text()))
        self._session = _session(folder / _GRAPH, threads)

    def __call__(self, picture: Image.Image) -> np.ndarray:
        # One picture at a time stays in the processor's cache, so batches would be no faster.
        return self._session.run(None, {"pixels": self.framing(picture)[None]})[0][0]


def convert(network: "PictureNetwork", folder: Path) -> None:
    """Write the conversion into ``folder``, if it gives the network's own vectors."""
    import torch

    if network.framing is None:
        raise ValueError("its preprocessing needs transformers")
    traced, other = Image.new("RGB", (8, 8), "teal"), Image.radial_gradient("L").convert("RGB")
    with atomic_folder(folder) as draft, scratch(folder.parent) as temporary:
        with warnings.catch_warnings(action="ignore"):  # the check below covers what they warn of
            torch.onnx.export(
                network.cpu(),
                (torch.tensor(network.framing(traced)[None]),),
                str(temporary / _GRAPH),
                input_names=["pixels"],
                opset_version=20,
                dynamo=False,  # tracing takes a third of the time, and the result runs as fast
            )
        _session(temporary / _GRAPH, 1, save_in=draft)
        (draft / _FRAMING).write_text(json.dumps(network.framing))
        expected = network.encode(np.stack([network.framing(other)]), "cpu", False)[0]
        error = np.linalg.norm(Converted(draft, 1)(other) - expected)
        if not error <= 1e-3 * np.linalg.norm(expected):
            raise ValueError("its conversion gives other vectors")


def _session(graph: Path, threads: int, save_in: Path | None = None) -> Any:
    with _no_telemetry():
        import onnxruntime as ort

        ort.disable_telemetry_events()  # for Windows' own tracing, which ignores the variable
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Several threads mean a single picture, which does not repay rearranging the weights.
        options.add_session_config_entry("session.disable_prepacking", str(int(threads > 1)))
        if save_in:  # with those optimisations that hold on any processor
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
            options.optimized_model_filepath = str(save_in / _GRAPH)
            options.add_session_config_entry(
                "session.optimized_model_external_initializers_file_name", _WEIGHTS
            )
        return ort.InferenceSession(graph, options, ["CPUExecutionProvider"])


@contextmanager
def _no_telemetry() -> Iterator[None]:
    """ONNX Runtime reports to its maker unless this variable is set when it starts."""
    name = "ORT_DISABLE_TELEMETRY"
    before, os.environ[name] = os.environ.get(name), "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before
