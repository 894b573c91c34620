# %% [markdown]
# # From your own pictures to predictions
#
# You have pictures of some classes, such as species, and a spreadsheet that describes those and
# others. How do you recognise the others?

# %% tags=["parameters", "remove-cell"] small={"per_class": 3, "n_draws": 1}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 10  # pictures of each known class
n_draws = 3  # random collections of each size
encoder = None  # a Hugging Face name or a full path, to run `zsl extract` on the pictures at hand

# %% tags=["remove-cell"]
from itertools import product
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import zsl
from book.experiments.data import reduced
from book.support.demo import Project
from book.support.examples import Examples
from book.support.figures import literal
from book.support.prose import count, number, share
from book.support.tables import Table
from book.support.theme import GREEN, RED, label, plain, say, show, use_style

use_style()
examples = Examples(dataset, root, features, split, seed, classes)
data, project = examples.data, Project(examples, per_class, seed, encoder)

# %% [markdown]
# ## What you need
#
# With Python 3.11 or later, open a terminal in [the project's source](../book/rerunning.md), and
# install the `zsl` command:
#
# ```sh
# pip install ".[extract]"
# ```
#
# Then move to a folder that holds these four things. The commands make every other file.
#
# | Name | What it holds |
# |---|---|
# | `photos/` | A subfolder of pictures for each *known* class, named after it. |
# | `new/` | The pictures to classify. |
# | `classes.csv` | A row for each class, whether known or *new*, which means without pictures. |
# | `candidates.csv` | A copy with only the classes that can turn up in `new/`. |
#
# The class table can be an ordinary field sheet. Its *traits* may be categories, measurements,
# ranges or yes and no, and a cell may be blank. A new class is recognised best where known classes
# share each of its traits. [Your spreadsheets](../book/spreadsheets.md) has the details.

# %% tags=["remove-input"]
corner = project.sheet.iloc[:, :3]
blanks = corner.eq("").any(axis=1)
Table(
    pd.concat([corner[~blanks].head(3), corner[blanks].head(2)]).rename_axis(None),
    "classes",
    f"A corner of classes.csv, which has {len(project.sheet)} classes and "
    f"{count(project.sheet.shape[1], 'trait')}. We made it from the data set's attributes, and any "
    "blanks are ours.",
)

# %% [markdown]
# ## 1. Turn pictures into features
#
# An *encoder* is a pretrained network that turns a picture into a row of numbers, its *features*.
# The first run downloads one, DINOv2. It has probably met common species, without their names, so
# expect less of it on unusual subjects. After an interruption, the same command carries on. If you
# have features already, any table of them with a `label` column will do.

# %% tags=["remove-input"]
project.extract("photos")
project.extract("new")
if encoder is None:
    say(
        "The book is built without an encoder, so this page does not run `zsl extract`: it takes "
        f"the features from a data set ({label(data)}). It runs every other command, and shows "
        "what was printed."
    )

# %% [markdown]
# ## 2. Fit a model

# %% tags=["remove-input"]
fit = "zsl fit photos.parquet --classes classes.csv -o model.zsl"
project.run(fit)

# %% [markdown]
# Check that the table was read as you meant it. A category that no known class has cannot be
# learnt, and later commands warn of it. The settings need no attention.
#
# The expected accuracy comes from treating known classes in turn as if they were new. It holds for
# new classes that resemble the known ones as much as those resemble each other.
#
# ## 3. Predict

# %% tags=["remove-input"]
predict = "zsl predict model.zsl new.parquet --classes candidates.csv -o answers.csv"
pictures = " --pictures new" if examples.pictured else ""
project.run(f"{predict} --report report.html{pictures}")
answers = project.answers()
Table(
    answers[["id", "prediction", "probability", "unfamiliar"]].head(4).round(2),
    "answers",
    "The main columns of answers.csv, which has a row for each picture.",
)

# %% [markdown]
# One candidate always wins, so the `probability` assumes that the right class is among them. Leave
# out `--classes` if known classes can turn up too. `unfamiliar` marks a picture that is grossly
# unlike the known ones. To classify a single picture, give its name in place of `new.parquet`.
#
# Open `report.html` in a browser. It lists the least sure pictures of each class first, with the
# traits that decided.

# %% tags=["remove-input"]
project.show_page("report.html", "The report of the predictions")

# %% tags=["answer"]
chance = 1 / len(data.unseen_classes)
if dataset in ("auto", "glyphs") and encoder is None:  # another collection may be too small
    assert answers["right"].mean() > 3 * chance
say(
    "With three commands and no programming: `zsl extract`, `zsl fit` and `zsl predict`. Below, "
    f"they name {answers['right'].sum()} of {len(answers)} pictures correctly, from "
    f"{count(answers['truth'].nunique())} classes of which they had no picture. Guessing among the "
    f"{len(data.unseen_classes)} candidates would get {chance:.0%}."
)

# %% tags=["answer"]
if examples.pictured:
    figure, grid = plt.subplots(2, 4, figsize=(5, 3.9))
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, answer in zip(grid.flat, answers.itertuples(), strict=False):
        mark, colour = ("✓", GREEN) if answer.right else ("✗", RED)
        axes.imshow(examples.thumbnail(answer.row), cmap="gray")
        title = fill(f"{mark} {answer.prediction}", 14)
        axes.set_title(literal(title), color=colour, fontsize=10)
    show(
        figure,
        f"The first pictures, under their predictions. **Live**: {label(data)}.",
        alt="Eight pictures of new classes, each under its predicted class and a tick or a cross.",
    )

# %% [markdown]
# ## How many classes and pictures should I collect?
#
# We draw collections of several sizes from the known classes, and score each on other known classes
# that it lacks.

# %% tags=["remove-input"]
held_out = data.validation(seed)
most = len(held_out.seen_classes)
sizes = sorted({max(most // part, 2) for part in (10, 4, 2, 1)})
runs = pd.DataFrame(
    [
        (n, k, zsl.evaluate(zsl.make_model(), reduced(held_out, n, k, seed + draw)).zsl)
        for n, k, draw in product(sizes, (2, 5, 20), range(n_draws))
    ],
    columns=["Known classes", "Pictures a class, at most", "Accuracy (%)"],
)
x, hue, y = runs.columns
figure, axes = plt.subplots(figsize=(4.5, 3.2))
style = {"marker": "o", "errorbar": ("pi", 100), "palette": "colorblind"}
sns.lineplot(runs, x=x, y=y, hue=hue, ax=axes, **style)
axes.set(xticks=sizes, ylim=(0, None))
show(
    figure,
    f"Accuracy among {len(held_out.unseen_classes)} new classes, with the data set's full "
    f"attributes and no tuning. Bands span {count(n_draws, 'random collection')}. **Live**: "
    f"{label(data)}.",
    alt="Lines of accuracy against the number of known classes, for 2, 5 and 20 pictures of each.",
)

mean, few = runs.groupby([x, hue])[y].mean(), sizes[min(1, len(sizes) - 1)]
wider, deeper = mean[most, 5] - mean[few, 5], mean[few, 20] - mean[few, 5]
say(
    f"Five pictures each of {few} classes give {mean[few, 5]:.0f}%. Going to {most} classes "
    f"changes that by {number(wider, '+.0f')} points, and going to 20 pictures by "
    f"{number(deeper, '+.0f')}. So here, collect more "
    f"**{'classes' if wider > deeper else 'pictures of each class'}** first. Your own data may "
    "differ: fit early, and watch the expected accuracy as the collection grows."
)

# %% [markdown]
# ## Which classes go wrong?
#
# This sets a quarter of your known classes aside, learns from the rest, and then scores them. Add
# `--seed 1` for another split: with few classes, the split matters a great deal.

# %% tags=["remove-input"]
project.run("zsl evaluate photos.parquet --classes classes.csv")

# %% [markdown]
# *ZSL* is the accuracy when only the classes set aside compete. In the *generalised* test all
# classes do. If two classes are often confused, add a trait that tells them apart.
#
# ## What if I get a few pictures of a new class?
#
# Give the class a subfolder of `photos/`, and repeat the commands. Only the added pictures are
# encoded. The model weighs them against the class's description.

# %% tags=["remove-input"]
hardest = answers.groupby("truth")["right"].mean().idxmin()
added = answers[answers["truth"] == hardest].head(3)
project.add_known(added["row"])
project.extract("photos")
project.run(fit, quiet=True)
project.run(predict, quiet=True)

marks = answers.assign(after=project.answers()["right"]).drop(added.index)
own, others = marks[marks["truth"] == hardest], marks[marks["truth"] != hardest]
say(
    f"We added {count(len(added), 'picture')} of the hardest class, {plain(hardest)}. The model "
    f"now names {share(own['after'].sum(), len(own), 'other picture')} of it, against "
    f"{count(own['right'].sum())} before. Of the {len(others)} pictures of other classes it names "
    f"{others['after'].sum()}, against {others['right'].sum()}. That is one example; the gain is "
    "[measured over many classes](default_method.py#a-few-pictures-of-a-new-class) elsewhere."
)

# %% [markdown]
# ## What if I have only names?
#
# Extract with `--encoder facebook/dinov2-small --encoder google/siglip2-base-patch16-224`.
# SigLIP 2 reads text, so a list of names will do, and the pictures need no labels. It suits
# [classes that the web knows well](class_names.py).
#
# ## What if my files have a mistake?
#
# Anything that would need a guess stops the command. In `typo.csv`, a copy of the class table, one
# name is misspelt. [Troubleshooting](../book/troubleshooting.md) explains the other messages.

# %% tags=["remove-input"]
name = project.labels[next(iter(project.files["photos"].values()))]
project.sheet.rename({name: name + name[-1]}).to_csv(project.folder / "typo.csv")
project.run(fit.replace("classes.csv", "typo.csv"), fails=True)

# %% [markdown]
# ## How do I make `res101.mat` and `att_splits.mat`?
#
# Most published zero-shot code reads [these two files](../book/data.md). They get the split of
# `zsl evaluate`, unless you add `--unseen NAME` for each test class.

# %% tags=["remove-input"]
project.run("zsl export photos.parquet --classes classes.csv -o exported")

exported = zsl.load_dataset("exported", root=project.folder)
known = list(project.files["photos"].values())
assert sorted(exported.prototypes.index[exported.y]) == sorted(project.labels[known])
assert encoder or np.array_equal(exported.X, data.X[known])

# %% [markdown]
# The name `res101.mat` is only a convention. For code that insists on 2,048 features, extract with
# `--encoder microsoft/resnet-50`. [Commands and files](../book/commands.md) lists every option, and
# [the Python reference](../book/api.md) does the same work from a program.
