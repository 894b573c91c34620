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
full = False  # True: tuning and full layers, as when recorded

# %%
import pandas as pd
from IPython.display import display

from book.experiments.intervals import paired
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, published, select
from book.experiments.studies.comparison import TRANSDUCTIVE, comparison, sentences
from book.experiments.studies.default_method import refinement
from book.experiments.studies.repeated import FOR_ZSL, leaders, sadle_rivals
from book.support.prose import count, listed, number
from book.support.ranking import (
    MEAN,
    WEIGHTED,
    firsts,
    in_order,
    lead,
    leads_plot,
    ranked,
    ranking,
    winners,
)
from book.support.reporting import (
    basis,
    benchmarks,
    check_above_chance,
    headed,
    sources,
)
from book.support.tables import Table, method_label, side_by_side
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
entries = benchmarks(inductive) if benchmarks(inductive)["method"].nunique() > 1 else live
order = ranking(entries, "zsl")
leader, leader_name = order[0], plain(method_label(order[0]))
recorded = select(inductive, kind="recorded")
ZSL_AND_H = {"zsl": "ZSL", "harmonic": "H"}


def tabulate(rows, name, caption, best="max", **layout):
    if rows.empty:
        say("These runs are not recorded yet: run `make results`.")
    else:
        display(Table(side_by_side(rows, **layout), name, caption, best))


def plot_leads(rows, metric, measure):
    first = ranking(rows, metric)[0]
    show(
        leads_plot(rows, first, metric),
        f"The lead of {plain(method_label(first))} in {measure}, with 95% intervals, "
        f"{basis(rows)}. Where a line crosses 0, the lead is within the noise. The grey band is "
        "one point either way.",
        alt=f"Intervals of the leader's gain in {measure} over each method, on each benchmark.",
    )


# %% [markdown]
# ## The ranking
#
# *ZSL accuracy* is the mean accuracy of the unseen classes, when only they are candidates. *H* is
# the harmonic mean of the accuracies on seen and on unseen classes, when all are candidates. The
# time is that of one whole evaluation on one thread: the search, the refit and the test. The runs
# shared their machine, so a time may be wrong by a factor of two.
#
# Every method gets the same features and attributes, is tuned on held-out seen classes, and gets
# [an offset against its bias toward seen classes](calibration.py).
# [The default method](default_method.py), KernelMeans, has its own preprocessing and tunes on
# several folds of classes. The [others](comparators.py) use the split's own validation classes
# where it has some.

# %%
table = ranked(entries, "zsl")
for metric, heading in ("harmonic", "mean H"), ("seconds", "processor seconds"):
    if len(select(entries, metric=metric)):
        table[heading] = ranked(entries, metric)[MEAN]
Table(
    table.rename(columns={MEAN: "mean ZSL"}),
    "leaderboard",
    f"ZSL accuracy (%) on each benchmark's {entries['split'].iloc[0]} split, averaged over its "
    f"feature sets, {entries['kind'].iloc[0]}. A mean weighs each benchmark by its test classes.",
)

# %% [markdown]
# ### On repeated class splits
#
# One split is a rough test: the aerial scenes have five test classes. So the default, AOAC and the
# methods of [SADLE's Table 2](sadle_tables.py#is-the-lead-real) also ran on
# [repeated class splits](verdicts.py#the-rule), in which every class is tested. These runs use all
# training images, so they differ from [AOAC's own comparison](aoac_tables.py#are-the-gaps-real).
# The flowers are described by [sentences](#sentences-as-descriptions).

# %%
repeated = benchmarks(pd.concat([leaders.recorded(), sadle_rivals.recorded()]))
repeated = select(repeated, variant=FOR_ZSL)
Table(
    ranked(repeated, "zsl"),
    "leaderboard-repeated",
    f"ZSL accuracy (%), recorded over repeated class splits. {WEIGHTED}",
    best="max",
)

# %% tags=["hide-input"]
plot_leads(repeated, "zsl", "ZSL accuracy over repeated class splits")

# %% [markdown]
# ### On each feature set

# %% folded="ZSL accuracy on each feature set"
tabulate(
    in_order(select(recorded, metric="zsl"), order),
    "leaderboard-zsl",
    "ZSL accuracy (%) on the proposed split, ± over random starts. The best is in bold.",
)

# %% folded="H on each feature set"
if len(select(entries, metric="harmonic")):
    plot_leads(entries, "harmonic", "H")
    tabulate(
        in_order(select(recorded, metric="harmonic"), ranking(entries, "harmonic")),
        "leaderboard-h",
        "H (%) on the proposed split, ± over random starts. The best is in bold.",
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
# The flowers have no attributes. Each class is described by a vector of sentences, and Birds 2011
# has such vectors too. **They were made from captions of each class's own photographs**, the unseen
# classes' included. They can say what those very photographs show, so compare accuracies with
# sentences only with each other.

# %% folded="the birds' results with sentences"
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
    "ZSL accuracy (%) on the standard split, ± over random starts. The best is in bold.",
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
say(sources(lab, "comparison", "leaders", "sentences", "refinement"))

# %% tags=["answer"]
aerial = select(repeated, dataset="UCM", metric="zsl").groupby("method")["value"].mean()
n_ahead = (aerial > aerial[DEFAULT_METHOD]).sum()
surest = repeated if leader in set(repeated["method"]) else entries
default = ", the package's default" if leader == DEFAULT_METHOD else ""
say(
    f"**Use {leader_name}**{default}. Of {count(len(order), 'method')} that never see a test image "
    "in training, it has the best mean accuracy on unseen classes, and it comes first on "
    f"{firsts(entries, leader, 'zsl')}. Among the {count(surest['method'].nunique(), 'method')} "
    f"that ran on the {surest['split'].iloc[0]} splits, {lead(surest, leader, 'zsl')} on average. "
    f"The winners on those splits are {winners(surest, 'zsl')}.\n\n"
    "Only the aerial scenes are an untouched test of the default, and "
    f"{count(n_ahead, 'method')} beat it on their repeated splits. We "
    "[designed it](default_method.py#accuracy) on birds and animals, and changed it once after "
    "seeing its test scores on flowers. Most rivals got only a grid of settings."
)
