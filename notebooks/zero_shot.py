# %% [markdown]
# # What is zero-shot learning?
#
# How can a classifier name a class of which it has no example, and how do we score it fairly?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
method = "aoac"  # the method that is scored

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.patches import Patch

import zsl
from book.experiments.data import load
from book.support.photographs import as_pictures
from book.support.tables import Table, method_label
from book.support.theme import BLUE, GREEN, ORANGE, label, plain, say, show, use_style

use_style()

# %% tags=["answer"]
say(
    "Someone who knows horses and stripes can pick out their first zebra from the words “a striped "
    "horse”. Zero-shot learning (ZSL) asks the same of a model: it trains on images of *seen* "
    "classes, and is tested on *unseen* classes that it knows only by their descriptions. The "
    "score is fair only if the unseen classes had no part in choosing the model's settings."
)

# %% [markdown]
# ## New combinations of known parts
#
# The book's built-in data set, Glyphs, is made of accented letters in several typefaces. Each
# letter is a class.

# %%
glyphs = zsl.load_dataset("glyphs")
table = glyphs.prototypes
target = glyphs.unseen_classes[0]
parts = table.columns[table.iloc[target] > 0]
relatives = [[c for c in glyphs.seen_classes if table[part].iloc[c]][:3] for part in parts]
rows = [*relatives, [target]]
titles = [*(f"seen:\n{part}" for part in parts), "unseen:\nboth"]

figure, panels = plt.subplots(len(rows), figsize=(4.5, 1.9))
for axes, members, title in zip(panels, rows, titles, strict=True):
    examples = [glyphs.X[glyphs.y == member] for member in members]
    spaced = [np.linspace(0, len(X) - 1, 6 // len(members), dtype=int) for X in examples]
    pictures = as_pictures(np.vstack([X[i] for X, i in zip(examples, spaced, strict=True)]))
    axes.imshow(np.hstack(pictures), cmap="gray_r")
    axes.set(xticks=[], yticks=[])
    axes.set_ylabel(title, rotation=0, ha="right", va="center", fontsize=10)
    sns.despine(ax=axes, left=True, bottom=True)
show(
    figure,
    f"No image of {table.index[target]} is used in training, but both of its parts are seen.",
    alt="Three rows of letters: seen ones that share a base, seen ones that share an accent, and "
    "the unseen letter that has both.",
)

# %% [markdown]
# ## Attributes
#
# A class is described by a vector of *attributes*, called its *prototype*. A glyph's attributes say
# which base letter and which mark it has. A bird's say how often it has a red crown or a hooked
# bill {cite:p}`welinder2010cub`, and a mammal's whether it has stripes or can swim
# {cite:p}`lampert2014attribute`. Word vectors of the class names can serve instead.

# %%
shown = table.iloc[np.concatenate(rows)]
Table(
    shown.loc[:, shown.any()].astype(int).T.rename_axis(columns=None),
    "prototypes",
    f"The attributes that the letters above have. The last column is all that a model is told "
    f"about {table.index[target]}.",
)

# %% [markdown]
# Images are vectors too, called *features*. For glyphs they are the pixels. For photographs they
# come from a pretrained network, which stays fixed. A zero-shot method learns from the seen classes
# how prototypes and features relate, and applies that relation to new prototypes.

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes)
say(
    f"The rest of this page uses {label(data)}: {len(data.X):,} images with {data.X.shape[1]:,} "
    f"features each, and {len(data.seen_classes)} seen and {len(data.unseen_classes)} unseen "
    f"classes with {data.prototypes.shape[1]:,} attributes each."
)

# %% [markdown]
# ## The split
#
# The classes are divided into seen and unseen, and their images into three sets.
#
# | Images | Their classes | Use |
# |---|---|---|
# | `trainval` | seen | training, and choosing settings |
# | `test_seen` | seen | testing |
# | `test_unseen` | unseen | testing |
#
# A method's settings must suit classes that it has not trained on. So we hold out some seen classes
# as *validation classes*, choose the settings on those, and then refit the model on all of
# `trainval`. Choosing on the test classes instead [overstates the accuracy](selection_bias.py).

# %% tags=["hide-input"]
validating = np.isin(data.y[data.trainval], data.validation(seed).unseen_classes)
uses = {
    "trainval: fit": (data.trainval[~validating], BLUE),
    "trainval: validate": (data.trainval[validating], GREEN),
    "test_seen": (data.test_seen, "0.7"),
    "test_unseen": (data.test_unseen, ORANGE),
}
uses = {name: use for name, use in uses.items() if len(use[0])}
order = pd.unique(np.concatenate([data.y[images] for images, _ in uses.values()]))

figure, axes = plt.subplots(figsize=(6, 2.9))
edges, floor = np.arange(len(order) + 1), np.zeros(len(order))
for images, colour in uses.values():
    top = floor + np.bincount(data.y[images], minlength=len(data.prototypes))[order]
    axes.stairs(top, edges, baseline=floor, fill=True, color=colour, linewidth=0)
    floor = top
axes.set(xlabel="Class, ordered by use", ylabel="Images", xlim=(0, len(order)))
handles = [Patch(color=colour, label=name) for name, (_, colour) in uses.items()]
figure.legend(handles=handles, loc="outside upper center", ncols=4, frameon=False)
show(
    figure,
    f"The use of every image. Live: {label(data)}.",
    alt="Stacked areas that show, class by class, how many images are used to fit, to validate "
    "and to test.",
)

# %% [markdown]
# ### Why there are two splits
#
# Each benchmark came with a *standard* split, and the papers' ZSL tables use it. But some of its
# test classes are in ImageNet, the labelled photographs on which most feature networks were
# trained, so they are not truly unseen.
#
# {cite:t}`xian2017zsl` drew a *proposed* split that keeps ImageNet's classes out of the test set.
# It also sets `test_seen` aside, which the standard split lacks. We use the standard split beside
# the papers' ZSL tables, and the proposed split elsewhere.
#
# A network that was trained on other images may still have met any class. The two splits also share
# their classes, which [limits our own tests](verdicts.py#limits-of-the-rule).
#
# ## The metrics
#
# We fit a model, and ask it to choose among the unseen classes only. In the package, `X` has a row
# for each image, and `prototypes` a row for each class.

# %%
X, y, prototypes = data.X, data.y, data.prototypes.to_numpy()
model = zsl.make_model(method).fit(X[data.trainval], y[data.trainval], prototypes)


def hits(images, candidates):
    predicted = candidates[model.predict(X[images], prototypes[candidates])]
    return pd.Series(100.0 * (predicted == y[images]), index=y[images])


unseen_hits = hits(data.test_unseen, data.unseen_classes)
by_class = unseen_hits.groupby(level=0).mean()

# %% [markdown]
# **ZSL accuracy** is the mean of the classes' accuracies, so that a class with many images counts
# no more than one with few. *Per-image* accuracy is the plain share of right answers, which some
# papers report. `zsl.evaluate` gives both.

# %%
result = zsl.evaluate(zsl.make_model(method), data)
assert np.isclose(result.zsl, by_class.mean(), atol=0.1)
assert np.isclose(result.per_image, unseen_hits.mean(), atol=0.1)

# %%
say(
    f"Untuned, {plain(method_label(method))} scores {result.zsl:.1f}% per class and "
    f"{result.per_image:.1f}% per image, where guessing scores {100 / len(by_class):.1f}%."
)

# %% [markdown]
# In use, nobody tells a model that an image is of a new class. *Generalised* ZSL therefore offers
# every class as a candidate. $S$ is the per-class accuracy on `test_seen` and $U$ that on
# `test_unseen`. They are summed up by their harmonic mean,
#
# $$
# H = \frac{2SU}{S + U},
# $$
#
# which is high only if both are.

# %%
if len(data.test_seen):
    everything = np.union1d(data.seen_classes, data.unseen_classes)
    S = hits(data.test_seen, everything).groupby(level=0).mean().mean()
    U = hits(data.test_unseen, everything).groupby(level=0).mean().mean()
    assert np.isclose(result.harmonic, 2 * S * U / (S + U), atol=0.1)

# %%
scores = {"ZSL": result.zsl, "S": result.seen, "U": result.unseen, "H": result.harmonic}
Table(
    pd.DataFrame([{"Method": method_label(method), **scores}]).dropna(axis=1).round(1),
    "scores",
    "Live accuracies (%), without tuning.",
)

# %% [markdown]
# $U$ can never exceed the ZSL accuracy, since the seen classes only add wrong answers. Models also
# tend to favour the classes that they trained on. Tuning counters that by [subtracting an offset
# from their scores](calibration.py).
#
# All of this is *inductive*: each image is classified alone. A *transductive* method also looks at
# the other test images, without their labels. That is an easier task, so we always mark such
# results.
#
# ## Three kinds of number
#
# - **Published** numbers are quoted from a paper.
# - **Recorded** numbers are ours. We measured them at full size, and stored them with their
#   settings.
# - **Live** numbers were computed when the page was built, usually from a small, untuned model.
#   They follow the page's [parameters](../book/rerunning.md).
#
# Our features are not the papers', and features can change accuracy more than methods do. So
# compare methods with each other on the same features, and not our accuracy with a paper's.
