# %% [markdown]
# # Running AOAC: Eqs. (14) to (16)
#
# When does AOAC stop, how does it classify, and do its published settings carry over?

# %% [markdown]
# Algorithm 1 of {cite:t}`wang2017aoac` starts the virtual attributes $Y$ at $S$, which holds each
# image's class prototype. It then alternates [the two updates](aoac_updates.py): the encoder $Q$ by
# Eq. (13), and $Y$ by Eq. (6). The symbols are [as before](aoac_model.py). The unseen classes, or
# *targets*, have features $X^t$ and prototypes $P^t$.

# %% tags=["parameters"] small={"per_class": 3}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 6  # training images kept of each class
n_features = 128  # principal components kept
n_attributes = 48  # attributes kept: those that vary most
lambda1 = 1.0
lambda2 = 10.0
alpha = 1e-6  # the threshold of Eq. (14)
max_iter = 50

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import MaxNLocator
from scipy.spatial.distance import cdist

import zsl
from book.experiments import textbook
from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.studies.aoac_variants import EQUATION_16, aoac_scaling
from book.support.derivation import in_columns
from book.support.prose import share
from book.support.reporting import quotable
from book.support.tables import Table, side_by_side
from book.support.theme import GREY, label, say, show, use_style
from zsl.core.metrics import per_class_accuracy

use_style()

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
X, P, y, X_t, P_t, y_t = in_columns(reduced(data, None, per_class, seed), n_features, n_attributes)
S = P[:, y]
say(f"Validation classes play the targets. Numbers are **live** ({label(data)}) unless marked.")

# %% [markdown]
# ## Eq. (14): when to stop
#
# Write $Q_n$ for the encoder after $n$ updates. (The paper counts with $k$, which is also its
# number of attributes.) The loop ends when $Q$ has all but stopped moving:
#
# $$
# \|Q_n - Q_{n-1}\|_2^2 \le \alpha . \tag{14}
# $$
#
# Here is the whole algorithm.


# %%
def algorithm_1(norm):
    Y, iterates = S, []
    while len(iterates) < max_iter:
        Q = textbook.update_projection(X, Y, lambda1)
        Y = textbook.update_virtual(X, S, Q, lambda1, lambda2)
        iterates.append(Q)
        if len(iterates) > 1 and np.linalg.norm(Q - iterates[-2], norm) ** 2 <= alpha:
            break
    return iterates


iterates = algorithm_1(norm=2)
Q = iterates[-1]

# %% [markdown]
# The package takes [a much shorter route](speed.py). It must stop at the same step, with the
# same $Q$.


# %%
def fit(X, **settings):
    return zsl.AOAC(preprocess=None, **settings).fit(X.T, y, P.T)


model = fit(X, lambda1=lambda1, lambda2=lambda2, tol=alpha, max_iter=max_iter)
assert model.n_iter_ == len(iterates)
assert np.linalg.norm(model.projection_ - Q) < 1e-6 * np.linalg.norm(Q)

# %% [markdown]
# ### Which norm?
#
# For a matrix, $\|\cdot\|_2$ is the spectral norm: the largest singular value. The paper's other
# matrix norms are all Frobenius norms, so that may be what it means here too. The package uses the
# spectral norm. The Frobenius norm is never smaller, so it never stops the loop sooner.

# %% tags=["hide-input"]
longer = algorithm_1(norm="fro")
steps = np.diff(longer, axis=0)
squares = np.linalg.svd(steps, compute_uv=False) ** 2
changes = pd.DataFrame({"spectral": squares.max(axis=1), "Frobenius": squares.sum(axis=1)})
changes.index += 2

assert np.allclose(changes["spectral"], np.linalg.norm(steps, 2, axis=(1, 2)) ** 2, atol=0)
assert len(longer) >= len(iterates)

# %% tags=["hide-input"]
if changes.empty:
    say("With one update, Eq. (14) has nothing to compare, and the norm makes no difference.")
else:
    figure, axes = plt.subplots()
    sns.lineplot(changes, markers=True, ax=axes)
    axes.axhline(alpha, color=GREY, label="threshold $\\alpha$")
    axes.set(yscale="log", xlabel="Update $n$", ylabel="Squared norm of $Q_n - Q_{n-1}$")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    show(
        figure,
        "The left side of Eq. (14) under both norms. The two runs end with encoders that differ by "
        f"{np.linalg.norm(longer[-1] - Q) / np.linalg.norm(Q):.3%}.",
        alt="The change in Q by update, in two norms, on a logarithmic axis with the threshold.",
    )

# %% [markdown]
# ## Eq. (15): classifying
#
# The decoder turns each target prototype into the features that it expects of that class,
# $x_j^* = Q^\top p_j^t$. An image goes to the nearest of these by the cosine distance $d$:
#
# \begin{equation*}
# \begin{aligned}
# f(x_i^t) &= \operatorname*{argmin}_j\; d(x_i^t, x_j^*), \\
# d(a, b) &= 1 - \frac{a^\top b}{\|a\|\,\|b\|} .
# \end{aligned} \tag{15}
# \end{equation*}
#
# Only the decoder is used. Algorithm 1 lists the targets' attributes as its output, but Eq. (15)
# never computes them.

# %%
distances = cdist(X_t.T, (Q.T @ P_t).T, "cosine")
assert np.allclose(model.decision_function(X_t.T, P_t.T), 1 - distances, atol=1e-5)

accuracy, chance = per_class_accuracy(y_t, distances.argmin(axis=1)), 100 / P_t.shape[1]
assert accuracy > chance

# %%
say(f"Accuracy on the {P_t.shape[1]} held-out classes is {accuracy:.1f}%. Chance is {chance:.1f}%.")

# %% [markdown]
# ## Eq. (16): the published settings
#
# \begin{equation*}
# \begin{aligned}
# \lambda_1 &= 150000, \\
# \lambda_2 &= 0.1, \quad \alpha = 25 .
# \end{aligned} \tag{16}
# \end{equation*}
#
# The paper found these by trial. It mentions no validation set, and does not say how its features
# were scaled. The second omission matters, because the effect of all three numbers depends on that
# scale.
#
# Multiply the features by $s$. In the first update, where $Y = S$, Eq. (12) becomes
#
# $$
# \begin{aligned}
# & SS^\top Q + \lambda_1 s^2\, Q XX^\top \\
# & \quad = (1 + \lambda_1)\, s\, SX^\top .
# \end{aligned}
# $$
#
# The factor on the right only scales $Q$, which a cosine ignores. So the classifier depends on
# $\lambda_1 s^2$ alone: features ten times as large act like a $\lambda_1$ a hundred times as
# large.

# %%
larger_features = fit(10 * X, lambda1=lambda1, max_iter=1).projection_
larger_weight = fit(X, lambda1=100 * lambda1, max_iter=1).projection_

factor = 10 * (1 + lambda1) / (1 + 100 * lambda1)
assert np.allclose(larger_features, factor * larger_weight)

# %% [markdown]
# Rescaling the features therefore slides the curve of accuracy along the $\lambda_1$ axis.


# %% tags=["hide-input"]
def trial(scale, **settings):
    fitted = fit(scale * X, **settings)
    predicted = fitted.predict(scale * X_t.T, P_t.T)
    return per_class_accuracy(y_t, predicted)


scales = (1, 0.03, 0.001)
first_updates = pd.DataFrame(
    {"s": f"{s:g}", "lambda1": weight, "accuracy": trial(s, lambda1=weight, max_iter=1)}
    for s in scales
    for weight in np.logspace(-2, 8, 11)
)

figure, axes = plt.subplots()
sns.lineplot(first_updates, x="lambda1", y="accuracy", hue="s", style="s", markers=True, ax=axes)
axes.axvline(EQUATION_16["lambda1"], color=GREY)
axes.set(xscale="log", xlabel="$\\lambda_1$", ylabel="Validation accuracy (%)")
sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=3, title="Scale $s$")
show(
    figure,
    "Accuracy after one update, with the same features at three scales. The vertical line marks "
    "the paper's $\\lambda_1$.",
    alt="Accuracy against lambda 1, with one curve for each scale of the features.",
)

# %% [markdown]
# The threshold $\alpha$ has the units of $Q^2$, so it depends on the scale too. And with
# $\lambda_2$ so far below $\lambda_1$, Eq. (6) makes $Y$ almost equal to $QX$, so the prototypes
# are little more than a starting point.
#
# The table tries Eq. (16) on our features, under each [preprocessing
# recipe](aoac_tables.py#what-our-preprocessing-adds). It cannot show whether the settings suited
# the paper's own features.

# %%
rows = aoac_scaling(Lab(dataset, root, features, split, seed, classes=classes))
rows = rows.rename(columns={"metric": "settings"}).assign(recipe=rows["variant"])
Table(
    side_by_side(rows, ["recipe", "settings"]),
    "aoac-scaling",
    "Accuracy (%) on validation classes, with the paper's settings and the package's defaults.",
)

# %% tags=["answer"]
both = quotable(rows).pivot(index=["kind", "dataset", "features", "recipe"], columns="settings")[
    "value"
]
lead = both["defaults"] - both["Eq. (16)"]
say(
    "AOAC stops when its encoder stops changing. It then predicts each unseen class's features "
    "from its description, and gives an image to the nearest class. The published settings depend "
    "on a scale of the features that the paper does not state, so tune them for your own. On our "
    "features, the package's defaults beat them in "
    f"{share((lead > 0).sum(), len(lead), 'comparison')}."
)

# %% [markdown]
# ## Exercises
#
# **1.** Which method is AOAC if it stops after one update of $Q$? What does that imply for its
# training time?
#
# :::{dropdown} Solution
# The first update has $Y = S$, which makes it the semantic autoencoder (SAE) of
# {cite:t}`kodirov2017sae`. Try it with `max_iter = 1`. Eq. (14) needs two updates before it can
# stop, so with the same solver AOAC cannot train faster than SAE.
# :::
#
# **2.** Suppose that $\lambda_1 = 1$ suits images of unit length. At what length would the first
# update with $\lambda_1 = 150000$ give the same classifier?
#
# :::{dropdown} Solution
# We need $150000\,s^2 = 1$, so $s \approx 0.0026$.
# :::
