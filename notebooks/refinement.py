# %% [markdown]
# # Transductive refinement
#
# If you have many images to classify at once, can they help one another?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
strength = 0.5  # these two act on "One round"; the later sections use the defaults
temperature = 0.2

# %%
import numpy as np
import pandas as pd
import seaborn as sns
from book.experiments.studies.near_copies import (
    N_CLASSES,
    N_COPIES,
    N_PICTURES,
    NOISES,
    refinement_copies,
)
from scipy.special import softmax

import zsl
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.default_method import SCORINGS, refinement, refinement_batches
from book.experiments.verdicts import Claim
from book.support.figures import one_legend, panels
from book.support.findings import gains_plot
from book.support.prose import count, number, share, span
from book.support.reporting import basis, headed, quotable, sources
from book.support.tables import Table, labelled, method_label, side_by_side
from book.support.theme import GREY, label, plain, say, show, use_style
from zsl.core.linalg import unit_rows
from zsl.core.metrics import per_class_accuracy
from zsl.methods.transductive.soft_kmeans import anchor_weight, cosines_to_centres

use_style()

# %% [markdown]
# A model places each unseen class from its prototype alone, and misses. The images of that class
# still lie together, so a batch of them shows where the class really is. `zsl.refine`, or
# `--transductive`, uses that. It is *transductive*: an image's answer depends on the other images
# in its batch. Such numbers cannot be ranked with *inductive* ones, where each image is judged
# alone, and are labelled wherever they appear.
#
# | Symbol | Meaning |
# |---|---|
# | $z_i$, $e_c$ | image $i$ and class $c$ in the model's matching space, at unit length |
# | $f_{ic}$ | the model's own score, with spread $\sigma$ across classes |
# | $w_{ic}$ | the share of image $i$ given to class $c$ |
# | $\kappa$ | how many images the embedding $e_c$ is worth |
#
# ## One round
#
# Share each image among the classes by a softmax of its scores, at a temperature that is a fraction
# of $\sigma$, so that the method's units do not matter. Then move each class toward its images.
# The centre that image $i$ is compared with leaves that image out, or it would vote for itself:
#
# $$
# m_c^{(i)} = \kappa\, e_c + \sum_{j \ne i} w_{jc}\, z_j .
# $$
#
# The new score adds part of the change in the image's match to the class. The factor $\beta$ is
# `strength` times $\sigma$ over the spread of the cosines:
#
# $$
# \begin{aligned}
# f'_{ic} = f_{ic} + \beta \big(&\cos(z_i, m_c^{(i)}) \\
# &- \cos(z_i, e_c)\big).
# \end{aligned}
# $$
#
# A class with no images keeps its score, and so does a batch of one image. Nothing makes the
# classes equally large. We check the formula for the first image of a validation batch.

# %%
lab = Lab(dataset, root, features, split, seed, classes)
data = lab.data().validation(seed)
model = zsl.evaluate(zsl.make_model(), data).model
X, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]

z, e = unit_rows(model.transform(X)), unit_rows(model.embed_classes(candidates))
f = model.decision_function(X, candidates)
w = softmax(f / (temperature * f.std(axis=1).mean()), axis=1)
kappa = anchor_weight(z, z @ e.T, w)
centres = unit_rows(kappa * e + w[1:].T @ z[1:])
assert np.allclose(cosines_to_centres(z, kappa * e, w)[0], centres @ z[0], atol=1e-4)

# %%
settings = {"strength": strength, "temperature": temperature}
truth = data.unseen_classes.searchsorted(data.y[data.test_unseen])
rounds = pd.Series({n: zsl.refine(model, X, candidates, n_rounds=n, **settings) for n in (0, 1, 8)})
by_round = pd.DataFrame(
    {
        "accuracy (%)": rounds.map(lambda scores: per_class_accuracy(truth, scores.argmax(1))),
        "answers changed": rounds.map(lambda scores: np.sum(scores.argmax(1) != f.argmax(1))),
    }
)
Table(
    by_round.round(1).rename_axis("rounds"),
    "refinement-rounds",
    f"Live, on validation classes, with strength {strength:g} and temperature {temperature:g}.",
)

# %% [markdown]
# ## How far to trust the batch
#
# Write an image as $z = \alpha e_c + \delta_c + \text{noise}$, where $\delta_c$ is the error of
# the embedding. Noise differs from image to image, so what two images of a class share beyond
# $e_c$ estimates $\rho = \|\delta_c\|^2$. The usual weight of a prior against data is their ratio
# of variances, which gives $\kappa \approx \alpha (1 - \rho) / \rho$. We add 50 to the number of
# pairs that the estimate divides by, so that a small batch gets a large $\kappa$ and moves little.
# `zsl.refine` uses 0.7 of this estimate, which did better on validation classes.
#
# ## Safeguards
#
# **Near copies count once.** Ten frames of one animal would otherwise look like a tight class, and
# vote for each other. Two pictures of a class are about as alike as a picture and its class's
# embedding, so images that are much more alike than that form a group. The group's mean stands in
# for them in every formula above. A large batch is grouped in blocks, so the cost stays linear.
#
# **Absent candidates move little.** A candidate with no image still wins a few, and could move
# toward them and win more. If $m$ of $C$ classes are present and equally common, an image shares
# its class with $1/m$ of the others, which gives an estimate of the absent share $a = 1 - m/C$. As
# $a$ grows, $\kappa$ has a higher floor and common classes gain a little prior weight.
#
# **Common classes are held back.** A class that has moved is nearer to all similar images, while
# a relative with one image cannot move at all. So from each change of cosine we subtract
# $0.4\,(1 - a^2)$ times the class's mean change on its own images. An image that resembles them
# only loosely then gains nothing. The term fades when the rivals are mostly absent. A rare class
# can still lose if its prototype misses in the same way as a common relative's.
#
# **Few classmates count for less.** With two or three images to a class, the most similar image is
# often of another class. If an image has $k$ classmates on average, $\beta$ is multiplied by
# $k / (k + 2)$.
#
# **The surest answers stand.** If the changes overturn many of the model's surest answers, they are
# halved until they do not.
#
# Among all classes, seen ones hold ten times as firmly, since labelled images placed them. Up to
# half of their offset is removed as an unseen class gathers images. Two
# [comparators](comparators.py), DAP and AMP, match probabilities that do not gather around a class,
# so refinement leaves their scores unchanged.
#
# All of these settings were chosen on validation classes, and are the same for every data set.
#
# ## The whole test set
#
# *ZSL* is the accuracy among unseen classes. *H* is the harmonic mean of the accuracies on seen and
# unseen classes, when all are candidates.

# %% tags=["hide-input"]
rows = refinement(lab, split="proposed")
whole = quotable(rows)
contrasts = [
    Claim(
        method_label(m),
        {"method": m, "variant": SCORINGS[1]},
        [{"method": m, "variant": SCORINGS[0]}],
    )
    for m in whole["method"].unique()
]
show(
    gains_plot(contrasts, whole),
    f"The gain in ZSL accuracy from refinement, with 95% intervals, {basis(whole)}.",
    alt="Intervals of the gain from refinement for three methods on each feature set.",
)

# %% tags=["hide-input"]
shown = headed(rows, {"zsl": "ZSL", "harmonic": "H"})
Table(
    side_by_side(shown, ["metric", "method", "variant"]),
    "refinement",
    "Test accuracy (%) without and with refinement. Live runs are untuned, so H has no offset.",
)

# %% tags=["remove-input"]
pairs = labelled(whole).pivot_table("value", ["metric", "method", "source"], "variant")
changes = pairs["transductive"] - pairs["inductive"]
default = "zsl", method_label("kernelmeans")
if "harmonic" in changes:
    method, source = changes["harmonic"].idxmin()
    say(
        f"H falls in {share((changes['harmonic'] < 0).sum(), len(changes['harmonic']), 'case')}. "
        f"Its worst change is {number(changes['harmonic'].min(), '+.1f')} points, for {method} on "
        f"{plain(source)}."
    )

# %% [markdown]
# Refinement needs images that cluster by class. Where they cluster by something else, as glyphs do
# by typeface, it has little to work with and can lose accuracy.
#
# ## Uneven batches
#
# Benchmarks have about equally many images in each class, and real batches do not. We draw parts of
# the test set and keep every unseen class as a candidate. In a *skewed* batch the $r$-th class has
# $1/r$ as many images as the first.

# %% tags=["hide-input"]
gains = refinement_batches(lab, split="proposed")
assert (select(gains, variant="one image", kind="live")["value"] == 0).all()
gains = quotable(gains)
figure, parts = panels(gains, "gain (points)", "", sharey=True)
for axes, part in parts:
    order = gains["variant"].unique()
    bars = {"hue": "metric", "order": order, "errorbar": "se", "err_kws": {"linewidth": 1}}
    sns.barplot(part, x="value", y="variant", hue_order=gains["metric"].unique(), ax=axes, **bars)
    axes.axvline(0, color=GREY)
one_legend(figure)
show(
    figure,
    "Transductive less inductive accuracy of the default method, averaged over classes and over "
    "images. Lines mark the standard error over draws of the batch.",
    alt="Bars of the gain from refinement for six kinds of batch, a panel for each feature set.",
)

# %% tags=["remove-input"]
means = labelled(gains).groupby(["source", "variant", "metric"])["value"].mean()
source, variant, metric = means.idxmin()
say(
    f"The worst mean change is {number(means.min(), '+.1f')} points {metric}, for the batch "
    f'"{variant}" on {plain(source)}. The best is {number(means.max(), "+.1f")}.'
)

# %% [markdown]
# ## Near copies
#
# We imitate a camera trap: a few classes are present, and each picture is repeated with noise added
# to its features. Copies that are too loose to be grouped, yet still alike, are the hardest case.

# %% tags=["hide-input"]
bursts = refinement_copies(lab, split="proposed")
Table(
    side_by_side(
        bursts.rename(columns={"variant": "copies", "metric": "scores"}), ["copies", "scores"]
    ),
    "refinement-copies",
    f"Accuracy (%) with {N_COPIES} copies of {N_PICTURES} pictures from each of {N_CLASSES} "
    "classes, and its deviation over draws of the batch. Refined numbers are transductive.",
)

# %% [markdown]
# A batch of only a few bursts holds less evidence still, and one wrong move costs a whole burst. We
# draw such batches from the validation classes.

# %% tags=["hide-input"]
rng, n_bursts, tiny = np.random.default_rng(seed), min(10, len(X)), []
for noise in [*NOISES.values()] * 20:
    drawn = rng.choice(len(X), n_bursts, replace=False).repeat(N_COPIES)
    batch = X[drawn] + noise * X.std(axis=0) * rng.standard_normal(X[drawn].shape, np.float32)
    batch = batch.clip(0 if X.min() >= 0 else -np.inf), candidates
    before, after = (
        np.mean(scores.argmax(axis=1) == truth[drawn])
        for scores in (model.decision_function(*batch), zsl.refine(model, *batch))
    )
    tiny.append(100 * (after - before))


def losses(changes):
    return (
        f"accuracy falls in {share(int((changes < 0).sum()), len(changes), 'draw')}. The worst "
        f"change is {number(changes.min(), '+.1f')} points, and the mean "
        f"{number(changes.mean(), '+.1f')}"
    )


tiny = np.array(tiny)
on_tiny = f"With {count(n_bursts, 'burst')}, {losses(tiny)} (**live**: {label(lab.data())})."
say(on_tiny)

# %% tags=["answer"]
draws = labelled(quotable(bursts)).pivot_table("value", ["source", "variant", "seed"], "metric")
moved = draws["refined"] - draws["plain"]
warning = "**It can lose on tiny batches of bursts.** " if min(*tiny, *moved) < 0 else ""
say(
    "*Refinement* moves each class toward the unlabelled images that it attracts. Use it for a "
    "large batch whose images cluster by class, and say that you did.\n\n"
    "- On whole test sets, it changes the default method's accuracy among unseen classes by "
    f"{span(changes[default], '+.1f')} points ({basis(whole)}).\n"
    f"- On small or uneven batches, the mean change is {span(means, '+.1f')} points "
    f"({basis(gains)}).\n"
    f"- {warning}A burst is {count(N_COPIES)} near copies of one picture. With "
    f"{N_CLASSES * N_PICTURES} bursts, {losses(moved)} ({basis(quotable(bursts))}). {on_tiny}"
)

# %% [markdown]
# ## Exercises
#
# 1. What would happen to a batch of one image if it were not left out of its own centres?
#
# :::{dropdown} Solution
# The class that already leads would move toward the image and lead by more. The scores would look
# surer with no new evidence. In a larger batch, first mistakes would lock themselves in.
# :::
#
# 2. Many transductive methods force every class to take the same number of images. Which batches
#    above would that ruin?
#
# :::{dropdown} Solution
# The skewed batch and both batches with absent classes. With three of fifty classes present, it
# would send 94% of the images to classes that have none.
# :::

# %%
say(sources(lab, "refinement", "refinement_batches", "refinement_copies"))
