"""Read NumPy and MATLAB files, without ever unpickling."""

import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from zsl.disk.cell_text import cell_text
from zsl.disk.matfile import MatFile

#: Of the feature files that `zsl extract` writes.
FORMAT_VERSION = 1
_VARIABLES = {
    "features": ("features", "X", "x"),
    "labels": ("labels", "label", "y", "Y"),
    "ids": ("ids", "id", "image_files"),
}
# The features, their labels and ids as far as the file has them, and their encoder.
Variables = tuple[np.ndarray, dict[str, list[str]], str | None]


def read_numpy(path: Path) -> dict[str, np.ndarray]:
    """Read the arrays of a .npz file, or map that of a .npy file as ``features``."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"features": loaded}
        with loaded:
            return dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is cut short, or is not a NumPy file of plain arrays; Python objects are "
            "never loaded, so save names with np.array(names, dtype=str)"
        ) from error


def read_npy(path: Path) -> np.ndarray:
    """Map a .npy file."""
    if [*(arrays := read_numpy(path))] != ["features"]:
        raise ValueError(f"{path} holds several arrays; expected one")
    return arrays["features"]


def check_version(path: Path, found: object) -> None:
    """Refuse a feature file from a later release."""
    if str(found) != str(FORMAT_VERSION):
        raise ValueError(
            f"{path} has format version {found}; this zsl reads version {FORMAT_VERSION}: "
            "upgrade zsl-book"
        )


def read_arrays(path: Path, width: int | None) -> Variables:
    """Read a .npy, .npz or .mat file. ``width`` may tell which way round the last kind is."""
    is_matlab, names = path.suffix.lower() == ".mat", [n for ns in _VARIABLES.values() for n in ns]
    advice = "save the variables features and labels"
    file: Any = MatFile(path, names, advice) if is_matlab else read_numpy(path)
    check_version(path, file.get("format_version", FORMAT_VERSION))
    found = {r: n for r, names in _VARIABLES.items() for n in names[::-1] if n in file}
    if (matrix := found.pop("features", None)) is None:
        raise ValueError(f"{path} has no array named features or X")
    if not is_matlab:
        X, text = file[matrix], {role: as_texts(file[name]) for role, name in found.items()}
        encoder = str(file["encoder"]) if "encoder" in file else None
        return X[None] if X.ndim == 1 and not text else X, text, encoder
    X, text = file.matrix(matrix), {}
    for role, name in found.items():
        text[role] = as_texts(np.array(file.strings(name)) if file.is_text(name) else file[name])
    n_rows = next(map(len, text.values()), None)
    as_is, turned = (n_rows == n if n_rows else width == d for n, d in (X.shape, X.shape[::-1]))
    # Where the sizes do not tell, `features` has a column for each image, as in res101.mat.
    if turned > as_is or (turned == as_is and matrix == "features"):
        X = X.T
    return np.ascontiguousarray(X), text, None


def as_texts(values: np.ndarray) -> list[str]:
    """Spell labels or ids as text."""
    cells = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
    return [cell_text(cell).strip() for cell in cells.ravel().tolist()]
