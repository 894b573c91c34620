# %% [markdown]
# # Do attributes still matter?
#
# Some encoders can classify pictures by class names alone. Beside such a model, is a table of
# attributes worth writing?

# %% tags=["parameters"]
dataset = "auto"  # only `seed` acts here: the measurements need SigLIP, so all are recorded
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display

from book.experiments.intervals import paired
from book.experiments.results import per_class, select
from book.experiments.studies import class_names as study
from book.support.prose import count, number
from book.support.reporting import headed
from book.support.tables import Table, side_by_side
from book.support.theme import BLUE, GREY, say, show, use_style
from zsl.app.names.fusion import Weights, fuse
from zsl.app.names.wording import clean_name, is_code

use_style()

# %% [markdown]
# A *vision-language encoder* puts pictures and text in one space, so it needs no training to
# classify by names. We use [SigLIP](https://huggingface.co/google/siglip-base-patch16-224), which
# learnt from pictures and text on the web. **It has almost surely seen these bird species, with
# their names.** Its figures are therefore not zero-shot in the papers' sense, and must not be
# compared with theirs. They show what to expect for classes that the web knows well.
#
# ## Using names
#
# Extract features with an encoder that has a text side, alone or joined to another. `fit` and
# `predict` then embed the names themselves, or the column `description` if the table has one.
#
# ```bash
# zsl extract photos -o features.npz --encoder facebook/dinov2-small \
#     --encoder google/siglip-base-patch16-224
# zsl fit features.npz --classes classes.csv -o model.zsl
# zsl predict model.zsl new_photos
# ```
#
# Here `classes.csv` needs only the column `class`. In Python, a list of names will do as the table
# or as the candidates. Names are cleaned first, and a **code**, which only numbers its class, is
# set aside.

# %%
written = ["012.Yellow_headed_Blackbird", "killer+whale", "3-toed sloth", "sp. 17"]
texts = [clean_name(name) for name in written]
cleaned = pd.DataFrame({"embedded as": texts, "is a code": map(is_code, texts)}, written)

# %%
Table(cleaned, "cleaned-names", "Names as they are written, and as the encoder gets them.")

# %% [markdown]
# ## Adding the two scores
#
# | Symbol | Meaning |
# |---|---|
# | $f_c$ | the method's score of a picture for class $c$, from attributes and known classes |
# | $e_c$ | the cosine between the encoder's vectors of that picture and of the name of $c$ |
# | $w$, $a$, $b$ | weights, fitted on classes held out from training |
#
# A seen class scores $f_c + w\,e_c$, less the [seen-class offset](calibration.py). A method is
# better at telling seen classes from new ones than at ranking the new ones, so those are ranked by
# weights of their own. The best of them gets the best score that the first rule gives any of them:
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
# Every `fit` chooses the weights, tuned or not. It refits the method with a quarter of the known
# classes held out, and runs a softmax regression on the two scores. A prior holds the weights
# where classes are few. Three further rules cover tables that are not all names and attributes:
#
# - With no attributes, the names' vectors also serve as the method's descriptions.
# - If known classes match their own names no better than shuffled ones, only the attributes count.
# - A class with a code borrows the leading class's $e_c$, so it never loses for want of a name.
#
# ## Names, attributes or both
#
# These runs use Birds 2010, with SigLIP's features alone or joined to those of DINOv2, an encoder
# of pictures only. *ZSL* is the accuracy among unseen classes. *H* is the harmonic mean of the
# accuracies on seen and unseen classes, when all are candidates.

# %% tags=["hide-input"]
rows = study.class_names.recorded()
full = rows[rows["x"].isna()]
JOINED = f"{study.JOINED_TO}+siglip"
alone = select(full, variant=study.UNTRAINED)
names, attributes, both, codes = (
    select(full, variant=variant, features=JOINED)
    for variant in (study.NAMES, study.ATTRIBUTES, study.BOTH, study.CODES)
)
is_recorded = all(len(runs) for runs in (alone, names, attributes, both, codes))
UNRECORDED = "These runs are not recorded yet: run `make data`, then `make results`."


def gain(first, second):
    mean, low, high = (number(end, "+.1f") for end in paired(first, second))
    return f"{mean} points (95% interval {low} to {high})"


if is_recorded:
    shown = headed(full, {"zsl": "ZSL", "harmonic": "H"}).rename(columns={"variant": "given"})
    shown = shown.replace({"features": {"siglip": "SigLIP", JOINED: "DINOv2 and SigLIP"}})
    table = shown.pivot_table("value", ["features", "given"], "metric", sort=False)
    caption = (
        "Recorded test accuracy (%) on the proposed split, of the tuned default method and of "
        "SigLIP alone. With name vectors as attributes, the cosines are not added."
    )
    display(
        Table(table.map("{:.1f}".format).rename_axis(columns=None), "class_names", caption, "max")
    )
    say(
        f"Added to attributes, names change ZSL accuracy by {gain(both, attributes)}, and codes by "
        f"{gain(codes, attributes)}."
    )
else:
    say(UNRECORDED)

# %% [markdown]
# ## Where attributes help
#
# Attributes should help most where the encoder confuses the names. Part of such a pattern is to be
# expected in any case, since a class near 100% can only fall.

# %% tags=["hide-input"]
if is_recorded:
    [before], [after] = (per_class(select(runs, metric="zsl")) for runs in (names, both))
    change, hardest = after - before, np.argsort(before, kind="stable")[: len(before) // 5]
    figure, axes = plt.subplots(figsize=(4.5, 3.2))
    axes.axhline(0, color=GREY)
    axes.scatter(before, change, color=BLUE, alpha=0.6)
    axes.set(xlabel="accuracy from names (%)", ylabel="gain from attributes (points)")
    show(
        figure,
        "Each dot is an unseen class, on the joined features (recorded). The "
        f"{count(len(hardest))} that names serve worst change by "
        f"{number(change[hardest].mean(), '+.1f')} points on average, and the others by "
        f"{number(np.delete(change, hardest).mean(), '+.1f')}.",
        alt="Scatter plot of each class's gain from attributes against its accuracy from names.",
    )

# %% [markdown]
# ## With few known classes
#
# Attributes mean nothing until known classes show what they look like. Names need no known class.

# %% tags=["hide-input"]
few = select(rows.dropna(subset="x"), metric="zsl").rename(columns={"variant": "given"})
if len(few):
    few = few.assign(features="DINOv2 and SigLIP", known=few["x"].map("{:.0f} classes".format))
    caption = "ZSL accuracy (%) without tuning, and its deviation over draws of the known classes."
    display(Table(side_by_side(few, ["known", "given"]), "few_classes", caption))

# %% [markdown]
# ## What to do
#
# Start with names, which cost nothing to write. Add attributes for classes that the encoder
# confuses or cannot know, such as undescribed species or your own parts. One data set and one
# encoder stand behind this page, so measure on your own classes with `zsl evaluate`, with and
# without `--set use_names=false`.
#
# A name that looks like words but that the encoder does not know is trusted as much as the known
# classes' names. Give such a new class a code, or a `description`.


# %% tags=["answer"]
def score(runs, metric="zsl"):
    return f"{select(runs, metric=metric)['value'].item():.1f}"


if is_recorded:
    verb = "beat" if paired(names, alone).low > 0 else "do not beat"
    say(
        f"Added to names, attributes change the accuracy on unseen birds by {gain(both, names)}. "
        f"Names give {score(names)}%, attributes {score(attributes)}% and both {score(both)}% "
        "(**recorded** on Birds 2010, proposed split).\n\n"
        f"**With names alone we {verb} the encoder, SigLIP, among unseen classes.** Untrained, it "
        f"scores {score(alone)}%, from which we differ by {gain(names, alone)}. Where known "
        "classes are candidates too, we move the harmonic mean of seen and unseen accuracy "
        f"from {score(alone, 'harmonic')} to {score(names, 'harmonic')}. SigLIP has almost surely "
        "seen these species, so none of this is zero-shot in the papers' sense."
    )
else:
    say(f"This page shows how names and attributes are combined. {UNRECORDED}")
