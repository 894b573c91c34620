"""A picture network converted for OpenVINO, which starts and runs faster on a CPU than torch."""

import json
import os
import sys
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from zsl.app.files.pictures import Framing
from zsl.disk.atomic import atomic_folder, scratch
from zsl.disk.cache import checksum

if TYPE_CHECKING:
    from zsl.app.encoders.networks import PictureNetwork

_GRAPH, _WEIGHTS, _FRAMING, _CHECKSUMS = "network.xml", "network.bin", "framing.json", "checksums"


class Converted:
    """The network in ``folder``, which ``threads`` threads may call at once, each on one core."""

    def __init__(self, folder: Path, threads: int = 1, bfloat16: bool = False) -> None:
        if _checksums(folder) != (folder / _CHECKSUMS).read_text():
            raise ValueError(f"{folder} is damaged")
        self.framing = Framing(*json.loads((folder / _FRAMING).read_text()))
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 and has_bfloat16() else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": str(threads),
            "ENABLE_CPU_PINNING": False,  # or two commands at once would share the same cores
        }
        core = _openvino().Core()
        model = core.read_model((folder / _GRAPH).read_bytes(), (folder / _WEIGHTS).read_bytes())
        self._network = core.compile_model(model, "CPU", settings)

    def __call__(self, picture: Image.Image) -> np.ndarray:
        # One picture at a time stays in the processor's cache, so batches would be no faster.
        request = self._network.create_infer_request()
        request.start_async(self.framing(picture)[None].copy())
        request.wait()
        return request.get_output_tensor().data[0].copy()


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
                str(temporary / "network.onnx"),
                opset_version=20,
                dynamo=False,  # tracing takes a third of the time, and the result runs as fast
            )
        openvino = _openvino()
        model = openvino.Core().read_model(temporary / "network.onnx")
        openvino.passes.ConstantFolding().run_on_model(model)  # now, and not at every start
        openvino.save_model(model, draft / _GRAPH, compress_to_fp16=False)
        (draft / _FRAMING).write_text(json.dumps(network.framing))
        (draft / _CHECKSUMS).write_text(_checksums(draft))
        expected = network.encode(np.stack([network.framing(other)]), "cpu", False)[0]
        error = np.linalg.norm(Converted(draft)(other) - expected)
        if not error <= 1e-3 * np.linalg.norm(expected):
            raise ValueError("its conversion gives other vectors")


def has_bfloat16() -> bool:
    """Say whether the processor has instructions that multiply in bfloat16."""
    # These variables hold the kernels to older instructions, which OpenVINO's answer ignores.
    if not {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"} & os.environ.keys():
        with suppress(ImportError):  # converting then fails, and says why
            return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return False


def _checksums(folder: Path) -> str:
    return " ".join(checksum(folder / name) for name in (_GRAPH, _WEIGHTS, _FRAMING))


@cache
def _openvino() -> Any:
    """Import OpenVINO without its own converter, the one part that reports to its makers."""
    converter = "openvino.tools.ovc"
    sys.modules.setdefault(converter, None)  # type: ignore[arg-type]
    try:
        import openvino.passes
    finally:
        if sys.modules[converter] is None:
            del sys.modules[converter]
    return openvino
