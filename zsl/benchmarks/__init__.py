"""Data sets by name."""

import os
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from zsl.benchmarks import releases, xlsa17
from zsl.benchmarks.descriptions import source_names
from zsl.benchmarks.glyphs import load_glyphs
from zsl.protocol.dataset import Dataset

SPLITS = ("proposed", "standard")


def data_root(root: str | Path | None = None) -> Path:
    """Return ``root``, or else ``$ZSL_DATA``, or else the user's cache folder."""
    return Path(root or os.environ.get("ZSL_DATA") or user_cache_path("zsl")).expanduser()


def _root_to_read(root: str | Path | None) -> Path:
    """Refuse a mistyped ``root``, which would otherwise look like one without data."""
    folder = data_root(root)
    if root and not folder.is_dir():
        raise FileNotFoundError(f"the root {folder} is not a folder; give the folder of data sets")
    return folder


def feature_sets(root: str | Path | None = None) -> list[tuple[str, str, str]]:
    """List each (data set, features, split) whose files are under ``root``."""
    folder = _root_to_read(root)
    return xlsa17.feature_sets(folder) + releases.feature_sets(folder)


def load_dataset(
    name: str,
    root: str | Path | None = None,
    features: str | None = None,
    split: str = "proposed",
    semantics: str | Sequence[str] = "attributes",
) -> Dataset:
    """Load the built-in ``"glyphs"``, or a folder in the xlsa17 layout.

    Letter case does not matter in any name.

    Parameters
    ----------
    name : str
        ``"glyphs"``, or a folder under ``root``, such as ``"CUB"``.
    root : path, optional
        The folder of data sets. By default ``$ZSL_DATA``, or else the user's cache folder.
    features : str, optional
        A feature file's stem. By default ``"res101"``, or the only feature file there.
        ``"googlenet_sae"``, ``"googlenet_dem"`` and ``"googlenet_sync"`` name those papers'
        releases.
    split : {"proposed", "standard"}
        The standard split has no test images of seen classes.
    semantics : str or list of str
        The class descriptions: ``"attributes"``, ``"binary"``, ``"words"``, the NAME of a file
        ``NAME_splits.mat``, or a further matrix in ``att_splits.mat``. Several are joined, in
        columns named ``source:name``.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import zsl
    >>> zsl.load_dataset("glyphs", split="standard").split
    'standard'
    """
    name, split, sources = str(name).strip(), split.strip().lower(), source_names(semantics)
    if split not in SPLITS:
        raise ValueError(f"split must be {' or '.join(SPLITS)}; got {split!r}")
    folder = _root_to_read(root)
    # A folder that the caller points to wins over the built-in set of the same name.
    if name.lower() == "glyphs" and not (root and xlsa17.find_folder(folder, name)):
        return load_glyphs(features, split, sources)
    if (release := (features or "").strip().lower()) in releases.RELEASES:
        return releases.load_release(name, folder, release, split, sources)
    return xlsa17.load_xlsa17(name, folder, features, split, sources)
