"""FLO: Oxford's 102 flowers, described by Reed et al.'s sentence vectors."""

import json
from pathlib import Path

import numpy as np

from book.experiments.recipes.pictures import Collection, split_by_class
from book.experiments.recipes.root import Root, class_variables, save_split

FLOWERS = Collection("FLO", "flo_photographs")
#: The usual unseen classes are the first so many.
N_UNSEEN = 20


def build(root: Root) -> None:
    FLOWERS.lay_out(root)
    # Folder N holds the class of column N, and both count from 1.
    y = np.array(FLOWERS.class_folders(), int) - 1

    def write_split(path: Path) -> None:
        names = json.loads(root.downloads.file("flo_names", "cat_to_name.json").read_bytes())
        vectors = root.variables("FLO/sent_splits.mat", "att").matrix("att").T
        described = class_variables([names[str(n + 1)] for n in range(len(names))], vectors)
        # The source's own lists of rows cannot be used, since the order of its rows is unknown.
        save_split(path, described | {"semantics": "sent"}, **split_by_class(y, y < N_UNSEEN))

    root.copy("FLO/sent_splits.mat", "flo_sentences", "FLO/att_splits.mat")
    root.make("FLO/att_splits.mat", write_split)
    FLOWERS.make_features(root, y)
