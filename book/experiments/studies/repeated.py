"""The runs behind the verdicts: on repeated class splits, with all tuning inside each split.

A variant names the measure for which a method's recipe was chosen, or what was changed.
"""

from collections.abc import Iterator
from typing import Any

from book.experiments.lab import BOTH, WORDS, Lab, Record, measured
from book.experiments.results import REPEATED
from book.experiments.studies import WIDE, experiment
from book.experiments.studies import sadle_tables as sadle
from book.experiments.studies.aoac_tables import first_images
from book.experiments.studies.comparison import (
    AOAC_TABLE_1,
    INDUCTIVE_TABLE_2,
    TABLE_2_WORDS,
    TABLE_3,
    generalised,
)
from zsl.core.preprocess import SEARCHED_RECIPES
from zsl.methods import DEFAULT_METHOD
from zsl.methods.sadle import CHECKPOINTS
from zsl.protocol.evaluation import Evaluation

FOR_ZSL, FOR_H, STORED = "best recipe", "best recipe for H", "stored features"
#: A method may also keep the features as they are stored.
RECIPES = dict.fromkeys((*SEARCHED_RECIPES, None))
#: More rounds go where the splits differ most, and cost least.
AOAC_ROUNDS = {"AWA1": 2, "CUB": 2, "CUB2010": 2, "FLO": 4, "UCM": 4}
SADLE_ROUNDS = {"CUB": 3, "CUB2010": 3, "FLO": 8, "UCM": 6}


def best(lab: Lab, method: str, measure: str = "zsl") -> Evaluation:
    """Fit a method with its best recipe for a measure."""
    # SADLE needs twice the steps on stored features, which `as_printed` records.
    spaces = dict.fromkeys(SEARCHED_RECIPES) if method == "sadle" else RECIPES
    return lab.best(method, spaces, measure=measure)


def _wanted(lab: Lab, *methods: str) -> list[str]:
    return [method for method in methods if method in (lab.methods or methods)]


def _accuracy(result: Evaluation, variant: str, **more: Any) -> Record:
    record = measured(result, variant, **more)
    record.metrics.pop("harmonic", None)  # no offset was chosen for these runs
    return record


@experiment(REPEATED, rounds=AOAC_ROUNDS, skips=WIDE, by_method=True)
def aoac_rivals(lab: Lab) -> Iterator[Record]:
    """The methods of AOAC's Table I, trained on at most 80 images a class as in the paper."""
    data = first_images(lab.data())
    for method in _wanted(lab, "aoac", *AOAC_TABLE_1):
        yield _accuracy(lab.best(method, RECIPES, data), FOR_ZSL)
        yield _accuracy(lab.best(method, {None: None}, data), STORED)


@experiment(REPEATED, rounds=SADLE_ROUNDS, skips=WIDE, by_method=True)
def sadle_rivals(lab: Lab) -> Iterator[Record]:
    """The inductive methods of SADLE's Table 2, and those of Table 3 with no offset."""
    for method in _wanted(lab, "sadle", *INDUCTIVE_TABLE_2):
        yield _accuracy(best(lab, method), FOR_ZSL)
    for method in _wanted(lab, "sadle", *TABLE_3):
        result = best(lab, method, "plain_harmonic")
        found = generalised(result, lab.data())
        yield _accuracy(result, FOR_H, **{k: v for k, v in found.items() if "plain_" in k})


@experiment(REPEATED, rounds=SADLE_ROUNDS, skips=WIDE, by_method=True)
def leaders(lab: Lab) -> Iterator[Record]:
    """The default and AOAC, on the splits of `sadle_rivals`, so that all can be ranked there."""
    for method in lab.methods or (DEFAULT_METHOD, "aoac"):
        yield _accuracy(lab.tuned(method), FOR_ZSL)


@experiment(REPEATED, rounds=SADLE_ROUNDS, skips=WIDE)
def sadle_parts(lab: Lab) -> Iterator[Record]:
    """Change one part of the tuned SADLE. ``x`` holds another latent size."""
    data, settings = lab.data(), best(lab, "sadle").params
    for losses in (sadle.FULL, sadle.AUTOENCODER, sadle.NO_ALIGNMENT):
        result = lab.run("sadle", settings | sadle.LOSSES[losses])
        yield _accuracy(result, losses, within=sadle.within_share(result, data))
    yield _accuracy(sadle.ablated(lab, settings, sadle.NEITHER), sadle.NEITHER)
    for size in sadle.latent_sizes(lab):
        yield _accuracy(lab.run("sadle", settings | {"latent_size": size}), "size", x=size)


@experiment(REPEATED, rounds=SADLE_ROUNDS, skips=WIDE)
def sadle_words(lab: Lab) -> Iterator[Record]:
    """Describe the classes by word vectors, alone and joined to the attributes."""
    if not lab.has(WORDS):
        return
    words, settings = lab.data(WORDS), best(lab, "sadle").params
    for method in TABLE_2_WORDS:
        yield _accuracy(lab.best(method, RECIPES, words), FOR_ZSL)
    # SADLE keeps the penalty that it chose with attributes, which halves its search.
    space = {"beta": [settings["beta"]], "metric": ["cosine", "euclidean"]}
    spaces = dict.fromkeys(SEARCHED_RECIPES, space | {"max_steps": CHECKPOINTS})
    yield _accuracy(result := lab.best("sadle", spaces, words), FOR_ZSL)
    autoencoder = result.params | sadle.LOSSES[sadle.AUTOENCODER]
    yield _accuracy(lab.run("sadle", autoencoder, words), sadle.AUTOENCODER)
    for variant, changes in sadle.JOININGS.items():
        yield _accuracy(sadle.retuned(lab, settings | changes, lab.data(BOTH)), variant)
