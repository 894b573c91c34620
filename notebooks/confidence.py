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

import zsl
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies import confidence as studies
from book.support.figures import one_legend, panels
from book.support.marks import styled
from book.support.prose import span
from book.support.reporting import basis, headed, quotable, sources
from book.support.tables import Table, side_by_side
from book.support.theme import GREY, say, show, use_style

use_style()

# %% [markdown]
# Everything here is measured on *validation* classes: seen classes that are hidden from the fit,
# and play the new ones. The constants of these rules were chosen on other draws of the same birds.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes)
trial = next(studies.trials(lab))
model, X, candidates = trial.model, trial.X, trial.candidates
collections = quotable(studies.small_collections(lab))
drawn = select(collections, features="dinov2_small", variant=[*studies.DESIGNS][:5])
drawn = drawn if len(drawn) else collections


def by_design(names, name, caption, digits):
    table = side_by_side(headed(drawn, names), "metric", "variant", digits)
    return Table(table, f"confidence-{name}", caption)


def within(metric, rows):
    return span(select(rows, metric=metric)["value"], ".0f")


# %% [markdown]
# ## Probabilities
#
# A probability is a softmax of the scores, $p(c \mid x) \propto e^{\beta f(x, c)}$. The *sharpness*
# $\beta$ makes the mean probability of the answers equal their accuracy on held-out classes.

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
    "The default method among new classes. Each point holds a tenth of the answers. On the "
    "diagonal, probability equals accuracy.",
    alt="Accuracy against probability beside the diagonal, a panel for each feature set.",
)

# %% tags=["hide-input"]
names = {"new": "new", "all": "all", "new pooled": "new, pooled", "all pooled": "all, pooled"}
errors = headed(calibrations, names).sort_values(["method", "variant"], ascending=False)
Table(
    side_by_side(errors.rename(columns={"metric": "among"}), ["method", "variant", "among"]),
    "confidence-calibration",
    "The mean gap, in points, between probability and accuracy in ten bins, among new classes and "
    "among all. Each fold hides a quarter of the classes. Pooling the folds removes their luck.",
)

# %% [markdown]
# An untuned model has no [seen-class offset](calibration.py), so most methods give new classes'
# pictures to known classes. Such answers cannot be told from right ones, so their probabilities err
# low, far too low on pictures of known classes. Tune the model, or give a share of new classes.
#
# ## The share of new classes
#
# The offset suits a batch in which new classes are about as common as known ones. For another share
# $\pi$, Bayes' rule gives the odds that a picture shows a new class:
#
# $$
# \frac{P(\text{new} \mid x)}{P(\text{known} \mid x)} = \frac{\pi}{1 - \pi}\, e^{a g(x) + b}.
# $$
#
# Here $g$ is the log of the new classes' mean $e^{\beta f}$ over the known classes'. A logistic
# regression on held-out classes gives $a$ and $b$. With `"auto"`, $\pi$ is the likeliest share for
# the batch, or a half if that lies between 0.3 and 0.7.

# %%
rows = np.append(trial.data.test_seen, trial.data.test_unseen[::20])
listed = np.union1d(trial.data.seen_classes, trial.data.unseen_classes)
batch = zsl.predict(model, trial.data.X[rows], trial.data.prototypes.iloc[listed], new_share="auto")
print(*batch.notes, sep="\n")

# %% [markdown]
# The next tables draw small collections: 15 known classes of 10 pictures, and 8 new classes. These
# are *random*, or each a *relative* of a known class, or six *look-alikes* such as warblers. The
# class table is CUB's *full* one, or 11 traits of categories, as a user would have *typed* them.

# %% tags=["hide-input"]
hows = {"default": "no option", "told": "share given", "auto": "auto"}
names = {
    f"{m}: {how}": f"a {m} new, {name}" for m in ("tenth", "half") for how, name in hows.items()
}
by_design(names, "share", f"Per cent right, over {studies.N_DRAWS[0]} draws.", 1)

# %% [markdown]
# ## The accuracy to expect
#
# `zsl fit` states the accuracy on known classes from their held-out pictures. For new classes it
# starts from the held-out classes' accuracy among as many candidates, less the luck of the search.
# A class is easier the nearer its description is to a learnt class and the further from its rivals,
# so the estimate moves with that margin. Both sets of classes are small samples, which makes the
# interval wide. `zsl predict` does better, by averaging the probabilities of the batch's answers.
#
# The `shortlist` takes the likeliest classes until their probabilities are nearest to 90%.

# %% tags=["hide-input"]
facts = {"stated": "stated", "right": "right", "covered": "interval holds", "width": "its width"}
names = {
    f"{s}: {key}": f"{s} classes, {name}" for s in ("known", "new") for key, name in facts.items()
}
names |= {"half: error": "even batch, error of the figure stated"}
names |= {f"half: shortlist {what}": f"shortlist {what}" for what in ("covers", "size")}
by_design(names, "expected", "In per cent, but for the shortlist's size, which is in classes.", 1)

# %% tags=["remove-input"]
say(
    "On all the data, and with only 6 known classes too, the interval for new classes holds in "
    f"{within('new: covered', collections)}% of draws, and the shortlist for "
    f"{within('half: shortlist covers', collections)}% of pictures ({basis(collections)})."
)

# %% [markdown]
# ## Unlisted and unfamiliar pictures
#
# Probabilities sum to 1 even if the table lacks the picture's class. A picture is *unlisted* if no
# class reaches the score that its own pictures seldom fall below. A description places a new class
# only roughly, so that score is low, and most strangers reach it. The mark is far more telling when
# only known classes are candidates.

# %% tags=["hide-input"]
names = {
    "marked: known": "known classes' pictures marked",
    "marked: new": "new classes' pictures marked",
    "marked: unlisted": "other birds marked",
    "marked: stated": "other birds, as stated",
    "alone: known": "known candidates only: theirs marked",
    "alone: unlisted": "known candidates only: other birds marked",
    "AUC": "ROC area, by the mark and then the score",
    "AUC of the top score": "ROC area, by the score alone",
}
by_design(names, "unlisted", "In per cent, but for the areas, where 0.5 is guessing.", 2)

# %% [markdown]
# A picture is *unfamiliar* if its features have an odd length, or lie far outside the 48 leading
# directions of the training features. That finds a wrong scale or another kind of object.

# %% tags=["hide-input"]
rows = studies.unfamiliar(lab)
flagged = select(rows, variant="flagged")
assert select(flagged, kind="live", metric="times 255")["value"].min() > 90
Table(
    side_by_side(flagged, "metric"),
    "confidence-unfamiliar",
    "Per cent of rows flagged. Ordinary rows are images of new classes. Pictures go through the "
    "encoder, where it can be run: 8 blanks, 16 drawings and 36 crops of 3 photographs.",
)

# %% [markdown]
# ## Before collecting
#
# `zsl.forecast` needs no picture of a new class. It pairs each with the nearest description, and
# ranks the *traits*, the columns of the class table, by how far the classes move in the model when
# a trait is given its mean value. `zsl show` prints both.

# %% tags=["hide-input"]
names = {
    "named pairs": "images confused, five closest pairs (%)",
    "all pairs": "images confused, any pair (%)",
    "correlation": "rank correlation of a class's accuracy with its nearest distance",
    "top traits": "points lost without the top fifth of traits",
    "random traits": "points lost without a random fifth",
}
table = side_by_side(headed(studies.forecasts(lab), names), "metric", digits=2)
Table(table, "confidence-forecast", "The forecast, against what the images then show.")

# %% [markdown]
# ## Why this class?
#
# `zsl.explain` splits the prediction's lead over its runner-up among the traits: each gets its
# difference between the two classes, times the mean of the score's slopes at both. The largest
# three are the *reasons*. Swapping them should turn the answer more often than swapping others.

# %% tags=["hide-input"]
table = side_by_side(studies.reasons(lab), "metric", digits=0)
Table(table, "confidence-reasons", "Per cent of answers that turn, by which traits are swapped.")

# %% [markdown]
# The reasons describe the model, not the picture: a trait can favour a class only because it goes
# with something visible in the training classes.

# %%
say(sources(lab, "probabilities", "small_collections"))

# %% tags=["answer"]
measured, main = quotable(calibrations), select(drawn, variant=[*studies.DESIGNS][:4])
gaps = select(measured, method="kernelmeans", variant="tuned", metric=["new", "all"])["value"]
say(
    "- Of the answers given 90%, about nine in ten are right, if the table has their classes. The "
    f"tuned default method's probabilities are off by {span(gaps, '.0f')} points "
    f"({basis(measured)}).\n"
    "- An answer given 43% is more often wrong than right. Look at the picture, and choose from "
    f"its `shortlist`, which holds the truth {within('half: shortlist covers', main)}% of the time "
    f"({basis(main)}, as are the figures below).\n"
    "- If most of your pictures show known classes, say so. With a tenth new, accuracy is "
    f"{within('tenth: default', main)}% with no option, {within('tenth: told', main)}% with "
    f"`--new-share 0.1`, and {within('tenth: auto', main)}% with `--new-share auto`.\n"
    f"- The interval that `zsl fit` gives for new classes holds in {within('new: covered', main)}% "
    f"of draws, but is wide. The figure for a batch is off by {within('half: error', main)} "
    "points.\n"
    f"- `unlisted` catches only {within('marked: unlisted', main)}% of other birds where new "
    f"classes are candidates, and {within('alone: unlisted', main)}% where they are not."
)
