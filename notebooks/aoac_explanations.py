# %% [markdown]
# # Why AOAC should work
#
# Does AOAC work for the reasons that its authors give?

# %% [markdown]
# Every model here, recorded or live, is tuned on held-out seen classes, with standardised features.
# AOAC makes five updates of its encoder $Q$, because one update would be the semantic autoencoder
# (SAE). A *prototype* is a class's vector of attributes. Recorded numbers are means over
# [repeated class splits](verdicts.py#the-rule), and a ± is their standard deviation.

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
full = False  # True: every level of noise, as when recorded

# %%
import seaborn as sns

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.aoac_explanations import (
    corrupted_prototypes,
    hubness,
    semantic_shift,
)
from book.support.figures import one_legend, panels
from book.support.findings import answer, conclusions
from book.support.marks import styled
from book.support.reporting import benchmarks, check_above_chance, headed, sources
from book.support.tables import Table, side_by_side
from book.support.theme import say, show, use_style

use_style()

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)
shift, noisy, hubs = (study(lab) for study in (semantic_shift, corrupted_prototypes, hubness))
check_above_chance(lab, shift)

# %% tags=["answer"]
say(
    "A map that is learnt on seen classes fits unseen ones worse, which is called *semantic "
    f"shift*. Does AOAC suffer less from it than plain regression? {answer(claims.SHIFT[0])} "
    "AOAC also learns *virtual attributes* for each image. Do they make up for wrong descriptions? "
    f"{answer(claims.VIRTUAL[0])}"
)

# %% [markdown]
# ## Does AOAC reduce semantic shift?
#
# We expect a map that was fitted to seen classes to miss the unseen prototypes by more. For each
# class $c$, with mean features $\mu_c$ and prototype $p_c$, we measure the angle between $Q\mu_c$
# and $p_c$. An angle ignores the scale of $Q$, as cosine matching does. The *shift* is the mean
# angle of unseen classes minus that of seen ones. Ridge regression from features to attributes is
# the plain map that AOAC sets out to improve. SAE here is AOAC's own first update, so the two
# differ by the virtual attributes alone.

# %% folded="the angles on each feature set"
angles = headed(shift, {"seen_angle": "seen", "unseen_angle": "unseen", "shift": "shift"})
table = side_by_side(angles.rename(columns={"metric": "angle"}), ["angle", "method"])
Table(table, "semantic-shift", "Degrees between projected class means and their prototypes.")

# %%
say(conclusions(claims.SHIFT))

# %% tags=["remove-input"]
means = benchmarks(angles).pivot_table("value", "method", "metric")
aoac, ridge = means.loc["aoac"], means.loc["ridge"]
assert aoac["unseen"] > ridge["unseen"], "the sentence below is no longer true"
say(
    "A smaller shift is no advantage here. AOAC fits the seen classes worse: on average "
    f"they lie {aoac['seen']:.0f} degrees from their prototypes, against "
    f"{ridge['seen']:.0f} for ridge regression. Its unseen classes lie further away too, at "
    f"{aoac['unseen']:.0f} degrees against {ridge['unseen']:.0f}."
)

# %% [markdown]
# ## Do virtual attributes help when prototypes are wrong?
#
# AOAC learns virtual attributes $Y$ because the given ones are inaccurate. If that works, its
# advantage should grow as they get worse. We add Gaussian noise to the prototypes of all seen
# classes, in units of each attribute's standard deviation, and leave the unseen ones clean.
# SAE keeps $Y$ fixed at the noisy prototypes, and AOAC learns it. Each is tuned on the noisy data.

# %% tags=["hide-input"]
accuracy = select(noisy, metric="zsl").replace({"variant": {"fixed": "SAE", "virtual": "AOAC"}})
figure, parts = panels(accuracy, "noise (standard deviations)", "accuracy (%)", height=1.9)
for axes, part in parts:
    kinds = {"hue": "variant", "style": "variant", **styled(["SAE", "AOAC"])}
    sns.lineplot(part, x="x", y="value", errorbar="sd", ax=axes, **kinds)
one_legend(figure)
show(
    figure,
    "Accuracy among unseen classes as the training prototypes are corrupted. Bands are one "
    "standard deviation over class splits.",
    alt="Lines of accuracy against noise, for SAE and AOAC, by feature set.",
)

# %%
say(
    "The verdict is on AOAC's lead at the highest noise. The second row is its lead with no "
    f"noise.\n\n{conclusions([*claims.VIRTUAL, *claims.ITERATING])}"
)

# %% [markdown]
# ## Does matching in feature space reduce hubness?
#
# A *hub* is a class that attracts too many images. {cite:t}`gune2018sadle` blame hubs on mapping
# images into attribute space. AOAC's Eq. (15) matches in feature space instead.
#
# We count how often each unseen class is the answer, and scale the counts so that they would all be
# 100 if no class attracted more than another. The *imbalance* is the mean distance of those counts
# from 100, and their *skewness* is the usual measure of hubs. Ridge regression is fitted to map
# into the space where we match, and uses the Euclidean distance. SAE matches by cosine.

# %% folded="the imbalance, skewness and accuracy of each model"
measures = headed(hubs, {"imbalance": "imbalance", "skewness": "skewness", "zsl": "accuracy"})
measures = measures.rename(columns={"variant": "matched in"})
measures = measures.groupby("metric", sort=False).apply(lambda part: part.sort_values("method"))
table = side_by_side(measures.reset_index("metric"), ["metric", "method", "matched in"])
Table(
    table.rename_axis(index={"metric": "measure"}),
    "hubness",
    "Lower imbalance and skewness mean weaker hubs.",
)

# %%
say(conclusions(claims.HUBS))

# %% [markdown]
# Any mistake unbalances the counts a little, so a more accurate model tends to show weaker hubs.
# The folded table gives the accuracies too.

# %%
say(sources(lab, "semantic_shift", "corrupted_prototypes", "hubness"))
