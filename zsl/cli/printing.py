"""What the commands print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zsl.app.confidence.estimate import Estimate
    from zsl.app.files.features import Features
    from zsl.core.labelled import LabelledFeatures
    from zsl.protocol.evaluation import Evaluation

# The full lists are in --json.
_SHOWN = 5
# An interval of more points than this is called rough.
_WIDE = 40
GUESSED = "  it had few labels or none: a class is known if it was given or guessed a picture"


def features_line(features: "Features") -> str:
    """Count rows, columns and classes."""
    from zsl.core.spelling import key

    names = {key(label) for label in set(features.labels or ()) if label}
    classes = f" in {len(names):,} classes" if names else ""
    return f"{features.X.shape[0]:,} x {features.X.shape[1]:,} features{classes}"


def reading_lines(features: "Features", data: "LabelledFeatures", model: Any) -> Iterator[str]:
    """Say how the tables were read."""
    from zsl.app.names.embedding import made_from_names, text_part
    from zsl.app.tables.class_table import ClassTable
    from zsl.core.spelling import listed

    words = {"label": "labels", "id": "ids", "ignore": "left out"}
    others = {
        word: [repr(name) for name in features.roles if features.roles[name] == role]
        for role, word in words.items()
    }
    if parts := [f"{word} {listed(names)}" for word, names in others.items() if names]:
        yield f"Beside the features: {'; '.join(parts)}"
    assert isinstance(data.classes, ClassTable)
    n_known, n_classes = len(model._fitted.seen), len(model._fitted.values)
    yield f"Class table: {n_known:,} known and {n_classes - n_known:,} new classes"
    if model.name_evidence_ and model.name_evidence_.held_out:
        yield GUESSED
    if n_missing := len(data.y) - len(data.rows):
        yield f"  {n_missing:,} pictures have no label"
    is_embedded = made_from_names(data.classes.columns, features.encoder)
    lines = data.classes.schema.lines([]) if is_embedded else data.classes.lines(data.seen)
    yield from (f"  {line}" for line in lines)
    if model.name_evidence_:
        texts = "descriptions" if data.classes.schema.texts else "names"
        yield f"  the {texts} are compared with the pictures, by the encoder's text side"
    elif text_part(features.encoder) and model.use_names:
        yield "  the names are not used: the known classes' pictures do not match them"


def settings_line(params: dict[str, Any], tuned: bool) -> str:
    """Spell settings as ``--set`` takes them."""
    params = {k: v for k, v in params.items() if k != "use_names" or not v}
    pairs = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in params.items())
    return f"Settings ({'tuned' if tuned else 'untuned'}): {' '.join(pairs)}"


def estimate_lines(known: "Estimate | None", new: "Estimate | None", n_new: int) -> Iterator[str]:
    """State the accuracies to expect, with what they refer to and how far they hold."""
    for kind, one, rivals in ("known", known, "all classes"), ("new", new, "new classes alone"):
        if one:
            low, high = one.interval
            yield (
                f"Expected accuracy on {kind} classes: {one.mean:.1f}% (95% interval {low} to "
                f"{high}), among {one.n_candidates} candidates ({rivals}), where chance is "
                f"{one.chance:.1f}%."
            )
    if new and new.n_candidates > n_new:
        yield f"That figure imagines {new.n_candidates} new classes, since the table has {n_new}."
    if new is None:
        yield "No class was held out, so there is no estimate of accuracy."
    elif new.mean - new.spread <= new.chance:
        yield "This may be no better than chance: add known classes, or more telling traits."
    elif new.interval[1] - new.interval[0] > _WIDE or new.interval[0] <= new.chance:
        yield "So few classes make that figure rough. `zsl predict` gives a closer one for a batch."


def few_labels_line(n_labelled: int, probability: float, n_right: int) -> str:
    """Say what can be known of accuracy with few labels or none."""
    checked = f"\nOf the {n_labelled:,} with a label, {n_right:,} were named rightly when held out."
    return (
        "Accuracy cannot be measured with few labels or none: check some random new pictures.\n"
        f"Held-out pictures got a mean probability of {probability:.0%}. Expect about that "
        "accuracy only if the encoder knows these names well, and every picture shows one of them."
    ) + (checked if n_labelled else "")


def forecast_lines(model: Any) -> Iterator[str]:
    """Name the new classes that are closest to each other, and the traits that matter most."""
    from zsl.app.reports.traits import MAX_CLASSES, forecast

    n_new = len(model._fitted.values) - len(model._fitted.seen)
    if not 2 <= n_new <= MAX_CLASSES:
        return
    pairs, traits = forecast(model)
    if n_new > 2:
        yield "New classes most likely to be confused:"
        for pair in pairs.head(min(_SHOWN, n_new // 2)).itertuples():
            yield f"  {pair.first} and {pair.second}"
    if traits.any():
        yield "Traits that matter most in telling the new classes apart:"
        for name, share in traits[traits > 0].head(_SHOWN).items():
            yield f"  {share:5.1f}%  {name}"


def evaluation_lines(result: "Evaluation") -> Iterator[str]:
    """Describe a result in a few lines."""
    source, unseen = result.provenance, result.per_class["zsl"].dropna()
    label = " (transductive)" if source["transductive"] else ""
    yield (
        f"{result.method}{label} on {source['dataset']}: {source['features']} features, "
        f"{source['semantics']}, {source['split']} split, seed {source['seed']}"
    )
    yield settings_line(result.params, source["tuned"])
    yield (
        f"ZSL{label}: {result.zsl:.1f}% per class, among {len(unseen)} unseen classes, where "
        f"chance is {result.chance:.1f}%"
    )
    if not result.beats_chance:
        yield "This is no better than chance: guessing could score as much on these images."
    if result.harmonic is not None:
        yield (
            f"Generalised{label}: seen {result.seen:.1f}%, unseen {result.unseen:.1f}%, "
            f"harmonic mean {result.harmonic:.1f}%"
        )
    yield "Hardest classes:"
    for name, accuracy in unseen.nsmallest(_SHOWN).items():
        yield f"  {accuracy:5.1f}%  {name}"
    if len(result.confusions):
        yield "Worst confusions:"
    for row in result.confusions.head(_SHOWN).itertuples():
        yield f"  {row.percent:5.1f}%  of {row.true} taken for {row.predicted}"
