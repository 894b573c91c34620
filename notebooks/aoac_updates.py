# %% [markdown]
# # AOAC's two updates: Eqs. (4) to (13)
#
# How is AOAC's objective minimised, and does the printed update do it?

# %% [markdown]
# The [previous chapter](aoac_model.py) reached the objective
#
# $$
# \begin{aligned}
# J(Q, Y) = {} & \|X - Q^\top Y\|_F^2 \\
# & + \lambda_1\|QX - Y\|_F^2 \\
# & + \lambda_2\|Y - S\|_F^2 .
# \end{aligned}
# $$
#
# $X$ ($d \times N$) holds the features, $Y$ ($k \times N$) the virtual attributes and $S$
# ($k \times N$) each image's class prototype. $Q$ ($k \times d$) is the encoder.
#
# The product $Q^\top Y$ makes $J$ non-convex. With either matrix fixed, though, it is a convex
# quadratic in the other. So {cite:t}`wang2017aoac` minimise over each in turn.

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
lambda1 = 0.1
lambda2 = 0.1  # small weights make the slip in Eq. (6) easy to see
n_iter = 20

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import MaxNLocator
from scipy.linalg import solve_sylvester

import zsl
from book.experiments import textbook
from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.studies.aoac_variants import aoac_y_update
from book.support.derivation import in_columns, slope
from book.support.marks import UPDATES, styled
from book.support.prose import count, number
from book.support.reporting import quotable
from book.support.tables import Table, side_by_side
from book.support.theme import label, say, show, use_style

use_style()

# %% [markdown]
# We use the same small problem as before, and test each formula at a random $Q$ and $Y$. The module
# `textbook` holds the paper's equations as plain functions.

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
X, P, y, *_ = in_columns(reduced(data, None, per_class, seed), n_features, n_attributes)
M = np.eye(P.shape[1])[y]
S = P @ M.T
(d, N), k = X.shape, len(P)

rng = np.random.default_rng(seed)
Q = rng.normal(size=(k, d)) / np.sqrt(k)
Y = S + 0.1 * rng.normal(size=S.shape)


def J(Q, Y):
    return textbook.objective(X, S, Q, Y, lambda1, lambda2)


# %%
say(f"Numbers are **live** ({label(data)}) unless marked, with $d={d}$, $N={N}$ and $k={k}$.")

# %% [markdown]
# ## Eqs. (4) and (5): two smaller problems
#
# With $Q$ fixed, all three terms depend on $Y$:
#
# \begin{equation*}
# \begin{aligned}
# \min_{Y}\; & \|X - Q^\top Y\|_F^2 \\
# & + \lambda_1 \|QX - Y\|_F^2 \\
# & + \lambda_2 \sum_{i,\,j} m_{ij} \|y_i - p_j\|_2^2
# \end{aligned} \tag{4}
# \end{equation*}
#
# With $Y$ fixed, the third term is a constant and can go:
#
# \begin{equation*}
# \begin{aligned}
# \min_{Q}\; & \|X - Q^\top Y\|_F^2 \\
# & + \lambda_1 \|QX - Y\|_F^2 .
# \end{aligned} \tag{5}
# \end{equation*}


# %%
def eq_5(Q):
    return np.sum((X - Q.T @ Y) ** 2) + lambda1 * np.sum((Q @ X - Y) ** 2)


other = rng.normal(size=Q.shape) / np.sqrt(k)
assert np.isclose(eq_5(other) - eq_5(Q), J(other, Y) - J(Q, Y))

# %% [markdown]
# ## Eqs. (6) and (7): the update of Y
#
# The gradient of $\|AY - B\|_F^2$ in $Y$ is $2A^\top(AY - B)$. Applied to each term of Eq. (4),
#
# $$
# \begin{aligned}
# \tfrac12 \nabla_Y J = {} & Q(Q^\top Y - X) \\
# & + \lambda_1 (Y - QX) + \lambda_2 (Y - S).
# \end{aligned}
# $$
#
# We check it against `slope`, a finite difference along a random direction.


# %%
def gradient_in_Y(Y):
    return 2 * (Q @ (Q.T @ Y - X) + lambda1 * (Y - Q @ X) + lambda2 * (Y - S))


direction = rng.normal(size=Y.shape)
numerical = slope(lambda Y: J(Q, Y), Y, direction)
assert np.isclose(np.vdot(gradient_in_Y(Y), direction), numerical)

# %% [markdown]
# The paper sets the gradient to zero and prints
#
# \begin{equation*}
# \begin{aligned}
# Y = {} & \bigl(QX + \lambda_1 QX + \tfrac{\lambda_2}{2} R^\top\bigr) \\
# & (I_N + \lambda_1 I_N + \lambda_2 I_N)^{-1},
# \end{aligned} \tag{6}
# \end{equation*}
#
# where $I_N$ is the $N \times N$ identity and
#
# $$
# \text{row } i \text{ of } R = \Bigl(\sum_{j=1}^{c} 2 m_{ij}\, p_j\Bigr)^{\top}. \tag{7}
# $$
#
# The sum in Eq. (7) picks out one prototype, so $R^\top = 2S$. The inverse in Eq. (6) only divides
# by a number. The printed $Y$ is therefore a weighted mean of $QX$ and $S$.

# %%
R = np.array([(2 * M[i] * P).sum(axis=1) for i in range(N)])
assert np.allclose(R.T, 2 * S)

numerator = Q @ X + lambda1 * Q @ X + lambda2 / 2 * R.T
printed = numerator @ np.linalg.inv((1 + lambda1 + lambda2) * np.eye(N))
assert np.allclose(printed, textbook.update_virtual(X, S, Q, lambda1, lambda2))

# %% [markdown]
# ### Eq. (6) does not minimise Eq. (4)
#
# Collect the terms in $Y$ in the gradient above. The minimiser solves
#
# $$
# \begin{aligned}
# & \bigl(QQ^\top + (\lambda_1 + \lambda_2) I_k\bigr)\, Y \\
# & \quad = (1 + \lambda_1)\, QX + \lambda_2 S .
# \end{aligned}
# $$
#
# Eq. (6) has the identity where $QQ^\top$ belongs. That would be right if the rows of $Q$ were
# orthonormal, but nothing makes them so. The correction costs one $k \times k$ solve. At the
# printed $Y$, half the gradient is not zero but $(QQ^\top - I_k)Y$.

# %%
exact = np.linalg.solve(Q @ Q.T + (lambda1 + lambda2) * np.eye(k), numerator)

assert np.allclose(gradient_in_Y(exact), 0)
assert np.allclose(gradient_in_Y(printed), 2 * (Q @ Q.T - np.eye(k)) @ printed)
assert J(Q, exact) < J(Q, printed)

# %% [markdown]
# ## Eqs. (8) and (9): a transpose
#
# The paper next moves $Q$ out of its transpose, and gives as the reason
#
# \begin{equation*}
# \begin{aligned}
# \operatorname{Tr}(X) &= \operatorname{Tr}(X^\top), \\
# \operatorname{Tr}(Q^\top Y) &= \operatorname{Tr}(Y^\top Q).
# \end{aligned} \tag{8}
# \end{equation*}
#
# Only a square matrix has a trace, and $X$ and $Q^\top Y$ are both $d \times N$. So Eq. (8) is
# undefined unless $d = N$. What the step needs is a trace of a square product, which holds for a
# residual $E$ of any shape:
#
# $$
# \begin{aligned}
# \|E\|_F^2 &= \operatorname{Tr}(E^\top E) \\
# &= \operatorname{Tr}(E E^\top) = \|E^\top\|_F^2 .
# \end{aligned}
# $$
#
# With $E = X - Q^\top Y$, Eq. (5) becomes
#
# \begin{equation*}
# \begin{aligned}
# \min_{Q}\; & \|X^\top - Y^\top Q\|_F^2 \\
# & + \lambda_1 \|QX - Y\|_F^2 .
# \end{aligned} \tag{9}
# \end{equation*}
#
# So the paper's result stands, although its reason does not.


# %%
def eq_9(Q):
    return np.sum((X.T - Y.T @ Q) ** 2) + lambda1 * np.sum((Q @ X - Y) ** 2)


E = X - Q.T @ Y
assert np.allclose([np.trace(E.T @ E), np.trace(E @ E.T)], np.sum(E**2))
assert np.isclose(eq_9(Q), eq_5(Q))

# %% [markdown]
# ## Eq. (10): the update of Q
#
# Half the gradient of Eq. (9) is
#
# $$
# Y(Y^\top Q - X^\top) + \lambda_1 (QX - Y)X^\top .
# $$
#
# Set it to zero and move the terms without $Q$ to the right:
#
# \begin{equation*}
# \begin{aligned}
# & YY^\top Q + \lambda_1 Q XX^\top \\
# & \quad = YX^\top + \lambda_1 YX^\top .
# \end{aligned} \tag{10}
# \end{equation*}

# %%
left = Y @ Y.T @ Q + lambda1 * Q @ X @ X.T
right = Y @ X.T + lambda1 * Y @ X.T

direction = rng.normal(size=Q.shape)
assert np.isclose(2 * np.vdot(left - right, direction), slope(eq_9, Q, direction))

# %% [markdown]
# ## Eqs. (11) to (13): a Sylvester equation
#
# $Q$ is multiplied from the left in one term and from the right in the other, so no single inverse
# isolates it. Name the three known matrices,
#
# \begin{equation*}
# \begin{aligned}
# A &= YY^\top, \quad B = \lambda_1 XX^\top, \\
# C &= (1 + \lambda_1)\, YX^\top,
# \end{aligned} \tag{11}
# \end{equation*}
#
# and Eq. (10) takes a standard form,
#
# $$
# AQ + QB = C, \tag{12}
# $$
#
# for which MATLAB and SciPy each have a solver:
#
# $$
# Q = \operatorname{sylvester}(A, B, C). \tag{13}
# $$

# %%
A, B, C = Y @ Y.T, lambda1 * X @ X.T, (1 + lambda1) * Y @ X.T
assert np.allclose(A @ Q + Q @ B - C, left - right)

solution = solve_sylvester(A, B, C)
assert np.allclose(A @ solution + solution @ B, C)
assert abs(slope(eq_9, solution, direction)) < 1e-6 * eq_9(solution)

# %% [markdown]
# The solution is unique unless an eigenvalue of $A$ and one of $B$ add to zero. Neither has a
# negative eigenvalue, so that happens just when both are singular. It is not rare: $A$ is singular
# with fewer seen classes than attributes, and $B$ with fewer images than features. `zsl.AOAC` then
# returns the solution of least norm.
#
# ## What the slip in Eq. (6) costs
#
# An exact update can only lower $J$, so alternating two of them must descend. The printed update
# has no such guarantee. The package offers both, as `y_update="paper"` and `"exact"`.

# %%
history = {}
for update in ("paper", "exact"):
    model = zsl.AOAC(lambda1=lambda1, lambda2=lambda2, max_iter=n_iter, y_update=update)
    history[update] = model.set_params(preprocess=None).fit(X.T, y, P.T).objective_
history = pd.DataFrame(history, index=range(1, n_iter + 1))

rises = (history.diff() > 1e-9 * history).sum()
assert rises["exact"] == 0

# %% tags=["hide-input"]
figure, axes = plt.subplots()
sns.lineplot(history.rename(columns=UPDATES) / N, ax=axes, **styled(UPDATES.values()))
axes.set(xlabel="Iteration", ylabel="Objective $J$ per image")
axes.xaxis.set_major_locator(MaxNLocator(integer=True))
show(
    figure,
    f"The objective during training, at $\\lambda_1={lambda1:g}$ and $\\lambda_2={lambda2:g}$. "
    f"Eq. (6) raises it in {count(rises['paper'])} of the steps.",
    alt="The objective by iteration, one curve for the printed update and one for the exact one.",
)

# %% [markdown]
# A lower objective need not mean a better classifier, so we also compare accuracies. The first pair
# of weights below is the package's default, and the last is the paper's.

# %%
rows = aoac_y_update(Lab(dataset, root, features, split, seed, classes=classes))
rows = rows.assign(update=rows["metric"].map({"paper": "Eq. (6)", "exact": "exact"}))
Table(
    side_by_side(rows, ["variant", "update"]).rename_axis(["λ₁, λ₂", "update of Y"]),
    "aoac-y-update",
    "Accuracy (%) on validation classes, after five iterations on whitened features.",
)

# %% tags=["answer"]
both = quotable(rows).pivot(index=["kind", "dataset", "features", "variant"], columns="metric")[
    "value"
]
gain = both["exact"] - both["paper"]
say(
    "AOAC updates its encoder and its virtual attributes in turn. The encoder's update is right, "
    "but the other, Eq. (6), has a slip that lets the objective rise. Correcting the slip changes "
    f"accuracy by at most {number(gain.abs().max())} points in our runs."
)

# %% [markdown]
# ## Exercises
#
# **1.** Why do the two updates nearly agree when $\lambda_1$ or $\lambda_2$ is large?
#
# :::{dropdown} Solution
# They differ only in the matrix that they invert: $QQ^\top + (\lambda_1 + \lambda_2)I$ against
# $I + (\lambda_1 + \lambda_2)I$. Once $\lambda_1 + \lambda_2$ is far above both 1 and the largest
# eigenvalue of $QQ^\top$, the first term of either hardly counts.
# :::
#
# **2.** Solve Eq. (12) from the eigendecompositions $A = U \operatorname{diag}(a) U^\top$ and
# $B = V \operatorname{diag}(b) V^\top$.
#
# :::{dropdown} Solution
# Multiply by $U^\top$ on the left and $V$ on the right. Entry $(i, j)$ then reads
#
# $$
# (U^\top Q V)_{ij} = \frac{(U^\top C V)_{ij}}{a_i + b_j} .
# $$
#
# Where $a_i + b_j = 0$ the entry is free, and choosing 0 gives the least norm. $V$ never changes
# between iterations.
# :::
