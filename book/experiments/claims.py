"""What the two papers claim, each as a contrast between recorded runs.

A paper's claim is tested by its own contrast, and by its protocol as far as it states one. Related
runs follow it, and so do questions of our own.
"""

from dataclasses import fields, replace
from functools import partial
from typing import Any

from book.experiments.studies import sadle_tables as sadle
from book.experiments.studies.comparison import INDUCTIVE_TABLE_2, TABLE_2_WORDS, TABLE_3
from book.experiments.studies.repeated import FOR_H, FOR_ZSL, STORED
from book.experiments.verdicts import Claim

Side = dict[str, Any]
_OPTIONS = {field.name for field in fields(Claim)}


def _versus(text: str, experiment: str, column: str, ours: Any, *rivals: Any, **more: Any) -> Claim:
    """Contrast values of one column. ``more`` holds `Claim`'s options and further columns."""
    options = {name: more.pop(name) for name in _OPTIONS & more.keys()}
    first, *others = ({"experiment": experiment, column: one} | more for one in (ours, *rivals))
    return Claim(text, first, others, **options)


def _quoted(table: str, column: str, ours: Any, rivals: Any, **both: Any) -> tuple[Side, Side]:
    return {"experiment": table, column: ours} | both, {"experiment": table, column: rivals} | both


def _at(evidence: str, *claims: Claim) -> list[Claim]:
    return [replace(claim, evidence=evidence) for claim in claims]


def _aoac_beats(rival: str) -> Claim:
    return _versus(
        f"AOAC is more accurate than {rival.upper()}",
        *("aoac_rivals", "method", "aoac", rival),
        variant=FOR_ZSL,
        published=_quoted("AOAC Table I", "method", "aoac", rival),
    )


def _without(what: str, claim: Claim, **changes: Any) -> Claim:
    ours, *rivals = ({**side, **changes} for side in (claim.ours, *claim.rivals))
    text = f"{claim.text}, without {what}"
    return replace(claim, text=text, ours=ours, rivals=rivals, asked_by="related", published=None)


_on_stored = partial(_without, "our preprocessing")


def _faster(verb: str, stage: str, rival: str, **more: Any) -> Claim:
    if "asked_by" not in more:
        more["published"] = _quoted("AOAC Table II", "method", "aoac", rival, metric=stage)
    options = {"metric": stage, "lower": True, "unit": "times", "variant": ""} | more
    text = f"AOAC {verb} faster than {rival.upper()}"
    return _versus(text, "aoac_timing", "method", "aoac", rival, **options)


def _less_shift(rival: str, name: str, **more: Any) -> Claim:
    options = {"metric": "shift", "lower": True, "unit": "degrees"} | more
    text = f"AOAC has less semantic shift than {name}"
    return _versus(text, "semantic_shift", "method", "aoac", rival, **options)


def _virtual(text: str, noise: float, **more: Any) -> Claim:
    return _versus(text, "corrupted_prototypes", "variant", "virtual", "fixed", x=noise, **more)


def _fewer_hubs(method: str, name: str) -> Claim:
    options: dict[str, Any] = {"metric": "imbalance", "lower": True, "asked_by": "book"}
    text = f"Matching in feature space lowers the imbalance of {name}'s answers"
    return _versus(text, "hubness", "variant", "features", "attributes", method=method, **options)


AOAC_ACCURACY = _at(
    "aoac_tables.py#are-the-gaps-real",
    *map(_aoac_beats, ("sae", "rkt", "sms")),
    *(_on_stored(_aoac_beats(rival), variant=STORED) for rival in ("sae", "rkt", "sms")),
)
AOAC_SPEED = _at(
    "aoac_tables.py#table-ii",
    *(_faster("trains", "training", rival) for rival in ("rkt", "sms")),
    *(_faster("predicts", "test", rival) for rival in ("rkt", "sms")),
    *(
        _faster("trains and predicts", "both", rival, asked_by="related")
        for rival in ("rkt", "sms")
    ),
    _faster("trains", "training", "sae", asked_by="book"),
)
ITERATING = _at(
    "aoac_figures.py#does-iterating-help",
    _virtual("Five updates of AOAC are more accurate than one", 0.0, asked_by="book"),
)
SHIFT = _at(
    "aoac_explanations.py#does-aoac-reduce-semantic-shift",
    _less_shift("ridge", "ridge regression"),
    _less_shift("sae", "SAE", asked_by="related"),
)
VIRTUAL = _at(
    "aoac_explanations.py#do-virtual-attributes-help-when-prototypes-are-wrong",
    _virtual("Virtual attributes help when descriptions are wrong", 1.0),
)
HUBS = _at(
    "aoac_explanations.py#does-matching-in-feature-space-reduce-hubness",
    _fewer_hubs("ridge", "ridge regression"),
    _fewer_hubs("sae", "SAE"),
)


def _table_2(semantics: str = "attributes", **columns: Any) -> Side:
    return {"experiment": "SADLE Table 2", "semantics": semantics} | (columns or {"variant": "CE"})


def _leads(text: str, experiment: str, rivals: tuple[str, ...], **more: Any) -> Claim:
    return _versus(text, experiment, "method", "sadle", *rivals, **more)


def _among_all(text: str, metric: str) -> Claim:
    quoted = _quoted("SADLE Table 3", "method", "sadle", TABLE_3, metric=metric)
    return _leads(text, "sadle_rivals", TABLE_3, variant=FOR_H, metric=metric, published=quoted)


def _part(text: str, kept: str, without: str, **more: Any) -> Claim:
    return _versus(text, "sadle_parts", "variant", kept, without, **more)


def _term(name: str, kept: str, without: str) -> Claim:
    quoted = _quoted("SADLE Table 4", "variant", kept, without)
    return _part(f"The {name} loss raises accuracy", kept, without, published=quoted)


def _with_words(variant: str) -> Side:
    return {"experiment": "sadle_words", "method": "sadle", "variant": variant}


def _joined(text: str, variant: str) -> Claim:
    quoted = {"experiment": "SADLE Table 5", "variant": variant}, _table_2()
    return Claim(text, _with_words(variant), [_WITH_ATTRIBUTES], published=quoted)


_WITH_ATTRIBUTES = {"experiment": "sadle_rivals", "method": "sadle", "variant": FOR_ZSL}
_MOST_ACCURATE = _leads(
    "SADLE is the most accurate with attributes",
    *("sadle_rivals", INDUCTIVE_TABLE_2),
    variant=FOR_ZSL,
    published=(_table_2(), _table_2(method=INDUCTIVE_TABLE_2)),
)
_BEST_H = _among_all("SADLE has the best H when all classes are candidates", "plain_harmonic")
_LEAD = "sadle_tables.py#is-the-lead-real"
ZERO_SHOT = _at(
    _LEAD,
    _MOST_ACCURATE,
    _leads(
        "SADLE is the most accurate with word vectors",
        *("sadle_words", TABLE_2_WORDS),
        variant=FOR_ZSL,
        published=(_table_2("words"), _table_2("words", method=TABLE_2_WORDS)),
    ),
    _on_stored(_MOST_ACCURATE, experiment="as_printed", split="standard", variant=""),
)
#: The flowers have captions in place of attributes. We asked this after seeing their results.
NO_FLOWERS = _without("the flowers", ZERO_SHOT[0], dataset=("AWA1", "CUB", "CUB2010", "UCM"))
GENERALISED = _at(
    _LEAD,
    _BEST_H,
    _among_all("SADLE has the best unseen accuracy among all classes", "plain_unseen"),
    _on_stored(_BEST_H, experiment="as_printed", split="proposed", variant=""),
)
CALIBRATED = _at(
    "calibration.py#does-sadles-lead-survive",
    _leads(
        "SADLE has the best H once every method is calibrated",
        *("comparison", TABLE_3),
        split="proposed",
        metric="harmonic",
        asked_by="book",
    ),
)
CLASS_ENCODER = _at(
    "sadle_tables.py#does-the-class-encoder-help",
    _part(
        "The class-encoder beats an autoencoder, with attributes",
        *(sadle.FULL, sadle.AUTOENCODER),
        published=(_table_2(), _table_2(variant="AE")),
    ),
    Claim(
        "The class-encoder beats an autoencoder, with word vectors",
        _with_words(FOR_ZSL),
        [_with_words(sadle.AUTOENCODER)],
        published=(_table_2("words"), _table_2("words", variant="AE")),
    ),
)
VARIANCE = _at(
    "sadle_ablations.py#does-rebuilding-classmates-lower-within-class-variance",
    _part(
        "The class-encoder lowers the variance within classes",
        *(sadle.FULL, sadle.AUTOENCODER),
        metric="within",
        lower=True,
    ),
)
TERMS = _at(
    "sadle_ablations.py#what-each-loss-adds",
    _term("classifier", sadle.NO_ALIGNMENT, sadle.NEITHER),
    _term("alignment", sadle.FULL, sadle.NO_ALIGNMENT),
)
WORD_VECTORS = _at(
    "sadle_tables.py#with-word-vectors",
    Claim(
        "Attributes work better than word vectors",
        _WITH_ATTRIBUTES,
        [_with_words(FOR_ZSL)],
        published=(_table_2(), _table_2("words")),
    ),
)
JOINED = _at(
    "sadle_tables.py#sadle-table-5",
    _joined("Appending word vectors to attributes raises accuracy", "CT"),
    _joined("Fusing word vectors with attributes raises accuracy", "FS"),
)
LATENT = _at(
    "sadle_ablations.py#sadle-figure-3",
    _versus(
        "The latent size hardly changes accuracy",
        *("sadle_parts", "x", 1000),
        *(size for size in sadle.LATENT_SIZES if size != 1000),
        unchanged=True,
    ),
)
AOAC = [*AOAC_ACCURACY, *ITERATING, *AOAC_SPEED, *SHIFT, *VIRTUAL, *HUBS]
SADLE = [*ZERO_SHOT, NO_FLOWERS, *GENERALISED, *CALIBRATED, *CLASS_ENCODER, *VARIANCE, *TERMS]
SADLE += [*WORD_VECTORS, *JOINED, *LATENT]
#: Those that the papers themselves make.
STATED = [claim for claim in (*AOAC, *SADLE) if claim.asked_by == "paper"]
