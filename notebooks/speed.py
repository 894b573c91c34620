# %% [markdown]
# # Speed
#
# How little work does AOAC need, and how fast is the package?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
n_features = 128  # principal components kept for the derivation
lambda1 = 1.0
lambda2 = 10.0

# %%
import numpy as np
from scipy.linalg import hessenberg, solve_banded

import zsl
from book.experiments import textbook
from book.experiments.data import load, reduced
from book.experiments.results import recorded
from book.support import bench_report as report
from book.support.derivation import in_columns
from book.support.theme import say, show, use_style

use_style()

# %% tags=["answer"]
cases = report.timings()
say(
    "AOAC needs one pass over the images and one matrix decomposition. Further iterations and "
    f"settings then cost little. {report.headline(cases)}"
)

# %% tags=["answer"]
if cases["ratio"].notna().any():
    show(
        report.ratio_plot(cases),
        "Recorded: the baseline's time over ours, with a point for each input. "
        "[The benchmark](#the-benchmark) describes each job.",
        alt="Speed ratios on a logarithmic axis, with a row for each job and a line at one.",
    )

# %% [markdown]
# ## Why AOAC is cheap
#
# In the paper's Algorithm 1, each iteration multiplies matrices with a column for every image, and
# solves a Sylvester equation from scratch. Three observations remove nearly all of that and change
# no result. The symbols are those of [the objective](aoac_model.py).

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
X, P, y, *_ = in_columns(reduced(data, None, 10, seed), n_features)
S = P[:, y]


def close(first, second):
    return np.linalg.norm(first - second) < 1e-6 * np.linalg.norm(second)


# %% [markdown]
# ### 1. The loop never needs the images
#
# The update of $Q$ uses $Y$ only through $YY^\top$ and $YX^\top$. Either update of $Y$ has the form
# $Y = EX + FS$. For Eq. (6), $F = fI$ and $E = (1 - f)Q$, with
# $f = \lambda_2 / (1 + \lambda_1 + \lambda_2)$. Therefore
#
# $$
# \begin{aligned}
# YX^\top = {} & E\,XX^\top + F\,SX^\top, \\
# YY^\top = {} & YX^\top E^\top \\
# & + (E\,XS^\top + F\,SS^\top)F^\top .
# \end{aligned}
# $$
#
# The three sums $XX^\top$, $SX^\top$ and $SS^\top$ are all that the algorithm needs. They take one
# pass, add up over chunks or machines, and do not grow with $N$.

# %%
XX, SX, SS = X @ X.T, S @ X.T, S @ S.T
f = lambda2 / (1 + lambda1 + lambda2)


def sums_of_virtual(Q):
    E = (1 - f) * Q
    YX = E @ XX + f * SX
    return YX @ E.T + f * (E @ SX.T + f * SS), YX


Q = textbook.update_projection(X, S, lambda1)
Y = textbook.update_virtual(X, S, Q, lambda1, lambda2)
assert all(map(close, sums_of_virtual(Q), (Y @ Y.T, Y @ X.T)))

# %% [markdown]
# ### 2. One decomposition serves every iteration
#
# Eq. (12) is $AQ + \lambda_1 Q\,XX^\top = C$, and $XX^\top$ never changes. Reduce it once to
# $HTH^\top$, with $H$ orthogonal and $T$ tridiagonal, which costs about a third of finding its
# eigenvectors. Diagonalise the small $A = U \operatorname{diag}(a) U^\top$. Then row $i$ of
# $U^\top Q H$ solves
#
# $$
# (a_i I + \lambda_1 T)\, q_i = c_i ,
# $$
#
# where $c_i$ is row $i$ of $U^\top C H$. A tridiagonal system takes $O(d)$ steps. Where $a_i = 0$,
# $c_i$ is zero too, and $q_i = 0$ is the solution of least norm.

# %%
T, H = hessenberg(XX, calc_q=True)  # tridiagonal, because XX is symmetric
bands = np.array([[0, *np.diag(T, 1)], np.diag(T), [*np.diag(T, -1), 0]])


def solve(YY, YX):
    a, U = np.linalg.eigh(YY)
    a, U = a[a > 1e-13 * a[-1]], U[:, a > 1e-13 * a[-1]]
    rows = zip(a, (1 + lambda1) * U.T @ YX @ H, strict=True)
    q = [solve_banded((1, 1), lambda1 * bands + [[0], [a_i], [0]], c_i) for a_i, c_i in rows]
    return U @ q @ H.T


Q = solve(SS, SX)
for _ in range(4):
    Q = solve(*sums_of_virtual(Q))

package = zsl.AOAC(lambda1=lambda1, lambda2=lambda2, preprocess=None).fit(X.T, y, P.T)
assert close(Q @ X, textbook.aoac(X, S, lambda1, lambda2, 5) @ X)
assert close(Q, package.projection_)

# %% [markdown]
# ### 3. Attributes stay in the span of the seen classes
#
# $Y$ starts at $S$, and each update only mixes columns that lie in the span of the seen prototypes.
# So the $k$ rows of $Q$ and $Y$ can shrink to as many as there are seen classes.

# %%
assert close(P @ np.linalg.pinv(P) @ Q, Q)

# %% [markdown]
# The package uses all three observations. When it tunes, it finds the eigenvectors of $XX^\top$
# once, so that every setting's solve is only a division.
#
# ## The benchmark
#
# `make bench` times each job beside a plain baseline in one run, with the same inputs and threads
# and no cache. A short job's time is the best of a few calls. The run fails if results that should
# agree do not. A command's time includes starting Python and loading the data.

# %% folded="each job, its baseline and its ratio"
described = {
    "AOAC fit": "The baseline is five iterations on SciPy's `solve_sylvester`, with $XX^\\top$ "
    "formed once. The split is the standard one, with at most 80 images a class.",
    "AOAC search": "We search 100 pairs of weights on one fold. The baseline calls our own fit "
    "100 times.",
    "ESZSL process": "We run `zsl evaluate` with ESZSL. The baseline is a NumPy script that tries "
    "49 settings, refits and tests. On a small job, most of our time goes on imports.",
    "Prediction": "We classify all unseen test images from their raw features. The baseline, "
    "SciPy's `cdist`, gets them already preprocessed and embedded.",
    "Default, tuned": "We tune the [default method](default_method.py). The baseline trains one "
    "network, by the method of class normalisation.",
    "SADLE fit": "The baseline is a plain PyTorch loop in float32. Ours multiplies in bfloat16, "
    "which not every processor supports.",
    "SADLE fit, float32": "Here ours uses float32 too.",
    "SADLE to an accuracy": "Both train until they are within a point of the baseline's best "
    "validation accuracy.",
    "SADLE to an accuracy, float32": "Here ours uses float32 too.",
    "SADLE in bfloat16": "The baseline is our own loop in float32.",
    "zsl extract": "The baseline is a `transformers` script at its best batch size.",
    "zsl predict, one picture": "The baseline is the same script.",
    "zsl export": "The baseline writes only the features' MATLAB file, with SciPy. We use SciPy "
    "too, and much of the time goes on writing each row's name.",
}
say(report.jobs(cases, described))

# %% folded="the times of each case"
report.details(cases)

# %% [markdown]
# Some jobs have no fair baseline, so we give only their times. *One prediction* classifies a single
# feature vector. The commands use the default method on generated features, and their times include
# any tuning.

# %% folded="the jobs without a baseline"
report.commands(cases)

# %% [markdown]
# ## Growth with size
#
# Here the default method is fitted to a memory-mapped file of generated features, and classifies
# every row. There are 2,048 features unless the figure says otherwise. The memory is what NumPy
# allocates at its peak, without that file.

# %% tags=["hide-input"]
sizes = recorded("scaling")
if sizes.empty:
    say("This job is not recorded: run `make bench`.")
else:
    show(
        report.growth_plot(sizes),
        "Recorded time (left) and peak memory (right).",
        alt="Six panels of fitting and prediction time and memory against three sizes.",
    )
    say(report.growth(sizes))

# %% folded="the times with thousands of seen classes, and with very wide features"
large = recorded("many_classes")
report.many_classes(large) if len(large) else say("This job is not recorded: run `make bench`.")

# %% [markdown]
# ## More cores, and a cluster
#
# To spread the work over cores, pass `--jobs` to a command. In Python, wrap the call in joblib's
# configuration, as this example does for a Dask cluster. On two cores, one process is usually
# quicker for the methods that have a closed form.
#
# ```python
# from dask.distributed import Client  # pip install ".[cluster]"
# from joblib import parallel_config
#
# with Client(), parallel_config("dask"):
#     tuned, trials, estimate = zsl.tune(model, X, y, prototypes)
# ```
#
# ## Exercises
#
# **1.** Find $E$ and $F$ for the exact update of $Y$.
#
# :::{dropdown} Solution
# With $W = (QQ^\top + (\lambda_1 + \lambda_2) I)^{-1}$, they are $E = (1 + \lambda_1) WQ$ and
# $F = \lambda_2 W$.
# :::
#
# **2.** Forming $XX^\top$ is now the largest cost. Why not do it in float32?
#
# :::{dropdown} Solution
# The solve divides by the small eigenvalues of $XX^\top$. Float32 keeps seven digits, so any
# eigenvalue below about $10^{-7}$ of the largest would be rounding error, and so would $Q$ in that
# direction.
# :::

# %%
say(report.hardware())
