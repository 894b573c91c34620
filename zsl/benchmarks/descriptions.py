"""Find, choose and join the tables that describe classes, in a split file and beside it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from zsl.core.spelling import suggest
from zsl.disk.matfile import MatFile

Sources = Mapping[str, Callable[[], pd.DataFrame]]


def pick(name: str, options: Collection[str], what: str) -> str:
    """Find ``name``, exactly or else whatever its case; the error lists the options."""
    for option in sorted(options, key=lambda option: option != name):
        if option.casefold() == name.casefold():
            return option
    remedy = f"choose from {', '.join(options)}" if options else "there is none"
    raise ValueError(f"no {what} {name!r}{suggest(name, options)}; {remedy}")


def source_names(semantics: str | Sequence[str]) -> list[str]:
    """Read one name, several, or several joined by ``+`` as `Dataset.semantics` has them."""
    joined = semantics if isinstance(semantics, str) else "+".join(semantics)
    names = [name.strip().lower() for name in joined.split("+")]
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(f"semantics must name one or more distinct sources; got {semantics!r}")
    return names


def describe(names: Sequence[str], sources: Sources, dataset: str) -> pd.DataFrame:
    """Read the named sources and put them side by side, as columns ``source:name`` if several."""
    tables = [sources[pick(name, sources, f"{dataset} semantics")]() for name in names]
    prefixed = (table.add_prefix(f"{name}:") for name, table in zip(names, tables, strict=True))
    return tables[0] if len(tables) == 1 else pd.concat(prefixed, axis=1)


def thresholded(attributes: pd.DataFrame, seen: np.ndarray) -> pd.DataFrame:
    """Mark the values above the mean of all that describe the ``seen`` classes."""
    return (attributes > attributes.to_numpy()[seen].mean()).astype(float)


def class_names(file: MatFile) -> list[str]:
    """Return the names in a split file, or else the numbers that the labels give the classes."""
    if "allclasses_names" in file:
        return file.strings("allclasses_names")
    return [str(number) for number in range(1, file.matrix("att").shape[1] + 1)]


def _class_vectors(file: MatFile, variable: str, count: int) -> np.ndarray:
    """Return a variable that has one column a class, as rows."""
    values = file.matrix(variable).T
    if len(values) != count or not np.isfinite(values).all():
        raise file.fault(
            f"expected finite numbers in {variable}, one column for each of {count} classes; "
            f"they are {values.shape[1]} x {len(values)}"
        )
    return values


def _attributes(file: MatFile, variable: str) -> pd.DataFrame:
    """Read ``variable`` as a table of attributes, or ``att`` in a file that lacks it."""
    names = class_names(file)
    values = _class_vectors(file, variable if variable in file else "att", len(names))
    return pd.DataFrame(values, names, _attribute_names(file, values.shape[1]))


def _attribute_names(file: MatFile, width: int) -> list[str] | None:
    """Return the names in the split file or in a list beside it; None if there are none."""
    folder = file.path.parent
    lists = folder / "attributes.txt", _awa_file(folder, "predicates.txt")
    if "attribute_names" in file:
        source, names = file.path, file.strings("attribute_names")
    elif found := next((path for path in lists if path and path.is_file()), None):
        source, names = found, _numbered_names(found)
    else:
        return None
    if len(set(names)) != width or len(names) != width:
        raise ValueError(
            f"{source}: expected {width} distinct attribute names, one for each row of att; "
            f"got {len(set(names))} among {len(names)}; {file.origin}"
        )
    return names


def _numbered_names(path: Path) -> list[str]:
    """Read one name a line, after its number if it has one."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [re.sub(r"^\d+\s+", "", line.strip()) for line in lines if line.strip()]


def _awa_file(folder: Path, name: str) -> Path | None:
    """Return a file of AwA's own distribution, if this is AwA and the file is there."""
    places = (home / "awa_base" / name for home in folder.absolute().parents[:3])
    is_awa = folder.name.upper() in ("AWA1", "AWA2")
    return next((place for place in places if is_awa and place.is_file()), None)


def _binary(folder: Path, attributes: pd.DataFrame, seen: np.ndarray) -> pd.DataFrame:
    path = _awa_file(folder, "predicate-matrix-binary.txt")
    if path is None:
        return thresholded(attributes, seen)
    try:
        names = _numbered_names(path.with_name("classes.txt"))
        return pd.DataFrame(np.loadtxt(path), names, attributes.columns).loc[attributes.index]
    except (ValueError, KeyError) as error:
        raise ValueError(
            f"{path}: expected {attributes.shape[1]} numbers for each class of {folder}, in "
            "the order of classes.txt; `zsl fetch awa_base` downloads both files"
        ) from error


def _words(files: list[Path], folder: Path, classes: pd.Index) -> pd.DataFrame:
    expected = (
        f"finite word vectors, one row for each of the {len(classes)} names in allclasses_names"
    )
    if not files:
        raise FileNotFoundError(f"{folder} has no .npy file: save there, by numpy.save, {expected}")
    if len(files) > 1:
        stems = ", ".join(file.stem for file in files)
        raise ValueError(
            f"{folder} has several sets of word vectors: choose semantics from {stems}"
        )
    try:
        return pd.DataFrame(np.asarray_chkfinite(np.load(files[0]), np.float64), classes)
    except (ValueError, TypeError, EOFError) as error:
        raise ValueError(f"{files[0]}: expected {expected}, saved by numpy.save") from error


def _other_split_file(path: Path, described: MatFile, classes: pd.Index) -> pd.DataFrame:
    """Read ``att`` from a file like ``sent_splits.mat``, matching classes by name if it can."""
    origin = f"it should describe the classes of {described.path}"
    file = MatFile(path, ("att", "allclasses_names"), origin)
    vectors = _class_vectors(file, "att", len(classes))
    if "allclasses_names" not in file or "allclasses_names" not in described:
        return pd.DataFrame(vectors, classes)
    names = class_names(file)
    if sorted(names) != sorted(classes):
        raise file.fault("expected the same allclasses_names")
    return pd.DataFrame(vectors, names).loc[classes]


def _kept_inside(file: MatFile, classes: pd.Index) -> Sources:
    """Offer each further matrix of a split file that has a column, or else a row, a class."""

    def table(variable: str) -> pd.DataFrame:
        if file[variable].shape[1] != len(classes):
            file[variable] = file[variable].T
        return pd.DataFrame(_class_vectors(file, variable, len(classes)), classes)

    return {
        variable: partial(table, variable)
        for variable, values in file.items()
        if variable not in ("att", "original_att", "prototypes") and not variable.endswith("_loc")
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiub"
        if values.ndim == 2 and len(classes) in values.shape
    }


def folder_sources(described: MatFile, seen: np.ndarray) -> Sources:
    """Offer each way to describe the classes of a split file. Others are read only when chosen."""
    # Only `write_xlsa17` adds `prototypes`: the descriptions as they were given to it.
    attributes = _attributes(described, "prototypes")
    folder, classes = described.path.parent, attributes.index
    files = sorted(folder.glob("[!.]*.npy"))
    sources: Sources = {
        "attributes": lambda: attributes,
        "binary": partial(_binary, folder, _attributes(described, "original_att"), seen),
        "words": partial(_words, files, folder, classes),
        **{file.stem: partial(_words, [file], folder, classes) for file in files},
    }
    further = {
        path.name.removesuffix("_splits.mat"): partial(_other_split_file, path, described, classes)
        for path in sorted(folder.glob("[!.]*_splits.mat"))
        if path != described.path
    }
    # A further source never changes what one of the names above means, unless that is absent.
    taken = set(sources) - (set() if files else {"words"})
    offered: Sources = {**_kept_inside(described, classes), **further}
    return {**sources, **{name: read for name, read in offered.items() if name not in taken}}
