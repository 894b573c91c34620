# %% [markdown]
# # AOAC's tables
#
# Is AOAC more accurate and faster than the methods it is compared with?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
full = False  # True: tuning, every variant and three seeds, as when recorded

# %%
from itertools import takewhile

import pandas as pd
import seaborn as sns

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, provenance, published, select
from book.experiments.studies.aoac_tables import aoac_accuracy, aoac_timing
from book.experiments.studies.comparison import as_printed
from book.support.figures import one_legend, panels
from book.support.findings import conclusions, gains_plot
from book.support.prose import share, span
from book.support.reporting import benchmarks, check_above_chance, sources
from book.support.tables import BLANK, NOT_RECORDED, Table, method_label, side_by_side
from book.support.theme import label, say, show, use_style

use_style()

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)
where = f"Recorded: standard split. Live: {label(lab.data())}."
SHOWN = "kind == 'live' or dataset != 'glyphs'"

# The runs with binary attributes come last, and a reduced page stops before them.
runs = takewhile(lambda run: lab.full or run.semantics != "binary", aoac_accuracy.function(lab))
rows = pd.concat([aoac_accuracy.recorded(), lab.rows(aoac_accuracy.name, runs)])
rows = select(rows, metric="zsl").query(SHOWN)
rows[["settings", "recipe", "images"]] = rows["variant"].str.split(", ", expand=True)
check_above_chance(lab, select(rows, method="aoac", recipe="searched", semantics="attributes"))

rkt = as_printed(lab.using(methods=("rkt",)), split="standard", method="rkt")
rkt = select(rkt, metric="zsl").query(SHOWN)
rows = pd.concat([rkt.assign(settings="tuned", recipe="none", images="all images"), rows])
rows = rows.reset_index(drop=True)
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
# {cite:t}`wang2017aoac` compare AOAC with [four methods](comparators.py) on animals (AwA) and birds
# (CUB-200-2011). SAE is the semantic autoencoder, and RKT learns from virtual images of the unseen
# classes. SMS is *transductive*: it also learns from the unlabelled test images. We found no
# description of RZSL, so it is only quoted.
#
# We follow their protocol: the standard split, and the first 80 training images of each class. No
# class of birds has that many. They do not say whether accuracy is averaged over classes or over
# images. Ours is over classes, and the recorded files hold both.
#
# ### The methods alone
#
# The paper names no preprocessing, so these runs use the features as stored. Settings are tuned on
# held-out seen classes, except in the last row, which has [the paper's](aoac_algorithm.py). We do
# not have its GoogLeNet features: compare the gaps within a column, not one column with another.

# %%
quoted = published("AOAC Table I")
quoted["run"] = quoted["method"].map(method_label)
stored = select(continuous, recipe="none").sort_values("settings", ascending=False, kind="stable")
table = side_by_side(pd.concat([quoted, stored]), "run").replace(NOT_RECORDED, BLANK)
Table(
    table.rename_axis("method"),
    "aoac-table-1",
    "Accuracy (%) among unseen classes, without our preprocessing. Live RKT is untuned, and RKT on "
    "the animals is in the table of all images below.",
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
# Roots are square roots, and are not taken of signed values. Here every method's search also
# chooses a recipe. Our SMS is a reconstruction, so it appears only with one.

# %%
searched = select(continuous, recipe="searched")
Table(
    side_by_side(searched),
    "aoac-table-1-preprocessed",
    "Accuracy (%) with our preprocessing. A ± is the standard deviation over seeds. Live runs "
    "use default settings unless full is True.",
)

# %% [markdown]
# Holding each recipe fixed keeps the method, its settings and the preprocessing apart.

# %%
fixed = continuous.query("recipe != 'searched' and method != 'rkt'")
figure, parts = panels(fixed, "recipe", "accuracy (%)", per_row=3, height=2.0)
lines = {"hue": "run", "style": "run", "markers": True, "errorbar": None}
for axes, part in parts:
    sns.lineplot(part, x="recipe", y="value", ax=axes, **lines)
    axes.tick_params(axis="x", rotation=30)
one_legend(figure)
show(
    figure,
    f"Our AOAC with the paper's settings, Eq. (16), beside tuned SAE and AOAC. {where}",
    alt="Accuracy under each preprocessing recipe, with a panel for each feature set.",
)

# %% [markdown]
# ### Are the gaps real?
#
# The paper's margins over SAE are small, so we pair the methods class by class. AOAC's first update
# *is* SAE. An exact tie therefore means that tuning stopped AOAC at that update.

# %% tags=["remove-input"]
tuned = select(provenance("aoac_accuracy"), method="aoac", semantics="attributes")
tuned = select(tuned, variant=list(select(rows, settings="tuned")["variant"]))
tuned = tuned[tuned["dataset"] != "glyphs"]
if len(tuned):
    n_stopped = sum(settings["max_iter"] == 1 for settings in tuned["settings"])
    say(f"It stopped there in {share(n_stopped, len(tuned), 'recorded run')}.")

# %%
show(
    gains_plot(claims.AOAC_ACCURACY),
    "AOAC's gains, with 95% intervals over the unseen classes. Recorded, standard split.",
    alt="Intervals of AOAC's gain over SAE, RKT and SMS on each feature set.",
)

# %% [markdown]
# ### Other readings of the protocol
#
# The animals have far more than 80 images a class. Here the methods train on all of them.

# %%
whole = select(rows[capped], images="all images", semantics="attributes")
whole = select(whole, recipe=["none", "searched"]).sort_values("recipe", kind="stable")
INPUTS = {"none": "stored features", "searched": "our preprocessing"}
table = side_by_side(whole.assign(input=whole["recipe"].map(INPUTS)), ["input", "run"])
Table(table, "aoac-all-images", "Accuracy (%) with all training images.")

# %% [markdown]
# The paper also describes binary attributes, whereas the split files hold continuous ones. The
# animals have their own binary table. For the birds we mark each value above the mean of the seen
# classes' table.

# %%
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
# We add SAE, which the paper leaves out. It solves AOAC's first update, so with one solver AOAC
# cannot need less work. We also time our AOAC on SciPy's Sylvester solver, in place of
# [the package's own](speed.py). SMS learns from the test images, so its work falls at test time,
# as does some of RKT's. The *both* rows are the fair ones for them.

# %%
times = aoac_timing(lab).query(SHOWN)
timed = pd.concat([published("AOAC Table II").assign(variant=""), times], ignore_index=True)
timed["method"] = timed["method"].mask(timed["variant"] != "", "AOAC, SciPy's solver")
timed = timed.rename(columns={"metric": "stage"})

keys = [*ORIGIN, "method"]
medians = timed.groupby(["stage", *keys], sort=False, as_index=False)["value"].median()
totals = medians.groupby(keys, sort=False, as_index=False)["value"].sum().assign(stage="both")
medians = pd.concat([medians, totals])
ratios = medians.merge(select(medians, method="aoac"), on=["stage", *ORIGIN], suffixes=("", "_0"))
ratios = ratios.assign(value=ratios["value"] / ratios["value_0"], seed=0).query("method != 'aoac'")
Table(
    side_by_side(ratios.sort_values("stage", ascending=False, kind="stable"), ["stage", "method"]),
    "aoac-table-2-ratios",
    "Each method's median time over AOAC's. Recorded times are on the standard split.",
)

# %% [markdown]
# Our times are processor seconds for one fit on stored features, with default settings and at most
# 80 images a class, and for classifying all unseen test images. AOAC makes five updates, or two in
# a reduced live run.

# %%
timed = timed.sort_values("stage", ascending=False, kind="stable")
table = side_by_side(timed, ["stage", "method"], digits=3)
table = table.replace(r"^(\d+\.\d\d)0$", r"\1", regex=True)  # the paper gives two decimals
Table(table, "aoac-table-2", "Seconds. A ± is the standard deviation over repeats.")

# %% tags=["answer"]
alone = benchmarks(stored).query("run == 'AOAC'").groupby(ORIGIN)["value"].mean()
helped = select(benchmarks(searched), method="aoac").groupby(ORIGIN)["value"].mean()
margins = quoted.pivot_table("value", "dataset", "method").eval("aoac - sae")
text = f"The paper has AOAC ahead of SAE, the semantic autoencoder, by {span(margins)} points."
if len(alone):
    text += (
        f" On our stored features, tuned AOAC scores {span(alone)}%. Our preprocessing, which is "
        f"no part of the method, changes that by {span(helped - alone, '+.1f')} points."
    )
say(
    f"{text} An exact tie with SAE means that tuning stopped AOAC at its first update, which *is* "
    "SAE. RKT and SMS are [two more of its rivals](comparators.py). By the "
    "[verdicts' rule](verdicts.py), on recorded runs:\n\n"
    + conclusions([*claims.AOAC_ACCURACY, *claims.AOAC_SPEED])
)

# %%
say(sources(lab, "aoac_accuracy", "as_printed", "aoac_timing"))
