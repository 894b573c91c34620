"""Every method, tuned alike. These runs feed both papers' tables and the leaderboard."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from book.experiments.lab import SENTENCES, WORDS, Lab, Record, measured
from book.experiments.studies import NOT_IN_PAPERS, experiment
from zsl.methods import DEFAULT_METHOD, METHODS
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import score
from zsl.protocol.evaluation import Evaluation

#: The rivals in the papers' tables that we have.
AOAC_TABLE_1 = ("sms", "rkt", "sae")
TABLE_2 = ("conse", "eszsl", "sple", "sync", "rkt", "ale", "sae", "dem", "sse", "lad", "dsr")
INDUCTIVE_TABLE_2 = TABLE_2[:-1]
TABLE_2_WORDS = ("conse", "sple", "rkt", "ale", "dem")
TABLE_3 = ("devise", "sync", "sje", "ale", "sae", "dem", "psr")
#: These also learn from the unlabelled test images. Ours are reconstructions.
TRANSDUCTIVE = ("sms", "dsr")
#: SADLE's authors tune its loss weights for each data set. Our default for alignment suits scaled
#: features, and can shrink the codes of stored ones to zero. Those also take longer to train on.
STORED_SADLE = {
    "alpha3": (1e-3, 3e-2),
    "beta": (1e-4,),
    "metric": ("cosine", "euclidean"),
    "max_steps": (750, 1500, 2250, 3000),
}
_CURVE_POINTS = 21


@experiment("standard", "proposed", skips=NOT_IN_PAPERS, by_method=True)
def comparison(lab: Lab) -> Iterator[Record]:
    """Tune and score every method; on the standard split, those of the papers' tables."""
    on_standard = dict.fromkeys((DEFAULT_METHOD, "aoac", "sadle", *AOAC_TABLE_1, *TABLE_2))
    for method in lab.methods or (on_standard if lab.split == "standard" else METHODS):
        for number, result in enumerate(lab.seeded(method)):
            more = generalised(result, lab.data())
            if number == 0:
                more["seconds"] = result.provenance["cpu_seconds"]
                more |= _curve(result) if result.curve is not None else {}
            yield measured(result, per_image=result.per_image, **more)


@experiment("standard", "proposed", by_method=True)
def as_printed(lab: Lab) -> Iterator[Record]:
    """The methods of the papers' tables on stored features, without our preprocessing."""
    tables = TABLE_3 if lab.split == "proposed" else (*AOAC_TABLE_1, "aoac", *TABLE_2)
    # A reconstruction has no printed form.
    printed = [method for method in dict.fromkeys((*tables, "sadle")) if method not in TRANSDUCTIVE]
    for method in lab.methods or printed:
        if method == "sadle" and lab.full:
            result = lab.run(method, {"preprocess": None}, tune=True, space=STORED_SADLE)
        else:
            result = lab.tuned(method, preprocess=None)
        yield measured(result, per_image=result.per_image, **generalised(result, lab.data()))


@experiment("standard", by_method=True)
def word_vectors(lab: Lab) -> Iterator[Record]:
    """The methods to which SADLE's Table 2 gives word vectors."""
    return _described_by(lab, WORDS, (*TABLE_2_WORDS, "sadle"))


@experiment("proposed", by_method=True)
def sentences(lab: Lab) -> Iterator[Record]:
    """CUB's sentence vectors, which were made from captions of each class's own photographs."""
    return _described_by(lab, SENTENCES, (DEFAULT_METHOD, "aoac", "eszsl", "sadle"))


def _described_by(lab: Lab, semantics: str, methods: tuple[str, ...]) -> Iterator[Record]:
    for method in (lab.methods or methods) if lab.has(semantics) else ():
        for result in lab.seeded(method, lab.data(semantics)):
            more = generalised(result, lab.data(semantics))
            yield measured(result, per_image=result.per_image, **more)


def accuracies(result: Evaluation, data: Dataset) -> dict:
    """Return the accuracies of an evaluation that every experiment in this module records."""
    return measured(result, per_image=result.per_image, **generalised(result, data)).metrics


def generalised(result: Evaluation, data: Dataset) -> dict:
    """Return each class's accuracy among all classes, with and without the seen-class offset."""
    if result.harmonic is None:
        return {}
    plain = score(copy(result.model).set_params(seen_offset=0.0), data)
    metrics: dict = {"area": result.area, "plain_harmonic": plain.harmonic}
    for prefix, table in (("", result.per_class), ("plain_", plain.per_class)):
        for name, side in (("seen", table["seen"]), ("unseen", ~table["seen"])):
            metrics[prefix + name] = table.loc[side, "generalised"].to_numpy()
    return metrics


def _curve(result: Evaluation) -> dict:
    """Thin the seen-unseen curve to points ``{U: S}`` spread evenly along it."""
    assert result.curve is not None
    seen, unseen = result.curve["seen"].to_numpy(), result.curve["unseen"].to_numpy()
    travelled = unseen - seen
    points = np.searchsorted(travelled, np.linspace(travelled[0], travelled[-1], _CURVE_POINTS))
    # Where U repeats, the first point has the highest S; reversed, it is the one that stays.
    return {"curve": {round(unseen[i], 2): seen[i] for i in points[::-1]}}
