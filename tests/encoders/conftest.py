"""Tiny untrained encoders that need no network, and pictures of five colours."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
COLOURS = {"red": "#f00", "lime": "#0f0", "blue": "#00f", "yellow": "#ff0", "cyan": "#0ff"}


@pytest.fixture(scope="package")
def encoders(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    home = tmp_path_factory.mktemp("encoders")
    transformers.set_seed(0)
    vision, text = {"image_size": 16, "patch_size": 4, **SIZES}, {"vocab_size": 10, **SIZES}
    text |= {"max_position_embeddings": 8, "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    towers = {"vision_config": vision, "text_config": text}
    resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    two_layers = {"num_hidden_layers": 2}
    models = {
        # A classifier's checkpoint has no pooling layer, which would load with random weights.
        "vit": transformers.ViTForImageClassification(transformers.ViTConfig(**vision)),
        "dinov2": transformers.Dinov2Model(transformers.Dinov2Config(**vision | two_layers)),
        "resnet": transformers.ResNetModel(resnet),
        "mae": transformers.ViTMAEModel(transformers.ViTMAEConfig(**vision)),
        "clip": transformers.CLIPModel(transformers.CLIPConfig(**towers, projection_dim=6)),
        "siglip": transformers.SiglipModel(transformers.SiglipConfig(**towers)),
        "blip": transformers.BlipModel(transformers.BlipConfig(**towers)),
        "text": transformers.BertModel(transformers.BertConfig(**text)),
    }
    square = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    processors = {
        "resnet": {"image_processor_type": "ConvNextImageProcessor", "size": 16, "crop_pct": 0.875},
        "clip": {"image_processor_type": "CLIPImageProcessor", "size": 19, "crop_size": 16},
    }
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *COLOURS]
    vocabulary = {word: n for n, word in enumerate(words)}
    for name, model in models.items():
        model.save_pretrained(home / name)
        if name != "text":
            settings = json.dumps(processors.get(name, square))
            (home / name / "preprocessor_config.json").write_text(settings)
        if name in ("text", "clip", "siglip", "blip"):
            # Like SigLIP 2's, this SigLIP's tokeniser keeps capitals.
            tokeniser = transformers.BertTokenizer(vocabulary, do_lower_case=name != "siglip")
            tokeniser.save_pretrained(home / name)
    return home


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), {}
    for name, colour in COLOURS.items():
        Path("photos", name).mkdir(parents=True)
        plain = np.asarray(Image.new("RGB", (20, 16), colour))
        rows[name] = plain[0, 0] / 255
        for number in range(4):
            noisy = 0.8 * plain + rng.uniform(0, 50, plain.shape)
            Image.fromarray(noisy.astype(np.uint8)).save(f"photos/{name}/{number}.png")
    pd.DataFrame(rows, list("rgb")).T.to_csv("classes.csv", index_label="class")
    return Path("photos")
