# %% [markdown]
# # An untied decoder for AOAC
#
# Does AOAC do better if its decoder need not be the transpose of its encoder?

# %% [markdown]
# {cite:t}`wang2017aoac` tie the two in [Eq. (2)](aoac_model.py) to simplify the problem. Their
# discussion says that the decoder is really $Q^{-1}$, and leaves removing that error to future
# work. A $k \times d$ matrix has no inverse, so we go back to Eq. (1) and learn the decoder.
#
# The symbols are [AOAC's](aoac_model.py), and the decoder is now $D$ ($d \times k$).

# %% tags=["parameters"] small={"per_class": 3}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 6  # training images kept of each class, in the derivation
n_features = 128  # principal components kept, in the derivation
n_attributes = 48  # attributes kept: those that vary most
gamma = 10.0
lambda1 = 1.0
lambda2 = 10.0
n_iter = 5
tune = False  # True tunes the live models too

# %%
import numpy as np
from sklearn.model_selection import ParameterGrid

import zsl
from book.experiments import textbook
from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.aoac_variants import RIDGE, TIED, UNTIED, aoac_untied
from book.experiments.untied import UntiedAOAC
from book.experiments.verdicts import Claim
from book.support.derivation import in_columns, slope
from book.support.findings import answer, conclusions
from book.support.reporting import sources
from book.support.tables import Table, side_by_side
from book.support.theme import say, use_style

use_style()

# %% [markdown]
# ## The objective
#
# Put $D$ for $Q^\top$ in Eq. (3). That alone is not enough, because it was the tie to the encoder
# that kept the decoder small. With fewer seen classes than attributes, a free $D$ is not even
# determined. We add a ridge penalty of weight $\gamma$ to both maps:
#
# $$
# \begin{aligned}
# J = {} & \|X - DY\|_F^2 + \gamma\|D\|_F^2 \\
# & + \lambda_1 \bigl(\|QX - Y\|_F^2 + \gamma\|Q\|_F^2\bigr) \\
# & + \lambda_2\|Y - S\|_F^2 .
# \end{aligned}
# $$

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
X, P, y, *_ = in_columns(reduced(data, None, per_class, seed), n_features, n_attributes)
S = P[:, y]
d, k = len(X), len(P)


def J(D, Q, Y):
    decoding = np.sum((X - D @ Y) ** 2) + gamma * np.sum(D**2)
    encoding = np.sum((Q @ X - Y) ** 2) + gamma * np.sum(Q**2)
    return decoding + lambda1 * encoding + lambda2 * np.sum((Y - S) ** 2)


# %% [markdown]
# ## Three updates
#
# For fixed $Y$, no term holds both maps, so each is a ridge regression of its own:
#
# \begin{align*}
# D &= XY^\top (YY^\top + \gamma I_k)^{-1}, \\
# Q &= YX^\top (XX^\top + \gamma I_d)^{-1}.
# \end{align*}
#
# For fixed maps, the gradient in $Y$ is
#
# $$
# \begin{aligned}
# & 2D^\top(DY - X) + 2\lambda_1(Y - QX) \\
# & \quad + 2\lambda_2(Y - S),
# \end{aligned}
# $$
#
# which vanishes where
#
# $$
# \begin{aligned}
# & \bigl(D^\top D + (\lambda_1 + \lambda_2) I_k\bigr) Y \\
# & \quad = (D^\top + \lambda_1 Q) X + \lambda_2 S .
# \end{aligned}
# $$


# %%
def update_maps(Y):
    D = np.linalg.solve(Y @ Y.T + gamma * np.eye(k), Y @ X.T).T
    Q = np.linalg.solve(X @ X.T + gamma * np.eye(d), X @ Y.T).T
    return D, Q


def update_virtual(D, Q):
    target = (D.T + lambda1 * Q) @ X + lambda2 * S
    return np.linalg.solve(D.T @ D + (lambda1 + lambda2) * np.eye(k), target)


# %% [markdown]
# We check that each update leaves $J$ with no slope, and that $D = Q^\top$ gives back AOAC's exact
# update of $Y$.

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
D, Q = update_maps(S)
Y = update_virtual(D, Q)

slopes = [
    slope(lambda D: J(D, Q, S), D, rng.normal(size=D.shape)),
    slope(lambda Q: J(D, Q, S), Q, rng.normal(size=Q.shape)),
    slope(lambda Y: J(D, Q, Y), Y, rng.normal(size=Y.shape)),
]
assert np.allclose(slopes, 0, atol=1e-6)

tied = textbook.update_virtual(X, S, Q, lambda1, lambda2, exact=True)
assert np.allclose(update_virtual(Q.T, Q), tied)

# %% [markdown]
# We start from $Y = S$, alternate, and classify by Eq. (15) with $D p$ in place of $Q^\top p$. The
# estimator `UntiedAOAC` does the same.

# %%
Y, history = S, []
for _ in range(n_iter):
    D, Q = update_maps(Y)
    Y = update_virtual(D, Q)
    history.append(J(D, Q, Y))
assert (np.diff(history) <= 1e-9 * history[0]).all()

model = UntiedAOAC(gamma=gamma, lambda1=lambda1, lambda2=lambda2, max_iter=n_iter)
assert np.allclose(model.set_params(preprocess=None).fit(X.T, y, P.T).decoder_, D.T)

# %% [markdown]
# ## Does it help?
#
# The first $D$ is plain ridge regression from prototypes to features. It uses neither the encoder
# nor the virtual attributes, so we list it separately, to see whether they add anything.

# %%
lab = Lab(dataset, root, features, split, seed, classes=classes, full=tune)
accuracy = select(aoac_untied(lab), metric="zsl")
sizes = [len(ParameterGrid(method.search_space)) for method in (zsl.AOAC, UntiedAOAC)]
Table(
    side_by_side(accuracy, index="variant").rename_axis("decoder"),
    "aoac-untied",
    f"Accuracy (%) on unseen test classes. Recorded runs are tuned, over {sizes[0]} settings for "
    f"the tied model and {sizes[1]} for the untied one.",
)

# %% tags=["hide-input"]
runs = {name: {"experiment": "aoac_untied", "variant": name} for name in (UNTIED, TIED, RIDGE)}
questions = [
    Claim("Untying raises accuracy", runs[UNTIED], [runs[TIED]], asked_by="book"),
    Claim("The untied model beats its first update", runs[UNTIED], [runs[RIDGE]], asked_by="book"),
]
say(conclusions(questions))

# %% tags=["answer"]
say(f"{answer(questions[0])} With a decoder of its own, AOAC becomes a pair of ridge regressions.")

# %% [markdown]
# ## Exercises
#
# **1.** Why would the problem be ill-posed with $\gamma = 0$ on the animals of AwA, which have
# 40 seen classes and 85 attributes?
#
# :::{dropdown} Solution
# $SS^\top$ is $85 \times 85$ with rank at most 40. The data say nothing about what $D$ does to the
# remaining directions, yet unseen prototypes have components there. Any $\gamma > 0$ sends them to
# 0.
# :::
#
# **2.** Show that AOAC's first update is a ridge regression too. What is its penalty?
#
# :::{dropdown} Solution
# Multiply Eq. (12), at $Y = S$, by an eigenvector $v$ of $XX^\top$ with eigenvalue $\sigma$. Then
#
# $$
# Qv = (1 + \lambda_1)(SS^\top + \lambda_1 \sigma I)^{-1} SX^\top v .
# $$
#
# Each principal direction has its own penalty $\lambda_1\sigma$, so the tie shrinks the directions
# of most variance hardest. The untied decoder uses one $\gamma$ for all.
# :::

# %%
say(sources(lab, "aoac_untied"))
