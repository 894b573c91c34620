"""The opening page's figure, and the findings that it shares with the README."""

from textwrap import fill

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from book.experiments import claims
from book.experiments.verdicts import HOLDS
from book.support.examples import Examples, trait_and_value
from book.support.figures import literal
from book.support.findings import answer, extremes, finding, published_gains
from book.support.prose import listed, number
from book.support.tables import method_label
from book.support.theme import BLUE, ORANGE

_N_ATTRIBUTES = 3
_LETTERING = 11  # points: legible on a phone at the figure's width


def _shared_attributes(table: pd.DataFrame, target: int, seen: list[int]) -> dict[str, int]:
    """Pair the attributes that set ``target`` apart with a seen class that has each."""
    shared = table.iloc[seen].clip(upper=table.iloc[target], axis=1).set_axis(seen) - table.mean()
    pairs: dict[str, int] = {}
    while len(pairs) < _N_ATTRIBUTES and shared.size and shared.max(axis=None) > 0:
        attribute = shared.max().idxmax()
        pairs[attribute] = shared[attribute].idxmax()
        # The next should show something new: no blue nape after a blue crown, and nothing that
        # this class has too.
        used = set(trait_and_value(attribute)) - {""}
        fresh = [name for name in shared if used.isdisjoint(trait_and_value(name))]
        shared = (shared - table.iloc[pairs[attribute]]).drop(pairs[attribute])[fresh]
    return pairs


def idea(examples: Examples) -> Figure:
    """Draw an unseen class beside seen classes that each have one of its attributes."""
    data = examples.data
    table = data.prototypes
    pictured = set(data.y[examples.pictured])
    seen = [c for c in data.seen_classes if c in pictured]
    unseen = [c for c in data.unseen_classes if c in pictured]
    choices = {target: _shared_attributes(table, target, seen) for target in unseen}
    target = max(choices, key=lambda c: (table.iloc[c] - table.mean())[list(choices[c])].sum())
    attributes, shown = list(choices[target]), [*choices[target].values(), target]

    figure, (top, bottom) = plt.subplots(2, len(shown), figsize=(5.4, 3.4), height_ratios=[1, 1.3])
    labels = [":\n".join(filter(None, trait_and_value(name))) for name in attributes]
    for picture, bars, c in zip(top, bottom, shown, strict=True):
        role, colour = ("Unseen", ORANGE) if c == target else ("Seen", BLUE)
        picture.imshow(examples.thumbnail(examples.typical_row(c)), cmap="gray")
        picture.set(xticks=[], yticks=[])
        picture.set_title(role, color=colour, weight="bold", fontsize=_LETTERING)
        picture.set_xlabel(literal(fill(examples.names[c], 11)), fontsize=_LETTERING)
        picture.spines[:].set(visible=True, color=colour, linewidth=2)
        bars.barh(attributes, 1, color="0.92")
        bars.barh(attributes, (table.iloc[c] / table.max())[attributes], color=colour)
        bars.set(xticks=[], yticks=[], xlim=(0, 1), ylim=(len(attributes) - 0.5, -0.5))
        bars.spines[:].set_visible(False)
    bottom[0].set_yticks(range(len(labels)), map(literal, labels), fontsize=_LETTERING)
    bottom[0].grid(False)
    return figure


def aoac_in_brief() -> str:
    """Say what AOAC claims, what we found and what is worth keeping, to follow its name."""
    beats_sae, [iterating] = claims.AOAC_ACCURACY[0], claims.ITERATING
    text = (
        "learns one linear map from a picture's features to its attributes, and back. It extends "
        "an earlier method, SAE, by refitting that map several times, and claims to be up to "
        f"{number(published_gains(beats_sae).max())} percentage points more accurate. Is it more "
        f"accurate on our data? {answer(beats_sae)} Its gain over SAE is "
        f"{number(finding(beats_sae).overall.mean, '+.1f')} points. One of its equations also has "
        "a slip, which we correct."
    )
    if finding(iterating).verdict == HOLDS:
        return f"{text} The refitting is worth keeping, since it raises accuracy."
    return (
        f"{text} What is worth keeping is the linear map itself, which is simple and quick to fit. "
        "We found no clear gain from refitting it."
    )


def sadle_in_brief() -> str:
    """Say what SADLE claims, what we found and what is worth keeping, to follow its name."""
    leads, balances = claims.ZERO_SHOT[0], claims.GENERALISED[0]
    rival = method_label(finding(leads).rival["method"])
    text = (
        "trains two networks to bring pictures and attributes into one space, and claims to "
        "recognise unseen classes better than earlier methods do. Does it, on average over our "
        f"data? {answer(leads)} Compared with {rival}, its strongest rival overall, its gain "
        f"ranges from {extremes(leads)}. SADLE also claims to be best when a picture may be of "
        f"either a seen or an unseen class. Is it? {answer(balances)} Is it still best once every "
        f"method is corrected for favouring the seen classes? {answer(claims.CALIBRATED[0])}"
    )
    classifier, alignment = claims.TERMS
    ideas = {
        "training a classifier in the shared space": classifier,
        "aligning the average of each class with its attributes": alignment,
    }
    if useful := [idea for idea, claim in ideas.items() if finding(claim).verdict == HOLDS]:
        text += f" What is worth keeping is {listed(useful)}, which clearly raised accuracy."
    return text
