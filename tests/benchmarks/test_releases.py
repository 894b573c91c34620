"""The GoogLeNet releases, from files in their documented layouts."""

import numpy as np
import pytest

import zsl
from tests.benchmarks import official
from zsl.benchmarks import feature_sets

SETS = [("AWA1", "CUB"), ("AWA1", "CUB"), ("AWA1", "CUB", "SUN")]
PLACES = [
    (name, f"googlenet_{paper}", "standard")
    for paper, names in zip(("sae", "dem", "sync"), SETS, strict=True)
    for name in names
]


@pytest.fixture
def root(tmp_path):
    official.write_sae(tmp_path / "googlenet_sae")
    official.write_dem(tmp_path / "googlenet_dem")
    official.write_sync(tmp_path / "googlenet_sync")
    return tmp_path


@pytest.mark.parametrize(("name", "features", "split"), PLACES)
def test_each_image_gets_its_own_description(root, name, features, split):
    data = zsl.load_dataset(name.lower(), root, features.upper(), split)
    np.testing.assert_array_equal(data.X, official.X)
    np.testing.assert_allclose(data.prototypes.iloc[data.y], official.ATT.T[official.LABELS - 1])
    assert data.test_unseen.tolist() == list(range(16, 24))
    assert (len(data.seen_classes), data.name, data.features) == (4, name, features)


def test_releases_are_listed_and_dem_has_words(root):
    assert feature_sets(root) == PLACES
    data = zsl.load_dataset("AWA1", root, "googlenet_dem", "standard", "words")
    words = official.WORDS / np.linalg.norm(official.WORDS, axis=1, keepdims=True)
    np.testing.assert_allclose(data.prototypes.iloc[data.y], words[official.LABELS - 1])
    with pytest.raises(FileNotFoundError, match="no word vectors for CUB"):
        zsl.load_dataset("CUB", root, "googlenet_dem", "standard", "words")


def test_sync_zeroes_what_its_authors_zero(root):
    X, S = official.X.copy(), official.S.copy()
    X[0, :2], S[0, 0] = (np.nan, np.inf), -1
    variables = {"X": X, "Y": official.LABELS, "attr2": S, "te_loc": np.arange(17, 25)}
    official.save(root / "googlenet_sync" / "AwA_googleNet.mat", **variables)
    data = zsl.load_dataset("AWA1", root, "googlenet_sync", "standard")
    assert not data.X[0, :2].any() and data.prototypes.iloc[0, 0] == 0


@pytest.mark.parametrize(
    ("stem", "values", "message"),
    [
        ("test_proto", official.S, "test_proto.mat.*2 x 3"),
        ("test_proto", official.X[:2], r"2 x 3; got \(2, 7\)"),
        ("test_labels_cub", np.ones(8), "test_labels_cub.mat.*once in testclasses_id"),
    ],
)
def test_an_inconsistent_file_is_named(root, stem, values, message):
    official.save(root / "googlenet_dem" / "CUB_data" / f"{stem}.mat", **{stem: values})
    with pytest.raises(ValueError, match=f"{message}.*zsl fetch googlenet_dem"):
        zsl.load_dataset("CUB", root, "googlenet_dem", "standard")


def test_what_a_release_lacks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no proposed split"):
        zsl.load_dataset("CUB", tmp_path, "googlenet_sae")
    with pytest.raises(ValueError, match="choose from AWA1, CUB"):
        zsl.load_dataset("SUN", tmp_path, "googlenet_sae", "standard")
    with pytest.raises(FileNotFoundError, match="cub_demo_data.mat.*zsl fetch googlenet_sae"):
        zsl.load_dataset("CUB", tmp_path, "googlenet_sae", "standard")
