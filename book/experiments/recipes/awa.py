"""AwA1: Lampert et al.'s histograms reduced by PCA, with the official split and word vectors."""

import bz2
import pickle
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import eigh

from book.experiments.recipes.root import Root, among, class_rows, save_features
from book.experiments.recipes.sources import listed
from zsl.core.progress import progress

HISTOGRAMS = "lss", "sift", "surf", "rgsift", "phog"
DIMENSIONS = 1024
# Features are rounded to multiples of this, about a fifth of the last component's deviation.
STEP = 1 / 256


def build(root: Root) -> None:
    root.copy("AWA1/att_splits.mat", "awa1_split")
    for name in listed("awa_base"):
        root.copy(f"awa_base/{name}", "awa_base", name)
    root.word_vectors("AWA1", "AWA2")  # the two releases have the same classes
    root.make("AWA1/handcrafted.mat", partial(_write_features, root))
    root.standard_split("AWA1", "handcrafted", "awa_base")


class _ArrayUnpickler(pickle.Unpickler):
    """Offers a pickle the three names that a NumPy array needs, and so nothing that runs code."""

    ALLOWED = {
        ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
        ("numpy", "ndarray"): np.ndarray,
        ("numpy", "dtype"): np.dtype,
    }

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in self.ALLOWED:
            raise ValueError(f"a pickle asks for {module}.{name}; only arrays are allowed")
        return self.ALLOWED[module, name]


def _read_histograms(path: Path) -> np.ndarray:
    """Return the square roots of each image's shares. ``path`` has matched its checksum."""
    with bz2.open(path) as file:
        counts = _ArrayUnpickler(file).load()
    if not isinstance(counts, np.ndarray) or counts.dtype.kind != "f":
        raise ValueError(f"{path} holds no array of numbers")
    totals = counts.sum(axis=1, keepdims=True)
    return np.sqrt(counts / np.where(totals > 0, totals, 1)).astype(np.float32)


def _histograms(root: Root) -> tuple[list[np.ndarray], np.ndarray]:
    """Return a matrix of each kind, and the labels, with classes in xlsa17's alphabetical order."""
    classes = root.classes("AWA1")
    names, kinds = sorted(classes), []
    for kind in progress(HISTOGRAMS, "Reading histograms"):
        files = [root.downloads.file("awa_histograms", f"{name}-{kind}.pic.bz2") for name in names]
        blocks = list(map(_read_histograms, files))
        kinds.append(np.vstack(blocks))
    return kinds, np.repeat(class_rows(names, classes), [len(block) for block in blocks])


def _write_features(root: Root, path: Path) -> None:
    kinds, y = _histograms(root)
    # Learn only from the images that both splits train on.
    proposed = root.variables("AWA1/att_splits.mat", "trainval_loc").integers("trainval_loc") - 1
    tested = among(y, root.downloads.file("awa_base", "testclasses.txt"), root.classes("AWA1"))
    trained = np.setdiff1d(proposed, np.flatnonzero(tested))
    for kind in kinds:
        kind /= np.sqrt(kind[trained].var(axis=0, dtype=float).sum())  # each kind gets an equal say
    # In float32, axes of nearly equal variance would mix differently on each processor.
    X = np.hstack(kinds, dtype=float)
    del kinds, kind
    X -= X[trained].mean(axis=0)
    save_features(path, np.round(X @ _principal_axes(X[trained]) / STEP) * STEP, y)


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """Return the leading axes as columns. A randomised solver would miss the last few hundred."""
    width = centred.shape[1]
    leading = width - DIMENSIONS, width - 1
    axes = eigh(centred.T @ centred, subset_by_index=leading, overwrite_a=True)[1][:, ::-1]
    # LAPACK leaves the signs to chance: make each axis's largest entry positive.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(DIMENSIONS)])
