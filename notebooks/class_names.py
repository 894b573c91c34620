# %% [markdown]
# # How far do class names go?
#
# Some encoders can classify pictures by class names alone. What do unlabelled pictures add to such
# an encoder, and what does a table of attributes add?

# %% tags=["parameters"]
dataset = "auto"  # only `seed` acts here: the measurements need SigLIP, so all are recorded
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
import numpy as np
import pandas as pd

from book.experiments.intervals import paired
from book.experiments.results import select
from book.experiments.studies import class_names as study
from book.experiments.studies.unlabelled import FULL, unlabelled
from book.support.prose import number, span
from book.support.reporting import headed
from book.support.tables import Table
from book.support.theme import say
from zsl.app.names.fusion import Weights, fuse

# %% [markdown]
# A *vision-language encoder* puts pictures and text in one space, so it needs no training to
# classify by names. We use [SigLIP](https://huggingface.co/google/siglip-base-patch16-224) on Birds
# 2010, with DINOv2's features beside its own. The results show what to expect for classes that the
# web knows well.
#
# ## With no labels
#
# [`zsl fit`](../book/commands.md#few-labels-or-none) guesses the labels, and fits the
# [default method](default_method.py) to its guesses. Let $e_c$ be the cosine between a picture and
# the name of class $c$, and $f_c$ the method's score. The probabilities are the softmax of
#
# $$
# 100\,\frac{e_c + v^2 f_c}{1 + v^2}, \qquad v = \frac{(\sum_c n_c)^2}{C \sum_c n_c^2},
# $$
#
# where each of the $C$ classes has $n_c$ pictures. The *evenness* $v$ is 1 if all have equally
# many, and 0.3 if only 30% of them have any. The fitted method favours classes with pictures, so
# this gives it little weight when most classes have none. The guesses are made in three steps.
#
# 1. The names alone give the first probabilities.
# 2. Some names attract too many pictures, so we scale the classes' probabilities toward equal
#    totals, and more fully the larger $v$ is. Each picture then takes its best class, unless you
#    gave it a label.
# 3. The method is fitted on three quarters of the pictures, and scores the others afresh.
#
# Steps 2 and 3 run twice for each quarter, and a last fit uses the guesses whose probability is
# above 0.7. The result is an ordinary model, which scores each new picture alone.
#
# We test it with the names of all 200 classes, and with those of the 50 unseen classes. It was
# designed on the 150 seen classes, but we added two details after a first look at this table: the
# limit of 0.7, and a lower weight for names where few classes are new. So this page's figures are a
# little optimistic.

# %% tags=["hide-input"]
JOINED = f"{study.JOINED_TO}+siglip"
folders = unlabelled.recorded()
tested = select(folders, split="proposed")


def gain(first, second, metric="zsl"):
    mean, low, high = (number(end, "+.1f") for end in paired(first, second, metric))
    return f"{mean} ({low} to {high})"


def over_encoder(runs):
    return gain(runs, select(runs, metric="untrained").assign(metric="accuracy"), "accuracy")


def summary(runs):
    means = runs.groupby("metric")["value"].mean().map("{:.1f}".format)
    cells = [means["untrained"], means["accuracy"], over_encoder(runs)]
    return pd.Series(cells, ["Names alone", "With the pictures", "Gain"])


groups = tested.groupby([tested["x"].astype(int), "variant"], sort=False)
Table(
    groups.apply(summary).rename_axis(["Names", "Unlabelled pictures"]),
    "unlabelled",
    "Recorded accuracy (%) on further pictures of every class, over three draws of the unlabelled "
    "ones. Each gain has its 95% interval.",
)

# %% tags=["remove-input"]
excess = folders[folders["variant"] != "a single picture"].pivot_table(
    "value", ["features", "split", "x", "variant"], "metric"
)
say(
    "Without labels, the probabilities cannot be checked against your data. In our runs their mean "
    f"differed from the accuracy by {span(excess['overconfidence'], '+.0f')} points on further "
    f"pictures, and by {span(excess['overconfidence_in_folder'], '+.0f')} on the unlabelled ones. "
    "Expect them to be too high for names that the encoder knows poorly."
)

# %% [markdown]
# ## Which encoder?
#
# We recommend [SigLIP 2](https://huggingface.co/google/siglip2-base-patch16-224), which does better
# from names alone.

# %% tags=["remove-input"]
rivals = select(folders, split="proposed-validation", variant=FULL)
first, second = (summary(select(rivals, features=name)) for name in (JOINED, f"{JOINED}2"))
assert float(second["Names alone"]) > float(first["Names alone"])
say(
    f"On the validation classes it scores {second['Names alone']}%, against SigLIP's "
    f"{first['Names alone']}%. With 15 unlabelled pictures of each class, it scores "
    f"{second['With the pictures']}% against {first['With the pictures']}%."
)

# %% [markdown]
# ## With labels and attributes
#
# Suppose that most pictures have labels, and that these cover ten classes or half of the table. The
# weight $w$ of the names is then fitted on held-out classes, and a known class scores
# $f_c + w\,e_c$, minus the [seen-class offset](calibration.py). The new classes are ranked among
# themselves by $r_c$, which has weights of its own. Their scores are then shifted, so that the best
# of them competes fairly with the known classes:
#
# $$
# \begin{aligned}
# r_c &= a f_c + b\,e_c, \\
# \text{score}_c &= r_c - \max_{d\ \text{new}} r_d \\
# &\quad + \max_{d\ \text{new}} (f_d + w\,e_d).
# \end{aligned}
# $$

# %% tags=["hide-input"]
f, e = np.random.default_rng(seed).normal(size=(2, 6))
new, (w, a, b) = np.arange(6) >= 3, (0.8, 0.5, 1.1)
r = a * f + b * e
expected = np.where(new, r - r[new].max() + (f + w * e)[new].max(), f + w * e)
assert np.allclose(fuse(f[None], e[None], Weights(w, a, b), ~new), expected)

# %% [markdown]
# If the known classes match their own names no better than shuffled names, only the attributes
# count. If there are no attributes, the names' vectors serve as prototypes. A class whose name is
# only a number, such as "sp. 17", borrows the leading class's $e_c$, so that it is not penalised
# for lacking a name.

# %% tags=["hide-input"]
rows = study.class_names.recorded()
full = rows[rows["x"].isna()]

names, both = (select(full, variant=given, features=JOINED) for given in (study.NAMES, study.BOTH))
shown = headed(full, {"zsl": "ZSL", "harmonic": "H"}).rename(columns={"variant": "given"})
shown["given"] = shown["given"].replace(
    {
        study.AS_DESCRIPTIONS: "names, only as prototypes",
        study.HALF_CODES: "attributes, and half of the names",
        study.CODES: "attributes, and numbers for names",
    }
)
shown = shown.replace({"features": {"siglip": "SigLIP", JOINED: "DINOv2 and SigLIP"}})
table = shown.pivot_table("value", ["features", "given"], "metric", sort=False)
Table(
    table.map("{:.1f}".format).rename_axis(columns=None),
    "class_names",
    "Recorded test accuracy (%) of the tuned default method, with 150 labelled classes and no "
    "unlabelled picture.",
    "max",
)

# %% tags=["remove-input"]
changes = [
    f"With {n_seen:.0f} known classes, the change is "
    f"{gain(select(few, variant=study.BOTH), select(few, variant=study.NAMES))}."
    for n_seen, few in rows.dropna(subset="x").groupby("x")
]
say(
    "A model has to learn from the known classes what each attribute looks like. In this table, "
    f"adding attributes to the names changes ZSL accuracy by {gain(both, names)} points. "
    + " ".join(changes[::-1])
)

# %% [markdown]
# ## What to do
#
# Start with names and all the pictures that you have. Add attributes for classes that the encoder
# confuses or cannot know, such as undescribed species. The package trusts any name that looks like
# words, so give such a class a number or a `description` instead. This page rests on one data set,
# so label some random pictures of your own, and check the answers on those.

# %% tags=["answer"]
before, after = summary(select(tested, x=200, variant=FULL)).iloc[:2]
say(
    f"Given 200 names of birds, the encoder SigLIP is right {before}% of the time. After learning "
    f"from 15 unlabelled pictures of each class, our model is right {after}% of the time. Given "
    "labelled pictures of 150 classes, adding attributes to the names changes the accuracy on the "
    f"other 50 by {number(paired(both, names).mean, '+.1f')} points. These figures are "
    "**recorded**. SigLIP has almost surely seen these species with their names, so none of this "
    "is zero-shot in the papers' sense."
)
