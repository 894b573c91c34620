# %% [markdown]
# # How sure, and why
#
# Can you trust a prediction's probability, and the accuracy that a model says to expect?

# %% tags=["parameters"]
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
from itertools import combinations

import numpy as np
import seaborn as sns
from scipy.special import softmax

import zsl
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies import confidence as studies
from book.support.figures import one_legend, panels
from book.support.prose import number, span
from book.support.reporting import basis, headed, quotable, sources
from book.support.tables import Table, side_by_side
from book.support.theme import GREY, say, show, use_style
from zsl.app.confidence.calibration import fit_sharpness
from zsl.app.confidence.estimate import chance_of_winning

use_style()

# %% [markdown]
# Every number here is measured on *validation* classes: a quarter of the seen classes at a time,
# hidden from the whole fit, which play the new ones. Each such quarter is a *fold*. No test image
# is read.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes)
trial = next(studies.trials(lab))
model, X, y, candidates = trial.model, trial.X, trial.y, trial.candidates

# %% [markdown]
# ## Probabilities
#
# Let $f(x, c)$ be the score of image $x$ for candidate $c$. Its probability is a softmax,
#
# $$
# p(c \mid x) = \frac{e^{\beta f(x, c)}}{\sum_{c'} e^{\beta f(x, c')}},
# $$
#
# whose *sharpness* $\beta$ changes no prediction. The *confidence* of an answer is its probability.
# As $\beta$ grows from 0, mean confidence rises steadily from chance to 1, so exactly one $\beta$
# makes it equal the accuracy on held-out classes. `zsl.tune` finds one among new classes and one
# among all. Taking candidates away leaves the odds between the rest unchanged, so the same $\beta$
# serves a table of any length.

# %%
scores = model.decision_function(X, candidates)
chances = model.predict_proba(X, candidates)
assert np.allclose(chances, softmax(model.calibration_.among_new * scores.astype(float), axis=1))

matched = softmax(fit_sharpness([(scores, y)]) * scores, axis=1)
assert np.isclose(matched.max(axis=1).mean(), np.mean(scores.argmax(axis=1) == y), atol=0.02)

# %% [markdown]
# After a plain `fit`, the first call of `predict_proba` holds classes out in the same way. It also
# finds the [seen-class offset](calibration.py) that the fit lacks, and allows for it: an answer
# that only the missing offset gave to a seen class gets a low probability.
#
# The *calibration error* sorts answers into ten bins of confidence, and averages the gap between
# confidence and accuracy, weighing each bin by its answers.

# %% tags=["hide-input"]
calibrations = studies.probabilities(lab)
curves = select(quotable(calibrations), metric="curve", method="kernelmeans")
figure, parts = panels(curves, "confidence (%)", "accuracy (%)")
for axes, part in parts:
    axes.plot([0, 100], [0, 100], color=GREY, linewidth=1)
    sns.lineplot(part, x="x", y="value", hue="variant", style="variant", markers=True, ax=axes)
one_legend(figure)
show(
    figure,
    "The default method among new classes. Each point holds a tenth of the answers. On the "
    "diagonal, confidence equals accuracy.",
    alt="Accuracy against confidence beside the diagonal, a panel for each feature set.",
)

# %% tags=["hide-input"]
names = {"new": "new", "all": "all", "new pooled": "new, pooled", "all pooled": "all, pooled"}
errors = headed(calibrations, names).sort_values(["method", "variant"], ascending=False)
Table(
    side_by_side(errors.rename(columns={"metric": "among"}), ["method", "variant", "among"]),
    "confidence-calibration",
    "Calibration error in points, among new classes and among all: the mean over folds, and that "
    "of the folds' answers pooled. A plain fit has two folds; ESZSL and live runs have one.",
)

# %% [markdown]
# One group of new classes is easier or harder than the held-out ones by luck, which no choice of
# $\beta$ can foresee. Pooling the folds averages that luck away; a user meets the error of one
# fold. One sharpness also cannot mend the shape of the curve:
# for some methods the mean is right while the bins are not.
#
# ## Unfamiliar rows
#
# Probabilities sum to 1 even for a blank picture. A separate test looks at the features alone. Let
# the rows of $B$ be up to 48 leading directions of the training features. The share of $x$ that
# lies outside them is
#
# $$
# r(x) = 1 - \lVert Bx \rVert^2 / \lVert x \rVert^2 .
# $$
#
# A row is *unfamiliar* if $r(x)$ is too large, or its length too large or too small. The limits lie
# three standard deviations out, or further where the training rows do. A new class must pass, so
# each training class is measured against a $B$ that was made without it.

# %% tags=["hide-input"]
rows = studies.unfamiliar(lab)
flagged = select(rows, variant="flagged")
assert select(flagged, kind="live", metric="times 255")["value"].min() > 90
Table(
    side_by_side(flagged, "metric"),
    "confidence-unfamiliar",
    "Per cent of rows flagged. Ordinary rows are images of new classes. Pictures go through the "
    "encoder, where it can be run: 8 blanks, 16 drawings and 36 crops of 3 photographs.",
)

# %% tags=["remove-input"]
areas = select(quotable(rows), metric="AUC").groupby(["dataset", "features"])["value"].mean()
say(
    "A class of the right kind that is only missing from the table is not unfamiliar. With half "
    "of the new classes unlisted, confidence tells listed from unlisted with an area of "
    f"{span(areas, '.2f')} under the curve of true against false alarms, where 0.5 is guessing and "
    f"1 is perfect ({basis(quotable(rows))})."
)

# %% [markdown]
# ## The accuracy to expect
#
# Accuracy falls as candidates are added, so the estimate is made for the $K$ new classes of the
# table. A held-out image faces $m$ rivals: the other held-out classes, and the new ones, for which
# descriptions are enough. If $a$ of them outscore its own class, then among $K - 1$ rivals drawn at
# random it is right with probability
#
# $$
# \binom{m - a}{K - 1} \Big/ \binom{m}{K - 1}.
# $$

# %%
draws = list(combinations(range(9), 3))  # 9 rivals, of which numbers 0 and 1 are ahead
assert np.isclose(chance_of_winning(np.array(2), 9, 3), np.mean([min(d) > 1 for d in draws]))

# %% [markdown]
# That gives an accuracy for each of $n$ held-out classes, averaged over repeated folds where
# classes are few. Their mean $\mu$ then gets two corrections.
#
# - It is lowered by the luck of the search: what the chosen setting gains over settings that were
#   chosen without the class in question.
# - It is raised by a small $g$, because the final model learns from more classes than a fold's. The
#   size of $g$ was fitted on these data sets' validation classes, in other draws than those below.
#
# Class accuracies have a variance of $\phi\,\mu(1 - \mu)$, for some $\phi$ between 0 and 1. Both
# the known and the new classes are a sample, so the error has the variance
#
# $$
# 1.2\,\phi\,\mu(1 - \mu)\left(\frac1n + \frac1K\right) + g^2 .
# $$
#
# The factor 1.2, fitted like $g$, allows for classes that fail together.
# Weak priors on $\mu$ and $\phi$ keep a few perfect classes from giving 100% with no doubt. The
# interval is the central 95% of the beta distribution with this mean and variance. Its *coverage*
# is the share of trials in which it holds the accuracy that the new classes then get.

# %% tags=["hide-input"]
coverage = studies.estimate_coverage(lab)
names = {"covered": "coverage (%)", "width": "width", "bias": "estimate less truth"}
Table(
    side_by_side(headed(coverage, names), ["metric", "variant"]),
    "confidence-coverage",
    "The 95% interval, with 2 to 30 new classes. A recorded cell has 48 trials, and a live one 4. "
    "Features are cut to 64 principal components, and classes to 30 images.",
)

# %% [markdown]
# These trials draw known and new classes from one pool. New classes that resemble each other more
# than the known ones do, such as twelve warblers, will score below the estimate.
#
# ## Before collecting
#
# `zsl.forecast` needs no picture of a new class. It pairs each with the nearest description, and
# ranks the *traits*, the columns of the class table, by how far the classes move in the model when
# a trait is given its mean value.

# %%
pairs, traits = zsl.forecast(model, candidates)

# %%
Table(pairs.head(3).round(2), "confidence-pairs", "The closest pairs of validation classes, live.")

# %% tags=["hide-input"]
names = {
    "named pairs": "images confused, five closest pairs (%)",
    "all pairs": "images confused, any pair (%)",
    "correlation": "rank correlation of a class's accuracy with its nearest distance",
    "top traits": "points lost without the top fifth of traits",
    "random traits": "points lost without a random fifth",
}
table = side_by_side(headed(studies.forecasts(lab), names), "metric", digits=2)
Table(table, "confidence-forecast", "The forecast, against what the images then show.")

# %% [markdown]
# ## Why this class?
#
# Let $a$ and $b$ be the descriptions of the prediction and of its runner-up. The lead
# $f(x, a) - f(x, b)$ is the integral of the slope of $f$ on the line from $b$ to $a$. The trapezoid
# rule splits it into one *effect* for each trait $t$:
#
# $$
# \begin{aligned}
# e_t &= (a_t - b_t)\, \frac{s_t(a) + s_t(b)}{2}, \\
# s_t(a) &= \frac{\partial f}{\partial a_t}(x, a).
# \end{aligned}
# $$
#
# `zsl.explain` takes the slopes by finite differences, so it needs only `decision_function`. Where
# the score is linear in the description, the effects are exact.

# %%
linear = zsl.make_model("eszsl", preprocess=None).fit(X, y, candidates)
found = zsl.explain(linear, X[:1], candidates.to_numpy())
a, b = candidates.to_numpy()[found.loc[0, ["prediction", "runner_up"]].to_numpy(int)]
effects = linear.map_images(X[:1])[0] @ linear.map_classes(np.diag(a - b)).T
assert np.isclose(found.loc[0, "effect"], effects.max(), rtol=1e-2)

# %% [markdown]
# The three traits with the largest effects are the *reasons*. If they are real, swapping them
# between the two classes should turn the answer more often than swapping three others.

# %% tags=["hide-input"]
table = side_by_side(studies.reasons(lab), "metric", digits=0)
Table(table, "confidence-reasons", "Per cent of answers that turn, by which traits are swapped.")

# %% [markdown]
# The reasons describe the model, not the picture: a trait can favour a class only because it goes
# with something visible in the training classes. `zsl predict --report` puts probabilities,
# runners-up and reasons on one page.

# %%
say(sources(lab, "probabilities"))

# %% tags=["answer"]
measured, covered = quotable(calibrations), select(quotable(coverage), metric="covered")


def error(variant, among, method="kernelmeans"):
    return select(measured, method=method, variant=variant, metric=among)["value"]


tuned, untuned = error("tuned", ["new", "all"]), error("plain fit", "all")
is_worse = untuned.mean() > error("tuned", "all").mean()
warning = "**Tune a model before you trust it among all classes.** " if is_worse else ""
say(
    f"- The tuned default method's probabilities are off by {span(tuned)} points, on average over "
    f"its answers ({basis(measured)}, validation classes).\n"
    f"- {warning}Without tuning, the probabilities are off by {span(untuned)} points among all "
    f"classes, and by {span(error('plain fit', 'new'))} among new ones.\n"
    "- The 95% interval of the accuracy to expect holds the truth in "
    f"{number(covered['value'].mean(), '.0f')}% of trials ({basis(covered)}).\n"
    "- All of this assumes that the right class is a candidate. The test for unfamiliar images is "
    "made for a wrong scale or another kind of object, not for a class that the table lacks."
)
