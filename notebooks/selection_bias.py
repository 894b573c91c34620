# %% [markdown]
# # How test-set selection flatters
#
# How much higher is a score if the test classes also choose the settings?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
n_features = 64  # random projections kept, in the single split below
full = False  # True repeats at the recorded size

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from book.experiments.lab import Lab
from book.experiments.results import published, select
from book.experiments.studies.selection import FULL, LIVE, score_twice, selection_bias
from book.support.figures import literal, one_legend
from book.support.marks import styled
from book.support.prose import count, listed, number, span
from book.support.reporting import basis, quotable, sources
from book.support.tables import Table, labelled
from book.support.theme import BLUE, GREEN, GREY, ORANGE, label, say, show, use_style

use_style()

# %% [markdown]
# It is tempting to try many settings, or many epochs, and report the best test accuracy. Part of
# that best is luck with these particular classes, and the luck does not carry over to new ones. A
# zero-shot benchmark has only 10 to 72 test classes, so there is room for luck.
#
# ## One split
#
# We measure the effect without touching the real test classes. A *split* here deals the training
# classes into a half to fit on and two quarters, A and B. Every setting in the search of
# [AOAC](aoac_model.py) is fitted on the half and scored on both quarters. There are then two ways
# to report a score on A, and the *gap* is the first less the second:
#
# - **Best-test**: the setting that does best on A.
# - **Honest**: the setting that does best on B.
#
# `score_twice` makes one split, and returns every setting's accuracy on A and on B.

# %%
lab = Lab(dataset, root, features, split, seed, classes=classes, full=full)
on_a, on_b = score_twice(lab.data(), n_features, seed)

best_test, honest = on_a.argmax(), on_b.argmax()

# %% tags=["hide-input"]
figure, axes = plt.subplots()
sns.scatterplot(x=on_b, y=on_a, color=GREY, s=20, label="one setting", ax=axes)
for name, chosen, colour, marker in (
    ("best-test: highest", best_test, ORANGE, "^"),
    ("honest: furthest right", honest, BLUE, ">"),
):
    axes.scatter(on_b[chosen], on_a[chosen], s=110, color=colour, marker=marker, label=name)
axes.set(xlabel="Accuracy on quarter B (%)", ylabel="Accuracy on quarter A (%)")
axes.legend()
show(
    figure,
    f"The {len(on_a)} settings of one split. Live: {label(lab.data())}.",
    alt="A scatter plot of each setting's accuracy on the two quarters, with both choices marked.",
)

# %%
say(
    f"Best-test selection reports {on_a[best_test]:.1f}% on A, and honest selection "
    f"{on_a[honest]:.1f}%. On B, which did not choose it, the best-test setting scores "
    f"{on_b[best_test]:.1f}%, where the best possible is {on_b[honest]:.1f}%."
)

# %% [markdown]
# ## Many splits
#
# One split proves little, so we repeat. Within each split A and B also swap roles, and the two
# results are averaged. The honest score is then exactly what the best-test setting earns on classes
# that did not choose it. The gap cannot be negative; the question is its size.

# %% tags=["hide-input"]
rows = labelled(selection_bias(lab))
splits = select(rows, variant="one split").pivot_table(
    "value", ["source", "seed"], "metric", sort=False
)
splits["gap"] = splits["best_test"] - splits["honest"]
summary = splits.groupby("source", sort=False).agg(
    splits=("gap", "size"),
    honest=("honest", "mean"),
    best_test=("best_test", "mean"),
    mean_gap=("gap", "mean"),
    largest_gap=("gap", "max"),
)
Table(
    summary.round(1).rename(columns=lambda name: name.replace("_", " ")).rename_axis(None),
    "selection-bias",
    "Per-class accuracy (%) of AOAC on held-out training classes, and the gap in points.",
)

# %%
say(
    f"Recorded runs reduce the features to {FULL.n_features} random projections, and live runs to "
    f"{(FULL if full else LIVE).n_features}. Both fit on only half the classes. So read the gaps, "
    "and do not compare these accuracies with those of other pages."
)

# %% tags=["remove-input"]
table_1 = published("AOAC Table I").pivot(index="dataset", columns="method", values="value")
leads = listed(map(number, table_1["aoac"] - table_1["sae"]))
say(
    f"For scale, AOAC's published leads over an earlier method, SAE, are {leads} points. Its paper "
    "mentions no validation set, so we cannot tell how much of that, if any, is selection."
)

# %% [markdown]
# ## The size of the search
#
# With a single setting there is nothing to choose and no gap. We draw smaller searches at random
# from the full one to see how the gap depends on their size.

# %% tags=["hide-input"]
curves = select(rows, metric="gap")
sets = curves["source"].str.removesuffix(" (ours, recorded)").map(literal)
figure, axes = plt.subplots(figsize=(7, 4.2))
sns.lineplot(curves, x="x", y="value", hue=sets, style=sets, ax=axes, **styled(sets))
one_legend(figure, 2, size=9)
axes.set(xscale="log", xlabel="Settings tried", ylabel="Mean gap (points)")
show(
    figure,
    "The mean gap against the size of the search. Recorded, unless marked as live.",
    alt="One curve for each feature set: the mean gap against the number of settings tried.",
)

# %% tags=["remove-input"]
growth = quotable(curves).groupby("x")["value"].mean()
say(
    f"On average, the gap is {number(growth.iloc[1])} points with "
    f"{count(int(growth.index[1]), 'setting')} and {number(growth.iloc[-1])} with "
    f"{growth.index[-1]:.0f} ({basis(quotable(curves))}). AOAC is deterministic. A network adds "
    "seeds and epochs to choose among, which we do not measure."
)

# %%
say(sources(lab, "selection_bias"))

# %% tags=["answer"]
quoted = quotable(rows)
gaps = splits.reset_index().query("source in @quoted.source")
say(
    f"By {span(gaps.groupby('source')['gap'].mean())} points on average, and by up to "
    f"{number(gaps['gap'].max())} with one choice of classes ({basis(quoted)}). `zsl.tune` and "
    "`zsl evaluate` therefore choose on held-out seen classes. While you develop a method, pass "
    "`--validation`, so that you do not make the same mistake by hand."
)

sets = gaps["source"].str.rpartition(" (")[0].map(literal).str.replace(", ", ",\n")
figure, axes = plt.subplots(figsize=(6, 1 + 0.55 * sets.nunique()))
sns.stripplot(x=gaps["gap"], y=sets, color=BLUE, alpha=0.4, jitter=False, ax=axes)
mean = {"color": GREEN, "marker": "|", "markersize": 22, "linestyle": "none", "errorbar": None}
sns.pointplot(x=gaps["gap"], y=sets, **mean, ax=axes)
axes.set(xlabel="Overstatement (points)", ylabel=None)
show(
    figure,
    "How much too high the score is, for each choice of classes (dots) and on average (bar).",
    alt="One row of dots for each feature set, showing the gap in each split and its mean.",
)
