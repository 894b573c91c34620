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
import seaborn as sns
from scipy.special import softmax

import zsl
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.default_method import SCORINGS, refinement, refinement_batches
from book.experiments.verdicts import Claim
from book.support.figures import one_legend, panels
from book.support.findings import gains_plot
from book.support.prose import number, span
from book.support.reporting import basis, headed, quotable, sources
from book.support.tables import Table, labelled, method_label, side_by_side
from book.support.theme import GREY, label, say, show, use_style
from zsl.core.linalg import unit_rows
from zsl.core.metrics import per_class_accuracy
from zsl.methods.transductive.refinement import anchor_weight, cosines_to_centres

use_style()

# %% [markdown]
# A model places each unseen class from its prototype alone, so the place is a little off. The
# images of that class still lie together, so a batch of them shows where the class really is.
# `zsl.refine`, or the option `--transductive`, moves the classes accordingly. Its results are
# transductive, so they cannot be ranked with those of methods that judge each image alone.
#
# | Symbol | Meaning |
# |---|---|
# | $z_i$, $e_c$ | image $i$ and class $c$ as the model embeds them, at unit length |
# | $f_{ic}$ | the model's own score, with standard deviation $\sigma$ across classes |
# | $w_{ic}$ | the share of image $i$ given to class $c$ |
# | $\kappa$ | how many images the embedding $e_c$ is worth |
#
# ## One round
#
# We share each image among the classes by a softmax of its scores, at a temperature that is a
# fraction of $\sigma$. Then we move each class toward its images. When image $i$ is scored, it is
# left out of these centres, or it would vote for itself:
#
# $$
# m_c^{(i)} = \kappa\, e_c + \sum_{j \ne i} w_{jc}\, z_j .
# $$
#
# The image's score then changes with its cosine to the class. The factor $\beta$ is the setting
# `strength`, times $\sigma$, divided by the standard deviation of the cosines:
#
# $$
# \begin{aligned}
# f'_{ic} = f_{ic} + \beta \big(&\cos(z_i, m_c^{(i)}) \\
# &- \cos(z_i, e_c)\big).
# \end{aligned}
# $$
#
# A class with no images keeps its score, and so does a batch of one image. We check the centres for
# the first image of a batch of validation classes.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes)
data = lab.data().validation(seed)
model = zsl.evaluate(zsl.make_model(), data).model
X, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]

# %%
z, e = unit_rows(model.transform(X)), unit_rows(model.embed_classes(candidates))
f = model.decision_function(X, candidates)
w = softmax(f / (temperature * f.std(axis=1).mean()), axis=1)
kappa = anchor_weight(z, z @ e.T, w)
centres = unit_rows(kappa * e + w[1:].T @ z[1:])
assert np.allclose(cosines_to_centres(z, kappa * e, w)[0], centres @ z[0], atol=1e-4)

# %% tags=["remove-input"]
settings = {"strength": strength, "temperature": temperature}
truth = data.unseen_classes.searchsorted(data.y[data.test_unseen])
before, one, eight = (
    per_class_accuracy(truth, zsl.refine(model, X, candidates, n_rounds=n, **settings).argmax(1))
    for n in (0, 1, 8)
)
say(
    f"On this batch, accuracy goes from {before:.1f}% to {one:.1f}% after one round, and to "
    f"{eight:.1f}% after eight (**live**: {label(data)})."
)

# %% [markdown]
# ## How far to trust the batch
#
# Write an image as $z = \alpha e_c + \delta_c + \text{noise}$, where $\alpha$ is a typical image's
# cosine with $e_c$, and $\delta_c$ is the model's error in placing the class. Two images of a class
# have different noise, so what they share beyond $e_c$ estimates $\rho = \|\delta_c\|^2$. Weighing
# the prototype against the images by the ratio of their variances gives
# $\kappa \approx \alpha (1 - \rho) / \rho$. The package uses 0.7 of this value, and shrinks $\rho$
# in a small batch, so that the classes move less.
#
# ## Safeguards
#
# The package adds these rules, whose constants were chosen on validation classes. The full formula
# is in `zsl.methods.transductive.refinement`.
#
# - Near copies, such as ten frames of one animal, count as one image, so that they cannot vote for
#   each other.
# - Classes move less if many candidates seem to be absent, or if each class has only a few images.
# - A class that has moved is nearer to all similar images, so part of that advantage is taken off
#   again. Otherwise a common class would take a rare relative's images.
# - Seen classes move much less than unseen ones, since labelled images placed them.
# - If the changes overturn many of the model's surest answers, they are halved until they do not.
#
# DAP and AMP do not place classes among the images, so refinement leaves their scores unchanged.
#
# ## The whole test set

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
    f"The gain in ZSL accuracy from refinement, with 95% intervals, {basis(whole)}. The birds' "
    "intervals are wide because they allow for the difference between only two feature sets.",
    alt="Intervals of the gain from refinement for three methods on each feature set.",
)

# %% folded="the accuracies without and with refinement"
shown = headed(rows, {"zsl": "ZSL", "harmonic": "H"})
Table(
    side_by_side(shown, ["metric", "method", "variant"]).rename_axis([None] * 3),
    "refinement",
    "Test accuracy (%). Live runs are untuned, so their H has no seen-class offset.",
)

# %% tags=["remove-input"]
pairs = labelled(whole).pivot_table("value", ["metric", "method", "source"], "variant")
changes = pairs["transductive"] - pairs["inductive"]
default = "zsl", method_label("kernelmeans")
if "harmonic" in changes:
    say(
        "When seen classes are candidates too, refinement changes H by "
        f"{span(changes['harmonic'], '+.1f')} points, depending on the method and the data."
    )

# %% [markdown]
# Refinement needs images that cluster by class. Where they cluster by something else, such as a
# letter's typeface, it can lose accuracy.
#
# ## Uneven batches
#
# A real batch seldom has equally many images of each class. So we draw parts of the test set and
# keep every unseen class as a candidate. In a *skewed* batch the $r$-th class has $1/r$ as many
# images as the first.

# %% tags=["hide-input"]
gains = refinement_batches(lab, split="proposed")
assert (select(gains, variant="one image", kind="live")["value"] == 0).all()
gains = quotable(gains)
figure, parts = panels(gains, "Gain (points)", "", sharex=True, sharey=True)
for axes, part in parts:
    order = gains["variant"].unique()
    bars = {"hue": "metric", "order": order, "errorbar": "se", "err_kws": {"linewidth": 1}}
    sns.barplot(part, x="value", y="variant", hue_order=gains["metric"].unique(), ax=axes, **bars)
    axes.axvline(0, color=GREY)
one_legend(figure)
show(
    figure,
    "The default method's gain from refinement, with accuracy averaged over classes or over "
    "images. Lines mark the standard error over draws of the batch.",
    alt="Bars of the gain from refinement for six kinds of batch, a panel for each feature set.",
)

# %% tags=["answer"]
means = labelled(gains).groupby(["source", "variant", "metric"])["value"].mean()
say(
    "*Refinement* moves each class toward the unlabelled images that resemble it. On a whole test "
    f"set, that changes the default method's accuracy by {span(changes[default], '+.1f')} points, "
    f"depending on the data ({basis(whole)}). On the least favourable kind of small or uneven "
    f"batch, the average change is {number(means.min(), '+.1f')}. Use it for a large batch whose "
    "images cluster by class, and say that you did."
)

# %% [markdown]
# ## Exercises
#
# **1.** What would happen to a batch of one image if it were not left out of its own centres?
#
# :::{dropdown} Solution
# The class that already leads would move toward the image and lead by more. The scores would look
# surer with no new evidence. In a larger batch, first mistakes would lock themselves in.
# :::
#
# **2.** Many transductive methods force every class to take the same number of images. Which
# batches above would that ruin?
#
# :::{dropdown} Solution
# The skewed batch and both batches with absent classes. With three of fifty classes present, it
# would send 94% of the images to classes that have none.
# :::

# %%
say(sources(lab, "refinement", "refinement_batches"))
