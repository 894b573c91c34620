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
from book.support.prose import listed, number, span
from book.support.reporting import basis, quotable, sources
from book.support.tables import labelled
from book.support.theme import BLUE, GREEN, GREY, ORANGE, label, say, show, use_style

use_style()

# %% [markdown]
# It is tempting to try many settings, or many epochs, and report the best test accuracy. Part of
# that accuracy is luck with these particular classes, of which a benchmark may have only ten, and
# the luck does not carry over to new ones.
#
# ## One split
#
# We measure the effect without touching the real test classes. We divide the training classes at
# random into a half and two quarters, A and B. [AOAC](aoac_model.py) is fitted on the half with
# every setting of its search. Taking A as the test set, we can report either of two scores:
#
# - the **best-test** score, from the setting that does best on A itself;
# - the **honest** score, from the setting that does best on B.
#
# The *gap* is the first minus the second.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes=classes, full=full)
on_a, on_b = score_twice(lab.data(), n_features, seed)

best_test, honest = on_a.argmax(), on_b.argmax()

figure, axes = plt.subplots()
sns.scatterplot(x=on_b, y=on_a, color=GREY, s=20, label="one setting", ax=axes)
for name, chosen, colour, marker in (
    ("best on A: best-test", best_test, ORANGE, "^"),
    ("best on B: honest", honest, BLUE, ">"),
):
    axes.scatter(on_b[chosen], on_a[chosen], s=110, color=colour, marker=marker, label=name)
axes.set(xlabel="Accuracy on quarter B (%)", ylabel="Accuracy on quarter A (%)")
axes.legend()
show(
    figure,
    f"The {len(on_a)} settings of one split. The best-test score is {on_a[best_test]:.1f}%, and "
    f"the honest one {on_a[honest]:.1f}%. Live: {label(lab.data())}.",
    alt="A scatter plot of each setting's accuracy on the two quarters, with both choices marked.",
)

# %% [markdown]
# ## Many splits
#
# The figure at the top repeats this for many splits. In each, A and B also swap roles, and the two
# gaps are averaged. A gap cannot be negative, so what matters is its size.

# %% tags=["remove-input"]
rows = labelled(selection_bias(lab))
splits = select(rows, variant="one split").pivot_table(
    "value", ["source", "seed"], "metric", sort=False
)
splits["gap"] = splits["best_test"] - splits["honest"]
table_1 = published("AOAC Table I").pivot(index="dataset", columns="method", values="value")
leads = listed(map(number, table_1["aoac"] - table_1["sae"]))
say(
    f"To make so many fits affordable, the features are reduced to {FULL.n_features} random "
    f"projections, or {LIVE.n_features} in a small live run.\n\n"
    f"For comparison, AOAC's published leads over SAE are {leads} points. Its paper mentions no "
    "validation set, so we cannot tell how much of that, if any, comes from selection."
)


# %% [markdown]
# ## The size of the search
#
# With a single setting there is nothing to choose, and no gap. We draw smaller searches at random
# from the full one. A network would add seeds and epochs to choose among, which we do not measure.

# %% tags=["hide-input"]
curves = select(rows, metric="gap")
sets = curves["source"].str.removesuffix(" (ours, recorded)").map(literal)
figure, axes = plt.subplots(figsize=(7, 4.2))
sns.lineplot(curves, x="x", y="value", hue=sets, style=sets, ax=axes, **styled(sets))
one_legend(figure, 2, size=9)
axes.set(xscale="log", xlabel="Settings tried", ylabel="Mean gap (points)")
axes.xaxis.set_major_formatter("{x:g}")
show(
    figure,
    "The mean gap against the size of the search. Recorded, unless marked as live.",
    alt="One curve for each feature set: the mean gap against the number of settings tried.",
)

# %%
say(sources(lab, "selection_bias"))

# %% tags=["answer"]
quoted = quotable(rows)
gaps = splits.reset_index().query("source in @quoted.source")
say(
    f"It is {span(gaps.groupby('source')['gap'].mean())} points too high on average, depending on "
    f"the data, and {number(gaps['gap'].max())} in the worst case ({basis(quoted)}). So the "
    "package always tunes on held-out seen classes. While you develop a method, pass "
    "`--validation` to `zsl evaluate`, so that you do not make the same mistake by hand."
)

# %% tags=["answer"]
sets = gaps["source"].str.rpartition(" (")[0].map(literal).str.replace(", ", ",\n")
figure, axes = plt.subplots(figsize=(6, 1 + 0.55 * sets.nunique()))
sns.stripplot(x=gaps["gap"], y=sets, color=BLUE, alpha=0.4, jitter=False, ax=axes)
mean = {"color": GREEN, "marker": "|", "markersize": 22, "linestyle": "none", "errorbar": None}
sns.pointplot(x=gaps["gap"], y=sets, **mean, ax=axes)
axes.set(xlabel="Gap (points)", ylabel=None)
show(
    figure,
    "How much too high the score is, for each choice of classes (dots) and on average (bar).",
    alt="One row of dots for each feature set, showing the gap in each split and its mean.",
)
