# %% [markdown]
# # AOAC's objective: Eqs. (1) to (3)
#
# What does AOAC minimise, and why does it need three terms?

# %% [markdown] tags=["answer"]
# AOAC, the autoencoder with an attribute constraint, asks one matrix to turn an image's features
# into attributes and back. Two terms measure those two errors. Alone they would only find principal
# components, so a third holds each image's attributes near its class's description.

# %% [markdown]
# A map from features to attributes is trained on seen classes only, so it is free to throw away
# whatever those classes do not need. {cite:t}`wang2017aoac` guard against that as
# {cite:t}`kodirov2017sae` do: the attributes must also rebuild the features. What is new in AOAC is
# that each image gets *virtual* attributes of its own, which are learnt, because no image has
# exactly the attributes of its class.
#
# Images are columns here, as in the paper. It calls the seen classes *sources*, and gives their
# symbols a subscript $s$ that we drop.
#
# | Symbol | Shape | Meaning |
# |---|---|---|
# | $X$ | $d \times N$ | features of the $N$ training images |
# | $P$ | $k \times c$ | prototypes $p_j$: the $k$ attributes of each of the $c$ seen classes |
# | $M$ | $N \times c$ | $m_{ij} = 1$ if image $i$ is in class $j$, otherwise 0 |
# | $S = PM^\top$ | $k \times N$ | each image's class prototype (our symbol) |
# | $Y$ | $k \times N$ | virtual attributes, one column $y_i$ for each image |
# | $Q$ | $k \times d$ | the encoder |
# | $Q^*$ | $d \times k$ | the decoder |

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

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import zsl
from book.experiments import textbook
from book.experiments.data import load, reduced
from book.support.derivation import in_columns
from book.support.figures import diagram
from book.support.prose import count
from book.support.theme import BLUE, GREEN, ORANGE, label, say, show, use_style

use_style()

# %% tags=["answer"]
boxes = {
    "X": (0.15, 0.92, "features\n$X$", BLUE),
    "decoded": (0.85, 0.92, "decoded\n$Q^\\top Y$", BLUE),
    "QX": (0.15, 0.64, "encoded\n$QX$", ORANGE),
    "Y": (0.85, 0.64, "virtual\nattributes $Y$", ORANGE),
    "S": (0.85, 0.36, "seen\nprototypes $S$", GREEN),
    "p": (0.12, 0.08, "unseen\nprototype $p$", GREEN),
    "Qp": (0.52, 0.08, "decoded\n$Q^\\top p$", BLUE),
    "x": (0.91, 0.08, "test\nimage $x$", BLUE),
}
arrows = [("X", "QX", "$Q$"), ("Y", "decoded", "$Q^\\top$"), ("p", "Qp", "$Q^\\top$")]
losses = [
    ("X", "decoded", "$\\|X - Q^\\top Y\\|^2$"),
    ("QX", "Y", "$\\lambda_1 \\|QX - Y\\|^2$"),
    ("Y", "S", "$\\lambda_2 \\|Y - S\\|^2$"),
    ("Qp", "x", "cos"),
]
figure = diagram(boxes, arrows, losses, height=3.9, width=3.8)
figure.axes[0].axhline(0.24, color="0.7", linewidth=1)
for height, stage in (0.26, "Training, Eq. (3)"), (0.18, "Testing, Eq. (15)"):
    figure.axes[0].text(0, height, stage, fontsize=9, weight="bold")
show(
    figure,
    "AOAC, after the paper's Figure 1. Arrows are maps, and dotted lines are comparisons. "
    "$\\lambda_1$ and $\\lambda_2$ are weights.",
    alt="Block diagram: Q encodes features, its transpose decodes virtual attributes, and three "
    "squared errors tie features, virtual attributes and prototypes together.",
)

# %% [markdown]
# We check each step on a small problem, whose features and prototypes are centred and have unit
# length. The function `error` is the squared Frobenius norm $\|\cdot\|_F^2$, the sum of a matrix's
# squared entries.

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
X, P, y, *_ = in_columns(reduced(data, None, per_class, seed), n_features, n_attributes)
M = np.eye(P.shape[1])[y]
S = P @ M.T
(d, N), (k, c) = X.shape, P.shape
rng = np.random.default_rng(seed)


def error(difference):
    return np.sum(difference**2)


# %%
say(f"Every number here is **live** ({label(data)}), with $d={d}$, $N={N}$, $k={k}$ and $c={c}$.")

# %% [markdown]
# ## Eq. (1): an autoencoder
#
# An autoencoder turns each image into a *code* of $k$ numbers, and rebuilds the image from that
# code:
#
# \begin{equation*}
# \begin{aligned}
# & \min_{Q,\,Q^*} \|X - Q^* Q X\|_F^2 \\
# & \text{subject to } QX = Y.
# \end{aligned} \tag{1}
# \end{equation*}
#
# So far the constraint only gives the code a name, because nothing else mentions $Y$. The product
# $Q^*Q$ has rank at most $k$, so the best it can do is project onto the $k$ leading principal
# directions of $X$. The error left is the sum of the other squared singular values.
#
# The code need not mean anything, either. For any invertible $G$, the pair $GQ$ and $Q^*G^{-1}$
# has the same product.

# %%
U, singular_values, _ = np.linalg.svd(X, full_matrices=False)
Q = U[:, :k].T
least = error(singular_values[k:])

G = rng.normal(size=(len(Q), len(Q)))
assert np.isclose(error(X - (Q.T @ np.linalg.inv(G)) @ (G @ Q) @ X), least)

# %% [markdown]
# ## Eq. (2): tied weights
#
# Setting $Q^* = Q^\top$ halves the unknowns:
#
# \begin{equation*}
# \begin{aligned}
# & \min_{Q} \|X - Q^\top Q X\|_F^2 \\
# & \text{subject to } QX = Y.
# \end{aligned} \tag{2}
# \end{equation*}
#
# While $Y$ is free, tying costs nothing, since the principal directions are already a tied
# solution. It does remove some freedom. A rotation of the code keeps the error, but a general $G$
# no longer does.

# %%
rotation = np.linalg.qr(G)[0]
assert np.isclose(error(X - (rotation @ Q).T @ (rotation @ Q) @ X), least)
assert error(X - (G @ Q).T @ (G @ Q) @ X) > least + 1

# %% [markdown]
# ## Eq. (3): a code that means attributes
#
# To give the code a meaning we could demand $Y = S$. Then $QX = S$ is $kN$ equations in $kd$
# unknowns, and with more images than features it usually has no solution. Least squares shows how
# near it can come.

# %%
nearest = np.linalg.lstsq(X.T, S.T, rcond=None)[0].T
missed = error(nearest @ X - S) / error(S)

# %%
say(f"The best linear encoder leaves {missed:.0%} of $\\|S\\|_F^2$ unexplained.")

# %% [markdown]
# So the paper relaxes the demand. It writes $Y$ for $QX$ in the decoder's term, turns the
# constraint into a penalty of weight $\lambda_1$, and pulls each $y_i$ toward its class's prototype
# with weight $\lambda_2$:
#
# \begin{equation*}
# \begin{aligned}
# \min_{Q,\,Y}\; & \|X - Q^\top Y\|_F^2 \\
# & + \lambda_1 \|QX - Y\|_F^2 \\
# & + \lambda_2 \sum_{i,\,j} m_{ij} \|y_i - p_j\|_2^2
# \end{aligned} \tag{3}
# \end{equation*}
#
# The paper prints only $Q$ under the $\min$, but goes on to minimise over $Y$ as well. It also
# calls Eq. (3) a rewriting of Eq. (2), but this is a different problem, since Eq. (2) does not
# involve the prototypes.
#
# Each row of $M$ holds a single 1, so the double sum is just $\|Y - S\|_F^2$.

# %%
Y = S + 0.1 * rng.normal(size=S.shape)
double_sum = sum(M[:, j] @ np.sum((Y - P[:, [j]]) ** 2, axis=0) for j in range(c))
assert np.isclose(double_sum, error(Y - S))


def terms(Q, Y):
    return np.array([error(X - Q.T @ Y), error(Q @ X - Y), error(Y - S)])


# %% [markdown]
# The package must report the same objective. It takes images in rows, hence the transposes, and we
# get its $Y$ from the update of the [next chapter](aoac_updates.py).


# %%
def fit(lambda1):
    model = zsl.AOAC(lambda1=lambda1, lambda2=lambda2, y_update="exact", preprocess=None)
    Q = model.fit(X.T, y, P.T).projection_
    return model, terms(Q, textbook.update_virtual(X, S, Q, lambda1, lambda2, exact=True))


model, values = fit(lambda1)
assert np.isclose(values @ [1, lambda1, lambda2], model.objective_[-1])

# %% [markdown]
# ## What the weights trade
#
# A large $\lambda_1$ restores the constraint $QX = Y$. It can do so by letting $Y$ drift from the
# prototypes, and not only by improving $Q$.

# %% tags=["hide-input"]
weights = np.logspace(-2, 3, 11)
names = ["decoding, $X - Q^\\top Y$", "encoding, $QX - Y$", "drift, $Y - S$"]
trade = pd.DataFrame([fit(weight)[1] / N for weight in weights], weights, names)

figure, axes = plt.subplots()
sns.lineplot(trade, markers=True, ax=axes)
axes.set(xscale="log", yscale="log", xlabel="$\\lambda_1$", ylabel="Squared error per image")
show(
    figure,
    f"The unweighted terms of Eq. (3) after {count(model.n_iter_, 'iteration')}, at "
    f"$\\lambda_2={lambda2:g}$.",
    alt="Three curves on logarithmic axes: the decoding, encoding and drift errors by lambda 1.",
)

# %% [markdown]
# ## Exercises
#
# **1.** What does Eq. (3) become as $\lambda_2 \to \infty$?
#
# :::{dropdown} Solution
# Any drift costs too much, so $Y = S$. The first two terms remain, with $S$ for $Y$. That is the
# semantic autoencoder (SAE) of {cite:t}`kodirov2017sae`.
# :::
#
# **2.** Show that with $\lambda_2 = 0$ the minimum of Eq. (3) is that of Eq. (2).
#
# :::{dropdown} Solution
# $Q^\top Y$ has rank at most $k$, so the first term is at least the error of principal component
# analysis, and the second is at least 0. The principal directions, with $Y = QX$, reach both bounds
# at once. The prototypes play no part, so this optimum is useless for zero-shot learning.
# :::
