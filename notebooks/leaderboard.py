# %% [markdown]
# # Leaderboard
#
# Which method should you use?

# %% tags=["parameters"]
dataset = "auto"  # the parameters act on the live runs, in "Try it on other data"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
methods = "kernelmeans aoac sae eszsl"  # two or more; a method of your own is "module:Class"
full = False  # True: tuning, full layers and three seeds, as when recorded

# %%
import pandas as pd
from IPython.display import display

from book.experiments.intervals import paired
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, published, select
from book.experiments.studies.comparison import TRANSDUCTIVE, comparison, sentences
from book.experiments.studies.default_method import refinement
from book.support.prose import count, listed, number
from book.support.ranking import in_order, lead, leads_plot, ranking
from book.support.reporting import (
    basis,
    benchmarks,
    check_above_chance,
    headed,
    sources,
)
from book.support.tables import BLANK, Table, method_label, side_by_side
from book.support.theme import plain, say, show, use_style
from zsl.methods import DEFAULT_METHOD

use_style()

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full, tuple(methods.split()))
if len(set(lab.methods)) < 2:
    raise ValueError(f"methods must name two or more methods; got {methods!r}")
rows = comparison(lab, split="proposed")
inductive = rows[~rows["method"].isin(TRANSDUCTIVE)]
live = select(rows, kind="live")
ranked = benchmarks(inductive) if benchmarks(inductive)["method"].nunique() > 1 else live
order = ranking(ranked, "zsl")
leader, leader_name = order[0], plain(method_label(order[0]))
recorded = select(inductive, kind="recorded")
ZSL_AND_H = {"zsl": "ZSL", "harmonic": "H"}


def tabulate(rows, name, caption, best="max", **layout):
    if rows.empty:
        say("These runs are not recorded yet: run `make results`.")
    else:
        display(Table(side_by_side(rows, **layout), name, caption, best))


def plot_leads(metric, measure):
    show(
        leads_plot(ranked, leader, metric),
        f"The lead of {leader_name} in {measure}, with 95% intervals, {basis(ranked)}. Where a "
        "line crosses 0, the lead is within the noise.",
        alt=f"Intervals of the leader's gain in {measure} over each method, on each feature set.",
    )


# %% [markdown]
# ## The ranking
#
# *ZSL accuracy* is the mean accuracy of the unseen classes, when only they are candidates. *H* is
# the harmonic mean of the accuracies on seen and on unseen classes, when all are candidates. The
# time is that of one whole evaluation on one thread: the search, the refit and the test. The runs
# shared their machine, so read it to a factor of two.
#
# Every method gets the same features and attributes, is tuned on held-out seen classes, and gets
# [an offset against its bias toward seen classes](calibration.py).
# [The default method](default_method.py), KernelMeans, has its own preprocessing and tunes on
# several folds of classes. The [others](comparators.py) use the split's own validation classes
# where it has some.

# %%
HEADINGS = {"zsl": "ZSL accuracy", "harmonic": "H", "seconds": "processor seconds"}
by_set = headed(ranked, HEADINGS).pivot_table("value", ["metric", "method"], ORIGIN, sort=False)
means = by_set.mean(axis=1, skipna=False).unstack("metric", sort=False).reindex(order)
means = means.rename_axis(columns=None)
Table(
    means.map(number, na_action="ignore").fillna(BLANK).rename(index=method_label),
    "leaderboard",
    f"Means over the feature sets, {ranked['kind'].iloc[0]}. Accuracies are in per cent, on the "
    f"{ranked['split'].iloc[0]} split.",
)

# %% tags=["hide-input"]
plot_leads("zsl", "ZSL accuracy")

# %% folded="ZSL accuracy on each feature set"
tabulate(
    in_order(select(recorded, metric="zsl"), order),
    "leaderboard-zsl",
    "ZSL accuracy (%) on the proposed split, with its deviation over seeds. The best is in bold.",
)

# %% folded="H on each feature set"
if len(select(ranked, metric="harmonic")):
    plot_leads("harmonic", "H")
    tabulate(
        in_order(select(recorded, metric="harmonic"), ranking(ranked, "harmonic")),
        "leaderboard-h",
        "H (%) on the proposed split, with its deviation over seeds. The best is in bold.",
    )

# %% folded="the times on each feature set"
tabulate(
    in_order(select(recorded, metric="seconds"), order),
    "leaderboard-seconds",
    "Seconds, with the methods in order of ZSL accuracy. The shortest is in bold.",
    best="min",
)

# %% [markdown]
# ## Transductive methods
#
# These also learn from the unlabelled test images, so **they are not ranked with the others**. SMS
# and DSR are our [reconstructions](comparators.py#sms-and-dsr-two-transductive-reconstructions).
# [Refinement](refinement.py) is a step that follows a fitted model.

# %% folded="the transductive methods"
refined = select(refinement.recorded(), method=DEFAULT_METHOD, variant="transductive")
refined = refined.assign(method=f"{method_label(DEFAULT_METHOD)}, refined (transductive)")
transductive = benchmarks(pd.concat([refined, select(rows, method=TRANSDUCTIVE)]))
tabulate(
    headed(transductive, ZSL_AND_H),
    "leaderboard-transductive",
    "Accuracy (%) on the proposed split, given the whole test batch.",
    best=None,
    index=["metric", "method"],
)

# %% [markdown]
# ## Sentences as descriptions
#
# Birds 2011 also describes each class by a vector of sentences. **These were made from captions of
# each class's own photographs**, the unseen classes' included. They can say what those very
# photographs show, so results with them are kept apart from results with attributes.

# %% folded="the results with sentences"
with_sentences = sentences.recorded()
same_runs = with_sentences[[*ORIGIN, "method"]].drop_duplicates()
with_attributes = same_runs.merge(recorded)
both = pd.concat(
    [with_attributes.assign(given="attributes"), with_sentences.assign(given="sentences")]
)
tabulate(
    headed(both, ZSL_AND_H),
    "leaderboard-sentences",
    "Accuracy (%) on the proposed split, by the kind of description.",
    index=["given", "method"],
    inner="metric",
    best=None,
)
changes = []
for (*_, method), runs in with_attributes.groupby([*ORIGIN, "method"], sort=False):
    gain = paired(runs[ORIGIN][:1].merge(select(with_sentences, method=method)), runs)
    ends = " to ".join(number(end, "+.1f") for end in (gain.low, gain.high))
    changes.append(f"{number(gain.mean, '+.1f')} for {plain(method_label(method))} ({ends})")
if changes:
    say(f"Sentences change ZSL accuracy by these points, with 95% intervals: {listed(changes)}.")

# %% [markdown]
# ## Generative methods
#
# Later work generates training examples for the unseen classes, and fits an ordinary classifier to
# them. We measure one of that family,
# [CADA-VAE](comparators.py#cada-vae-generating-codes-for-unseen-classes), on a far shorter schedule
# than its authors', which may understate it. The other figures are second-hand, as tabulated by
# {cite:t}`scfa_tables`. They use ResNet-101 features {cite:p}`narayan2020tfvaegan` and ours do not,
# so **compare only within a column**.

# %% folded="the generative methods"
quoted = published("Generative methods")
ours = select(recorded, method=["cadavae", leader], dataset=list(quoted["dataset"]))
tabulate(
    headed(pd.concat([quoted, ours]), ZSL_AND_H),
    "generative-methods",
    "Accuracy (%) on the proposed split.",
    best=None,
    index=["metric", "method"],
)

# %% [markdown]
# ## The standard split
#
# Its test classes overlap ImageNet, on which the ResNets were trained, and many were validation
# classes while our designs were developed. With [these cautions](verdicts.py#limits-of-the-rule),
# it plays no part in the recommendation.

# %% folded="the results on the standard split"
standard = select(comparison.recorded(), split="standard", metric="zsl")
standard = standard[~standard["method"].isin(TRANSDUCTIVE)]
tabulate(
    in_order(standard, order),
    "leaderboard-standard",
    "ZSL accuracy (%) on the standard split, with its deviation over seeds. The best is in bold.",
)

# %% [markdown]
# ## Try it on other data
#
# [Rerun this page](../book/rerunning.md) with your own `dataset` and `methods`. To put a method of
# your own into the tables above, [record it](../book/recording.md).

# %% folded="the live runs"
check_above_chance(lab, select(live, method=ranking(live, "zsl")[0]))
tabulate(
    headed(live, ZSL_AND_H),
    "leaderboard-live",
    f"Accuracy (%) on the {lab.data().split} split. "
    + ("Each method is tuned." if lab.full else "The methods are untuned, so H has no offset."),
    inner="metric",
)

# %%
say(sources(lab, "comparison", "sentences", "refinement"))

# %% tags=["answer"]
default = ", the package's default" if leader == DEFAULT_METHOD else ""
say(
    f"**Use {leader_name}**{default}. Of {count(len(order), 'method')} that never see a test image "
    "in training, it has the best mean accuracy on unseen classes. It "
    f"{lead(ranked, leader, 'zsl')}.\n\n"
    "One caution: we designed the default method on these data sets' training classes, from "
    "[a starting point](default_method.py) that had been scored on their test classes. Most "
    "rivals got only a grid of settings."
)
