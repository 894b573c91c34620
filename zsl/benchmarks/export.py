"""Write a data set in the xlsa17 layout, for other people's code."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from zsl.benchmarks.xlsa17 import SPLIT_FILE
from zsl.core.arrays import column_names
from zsl.core.linalg import unit_rows
from zsl.disk.atomic import atomic_folder
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import class_folds

# MATLAB reads no larger variable from a v5 file, and scipy reads no later version.
MAX_BYTES = 2**31


def write_xlsa17(dataset: Dataset, folder: Path, image_files: Sequence[str] | None = None) -> None:
    """Write ``res101.mat``, ``att_splits.mat`` and the class lists into a new or empty folder.

    The folder appears whole or not at all. As in xlsa17, ``att`` has unit length and
    ``original_att`` does not; `load_dataset` gives back the prototypes as they are here. The
    validation classes are folds of the seen ones. ``image_files`` names the rows.
    """
    precision = np.promote_types(dataset.X.dtype, np.float32)
    if (size := dataset.X.size * precision.itemsize) >= MAX_BYTES:
        raise ValueError(f"the features take {size:,} bytes; res101.mat holds {MAX_BYTES:,}")
    features = {
        "features": dataset.X.astype(precision, copy=False).T,
        "labels": _from_one(dataset.y),
        "image_files": _cell(range(1, len(dataset.X) + 1) if image_files is None else image_files),
    }
    seen, every = dataset.seen_classes, np.arange(len(dataset.prototypes))
    folds = (2 * class_folds(seen, seed=0))[:3]  # xlsa17 has three; few classes give only two
    lists = {"allclasses": every, "trainvalclasses": seen, "testclasses": dataset.unseen_classes}
    for number, fold in enumerate(folds, 1):
        lists |= {f"trainclasses{number}": np.setdiff1d(seen, fold), f"valclasses{number}": fold}
    with atomic_folder(folder) as draft:
        savemat(draft / "res101.mat", features)
        savemat(draft / SPLIT_FILE, _split_variables(dataset, folds[0]))
        for stem, classes in lists.items():
            lines = "".join(f"{name}\n" for name in dataset.prototypes.index[classes])
            (draft / f"{stem}.txt").write_text(lines, encoding="utf-8", newline="\n")


def _split_variables(dataset: Dataset, validation_classes: np.ndarray) -> dict[str, Any]:
    prototypes, names = dataset.prototypes.to_numpy(), column_names(dataset.prototypes)
    held_out = np.isin(dataset.y[dataset.trainval], validation_classes)
    return {
        "att": unit_rows(prototypes).T,
        "original_att": prototypes.T,
        "prototypes": prototypes.T,
        "allclasses_names": _cell(dataset.prototypes.index),
        "trainval_loc": _from_one(dataset.trainval),
        "train_loc": _from_one(dataset.trainval[~held_out]),
        "val_loc": _from_one(dataset.trainval[held_out]),
        "test_seen_loc": _from_one(dataset.test_seen),
        "test_unseen_loc": _from_one(dataset.test_unseen),
    } | ({} if names is None else {"attribute_names": _cell(names)})


def _from_one(positions: np.ndarray) -> np.ndarray:
    return (positions[:, None] + 1).astype(np.int32)


def _cell(items: Iterable[object]) -> np.ndarray:
    return np.array([str(item) for item in items], object)[:, None]
