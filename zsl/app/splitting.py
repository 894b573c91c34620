"""Split a user's own features and class table into a data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zsl.app.files.headings import Roles
from zsl.app.tables.pairing import read_training
from zsl.core.spelling import respell, suggest
from zsl.protocol.content import find_copies
from zsl.protocol.dataset import Dataset
from zsl.protocol.splits import MIN_CLASSES, hold_out_images


def load_tables(
    features: Any,
    classes: Any,
    seed: int = 0,
    unseen: Sequence[str] | None = None,
    labels: Any = None,
    columns: Roles | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Make a `zsl.Dataset` from your own feature file and class table.

    A quarter of the classes that have images become unseen, and a fifth of the images of the
    others become ``test_seen``. Near copies of an image stay on its side.

    Parameters
    ----------
    features : path or DataFrame
        A row for each image, as for `zsl.read_features`.
    classes : path or DataFrame
        A row for each class, as for `zsl.read_classes`.
    seed : int
        Chooses the unseen classes and the test images.
    unseen : list of str, optional
        The names of the unseen classes, in place of a random quarter.
    labels : path or DataFrame, optional
        A table with the column ``label``, for features that have none.
    columns : dict, optional
        Corrects the roles of columns, in either table.
    encoding : str, optional
        Of text files that are not in Unicode, such as ``"cp1251"``.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import pandas as pd, zsl
    >>> features = pd.DataFrame({"label": [*"abcdef"] * 5, "f": [n / 7 for n in range(30)]})
    >>> classes = pd.DataFrame({"class": [*"abcdef"], "mass": [3.5, 1.2, 8, 4.4, 9, 2]})
    >>> data = zsl.load_tables(features, classes, unseen=["e", "f"])
    >>> len(data.seen_classes), len(data.test_unseen)
    (4, 10)
    """
    # Classes that are named as unseen may well be those in test/.
    read = read_training(features, classes, labels, columns, encoding, whole=bool(unseen))
    return split_classes(*read, seed, unseen)


def split_classes(
    features: Any,
    labels: np.ndarray,
    prototypes: Any,
    seed: int,
    unseen: Sequence[str] | None,
) -> Dataset:
    """Do `load_tables` on what `read_training` returns."""
    y = prototypes.table.index.get_indexer(labels)
    present = np.unique(y)
    if unseen:
        known = dict(zip(prototypes.table.index[present], present, strict=True))
        for name in set(names := respell(unseen, list(known))) - set(known):
            raise ValueError(f"{features.source} has no image of {name!r}{suggest(name, known)}")
        held_out = np.unique([known[name] for name in names])
    else:
        held_out = np.random.default_rng(seed).permutation(present)[: max(2, len(present) // 4)]
    if len(held_out) < 2 or len(present) - len(held_out) < MIN_CLASSES:
        raise ValueError(
            f"{features.source} has images of {len(present)} classes; a split needs at least "
            f"{MIN_CLASSES + 2}: {MIN_CLASSES} or more to learn from and 2 or more unseen"
        )
    is_unseen = np.isin(y, held_out)
    copies = find_copies(features.X, y, np.arange(len(y)))
    held_back = hold_out_images(y, seed, copies) & ~is_unseen
    return Dataset(
        features,
        labels,
        prototypes,
        trainval=~is_unseen & ~held_back,
        test_unseen=is_unseen,
        test_seen=held_back,
        copies=copies,
        name=features.source.name,
        features=features.encoder or "custom",
        encoder=features.encoder,
        split="chosen" if unseen else f"random-{seed}",
    )
