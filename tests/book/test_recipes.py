"""`make data`, on small made-up sources that a local server holds."""

import bz2
import json
import os
import pickle
import shutil
import tarfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zsl
from book.experiments import vision_language
from book.experiments.recipes import awa, cub2010, encoders, sources
from book.experiments.recipes.__main__ import main
from book.support.photographs import bird_folder, photographed_rows
from tests.benchmarks import official
from tests.benchmarks.official import NAMES
from tests.benchmarks.server import serving
from zsl.app.files.features import Features
from zsl.benchmarks import feature_sets

# xlsa17's rows go by class name. The made-up split tests the last 8: "rat" and "seal".
ROW_NAMES = np.repeat(sorted(NAMES), 4)
COUNTS = {kind: np.random.default_rng(len(kind)).random((24, 5)) for kind in awa.HISTOGRAMS}


def old_pickle(content):
    """Pickle as the NumPy of 2018 did, which had no `_core`."""
    return bz2.compress(pickle.dumps(content, 3).replace(b"numpy._core", b"numpy.core"))


class Upstream:
    """Writes made-up sources where the server finds them, and lists them as the manifest does."""

    def __init__(self, folder):
        self.folder, self.paths = folder, {}

    def path(self, source, name):
        path = self.paths[source, name] = Path(self.folder, *sources.SOURCES[source], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def pack(self, source):
        """Write a source's repository as one archive, with GitHub's address and layout."""
        repository, commit = sources.SOURCES[source]
        path = Path(self.folder, repository, "archive", f"{commit}.tar.gz")
        path.parent.mkdir(exist_ok=True)
        with tarfile.open(path, "w:gz") as archive:
            archive.add(self.folder / repository / commit, f"{Path(repository).name}-{commit}")
        return path

    def manifest(self):
        rows = [(*key, p.stat().st_size, sources.checksum(p)) for key, p in self.paths.items()]
        return pd.DataFrame(rows, columns=["source", "path", "bytes", "sha256"])


@pytest.fixture(autouse=True)
def no_other_photographs(monkeypatch):
    for name in "ZSL_PHOTOGRAPHS", "BOOK_REPOSITORY", "GITHUB_REPOSITORY":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def upstream(tmp_path):
    up = Upstream(tmp_path / "host")
    splits = {"CUB": "cub_split", "AWA1": "awa1_split"} | dict.fromkeys(
        ["AWA2", "SUN"], "other_splits"
    )
    for name, source in splits.items():
        official.write_split(up.path(source, f"data/{name}/att_splits.mat").parent)
    official.save(up.path("cub_sentences", "data/CUB/sent_splits.mat"), att=official.WORDS.T)
    texts = {
        ("cub_proposed_classes", "CUB/testclasses.txt"): "rat\nseal\n",
        ("cub_proposed_classes", "CUB/valclasses1.txt"): "ox\ncow\n",
        ("cub_standard_classes", "data/testclasses.txt"): "bat\nseal\n",
        ("cub_attribute_names", "attributes.txt"): "1 has_beak_length::long\r\n2 b\r\n3 c\r\n",
        ("awa_base", "testclasses.txt"): "bat\nseal\n",
    }
    for key, text in texts.items():
        up.path(*key).write_bytes(text.encode())
    for name in "CUB", "AWA2":
        np.save(up.path("word_vectors", f"{name}_wiki_sum_list.npy"), official.WORDS)
    for number, name in enumerate(NAMES):
        rows = name == ROW_NAMES
        official.save(up.path("cub_logits", f"resnet/{name}.mat"), fc7=official.X[rows])
        for kind, counts in COUNTS.items():
            path = up.path("awa_histograms", f"feat/{name}-{kind}.pic.bz2")
            path.write_bytes(old_pickle(counts[rows]))
        for shade in range(5):
            picture = Image.new("RGB", (8, 8), (40 * number, 50 * shade, 0))
            picture.save(up.path("cub_photographs", f"images/{name}/{shade}.png"))
    return up


@pytest.fixture
def make(upstream, tmp_path, monkeypatch):
    """Return a function that runs the command, with the manifest of the files as they are now."""
    monkeypatch.setattr(awa, "DIMENSIONS", 8)
    with serving(upstream.folder, monkeypatch) as server:

        def make(*only):
            return main(["--root", str(make.root), "--mirror", server.url, "--only", *only])

        def pin():
            files = upstream.manifest()
            monkeypatch.setattr(sources, "manifest", lambda: files)

        make.root, make.server, make.pin = tmp_path / "root", server, pin
        pin()
        yield make


def test_cub_has_both_splits_and_every_description(make):
    make.server.faults = [503, "cut"]
    assert make("CUB", "split_files") == 0
    data = zsl.load_dataset("CUB", make.root, semantics="attributes+words+sent")
    np.testing.assert_array_equal(data.X, official.X.astype(np.float16))
    np.testing.assert_array_equal(data.prototypes.index[data.y], ROW_NAMES)
    assert data.prototypes.shape == (6, 7) and "attributes:has_bill_length::long" in data.prototypes
    standard = zsl.load_dataset("CUB", make.root, split="standard")
    assert set(ROW_NAMES[standard.test_unseen]) == {"bat", "seal"} and len(standard.trainval) == 16
    assert (make.root / "SUN" / "att_splits.mat").exists()


def test_a_build_resumes_and_replaces_nothing(make, upstream):
    lost = upstream.paths["cub_logits", "resnet/seal.mat"]
    lost.rename(lost.with_name("hidden"))
    assert make("CUB") == 1 and not feature_sets(make.root)
    lost.with_name("hidden").rename(lost)
    (make.root / "CUB" / "testclasses.txt").write_text("mine")
    next(make.root.rglob("bat.mat")).write_text("damaged since")
    make.server.starts.clear()
    assert make("CUB") == 0
    assert len(make.server.starts) == 3  # the lost file, the damaged one and the standard classes
    assert (make.root / "CUB" / "testclasses.txt").read_text() == "mine"


@pytest.fixture
def photographs(make, tmp_path):
    """Return a function that gets the photographs' bytes, as a new run of the command would."""

    def get():
        files = sources.Downloads(tmp_path / "got", make.server.url).get("cub_photographs")
        return {name: path.read_bytes() for name, path in files.items()}

    return get


def test_the_photographs_take_one_request_and_bring_no_other_file(
    make, upstream, photographs, tmp_path
):
    singly = photographs()  # from a mirror that has no archive
    assert len(singly) == 30 and len(make.server.starts) == 31
    shutil.rmtree(tmp_path / "got")
    upstream.path("cub_photographs", "images/unlisted.txt").write_text("not wanted")
    upstream.pack("cub_photographs")
    make.server.starts.clear()
    assert photographs() == photographs() == singly and len(make.server.starts) == 1
    assert sum(path.is_file() for path in (tmp_path / "got").rglob("*")) == 30


def test_a_file_in_the_archive_must_have_its_own_checksum(upstream, photographs):
    upstream.paths["cub_photographs", "images/ox/2.png"].write_text("another picture")
    upstream.pack("cub_photographs")
    with pytest.raises(ValueError, match="ox/2.png does not have the checksum"):
        photographs()


def test_a_damaged_archive_is_not_kept(upstream, photographs):
    path = upstream.pack("cub_photographs")
    whole = path.read_bytes()
    for length in range(0, len(whole) // 2, 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="arrived damaged"):
            photographs()
    upstream.pack("cub_photographs")
    assert len(photographs()) == 30


def test_awa_is_a_rotation_of_the_scaled_roots_of_its_training_rows(make):
    assert make("AWA1") == 0
    data = zsl.load_dataset("AWA1", make.root)
    np.testing.assert_array_equal(data.prototypes.index[data.y], ROW_NAMES)
    both = np.intersect1d(
        data.trainval, zsl.load_dataset("AWA1", make.root, None, "standard").trainval
    )
    roots = [np.sqrt(c / c.sum(1, keepdims=True))[both] for c in COUNTS.values()]
    expected = np.hstack([(r - r.mean(0)) / np.sqrt(r.var(0).sum()) for r in roots])
    np.testing.assert_allclose(data.X[both] @ data.X[both].T, expected @ expected.T, atol=0.03)


class Intruder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(("pinned", "message"), [(False, "checksum"), (True, "only arrays")])
def test_a_pickle_runs_no_code(make, upstream, tmp_path, capsys, pinned, message):
    path = upstream.paths["awa_histograms", "feat/ox-sift.pic.bz2"]
    path.write_bytes(old_pickle(Intruder(tmp_path / "ran")))
    if pinned:
        make.pin()
    assert make("AWA1") == 1 and message in capsys.readouterr().err
    assert not (tmp_path / "ran").exists() and not feature_sets(make.root)


@pytest.fixture
def encoded_as_colours(monkeypatch):
    def colours(paths, *_, **__):
        return Features("", np.array([Image.open(path).getpixel((0, 0)) for path in paths]))

    monkeypatch.setattr(zsl, "extract", colours)
    monkeypatch.setattr(encoders, "uncropped", lambda name, _: name)
    monkeypatch.setattr(encoders, "checked", encoders.NETWORKS.get)


def add_pictures(upstream, source, folders):
    """Write five pictures a class, in two parts. A picture's red is its class's place."""
    for (place, folder), shade in product(enumerate(folders), range(5)):
        path = upstream.path(source, f"data/{'test' if shade else 'train'}/{folder}/{shade}.png")
        Image.new("RGB", (8, 8), (place, shade, 0)).save(path)


def test_flowers_take_their_columns_by_number_and_are_labelled_as_sentences(
    make, upstream, encoded_as_colours
):
    numbers, vectors = range(1, 24), np.random.default_rng(0).random((4, 23))
    add_pictures(upstream, "flo_photographs", numbers)
    official.save(upstream.path("flo_sentences", "data/FLO/att_splits.mat"), att=vectors)
    names = json.dumps({str(n): f"flower {n}" for n in reversed(numbers)})
    upstream.path("flo_names", "cat_to_name.json").write_text(names)
    make.pin()
    assert make("FLO") == 0
    data = zsl.load_dataset("FLO", make.root, "resnet50")
    assert data.semantics == "sent" and data.prototypes.index[9] == "flower 10"
    np.testing.assert_array_equal(data.X[:, 0], data.y)
    np.testing.assert_allclose(data.prototypes, vectors.T)
    assert data.unseen_classes.tolist() == list(range(20)) and len(data.test_seen) == 3


def test_aerial_scenes_take_their_attributes_in_the_order_of_the_folders(
    make, upstream, encoded_as_colours
):
    add_pictures(upstream, "ucm_photographs", "abcdefgh")
    table = pd.DataFrame({"has_road": np.arange(8.0), "has_dock": 1.0}, list("zyxwvuts"))
    table.to_csv(upstream.path("ucm_attributes", "code/UCM_Dataset.csv"))
    make.pin()
    assert make("UCM") == 0
    data = zsl.load_dataset("UCM", make.root, "dinov2_small")
    np.testing.assert_array_equal(data.X[:, 0], data.y)
    np.testing.assert_allclose(data.prototypes["has_road"] / data.prototypes["has_dock"], range(8))
    assert (len(data.unseen_classes), data.semantics) == (5, "attributes")


def test_photographs_are_found_by_class_and_by_row(make, encoded_as_colours):
    assert bird_folder(make.root) is None
    assert make("CUB2010", "siglip", "siglip2") == 0
    data = zsl.load_dataset("CUB2010", make.root, "dinov2_small")
    assert (len(data.trainval), len(data.test_seen), len(data.test_unseen)) == (16, 4, 10)
    assert set(data.prototypes.index[data.validation_classes]) == {"ox", "cow"}
    for row, path in photographed_rows(make.root).items():
        assert Image.open(path).getpixel((0, 0)) == tuple(data.X[row])
        assert path.parent.name == data.prototypes.index[data.y[row]]
    assert len(feature_sets(make.root)) == 4  # SigLIP's vectors are not among them
    siglip = zsl.read_features(make.root / "CUB2010" / vision_language.FILE)
    np.testing.assert_array_equal(siglip.X, data.X)
    rival = zsl.read_features(make.root / "CUB2010" / vision_language.RIVAL_FILE)
    np.testing.assert_array_equal(rival.X, data.X[data.validation().test_unseen])


def test_weights_of_another_checksum_are_refused(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_text("other weights")
    monkeypatch.setitem(encoders.NETWORKS, "resnet50", encoders.Network(str(tmp_path), "0" * 64))
    with pytest.raises(ValueError, match="does not have the checksum"):
        encoders.uncropped("resnet50", tmp_path)


def test_the_manifest_covers_every_source():
    files = sources.manifest()
    assert set(files["source"]) == set(sources.SOURCES)
    assert files["sha256"].str.fullmatch("[0-9a-f]{64}").all()
    assert len(cub2010.BIRDS.names()) == 6033
