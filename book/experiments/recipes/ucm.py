"""UCM: UC Merced's 21 kinds of aerial scene, described by 33 attributes."""

from pathlib import Path

import numpy as np
import pandas as pd

from book.experiments.recipes.pictures import Collection, split_by_class
from book.experiments.recipes.root import Root, class_variables, save_split

SCENES = Collection("UCM", "ucm_photographs")
#: UCM has no fixed split, so this many classes are drawn at random to be unseen.
N_UNSEEN = 5


def build(root: Root) -> None:
    SCENES.lay_out(root)
    names, y = np.unique(SCENES.class_folders(), return_inverse=True)

    def write_split(path: Path) -> None:
        # The table is in the order of the folders, though it spells their names otherwise.
        table = pd.read_csv(root.downloads.file("ucm_attributes", "UCM_Dataset.csv"), index_col=0)
        described = class_variables(names.tolist(), table.to_numpy(float))
        described["attribute_names"] = table.columns.to_numpy(object)[:, None]
        unseen = np.random.default_rng(0).permutation(len(names))[:N_UNSEEN]
        save_split(path, described, **split_by_class(y, np.isin(y, unseen)))

    root.make("UCM/att_splits.mat", write_split)
    SCENES.make_features(root, y)
