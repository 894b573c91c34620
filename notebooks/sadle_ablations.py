# %% [markdown]
# # SADLE's ablations
#
# Which parts of SADLE raise its accuracy?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
full = False  # True: tuning and full layers, and Figures 2 and 3 live too

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from book.experiments import claims
from book.experiments.lab import Lab
from book.experiments.results import per_class, provenance, published, select
from book.experiments.studies import sadle_tables as study
from book.support.examples import class_name
from book.support.figures import literal, one_legend, panels
from book.support.findings import answer, conclusions, extremes
from book.support.marks import MARKS, marks
from book.support.names import data_name
from book.support.prose import share
from book.support.reporting import benchmarks, chance, check_above_chance, quotable, sources
from book.support.tables import Table, labelled, preprocessed, side_by_side
from book.support.theme import PALETTE, WIDTH, plain, say, show, use_style

use_style()

# %% tags=["answer"]
classifier, alignment = claims.TERMS
say(
    "We train SADLE with and without each of its losses. Does the classifier help on average? "
    f"{answer(classifier)} Its gain ranges from {extremes(classifier)}. Does it help to "
    f"align each class's mean with its description? {answer(alignment)} Does it help to rebuild "
    f"another image of the class instead of the image itself? {answer(claims.CLASS_ENCODER[0])}"
)

# %% [markdown]
# ## SADLE Table 4
#
# [Eq. (8)](sadle_training.py) of {cite:t}`gune2018sadle` adds four losses, which act on an image's
# *code* and on each class's *prototype*, or description, in one latent space.
#
# | Loss, the paper's name and weight | What it asks |
# |---|---|
# | reconstruction (CE), $\alpha_1$ | a code rebuilds its image's classmates |
# | embedding (LE), $\alpha_2$ | a code is near its prototype |
# | alignment (SA), $\alpha_3$ | so is each class's mean code |
# | classifier (CLFR), $\alpha_4$ | a code tells its class |
#
# The first four rows below are the paper's. It never removes reconstruction or the embedding, so we
# add those rows. We also add the plain *autoencoder*, which rebuilds the image itself.
#
# All our runs have our preprocessing. The full model is tuned once for each feature set, and every
# row keeps its settings. A row without the classifier also chooses its own length of training and
# weight of reconstruction, for
# [a reason given below](#without-the-classifier-training-can-collapse). Live runs use narrow
# networks and are not tuned, unless `full` is set.

# %% tags=["hide-input"]
WORDS = {
    study.FULL: "full model",
    study.NEITHER: "no classifier, no alignment",
    study.NO_CLASSIFIER: "no classifier",
    study.NO_ALIGNMENT: "no alignment",
    study.NO_RECONSTRUCTION: "no reconstruction",
    study.NO_EMBEDDING: "no embedding",
    study.AUTOENCODER: "autoencoder",
}
lab = Lab(dataset, root, features, split, seed, classes, full)
splits = "Standard split."
if lab.data().split != "standard":
    splits += f" The live column has the {lab.data().split} split."


def runs(experiment, live=True):
    """Return a study's recorded benchmark runs. Add a live one if asked, or if there are none."""
    rows = benchmarks(experiment.recorded())
    if live or rows.empty:
        rows = pd.concat([rows, experiment.live(lab)], ignore_index=True)
    return rows


def by_model(rows, **options):
    return side_by_side(rows.assign(model=rows["variant"].map(WORDS)), "model", **options)


losses = runs(study.sadle_losses)
accuracy = select(losses, metric="zsl")
check_above_chance(lab, select(accuracy, variant=study.FULL))

# %%
quoted = published("SADLE Table 4")
Table(
    preprocessed(by_model(pd.concat([quoted, accuracy]))),
    "sadle-table-4",
    f"Mean accuracy over unseen classes (%), from one random start. {splits}",
)

# %% [markdown]
# ### What each loss adds
#
# As the paper does, we add the classifier to a model that has neither it nor alignment, and then
# add alignment. One split cannot resolve small gains, so these come from
# [repeated class splits](verdicts.py#the-rule). Reconstruction and the embedding loss have no
# verdict, because we removed them only on the split above.

# %%
say(conclusions(claims.TERMS))

# %% [markdown]
# ## Without the classifier, training can collapse
#
# If every code and every embedded prototype is zero, the embedding and alignment losses are zero
# too. [The classifier resists that](sadle_training.py#what-prevents-a-trivial-solution). Without it
# only reconstruction does, and if its weight $\alpha_1$ is too small, the prototypes draw together
# and accuracy falls. It can fall even below chance, and we do not know why. So
# these rows of Table 4 choose their own $\alpha_1$.
#
# Here the classifier is removed, and $\alpha_1$ takes each value that an ablation may choose. The
# *spread* is the root mean square distance of the embedded prototypes from their mean.

# %%
collapse = labelled(runs(study.sadle_collapse))
sets = collapse["source"].str.removesuffix(" (ours, recorded)")
figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.9))
for name, (colour, marker) in marks(sets).items():
    part = collapse[sets == name]
    for axes, metric in ((left, "zsl"), (right, "spread")):
        line = select(part, metric=metric)
        axes.plot(line["x"], line["value"], marker=marker, color=colour, label=literal(name))
    left.axhline(chance(select(part, metric="zsl")).iloc[0], color=colour, ls=":", lw=1)
left.set(xscale="log", xlabel="Weight of reconstruction, $\\alpha_1$", ylabel="Accuracy (%)")
right.set(xscale="log", xlabel=left.get_xlabel(), ylabel="Spread of the prototypes")
right.set_ylim(bottom=0)
figure.legend(handles=right.lines, loc="outside upper center", ncols=2, frameon=False, fontsize=9)
show(
    figure,
    "SADLE without its classifier, on held-out seen classes; recorded unless marked. Dotted lines "
    f"are chance, and the full model's default weight is {study.ALPHA1[0]:g}.",
    alt="Validation accuracy and the spread of the prototypes against the weight of "
    "reconstruction, with a line for each feature set.",
)

# %% tags=["remove-input"]
tuned = benchmarks(accuracy)
fallen = share((tuned["value"] < 2 * chance(tuned)).sum(), len(tuned), "recorded run")
say(
    f"With that choice, {fallen} in Table 4 ended below twice chance. A live run may still "
    "collapse, since it is not tuned."
)

# %% folded="the settings that the recorded runs chose"
chosen = select(provenance("sadle_losses"), seed=0)
shared = {"beta": "penalty", "metric": "score", "max_steps": "steps", "preprocess": "preprocessing"}
columns = {}
for run in chosen.itertuples():
    column = columns.setdefault(data_name(run.dataset, run.features), {})
    if run.variant == study.FULL:
        column |= {f"full model: {name}": str(run.settings[key]) for key, name in shared.items()}
    column[f"{WORDS[run.variant]}: weight"] = f"{run.settings['alpha1']:g}"
Table(
    pd.DataFrame(columns).rename_axis("setting"),
    "sadle-settings",
    "The full model's settings, and each model's weight of reconstruction. Standard split.",
)

# %% [markdown]
# ## Does rebuilding classmates lower within-class variance?
#
# That is the paper's reason for [its class-encoder](sadle_model.py). Shrinking every code would
# lower any variance, so we divide each unseen class's variance in the latent space by the variance
# of all unseen images there.

# %%
within = select(losses, metric="within", variant=[study.FULL, study.AUTOENCODER])
Table(by_model(within), "sadle-variance", f"Within-class variance, in % of the total. {splits}")

# %%
say(conclusions(claims.VARIANCE))

# %% [markdown]
# ## SADLE Figure 2
#
# The paper draws the codes of unseen images for three models, and reads the classifier's benefit
# from them. It uses t-SNE, a map in two dimensions that keeps neighbours together. Distances in
# such a map mislead, so each panel also gives the *silhouette* of all unseen images in the latent
# space itself, by cosine distance. It runs from $-1$ to $1$, and is higher when classes are better
# separated.

# %% tags=["hide-input"]
maps = labelled(runs(study.latent_map, lab.full))
drawn = maps[(maps["kind"] == "live") | maps["dataset"].isin(["AWA1", "CUB"])]
for source, part in drawn.groupby("source", sort=False):
    figure, grid = plt.subplots(1, 3, figsize=(WIDTH, 3.7))
    for axes, model in zip(grid, study.PANELS, strict=True):
        points = part[part["variant"].str.startswith(f"{model}: ")].groupby("variant")
        for (name, pair), colour, marker in zip(points, PALETTE, "os^vDP*X<>", strict=False):
            across, up = per_class(pair.sort_values("metric"))
            name = literal(class_name(name.partition(": ")[2].replace("+", " ")))
            axes.scatter(across, up, 14, [colour], marker=marker, linewidths=0, label=name)
        silhouette = select(part, variant=model, metric="silhouette")["value"].item()
        axes.set_title(f"{WORDS[model]}\nsilhouette {silhouette:.3f}", fontsize=9)
        axes.set(xticks=[], yticks=[])
    one_legend(figure, 3, size=9)
    figure.supxlabel("t-SNE 1", fontsize=10)
    figure.supylabel("t-SNE 2", fontsize=10)
    show(
        figure,
        f"A sample of unseen classes, {plain(source)}.",
        alt="Three t-SNE scatter plots of latent codes, coloured by class.",
    )

# %% folded="the silhouettes as a table"
separation = select(maps, metric="silhouette")
Table(by_model(separation, digits=3), "sadle-silhouette", "The silhouette of all unseen images.")

# %% tags=["remove-input"]
wide = quotable(separation).pivot_table("value", "source", "variant").round(3)
better = (wide[study.FULL] > wide[study.NO_CLASSIFIER]).sum()
say(f"The classifier raises the silhouette on {share(better, len(wide), 'feature set')}.")

# %% [markdown]
# ## SADLE Figure 3
#
# The paper finds accuracy "relatively unaffected" by the size of the latent layer, and gives no
# numbers that we could quote. Every size here reuses the settings and the length of training that
# were tuned at the paper's size of 1000.

# %% tags=["hide-input"]
sizes = runs(study.latent_size, lab.full)
figure, parts = panels(select(sizes, metric="zsl"), "Latent size", "Accuracy (%)", height=1.9)
colour, marker = MARKS["SADLE"]
for axes, part in parts:
    sns.lineplot(part, x="x", y="value", errorbar=None, color=colour, marker=marker, ax=axes)
    middle, ticks = part["value"].mean(), part["x"].unique()
    reach = max(6, 1.2 * (part["value"] - middle).abs().max())
    axes.set(xscale="log", ylim=(middle - reach, middle + reach))
    axes.set_xticks(ticks, [f"{tick:.0f}" for tick in ticks])
    axes.minorticks_off()
one_legend(figure)
show(
    figure,
    "Accuracy against latent size, on the standard split.",
    alt="Lines of accuracy against latent size, a panel for each feature set.",
)

# %%
say(
    "We take *unaffected* to mean that no size changes accuracy by a point or more, over repeated "
    "class splits."
    f"\n\n{conclusions(claims.LATENT)}"
)

# %%
say(sources(lab, "sadle_losses", "sadle_collapse", "latent_map", "latent_size"))
