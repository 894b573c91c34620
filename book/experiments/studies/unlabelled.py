"""What a list of names and a folder of unlabelled pictures add to a vision-language encoder."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import zsl
from book.experiments import vision_language
from book.experiments.lab import Lab, Record
from book.experiments.studies import experiment
from book.experiments.studies.class_names import JOINED_TO, NAMES, name_cosines
from zsl.app.files.features import Features, read_features
from zsl.benchmarks import data_root
from zsl.core.metrics import class_accuracies
from zsl.methods import DEFAULT_METHOD

#: Every class has at least 20 photographs, so this many leave some to test on.
MOST = 15


class Folder(NamedTuple):
    """How many pictures a folder has of each class, and of how many classes, if not of all."""

    each: int
    n_classes: int | None = None


FULL, ONE_EACH, LACKING = f"{MOST} of each", "1 of each", f"{MOST} of each of 15 classes"
FOLDERS = {
    FULL: Folder(MOST),
    "3 of each": Folder(3),
    ONE_EACH: Folder(1),
    LACKING: Folder(MOST, 15),
    "a single picture": Folder(1, 1),
}


def trial(features: Features, labels: np.ndarray, folder: Folder, seed: int) -> dict[str, object]:
    """Fit on the names and an unlabelled ``folder``, and test on other pictures of every class."""
    rng = np.random.default_rng(seed)
    names, y = np.unique(labels, return_inverse=True)
    shuffled = [rng.permutation(np.flatnonzero(y == n)) for n in rng.permutation(len(names))]
    given = np.concatenate([rows[: folder.each] for rows in shuffled[: folder.n_classes]])
    fresh = np.concatenate([rows[MOST:] for rows in shuffled])
    model = zsl.make_model(DEFAULT_METHOD)
    model.fit(replace(features, X=features.X[given]), None, names.tolist())

    def excess(rows: np.ndarray) -> float:
        """Return the mean probability of the answers less the share that is right, in points."""
        probabilities = model.predict_proba(features.X[rows])
        return 100 * np.mean(probabilities.max(axis=1) - (probabilities.argmax(axis=1) == y[rows]))

    untrained = name_cosines(features.X[fresh], features.encoder, names).argmax(axis=1)
    return {
        "accuracy": class_accuracies(y[fresh], model.predict(features.X[fresh]) == labels[fresh]),
        "untrained": class_accuracies(y[fresh], untrained == y[fresh]),
        "overconfidence": excess(fresh),
        "overconfidence_in_folder": excess(given),
    }


@experiment("proposed")
def unlabelled(lab: Lab) -> Iterator[Record]:
    """Vary the folder, with ``x`` names. Then compare two encoders, on the validation classes."""
    data = lab.data()
    root = data_root(lab.root) / data.name
    files = root / vision_language.FILE, root / vision_language.RIVAL_FILE
    if data.features != JOINED_TO or not all(file.exists() for file in files):
        return
    siglip, rival = map(read_features, files)
    labels, validation = data.prototypes.index.to_numpy(str)[data.y], data.validation().test_unseen

    def runs(
        vectors: Features, rows: np.ndarray, folders: list[str], **where: str
    ) -> Iterator[Record]:
        features = vision_language.joined(data, vectors, rows)
        n_names = len(set(labels[rows]))
        for variant in folders:
            for seed in lab.seeds:
                metrics = trial(features, labels[rows], FOLDERS[variant], seed)
                yield Record(DEFAULT_METHOD, metrics, variant, n_names, NAMES, seed, where=where)

    def part(rows: np.ndarray) -> Features:
        return Features(siglip.source, siglip.X[rows], encoder=siglip.encoder)

    for rows, folders in (np.arange(len(labels)), [FULL, ONE_EACH]), (data.test_unseen, [*FOLDERS]):
        yield from runs(part(rows), rows, folders, features=f"{JOINED_TO}+siglip")
    for name, vectors in ("siglip", part(validation)), ("siglip2", rival):
        where = {"features": f"{JOINED_TO}+{name}", "split": data.validation().split}
        yield from runs(vectors, validation, [FULL, ONE_EACH, LACKING], **where)
