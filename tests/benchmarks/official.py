"""Small files in the official layouts, written without the package."""

import h5py
import numpy as np
from scipy.io import savemat

NAMES = ["ox", "killer+whale", "bat", "rat", "cow", "seal"]
LABELS = np.repeat([3, 1, 2, 6, 4, 5], 4)
FEATURES = np.random.default_rng(0).random((7, 24))
ORIGINAL = 100 * np.random.default_rng(1).random((3, 6))
ATT = ORIGINAL / np.linalg.norm(ORIGINAL, axis=0)


def column(values, dtype=np.uint16):
    return np.array(list(values), dtype)[:, None]


def save(path, **variables):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {name: value for name, value in variables.items() if value is not None})


def save_v73(path, **variables):
    """Write as MATLAB's -v7.3 does: HDF5 behind a header, transposed; a list is a cell."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            if isinstance(value, list):
                items = [
                    file.create_dataset(f"#refs#/{name}{number}", data=item.T).ref
                    for number, item in enumerate(value)
                ]
                file.create_dataset(name, data=[items], dtype=h5py.ref_dtype)
            else:
                file[name] = value.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_split(folder, **changes):
    """Like the first release, list test_seen images in train_loc and val_loc."""
    variables = {
        "att": ATT,
        "original_att": ORIGINAL,
        "allclasses_names": column(NAMES, object),
        "trainval_loc": column(row for row in range(1, 17) if row % 4),
        "test_seen_loc": column([4, 8, 12, 16]),
        "test_unseen_loc": column(range(17, 25)),
        "train_loc": column(range(1, 9)),
        "val_loc": column(range(9, 17)),
    }
    save(folder / "att_splits.mat", **variables | changes)


def write_features(folder, stem="res101", **changes):
    variables = {"features": FEATURES, "labels": column(LABELS, np.uint8)}
    save(folder / f"{stem}.mat", **variables | changes)


def write_set(folder):
    write_split(folder)
    write_features(folder)


def write_standard(folder):
    rows = {"trainval_loc": column(range(9, 25)), "test_unseen_loc": column(range(1, 9))}
    save(folder / "att_splits.mat", **rows)


def write_awa_base(folder):
    """List the classes backwards, so that they must be matched by name."""
    folder.mkdir(parents=True)
    lines = [f"{number:6}\t{name}\n" for number, name in enumerate(NAMES[::-1], 1)]
    (folder / "classes.txt").write_text("".join(lines))
    (folder / "predicates.txt").write_text("     1\tblack\n     2\twhite\n     3\tblue\n")
    rows = [" ".join(f"{number:03b}") for number in range(6, 0, -1)]
    (folder / "predicate-matrix-binary.txt").write_text("\n".join(rows))


# The GoogLeNet releases hold the same images: 16 to train on, then 8 of classes 4 and 5.
X, S, TEST_IDS = FEATURES.T, ORIGINAL.T, [5, 4]
WORDS = np.random.default_rng(2).normal(size=(6, 2))


def write_sae(folder):
    shared = {"X_tr": X[:16], "X_te": X[16:], "S_tr": S[LABELS[:16] - 1], "S_te_pro": S[[4, 3]]}
    train, test, ids = column(LABELS[:16]), column(LABELS[16:]), column(TEST_IDS)
    param = {"train_labels": train, "test_labels": test, "testclasses_id": ids}
    save(folder / "awa_demo_data.mat", **shared, param=param)
    labels = {"train_labels_cub": train, "test_labels_cub": test, "te_cl_id": ids}
    save(folder / "cub_demo_data.mat", **shared, **labels)


def write_dem(folder):
    files = {
        "AwA_data/train_googlenet_bn": X[:16],
        "AwA_data/test_googlenet_bn": X[16:],
        "AwA_data/test_labels": column(LABELS[16:]),
        "AwA_data/testclasses_id": column(TEST_IDS),
        "AwA_data/attribute/pca_te_con_10x85": S[[4, 3]],
        "AwA_data/wordvector/train_word": WORDS[LABELS[:16] - 1],
        "AwA_data/wordvector/test_vectors": WORDS[[4, 3]],
        "CUB_data/train_cub_googlenet_bn": X[:16],
        "CUB_data/test_cub_googlenet_bn": X[16:],
        "CUB_data/train_attr": S[LABELS[:16] - 1],
        "CUB_data/test_proto": S[[4, 3]],
        "CUB_data/test_labels_cub": column(LABELS[16:], np.int32),
        "CUB_data/testclasses_id": column(TEST_IDS, np.int32),
    }
    for stem, values in files.items():
        save(folder / f"{stem}.mat", **{stem.rpartition("/")[2]: values})
    save_v73(folder / "AwA_data/attribute/Z_s_con.mat", Z_s_con=S[LABELS[:16] - 1].T)


def write_sync(folder):
    shared = {"X": X, "Y": column(LABELS, float), "attr2": S}
    splits = [column(range(17, 25)), column(range(1, 5))]
    save(folder / "AwA_googleNet.mat", **shared, tr_loc=column(range(1, 17)), te_loc=splits[0])
    save(folder / "CUB_googleNet.mat", **shared, CUB_class_loc=np.array(splits, object))
    save_v73(folder / "SUN_googleNet.mat", **shared, SUN_class_loc=splits)
