"""Saving and loading."""

import json
import os
import sys

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import zsl
from zsl.app.storage import _checksum
from zsl.disk.atomic import atomic
from zsl.methods import METHODS

PROTOTYPES = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]])
Y = np.arange(18) % 6
X = (
    PROTOTYPES[Y] @ np.cos(np.arange(15.0).reshape(3, 5) ** 2)
    + np.sin(range(90)).reshape(18, 5) / 9
)


class Hoarder(zsl.ZeroShotEstimator):
    sizes: tuple = (1, 2)

    def learn(self, train):
        self.map_ = np.asfortranarray(np.linalg.pinv(train.prototypes) @ train.means)
        self.odds_ = {"a": [np.arange(3), (None, True)], "b": np.float32(0.5), "c": np.array(2.0)}
        self.empty_ = np.empty((0, 2))

    def map_classes(self, prototypes):
        return prototypes @ self.map_


def fitted(model):
    return model.fit(X[Y < 4], Y[Y < 4], PROTOTYPES)


@pytest.fixture
def path(tmp_path):
    zsl.save(fitted(zsl.AOAC(seen_offset=0.1)), tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, **changes):
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    save_file(load_file(path), path, metadata | changes)
    return metadata


@pytest.mark.parametrize("method", METHODS)
def test_every_method_comes_back_with_identical_scores(method, training, tmp_path):
    model = zsl.make_model(method, seen_offset=0.1)
    brief = {"max_steps": 3, "hidden_size": 8, "latent_size": 8}
    model.set_params(**{name: brief[name] for name in brief.keys() & model.get_params().keys()})
    zsl.save(model.fit(*training), tmp_path / "model")
    loaded, (features, _, table) = zsl.load(tmp_path / "model"), training
    assert loaded.get_params() == model.get_params()
    assert np.array_equal(*(m.decision_function(features, table) for m in (model, loaded)))


def test_every_kind_of_value_comes_back(tmp_path):
    model = fitted(Hoarder(sizes=(3, 4)))
    zsl.save(model, tmp_path / "model")
    loaded = zsl.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert repr(loaded.odds_) == repr(model.odds_ | {"b": 0.5})
    assert loaded.map_.flags.f_contiguous
    assert loaded.empty_.shape == (0, 2)
    assert np.array_equal(*(m.decision_function(X, PROTOTYPES) for m in (model, loaded)))


def test_a_file_causes_no_import(path, tmp_path, monkeypatch):
    (tmp_path / "named_by_file.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    described = json.dumps(json.loads(rewrite(path)["zsl_model"]) | {"method": "named_by_file:M"})
    rewrite(path, zsl_model=described, checksum=_checksum(described, load_file(path)))
    with pytest.raises(ValueError, match="--method named_by_file:M"):
        zsl.load(path)
    assert "named_by_file" not in sys.modules
    with pytest.raises(ValueError, match="not a Hoarder"):
        zsl.load(path, Hoarder)


def test_bad_files_are_named(path):
    whole = path.read_bytes()
    for content, message in [
        (whole[:-3], "cut short"),
        (b"", "cut short"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"model is {message}"):
            zsl.load(path)
    rewrite(path, format_version="99")
    with pytest.raises(ValueError, match="format version 99"):
        zsl.load(path)
    save_file({"a": np.ones(1)}, path)
    with pytest.raises(ValueError, match="not a model that zsl saved"):
        zsl.load(path)


def test_what_cannot_be_saved(path):
    with pytest.raises(ValueError, match="not fitted"):
        zsl.save(zsl.AOAC(), path)
    model = fitted(zsl.AOAC())
    model.extra_ = {1, 2}
    with pytest.raises(ValueError, match="cannot save model.extra_, a set"):
        zsl.save(model, path)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file(path, monkeypatch, fault):
    def fail(_):
        raise fault

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        zsl.save(fitted(zsl.AOAC(lambda1=9)), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_replacing_keeps_permissions_and_links(path):
    path.chmod(0o600)
    mode, link = path.stat().st_mode, path.with_name("link")
    link.symlink_to(path)
    with atomic(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode, link.is_symlink()) == ("new", mode, True)
