# %% [markdown]
# # Adding a method of your own
#
# How does a new method get the same tuning, evaluation and tables as the others, without a change
# to the package?

# %% tags=["parameters"] small={"rivals": "sae", "n_seeds": 1}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
rivals = "aoac eszsl"  # the methods to compare with
n_seeds = 3

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from book.experiments.data import load
from book.support.figures import literal
from book.support.names import DATASETS, data_name
from book.support.tables import Table
from book.support.theme import label, say, show, use_style

use_style()

# %% [markdown]
# ## The estimator
#
# Our example is ridge regression from features to attributes. Let $X$ ($N \times d$) hold the
# features of $N$ images in rows, and $S$ ($N \times k$) the $k$ attributes of each image's class.
# With a penalty $\lambda$, the weights are
#
# $$
# W = (X^\top X + \lambda N I)^{-1} X^\top S,
# $$
#
# and an image $x$ goes to the class whose attributes are nearest to $xW$ by cosine.
#
# Declare each setting with a type and a default, and list the values to tune in `search_space`.
# `learn` gets the preprocessed data as a `zsl.Training`, and stores what it learns under names that
# end in `_`. The two maps take images and prototypes to the space where they are compared.

# %% tags=["show-input"]
import numpy as np

import zsl
from zsl.settings import Positive


class AttributeRidge(zsl.ZeroShotEstimator):
    """Predict attributes by ridge regression, and match them by cosine."""

    penalty: Positive = 1e-3

    metric = "cosine"
    search_space = {"penalty": (1e-4, 1e-3, 1e-2, 1e-1)}

    def learn(self, train):
        # X'S needs no image: the rows of S are the same throughout a class.
        cross = (train.counts[:, None] * train.means).T @ train.prototypes
        ridge = self.penalty * train.counts.sum() * np.eye(len(cross))
        self.weights_ = np.linalg.solve(train.gram + ridge, cross)

    def map_images(self, X):
        return X @ self.weights_

    def map_classes(self, prototypes):
        return prototypes


# %% [markdown]
# `train.X` and `train.y` hold the images themselves, if a method needs them. One that reads only
# sums, as this does, also fits data that is larger than memory.
#
# ## Check it
#
# Load a data set with `data = zsl.load_dataset("glyphs")`, or with the name of [a
# benchmark](../book/data.md). Without preprocessing, the weights must be those of scikit-learn's
# ridge regression. The base class also supplies `clone`, `set_params` and saving.

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes)  # `zsl.load_dataset`, by the parameters

# %%
X, y = data.X[data.trainval].astype(float), data.y[data.trainval]

model = clone(AttributeRidge(preprocess=None)).set_params(penalty=0.01)
model.fit(X, y, data.prototypes)
oracle = Ridge(0.01 * len(X), fit_intercept=False).fit(X, data.prototypes.iloc[y])
assert np.allclose(model.weights_, oracle.coef_.T, atol=1e-6)

with TemporaryDirectory() as folder:
    zsl.save(model, Path(folder, "ridge.zsl"))
    assert np.array_equal(zsl.load(Path(folder, "ridge.zsl")).weights_, model.weights_)

# %% [markdown]
# ## Develop it on validation classes
#
# With `validation=True`, held-out seen classes play the unseen ones and no test row is read. Use
# this for as long as the design can still change.

# %%
trial = zsl.evaluate(AttributeRidge(), data, tune=True, validation=True, seed=seed)

# %%
say(
    f"Tuning chose $\\lambda = {trial.params['penalty']:g}$ and the preprocessing recipe "
    f"`{trial.params['preprocess']}`, with which the method scores {trial.zsl:.1f}% on the "
    f"validation classes (**live**: {label(data)}). `trial.tuning.trials` lists every trial. Its "
    "accuracies are among smaller groups of classes, so they are usually higher."
)

# %% [markdown]
# ## Declare fast paths
#
# Tuning normally calls `fit` once for each trial. If your class keeps the base class's `fit`,
# `predict` and `decision_function`, declare `zsl.FastPaths`, and the trials will share their
# preprocessing and sums. A subclass must declare it again, since it may have changed those methods.
# [The reference](../book/api.md) has further shortcuts.


# %%
class FastRidge(AttributeRidge):
    fast_paths = zsl.FastPaths()


fast = zsl.evaluate(FastRidge(), data, tune=True, validation=True, seed=seed)
assert np.allclose(fast.tuning.trials["accuracy"], trial.tuning.trials["accuracy"], atol=0.5)

# %% [markdown]
# ## A network in torch
#
# Train inside `learn`, and keep the weights as NumPy arrays, which is what `zsl.save` stores. A
# setting named `random_state` receives each run's seed.


# %%
class TorchMap(zsl.ZeroShotEstimator):
    """Map attributes to features, trained by cross-entropy over the seen classes."""

    learning_rate: Positive = 1e-2
    random_state: int = 0

    search_space = {"learning_rate": (3e-3, 3e-2)}
    fast_paths = zsl.FastPaths()

    def learn(self, train):
        X, y = torch.tensor(train.X), torch.tensor(train.y)
        S = torch.tensor(train.prototypes, dtype=X.dtype)
        generator = torch.Generator().manual_seed(self.random_state)
        W = (0.01 * torch.randn(S.shape[1], X.shape[1], generator=generator)).requires_grad_()
        optimiser = torch.optim.Adam([W], self.learning_rate)
        for rows in torch.randint(len(X), (60, 128), generator=generator):
            scores = 20 * X[rows] @ torch.nn.functional.normalize(S @ W).T
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(scores, y[rows]).backward()
            optimiser.step()
        self.weights_ = W.detach().numpy()

    def map_classes(self, prototypes):
        return prototypes @ self.weights_


# %% tags=["hide-input"]
network = zsl.tune(TorchMap(), X, y, data.prototypes, seed=seed).model
with TemporaryDirectory() as folder:
    zsl.save(network, Path(folder, "network.zsl"))
    assert np.array_equal(zsl.load(Path(folder, "network.zsl")).predict(X), network.predict(X))

# %% [markdown]
# ## Code that you already have
#
# Any object with `fit` and `decision_function` can be evaluated, tuned and compared. In `fit`, `y`
# gives each image's row of `prototypes`. Such an object gets no preprocessing, refinement or
# saving. It also gets no seen-class offset, which lowers its H, unless it has an attribute
# `seen_offset` and subtracts that from the seen candidates' scores.


# %%
class WrappedRidge:
    search_space = {"alpha": (1.0, 100.0)}

    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y, prototypes):
        self.ridge = Ridge(self.alpha).fit(X, np.asarray(prototypes)[y])
        return self

    def decision_function(self, X, candidates):
        candidates = np.asarray(candidates)
        return 2 * self.ridge.predict(X) @ candidates.T - (candidates**2).sum(axis=1)


# %% [markdown]
# ## Compare them
#
# Once the design is fixed, score the test classes. `zsl.compare` tunes each method on held-out seen
# classes, afresh for each seed. It also takes a list of data sets, and a `cache` folder from which
# an interrupted call resumes. The table gives the ZSL accuracy, and S, U and H.

# %%
methods = [FastRidge(), TorchMap(), WrappedRidge(), *rivals.split()]
result = zsl.compare(methods, data, seeds=range(seed, seed + n_seeds))

# %%
Table(
    result.summary().rename(columns=DATASETS, level=0),
    "own-method",
    "Live per-class accuracy (%), with its deviation over seeds. The best is in bold.",
    best="max",
)

# %% [markdown]
# A gap in such a table may be luck in the choice of test classes, so `result.paired()` gives each
# difference with its interval. `result.save` writes CSV, LaTeX or the plot below. For a paper, pass
# `splits=4`, which tests every class four times and narrows the intervals, and name your own method
# as `against`.

# %%
figure = result.plot()
for axes in figure.axes:
    axes.set_title(literal(data_name(data.name, data.features)), fontsize=10)
show(
    figure,
    "The vertical line marks the best method. A method whose interval stops short of it is clearly "
    "behind. Live.",
    alt="Each method's accuracy as a point, with the interval of its distance from the best.",
)

# %% tags=["answer"]
say(
    "Subclass `zsl.ZeroShotEstimator`, and write only the settings, `learn` and two maps. The base "
    "class checks the input, preprocesses, tunes and saves. Code that you already have needs only "
    "`fit` and `decision_function`. Either kind of method can then go to `zsl.compare`."
)

# %% [markdown]
# ## With scikit-learn's tools
#
# `zsl.ZeroShotSplit` tests each fold on whole held-out classes, and on some images of the others.
# `zsl.harmonic_scorer` then gives H, and `zsl.zsl_scorer` the accuracy among unseen classes. The
# class table goes to `fit` as a parameter. This search chooses the seen-class offset.

# %% tags=["show-input"]
pipeline = Pipeline([("unit", Normalizer()), ("zsl", FastRidge())])
grid = {"zsl__seen_offset": [0, 0.1, 0.3, 3]}
search = GridSearchCV(pipeline, grid, cv=zsl.ZeroShotSplit(3), scoring=zsl.harmonic_scorer)
search.fit(X, y, zsl__prototypes=data.prototypes)
search.best_params_

# %% [markdown]
# ## Use it from the command line
#
# Save this page's first block of code as `ridge.py` in the current folder. The method is then
# `ridge:AttributeRidge` wherever a method is asked for.
#
# ```bash
# zsl evaluate glyphs --method ridge:AttributeRidge
# zsl compare glyphs --method ridge:AttributeRidge --method aoac -o table.tex
# make results ARGS="--experiment comparison --method ridge:AttributeRidge"
# ```
#
# The last command [records](../book/recording.md) it on every feature set that you have, and the
# next `make book` shows it on the [leaderboard](leaderboard.py).
