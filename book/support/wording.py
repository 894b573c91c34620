"""How pages word each claim, where its evidence is, and what its paper reports."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from book.experiments.results import published, select
from book.experiments.studies import sadle_tables as sadle
from book.experiments.studies.comparison import TABLE_2, TABLE_2_WORDS, TABLE_3
from book.experiments.verdicts import Claim

#: A published table, and values of its columns.
Quoted = tuple[str, dict[str, Any]]
Contrast = tuple[Quoted, Quoted]


@dataclass(frozen=True)
class Entry:
    """A claim's wording, the heading above its evidence, and the published rows it compares."""

    text: str
    heading: str
    quoted: Contrast | None = None


def _contrast(table: str, column: str, ours: Any, rivals: Any, **both: Any) -> Contrast:
    return (table, both | {column: ours}), (table, both | {column: rivals})


def _table_1(rival: str) -> Contrast:
    return _contrast("AOAC Table I", "method", "aoac", rival)


def _table_2(stage: str, rival: str) -> Contrast:
    return _contrast("AOAC Table II", "method", "aoac", rival, metric=stage)


def _sadle(semantics: str = "attributes") -> Quoted:
    return "SADLE Table 2", {"semantics": semantics, "variant": "CE"}


def _sadle_over(semantics: str = "attributes", **rivals: Any) -> Contrast:
    return _sadle(semantics), ("SADLE Table 2", {"semantics": semantics, **rivals})


_GAPS, _TIMES = "are-the-gaps-real", "table-ii"
_SHIFT = "does-aoac-reduce-semantic-shift"
_HUBS = "does-matching-in-feature-space-reduce-hubness"
_LEAD, _ENCODER = "is-the-lead-real", "does-the-class-encoder-help"
_LOSSES, _JOINED = "what-each-loss-adds", "sadle-table-5"
_VARIANCE = "does-rebuilding-classmates-lower-within-class-variance"

#: By each claim's text in `book.experiments.claims`.
ENTRIES = {
    "AOAC beats SAE": Entry("AOAC is more accurate than SAE", _GAPS, _table_1("sae")),
    "AOAC beats SAE on all images": Entry("AOAC beats SAE when trained on all images", _GAPS),
    "AOAC beats SAE without our preprocessing": Entry("AOAC beats SAE on stored features", _GAPS),
    "AOAC beats RKT": Entry("AOAC is more accurate than RKT", _GAPS, _table_1("rkt")),
    "AOAC beats RKT on all images": Entry("AOAC beats RKT when trained on all images", _GAPS),
    "AOAC beats RKT without our preprocessing": Entry("AOAC beats RKT on stored features", _GAPS),
    "AOAC beats our reconstruction of SMS, which is transductive": Entry(
        "AOAC is more accurate than SMS", _GAPS, _table_1("sms")
    ),
    "Iterating helps": Entry("Five updates are more accurate than one", "does-iterating-help"),
    "AOAC trains faster than RKT": Entry(
        "AOAC trains faster than RKT", _TIMES, _table_2("training", "rkt")
    ),
    "AOAC predicts faster than RKT": Entry(
        "AOAC predicts faster than RKT", _TIMES, _table_2("test", "rkt")
    ),
    "AOAC predicts faster than SMS": Entry(
        "AOAC predicts faster than SMS", _TIMES, _table_2("test", "sms")
    ),
    "AOAC trains faster than SAE": Entry("AOAC trains faster than SAE", _TIMES),
    "AOAC has less semantic shift than ridge regression": Entry(
        "AOAC has less semantic shift than ridge regression", _SHIFT
    ),
    "AOAC has less semantic shift than SAE": Entry("AOAC has less semantic shift than SAE", _SHIFT),
    "Virtual attributes help with wrong descriptions": Entry(
        "Virtual attributes help when descriptions are wrong",
        "do-virtual-attributes-help-when-prototypes-are-wrong",
    ),
    "Matching in feature space reduces hubs in ridge regression": Entry(
        "Matching in feature space reduces hubs in ridge regression", _HUBS
    ),
    "Matching in feature space reduces hubs in SAE": Entry(
        "Matching in feature space reduces hubs in SAE", _HUBS
    ),
    "SADLE leads the inductive methods of Table 2": Entry(
        "SADLE is the most accurate with attributes",
        _LEAD,
        _sadle_over(method=[method for method in TABLE_2 if method != "dsr"]),
    ),
    "SADLE leads them without our preprocessing": Entry(
        "SADLE is the most accurate on stored features", _LEAD
    ),
    "SADLE leads Table 2 with word vectors": Entry(
        "SADLE is the most accurate with word vectors",
        _LEAD,
        _sadle_over("words", method=TABLE_2_WORDS),
    ),
    "SADLE leads Table 3 in H": Entry(
        "SADLE has the best H, when seen classes compete too",
        _LEAD,
        _contrast("SADLE Table 3", "method", "sadle", TABLE_3, metric="plain_harmonic"),
    ),
    "SADLE leads in H without our preprocessing": Entry(
        "SADLE has the best H on stored features", _LEAD
    ),
    "SADLE still leads once all are calibrated": Entry(
        "SADLE has the best H once every method is calibrated", "does-sadles-lead-survive"
    ),
    "The class-encoder beats the autoencoder": Entry(
        "The class-encoder beats an autoencoder, with attributes",
        _ENCODER,
        _sadle_over(variant="AE"),
    ),
    "The class-encoder beats it with word vectors": Entry(
        "The class-encoder beats an autoencoder, with word vectors",
        _ENCODER,
        _sadle_over("words", variant="AE"),
    ),
    "The class-encoder beats it when both are retuned": Entry(
        "The class-encoder beats an autoencoder when both are retuned", _VARIANCE
    ),
    "The class-encoder lowers within-class variance": Entry(
        "The class-encoder lowers the variance within classes", _VARIANCE
    ),
    "The classifier helps": Entry(
        "The classifier loss raises accuracy",
        _LOSSES,
        _contrast("SADLE Table 4", "variant", sadle.NO_ALIGNMENT, sadle.NEITHER),
    ),
    "The classifier helps beside alignment": Entry(
        "The classifier loss helps when alignment is present", _LOSSES
    ),
    "Structure alignment helps": Entry(
        "The alignment loss raises accuracy",
        _LOSSES,
        _contrast("SADLE Table 4", "variant", sadle.FULL, sadle.NO_ALIGNMENT),
    ),
    "Alignment helps without the classifier": Entry(
        "The alignment loss helps without the classifier", _LOSSES
    ),
    "The reconstruction loss helps": Entry("The reconstruction loss raises accuracy", _LOSSES),
    "The embedding loss helps": Entry("The embedding loss raises accuracy", _LOSSES),
    "Attributes beat word vectors": Entry(
        "Attributes work better than word vectors", "with-word-vectors", (_sadle(), _sadle("words"))
    ),
    "Concatenating word vectors helps": Entry(
        "Appending word vectors to attributes raises accuracy",
        _JOINED,
        (("SADLE Table 5", {"variant": "CT"}), _sadle()),
    ),
    "Fusing word vectors helps": Entry(
        "Fusing word vectors with attributes raises accuracy",
        _JOINED,
        (("SADLE Table 5", {"variant": "FS"}), _sadle()),
    ),
    "Latent size hardly matters": Entry(
        "The latent size hardly changes accuracy", "sadle-figure-3"
    ),
}


def worded(claim: Claim) -> str:
    """Return a claim as pages print it."""
    return ENTRIES[claim.text].text if claim.text in ENTRIES else claim.text


def link(claim: Claim) -> str:
    """Return a claim as a Markdown link, from a notebook to its evidence."""
    return f"[{worded(claim)}]({claim.page}.py#{ENTRIES[claim.text].heading})"


def published_gains(claim: Claim) -> pd.Series:
    """Return the paper's gain over its best rival on each data set: none if it gives no figure."""
    quoted = ENTRIES[claim.text].quoted
    if quoted is None:
        return pd.Series(dtype=float)
    ours, rivals = (
        select(published(table), **wanted).groupby("dataset")["value"].max()
        for table, wanted in quoted
    )
    return (rivals / ours if claim.unit == "times" else ours - rivals).dropna()
