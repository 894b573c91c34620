# %% [markdown]
# # AOAC's tables
#
# Is AOAC more accurate than SAE, the method that it extends?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
full = False  # True: tuning and every variant, as when recorded

# %%
from itertools import takewhile

import pandas as pd
import seaborn as sns

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, provenance, published, select
from book.experiments.studies.aoac_tables import aoac_accuracy, aoac_timing
from book.experiments.studies.repeated import FOR_ZSL
from book.support.figures import one_legend, panels
from book.support.findings import answer, conclusions, extremes, finding
from book.support.marks import styled
from book.support.prose import number, share
from book.support.reporting import check_above_chance, sources
from book.support.tables import Table, method_label, preprocessed, side_by_side
from book.support.theme import say, show, use_style

use_style()

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)

# The runs with binary attributes come last, and a reduced page stops before them.
runs = takewhile(lambda run: lab.full or run.semantics != "binary", aoac_accuracy.function(lab))
rows = pd.concat([aoac_accuracy.recorded(), lab.rows(aoac_accuracy.name, runs)])
rows = select(rows, metric="zsl").reset_index(drop=True)
rows[["settings", "recipe", "images"]] = rows["variant"].str.split(", ", expand=True)
check_above_chance(lab, select(rows, method="aoac", recipe="searched", semantics="attributes"))
rows["run"] = rows["method"].map(method_label)
rows.loc[rows["settings"] == "published", "run"] = "AOAC, Eq. (16)"

# Where no class has more than 80 images, the paper's protocol uses them all.
capped = (rows["images"] == "first 80").groupby([rows[column] for column in ORIGIN])
capped = capped.transform("any")
protocol = rows[~capped | (rows["images"] == "first 80")]
continuous = select(protocol, semantics="attributes")

# %% [markdown]
# ## Table I
#
# {cite:t}`wang2017aoac` compare AOAC with four methods on animals (AwA) and birds (CUB-200-2011).
# [SAE](comparators.py#sae-one-matrix-both-ways) is the semantic autoencoder, and
# [RKT](comparators.py#rkt-virtual-images-of-the-unseen-classes) makes up features for the unseen
# classes from their descriptions, and learns from those.
# [SMS](comparators.py#sms-and-dsr-two-transductive-reconstructions) is *transductive*: it also
# learns from the unlabelled test images. We rebuilt it from an outline. We found no description of
# RZSL, so it is only quoted.
#
# We follow their protocol: the standard split, and at most the first 80 training images of each
# class. They do not say whether accuracy is averaged over classes or over images. Ours is averaged
# over classes.
#
# ### The methods alone
#
# The paper names no preprocessing, so these runs use the features as stored. Settings are tuned on
# held-out seen classes. The last row instead has the weights that the paper gives in its Eq. (16),
# which [suit only one scale of features](aoac_algorithm.py#eq-16-the-published-settings). We do not
# have its GoogLeNet features, so compare methods within a column, and not one column with another.

# %%
quoted = published("AOAC Table I")
quoted["run"] = quoted["method"].map(method_label)
stored = select(continuous, recipe="none").sort_values("settings", ascending=False, kind="stable")
table = side_by_side(pd.concat([quoted, stored]), "run")
Table(
    table.rename_axis("method"),
    "aoac-table-1",
    "Accuracy (%) among unseen classes, without our preprocessing. The best is in bold.",
    best="max",
)

# %% [markdown]
# ### What our preprocessing adds
#
# A *recipe* rescales the features and the prototypes, the classes' vectors of attributes. It is
# ours, not the paper's, and any method can use it.
#
# | Recipe | Features | Prototypes |
# |---|---|---|
# | none | as stored | as stored |
# | unit | unit length, then centred | centred, unit length |
# | standard | centred, equal variances | centred, unit length |
# | whiten | roots, centred, whitened within classes | roots, centred, unit length |
#
# Roots are square roots, and are not taken of signed values. In the next table, every method's
# search also chooses between *standard* and *whiten*.

# %%
searched = select(continuous, recipe="searched")
Table(
    preprocessed(side_by_side(searched)),
    "aoac-table-1-preprocessed",
    "Accuracy (%) with our preprocessing. Live runs are not tuned.",
    best="max",
)

# %% [markdown]
# The figure holds each recipe fixed, to separate its effect from that of the method.

# %%
fixed = select(continuous, method=["sae", "aoac"]).query("recipe != 'searched'")
figure, parts = panels(fixed, "recipe", "accuracy (%)", height=1.9)
lines = {"hue": "run", "style": "run", "errorbar": None, **styled(fixed["run"])}
for axes, part in parts:
    sns.lineplot(part, x="recipe", y="value", ax=axes, **lines)
one_legend(figure)
show(
    figure,
    "AOAC with the paper's settings, Eq. (16), beside tuned SAE and tuned AOAC.",
    alt="Accuracy under each preprocessing recipe, with a panel for each feature set.",
)

# %% [markdown]
# ### Are the gaps real?
#
# The paper's margins over SAE are smaller than the noise of one split. So we repeat the comparison
# on [many class splits](verdicts.py#the-rule), with flowers and aerial scenes too. Each method
# chooses its own recipe, or none, on held-out classes.

# %%
say(conclusions(claims.AOAC_ACCURACY))

# %% tags=["remove-input"]
tuned = select(provenance("aoac_rivals"), method="aoac", variant=FOR_ZSL)
n_stopped = sum(settings["max_iter"] == 1 for settings in tuned["settings"])
say(
    "AOAC's first update *is* SAE, so the two can differ only when tuning chooses more updates, or "
    "has SAE compare an image with the classes by attributes, whereas AOAC compares features. "
    "Tuning stopped AOAC after one update in "
    f"{share(n_stopped, len(tuned), 'split')}."
)

# %% [markdown]
# ### Other readings of the protocol
#
# The animals have far more than 80 images a class, so we also train on all of them. The paper also
# describes binary attributes, whereas the split files hold continuous ones. The animals have their
# own binary table, and for the birds we mark each value above the mean of the seen classes' table.

# %% folded="the accuracies with all training images"
whole = select(rows[capped], images="all images", semantics="attributes")
whole = select(whole, recipe=["none", "searched"]).sort_values("recipe", kind="stable")
INPUTS = {"none": "stored features", "searched": "our preprocessing"}
table = side_by_side(whole.assign(input=whole["recipe"].map(INPUTS)), ["input", "run"])
Table(table, "aoac-all-images", "Accuracy (%) with all training images.")

# %% folded="the accuracies with binary attributes"
both = select(protocol, method="aoac", recipe=list(INPUTS))
both = both.merge(select(both, semantics="binary")[ORIGIN].drop_duplicates())
both["run"] += ", " + both["recipe"].map(INPUTS)
both["attributes"] = both["semantics"].replace("attributes", "continuous")
table = side_by_side(both.sort_values(["recipe", "run"], kind="stable"), ["run", "attributes"])
Table(table, "aoac-binary", "Accuracy (%) by the paper's protocol, with either kind of attribute.")

# %% [markdown]
# ## Table II
#
# The paper times training and testing, but names neither the data set nor the machine. Only ratios
# can be compared, so each time here is divided by that of AOAC in the same column. Above 1, AOAC is
# faster.
#
# We add SAE, which the paper leaves out, and a fit of AOAC with SciPy's Sylvester solver in place
# of [our own](speed.py). SMS and RKT do part of their learning at test time. So we test the paper's
# claim about each stage, and also the fairer one about *both* stages together.

# %%
times = aoac_timing(lab)
times = times.query("variant == '' or metric == 'training'")  # a solver plays no part in testing
times = times.query("metric != 'both'")  # summed below, as the paper's times are
timed = pd.concat([published("AOAC Table II").assign(variant=""), times], ignore_index=True)
timed["method"] = timed["method"].mask(timed["variant"] != "", "AOAC, SciPy's solver")
timed = timed.rename(columns={"metric": "stage"})

keys = [*ORIGIN, "method"]
medians = timed.groupby(["stage", *keys], sort=False, as_index=False)["value"].median()
totals = medians.groupby(keys, sort=False, as_index=False)["value"].sum(min_count=2).dropna()
medians = pd.concat([medians, totals.assign(stage="both")])
ratios = medians.merge(select(medians, method="aoac"), on=["stage", *ORIGIN], suffixes=("", "_0"))
ratios = ratios.assign(value=ratios["value"] / ratios["value_0"], seed=0).query("method != 'aoac'")
Table(
    side_by_side(ratios.sort_values("stage", ascending=False, kind="stable"), ["stage", "method"]),
    "aoac-table-2-ratios",
    "Each method's median time divided by AOAC's.",
)

# %%
say(conclusions(claims.AOAC_SPEED))

# %% folded="Table II in seconds"
timed = timed.sort_values("stage", ascending=False, kind="stable")
table = side_by_side(timed, ["stage", "method"], digits=3)
table = table.replace(r"^(\d+\.\d\d)0$", r"\1", regex=True)  # the paper gives two decimals
Table(
    table,
    "aoac-table-2",
    "Ours are processor seconds for one fit on stored features with default settings, and for "
    "classifying all unseen test images. AOAC makes five updates, or two in a reduced live run. "
    "A ± is the standard deviation over repeats.",
)

# %% tags=["answer"]
beats_sae, beats_rkt, *_ = claims.AOAC_ACCURACY
trains, _, predicts, *_ = claims.AOAC_SPEED
say(
    f"{answer(beats_sae)} When each has its best preprocessing, AOAC's gain over many class splits "
    f"is {number(finding(beats_sae).overall.mean, '+.1f')} points.\n\n"
    "The paper also says that AOAC beats an older method, RKT. Is it more accurate on average, "
    f"over the same splits? {answer(beats_rkt)} Its gain ranges from {extremes(beats_rkt)}. Does "
    f"it predict faster? {answer(predicts)} Does it train faster? {answer(trains)}"
)

# %%
say(sources(lab, "aoac_accuracy", "aoac_rivals", "aoac_timing"))
