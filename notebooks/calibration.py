# %% [markdown]
# # The bias toward seen classes
#
# When all classes are candidates, how much of a result is the method, and how much is its bias
# toward the classes that it was trained on?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"  # the only one with test images of seen classes
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
method = "aoac"  # the one that runs live

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import display
from scipy.stats import kendalltau

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.comparison import TABLE_3, TRANSDUCTIVE, comparison
from book.support.figures import literal, one_legend, panels
from book.support.findings import conclusions, runs_behind
from book.support.marks import styled
from book.support.prose import number, share
from book.support.ranking import in_order, ranking, winners
from book.support.reporting import basis, quotable, sources
from book.support.tables import Table, labelled, method_label, side_by_side
from book.support.theme import GREY, label, plain, say, show, use_style
from zsl.core.metrics import harmonic_mean

use_style()

# %% [markdown]
# ## One number against the bias
#
# A model scores the classes it was trained on too highly. Among all classes, its accuracy S on seen
# classes is then high, its accuracy U on unseen ones is low, and their harmonic mean
# $H = 2SU/(S+U)$ is low too. So subtract an *offset* $\gamma$ from the score $f(x, c)$ of image $x$
# for every seen class $c$. {cite:t}`chao2016gzsl` call this *calibrated stacking*:
#
# $$
# \hat y = \arg\max_c \; f(x, c) - \gamma \, [c \text{ is seen}].
# $$
#
# The offset leaves the order among unseen classes alone, so accuracy among them does not change.
# Calibrating [probabilities](confidence.py) is another matter.
#
# ## Choosing the offset without test data
#
# Tuning already holds out some seen classes, to stand in for unseen ones. It also holds out some
# *images* of the classes that remain, to stand in for seen test images. Those give S and U at every
# offset. We take the middle of the offsets whose H is within 2% of the best, which is steadier than
# the peak, and keep it for the refitted model.

# %%
lab = Lab(dataset, root, features, split, seed, classes, full=True)
if not len(lab.data().test_seen):
    raise ValueError("this split has no test images of seen classes: use split=proposed")
result = lab.tuned(method)
curve = result.curve.copy()
curve["harmonic"] = harmonic_mean(curve["seen"], curve["unseen"])
assert curve["seen"].is_monotonic_decreasing and curve["unseen"].is_monotonic_increasing
assert np.isclose(curve["unseen"].iloc[-1], result.zsl, atol=0.5)

# %% tags=["hide-input"]
lines = curve.iloc[1:-1].set_index("offset").set_axis(["S", "U", "H"], axis=1)
figure, axes = plt.subplots(figsize=(6, 3.2))
sns.lineplot(lines, ax=axes)
axes.axvline(result.params["seen_offset"], color=GREY, label="chosen offset")
axes.set(xlabel="offset $\\gamma$", ylabel="test accuracy (%)")
axes.legend()
show(
    figure,
    f"Live: {plain(method_label(method))} on {label(lab.data())}. The offset was chosen before "
    "these test curves were drawn.",
    alt="As the offset grows, seen accuracy falls, unseen accuracy rises and H peaks between.",
)

# %%
say(
    f"H is {result.uncalibrated[2]:.1f} with no offset and {result.harmonic:.1f} with the chosen "
    f"one. Picking the offset on the test images would report {curve['harmonic'].max():.1f}, "
    "which no user could count on."
)

# %% [markdown]
# ## The seen-unseen curve
#
# Sweeping the offset traces S against U. An H without an offset depends on where a method's bias
# happens to put it on its own curve.

# %% tags=["hide-input"]
rows = comparison(lab.using(methods=(method,)), split="proposed")
rows = rows[~rows["method"].isin(TRANSDUCTIVE) | (rows["kind"] == "live")]
quoted = quotable(rows)

few = list(dict.fromkeys(["kernelmeans", "sadle", method, "eszsl"]))
drawn = select(quoted, method=few, seed=quoted["seed"].min())
order = list(labelled(in_order(drawn, few))["method"].unique())
figure, parts = panels(drawn, "U (%)", "S (%)")
for axes, part in parts:
    colours = {"hue": "method", "hue_order": order, "palette": styled(order)["palette"], "ax": axes}
    points = select(part, metric="curve")
    sns.lineplot(points, x="x", y="value", style="method", style_order=order, **colours)
    ends = part.pivot_table("value", "method", "metric").reset_index()
    sns.scatterplot(ends, x="plain_unseen", y="plain_seen", marker="X", legend=False, **colours)
    sns.scatterplot(ends, x="unseen", y="seen", legend=False, **colours)
one_legend(figure)
show(
    figure,
    "Seen-unseen curves at one seed. A cross marks no offset, and a dot the chosen one.",
    alt="Curves of seen against unseen accuracy for some methods, a panel for each feature set.",
)

# %% [markdown]
# The area under the curve measures a method without choosing any offset.

# %% folded="the area for each method"
Table(
    side_by_side(
        in_order(select(rows, kind=quoted["kind"].iloc[0], metric="area"), ranking(quoted, "area"))
    ),
    "calibration",
    "The area, in per cent of the unit square, with its deviation over seeds. The best is in bold.",
    best="max",
)

# %% [markdown]
# ## Does SADLE's lead survive?
#
# [SADLE's Table 3](sadle_tables.py) ranks methods by H with no offset. We rank our runs of the same
# methods both ways. Kendall's $\tau$ is 1 if the order stays, 0 if the two orders are unrelated
# and $-1$ if it is reversed. The *spread* is the gap between the best and the worst H.
#
# On this page, each method has the preprocessing that suits its accuracy among unseen classes. With
# no offset that often lowers H, so the leaders here can differ from those in Table 3.

# %% tags=["hide-input"]
means = labelled(quoted).pivot_table("value", ["source", "method"], "metric", sort=False)
means = means.rename(columns={"plain_harmonic": "before", "harmonic": "after"}).reset_index()


def survival(part):
    before, after = (part.set_index("method")[when] for when in ("before", "after"))
    return {
        "best without offset": before.idxmax(),
        "best with offset": after.idxmax(),
        "tau": number(kendalltau(before, after).statistic, ".2f"),
        "spread without": round(np.ptp(before), 1),
        "spread with": round(np.ptp(after), 1),
    }


means["data"] = means["source"].str.rpartition(" (")[0]
compared = select(means, method=list(map(method_label, (*TABLE_3, "sadle"))))
groups = compared.groupby("data", sort=False)
ranks = {name: survival(part) for name, part in groups if len(part) > 1}
caption = f"The methods of Table 3, ranked by H. All runs are {quoted['kind'].iloc[0]}."
ranks = pd.DataFrame.from_dict(ranks, orient="index")
if len(ranks):
    display(Table(ranks, "calibration-ranks", caption))

# %% tags=["remove-input"]
[calibrated] = claims.CALIBRATED
with_offset = select(runs_behind(calibrated), split="proposed", method=(*TABLE_3, "sadle"))
say(f"With an offset, the best H is that of {winners(with_offset, 'harmonic')}.")
say(conclusions([calibrated]))

# %%
say(sources(lab, "comparison"))

# %% tags=["answer"]
gain = (means["after"] - means["before"]).mean()
reordered = ""
if len(ranks):
    changed = (ranks["best without offset"] != ranks["best with offset"]).sum()
    reordered = (
        " Among the methods of SADLE's Table 3, it changes the leader on "
        f"{share(changed, len(ranks), 'feature set')}."
    )
say(
    "The usual measure is H, the harmonic mean of the accuracies on seen and unseen classes. "
    "Subtracting one number, an *offset*, from the seen classes' scores "
    f"{'raises' if gain > 0 else 'lowers'} H by {abs(gain):.1f} points on average over the methods "
    f"({basis(quoted)})."
    f"{reordered} So compare methods with an offset. `zsl.tune` chooses one without test data."
)

# %% tags=["answer"]
figure, axes = plt.subplots(figsize=(5.5, 4.4))
axes.axline((0, 0), slope=1, color=GREY, linewidth=1)
sets = means["data"].map(literal)
sns.scatterplot(means, x="before", y="after", hue=sets, style=sets, ax=axes, **styled(sets))
one_legend(figure, 2, size=9)
axes.set(xlabel="H with no offset (%)", ylabel="H with the offset (%)")
show(
    figure,
    "Each point is a method on a feature set. Above the line, the offset helps.",
    alt="Scatter plot of H with an offset against H without one, beside the diagonal.",
)
