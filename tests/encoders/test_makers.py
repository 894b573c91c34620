"""Each encoder gives its makers' vectors, and its identity says which those are."""

import hashlib
import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

import zsl
from zsl.app.encoders import pretrained
from zsl.app.encoders.checkpoint import Checkpoint, is_siglip_2, why
from zsl.app.encoders.identity import parts
from zsl.app.encoders.pretrained import load_encoder
from zsl.app.files.features import write_features
from zsl.core.linalg import unit_rows
from zsl.disk.cache import cache_file, cache_path

transformers = pytest.importorskip("transformers")
TEXTS = ["red", "blue cyan lime", "yellow " * 30]


def reference(folder, paths, **settings):
    """Return the model and its input, by transformers alone."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    model = transformers.AutoModel.from_pretrained(folder, **settings).requires_grad_(False)
    return model, processor(list(map(Image.open, paths)), return_tensors="pt")["pixel_values"]


@pytest.fixture
def paths(tmp_path):
    rng = np.random.default_rng(0)
    for number, shape in enumerate([(31, 50, 3), (77, 23, 3), (9, 9, 3)]):
        Image.fromarray(rng.integers(256, size=shape, dtype="B")).save(tmp_path / f"{number}.png")
    return sorted(tmp_path.glob("*.png"))


@pytest.mark.filterwarnings("error:.*runs in torch")
@pytest.mark.parametrize(
    ("name", "vectors"),
    [
        ("vit", lambda model, x: model(x).last_hidden_state[:, 0]),
        ("dinov2", lambda model, x: model(x).pooler_output),
        ("mae", lambda model, x: model(x).last_hidden_state[:, 0]),
        ("resnet", lambda model, x: model(x).pooler_output.flatten(1)),
        ("clip", lambda model, x: model.visual_projection(model.vision_model(x).pooler_output)),
        ("siglip", lambda model, x: model.vision_model(x).pooler_output),
    ],
)
def test_pictures(encoders, paths, name, vectors):
    settings = {"mask_ratio": 0.0} if name == "mae" else {}
    expected = vectors(*reference(encoders / name, paths, **settings))
    np.testing.assert_allclose(zsl.extract(paths, encoders / name).X, expected, atol=1e-4)


def test_a_processor_that_does_not_crop_runs_in_torch(encoders, paths, tmp_path):
    folder = shutil.copytree(encoders / "resnet", tmp_path / "uncropped")
    settings = {"image_processor_type": "BitImageProcessor", "size": 16, "do_center_crop": False}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    with pytest.warns(UserWarning, match="runs in torch"):
        X = zsl.extract(paths, folder).X
    model, pixels = reference(folder, paths[1:2])
    np.testing.assert_allclose(X[1], model(pixels).pooler_output.ravel(), atol=1e-5)


@pytest.mark.parametrize(("name", "padding"), [("clip", True), ("siglip", "max_length")])
def test_text_shares_the_space_of_pictures(encoders, paths, name, padding):
    model, pixels = reference(encoders / name, paths)
    tokens = transformers.AutoTokenizer.from_pretrained(encoders / name)(
        TEXTS, padding=padding, truncation=True, max_length=8, return_tensors="pt"
    )
    expected = model(tokens.input_ids, pixels, tokens.attention_mask).text_embeds
    encoder = load_encoder(str(encoders / name))
    ours = np.vstack([encoder.encode_text([text]) for text in TEXTS])
    np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_siglip_reads_lower_case_whatever_the_last_release_cached(encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_CACHE", str(tmp_path))
    encoder = load_encoder(str(encoders / "siglip"))
    key = hashlib.sha256(f"{encoder.digest} Blue LIME".encode()).hexdigest()
    with closing(sqlite3.connect(cache_file("encoders/texts.sqlite"))) as database, database:
        database.execute("CREATE TABLE vectors_1 (key TEXT PRIMARY KEY, vector BLOB)")
        database.execute("INSERT INTO vectors_1 VALUES (?, ?)", (key, np.ones(16, "f4").tobytes()))
    typed, lower, other = encoder.encode_text(["Blue LIME", "blue lime", "Red CYAN"])
    np.testing.assert_allclose(typed, lower, atol=1e-6)
    assert np.abs(typed - other).max() > 1e-3


def test_a_model_that_gave_siglip_2_capitals_is_told_to_refit(tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "stored" / "release-0.2" / "names-alone.zsl"
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="error"):
        zsl.load(stored)
    Path("example/dual").mkdir(parents=True)  # the name of its encoder
    Path("example/dual/tokenizer_config.json").write_text('{"tokenizer_class": "GemmaTokenizer"}')
    with pytest.warns(UserWarning, match="fit it again"):
        zsl.load(stored)
    assert is_siglip_2("google/siglip2-base-patch16-224@75de2d5")


def test_text_follows_the_pooling_prompt_and_limit(encoders, tmp_path):
    from sentence_transformers import SentenceTransformer

    folder, model = tmp_path / "sentence", SentenceTransformer(str(encoders / "text"))
    model.max_seq_length, model.prompts, model.default_prompt_name = 5, {"query": "lime "}, "query"
    model.save(str(folder), create_model_card=False)
    pooling = {"word_embedding_dimension": 16, "pooling_mode_cls_token": True}
    pooling["pooling_mode_mean_tokens"] = False
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    tokens = transformers.AutoTokenizer.from_pretrained(encoders / "text")(
        [f"lime {t}" for t in TEXTS],
        padding=True,
        truncation=True,
        max_length=5,
        return_tensors="pt",
    )
    hidden = transformers.AutoModel.from_pretrained(folder)(**tokens).last_hidden_state.detach()
    ours = load_encoder(str(folder)).encode_text(TEXTS)
    np.testing.assert_allclose(ours, unit_rows(hidden[:, 0].numpy()), atol=1e-6)


def test_identity_follows_meaning_not_layout(encoders, tmp_path):
    folder = shutil.copytree(encoders / "vit", tmp_path / "copy")
    digest = load_encoder(str(encoders / "vit")).digest
    for path in folder.glob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()), indent=7, sort_keys=True))
    assert load_encoder(str(folder)).digest == digest
    config = json.loads((folder / "config.json").read_text()) | {"num_attention_heads": 4}
    (folder / "config.json").write_text(json.dumps(config))
    assert load_encoder(str(folder)).digest != digest


def test_the_recorded_revision_is_loaded(encoders, paths, tmp_path, monkeypatch):
    old, new = "a" * 40, "b" * 40
    shutil.copytree(encoders / "vit", tmp_path / old)
    shutil.copytree(encoders / "resnet", tmp_path / new)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda _, revision, **__: tmp_path / (revision or head)
    )
    head = old
    features = zsl.extract(paths, "maker/model")
    (part,) = parts(features.encoder)
    assert part.name == f"maker/model@{old}"
    head = new
    monkeypatch.setattr(pretrained, "_loaded", {})
    shutil.rmtree(cache_path(f"encoders/{part.digest}-2"))
    np.testing.assert_array_equal(zsl.extract(paths, features.encoder).X, features.X)


@pytest.mark.parametrize("name", ["network.bin", "network.xml", "framing.json", "checksums"])
def test_a_damaged_conversion_is_made_again(encoders, paths, monkeypatch, name):
    features = zsl.extract(paths, encoders / "clip")
    file = cache_path(f"encoders/{parts(features.encoder)[0].digest}-2/{name}")
    whole = file.read_bytes()
    third = len(whole) // 3
    zeroed = whole[:third] + bytes(third) + whole[2 * third :]
    damaged = whole.replace(b"19", b"29") if name == "framing.json" else zeroed
    file.write_bytes(damaged)
    monkeypatch.setattr(pretrained, "_loaded", {})
    np.testing.assert_array_equal(zsl.extract(paths, encoders / "clip").X, features.X)
    assert file.read_bytes() != damaged


def test_a_model_that_is_only_a_pickle_comes_from_the_hubs_conversion(
    encoders, tmp_path, monkeypatch
):
    main, converted = "c" * 40, "d" * 40
    shutil.copytree(encoders / "clip", tmp_path / main, ignore=lambda *_: ["model.safetensors"])
    shutil.copytree(encoders / "clip", tmp_path / converted)
    commits = {None: main, "main": main, "refs/pr/7": converted}
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda _, revision, **__: tmp_path / commits[revision]
    )

    def discussions(repository, author, **_):
        if (repository, author) == ("maker/pickled", "SFconvertbot"):
            yield SimpleNamespace(is_pull_request=True, git_reference="refs/pr/7")

    monkeypatch.setattr("huggingface_hub.get_repo_discussions", discussions)
    assert Checkpoint.find("maker/pickled").name == f"maker/pickled@{converted}"
    for name in "maker/unconverted", "maker/pickled@main":
        with pytest.raises(ValueError, match="has no model.safetensors"):
            Checkpoint.find(name)


@pytest.mark.parametrize(
    ("kind", "reason"), [("GatedRepoError", "is gated"), ("RepositoryNotFoundError", "spelling")]
)
def test_the_hubs_refusals_are_told_apart(monkeypatch, kind, reason):
    from huggingface_hub import errors

    def refuse(*_, **__):
        raise getattr(errors, kind)("401 Client Error.\n\nMore.", response=Mock(headers={}))

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(OSError, match=reason):
        Checkpoint.find("maker/closed")


def test_a_librarys_advice_is_given_in_whole_sentences():
    assert why(ImportError("\nIt needs timm. Install it with:\n`pip install timm`.\n")) == (
        "It needs timm. Install it with: `pip install timm`."
    )
    assert why(ValueError("Unknown type. Choose from " + "bert, " * 200)) == "Unknown type."


@pytest.mark.parametrize(("name", "status"), [("siglip", 0), ("clip", 1)])
def test_features_of_the_first_release_keep_their_vectors(photos, encoders, run, name, status):
    folder, digest = encoders / name, hashlib.sha256()
    for file in "model.safetensors", "preprocessor_config.json":
        digest.update(hashlib.sha256((folder / file).read_bytes()).digest())
    new = zsl.extract(photos, folder)
    model, pixels = reference(folder, [photos / path for path in new.ids])
    X = model.vision_model(pixels).pooler_output.numpy()
    write_features(
        replace(new, X=X, encoder=f"{folder}@{digest.hexdigest()[:12]}"), Path("old.npz")
    )
    run("fit old.npz --classes classes.csv -o model --no-tune")
    model = zsl.load("model")
    np.testing.assert_allclose(model.transform(photos), model.transform(X), atol=1e-3)
    # Features extracted now serve too, unless the projection has changed them.
    write_features(new, Path("new.npz"))
    run("predict model new.npz", status)
