# %% [markdown]
# # From your own pictures to predictions
#
# You have a folder of pictures, and a list of the classes that they may show, such as species. How
# do you name the pictures, when some classes, or all of them, have no labelled example?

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

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import zsl
from book.experiments.data import reduced
from book.support.demo import Project
from book.support.examples import Examples
from book.support.prose import count
from book.support.tables import Table
from book.support.theme import label, say, show, use_style

use_style()
examples = Examples(dataset, root, features, split, seed, classes)
data, project = examples.data, Project(examples, per_class, seed, encoder)

# %% [markdown]
# ## Install
#
# With Python 3.11 or later, open a terminal in [the project's source](../book/rerunning.md):
#
# ```sh
# python3 -m venv .venv
# source .venv/bin/activate
# pip install ".[extract]"
# ```
#
# The first two lines make and enter a private environment, without which pip may stop with
# "externally-managed-environment". Repeat the second in each new terminal; on Windows it is
# `.venv\Scripts\activate`. If Debian or Ubuntu lacks `venv`, run `sudo apt install python3-venv`.
# [Installing](../book/installing.md) says how to save several gigabytes on Linux.
#
# ## If you have only names
#
# Put the pictures in `new/`, and the names in `names.txt`, one a line.
#
# ```sh
# zsl extract new -o new.parquet \
#     --encoder facebook/dinov2-small --encoder google/siglip2-base-patch16-224
# zsl fit new.parquet --classes names.txt -o model.zsl
# zsl predict model.zsl new.parquet --report report.html --pictures new
# ```
#
# An *encoder* turns each picture into numbers, its *features*. The second encoder here, SigLIP,
# also reads text, so it can recognise [classes that the web knows well](class_names.py) by name.
# After these commands, continue with step 3.
#
# ## 1. Fit a model to pictures and traits
#
# If names are not enough, describe the classes by their traits. You need a folder `photos/`, with a
# subfolder of pictures for each *known* class, and a table `classes.csv`. The table has a row for
# every class, including the *new* ones, of which you have no labelled picture. It can be [an
# ordinary field sheet](../book/spreadsheets.md) of categories, measurements, ranges and blanks. The
# pictures that you want named go in `new/`.

# %% tags=["remove-input"]
Table(
    project.sheet.iloc[:4, :3].rename_axis(None),
    "classes",
    f"A corner of classes.csv, which has {len(project.sheet)} classes and "
    f"{count(project.sheet.shape[1], 'trait')}. We made it from the data set's attributes.",
)

# %% tags=["remove-input"]
project.extract("photos")
project.extract("new")
project.run("zsl fit photos.parquet --classes classes.csv -o model.zsl")
if encoder is None:
    say(
        "The first `zsl extract` downloads an encoder, DINOv2. To save time, this page takes its "
        f"features from a data set instead ({label(data)})."
    )

# %% [markdown]
# ## 2. Predict
#
# `--new-share` says what share of the pictures show new classes, and `auto` estimates it. In place
# of `new.parquet` you can give a folder, or the names of pictures.

# %% tags=["remove-input"]
predict = "zsl predict {} new.parquet --new-share auto -o answers.csv"
pictures = " --pictures new" if examples.pictured else ""
project.run(f"{predict.format('model.zsl')} --report report.html{pictures}")
answers = project.answers()
Table(
    answers[["id", "prediction", "probability", "shortlist"]].head(3).round(2),
    "answers",
    "The main columns of answers.csv, which has a row for each picture.",
)

# %% [markdown]
# ### What do I do with a probability of 43%?
#
# Look at the picture yourself, because only [about 43 in a hundred](confidence.py) such answers are
# right. Its `shortlist` includes the right class about nine times in ten. Both figures assume that
# the right class is in your table. The column `unlisted` marks pictures that fit no class, but it
# misses many.
#
# ## 3. Review
#
# Open `report.html` in a browser. It starts with the pictures that need a look, and says what
# decided each. Confirm or correct some, then press *Download labels*. You can try it here.

# %% tags=["remove-input"]
project.show_page("report.html", "The report of the predictions")

# %% [markdown]
# ## 4. Fit again with your labels
#
# Put the downloaded `labels.csv` beside the other files. If you started from names, leave out
# `photos.parquet`, and give `names.txt` as the classes.

# %% tags=["remove-input"]
reviewed = answers.nsmallest(len(answers) // 4, "probability")
reviewed[["id", "truth"]].to_csv(project.folder / "labels.csv", header=["id", "label"], index=False)
project.run(
    "zsl fit photos.parquet new.parquet --classes classes.csv --labels labels.csv -o refitted.zsl",
    quiet=True,
)
project.run(predict.format("refitted.zsl"), quiet=True)
before, after = (a["right"].drop(reviewed.index) for a in (answers, project.answers()))
say(
    f"We gave the {len(reviewed)} least sure pictures their true labels. Of the other "
    f"{len(before)}, the first model named {before.sum()} correctly, and the refitted one names "
    f"{after.sum()}. [Another chapter](default_method.py#a-few-pictures-of-a-new-class) measures "
    "this over many classes."
)

# %% tags=["answer"]
chance = 1 / len(project.sheet)
if dataset in ("auto", "glyphs") and encoder is None:  # another collection may be too small
    assert answers["right"].mean() > 3 * chance
say(
    "You need three commands and no programming: `zsl extract`, `zsl fit` and `zsl predict`. In "
    f"the example below they name {answers['right'].sum()} of {len(answers)} pictures correctly, "
    f"choosing among {len(project.sheet)} classes, although they had no labelled picture of the "
    f"{count(answers['truth'].nunique())} that appear. You then correct the doubtful answers in a "
    "browser, and the model learns from your corrections."
)

# %% [markdown]
# ## 5. Hand the model to a colleague
#
# The model is one file. `zsl show` lists its classes, its settings and the traits that matter most,
# and writes its class table. To add a species, add a row to that table, and give the table to
# `zsl predict` as `--classes`.

# %% tags=["remove-input"]
project.run("zsl show refitted.zsl -o table.csv", quiet=True)

# %% [markdown]
# ## How many classes and pictures should I collect?
#
# We fit models to collections of several sizes, and test each on classes that it has no picture of.

# %% tags=["remove-input"]
held_out = data.validation(seed)
most = len(held_out.seen_classes)
sizes = sorted({max(most // part, 2) for part in (10, 4, 2, 1)})
runs = pd.DataFrame(
    [
        (n, k, zsl.evaluate(zsl.make_model(), reduced(held_out, n, k, seed + draw)).zsl)
        for n, k, draw in product(sizes, (2, 5, 20), range(n_draws))
    ],
    columns=["Known classes", "Pictures per class", "Accuracy (%)"],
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
say(
    f"With five pictures each of {few} classes, accuracy is {mean[few, 5]:.0f}%. It is "
    f"{mean[few, 20]:.0f}% with 20 pictures of each, and {mean[most, 5]:.0f}% with five pictures "
    f"each of {most} classes. So here it pays to collect more "
    f"**{'classes' if mean[most, 5] > mean[few, 20] else 'pictures of each class'}** first. Your "
    "own data may differ, so fit early, and watch the expected accuracy as the collection grows."
)

# %% [markdown]
# ## How do I make `res101.mat` and `att_splits.mat`?
#
# Most published zero-shot code reads [these two files](../book/data.md). `zsl export` writes them,
# and picks the test classes at random unless you name each with `--unseen NAME`.

# %% tags=["remove-input"]
project.run("zsl export photos.parquet --classes classes.csv -o exported", quiet=True)

exported = zsl.load_dataset("exported", root=project.folder)
known = list(project.files["photos"].values())
assert sorted(exported.prototypes.index[exported.y]) == sorted(project.labels[known])
assert encoder or np.array_equal(exported.X, data.X[known])

# %% [markdown]
# The name `res101.mat` is only a convention. If a program insists on 2,048 features, use
# `--encoder microsoft/resnet-50`. [Commands and files](../book/commands.md) lists every option,
# [Troubleshooting](../book/troubleshooting.md) explains the messages, and
# [the Python reference](../book/api.md) does the same work from a program.
