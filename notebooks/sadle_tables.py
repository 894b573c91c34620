# %% [markdown]
# # SADLE's comparisons
#
# Is SADLE, on average, more accurate on unseen classes than every rival in its paper?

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
from IPython.display import display

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import published, recorded, select
from book.experiments.studies.comparison import TABLE_2, TABLE_3, as_printed, comparison
from book.experiments.studies.repeated import FOR_H, FOR_ZSL
from book.experiments.studies.sadle_tables import AUTOENCODER
from book.support.figures import one_legend, panels
from book.support.findings import answer, conclusions
from book.support.names import DATASETS
from book.support.preprocessing_gain import gains
from book.support.prose import share
from book.support.ranking import WEIGHTED, ranked, winners
from book.support.reporting import benchmarks, check_above_chance, headed, sources
from book.support.tables import Table, preprocessed, side_by_side
from book.support.theme import GREY, say, show, use_style

use_style()


def runs(study, **wanted):
    """Return recorded benchmark runs, with the methods in the order asked for."""
    rows = select(benchmarks(recorded(study)), **wanted)
    order = {method: place for place, method in enumerate(wanted.get("method", ()))}
    return rows.sort_values("method", key=lambda names: names.map(order), kind="stable")


# %% tags=["answer"]
most_accurate, with_words, _ = claims.ZERO_SHOT
best_h, best_u, _ = claims.GENERALISED
repeated = benchmarks(recorded("sadle_rivals"))
say(
    f"{answer(most_accurate)} When every method has its best preprocessing, the most accurate is "
    f"{winners(select(repeated, variant=FOR_ZSL), 'zsl')}. Does SADLE lead without the flowers, "
    f"which have no attributes? {answer(claims.NO_FLOWERS)}\n\n"
    "When seen classes are candidates too, methods are ranked by H, the harmonic mean of the "
    f"accuracies on seen and unseen classes. Does SADLE have the best H? {answer(best_h)} Does it "
    "keep that lead once each method is [corrected for favouring seen classes](calibration.py)? "
    f"{answer(claims.CALIBRATED[0])}"
)

# %% [markdown]
# ## Is the lead real?
#
# {cite:t}`gune2018sadle` quote [their comparators](comparators.py) from other papers, each with its
# own features and tuning. We give every method the same features and the same
# [repeated class splits](verdicts.py#the-rule). Within each split, held-out seen classes choose its
# settings and its preprocessing. The recipe that suits accuracy on unseen classes often does not
# suit H, so it is chosen for each measure separately. As in the paper, no method gets
# [an offset against its bias toward seen classes](calibration.py). The flowers have no attributes,
# so [vectors made from captions](leaderboard.py#sentences-as-descriptions) describe them. We
# added the comparison without the flowers after seeing their results.

# %% tags=["hide-input"]
for variant, metric, measure in (
    (FOR_ZSL, "zsl", "Accuracy among unseen classes"),
    (FOR_H, "plain_harmonic", "H"),
):
    caption = f"{measure} (%), recorded over repeated class splits. {WEIGHTED}"
    table = ranked(select(repeated, variant=variant), metric)
    display(Table(table, f"sadle-repeated-{metric}", caption, best="max"))

# %%
say(conclusions([most_accurate, claims.NO_FLOWERS, with_words, best_h, best_u]))

# %% [markdown]
# The rest of this page remakes the paper's tables on the paper's own splits, in two ways:
#
# - **On stored features**, a method gets the features and descriptions as the files hold them.
#   [SADLE's loss weights](sadle_training.py) were chosen for preprocessed features, so here we also
#   try a weaker alignment loss and twice as much training.
# - **With our preprocessing**, the search centres and rescales both, by whichever recipe is the
#   most accurate among held-out classes. A $\pm$ is the deviation over three random starts.

# %% [markdown]
# The tables below give the mean accuracy over classes, in per cent. Our features are not the
# paper's, so compare the order of the methods across columns, and not their level.
#
# ## SADLE Table 1
#
# Our counts come from the files. Where we have a split file but no features, the labels are missing
# too, so only the total number of classes is known.

# %%
sizes = pd.concat([published("SADLE Table 1"), runs("dataset_sizes")])
table = side_by_side(sizes, "metric", digits=0)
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
# settings. The paper calls DEM "DZSL".
#
# ### With attributes
#
# The first table sets the paper's figures beside ours on stored features, and the second has our
# preprocessing. Our DSR and autoencoder are only in the second. DSR is *transductive*: it learns
# from the unlabelled test images, so it does not count as a rival.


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
    "Accuracy with attributes, standard split. Ours are on stored features. The best is in bold.",
    best="max",
)

# %%
rows = pd.concat([runs("comparison", **table_2), runs("sadle_autoencoder", semantics="attributes")])
Table(
    preprocessed(side_by_side(named(rows))),
    "sadle-table-2-preprocessed",
    "Accuracy with attributes and our preprocessing, standard split.",
    best="max",
)

# %% folded="what our preprocessing adds to each method"
added = select(gains("standard"), method=table_2["method"])
if len(added):
    figure, parts = panels(added, "Gain (points)", "", height=2.7, sharex=True)
    for axes, part in parts:
        sns.barplot(part, x="value", y="method", errorbar=None, color=GREY, ax=axes)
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
# column for the birds, SPLE uses kernelised prototypes, and ALE other vectors than the rest.

# %%
autoencoder = runs("sadle_autoencoder", semantics="words")
rows = pd.concat([select(quoted, semantics="words"), runs("word_vectors"), autoencoder])
Table(
    preprocessed(side_by_side(named(rows))),
    "sadle-table-2-words",
    "Accuracy with word vectors, standard split. Ours have our preprocessing.",
    best="max",
)

# %%
say(conclusions(claims.WORD_VECTORS))

# %% [markdown]
# ### Does the class-encoder help?
#
# Table 2 also compares the class-encoder with the autoencoder. We repeat that on many class splits.

# %%
say(conclusions(claims.CLASS_ENCODER))

# %% [markdown]
# ## SADLE Table 3
#
# Now every class is a candidate. S and U are the accuracies on seen and unseen classes, and H is
# their harmonic mean. As in the paper, no offset is taken from the seen classes' scores;
# [calibration](calibration.py) shows what one changes. Here no method may choose its
# preprocessing, so the order can differ from that on [the repeated splits](#is-the-lead-real).

# %%
table_3 = {
    "split": "proposed",
    "dataset": ("AWA1", "AWA2", "CUB", "CUB2010", "SUN"),
    "method": (*TABLE_3, "sadle"),
}
measures = {"plain_seen": "S", "plain_unseen": "U", "plain_harmonic": "H"}
stored = headed(pd.concat([published("SADLE Table 3"), runs("as_printed", **table_3)]), measures)
Table(
    side_by_side(select(stored, metric="H")),
    "sadle-table-3-h",
    "H on the proposed split. Ours are on stored features. The best is in bold.",
    best="max",
)

# %% folded="the whole of Table 3, with S and U"
Table(
    side_by_side(stored, inner="metric"),
    "sadle-table-3",
    "Accuracy among all classes, proposed split. Ours are on stored features.",
)

# %% folded="Table 3 with our preprocessing"
rescaled = headed(runs("comparison", **table_3), measures)
Table(
    preprocessed(side_by_side(rescaled, inner="metric")),
    "sadle-table-3-preprocessed",
    "Accuracy among all classes, proposed split, with the recipe that suits the unseen classes.",
)

# %% [markdown]
# ## SADLE Table 5
#
# Here attributes and word vectors are used together. They are *concatenated*, or *fused*: each
# passes through its own tanh layer and the results are added, as in DEM. In the published column
# for the birds, DEM uses sentence descriptions. Our version of the rival AMP uses the concatenated
# descriptions. Table 4 is with [the ablations](sadle_ablations.py).

# %%
rows = pd.concat([published("SADLE Table 5"), runs("joined_semantics")])
Table(
    preprocessed(side_by_side(named(rows))),
    "sadle-table-5",
    "Accuracy with attributes and word vectors, standard split. Ours have our preprocessing.",
    best="max",
)

# %%
say(f"On repeated splits, we set each against attributes alone.\n\n{conclusions(claims.JOINED)}")

# %% [markdown]
# ## A few methods, live
#
# The tables above are recorded. This section runs the same code now, for the chosen `methods`.
# Unless `full` is set, the runs are untuned and the networks narrow, so they rank nothing.

# %% folded="the live runs"
lab = Lab(dataset, root, features, split, seed, classes, full, tuple(methods.split(",")))
inputs = {"stored features": as_printed.live(lab), "our preprocessing": comparison.live(lab)}
check_above_chance(lab, inputs["our preprocessing"])
rows = pd.concat([part.assign(inputs=name) for name, part in inputs.items()])
Table(
    side_by_side(select(rows, metric="zsl"), inner="inputs"),
    "sadle-live",
    f"Accuracy among unseen classes, {lab.data().split} split.",
)

# %%
say(sources(lab, "sadle_rivals", "as_printed", "comparison", "word_vectors", "joined_semantics"))
