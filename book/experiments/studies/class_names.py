"""What attributes add to a vision-language encoder's knowledge of the class names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from book.experiments import vision_language
from book.experiments.data import reduced
from book.experiments.lab import Lab, Record, measured
from book.experiments.studies import experiment
from zsl.app.names.embedding import class_texts, embed_names, text_part
from zsl.benchmarks import data_root
from zsl.core.linalg import unit_rows
from zsl.core.metrics import class_accuracies
from zsl.methods import DEFAULT_METHOD
from zsl.protocol.dataset import Dataset
from zsl.protocol.margins import Margins

#: The feature set that SigLIP's is joined to.
JOINED_TO = "dinov2_small"
UNTRAINED, AS_DESCRIPTIONS = "SigLIP alone, no training", "name vectors as attributes"
NAMES, ATTRIBUTES, BOTH = "names", "attributes", "names and attributes"
HALF_CODES, CODES = "attributes, half the names", "attributes, codes for names"
FEW_CLASSES = (10, 30)


def name_cosines(X: np.ndarray, encoder: str | None, names: Iterable[str]) -> np.ndarray:
    """Score pictures against names, as a user of the encoder alone would."""
    part = text_part(encoder)
    assert part is not None
    return unit_rows(X[:, part.columns]) @ embed_names(part, class_texts(names, {})).T


def untrained(data: Dataset) -> Record:
    """Choose the name with the best cosine."""
    scores, new = name_cosines(data.X, data.encoder, data.prototypes.index), data.unseen_classes
    best, truth = new[scores[data.test_unseen][:, new].argmax(axis=1)], data.y[data.test_unseen]
    rows = np.append(data.test_seen, data.test_unseen)
    margins = Margins.of(scores[rows], data.y[rows], ~np.isin(np.arange(scores.shape[1]), new))
    metrics = {"zsl": class_accuracies(truth, best == truth), "harmonic": margins.accuracies(0)[2]}
    return Record("cosine", metrics, UNTRAINED, semantics=NAMES)


def names_alone(data: Dataset) -> Dataset:
    """Drop the attributes."""
    return replace(data, prototypes=data.prototypes[[]])


def coded(data: Dataset, step: int) -> Dataset:
    """Replace every ``step``-th name by a code."""
    names = [name if n % step else f"sp. {n}" for n, name in enumerate(data.prototypes.index)]
    return replace(data, prototypes=data.prototypes.set_axis(names))


@experiment("proposed")
def class_names(lab: Lab) -> Iterator[Record]:
    """Give the default method names, attributes or both. It needs SigLIP's features."""
    folder = data_root(lab.root) / lab.data().name
    if lab.data().features != JOINED_TO or not (folder / vision_language.FILE).exists():
        return
    siglip, joined = vision_language.with_siglip(lab.data(), folder)
    bare = names_alone(joined)

    def record(found: Record, data: Dataset) -> Record:
        return replace(found, where={"features": data.features})

    yield record(untrained(siglip), siglip)
    for variant, data, use_names in (
        (NAMES, names_alone(siglip), True),
        (BOTH, siglip, True),
        (AS_DESCRIPTIONS, bare, False),
        (NAMES, bare, True),
        (BOTH, joined, True),
        (HALF_CODES, coded(joined, 2), True),
        (CODES, coded(joined, 1), True),
        (ATTRIBUTES, joined, False),
    ):
        yield record(measured(lab.tuned(DEFAULT_METHOD, data, use_names=use_names), variant), data)
    # A plain fit weighs the names too, and is all that ZSL accuracy needs here.
    for n_seen in FEW_CLASSES:
        for seed in lab.seeds:
            for variant, data in ((NAMES, bare), (BOTH, joined)):
                fit = lab.run(DEFAULT_METHOD, data=reduced(data, n_seen, None, seed), seed=seed)
                yield record(measured(fit, variant, n_seen), data)
