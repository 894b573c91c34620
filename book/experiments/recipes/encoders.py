"""The networks that encode the pictures, each at a fixed revision and with a checksum."""

import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from zsl.app.encoders.checkpoint import Checkpoint
from zsl.disk.atomic import atomic_folder
from zsl.disk.cache import checksum


class Network(NamedTuple):
    """A Hugging Face ``name@revision``, and the sha256 of its weights."""

    name: str
    sha256: str


NETWORKS = {
    "resnet50": Network(
        "timm/resnet50.tv_in1k@78f3ecfdb38e06d9b8397f662e7ab8fee96026fa",
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
    ),
    "dinov2_small": Network(
        "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "siglip": Network(
        "google/siglip-base-patch16-224@7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    "siglip2": Network(
        "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    ),
}
# Each network's own preprocessing would cut off a picture's border, though the birds are cropped
# already. Instead the whole picture is scaled to 224 pixels square.
_WHOLE_PICTURE = {
    "image_processor_type": "ViTImageProcessor",
    "size": {"height": 224, "width": 224},
    "image_mean": [0.485, 0.456, 0.406],
    "image_std": [0.229, 0.224, 0.225],
}
# torchvision's name for each part of a ResNet, and its name in transformers.
_RESNET_PARTS = {
    "^conv1": "embedder.embedder.convolution",
    "^bn1": "embedder.embedder.normalization",
    "downsample.0": "shortcut.convolution",
    "downsample.1": "shortcut.normalization",
    **{f"^layer{n + 1}": f"encoder.stages.{n}.layers" for n in range(4)},
    **{f"conv{n + 1}": f"layer.{n}.convolution" for n in range(3)},
    **{f"bn{n + 1}": f"layer.{n}.normalization" for n in range(3)},
}


def checked(key: str) -> Checkpoint:
    """Download one of `NETWORKS`, and compare its weights with the checksum."""
    name, sha256 = NETWORKS[key]
    checkpoint = Checkpoint.find(name)
    if checksum(weights := checkpoint.folder / "model.safetensors") != sha256:
        raise ValueError(f"{weights} does not have the checksum {sha256}")
    return checkpoint


def uncropped(key: str, parent: Path) -> Path:
    """Return a folder under ``parent`` with that network, set to see the whole of each picture."""
    folder = parent / f"{key}-{NETWORKS[key].sha256[:12]}"
    if not folder.exists():
        original = checked(key).folder
        with atomic_folder(folder) as draft:
            if key == "resnet50":
                _convert_resnet(original, draft)
            else:
                for name in "config.json", "model.safetensors":
                    shutil.copyfile(original / name, draft / name)
            (draft / "preprocessor_config.json").write_text(json.dumps(_WHOLE_PICTURE))
    return folder


def _convert_resnet(original: Path, folder: Path) -> None:
    """Rename the weights for transformers, whose default ResNet is the same network."""
    from safetensors.numpy import load_file, save_file

    weights = {}
    for name, values in load_file(original / "model.safetensors").items():
        if not name.startswith("fc."):
            for pattern, replacement in _RESNET_PARTS.items():
                name = re.sub(pattern, replacement, name)
            weights[name] = values
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"model_type": "resnet"}))
