# %% [markdown]
# # AOAC's figures
#
# Do five updates of AOAC give a more accurate model than one?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
full = False  # True: finer grids and more updates, as when recorded
photographs = None  # a folder with one subfolder of pictures for each class of `dataset`

# %%
import numpy as np
import seaborn as sns
from scipy.spatial.distance import pdist, squareform

import zsl
from book.experiments import claims
from book.experiments.data import BIRDS
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, select
from book.experiments.studies.aoac_tables import aoac_iterations, aoac_sensitivity
from book.support.figures import gallery, one_legend, panels
from book.support.findings import answer, conclusions, finding
from book.support.marks import UPDATES, styled
from book.support.photographs import bird_folder, folder_pictures, glyph_pictures
from book.support.prose import number, share
from book.support.reporting import check_above_chance, quotable, sources
from book.support.theme import say, show, use_style

use_style()

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)
iterations, sensitivity = aoac_iterations(lab), aoac_sensitivity(lab)
best_live = select(sensitivity, kind="live").nlargest(1, "value")
check_above_chance(lab, best_live.assign(metric="zsl"))

# %% [markdown]
# Figure 1 of {cite:t}`wang2017aoac` is the model, which [opens its derivation](aoac_model.py).
#
# ## Figure 2: classes far apart
#
# The paper shows animals: *coarse* classes, which differ in many attributes. We pick four classes
# whose descriptions are far apart. They are birds {cite:p}`welinder2010cub` in your own build after
# `make data`, and otherwise glyphs.

# %%
folder = photographs or (bird_folder(root) if lab.data().name == BIRDS else None)
data = lab.data() if folder else zsl.load_dataset("glyphs")


def pictures_of(names, count):
    if folder:
        return folder_pictures(folder, names, len(names), count)
    return glyph_pictures(data, data.prototypes.index.get_indexer(names), count)


def classes_shown(rows):
    chosen = described.iloc[rows]
    return gallery(pictures_of(chosen.index, 3 if folder else 5), chosen)


described = data.prototypes.loc[list(pictures_of(data.prototypes.index, 1))]
distances = squareform(pdist(described))
far = [np.random.default_rng(seed).integers(len(described))]
while len(far) < min(4, len(described)):
    far.append(distances[far].min(axis=0).argmax())
show(
    classes_shown(far),
    "Distant classes, each with the attributes that most set it apart from the others here.",
    alt="Rows of pictures of dissimilar classes, with each class's name and main attributes.",
)

# %% [markdown]
# ## Figure 3: classes close together
#
# The paper shows birds: *fine-grained* classes, which differ in few attributes. We show the most
# tightly packed group: one class and its three nearest neighbours.

# %%
centre = np.sort(distances)[:, :4].sum(axis=1).argmin()
show(
    classes_shown(distances[centre].argsort(kind="stable")[:4]),
    "Close classes. A zero-shot model must tell them apart by such attributes alone.",
    alt="Rows of pictures of similar classes, with each class's name and main attributes.",
)

# %% [markdown]
# To show your own copy of a data set, name its folder of pictures:
#
# ```sh
# make notebook NAME=aoac_figures ARGS="dataset=CUB photographs=CUB_200_2011/images"
# ```
#
# ## Convergence
#
# The paper does not plot its loop. It [updates in turn](aoac_updates.py) the encoder $Q$ and each
# image's virtual attributes $Y$. We follow it with the paper's update of $Y$, Eq. (6), and with the
# exact one. Features are standardised. Both weights are 1, so that $Y$ is free to move.

# %% tags=["hide-input"]
style = styled(UPDATES.values()) | {"markevery": 3}
for metric, axis, caption in (
    ("objective", "objective per image", "The objective, Eq. (3), on the training set."),
    ("validation", "validation accuracy (%)", "Accuracy on held-out seen classes."),
):
    rows = select(iterations, metric=metric)
    figure, parts = panels(rows, "updates of $Q$", axis, height=1.8)
    for axes, part in parts:
        lines = part.pivot_table("value", "x", "variant").rename(columns=UPDATES)
        sns.lineplot(lines, ax=axes, **style)
    one_legend(figure)
    show(figure, caption, alt=f"Lines of {axis} against updates, by feature set.")

# %% tags=["remove-input"]
paths = select(iterations, metric="objective").sort_values("x").groupby([*ORIGIN, "variant"])
rises = paths["value"].agg(lambda path: (path.pct_change() > 1e-5).any()).unstack()
assert not rises["exact"].any()
rises = quotable(rises.reset_index())
say(
    "The exact update never raises the objective. The paper's update can, and with these weights "
    f"it does so on {share(rises['paper'].sum(), len(rises), 'feature set')}."
)

# %% [markdown]
# ### Does iterating help?
#
# A lower objective need not classify better. So we tune AOAC once for five updates and once for a
# single update, and compare the two on [repeated class splits](verdicts.py#the-rule). The features
# are standardised, whereas [the comparison with SAE](aoac_tables.py#are-the-gaps-real) searches the
# preprocessing and the number of updates.

# %%
say(conclusions(claims.ITERATING))

# %% [markdown]
# ## Sensitivity to both weights
#
# $\lambda_1$ weighs the encoding error, and $\lambda_2$ holds $Y$ near the class descriptions. Each
# cell is the accuracy on held-out seen classes after five updates, with standardised features.

# %%
figure, parts = panels(sensitivity, "$\\lambda_1$", "$\\lambda_2$", per_row=2, height=2.1)
for axes, part in parts:
    grid = part.astype({"variant": float}).pivot_table("value", "variant", "x")
    grid = grid.rename(index="{:g}".format, columns="{:g}".format)
    grid = grid.rename(columns={"1000": "1e3", "10000": "1e4", "150000": "1.5e5"})
    sns.heatmap(
        grid, annot=True, fmt=".0f", annot_kws={"size": 9}, cmap="cividis", cbar=False, ax=axes
    )
    axes.tick_params(rotation=0)
one_legend(figure)
show(
    figure,
    "Validation accuracy (%). The paper's weights, Eq. (16), are the top right cell. Each panel "
    "has its own colour scale.",
    alt="Heat maps of validation accuracy over the two weights, one for each feature set.",
)

# %% tags=["answer"]
[iterating] = claims.ITERATING
best = quotable(sensitivity).groupby(ORIGIN)["value"].max()
printed = select(quotable(sensitivity), variant="0.1", x=150_000).set_index(ORIGIN)["value"]
say(
    f"{answer(iterating)} The gain is {number(finding(iterating).overall.mean, '+.1f')} points. "
    "AOAC also has two settings that weigh its errors. With standardised features, the paper's "
    f"values score up to {number((best - printed).max())} points below the best that we tried."
)

# %%
say(sources(lab, "aoac_iterations", "aoac_sensitivity"))
