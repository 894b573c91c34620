# %% [markdown]
# # The default method
#
# What should you run if you only want the best answer?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
gamma = 0.25  # sharpness of the kernel, in steps 1 to 5; the studies below choose their own
ridge = 0.15  # penalty, in units of gamma

# %%
import numpy as np
import pandas as pd
import seaborn as sns
from scipy.spatial.distance import cdist

import zsl
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.default_method import ABLATIONS, START, WHOLE, default_ablation
from book.experiments.studies.few_pictures import BOTH, PICTURES, few_pictures, unbalanced
from book.experiments.verdicts import Claim
from book.support.figures import diagram, one_legend, panels
from book.support.findings import gains_plot
from book.support.prose import span
from book.support.reporting import basis, check_above_chance, headed, quotable, sources
from book.support.tables import Table, side_by_side
from book.support.theme import BLUE, GREEN, ORANGE, label, say, show, use_style
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import unit_rows
from zsl.core.metrics import per_class_accuracy
from zsl.core.training import prepare
from zsl.protocol.splits import rank_within_class

use_style()

# %% [markdown]
# ## The model
#
# A class's *prototype* is its description as a vector, such as its attributes. The prototype gives
# the class's mean a prior, and each picture updates it. "Unseen" and "seen" are the two ends, and a
# class may have any number of pictures in between. Every step is a closed form.

# %%
boxes = {
    "a": (0.22, 0.92, "prototype $a_c$", ORANGE),
    "prior": (0.22, 0.64, "prior mean $\\hat m(a_c)$,\ncovariance $P_c$", ORANGE),
    "pictures": (0.78, 0.92, "$n_c$ pictures", BLUE),
    "m": (0.78, 0.64, "their average $m_c$,\nnoise $N_c$", BLUE),
    "posterior": (0.5, 0.35, "posterior mean $\\bar\\mu_c$", GREEN),
    "x": (0.16, 0.07, "new picture $x$", BLUE),
    "score": (0.72, 0.07, "score $f(x, c)$", GREEN),
}
arrows = [
    ("a", "prior", "steps 2 and 3"),
    ("pictures", "m", "step 1"),
    ("prior", "posterior", "step 4"),
    ("m", "posterior", "step 4"),
    ("posterior", "score", "step 5"),
    ("x", "score", ""),
]
show(
    diagram(boxes, arrows, [], height=3.6, width=4),
    "A class is placed by its description and by whatever pictures it has.",
    alt="A prototype gives a prior and pictures give an average. Together they give a posterior "
    "mean, with which a new picture is matched.",
)

# %% [markdown]
# | Symbol | Shape | Meaning |
# |---|---|---|
# | $x$ | $d$ | a picture's features, whitened |
# | $A$ | $C \times q$ | prototypes $a_c$ of the $C$ classes that have pictures |
# | $n_c$ | | the number of pictures of class $c$ |
# | $M$ | $C \times d$ | their average features $m_c$, centred |
# | $\mu_c$ | $d$ | the true mean, which endless pictures would give |
# | $s^2$ | | the variance of a feature within a class |
# | $E$ | $C \times d$ | the errors $e_c$ of predicting each $m_c$ from the other classes |
#
# The method joins known parts. Predicting class means from attributes is EXEM
# {cite:p}`changpinyo2017exem`, the whitening is that of shrinkage discriminant analysis, and the
# seen-class offset is [calibrated stacking](calibration.py) {cite:p}`chao2016gzsl`. That
# combination was our *starting point*. It had been scored on these test classes more than once
# before we took it up, so figures that rest on it are slightly optimistic. The rest, with its fixed
# constants, was chosen on folds of the benchmarks' training classes.
#
# ## 1. Pictures scatter about their class's mean
#
# Suppose that all classes share one covariance $\Sigma$. A few thousand pictures estimate it
# poorly, so the `soft` recipe whitens by $0.7\,\Sigma + 0.3\,\bar\sigma^2 I$, where $\bar\sigma^2$
# is the average variance. The recipe first takes square roots of features and attributes that are
# not negative. It adds 0.3 of a typical attribute before the root, which would otherwise magnify
# small differences near 0. After whitening we take
#
# $$
# \begin{gathered}
# x \sim \mathcal N(\mu_c,\ s^2 I), \\
# \text{so}\quad m_c \sim \mathcal N(\mu_c,\ s^2 I / n_c).
# \end{gathered}
# $$
#
# The whitening was fitted to the training pictures, and makes them look tighter than new ones will.
# So $s^2$ divides their squared deviations by the degrees of freedom that it leaves.
#
# We work on the validation problem, where held-out seen classes play the new ones. One of those
# gets two pictures, so that the code below meets every case.

# %%
lab = Lab(dataset, root, features, split, seed, classes)
data = lab.data().validation(seed)
first = data.y[data.test_unseen] == data.unseen_classes[0]
added = first & (rank_within_class(data.y[data.test_unseen], seed) < 2)
rows = np.append(data.trainval, data.test_unseen[added])
images = LabelledFeatures.of(data.X, data.y, data.prototypes, rows)
model = zsl.make_model("kernelmeans", gamma=gamma, ridge=ridge)
train = prepare(model, images)

n = train.counts
centre = np.average(train.means, axis=0, weights=np.minimum(n, n @ n / n.sum()))
A, M = train.prototypes, train.means - centre
C, d = M.shape
s2 = train.noise / d


def signal_share(vectors, weights):
    """Return the vectors' mean squared length, and the share that is not the pictures' noise."""
    total = np.average(np.sum(vectors**2, axis=1), weights=weights)
    return total, max(1 - np.average(d * s2 / n, weights=weights) / total, 0.1)


# %% [markdown]
# ## 2. A description gives the mean a prior
#
# Classes with similar prototypes should have similar means. A Gaussian process says so: for each
# feature, up to a common scale,
#
# $$
# \begin{gathered}
# \operatorname{Cov}(\mu_b, \mu_c) = k(a_b, a_c) + \lambda\,[b = c], \\
# k(a, a') = \exp(-\gamma \|a - a'\|^2 / V).
# \end{gathered}
# $$
#
# $V$ is the prototypes' total variance, and $\lambda$, which is `gamma` times `ridge`, is what no
# description explains. An observed mean adds its noise $\nu_c \propto s^2 / n_c$ to the diagonal,
# so a class with few pictures teaches the others little. With $K = k(A, A)$ and
# $G = (K + \lambda I + \operatorname{diag} \nu)^{-1}$, a class with prototype $a$ and no picture
# has the mean and variance
#
# $$
# \begin{gathered}
# \hat m(a) = k(a, A)\, G M, \\
# v(a) = 1 + \lambda - k(a, A)\, G\, k(A, a).
# \end{gathered}
# $$
#
# To put $\nu_c$ on the kernel's scale, we match the spread that the kernel expects of the means,
# $\lambda + 1 - e^{-2\gamma}$, to the spread that they have. We count half of that noise.


# %%
def kernel(first, second):
    return np.exp(-gamma * cdist(first, second, "sqeuclidean") / A.var(axis=0).sum())


penalty = gamma * ridge
total, signal = signal_share(M, n)
nu = 0.5 * d * s2 / n * (penalty + 1 - np.exp(-2 * gamma)) / (signal * total)
K = kernel(A, A) + np.diag(penalty + nu)
G = np.linalg.inv(K)

# %% [markdown]
# ## 3. The errors give the prior its covariance
#
# A class with pictures needs its prior too: what the *other* classes predict of it. No refitting is
# needed. By the formula for the inverse of a partitioned matrix, that prediction is $m_c - e_c$
# with variance $v_c$, where
#
# $$
# \begin{gathered}
# e_c = (GM)_c \,/\, G_{cc}, \\
# v_c = 1 / G_{cc} - \nu_c.
# \end{gathered}
# $$
#
# We check both against conditioning the joint Gaussian on the other classes, for the class with the
# fewest pictures.

# %%
E, v = G @ M / np.diag(G)[:, None], 1 / np.diag(G) - nu

c = n.argmin()
rest = np.arange(C) != c
conditioning = np.linalg.solve(K[np.ix_(rest, rest)], K[rest, c])
assert np.allclose(M[c] - E[c], conditioning @ M[rest])
assert np.isclose(v[c], 1 + penalty - conditioning @ K[rest, c])

# %% [markdown]
# The errors show how far, and in which directions, a description misleads. Their covariance is
# $R = \sum_c w_c e_c e_c^\top$, with weights that sum to 1 and are smaller for noisy means. A share
# $\rho$ of it is not noise. From here on, $v$ is in units of its weighted average. As $R$ rests on
# only $C$ errors, the prior covariance of class $c$ is shrunk toward a sphere:
#
# $$
# \begin{aligned}
# P_c = \rho\, v_c \Big(&0.15\,(R - w_c e_c e_c^\top) \\
# &+ 0.85\,\frac{\operatorname{tr} R}{d}\, I\Big).
# \end{aligned}
# $$
#
# The class's own error is left out. Otherwise its noise would pass for a direction of real doubt.

# %%
w = (v.mean() + nu) ** -2
w /= w.sum()
R, (_, rho), typical = E.T * w @ E, signal_share(E, w), w @ v
v = v / typical

# %% [markdown]
# ## 4. Pictures update the mean
#
# A Gaussian prior and a Gaussian observation give a Gaussian posterior, whose mean is
#
# $$
# \begin{gathered}
# \bar\mu_c = m_c - N_c\,(P_c + N_c)^{-1} e_c, \\
# N_c = \kappa\, s^2 I / n_c.
# \end{gathered}
# $$
#
# It moves from the prior, at $n_c = 0$, to the pictures' average. $\kappa$ is `noise_weight`, which
# exceeds 1 because real noise is not spherical. If $P_c$ were a sphere, the pictures would get the
# weight
#
# $$
# t_c = \frac{n_c}{n_c + n_0}, \qquad n_0 = \frac{\kappa\, d s^2}{\rho \operatorname{tr} R},
# $$
#
# so a description is worth $n_0$ pictures. We check the update against the other form of Bayes'
# rule, which adds precisions.

# %%
noise = model.noise_weight * s2 / n
n0 = model.noise_weight * d * s2 / (rho * np.trace(R))
t = n / (n + n0)

# All the vectors lie in the span of the errors, where the matrices are at most C by C.
frame = np.linalg.svd(E, full_matrices=False)[2]
errors, identity = E @ frame.T, np.eye(len(frame))
R_small = errors.T * w @ errors


def prior_covariance(c):
    others = R_small - w[c] * np.outer(errors[c], errors[c])
    return rho * v[c] * (0.15 * others + 0.85 * np.trace(R) / d * identity)


shifts = [np.linalg.solve(prior_covariance(c) / noise[c] + identity, errors[c]) for c in range(C)]
posterior = M - shifts @ frame

precision = np.linalg.inv(prior_covariance(c))
pull = precision @ frame @ (M[c] - E[c]) + frame @ M[c] / noise[c]
assert np.allclose(frame @ posterior[c], np.linalg.solve(precision + identity / noise[c], pull))

# %%
say(f"Here a description is worth {n0:.1f} pictures (**live**: {label(lab.data())}).")

# %% [markdown]
# ## 5. Match
#
# The exact rule would score $x$ by a Gaussian density about $\bar\mu_c$, whose covariance is
# $s^2 I$ plus the posterior's. Real features are not that Gaussian, so we keep its three effects in
# a cosine.
#
# **Directions of doubt count for less.** We whiten once more, by $T = (I + \beta \tilde R /
# s^2)^{-1/2}$. $\beta$ is `error_weight`, and $\tilde R$ replaces each non-zero eigenvalue of $R$
# by its geometric mean with their average.
#
# **Length matters a little.** Euclidean distance favours the short means that a regression predicts
# when unsure, and a cosine ignores length. To get between them, pictures get one more coordinate
# $\ell$, the average length of a mean, and classes get $0.6\,\ell$.
#
# **An uncertain class is forgiven more.** Classes get a last coordinate $h_c$, which no picture
# shares, so that it only lowers the score. It is longer where the mean is surer:
#
# $$
# \begin{aligned}
# f(x, c) &= \cos\big([Tx,\ \ell,\ 0], \\
# &\qquad\quad [T\bar\mu_c,\ 0.6\,\ell,\ h_c]\big), \\
# h_c^2 &= \alpha\,\rho \operatorname{tr}(TRT)\,(2.5 - u_c), \\
# u_c &= \min(v_c, 2.5)\,(1 - t_c^2).
# \end{aligned}
# $$
#
# $\alpha$ is `variance_weight`. [Tuning](calibration.py) then chooses an offset, of which a class
# pays the share $t_c^3$ over the average of that, and at most all. The model itself suggests $t_c$
# in both places. The higher powers let a class with few pictures keep more of a new class's
# advantage.
#
# These lines reproduce the package's scores.

# %%
variances, vectors = np.linalg.eigh(R_small)
kept = variances > 1e-13 * variances.max()
variances, directions = variances[kept], vectors[:, kept].T @ frame
factors = (1 + model.error_weight * np.sqrt(variances * variances.mean()) / s2) ** -0.5
T = np.eye(d) - directions.T * (1 - factors) @ directions
lift = w @ np.linalg.norm(M @ T, axis=1)

new = data.unseen_classes[1:]
k_new = kernel(train.prototype_map(data.prototypes.to_numpy()[new]), A)
means = np.vstack([posterior, k_new @ G @ M])
v_all = np.append(v, (1 + penalty - np.sum(k_new @ G * k_new, axis=1)) / typical)
t_all = np.append(t, np.zeros(len(new)))
doubt = np.minimum(v_all, 2.5) * (1 - t_all**2)
h = np.sqrt(model.variance_weight * rho * (variances @ factors**2) * (2.5 - doubt))

tested = data.test_unseen[~first]
X = (train.feature_map(data.X[tested]) - centre) @ T
pictures = unit_rows(np.column_stack([X, np.full(len(X), lift), np.zeros(len(X))]))
embedded = unit_rows(np.column_stack([means @ T, np.full(len(h), 0.6 * lift), h]))
scores = pictures @ embedded.T - 0.02 * np.minimum(t_all**3 / np.mean(t**3), 1)

model.set_params(seen_offset=0.02).fit(images)
candidates = data.prototypes.iloc[[*images.seen, *new]]
assert np.allclose(scores, model.decision_function(data.X[tested], candidates), atol=1e-4)
accuracy = per_class_accuracy(data.y[tested], new[scores[:, C:].argmax(axis=1)])

# %%
say(
    f"With `gamma` at {gamma:g} and `ridge` at {ridge:g}, the {len(new)} validation classes that "
    f"have no picture score {accuracy:.1f}% among themselves (**live**)."
)

# %% [markdown]
# Past 1,000 classes, a sample of 1,000 spans the kernel and gives $R$, so a fit's time grows in
# step with the number of classes.
#
# ## A few pictures of a new class
#
# Half of the validation classes get a few pictures, and all classes are candidates. Recorded runs
# are tuned afresh for each number of pictures, as `zsl fit` would. Live runs are untuned.

# %% tags=["hide-input"]
few = quotable(few_pictures(lab, split="proposed"))


def curves(rows, hue, caption, alt):
    figure, parts = panels(rows, "pictures a class", "accuracy (%)")
    for axes, part in parts:
        sns.lineplot(part, x="x", y="value", hue=hue, marker="o", errorbar=None, ax=axes)
        axes.set_xticks(part["x"].unique())
    one_legend(figure)
    show(figure, caption, alt=alt)


curves(
    select(few, variant="half"),
    "metric",
    "Accuracy among all classes, as half of the validation classes get pictures.",
    "Lines of accuracy against the number of pictures for three groups of classes.",
)

# %% [markdown]
# Now every validation class gets the pictures, and only those classes are candidates. With no
# picture, the description works alone. For pictures alone, `noise_weight=0` puts each class at its
# pictures' average. These runs are untuned.

# %% tags=["hide-input"]
curves(
    select(few, variant=[BOTH, PICTURES]),
    "variant",
    "Accuracy among the validation classes, as all of them get pictures.",
    "Lines of accuracy against the number of pictures, with and without descriptions.",
)

# %% [markdown]
# ## Unbalanced classes
#
# We thin the training classes to between 1 picture and all that they have, 500 at most. The table
# groups them by size, and "none" stands for the validation classes. In the last variant, the
# classes of 1 or 2 pictures have only their descriptions.

# %% tags=["hide-input"]
sizes = side_by_side(unbalanced(lab, split="proposed"), "variant", "metric")
Table(sizes, "unbalanced", "Validation accuracy among all classes, by pictures a class.")

# %% [markdown]
# ## Several kinds of description
#
# Classes may have both attributes and word vectors. The squared distance in the kernel is then a
# sum over these sources, and one that knows little would blur one that knows much. So each source's
# term gets a weight of 1, 0.3, 0.1 or 0.03: whichever gives the smallest errors $E$. To see it
# work, we add a source of pure noise.

# %%
random = np.random.default_rng(seed).normal(size=(len(data.prototypes), 50))
random = pd.DataFrame(random, data.prototypes.index).add_prefix("noise:")
model.fit(data.X[data.trainval], data.y[data.trainval], data.prototypes.join(random))
assert model.source_weights_[-1] < model.source_weights_.max()

# %%
say(f"The noise gets a weight of {model.source_weights_[-1]:g}.")

# %% [markdown]
# ## What each part is worth
#
# We take one part away at a time. Each recorded variant is tuned again on four class-wise folds,
# which choose $\gamma$, $\lambda$ and the offset. *ZSL* is the accuracy among unseen classes. *H*
# is the harmonic mean of the accuracies on seen and unseen classes, when all are candidates.

# %% tags=["hide-input"]
ablation = default_ablation(lab, split="proposed")
check_above_chance(lab, select(ablation, variant=WHOLE))
quoted = quotable(ablation)
parts = [Claim(v, {"variant": WHOLE}, [{"variant": v}]) for v in ABLATIONS if v != WHOLE]
figure = gains_plot(parts, quoted)
figure.set_figheight(1.4 + 0.45 * len(parts))
show(
    figure,
    f"The whole method's gain in ZSL accuracy over each variant, with 95% intervals, "
    f"{basis(quoted)}. Where a line crosses 0, these test classes cannot show the part's worth.",
    alt="Intervals of the whole method's gain over each of its variants, on each feature set.",
)

# %%
Table(
    side_by_side(headed(ablation, {"zsl": "ZSL", "harmonic": "H"}), ["metric", "variant"]),
    "default-ablation",
    "Test accuracy (%). The live column is untuned, so its H has no offset. Word vectors are a "
    "second source of descriptions, with their weight learnt or left at 1.",
)

# %% [markdown]
# ## Exercises
#
# 1. Let $P_c = p I$. Show that $\bar\mu_c$ is a weighted average of the prior and the pictures.
#
# :::{dropdown} Solution
# With $N_c = \kappa s^2 I / n_c$, the update is $m_c - (1 - t)\,e_c$, where
# $t = n_c / (n_c + \kappa s^2 / p)$. That is $t$ times the average $m_c$, plus $1 - t$ times the
# prior $m_c - e_c$.
# :::
#
# 2. Why is the penalty given in units of $\gamma$?
#
# :::{dropdown} Solution
# For small $\gamma$ the kernel is a constant less $\gamma$ times a squared distance. The part that
# tells classes apart shrinks in step with $\gamma$, so the penalty must too, or it would swamp it.
# :::

# %%
say(sources(lab, "few_pictures", "unbalanced", "default_ablation"))


# %% tags=["answer"]
def change(rows, before, after):
    """Write the range, over feature sets, of `after` less `before`."""
    first, second = (
        select(rows, **wanted).groupby(["dataset", "features"])["value"].mean()
        for wanted in (before, after)
    )
    return f"{span(second - first, '+.1f')} points"


gains = [
    f"{name} by {change(select(quoted, metric=metric), {'variant': START}, {'variant': WHOLE})}"
    for metric, name in (("zsl", "unseen classes"), ("harmonic", "all classes"))
    if metric in quoted["metric"].array
]
given = select(few, variant="half", metric="given pictures")
one, five = (change(given, {"x": 0}, {"x": k}) for k in (1, 5))
say(
    "Run KernelMeans, as `zsl evaluate` and `zsl fit` do unless told otherwise. It predicts each "
    "class's mean features from its description, corrects that by any pictures of the class, and "
    "needs no training loop. The [leaderboard](leaderboard.py) sets it beside the other methods."
    "\n\n- Against its starting point, a combination of known parts, it changes accuracy among "
    f"{' and among '.join(gains)} ({basis(quoted)}).\n"
    f"- One picture of a new class changes that class's accuracy among all classes by {one}, and "
    f"five pictures by {five} ({basis(few)}, validation classes)."
)
