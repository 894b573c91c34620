"""The real files under $ZSL_DATA, where there are any."""

import os
from pathlib import Path

import numpy as np
import pytest

import zsl
from zsl.app.tables.class_table import Classes
from zsl.benchmarks import feature_sets
from zsl.benchmarks.published import SIZES
from zsl.benchmarks.xlsa17 import find_folder, load_split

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


@pytest.mark.parametrize("name", SIZES)
def test_split_files_have_the_published_sizes_and_leak_nothing(name):
    if not find_folder(Path(ROOT), name):
        pytest.skip(f"no {name} under ZSL_DATA")
    split = load_split(name, ROOT)
    parts = split.trainval, split.test_seen, split.test_unseen
    assert (*split.attributes.shape, *map(len, parts)) == SIZES[name]
    # As it is distributed, AWA1's first split file also lists test_seen images in these two.
    np.testing.assert_array_equal(np.union1d(split.train, split.val), np.sort(split.trainval))
