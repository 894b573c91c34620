"""The files that the documentation's examples name."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.docs.markdown import ROOT, blocks
from zsl.app.encoders.pretrained import IMAGE_ENCODER

BIRDS = ("heron", "ibis", "egret", "curlew")
DUAL_ENCODER = "google/siglip2-base-patch16-224"


@pytest.fixture(scope="session")
def example_files(tmp_path_factory):
    transformers = pytest.importorskip("transformers")
    home, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    sheet = blocks(ROOT / "book" / "spreadsheets.md")[0].text
    for name in ("birds.csv", "classes.csv"):
        (home / name).write_text(sheet, "utf-8")
    features = pd.DataFrame(rng.normal(size=(20, 6))).add_prefix("f")
    features.assign(label=BIRDS * 5).to_csv(home / "features.csv", index=False)
    for name in [*(f"photos/{bird}/{n}.jpg" for bird in BIRDS for n in range(3)), "new.jpg"]:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8)).save(home / name)

    # A folder with the default encoder's name is used in place of a download.
    transformers.set_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    transformers.ResNetModel(config).save_pretrained(home / IMAGE_ENCODER)
    square = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (home / IMAGE_ENCODER / "preprocessor_config.json").write_text(json.dumps(square))

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text, dual = {"vocab_size": 9, "max_position_embeddings": 8, **sizes}, home / DUAL_ENCODER
    vision = {"image_size": 16, "patch_size": 4, **sizes}
    config = transformers.SiglipConfig(text_config=text, vision_config=vision)
    transformers.SiglipModel(config).save_pretrained(dual)
    (dual / "preprocessor_config.json").write_text(json.dumps(square))
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *BIRDS]
    transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(dual)
    (home / "names.txt").write_text("\n".join(BIRDS))
    shutil.copytree(home / "photos" / BIRDS[0], home / "pictures")
    return home


@pytest.fixture
def readers_folder(example_files, tmp_path, monkeypatch):
    """Work in a fresh copy of the example files."""
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
