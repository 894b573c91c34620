# %% [markdown]
# # SADLE's comparisons
#
# Does SADLE beat its comparators, with attributes, with word vectors and among all classes?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
methods = "sadle,sae"  # this and the others act on the last section, which runs live
full = False  # True: tuning and full layers, as when recorded

# %%
import pandas as pd
import seaborn as sns

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import published, recorded, select
from book.experiments.studies.comparison import TABLE_2, TABLE_3, as_printed, comparison
from book.experiments.studies.sadle_tables import AUTOENCODER
from book.support.figures import one_legend, panels
from book.support.findings import conclusions, gains_plot
from book.support.names import DATASETS
from book.support.preprocessing_gain import gains, sadle_gain
from book.support.prose import share
from book.support.reporting import benchmarks, check_above_chance, headed, sources
from book.support.tables import BLANK, NOT_RECORDED, Table, side_by_side
from book.support.theme import say, show, use_style

use_style()


def runs(study, **wanted):
    """Return recorded benchmark runs, with the methods in the order asked for."""
    rows = select(benchmarks(recorded(study)), **wanted)
    order = {method: place for place, method in enumerate(wanted.get("method", ()))}
    return rows.sort_values("method", key=lambda names: names.map(order), kind="stable")


# %% tags=["answer"]
leading, class_encoder = claims.ZERO_SHOT[:3], claims.ZERO_SHOT[3:]
say(
    "Each gain is over the rival that decides the verdict, by [the book's rule](verdicts.py). H "
    "measures accuracy when seen classes are candidates too.\n\n"
    f"{conclusions([*leading, *claims.GENERALISED])}\n\n{sadle_gain()}"
)
show(
    gains_plot([*leading, *claims.GENERALISED]),
    "SADLE's gains, with 95% intervals. Recorded; H is on the proposed split, and the rest on the "
    "standard split.",
    alt="Intervals of SADLE's gain over its deciding rival, with and without our preprocessing.",
)

# %% [markdown]
# ## How to read the tables
#
# {cite:t}`gune2018sadle` quote [their comparators](comparators.py) from other papers, each with its
# own features and tuning. Within one of our columns, every method has the same features, and is
# tuned on the same held-out seen classes. Our features are not the paper's, so compare the order of
# the methods across columns, and not their level. We keep two kinds of run apart:
#
# - **On stored features**, a method gets the features and descriptions as the files hold them, with
#   only the scaling that belongs to the method itself. These runs have one seed.
# - **With our preprocessing**, the search also centres and rescales both, for every method alike.
#   That step is not the paper's. A $\pm$ is the standard deviation over three seeds.
#
# SADLE has the paper's layer sizes. Its [loss weights](sadle_training.py) were chosen with our
# preprocessing. On stored features, our weight of alignment can shrink every code to zero, so the
# search there also tries a smaller one, and training twice as long. Accuracies are means over
# classes, in per cent, and bold marks a column's best. The *standard* and *proposed* splits are
# [two choices of unseen classes](../book/data.md).
# A data set whose features we lack has only published columns; `zsl fetch` and then `make results`
# add ours.
#
# ## SADLE Table 1
#
# Our counts come from the files. Where we have a split file but no features, the labels are missing
# too, so only the total number of classes is known.

# %%
sizes = pd.concat([published("SADLE Table 1"), runs("dataset_sizes")])
table = side_by_side(sizes, "metric", digits=0).replace(NOT_RECORDED, BLANK)
short = {"seen classes": "seen", "unseen classes": "unseen", "feature dimensions": "features"}
table = table.rename(index=short).rename_axis(None).T
Table(table, "sadle-table-1", "Numbers of seen, unseen and all classes, and the data's sizes.")

# %% tags=["remove-input"]
both = published("SADLE Table 1").merge(runs("dataset_sizes"), on=["dataset", "metric"])
both = both.drop_duplicates(["dataset", "metric"])
differ = both[both["value_x"] != both["value_y"]]
slips = [
    f"For {DATASETS[row.dataset]} the paper gives {row.value_x:,.0f} {row.metric}, and the files "
    f"hold {row.value_y:,.0f}."
    for row in differ.itertuples()
]
if len(both):
    agreeing = share(len(both) - len(differ), len(both), "count")
    say(" ".join([f"The files confirm {agreeing} that we can check.", *slips]))

# %% [markdown]
# ## SADLE Table 2
#
# Only unseen classes are candidates. SADLE's [class-encoder](sadle_model.py) rebuilds another image
# of the same class. Its *autoencoder* variant rebuilds the image itself; ours keeps SADLE's tuned
# settings, and chooses only when to stop. The paper calls DEM "DZSL".
#
# ### With attributes
#
# First the paper's figures, beside ours on stored features. Our DSR is only
# [a reconstruction](comparators.py), so it has no such run, and neither has the autoencoder. DSR is
# *transductive*: it learns from the unlabelled test images, which the paper does not mark.


# %%
def named(rows):
    """Keep the accuracies, and name SADLE's variants in words."""
    variants = {
        "AE": "SADLE, autoencoder",
        AUTOENCODER: "SADLE, autoencoder",
        "CT": "SADLE, concatenated",
        "FS": "SADLE, fused",
    }
    rows = select(rows, metric="zsl")
    return rows.assign(method=[variants.get(r.variant, r.method) for r in rows.itertuples()])


quoted, table_2 = published("SADLE Table 2"), {"split": "standard", "method": (*TABLE_2, "sadle")}
rows = pd.concat([select(quoted, semantics="attributes"), runs("as_printed", **table_2)])
Table(
    side_by_side(named(rows)),
    "sadle-table-2-attributes",
    "Accuracy with attributes, standard split. Ours are on stored features.",
    best="max",
)

# %% [markdown]
# The same methods with our preprocessing:

# %%
rows = pd.concat([runs("comparison", **table_2), runs("sadle_autoencoder", semantics="attributes")])
Table(
    side_by_side(named(rows)),
    "sadle-table-2-preprocessed",
    "Accuracy with attributes and our preprocessing, standard split.",
    best="max",
)

# %% tags=["hide-input"]
added = select(gains("standard"), method=table_2["method"])
if len(added):
    figure, parts = panels(added, "Gain (points)", "", height=2.7, sharex=True)
    for axes, part in parts:
        sns.barplot(part, x="value", y="method", errorbar=None, ax=axes)
    one_legend(figure)
    show(
        figure,
        "What our preprocessing adds to each method: the last table minus the one before it.",
        alt="Bars of each method's gain from preprocessing, in a panel for each feature set.",
    )

# %% [markdown]
# ### With word vectors
#
# Ours are Wikipedia2Vec vectors of the class names, not the paper's word2vec. In the published
# column for the birds, SPLE uses kernelised prototypes, and ALE other vectors than the rest. **Our
# columns have our preprocessing**; we have no run of word vectors on stored features.

# %%
autoencoder = runs("sadle_autoencoder", semantics="words")
rows = pd.concat([select(quoted, semantics="words"), runs("word_vectors"), autoencoder])
Table(
    side_by_side(named(rows)),
    "sadle-table-2-words",
    f"Accuracy with word vectors, standard split. Ours have our preprocessing. {sadle_gain()}",
    best="max",
)

# %% [markdown]
# Both halves of the table also compare the class-encoder with the autoencoder, and one half can be
# compared with the other. [The ablations](sadle_ablations.py) retune the autoencoder further.

# %%
say(conclusions([*class_encoder, claims.SEMANTICS[0]]))

# %% [markdown]
# ## SADLE Table 3
#
# Now every class is a candidate. S and U are the accuracies on seen and unseen classes, and H is
# their harmonic mean. As in the paper, no offset is taken from the seen classes' scores;
# [calibration](calibration.py) shows what one changes.

# %%
table_3 = {"split": "proposed", "method": (*TABLE_3, "sadle")}
measures = {"plain_seen": "S", "plain_unseen": "U", "plain_harmonic": "H"}
rows = headed(pd.concat([published("SADLE Table 3"), runs("as_printed", **table_3)]), measures)
Table(
    side_by_side(rows, inner="metric"),
    "sadle-table-3",
    "Accuracy among all classes, proposed split. Ours are on stored features.",
)

# %%
say(sadle_gain("proposed", "plain_harmonic", "H"))
say("Here is every method with our preprocessing:")

# %%
Table(
    side_by_side(headed(runs("comparison", **table_3), measures), inner="metric"),
    "sadle-table-3-preprocessed",
    "Accuracy among all classes with our preprocessing, proposed split.",
)

# %% [markdown]
# ## SADLE Table 5
#
# Attributes and word vectors together. They are either *concatenated* (the paper's CT) or *fused*
# (FS): each passes through its own tanh layer and the results are added, as in DEM. In the
# published column for the birds, DEM uses sentence descriptions. Our AMP builds one graph from the
# concatenated descriptions. Table 4 is with [the ablations](sadle_ablations.py).

# %%
say(f"**Our columns have our preprocessing.** {sadle_gain()}")

# %%
rows = pd.concat([published("SADLE Table 5"), runs("joined_semantics")])
Table(
    side_by_side(named(rows)),
    "sadle-table-5",
    "Accuracy with attributes and word vectors, standard split. Ours have our preprocessing.",
    best="max",
)

# %%
say(f"Against SADLE with attributes alone:\n\n{conclusions(claims.SEMANTICS[1:])}")

# %% [markdown]
# ## A few methods, live
#
# The tables above are recorded. This runs the code behind them now, for the parameter `methods`.
# Unless `full` is set, the runs are untuned and the networks narrow, so they rank nothing.

# %%
lab = Lab(dataset, root, features, split, seed, classes, full, tuple(methods.split(",")))
stored, preprocessed = as_printed.live(lab), comparison.live(lab)
check_above_chance(lab, preprocessed)

# %%
inputs = {"stored features": stored, "our preprocessing": preprocessed}
rows = pd.concat([part.assign(inputs=name) for name, part in inputs.items()])
Table(
    side_by_side(select(rows, metric="zsl"), inner="inputs"),
    "sadle-live",
    f"Accuracy among unseen classes, {lab.data().split} split.",
)

# %%
say(sources(lab, "as_printed", "comparison", "word_vectors", "joined_semantics"))
