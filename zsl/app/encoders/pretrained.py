"""Pretrained networks that turn pictures and text into vectors, and where they run."""

import hashlib
import os
import platform
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from zsl.app.encoders.checkpoint import Checkpoint, why
from zsl.app.encoders.converted import Converted, convert, has_bfloat16
from zsl.app.encoders.identity import Part, parts
from zsl.core.progress import progress
from zsl.core.spelling import warn
from zsl.disk.cache import cache_file, cache_path, open_cache

if TYPE_CHECKING:
    from zsl.app.encoders.networks import PictureNetwork

# Small, openly licensed, and far better on fine-grained classes than an ImageNet classifier.
IMAGE_ENCODER = "facebook/dinov2-small"
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The digests of DINOv2-small, SigLIP-base and SigLIP 2-base, whose accuracy holds in bfloat16.
_MEASURED_IN_BFLOAT16 = "e7e772934944d115", "77baa9d5d12b1ee7", "ff6f5d7ab42949d6"
_TEXT_BATCH, _KEPT_LOADED = 32, 4
_RELEASED_DIGITS = 12
_PINNED = re.compile(r"[\w.-]+(/[\w.-]+)?@[0-9a-f]{40}")
_loaded: dict[str, "Encoder"] = {}
# With fewer inputs, a CPU has finished before torch has loaded and started a GPU.
_WORTH_A_GPU = 256


class Encoder:
    """A Hugging Face model, from `load_encoder`. Each network loads when it is first needed.

    Equal digests mean equal vectors, wherever the files are kept. A ``released`` encoder gives
    the vectors of version 0.1.
    """

    def __init__(self, name: str, digest: str, released: bool = False) -> None:
        self.name, self.digest, self.released = name, digest, released
        self.converted = cache(self._convert)
        self._text_network = cache(self._load_text_network)

    @property
    def checkpoint(self) -> Checkpoint:
        """The model's files, which must still be those that the digest stands for."""
        found = Checkpoint.find(self.name)
        digest = found.released_digest() if self.released else found.digest()
        if digest != self.digest:
            raise ValueError(
                f"the input would go through the encoder {found.name}@{digest}, but the model was "
                f"fitted on features from the encoder with the digest {self.digest}; make both "
                "with the same one"
            )
        return found

    def suits_bfloat16(self, device: str | None) -> bool:
        """Say whether bfloat16 is known to be as accurate, and is faster on a CPU ``device``."""
        on_cpu = device == "cpu" or not (device or may_have_gpu())
        return self.digest in _MEASURED_IN_BFLOAT16 and on_cpu and has_bfloat16()

    def part(self, width: int, bfloat16: bool = False) -> Part:
        """Identify this encoder as the maker of ``width`` columns."""
        if self.released:
            return Part(self.name, self.digest, slice(None))
        files = self.checkpoint
        has_text = files.is_dual and files.has_tokeniser
        return Part(self.name, self.digest, slice(0, width), has_text, bfloat16)

    @cached_property
    def picture_network(self) -> "PictureNetwork":
        """The network in torch, for a GPU and for models that do not convert."""
        checkpoint = self.checkpoint
        with checkpoint.loading("an image"):
            from zsl.app.encoders.networks import PictureNetwork

            return PictureNetwork(checkpoint, self.released)

    def _convert(self, threads: int, bfloat16: bool) -> Converted | None:
        """Return the network in OpenVINO, converting it on first use; or None if that fails."""
        folder = cache_path(f"encoders/{self.digest}-2")
        with suppress(Exception):  # absent, damaged, or from a later OpenVINO
            return Converted(folder, threads, bfloat16)
        shutil.rmtree(folder, ignore_errors=True)
        network = self.picture_network
        try:
            convert(network, folder)
        except Exception as error:  # an exporter can raise almost anything
            if not folder.exists():  # if it does, another process has just converted it
                warn(f"{self.name} runs in torch, which is slower: {why(error)}")
                return None
        del self.picture_network
        return Converted(folder, threads, bfloat16)

    def encode_text(self, texts: Sequence[str], device: str | None = None) -> np.ndarray:
        """Encode texts as (n, k) rows of unit length, in the pictures' space if there is one.

        Vectors are kept on disk, so texts that were encoded before need no network.
        """
        keys = [hashlib.sha256(f"{self.digest} {text}".encode()).hexdigest() for text in texts]
        with open_cache(cache_file("encoders/texts.sqlite")) as kept:
            vectors = kept.get(keys)
            missing = {k: text for k, text in zip(keys, texts, strict=True) if k not in vectors}
            new = sorted(missing.items(), key=lambda pair: len(pair[1]))  # for little padding
            device = choose_device(device, len(new))
            for start in progress(range(0, len(new), _TEXT_BATCH), "Encoding text"):
                batch = dict(new[start : start + _TEXT_BATCH])
                with self.checkpoint.loading("a text"):
                    rows = self._text_network(device)(list(batch.values()))
                rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("<f4")
                kept.add(encoded := dict(zip(batch, map(np.ndarray.tobytes, rows), strict=True)))
                vectors |= encoded
        return np.stack([np.frombuffer(vectors[key], "<f4") for key in keys])

    def _load_text_network(self, device: str) -> Callable[[list[str]], np.ndarray]:
        from zsl.app.encoders.networks import text_network

        return text_network(self.checkpoint, self.released, device)


def load_encoder(name: str | Part, moved_to: str | None = None) -> Encoder:
    """Return the encoder with this name, folder or identity. The last few stay loaded.

    An identity loads the very model that it records, from ``moved_to`` if that is given.
    """
    found = [name] if isinstance(name, Part) else parts(name)
    # NAME@REVISION looks like an identity of version 0.1, but for its number of digits.
    if len(found) != 1 or ((part := found[0]).released and len(part.digest) != _RELEASED_DIGITS):
        checkpoint = Checkpoint.find(str(name))
        encoder = Encoder(checkpoint.name, checkpoint.digest())
    elif part.digest in _loaded and not moved_to and _loaded[part.digest].name != part.name:
        return _loaded[part.digest]
    else:
        encoder = Encoder(moved_to or part.name, part.digest, part.released)
        # A hub revision never changes, so its files are needed only if no conversion is kept.
        if moved_to or not _PINNED.fullmatch(part.name):
            encoder.name = encoder.checkpoint.name
    kept = _loaded[encoder.digest] = _loaded.pop(encoder.digest, encoder)
    kept.name = encoder.name
    for digest in list(_loaded)[:-_KEPT_LOADED]:
        del _loaded[digest]
    return kept


def same_vectors(first: Part, second: Part) -> bool:
    """Say whether two identities stand for the same encoding of pictures."""
    if first.released == second.released:
        return first.digest == second.digest
    old, new = (first, second) if first.released else (second, first)
    # The two kinds of digest cannot be compared, but the files can, and then their vectors.
    with suppress(OSError, ValueError):
        current = load_encoder(new)
        encoders = current, load_encoder(old, moved_to=current.name)
        ours, theirs = (encoder.picture_network.sample_vector() for encoder in encoders)
        return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=1e-4)
    return False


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
