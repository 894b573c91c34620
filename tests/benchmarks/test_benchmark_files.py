"""The real files under $ZSL_DATA, where there are any."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import zsl
from zsl.app.tables.class_table import Classes
from zsl.benchmarks import feature_sets
from zsl.benchmarks.fetch import CLASSES, IMAGES
from zsl.benchmarks.xlsa17 import SPLIT_FILE, find_folder

ROOT = os.environ.get("ZSL_DATA")
pytestmark = pytest.mark.skipif(not ROOT, reason="ZSL_DATA is not set")


@pytest.mark.parametrize(("name", "features", "split"), feature_sets(ROOT) if ROOT else [])
def test_every_feature_file_loads_and_validation_reads_no_test_row(name, features, split):
    data = zsl.load_dataset(name, ROOT, features, split)
    assert data.X.flags.c_contiguous and np.isfinite(data.X).all()
    assert not Classes.of(data.prototypes).sources.any()
    inner = data.validation()
    used = np.concatenate([inner.trainval, inner.test_seen, inner.test_unseen])
    np.testing.assert_array_equal(np.sort(used), np.sort(data.trainval))


@pytest.mark.parametrize("name", IMAGES)
def test_split_files_have_the_published_sizes(name):
    if not (folder := find_folder(Path(ROOT), name)):
        pytest.skip(f"no {name} under ZSL_DATA")
    split = loadmat(folder / SPLIT_FILE)
    rows = np.vstack([split[f"{part}_loc"] for part in ("trainval", "test_seen", "test_unseen")])
    np.testing.assert_array_equal(np.sort(rows.ravel()), np.arange(IMAGES[name]) + 1)
    assert split["att"].shape[1] == CLASSES[name]
