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
gamma = 0.25  # sharpness of the kernel, in steps 1 to 5; the studies choose their own
ridge = 0.15  # penalty, in units of gamma

# %%
import numpy as np
import seaborn as sns
from scipy.spatial.distance import cdist

import zsl
from book.experiments.lab import Lab
from book.experiments.results import ORIGIN, select
from book.experiments.studies.comparison import comparison
from book.experiments.studies.default_method import WHOLE, default_ablation
from book.experiments.studies.few_pictures import BOTH, PICTURES, few_pictures, unbalanced
from book.support.figures import diagram, one_legend, panels
from book.support.marks import styled
from book.support.names import benchmark_name
from book.support.prose import number, share
from book.support.reporting import basis, benchmarks, check_above_chance, headed, quotable, sources
from book.support.tables import Table, side_by_side
from book.support.theme import BLUE, GREEN, ORANGE, label, plain, say, show, use_style
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import unit_rows
from zsl.core.training import prepare
from zsl.protocol.splits import rank_within_class

use_style()
lab = Lab(dataset, root, features, split, seed, classes)

# %% [markdown]
# ## Accuracy
#
# *ZSL* is the accuracy among unseen classes. *H* is the harmonic mean of the accuracies on seen and
# unseen classes, when all are candidates.

# %% tags=["hide-input"]
tested = benchmarks(comparison.recorded())
tested = select(tested, split="proposed", method=["kernelmeans", "aoac", "sadle"])
Table(
    side_by_side(headed(tested, {"zsl": "ZSL", "harmonic": "H"}), ["metric", "method"]),
    "default-accuracy",
    "Test accuracy (%) beside the two papers' methods, each tuned on held-out seen classes.",
)

# %% [markdown]
# Test scores influenced the design twice. A simpler version, the *starting point*, was scored on
# these test classes, so the figures are slightly optimistic. And low test scores on flowers led us
# to add a second preprocessing recipe to the search. Everything else was chosen on folds of the
# benchmarks' training classes.

# %% [markdown]
# ## A few pictures of a new class
#
# Half of the validation classes get a few training pictures, and all classes are candidates.
# Recorded runs are tuned for each number of pictures, as in `zsl fit`. Live runs are untuned.

# %% tags=["hide-input"]
few = quotable(few_pictures(lab, split="proposed"))


def curves(rows, hue, caption, alt):
    style = styled(rows[hue]) | {"errorbar": None}
    figure, parts = panels(rows, "pictures a class", "accuracy (%)")
    for axes, part in parts:
        sns.lineplot(part, x="x", y="value", hue=hue, style=hue, ax=axes, **style)
        axes.set_xticks(part["x"].unique())
    one_legend(figure)
    show(figure, caption, alt=alt)


curves(
    select(few, variant="half"),
    "metric",
    "Accuracy of the new classes that are given pictures, of the other new classes, and of the "
    "seen classes.",
    "Lines of accuracy against the number of pictures for three groups of classes.",
)

# %% [markdown]
# Now every validation class gets pictures, and only those classes are candidates. The line
# "pictures alone" ignores descriptions: `noise_weight=0` puts each class at its pictures' average.
# These runs are untuned.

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
# We drop pictures so that the training classes range in size from 1 to at most 500. The table
# groups them by size, and "none" stands for the validation classes. A class with no picture always
# uses its description, even in "pictures alone". In the last variant, classes of 1 or 2 pictures
# keep only their descriptions.

# %% tags=["hide-input"]
rows = unbalanced(lab, split="proposed")
rows = headed(rows, {size: size for size in rows["metric"]}).rename(columns={"metric": "pictures"})
Table(
    side_by_side(rows, ["pictures", "variant"]),
    "unbalanced",
    "Validation accuracy (%) among all classes, by the number of pictures that a class has.",
)

# %% [markdown]
# ## The model
#
# A class's *prototype* is its description as a vector, such as its attributes. The prototype gives
# a prior for the class's mean features, and each picture updates it. The prior follows EXEM
# {cite:p}`changpinyo2017exem`, and the preprocessing follows shrinkage discriminant analysis.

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
# ### 1. Pictures scatter about their class's mean
#
# The `soft` recipe takes square roots of features and attributes that are not negative. It then
# whitens the $d$ features by $0.7\,\Sigma + 0.3\,\bar\sigma^2 I$, where $\Sigma$ is their
# covariance within classes and $\bar\sigma^2$ its average variance. A picture $x$ of class $c$, and
# the average $m_c$ of the class's $n_c$ pictures, then scatter about the true mean $\mu_c$:
#
# $$
# \begin{gathered}
# x \sim \mathcal N(\mu_c,\ s^2 I), \\
# m_c \sim \mathcal N(\mu_c,\ s^2 I / n_c).
# \end{gathered}
# $$
#
# The rows of $M$ are the $C$ averages, centred on the mean picture, and those of $A$ are their
# prototypes. To cover every case, the code gives one validation class two pictures.

# %%
data = lab.data().validation(seed)
first = data.y[data.test_unseen] == data.unseen_classes[0]
added = first & (rank_within_class(data.y[data.test_unseen], seed) < 2)
rows = np.append(data.trainval, data.test_unseen[added])
images = LabelledFeatures.of(data.X, data.y, data.prototypes, rows)
model = zsl.make_model("kernelmeans", gamma=gamma, ridge=ridge)
train = prepare(model, images)

centre = np.average(train.means, axis=0, weights=train.counts)
A, M, n = train.prototypes, train.means - centre, train.counts
C, d = M.shape
s2 = train.noise / d
noise = d * s2 / n  # the expected squared error of each average

# %% [markdown]
# ### 2. A description gives the mean a prior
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
# $V$ is the prototypes' total variance. $\lambda$, or `gamma` times `ridge`, is the variance that
# no description explains. An average also has noise $\nu_c \propto s^2 / n_c$, so a class with few
# pictures has little effect on the others. To put $\nu_c$ in the kernel's units, we match the
# typical $\|\mu_c\|^2 \approx \|m_c\|^2 - d s^2 / n_c$ to $\lambda + 1 - e^{-2\gamma}$. With
# $G = (k(A, A) + \lambda I + \operatorname{diag} \nu)^{-1}$, a class with no picture has the mean
# and variance
#
# $$
# \begin{gathered}
# \hat m(a) = k(a, A)\, G M, \\
# v(a) = 1 + \lambda - k(a, A)\, G\, k(A, a).
# \end{gathered}
# $$
#
# If prototypes join several sources, such as attributes and word vectors, each source is weighted
# in the squared distance by 1, 0.3, 0.1 or 0.03, whichever gives the smallest errors in step 3.


# %%
def kernel(first, second):
    return np.exp(-gamma * cdist(first, second, "sqeuclidean") / A.var(axis=0).sum())


penalty = gamma * ridge
spread = np.average(np.maximum(np.sum(M**2, axis=1) - noise, noise), weights=n)
scale = (penalty + 1 - np.exp(-2 * gamma)) / spread
nu = model.regression_noise * model.noise_weight * scale * noise
G = np.linalg.inv(kernel(A, A) + np.diag(penalty + nu))

# %% [markdown]
# ### 3. The errors give the prior its covariance
#
# For a class with pictures, the prior is what the *other* classes predict. No refitting is needed:
# that prediction is $m_c - e_c$ with variance $v_c$, where
#
# $$
# \begin{gathered}
# e_c = (GM)_c \,/\, G_{cc}, \\
# v_c = 1 / G_{cc} - \nu_c.
# \end{gathered}
# $$
#
# The errors show in which directions a description misleads. Their covariance is
# $R = \sum_c w_c e_c e_c^\top$, with weights $w_c \propto (\bar v + \nu_c)^{-2}$, and $\rho$ is the
# share of it that is not noise. We rescale $v$ to a weighted average of 1. Since $R$ comes from
# only $C$ errors, the prior covariance is mostly spherical, and omits the class's own error:
#
# $$
# \begin{aligned}
# P_c = \rho\, v_c \Big(&0.15\,(R - w_c e_c e_c^\top) \\
# &+ 0.85\,\frac{\operatorname{tr} R}{d}\, I\Big).
# \end{aligned}
# $$

# %%
E, v = G @ M / np.diag(G)[:, None], 1 / np.diag(G) - nu
w = (v.mean() + nu) ** -2
w /= w.sum()
typical = w @ v
v /= typical

# In an orthonormal basis of the errors, the matrices are at most C by C.
frame = np.linalg.svd(E, full_matrices=False)[2]
errors, identity = E @ frame.T, np.eye(len(frame))
R = errors.T * w @ errors
trace = max(np.trace(R), w @ noise)
rho = max(1 - w @ noise / trace, 0.1)  # both bounds only keep it above 0


def prior_covariance(c):
    others, share = R - w[c] * np.outer(errors[c], errors[c]), model.shaped_share
    return rho * v[c] * (share * others + (1 - share) * trace / d * identity)


# %% [markdown]
# ### 4. Pictures update the mean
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
# $\kappa$ is `noise_weight`, which exceeds 1 because real noise is not spherical. If $P_c$ were a
# sphere, a description would be worth $n_0$ pictures, and the pictures would get the weight
#
# $$
# t_c = \frac{n_c}{n_c + n_0}, \qquad n_0 = \frac{\kappa\, d s^2}{\rho \operatorname{tr} R}.
# $$

# %%
N = model.noise_weight * s2 / n
shifts = [np.linalg.solve(prior_covariance(c) / N[c] + identity, errors[c]) for c in range(C)]
posterior = M - shifts @ frame
n0 = model.noise_weight * d * s2 / (rho * trace)
t = n / (n + n0)
say(f"Here a description is worth {n0:.1f} pictures (**live**: {label(lab.data())}).")

# %% [markdown]
# ### 5. Match
#
# The model says to score $x$ by a Gaussian density about $\bar\mu_c$. Real features are not quite
# Gaussian, so we use a cosine with three of that density's effects.
#
# - **Directions with large errors count for less.** We whiten again, by
#   $T = (I + \beta \sqrt{\bar r R} / s^2)^{-1/2}$, where $\beta$ is `error_weight` and $\bar r$ is
#   the average non-zero eigenvalue of $R$. Taking the root of $R$ (`flattening`) keeps the few
#   largest errors from dominating.
# - **Length matters a little.** Pictures get one more coordinate $\ell$, the average length of a
#   mean (`lift`), and classes get $0.6\,\ell$ (`class_lift`).
# - **The better a mean is known, the closer a picture must be.**
#   Classes get a last coordinate $h_c$, which lowers their
#   score, and grows as their variance $u_c$ falls. $\alpha$ is `variance_weight`.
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
# A class with more pictures is favoured more, so it gets more of the
# [seen-class offset](calibration.py) {cite:p}`chao2016gzsl`. We subtract from its score the offset
# times $\min(t_c^3 / \overline{t^3}, 1)$, where the bar is an average. The Gaussian model gives
# plain $t_c$. We cube it here (`power`) and square it in $u_c$, to help classes with few pictures.
#
# These lines reproduce the package's scores.

# %%
variances, vectors = np.linalg.eigh(R)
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
u = np.minimum(v_all, 2.5) * (1 - t_all**2)
h = np.sqrt(model.variance_weight * rho * (variances @ factors**2) * (2.5 - u))

raw = data.X[data.test_unseen[~first]]
X = (train.feature_map(raw) - centre) @ T
pictures = unit_rows(np.column_stack([X, np.full(len(X), lift), np.zeros(len(X))]))
embedded = unit_rows(np.column_stack([means @ T, np.full(len(h), 0.6 * lift), h]))
scores = pictures @ embedded.T - 0.02 * np.minimum(t_all**3 / np.mean(t**3), 1)

model.set_params(seen_offset=0.02).fit(images)
candidates = data.prototypes.iloc[[*images.seen, *new]]
assert np.allclose(scores, model.decision_function(raw, candidates), atol=1e-4)

# %% [markdown]
# With more than 1,000 classes, the kernel and $R$ are approximated from 1,000 of them, so fitting
# time grows linearly.
#
# ## What the search chooses
#
# `zsl.tune` chooses `gamma`, `ridge`, the offset and the recipe on four folds of held-out classes.
# The second recipe, `standard`, just gives each feature the same variance. With few classes it can
# win by luck, so it replaces `soft` only if it leads by more than 1.5 standard errors.
#
# ## What each part is worth
#
# Each row below changes one setting or constant, with no tuning, on folds of the training classes.
# H is measured at each fold's best offset. Three columns are harder problems:
#
# - *Few pictures* is the accuracy, among all classes, of new classes given 1, 2 or 5 pictures.
# - *Unbalanced* is H with thinned training classes, as above.
# - *Small* is ZSL for 8 new classes, given 12 known ones of 10 pictures each.
#
# In the table, `regression_noise` multiplies $\nu_c$, `shaped_share` is the 0.15 in $P_c$, and
# `max_variance` is the 2.5 in $u_c$. `seen_blend` moves a seen class further toward its prior.

# %% folded="the effect of each setting"
ablation = default_ablation(lab, split="proposed")
check_above_chance(lab, select(ablation, variant=WHOLE))


def changes(rows):
    """Subtract the whole method from each variant, fold by fold, and group by metric."""
    values = rows.pivot_table("value", ["metric", *ORIGIN, "x"], "variant", sort=False)
    return values.drop(columns=WHOLE).sub(values[WHOLE], axis=0).groupby("metric", sort=False)


names = {"zsl": "ZSL", "harmonic": "H"}
names |= {name: name.capitalize() for name in ("few pictures", "unbalanced", "small")}
recorded = changes(headed(benchmarks(ablation), names))
live = changes(headed(select(ablation, kind="live"), {"zsl": "ZSL (live)"}))
table = recorded.mean().T.join(live.mean().T).map(number, na_action="ignore", style="+.1f")
table.loc["median standard error"] = recorded.sem().median(axis=1).map(number)
Table(
    table.rename_axis(columns=None),
    "default-ablation",
    "The change in validation accuracy, in points. All but the last column are recorded, and "
    "averaged over folds and feature sets. Word vectors are a second source of descriptions.",
)

# %% tags=["remove-input"]
effects = recorded.mean().loc["ZSL"].filter(like=" = ")
of_recipe = effects.index.str.startswith("preprocess")
say(
    f"The recipe changes ZSL accuracy by up to {effects[of_recipe].abs().max():.1f} points, and "
    f"no other single setting by more than {effects[~of_recipe].abs().max():.1f}. Several values "
    "are compromises between classes with few pictures and collections of unbalanced sizes."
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
# 2. Why is $\lambda$ set to `ridge` times $\gamma$?
#
# :::{dropdown} Solution
# For small $\gamma$ the kernel is a constant less $\gamma$ times a squared distance. The part that
# tells classes apart shrinks in step with $\gamma$, so $\lambda$ must too, or it would swamp it.
# :::

# %%
say(sources(lab, "comparison", "few_pictures", "unbalanced", "default_ablation"))


# %% tags=["answer"]
def gain(rows, before, after):
    """Return `after` less `before`, on each feature set."""
    first, second = (
        select(rows, **wanted).groupby(["dataset", "features"])["value"].mean()
        for wanted in (before, after)
    )
    return second - first


lead = gain(select(tested, metric="zsl"), {"method": "aoac"}, {"method": "kernelmeans"})
given = select(few, variant="half", metric="given pictures")
one, five = (number(gain(given, {"x": 0}, {"x": k}).mean(), "+.1f") for k in (1, 5))
say(
    "Run KernelMeans, as `zsl evaluate` and `zsl fit` do unless told otherwise. It predicts a "
    "class's mean features from its description, and refines the prediction if the class has "
    "pictures. The [leaderboard](leaderboard.py) sets it beside the other methods."
    f"\n\nIn the recorded runs, it is more accurate than AOAC on "
    f"{share((lead > 0).sum(), len(lead), 'feature set')}. Its worst result against AOAC is "
    f"{number(lead.min(), '+.1f')} points, on {plain(benchmark_name(lead.idxmin()[0]))}. One "
    f"picture of a new class changes that class's accuracy by {one} points on average, and five "
    f"pictures by {five} ({basis(few)}, validation classes)."
)
