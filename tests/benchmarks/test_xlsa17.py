"""Reading and writing the xlsa17 layout."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import zsl
from tests.benchmarks import official
from tests.benchmarks.official import column
from zsl.app.tables.class_table import Classes
from zsl.benchmarks import feature_sets, xlsa17
from zsl.benchmarks.xlsa17 import write_xlsa17


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_DATA", str(tmp_path))
    official.write_set(tmp_path / "AWA1")
    return tmp_path / "AWA1"


def test_files_load_as_rows_counted_from_zero(folder):
    data = zsl.load_dataset("awa1")
    assert (data.name, data.features, data.split) == ("AWA1", "res101", "proposed")
    np.testing.assert_array_equal(data.X, official.FEATURES.T)
    assert data.X.flags.c_contiguous
    assert data.prototypes.index[data.y[0]] == "bat"
    np.testing.assert_array_equal(data.prototypes, official.ATT.T)
    assert data.test_seen.tolist() == [3, 7, 11, 15]
    assert data.validation_classes.tolist() == [1, 5]


def test_validation_rows_are_cut_down_to_trainval(folder):
    official.write_split(folder, val_loc=column([4, 9, 13, 17]))
    assert zsl.load_dataset("AWA1").validation_classes.tolist() == [1, 5]
    official.write_split(folder, val_loc=None, train_loc=None)
    assert zsl.load_dataset("AWA1").validation_classes is None


def test_standard_split_takes_nothing_from_the_proposed_one(folder):
    with pytest.raises(FileNotFoundError, match="standard_split.*zsl fetch AWA1"):
        zsl.load_dataset("AWA1", split="standard")
    official.write_standard(folder.parent / "standard_split" / "AWA1")
    data = zsl.load_dataset("AWA1", split="Standard")
    assert data.test_unseen.tolist() == list(range(8))
    assert not len(data.test_seen) and data.validation_classes is None


def test_features_default_to_res101_or_the_only_file(folder):
    official.write_features(folder, "Own", features=official.FEATURES.astype(np.float32))
    official.save(folder / "binaryAtt_splits.mat", att=official.ATT)
    assert zsl.load_dataset("AWA1").features == "res101"
    assert zsl.load_dataset("AWA1", features="own").X.dtype == np.float32
    (folder / "res101.mat").unlink()
    assert zsl.load_dataset("AWA1").features == "Own"
    assert feature_sets() == [("AWA1", "Own", "proposed")]
    official.write_features(folder, "other")
    with pytest.raises(FileNotFoundError, match="res101.mat.*choose from Own, other"):
        zsl.load_dataset("AWA1")


def test_double_colons_do_not_split_a_source(folder):
    (folder / "attributes.txt").write_text("1 bill::long\n2 wing::red\nweb feet\n")
    np.save(folder / "Glove.npy", official.WORDS)
    single = zsl.load_dataset("AWA1").prototypes
    assert list(single) == ["bill::long", "wing::red", "web feet"]
    assert Classes.of(single).sources.tolist() == [0, 0, 0]
    for words in ("words", "glove"):
        joined = zsl.load_dataset("AWA1", semantics=("attributes", words)).prototypes
        assert Classes.of(joined).sources.tolist() == [0, 0, 0, 1, 1]
        np.testing.assert_array_equal(joined[f"{words}:1"], official.WORDS[:, 1])


def test_binary_attributes_are_awas_own_or_thresholded(folder):
    expected = official.ORIGINAL[:, [0, 1, 2, 5]].mean() < official.ORIGINAL.T
    np.testing.assert_array_equal(zsl.load_dataset("AWA1", semantics="binary").prototypes, expected)
    official.write_awa_base(folder.parent / "awa_base")
    binary = zsl.load_dataset("AWA1", semantics="binary").prototypes
    assert binary.loc["ox"].to_dict() == {"black": 0, "white": 0, "blue": 1}


@pytest.mark.parametrize(
    ("write", "changes", "message"),
    [
        (official.write_features, {"labels": None}, "res101.mat.*variable 'labels'"),
        (official.write_features, {"labels": column(official.LABELS - 1)}, "res101.mat.*from 1"),
        (official.write_features, {"labels": official.LABELS / 2}, "res101.mat.*whole numbers"),
        (official.write_features, {"features": official.X}, "res101.mat.*one column"),
        (official.write_features, {"features": "text"}, "res101.mat.*real numbers"),
        (official.write_split, {"att": official.ATT.T}, "att_splits.mat.*6 classes"),
        (official.write_split, {"att": official.ATT * np.nan}, "att_splits.mat.*finite"),
        (official.write_split, {"trainval_loc": None}, "att_splits.mat.*'trainval_loc'"),
        (official.write_split, {"test_unseen_loc": column([99])}, "att_splits.mat.*at most 24"),
        (official.write_split, {"test_seen_loc": column([0])}, "att_splits.mat.*test_seen"),
        (official.write_split, {"test_seen_loc": column([1])}, "att_splits.mat.*in both"),
    ],
)
def test_an_inconsistent_file_is_named_with_its_origin(folder, write, changes, message):
    write(folder, **changes)
    with pytest.raises(ValueError, match=f"{message}.*zsl fetch AWA1"):
        zsl.load_dataset("AWA1")


@pytest.mark.parametrize("name", ["res101.mat", "att_splits.mat"])
def test_a_file_cut_anywhere_is_named(folder, name):
    official.write_split(folder, train_loc=None, val_loc=None, test_seen_loc=None)
    whole = (folder / name).read_bytes()
    for length in range(0, len(whole) - 8, 37):
        (folder / name).write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"{name}.*expected.*zsl fetch"):
            zsl.load_dataset("AWA1")


def test_missing_things_are_named(folder):
    with pytest.raises(FileNotFoundError, match="CUB.att_splits.mat.*zsl fetch CUB.*glyphs, AWA1"):
        zsl.load_dataset("CUB")
    with pytest.raises(FileNotFoundError, match="no .npy file"):
        zsl.load_dataset("AWA1", semantics="words")
    for vectors in (official.WORDS[:5], official.WORDS * np.nan, np.array([{}] * 6)):
        np.save(folder / "glove.npy", vectors)
        with pytest.raises(ValueError, match="glove.npy.*each of the 6 names"):
            zsl.load_dataset("AWA1", semantics="words")


@pytest.fixture
def own():
    names = ["NA", "007", "Grèbe, huppé", "鷺", "=1+1", "a b"]
    prototypes = pd.DataFrame(official.S, names, ["size:cm", "größe", "1 wing"])
    rows = np.arange(24)
    return zsl.Dataset(
        official.X.astype(np.float32), official.LABELS - 1, prototypes, rows[1:16], rows[16:], [0]
    )


@pytest.mark.parametrize("name", ["my birds [2]", "glyphs"])
def test_export_reads_back_equal(own, tmp_path, name):
    own.validation_classes = own.validation().unseen_classes
    write_xlsa17(own, tmp_path / name)
    back = zsl.load_dataset(name, tmp_path)
    pd.testing.assert_frame_equal(back.prototypes, own.prototypes)
    assert back.fingerprint() == own.fingerprint()


def test_export_has_what_other_code_reads(own, tmp_path):
    write_xlsa17(own, tmp_path)
    features, splits = loadmat(tmp_path / "res101.mat"), loadmat(tmp_path / "att_splits.mat")
    np.testing.assert_array_equal(features["labels"], column(official.LABELS))
    assert features["features"].shape == (7, 24) and features["image_files"].shape == (24, 1)
    np.testing.assert_allclose(splits["att"], official.ATT)
    parts = np.vstack([splits["train_loc"], splits["val_loc"]])
    np.testing.assert_array_equal(np.sort(parts, axis=0), splits["trainval_loc"])
    held_out = np.unique(official.LABELS[splits["val_loc"] - 1]) - 1
    listed = (tmp_path / "valclasses1.txt").read_text(encoding="utf-8").splitlines()
    assert len(listed) == 2 and listed == list(own.prototypes.index[held_out])
    assert (tmp_path / "testclasses.txt").read_text(encoding="utf-8") == "鷺\n=1+1\n"


def test_export_replaces_nothing_and_leaves_nothing_on_failure(own, folder, monkeypatch):
    with pytest.raises(FileExistsError, match="new or empty"):
        write_xlsa17(own, folder)

    def full_disk(*_):
        raise OSError("no space")

    monkeypatch.setattr(xlsa17, "_split_variables", full_disk)
    with pytest.raises(OSError, match="no space"):
        write_xlsa17(own, folder.parent / "new")
    assert list(folder.parent.iterdir()) == [folder]
