"""Read MATLAB files, with errors that name the file and where to get it."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque, MatReadError, matfile_version

# What scipy and h5py raise on a truncated or foreign file.
_UNREADABLE = (MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error)
# The key under which scipy returns a MATLAB object. Its field s0 has the variable's real name.
_UNNAMED = "None"


class MatFile(dict[str, np.ndarray]):
    """The named variables of a v5 or v7.3 file, in MATLAB's orientation.

    ``origin`` says where to get the file. Asking for a variable that it lacks is an error.
    The name ``a.b`` means field b of the struct a, and ``a.1`` the first item of the cell a.
    With ``others``, the variables that are not named are read too.
    """

    def __init__(self, path: Path, names: Sequence[str], origin: str, others: bool = False) -> None:
        self.path, self.origin = path, origin
        if not path.is_file():
            raise FileNotFoundError(
                f"{path} is missing: expected a MATLAB file with {names[0]}; {origin}"
            )
        variables = None if others else [*{name.partition(".")[0] for name in names}, _UNNAMED]
        with path.open("rb") as file:
            try:
                if matfile_version(file)[0] == 2:
                    self.update(_load_hdf5(path, variables))
                else:
                    self.update(loadmat(file, variable_names=variables))
            except _UNREADABLE as error:
                raise self.fault(f"expected a whole MATLAB file ({error})") from error
        if isinstance(unnamed := self.get(_UNNAMED), MatlabOpaque):
            self[unnamed["s0"][0].decode()] = unnamed
        for name in names:
            variable, dot, part = name.partition(".")
            if dot and variable in self and part in (parts := _parts(self[variable])):
                self[name] = parts[part]

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise self.fault(f"expected a variable {name!r}")
        values = super().__getitem__(name)
        if isinstance(values, MatlabOpaque):
            raise self.fault(
                f"{name} is a MATLAB object (a string, categorical or table), which only MATLAB "
                "can read: save it again after cellstr() for text, or double() for numbers"
            )
        return values

    def fault(self, expectation: str) -> ValueError:
        return ValueError(f"{self.path}: {expectation}; {self.origin}")

    def matrix(self, name: str) -> np.ndarray:
        """Return a matrix of floats, in the file's own precision."""
        values = self[name]
        is_matrix = isinstance(values, np.ndarray) and values.ndim == 2
        if not (is_matrix and values.dtype.kind in "fiub"):
            raise self.fault(f"expected {name} to be a dense matrix of real numbers")
        return values if values.dtype.kind == "f" else values.astype(np.float64)

    def integers(self, name: str) -> np.ndarray:
        """Return whole numbers, flat and wide: files hold them in as few as 8 bits."""
        values = self.matrix(name).ravel()
        if not np.isfinite(values).all() or (values % 1).any():
            raise self.fault(f"expected whole numbers in {name}")
        return values.astype(np.intp)

    def positions(self, name: str, limit: int, among: str) -> np.ndarray:
        """Return MATLAB's indices, 1 to ``limit``, as NumPy's."""
        values = self.integers(name)
        if values.size and not 1 <= values.min() <= values.max() <= limit:
            raise self.fault(
                f"expected {name} to count from 1 to at most {limit:,}, the number of {among}; "
                f"it spans {values.min():,} to {values.max():,}"
            )
        return values - 1

    def is_text(self, name: str) -> bool:
        return isinstance(self[name], np.ndarray) and self[name].dtype.kind in "UO"

    def strings(self, name: str) -> list[str]:
        """Return a cell of strings, or the rows of a character matrix without their padding."""
        if isinstance(self[name], dict):
            raise self.fault(f"expected {name} to be a cell of text")
        if self[name].dtype.kind == "U":
            return [row.rstrip() for row in self[name].ravel().tolist()]
        return ["".join(map(str, np.ravel(cell))) for cell in self[name].ravel()]


def _parts(container: Any) -> dict[str, Any]:
    if isinstance(container, dict):
        return container
    if container.dtype.names and container.size:
        return dict(zip(container.dtype.names, container.flat[0], strict=True))
    return {str(number): item for number, item in enumerate(container.flat, 1)}


def _load_hdf5(path: Path, names: Sequence[str] | None) -> dict[str, Any]:
    import h5py

    def read(node: Any) -> Any:
        if "MATLAB_object_decode" in node.attrs:  # holds an address, not the values
            return MatlabOpaque([])
        if node.attrs.get("MATLAB_empty"):  # holds its shape
            return np.empty((0, 0))
        if isinstance(node, h5py.Group):
            return {name: read(child) for name, child in node.items()}
        values = node[()].T  # MATLAB stores by column
        if node.attrs.get("MATLAB_class") == b"char":
            return np.array([row.tobytes().decode("utf-16-le") for row in values])
        if values.dtype == object:
            return np.frompyfunc(lambda cell: read(node.file[cell]), 1, 1)(values)
        return values

    with h5py.File(path) as file:
        names = names or [name for name in file if not name.startswith("#")]
        return {name: read(file[name]) for name in names if name in file}
