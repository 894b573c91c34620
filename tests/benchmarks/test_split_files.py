"""Split files that differ from xlsa17's own: further vectors, no names, newer MATLAB formats."""

import struct

import h5py
import numpy as np
import pytest
from scipy.io import loadmat

import zsl
from tests.benchmarks import official
from tests.benchmarks.official import LABELS, NAMES, WORDS, column
from zsl.benchmarks import feature_sets
from zsl.cli import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZSL_DATA", str(tmp_path))
    official.write_set(tmp_path / "set")
    return tmp_path / "set"


def test_another_split_file_describes_the_classes_by_name_or_in_order(folder):
    backwards = {"att": WORDS[::-1].T, "allclasses_names": column(NAMES[::-1], object)}
    official.save(folder / "sent_splits.mat", **backwards)
    official.save(folder / "binaryAtt_splits.mat", att=WORDS.T)
    for name in ("sent", "binaryatt"):
        np.testing.assert_array_equal(zsl.load_dataset("set", semantics=name).prototypes, WORDS)
    assert zsl.load_dataset("set", semantics="attributes+sent").prototypes.shape == (6, 5)
    official.save(
        folder / "sent_splits.mat", att=WORDS.T, allclasses_names=column("abcdef", object)
    )
    with pytest.raises(ValueError, match="sent_splits.mat.*same allclasses_names"):
        zsl.load_dataset("set", semantics="sent")


def test_vectors_inside_the_split_file_are_offered(folder):
    official.write_split(folder, w2v=WORDS.T, words=WORDS, attributes=WORDS.T, other=np.eye(2))
    for name in ("w2v", "words"):
        np.testing.assert_array_equal(zsl.load_dataset("set", semantics=name).prototypes, WORDS)
    np.testing.assert_array_equal(zsl.load_dataset("set").prototypes, official.ATT.T)
    with pytest.raises(ValueError, match="choose from attributes, binary, words, w2v$"):
        zsl.load_dataset("set", semantics="other")


def test_classes_without_names_are_numbered_as_the_labels_are(folder):
    official.write_split(folder, allclasses_names=None)
    data = zsl.load_dataset("set")
    assert list(data.prototypes.index[data.y]) == list(map(str, LABELS))


def test_labels_may_be_names(folder):
    official.write_features(folder, labels=np.array(NAMES, object)[LABELS - 1, None])
    np.testing.assert_array_equal(zsl.load_dataset("set").y, LABELS - 1)
    official.write_features(folder, labels=column(["yak"] * 24, object))
    with pytest.raises(ValueError, match="'yak' names no class"):
        zsl.load_dataset("set")


def mark(path, variable, **attributes):
    with h5py.File(path, "r+") as file:
        file[variable].attrs.update(attributes)


def test_an_empty_v73_variable_is_empty(folder):
    path = folder / "att_splits.mat"
    variables = {name: loadmat(path)[name] for name in ("att", "trainval_loc", "test_unseen_loc")}
    official.save_v73(path, **variables, test_seen_loc=np.array([0, 1], np.uint64), w2v=WORDS.T)
    mark(path, "test_seen_loc", MATLAB_empty=np.uint8(1))
    data = zsl.load_dataset("set", semantics="w2v")
    assert (len(data.trainval), len(data.test_seen)) == (12, 0)


# What MATLAB stores in a variable of class string: where in the file the text is.
ADDRESS = column([0xDD000000, 2, 1, 1, 1, 1], np.uint32)


def test_v73_strings_are_refused_by_name(folder):
    official.save_v73(folder / "res101.mat", features=official.FEATURES, labels=ADDRESS)
    mark(folder / "res101.mat", "labels", MATLAB_class=b"string", MATLAB_object_decode=3)
    with pytest.raises(ValueError, match=r"labels is a MATLAB object \(a string.*cellstr"):
        zsl.load_dataset("set")


@pytest.mark.parametrize(
    ("file", "write", "name"),
    [
        ("res101.mat", official.write_features, "labels"),
        ("att_splits.mat", official.write_split, "allclasses_names"),
    ],
)
def test_v5_strings_are_refused_by_name(folder, file, write, name):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    official.save(folder / "address", a=ADDRESS)
    (address,) = folder.glob("address*")
    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", "string"))
    opaque = element(6, struct.pack("<II", 17, 0)) + texts + address.read_bytes()[128:]
    address.unlink()
    write(folder, **{name: None})
    with (folder / file).open("ab") as stream:
        stream.write(element(14, opaque))
    with pytest.raises(ValueError, match=f"{name} is a MATLAB object"):
        zsl.load_dataset("set")


def test_a_root_that_is_not_there_is_an_error(tmp_path, capsys):
    with pytest.raises(FileNotFoundError, match="typo is not a folder"):
        feature_sets(tmp_path / "typo")
    assert main(["evaluate", "glyphs", "--root", str(tmp_path / "typo")]) == 1
    assert "typo is not a folder" in capsys.readouterr().err
