"""Read and write Xian et al.'s layout: ``<set>/att_splits.mat`` beside files of features."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import savemat

from zsl.benchmarks.descriptions import class_names, describe, folder_sources, pick
from zsl.core.arrays import column_names
from zsl.core.linalg import unit_rows
from zsl.core.spelling import suggest
from zsl.disk.atomic import atomic_folder
from zsl.disk.matfile import MatFile
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import class_folds

SPLIT_FILE = "att_splits.mat"
OFFICIAL_SETS = ("APY", "AWA1", "AWA2", "CUB", "SUN")
# MATLAB reads no larger variable from a v5 file, and scipy reads no later version.
MAX_BYTES = 2**31


def origin(name: str) -> str:
    """Say where the files of a data set come from."""
    if name.upper() in OFFICIAL_SETS:
        return f"`zsl fetch {name.upper()}` downloads the official files"
    return "`zsl export` writes this layout, and `zsl fetch xlsa17` downloads the official sets"


def _folders(root: Path) -> list[Path]:
    """List the data sets under ``root``, which may also hold the archive as it unpacks."""
    homes = root, root / "data", root / "xlsa17" / "data"
    return [file.parent for home in homes for file in sorted(home.glob(f"*/{SPLIT_FILE}"))]


def find_folder(root: Path, name: str, features: str | None = None) -> Path | None:
    """Return the folder of the data set ``name``.

    A download may stand beside a folder of the same name: the one with ``features`` is preferred.
    """
    found = [folder for folder in _folders(root) if folder.name.casefold() == name.casefold()]
    if not found and (root / name / SPLIT_FILE).is_file():  # a path
        return root / name
    wanted = (features or "res101").casefold()

    def misfit(folder: Path) -> tuple[bool, bool]:
        return wanted not in map(str.casefold, _feature_files(folder)), folder.name != name

    return min(found, key=misfit, default=None)


def _split_file(folder: Path, split: str) -> Path:
    if split == "proposed":
        return folder / SPLIT_FILE
    # The archive of standard splits may have been unpacked beside `data` or `xlsa17`.
    homes = folder.absolute().parents[:3]
    places = [home / "standard_split" / folder.name / SPLIT_FILE for home in homes]
    return next((place for place in places if place.is_file()), places[0])


def _feature_files(folder: Path) -> dict[str, Path]:
    # xlsa17 keeps other splits, such as binaryAtt_splits.mat, beside the features.
    return {f.stem: f for f in sorted(folder.glob("[!.]*.mat")) if "_splits" not in f.stem}


def feature_sets(root: Path) -> list[tuple[str, str, str]]:
    """List each (data set, features, split) whose files are there."""
    return [
        (folder.name, features, split)
        for folder in _folders(root)
        for features in _feature_files(folder)
        if folder == find_folder(root, folder.name, features)
        for split in ("proposed", "standard")
        if _split_file(folder, split).is_file()
    ]


def _standard_split(described: MatFile) -> MatFile:
    path = _split_file(described.path.parent, "standard")
    listed = MatFile(path, ["trainval_loc"], described.origin, others=True)
    named = "allclasses_names" in listed and "allclasses_names" in described
    if named and set(class_names(listed)) != set(class_names(described)):
        raise listed.fault(f"expected the classes of {described.path}")
    return listed


def _feature_file(folder: Path, features: str | None) -> Path:
    files = _feature_files(folder)
    wanted = features or (next(iter(files)) if len(files) == 1 else "res101")
    try:
        return files[pick(wanted, files, "features")]
    except ValueError as error:
        missing = f"{folder / wanted}.mat is missing: {error}; {origin(folder.name)}"
        raise FileNotFoundError(missing) from None


def _labels(file: MatFile, described: MatFile) -> np.ndarray:
    classes = {name: row for row, name in enumerate(class_names(described))}
    if not file.is_text("labels"):
        return file.positions("labels", len(class_names(described)), f"classes in {described.path}")
    labels = file.strings("labels")
    if unknown := set(labels) - set(classes):
        raise file.fault(f"the label {min(unknown)!r} names no class of {described.path}")
    return np.array([classes[label] for label in labels])


def load_xlsa17(
    name: str, root: Path, features: str | None, split: str, semantics: list[str]
) -> Dataset:
    """Read a feature file with its split and class descriptions."""
    if not (folder := find_folder(root, name, features)):
        known = dict.fromkeys(["glyphs", *(folder.name for folder in _folders(root))])
        raise FileNotFoundError(
            f"no data set {name!r}{suggest(name, known)}: expected {root / name / SPLIT_FILE} "
            f"beside a feature file; {origin(name)}; available now: {', '.join(known)}"
        )
    described = MatFile(folder / SPLIT_FILE, ["att"], origin(folder.name), others=True)
    listed = described if split == "proposed" else _standard_split(described)
    file = MatFile(_feature_file(folder, features), ("features", "labels"), described.origin)
    X, y = np.ascontiguousarray(file.matrix("features").T), _labels(file, described)
    if len(X) != len(y):
        raise file.fault(
            f"expected one column of features for each of {len(y):,} labels; got {len(X):,}"
        )
    for optional in ("test_seen_loc", "val_loc"):
        listed.setdefault(optional, np.empty((0, 0)))
    trainval, test_unseen, test_seen = (
        listed.positions(f"{part}_loc", len(y), f"images in {file.path}")
        for part in ("trainval", "test_unseen", "test_seen")
    )
    # The first release's val_loc includes test_seen images.
    val = np.intersect1d(listed.integers("val_loc") - 1, trainval)
    if "semantics" in described:  # the file says that its `att` holds no attributes
        kind = described.strings("semantics")[0]
        semantics = [kind if source == "attributes" else source for source in semantics]
    prototypes = describe(semantics, folder_sources(described, np.unique(y[trainval])), folder.name)
    parts = trainval, test_unseen, test_seen, np.unique(y[val]) if len(val) else None
    labels = folder.name, file.path.stem, split, "+".join(semantics)
    try:
        return Dataset(X, y, prototypes, *parts, *labels)
    except ValueError as error:
        raise file.fault(f"expected it to agree with {listed.path}, but {error}") from error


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
