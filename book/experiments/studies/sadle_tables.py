"""SADLE's Tables 1, 2, 4 and 5 and Figures 2 and 3, all from one search for each semantics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from book.experiments.lab import ATTRIBUTES, BOTH, WORDS, Lab, Record, measured
from book.experiments.studies import experiment
from zsl.benchmarks import data_root, feature_sets
from zsl.benchmarks.xlsa17 import OFFICIAL_SETS, SPLIT_FILE, find_folder, origin
from zsl.core.linalg import unit_rows
from zsl.disk.matfile import MatFile
from zsl.methods.sadle import CHECKPOINTS
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluation import Evaluation
from zsl.protocol.splits import rank_within_class

FULL, AUTOENCODER = "CE, LE, CLFR, SA", "AE, LE, CLFR, SA"
NO_CLASSIFIER, NO_ALIGNMENT, NEITHER = "CE, LE, SA", "CE, LE, CLFR", "CE, LE"
NO_RECONSTRUCTION, NO_EMBEDDING = "LE, CLFR, SA", "CE, CLFR, SA"
#: The terms of Eq. (8) that a model keeps, and the settings that drop the others.
LOSSES: dict[str, dict[str, Any]] = {
    FULL: {},
    AUTOENCODER: {"reconstruct": "self"},
    NEITHER: {"alpha3": 0.0, "alpha4": 0.0},
    NO_CLASSIFIER: {"alpha4": 0.0},
    NO_ALIGNMENT: {"alpha3": 0.0},
    NO_RECONSTRUCTION: {"alpha1": 0.0},
    NO_EMBEDDING: {"alpha2": 0.0},
}
PANELS = (NO_CLASSIFIER, AUTOENCODER, FULL)
#: Table 5's ways to join attributes and word vectors: concatenated, and fused.
JOININGS: dict[str, dict[str, Any]] = {"CT": {}, "FS": {"fusion": "tanh"}}
LATENT_SIZES = (250, 500, 1000, 2000)
#: The weights of reconstruction that an ablation chooses from; the first is the default.
ALPHA1 = (1e-3, 0.1)


def retuned(lab: Lab, settings: dict[str, Any], data: Dataset, **space: Any) -> Evaluation:
    """Fit SADLE with these settings, but choose afresh where it stops, and among ``space``."""
    if not lab.full:
        return lab.run("sadle", settings, data)
    return lab.run("sadle", settings, data, tune=True, space=space | {"max_steps": CHECKPOINTS})


def ablated(lab: Lab, settings: dict[str, Any], losses: str) -> Evaluation:
    """Keep some of the terms. Without the classifier, choose the weight of reconstruction afresh.

    Codes of zero minimise the embedding and alignment terms. Without the classifier, only
    reconstruction prevents that, and the full model's weight for it can be too small.
    """
    settings = settings | LOSSES[losses]
    if settings["alpha4"]:
        return lab.run("sadle", settings)
    return retuned(lab, settings, lab.data(), alpha1=ALPHA1)


def latent_sizes(lab: Lab) -> tuple[int, ...]:
    return lab.size((32, 64, 128), LATENT_SIZES)


@experiment("standard")
def sadle_losses(lab: Lab) -> Iterator[Record]:
    """Train with each set of terms, and measure the unseen classes' spread in latent space."""
    for losses in LOSSES:
        result = ablated(lab, lab.tuned("sadle").params, losses)
        yield measured(result, losses, within=within_share(result, lab.data()))


@experiment("standard")
def sadle_collapse(lab: Lab) -> Iterator[Record]:
    """Drop the classifier, and see on validation classes how far apart the prototypes stay."""
    settings = lab.tuned("sadle").params | LOSSES[NO_CLASSIFIER] | {"max_steps": lab.size(100, 500)}
    for alpha1 in ALPHA1:
        result = lab.run("sadle", settings | {"alpha1": alpha1}, validation=True)
        spread = np.sqrt(result.model.embed_classes().var(axis=0).sum())
        yield measured(result, x=alpha1, spread=spread)


def within_share(result: Evaluation, data: Dataset) -> np.ndarray:
    """Return each unseen class's variance in per cent of the total, which no rescaling lowers."""
    codes, y = result.model.transform(data.X[data.test_unseen]), data.y[data.test_unseen]
    variances = pd.DataFrame(codes, dtype=float).groupby(y).var(ddof=0).sum(axis=1).to_numpy()
    return 100 * variances / max(codes.var(axis=0, dtype=float).sum(), 1e-300)


@experiment("standard")
def sadle_autoencoder(lab: Lab) -> Iterator[Record]:
    """Table 2's plain autoencoder: the tuned model, rebuilding each image from its own code."""
    for semantics in filter(lab.has, (ATTRIBUTES, WORDS)):
        data = lab.data(semantics)
        settings = lab.tuned("sadle", data).params | LOSSES[AUTOENCODER]
        yield measured(lab.run("sadle", settings, data), AUTOENCODER)


@experiment("standard")
def joined_semantics(lab: Lab) -> Iterator[Record]:
    """Give the methods of Table 5 attributes and word vectors together."""
    for method in (lab.methods or ("amp", "sje", "dem", "sadle")) if lab.has(BOTH) else ():
        if method == "sadle":
            for variant, changes in JOININGS.items():
                result = retuned(lab, lab.tuned("sadle").params | changes, lab.data(BOTH))
                yield measured(result, variant)
        else:
            pinned = {"fusion": "tanh"} if method == "dem" else {}
            yield measured(lab.tuned(method, lab.data(BOTH), **pinned))


@experiment("standard")
def latent_size(lab: Lab) -> Iterator[Record]:
    """Refit the tuned model with other latent sizes, which ``x`` holds."""
    settings = lab.tuned("sadle").params
    for size in latent_sizes(lab):
        yield measured(lab.run("sadle", settings | {"latent_size": size}), x=size)


@experiment("standard")
def latent_map(lab: Lab) -> Iterator[Record]:
    """Place a sample of unseen images by t-SNE. A variant reads "losses: class"."""
    from sklearn.manifold import TSNE
    from sklearn.metrics import silhouette_score

    data = lab.data()
    rows = _sample(data, lab.size(6, 10), lab.size(12, 40), lab.seed)
    for losses in PANELS:
        result = ablated(lab, lab.tuned("sadle").params, losses)
        codes = unit_rows(result.model.transform(data.X[data.test_unseen]))
        separation = silhouette_score(codes, data.y[data.test_unseen], metric="cosine")
        yield measured(result, losses, silhouette=separation)
        tsne = TSNE(perplexity=min(30, len(rows) / 4), random_state=lab.seed)
        points = tsne.fit_transform(codes[rows])
        labels = data.y[data.test_unseen[rows]]
        for label in np.unique(labels):
            across, up = points[labels == label].T.round(1)
            variant = f"{losses}: {data.prototypes.index[label]}"
            yield Record("sadle", {"across": across, "up": up}, variant, seed=lab.seed)


def _sample(data: Dataset, n_classes: int, per_class: int, seed: int) -> np.ndarray:
    """Return positions in ``test_unseen`` of some images of randomly chosen classes."""
    y = data.y[data.test_unseen]
    classes = np.random.default_rng(seed).permutation(data.unseen_classes)[:n_classes]
    return np.flatnonzero(np.isin(y, classes) & (rank_within_class(y, seed) < per_class))


@experiment("proposed", skips=())
def dataset_sizes(lab: Lab) -> Iterator[Record]:
    """Count classes, images, attributes and features."""
    data = lab.data()
    sizes = {
        "seen classes": len(data.seen_classes),
        "unseen classes": len(data.unseen_classes),
        "classes": len(data.prototypes),
        "images": len(data.X),
        "attributes": data.prototypes.shape[1],
        "feature dimensions": data.X.shape[1],
    }
    yield Record("", sizes)
    # A split file without features has no pass of its own, so the pass over CUB counts it.
    if lab.full and data.name == "CUB":
        root = data_root(lab.root)
        for name in sorted(set(OFFICIAL_SETS) - {place[0] for place in feature_sets(lab.root)}):
            if folder := find_folder(root, name):
                parts = "trainval_loc", "test_seen_loc", "test_unseen_loc"
                split = MatFile(folder / SPLIT_FILE, ["att", *parts], origin(name))
                sizes = dict(zip(("classes", "attributes"), split["att"].T.shape, strict=True))
                sizes["images"] = sum(split[part].size for part in parts)
                where = {"dataset": name, "features": "split file"}
                yield Record("", sizes, facts={"fingerprint": None}, where=where)
