# %% [markdown]
# # How sure, and why
#
# What does a probability of 90% mean, and what should you do with one of 43%?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
import numpy as np
import seaborn as sns
from scipy.special import softmax

from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, select
from book.experiments.studies import confidence as studies
from book.support.figures import one_legend, panels
from book.support.marks import styled
from book.support.prose import span
from book.support.reporting import basis, headed, quotable, sources
from book.support.tables import Table, side_by_side, without_repeats
from book.support.theme import GREY, say, show, use_style

use_style()

# %% [markdown]
# Everything here is measured on validation classes: known classes that we hide from the fit, so
# that they play new ones. The rules below were designed on other draws of the same birds, so these
# figures may be a little optimistic.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes)
trial = next(studies.trials(lab))
model, X, candidates = trial.model, trial.X, trial.candidates
collections = quotable(studies.small_collections(lab))
drawn = select(collections, features="dinov2_small", variant=[*studies.DESIGNS][:5])
drawn = drawn if len(drawn) else collections


def within(metric, rows=drawn):
    return span(select(rows, metric=metric)["value"], ".0f")


def averages(rows, names, digits):
    """Tabulate the named metrics, averaged over the folds of validation classes."""
    rows = headed(without_repeats(rows), names)
    means = rows.groupby([*ORIGIN, "method", "metric"], sort=False, as_index=False)["value"].mean()
    return side_by_side(means.assign(seed=0), "metric", digits=digits).rename_axis(None)


# %% [markdown]
# ## Probabilities
#
# A model gives a picture $x$ a score $f(x, c)$ for each class $c$. The probabilities are the
# softmax of those scores, $p(c \mid x) \propto e^{\beta f(x, c)}$. We choose $\beta$ so that, on
# held-out classes, the answers' mean probability equals the share of them that is right.

# %%
scores, beta = model.decision_function(X, candidates), model.calibration_.among_new
assert np.allclose(model.predict_proba(X, candidates), softmax(beta * scores.astype(float), axis=1))

# %% tags=["hide-input"]
calibrations = studies.probabilities(lab)
curves = select(quotable(calibrations), metric="curve", method="kernelmeans")
style = styled(curves["variant"])
figure, parts = panels(curves, "probability (%)", "accuracy (%)")
for axes, part in parts:
    axes.plot([0, 100], [0, 100], color=GREY, linewidth=1)
    sns.lineplot(part, x="x", y="value", hue="variant", style="variant", ax=axes, **style)
one_legend(figure)
show(
    figure,
    "The default method's answers among new classes, in ten groups of rising probability. On the "
    "diagonal, an answer is right exactly as often as its probability says.",
    alt="Accuracy against probability beside the diagonal, a panel for each feature set.",
)

# %% folded="the errors of the probabilities"
errors = headed(calibrations, {"new": "new classes", "all": "all classes"})
errors = errors.sort_values(["method", "variant"], ascending=False)
Table(
    side_by_side(errors, ["method", "variant", "metric"]).rename_axis([None, None, "candidates"]),
    "confidence-calibration",
    "The mean distance between probability and accuracy, in points.",
)

# %% [markdown]
# Most untuned models mistake new classes for known ones, because they have no [seen-class
# offset](calibration.py). Their probabilities are then much too low for pictures that really show
# known classes. To avoid that, tune the model, or give it the share of new classes.
#
# ## The share of new classes
#
# The offset suits a batch in which new classes are about as common as known ones. If instead you
# say with `--new-share` that a share $\pi$ of the pictures show new classes, Bayes' rule gives the
# odds that a picture shows a new class:
#
# $$
# \frac{P(\text{new} \mid x)}{P(\text{known} \mid x)} = \frac{\pi}{1 - \pi}\, e^{a g(x) + b}.
# $$
#
# Here $g(x)$ is the log of the mean of $e^{\beta f}$ over new classes, minus the same over known
# classes. A logistic regression on held-out classes gives $a$ and $b$. With `auto`, the package
# takes the likeliest $\pi$ for the batch, but uses a half if that lies between 0.3 and 0.7.

# %% tags=["remove-input"]
say(
    "To test this, we draw many small collections, each with 15 known classes of 10 pictures and "
    f"up to 8 new classes ({basis(drawn)}). The new classes are random, or relatives of known "
    "ones, or look-alikes of each other. The class table has either all the attributes or 11 "
    "traits. Each range below runs from the lowest to the highest of these designs.\n\n"
    f"When a tenth of the pictures show new classes, accuracy is {within('tenth: default')}% with "
    f"no option, {within('tenth: told')}% with `--new-share 0.1`, and {within('tenth: auto')}% "
    f"with `--new-share auto`. When half of them do, it is {within('half: default')}% with no "
    f"option, and {within('half: auto')}% with `auto`."
)

# %% [markdown]
# ## The accuracy to expect
#
# `zsl fit` estimates the accuracy on known classes from their held-out pictures. For new classes it
# starts from the accuracy on held-out classes. It raises that figure if the new descriptions are
# closer to known ones, or further from each other, and lowers it otherwise. `zsl predict` can do
# better, by averaging the probabilities of its answers.

# %%
say(
    "The 95% interval that `zsl fit` gives for known classes contains the true accuracy in "
    f"{within('known: covered')}% of the collections. Its interval for new classes does so in "
    f"{within('new: covered')}%, and is {within('new: width')} points wide. The estimate of "
    f"`zsl predict` is off by {within('half: error')} points on average.\n\n"
    "A picture's `shortlist` takes the likeliest classes until their probabilities add up to about "
    f"90%. It contains the true class for {within('half: shortlist covers')}% of the pictures."
)

# %% [markdown]
# ## Unlisted and unfamiliar pictures
#
# Probabilities add up to 1 even if your table lacks the picture's class. So a picture is marked
# *unlisted* if it scores lower for every class than that class's own pictures usually do. A
# description places a new class only roughly, so the bar for a new class has to be low, and
# pictures of missing classes often pass it.

# %%
say(
    f"In our small collections, the mark catches {within('marked: unlisted')}% of the pictures of "
    f"missing classes when new classes are among the candidates, and {within('alone: unlisted')}% "
    f"when only known classes are. In that second case it also marks {within('alone: known')}% of "
    "the known classes' own pictures."
)

# %% [markdown]
# A picture is marked *unfamiliar* if its features have an unusual length, or lie far from the main
# directions of the training features. That finds a wrong scale, or another kind of object.

# %% tags=["remove-input"]
flagged = studies.unfamiliar(lab)
assert select(flagged, kind="live", metric="times 255")["value"].min() > 90
rates = quotable(flagged).groupby(["metric", *ORIGIN])["value"].mean()
say(
    f"At most {rates[studies.ORDINARY].max():.1f}% of ordinary pictures of new classes get this "
    f"mark. It catches {span(rates.drop(studies.ORDINARY), '.0f')}% of our deliberately wrong "
    f"inputs, such as rescaled or shuffled features ({basis(quotable(flagged))})."
)

# %% [markdown]
# ## Before collecting
#
# Before you have any picture of the new classes, `zsl show` and `zsl.forecast` say which pairs of
# them the model places closest together, and which traits do most to keep them apart. We check both
# forecasts against the pictures.

# %% tags=["hide-input"]
names = {
    "named pairs": "pictures confused in the five closest pairs (%)",
    "all pairs": "pictures confused in an average pair (%)",
    "top traits": "points lost without the top fifth of traits",
    "random traits": "points lost without a random fifth",
}
Table(averages(studies.forecasts(lab), names, 1), "confidence-forecast")

# %% [markdown]
# ## Why this class?
#
# `zsl.explain` divides the winning class's lead over the runner-up among the traits. A trait's part
# is its difference between the two classes, times its effect on the score. The three largest parts
# are the *reasons*. If they are the real ones, then swapping those traits between the two classes
# should reverse the answer.

# %% tags=["hide-input"]
names = {
    "the reasons": "the three reasons",
    "largest differences": "the three traits that differ most",
    "at random": "three random traits",
}
Table(
    averages(studies.reasons(lab), names, 0).rename_axis("traits swapped"),
    "confidence-reasons",
    "The share of answers that are reversed (%).",
)

# %% [markdown]
# The reasons describe the model, not the picture: a trait can favour a class only because it goes
# with something visible in the training classes.

# %%
say(sources(lab, "probabilities", "small_collections"))

# %% tags=["answer"]
measured = quotable(calibrations)
gaps = select(measured, method="kernelmeans", variant="tuned", metric=["new", "all"])["value"]
say(
    "A probability of 90% means that nine in ten such answers should be right, provided that your "
    "table lists every class that the pictures show. The tuned default method's probabilities are "
    f"off by {span(gaps, '.0f')} points on average ({basis(measured)}).\n\n"
    "An answer at 43% is more likely to be wrong than right. Look at the picture yourself, and "
    "choose among the classes in its `shortlist`."
)
