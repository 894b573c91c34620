"""Encoders in torch, each with the pooling and projection that its makers specify."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from zsl.app.encoders.checkpoint import Checkpoint
from zsl.app.files.pictures import Framing


class PictureNetwork(torch.nn.Module):
    """Takes a batch of what `prepare` returns to (n, d).

    ``released`` asks for the vectors of version 0.1, which skipped projections.
    """

    def __init__(self, checkpoint: Checkpoint, released: bool) -> None:
        super().__init__()
        with _quiet():
            self.processor = transformers.AutoImageProcessor.from_pretrained(
                checkpoint.folder, trust_remote_code=False, backend="pil"
            )
        unmasked = checkpoint.config.get("model_type") == "vit_mae" and not released
        self.model, self.pools = _load(checkpoint, **({"mask_ratio": 0.0} if unmasked else {}))
        self.released, self.is_dual = released, checkpoint.is_dual
        composite = "text_config" in checkpoint.config or self.model.config.is_encoder_decoder
        if composite and not (self.is_dual or released):
            raise ValueError("the way in which it pools and projects pictures is not known")
        tokens = ("cls_token", "class_embedding")
        self.has_class_token = any(n.endswith(tokens) for n, _ in self.model.named_parameters())
        if self.model.config.model_type == "dinov2":  # of its last layer, only one token is read
            last = [module for name, module in self.model.named_modules() if name.endswith(".mlp")]
            last[-1].register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])
        self.framing = self._reproduce_processor()
        self.eval()
        if not np.allclose(self.sample_vector(), self.sample_vector(), 1e-3, 1e-4):
            raise ValueError("it gives the same picture another vector each time")

    def sample_vector(self) -> np.ndarray:
        """Encode one fixed picture."""
        return self.encode(np.stack([self.prepare(_noise(67, 45))]), "cpu", False)[0]

    def _reproduce_processor(self) -> Framing | None:
        """Return a framing that, with `_scaled`, gives the processor's pixels; or None."""
        settings = self.processor.to_dict()
        scale = settings["rescale_factor"] if settings.get("do_rescale") else 1
        names = "image_mean", "image_std"
        mean, std = map(settings.get, names) if settings.get("do_normalize") else (0, 1)
        self.gain = torch.nn.Buffer(torch.tensor(np.divide(scale, std), dtype=torch.float32))
        self.shift = torch.nn.Buffer(torch.tensor(np.divide(mean, std), dtype=torch.float32))
        framing = Framing.of(settings)
        for picture in _noise(67, 45), _noise(301, 523), _noise(640, 427):
            theirs = torch.tensor(self._processed(picture)[None])
            ours = self._scaled(torch.tensor(framing(picture)[None])) if framing else None
            if ours is None or ours.shape != theirs.shape or (ours - theirs).abs().max() > 1e-5:
                return None
        return framing

    def _processed(self, picture: Image.Image) -> np.ndarray:
        return np.asarray(self.processor(picture)["pixel_values"][0], np.float32)

    def _scaled(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels.float() * self.gain - self.shift).permute(0, 3, 1, 2).contiguous()

    def prepare(self, picture: Image.Image) -> np.ndarray:
        """Return one input. Bytes, where possible, are a quarter of the traffic to a GPU."""
        return self.framing(picture) if self.framing else self._processed(picture)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        inputs = {"pixel_values": self._scaled(pixels) if self.framing else pixels}
        if self.is_dual and not self.released:
            return self.model.get_image_features(**inputs).pooler_output
        if self.model.config.model_type == "vit_mae":  # shuffles its patches unless given an order
            n_patches = self.model.embeddings.patch_embeddings.num_patches
            order = np.random.default_rng(0).random((1, n_patches))
            inputs["noise"] = torch.tensor(order).to(self.gain).expand(pixels.shape[0], -1)
        network = getattr(self.model, "vision_model", self.model) if self.released else self.model
        output = network(**inputs)
        if "image_embeds" in output:
            return output.image_embeds
        if self.pools and "pooler_output" in output:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        return hidden[:, 0] if self.has_class_token or self.released else hidden.mean(1)

    def encode(self, pixels: np.ndarray, device: str, bfloat16: bool) -> np.ndarray:
        """Encode a batch on ``device``."""
        self.to(device)
        kind = torch.device(device).type
        with torch.inference_mode(), torch.autocast(kind, torch.bfloat16, enabled=bfloat16):
            return self(torch.from_numpy(pixels).to(device)).float().cpu().numpy()


def text_network(
    checkpoint: Checkpoint, released: bool, device: str
) -> Callable[[list[str]], np.ndarray]:
    """Return a function from texts to (n, k). ``released`` asks for the mean over tokens."""
    if not checkpoint.has_tokeniser:
        raise ValueError("it has no tokeniser")
    projects = checkpoint.is_dual or _projecting_class(checkpoint)
    if not (projects or released):
        return _sentence_network(checkpoint, device)
    model = _load(checkpoint)[0].to(device)
    tokeniser = transformers.AutoTokenizer.from_pretrained(
        checkpoint.folder, trust_remote_code=False
    )
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", 512)
    limit = min(tokeniser.model_max_length, positions)
    # SigLIP reads the last position, and was trained on lower case that is padded to full length.
    # SigLIP 2's tokeniser does not lower the case.
    is_siglip = model.config.model_type == "siglip"
    padding = "max_length" if is_siglip else True

    @torch.inference_mode()
    def encode(texts: list[str]) -> np.ndarray:
        texts = [text.lower() for text in texts] if is_siglip and not released else texts
        tokens = tokeniser(
            texts, padding=padding, truncation=True, max_length=limit, return_tensors="pt"
        ).to(device)
        if released:
            hidden = getattr(model, "text_model", model)(**tokens).last_hidden_state
            return (hidden * tokens["attention_mask"][..., None]).sum(1).cpu().numpy()
        if checkpoint.is_dual:
            return model.get_text_features(**tokens).pooler_output.cpu().numpy()
        return model(**tokens).text_embeds.cpu().numpy()

    return encode


def _sentence_network(checkpoint: Checkpoint, device: str) -> Callable[[list[str]], np.ndarray]:
    """Let sentence-transformers apply the model's pooling, layers, prompt and length limit."""
    from sentence_transformers import SentenceTransformer

    if "vision_config" in checkpoint.config or "text_config" in checkpoint.config:
        raise ValueError("the way in which it pools and projects text is not known")
    for pickle in checkpoint.folder.glob("*/pytorch_model.bin"):
        if not pickle.with_name("model.safetensors").exists():
            raise ValueError(f"{pickle.parent.name} has no model.safetensors")
    _load(checkpoint)  # sentence-transformers would fill missing weights at random
    with _quiet():
        model = SentenceTransformer(
            str(checkpoint.folder),
            device=device,
            local_files_only=True,
            model_kwargs={"use_safetensors": True, "dtype": torch.float32},
        )
    prompt = None if model.default_prompt_name else checkpoint.prefix
    return lambda texts: model.encode(texts, prompt=prompt, show_progress_bar=False)


def _projecting_class(checkpoint: Checkpoint) -> Any:
    """Return the class of one tower saved with its projection, which AutoModel would drop."""
    name = (checkpoint.config.get("architectures") or [""])[0]
    return getattr(transformers, name) if name.endswith("WithProjection") else None


def _load(checkpoint: Checkpoint, **settings: Any) -> tuple[Any, bool]:
    """Return the model, and whether its pooling layer has trained weights."""
    loader = _projecting_class(checkpoint) or transformers.AutoModel
    with _quiet():
        model, report = loader.from_pretrained(
            checkpoint.folder,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            dtype=torch.float32,
            **settings,
        )
    unused = ("pooler", "num_batches_tracked", "decoder.")
    for missing in sorted(report["missing_keys"]):
        if not any(word in missing for word in unused):
            raise ValueError(f"it lacks the weights {missing}")
    return model, not any("pooler" in missing for missing in report["missing_keys"])


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the report of unused classifier weights; `_load` checks for missing ones."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _noise(width: int, height: int) -> Image.Image:
    pixels = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype="B")
    return Image.fromarray(pixels)
