import numpy as np
from scipy.io import loadmat

import zsl
from zsl.benchmarks.xlsa17 import write_xlsa17


def test_file_names_read_back(tmp_path):
    names = ["a" * n for n in range(1, 10)] + ["鷺/é.jpg", "🦉 1.png", " x "]
    data = zsl.Dataset(np.eye(12), np.arange(12) // 2, np.eye(6), range(8), range(8, 12))
    write_xlsa17(data, tmp_path, names)
    cells = loadmat(tmp_path / "res101.mat")["image_files"]
    assert cells.shape == (12, 1) and [cell.item() for cell in cells[:, 0]] == names
