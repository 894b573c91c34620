"""Xian et al.'s layout: ``<set>/att_splits.mat`` beside feature files like ``res101.mat``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from zsl.benchmarks.descriptions import attribute_names, class_names, class_vectors, folder_sources
from zsl.benchmarks.semantics import describe
from zsl.core.spelling import suggest
from zsl.disk.matfile import MatFile
from zsl.protocol.dataset import Dataset

SPLIT_FILE = "att_splits.mat"
OFFICIAL_SETS = ("APY", "AWA1", "AWA2", "CUB", "SUN")
_PARTS = ("trainval", "test_unseen", "test_seen", "train", "val")


@dataclass(frozen=True)
class Split:
    """A split file. Rows count from 0; ``train`` and ``val`` are cut down to ``trainval``."""

    path: Path
    described: MatFile
    attributes: pd.DataFrame
    original_attributes: pd.DataFrame
    trainval: np.ndarray
    test_unseen: np.ndarray
    test_seen: np.ndarray
    train: np.ndarray
    val: np.ndarray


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
    wanted = _stem(features or "res101").casefold()

    def misfit(folder: Path) -> tuple[bool, bool]:
        return wanted not in map(str.casefold, _feature_files(folder)), folder.name != name

    return min(found, key=misfit, default=None)


def _stem(features: str) -> str:
    return features.strip().removesuffix(".mat")


def _folder(root: Path, name: str, features: str | None = None) -> Path:
    if folder := find_folder(root, name, features):
        return folder
    known = dict.fromkeys(["glyphs", *(folder.name for folder in _folders(root))])
    raise FileNotFoundError(
        f"no data set {name!r}{suggest(name, known)}: expected {root / name / SPLIT_FILE} "
        f"beside a feature file; {origin(name)}; available now: {', '.join(known)}"
    )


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


def load_split(name: str, root: Path | str, split: str = "proposed") -> Split:
    """Parse a data set's split file. This needs no features."""
    return _read_split(_folder(Path(root), name), split)


def _read_split(folder: Path, split: str) -> Split:
    described = listed = MatFile(folder / SPLIT_FILE, ["att"], origin(folder.name), others=True)
    names = class_names(described)
    if split != "proposed":
        path = _split_file(folder, split)
        listed = MatFile(path, ["trainval_loc"], described.origin, others=True)
        named = "allclasses_names" in listed and "allclasses_names" in described
        if named and set(class_names(listed)) != set(names):
            raise listed.fault(f"expected the classes of {described.path}")

    def table(variable: str) -> pd.DataFrame:
        values = class_vectors(described, variable if variable in described else "att", len(names))
        return pd.DataFrame(values, names, attribute_names(described, values.shape[1]))

    rows = {
        part: listed.integers(f"{part}_loc") - 1
        if f"{part}_loc" in listed or part in ("trainval", "test_unseen")
        else np.empty(0, np.intp)
        for part in _PARTS
    }
    # The first release's train_loc and val_loc include test_seen images.
    for part in ("train", "val"):
        rows[part] = rows[part][np.isin(rows[part], rows["trainval"])]
    # Only `write_xlsa17` adds `prototypes`: the descriptions as they were given to it.
    return Split(listed.path, described, table("prototypes"), table("original_att"), **rows)


def _feature_file(folder: Path, features: str | None) -> Path:
    files = _feature_files(folder)
    default = next(iter(files)) if len(files) == 1 else "res101"
    wanted = _stem(features or default)
    for stem in sorted(files, key=lambda stem: stem != wanted):
        if stem.casefold() == wanted.casefold():
            return files[stem]
    present = f"choose features from {', '.join(files)}" if files else "no feature file is there"
    raise FileNotFoundError(
        f"{folder / wanted}.mat is missing{suggest(wanted, files)}: expected a MATLAB file with "
        f"features and labels; {present}; {origin(folder.name)}"
    )


def _labels(file: MatFile, parts: Split) -> np.ndarray:
    classes = parts.attributes.index
    if not file.is_text("labels"):
        return file.positions("labels", len(classes), f"classes in {parts.path}")
    labels = file.strings("labels")
    if unknown := set(labels) - set(classes):
        raise file.fault(f"the label {min(unknown)!r} names no class of {parts.described.path}")
    return classes.get_indexer_for(labels)


def load_xlsa17(
    name: str, root: Path, features: str | None, split: str, semantics: list[str]
) -> Dataset:
    """Read a feature file with its split and class descriptions."""
    folder = _folder(root, name, features)
    parts = _read_split(folder, split)
    file = MatFile(_feature_file(folder, features), ("features", "labels"), origin(folder.name))
    X = np.ascontiguousarray(file.matrix("features").T)
    y = _labels(file, parts)
    if len(X) != len(y):
        raise file.fault(
            f"expected one column of features for each of {len(y):,} labels; got {len(X):,}"
        )
    seen = np.unique(y.take(parts.trainval, mode="clip"))  # `Dataset` checks the range
    prototypes = describe(
        semantics,
        folder_sources(parts.described, parts.attributes, parts.original_attributes, seen),
        folder.name,
    )
    try:
        return Dataset(
            X,
            y,
            prototypes,
            parts.trainval,
            parts.test_unseen,
            parts.test_seen,
            np.unique(y.take(parts.val, mode="clip")) if len(parts.val) else None,
            folder.name,
            file.path.stem,
            split,
            "+".join(semantics),
        )
    except ValueError as error:
        raise file.fault(f"expected it to agree with {parts.path}, but {error}") from error
