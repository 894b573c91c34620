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
from book.experiments.studies.unlabelled import FULL, LACKING, unlabelled
from book.support.prose import number, span
from book.support.reporting import headed
from book.support.tables import Table
from book.support.theme import say
from zsl.app.names.fusion import Weights, fuse

# %% [markdown]
# A *vision-language encoder* puts pictures and text in one space, so it needs no training to
# classify by names. We use [SigLIP](https://huggingface.co/google/siglip-base-patch16-224), joined
# to DINOv2, on Birds 2010. **SigLIP has almost surely seen these species, with their names.** Its
# figures are therefore not zero-shot in the papers' sense. They show what to expect for classes
# that the web knows well. The recorded runs used SigLIP's vectors from
# [another build of the data](../book/data.md#how-closely-builds-agree).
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
# many, and 0.3 if only 30% of them have any. So the method, which favours classes with pictures,
# counts for little when most classes have none.
#
# 1. The names alone give the first probabilities.
# 2. Some names draw too many pictures. Each class's probabilities are scaled toward an equal total,
#    by the power $v$, and each picture takes its best class. A given label always stands.
# 3. The method is fitted on three quarters of the pictures, and scores the others afresh.
#
# Steps 2 and 3 run twice for each quarter, and a last fit uses the guesses whose probability is
# above 0.7. The result is an ordinary model, which scores each new picture alone. We designed it on
# the 150 seen classes. The 200 names below include those, and the 50 names are the unseen classes.
# Two details were added after a first look at the table below, with values from seen classes: the
# limit of 0.7, and a lower weight for names where few classes are new. So the table is a little
# optimistic, and so is the one on labels and attributes.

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
    return pd.Series(cells, ["Encoder alone", "With the folder", "Gain"])


def by_folder(rows, heading):
    groups = rows.rename(columns={"variant": "Folder"}).groupby([heading, "Folder"], sort=False)
    return groups.apply(summary)


Table(
    by_folder(tested.assign(Names=tested["x"].astype(int)), "Names"),
    "unlabelled",
    "Recorded per-class accuracy (%) on fresh pictures of every class, over three draws of the "
    "unlabelled folder. Each gain has its 95% interval.",
)

# %% [markdown]
# No accuracy can be measured without labels, so the probabilities are not calibrated on your data.

# %% tags=["hide-input"]
excess = folders[folders["variant"] != "a single picture"].pivot_table(
    "value", ["features", "split", "x", "variant"], "metric"
)
say(
    "In this page's folders, the mean probability less the accuracy ran from "
    f"{span(excess['overconfidence'], '+.0f')} points on fresh pictures. On the folder's own "
    "pictures, most of which were fitted on, it ran from "
    f"{span(excess['overconfidence_in_folder'], '+.0f')}. It will be higher for names that the "
    "encoder knows poorly."
)

# %% [markdown]
# ## Which encoder?
#
# We recommend [SigLIP 2](https://huggingface.co/google/siglip2-base-patch16-224). On the 50
# validation classes, the two are level given a full folder, and SigLIP 2 leads without one.

# %% tags=["hide-input"]
rivals = select(folders, split="proposed-validation")
encoders = rivals["features"].map({JOINED: "SigLIP", f"{JOINED}2": "SigLIP 2"})
Table(
    by_folder(rivals.assign(Encoder=encoders), "Encoder"),
    "text_encoders",
    "Recorded per-class accuracy (%) on the validation classes. Each encoder is joined to DINOv2.",
)

# %% [markdown]
# ## With labels and attributes
#
# Once most pictures have labels, of ten classes or half of the table, the weights are measured. A
# softmax regression fits them on held-out classes. A seen class then scores $f_c + w\,e_c$, less
# the [seen-class offset](calibration.py). The new classes are ranked by weights of their own, and
# the best of them gets the best score that the first rule gives any of them:
#
# $$
# \begin{aligned}
# r_c &= a f_c + b\,e_c, \\
# \text{score}_c &= r_c - \max_{d\ \text{new}} r_d \\
# &\quad + \max_{d\ \text{new}} (f_d + w\,e_d).
# \end{aligned}
# $$
#
# We check the package against this formula on random scores.

# %%
f, e = np.random.default_rng(seed).normal(size=(2, 6))
new, (w, a, b) = np.arange(6) >= 3, (0.8, 0.5, 1.1)
r = a * f + b * e
expected = np.where(new, r - r[new].max() + (f + w * e)[new].max(), f + w * e)
assert np.allclose(fuse(f[None], e[None], Weights(w, a, b), ~new), expected)

# %% [markdown]
# - Names are cleaned first: `012.Yellow_headed_Blackbird` becomes "Yellow headed Blackbird".
# - Where under a quarter of the table is new, $w$ moves toward its best value among seen classes.
# - With no attributes, the names' vectors also serve as the method's prototypes.
# - If known classes match their own names no better than shuffled ones, only the attributes count.
# - A *code*, such as "sp. 17", only numbers its class. That class borrows the leading class's
#   $e_c$, so it never loses for want of a name.

# %% tags=["hide-input"]
rows = study.class_names.recorded()
full = rows[rows["x"].isna()]
alone = select(full, variant=study.UNTRAINED)
names, both = (select(full, variant=given, features=JOINED) for given in (study.NAMES, study.BOTH))
shown = headed(full, {"zsl": "ZSL", "harmonic": "H"}).rename(columns={"variant": "given"})
shown = shown.replace({"features": {"siglip": "SigLIP", JOINED: "DINOv2 and SigLIP"}})
table = shown.pivot_table("value", ["features", "given"], "metric", sort=False)
Table(
    table.map("{:.1f}".format).rename_axis(columns=None),
    "class_names",
    "Recorded test accuracy (%) of the tuned default method on the proposed split, with no "
    "unlabelled picture. ZSL is the accuracy among unseen classes, and H the harmonic mean of seen "
    "and unseen accuracy. With name vectors as attributes, the cosines are not added.",
    "max",
)

# %% [markdown]
# Attributes mean nothing until known classes show what they look like.

# %% tags=["hide-input"]
for n_seen, few in rows.dropna(subset="x").groupby("x"):
    change = gain(select(few, variant=study.BOTH), select(few, variant=study.NAMES))
    say(f"With {n_seen:.0f} known classes, they change ZSL accuracy by {change} points.")

# %% [markdown]
# ## What to do
#
# Start with names and all the pictures that you have. Add attributes for classes that the encoder
# confuses or cannot know, such as undescribed species. A name that looks like words is trusted even
# if the encoder does not know it, so give such a class a code or a `description`. One data set
# stands behind this page: label some random pictures of your own, and check the answers on those.

# %% tags=["answer"]
many, lacking = select(tested, x=200, variant=FULL), select(tested, variant=LACKING)
before, after = summary(many).iloc[:2]
say(
    "**Unlabelled pictures take us past the encoder.** With 200 names and 15 unlabelled pictures "
    f"of each, accuracy on fresh birds goes from SigLIP's {before}% to {after}%. A folder that "
    f"lacks most classes changes it by {over_encoder(lacking)} points.\n\n"
    f"For classes with no picture at all, names alone differ from SigLIP by {gain(names, alone)} "
    f"points. Attributes then add {gain(both, names)}, given 150 labelled classes. All figures are "
    "**recorded** on Birds 2010, with 95% intervals. SigLIP has almost surely seen these species, "
    "so none of this is zero-shot in the papers' sense."
)
