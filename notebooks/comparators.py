# %% [markdown]
# # The comparators
#
# What exactly is each method that the two papers compare themselves with?

# %% [markdown]
# Every method in their tables runs here except RZSL, and so do DAP and CADA-VAE, which came before
# and after them. Each has a test against an independent statement of its objective, and a section
# with a folded note on its source and on how ours differs. In short:
#
# - ALE, SJE, DeViSE, ConSE and ESZSL follow third parties' code, and LAD and PSR a reader's notes,
#   so they may differ from what their authors ran.
# - SSE, AMP and CADA-VAE leave out parts of their authors' training, and may be understated.
# - SMS and DSR are *reconstructions*: we found their outlines but not their equations. They are
#   also *transductive*: they learn from the unlabelled test images.
#
# Where the source is code, we read that and not the paper, which is named as
# {cite:t}`wang2017aoac` and {cite:t}`gune2018sadle` cite it. All methods get our preprocessing
# recipes, choose their settings on held-out seen classes, and are refitted on all seen classes.
# A *prototype* is the vector that describes a class. Samples are rows on this page, and
# $\|\cdot\|_F^2$ is the sum of a matrix's squared entries.
#
# | Symbol | Shape | Meaning |
# |---|---|---|
# | $X$ | $N \times d$ | features $x$ of the training images, whose classes are $y$ |
# | $Y$ | $N \times C$ | one-hot labels over the $C$ seen classes |
# | $A$ | $C \times k$ | prototypes $a_c$ of the seen classes |
# | $M$ | $C \times d$ | means $\mu_c$ of the seen classes |
# | $a$ | $k$ | the prototype of any candidate class |
# | $\gamma$, $\lambda$, $\rho$ | | weights that the search chooses, for each method anew |

# %% tags=["parameters"] small={"per_class": 8}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
n_seen = 40  # training classes kept
per_class = 12  # training images kept of each class

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

import zsl
from book.experiments.data import reduced
from book.experiments.lab import Lab
from book.support.tables import Table, method_label
from book.support.theme import GREY, label, say, show, use_style

use_style()

# %% [markdown]
# The page scores held-out seen classes, so it reads no test image. The helper `run` fits a method
# once, untuned.

# %%
lab = Lab(dataset, root, features, split, seed, classes)
data = reduced(lab.data().validation(seed), n_seen, per_class, seed)
images, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]


def run(method, **settings):
    return lab.tuned(method, data, **settings)


# %% [markdown]
# ## SAE: one matrix both ways
#
# The semantic autoencoder {cite:p}`kodirov2017sae` asks one matrix $Q$ both to encode images as
# their prototypes and to decode them:
#
# $$
# \min_Q \|X - YAQ\|_F^2 + \lambda \|XQ^\top - YA\|_F^2 .
# $$
#
# This is [AOAC's first update](aoac_algorithm.py). Classes are matched by cosine, in feature or in
# attribute space; the search chooses which.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' Elyorcv/SAE on GitHub.
# *Ours differs:* their CUB demo standardises each class's scores over all test images, which is
# transductive, and both demos have scalings of their own. We use neither.
# :::
#
# ## ESZSL: a bilinear score in closed form
#
# "Embarrassingly simple zero-shot learning" {cite:p}`romera2015eszsl` scores $x^\top V a$,
# with
#
# $$
# \begin{aligned}
# V = {} & (X^\top X + \gamma I)^{-1} X^\top Y A \\
# & \times (A^\top A + \lambda I)^{-1} .
# \end{aligned}
# $$
#
# That minimises $\|XVA^\top - Y\|_F^2$ plus ridge penalties on $VA^\top$, $XV$ and $V$.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the linear form in mvp18/Popular-ZSL-Algorithms, a third party's code. *Ours differs:*
# the grid for $\gamma$ is wider, because that code's best value lies on the edge of its own.
# :::
#
# ## RKT: virtual images of the unseen classes
#
# Relational knowledge transfer {cite:p}`wang2016rkt` writes each candidate as a sparse
# mix of seen classes,
#
# $$
# b = \arg\min_b \tfrac12 \|a - A^\top b\|^2 + \rho \|b\|_1 ,
# $$
#
# and applies that mix to the class means. This gives a virtual image $M^\top b$, of which it takes
# $n$ copies. ESZSL then learns with their help. In the authors' default they join $X^\top X$ and
# nothing else. In the variant that AOAC's paper describes they are the only training data. The
# search tries both. Either way, a score depends on which other candidates compete.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' YanaLee/Relational-Knowledge-Transfer-for-ZSL. *Ours differs:* they add
# Gaussian noise to the copies. On average it adds a multiple of $I$ to $X^\top X$, so we leave it
# to $\gamma$. Their labels are $\pm 1$ and ours 0 or 1; on centred features, their default then
# ranks classes alike. Our recipes replace their scaling of the prototypes.
# :::
#
# With a very large $\rho$ every code is zero, no virtual image remains, and RKT must be ESZSL.

# %%
shared = {"gamma": 10.0, "lambda1": 1.0}
without = run("rkt", sparsity=1e6, **shared).model.decision_function(images, candidates)
eszsl = run("eszsl", **shared).model.decision_function(images, candidates)
assert np.allclose(without, eszsl, atol=1e-4 * np.abs(eszsl).max())

# %% [markdown]
# ## SynC: mixing classifiers
#
# The method of synthesised classifiers {cite:p}`changpinyo2016sync` first trains a
# classifier $w_c$ for each seen class, with $t_{ic} = 1$ if image $i$ is in class $c$ and $-1$
# otherwise:
#
# $$
# \begin{aligned}
# \min_W \; & \frac1N \sum_{i,c} \max(0,\, 1 - t_{ic}\, w_c^\top x_i)^2 \\
# & + \frac\lambda2 \|W\|_F^2 .
# \end{aligned}
# $$
#
# Any class's classifier is then $\sum_c r_c(a)\, u_c$, where $r(a)$ is the softmax over $c$ of
# $-s\|a - a_c\|^2$ and $s$ is a sharpness. The *phantom* classifiers $u_c$ are chosen so that each
# seen class gets its own $w_c$ back.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' fast variant in pujols/Zero-shot-learning-journal. *Ours differs:* only
# this one of their three losses is offered. They give each image unit length; we scale $\lambda$ by
# the images' mean squared length. A preconditioner lets L-BFGS stop after tens of steps.
# :::
#
# ## ConSE: mixing prototypes
#
# The convex combination of semantic embeddings {cite:p}`norouzi2013conse` trains a softmax
# classifier $p(c \mid x)$ on the seen classes. It describes an image by $\sum_c p(c \mid x)\, a_c$
# over the $T$ likeliest classes, and takes the candidate nearest by cosine.
#
# :::{dropdown} Source, and how ours differs
# *Source:* ExplainableML/ImageFreeZSL, a third party's code, which sums over all classes. *Ours
# differs:* the search also tries smaller $T$. The source does not fix the classifier, so ours is
# linear, with a tuned ridge penalty and no intercept.
# :::
#
# ConSE never sees a prototype while it trains, and it can only describe an image as an average of
# seen classes. With $T = 1$ the description is exactly one seen prototype:

# %%
conse = run("conse", top=1).model
described = conse.transform(images[:50])
gaps = np.linalg.norm(described[:, None] - conse.anchors_, axis=2)
assert gaps.min(axis=1).max() < 1e-5

# %% [markdown]
# ## SPLE: one space for both sides
#
# Semantics-preserving locality embedding {cite:p}`tao2017sple` replaces a prototype by
# its similarities to the seen ones, $\kappa(a)_c = \exp(-s\|a - a_c\|^2)$. It projects images by
# $P$ and those vectors by $R$ into $C$ dimensions. With $\Sigma_c$ the covariance of class $c$, it
# minimises
#
# $$
# \begin{aligned}
# & \sum_c \|P^\top \mu_c - R^\top \kappa(a_c)\|^2 \\
# & + 2\lambda_2 \sum_c \operatorname{tr}(P^\top \Sigma_c P) \\
# & + \lambda_1 (\|P\|_F^2 + \|R\|_F^2) .
# \end{aligned}
# $$
#
# To keep the projections from vanishing, the projected images and prototypes together must have
# the identity for their scatter matrix. That makes it a generalised eigenproblem. Matching is by
# cosine.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' inductive variant in jakesabathia/release_zsl. *Ours differs:* they build
# matrices over all pairs of images, and we get the same solution from means and covariances. They
# fix $s = 1$; the search also tries smaller values. We scale the images to a mean squared length
# of 1, and the prototypes to unit length.
# :::
#
# ## DeViSE, SJE and ALE: three ranking losses
#
# These are the deep visual-semantic embedding, the structured joint embedding and the attribute
# label embedding. All three score $x^\top W a$ and want an image's own class to lead by a margin of
# 1. A wrong class $c$ violates that by
#
# $$
# v_c = \max\big(0,\; 1 + x^\top W (a_c - a_y)\big) .
# $$
#
# They differ only in how they weigh an image's violations, of which $m$ are positive.
#
# | Method | Loss of one image |
# |---|---|
# | DeViSE {cite:p}`frome2013devise` | $\frac1m \sum_c v_c$ |
# | SJE {cite:p}`akata2015sje` | $\max_c v_c$ |
# | ALE {cite:p}`akata2016ale` | $(1 + \frac12 + \dots + \frac1m)\, \frac1m \sum_c v_c$ |
#
# Here are the weights for an image with three violations among four wrong classes.

# %% tags=["show-input"]
violations = np.array([[1.5, 0.7, 0.2, 0.0]])
rankers = ("devise", "sje", "ale")
weights = {name: zsl.make_model(name).weigh(violations)[0] for name in rankers}
losses = [weight @ violations[0] for weight in weights.values()]
assert np.allclose(losses, [0.8, 1.5, (1 + 1 / 2 + 1 / 3) * 0.8])

table = pd.DataFrame(weights, [f"violation {v}" for v in violations[0]]).T
table = table.rename(index=method_label).map("{:.2f}".format)
Table(table, "ranking-weights", "Weight of each violation.")

# %% [markdown]
# SJE pushes only the worst rival away. DeViSE spreads one push over all the violators, and ALE
# pushes harder the more of them there are.
#
# :::{dropdown} Source, and how ours differs
# *Source:* mvp18/Popular-ZSL-Algorithms, a third party's code. *Ours differs:* it steps on one
# image at a time, from a random $W$. We start from zero, step on mini-batches and average the
# epochs. For DeViSE it stops at the first violator that it meets, and for ALE it estimates $m$ from
# how long that took; we use the mean over all violators and the exact $m$. For SJE it standardises
# $W^\top x$ first, and we do not. As there, stopping early is the only regulariser.
# :::
#
# ## DEM: a network from prototypes to features
#
# The deep embedding model {cite:p}`zhang2017dem` is the method that SADLE's tables call
# DZSL. A two-layer network $f$ with weights $\theta$ predicts an image's features from its
# prototype,
#
# $$
# \min_\theta \frac{1}{Nd} \sum_i \|f(a_{y_i}) - x_i\|^2 + \frac\lambda2 \|\theta\|^2 ,
# $$
#
# and an image goes to the candidate with the nearest $f(a)$.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' lzrobots/DeepEmbeddingModel_ZSL. *Ours differs:* their scripts train on
# a million mini-batches and print the test accuracy as they go. The gradient needs only the class
# means, so ours takes hundreds of exact steps, and chooses when to stop on held-out seen classes.
# It drops their last ReLU where features are signed.
# :::
#
# ## DAP: a classifier for each attribute
#
# Direct attribute prediction {cite:p}`lampert2014attribute` makes each attribute binary, and trains
# one probabilistic classifier for it. With $b_m$ a candidate's value of attribute $m$, and $p(b_m)$
# the share of seen classes that have that value, the candidate scores
#
# $$
# \sum_m \log p(b_m \mid x) - \log p(b_m) .
# $$
#
# :::{dropdown} Source, and how ours differs
# *Source:* the paper's Eq. (2), which allows any such classifier. *Our choices:* a class has an
# attribute if its value is above the seen classes' mean. The search picks logistic regression or
# Gaussian naive Bayes.
# :::
#
# With Gaussian naive Bayes, DAP also works where classes differ in spread and not in mean, which a
# linear method cannot see. In these made-up data, each attribute triples the spread of four
# features:

# %%
rng = np.random.default_rng(seed)
traits, y = (rng.permutation(256)[:20, None] >> np.arange(8)) % 2, np.repeat(np.arange(20), 60)
X = rng.normal(size=(len(y), 32)) * (1 + 2 * np.repeat(traits, 4, axis=1))[y]
spreads = zsl.Dataset(X, y, traits, y < 16, y >= 16)
dap, linear = (zsl.evaluate(zsl.make_model(name), spreads, tune=True) for name in ("dap", "eszsl"))
assert dap.zsl > linear.zsl + 30

# %%
say(
    f"The search picks the {dap.params['classifier']} classifier. Among four new classes DAP "
    f"scores {dap.zsl:.0f}%, and ESZSL {linear.zsl:.0f}%."
)

# %% [markdown]
# ## SSE: mixtures of the seen classes
#
# Semantic similarity embedding {cite:p}`zhang2015sse` writes each class as the mixture $z$ of seen
# classes that minimises $\|a - A^\top z\|^2 + \gamma \|z\|^2$, with $z \ge 0$ summing to 1. Each
# seen class $r$ has a template $v_r$, and all share one vector $w$. An image scores
#
# $$
# F(x, z) = \sum_r z_r \, w^\top \max(0,\, x - v_r) .
# $$
#
# A support vector machine chooses $w$ so that, on average over the images of class $y$, their own
# class leads each other class $c$ by $1 - a_y^\top a_c$.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the paper, and the authors' demo in
# Zhang-VISLab/Zero-Shot-Learning-via-Semantic-Similarity-Embedding. *Ours differs:* like the demo,
# it has none of the paper's constraints on single images. The hinge is squared. The templates stay
# at the class means, where the demo goes on to take ten small gradient steps.
# :::
#
# ## AMP: a random walk over classes
#
# The absorbing Markov chain process {cite:p}`fu2015amp` joins every class to its nearest seen
# classes, with edges weighted by cosine. A walk starts at a seen class, drawn from a classifier's
# probabilities $t$ for the image, and stops at the first unseen class. If $Q$ and $R$ hold the
# chances of a step to a seen and to an unseen class, the scores are the chances of stopping at
# each:
#
# $$
# t^\top (I - Q)^{-1} R .
# $$
#
# :::{dropdown} Source, and how ours differs
# *Source:* the paper's Eq. (11). *Ours differs:* $t$ comes from ConSE's classifier alone, and the
# paper's best result averages that with similarities in the semantic space. Negative cosines make
# no edge. The paper has no seen candidates; here each scores its own entry of $t$.
# :::
#
# ## LAD: latent attributes
#
# The latent attribute dictionary {cite:p}`jiang2017lad` learns codes $Z$ that rebuild the images,
# follow the attributes and predict the class. With no row of $D$, $W$ or $U$ longer than 1, it
# minimises in turn over each
#
# $$
# \begin{aligned}
# \|X - ZD\|_F^2 &+ \alpha \|Z - YAW\|_F^2 \\
# &+ \beta \|Y - ZU\|_F^2 .
# \end{aligned}
# $$
#
# A new image gets its code $z$ by ridge regression on $D$. It is matched by cosine with
# $W^\top a$, and the search decides whether $U^\top z$ is also matched with SSE's mixture.
#
# :::{dropdown} Source, and how ours differs
# *Source:* a reader's notes on the paper for the objective, and RexKing6/DLAAE, a third party's
# code that builds on LAD, for the matching. *Ours differs:* it makes ten rounds, with ten projected
# gradient steps on each matrix. It never forms $Z$, because sums over the images suffice.
# :::
#
# ## PSR: keeping the relations between classes
#
# "Preserving semantic relations" {cite:p}`annadani2018psr` maps prototypes to features by a network
# $f$, and back by $g$. For a class $r$, let $p(x) = \cos(f(a_r), x)$ and $e_c = \cos(a_c, a_r)$.
# Another class is *similar* if $e_c \ge \tau$. With $x_i$ from $r$, $x_j$ from a similar class and
# $x_k$ from a dissimilar one, the loss is
#
# $$
# \begin{aligned}
# & -p(x_i) + (\tau - e_k)\, p(x_k) \\
# & + \lambda_1 \max(0, \tau - p(x_j)) \\
# & + \lambda_1 \max(0, p(x_j) - e_j) \\
# & + \lambda_2 \|a_r - g(f(a_r))\|^2 .
# \end{aligned}
# $$
#
# :::{dropdown} Source, and how ours differs
# *Source:* the same reader's notes, which give the loss alone. *The rest is a reconstruction:* each
# network has one hidden layer of 512 units, and trains for at most 200 steps. A step covers every
# $x_i$ through class means. It takes as $x_j$ and $x_k$ the images with the highest loss among 100.
# :::
#
# ## CADA-VAE: generating codes for unseen classes
#
# CADA-VAE {cite:p}`schonfeld2019cadavae` trains two variational autoencoders (VAEs) with one latent
# space, for images and for prototypes. Each also decodes the other's codes, and a Wasserstein
# distance draws the Gaussians of an image and of its prototype together. A softmax classifier is
# then fitted to sampled codes: of images for a seen candidate, and of the prototype for an unseen
# one.
#
# :::{dropdown} Source, and how ours differs
# *Source:* the authors' edgarschnfld/CADA-VAE-PyTorch, whose L1 loss, 64 latent dimensions, loss
# weights and warm-up we keep. *Ours is far shorter,* so it may understate the method:
#
# | | Authors | Here |
# |---|---|---|
# | Hidden units | 665 to 1,660 | 512 |
# | Training | 100 epochs in batches of 50 | 400 batches of 128 |
# | Optimiser | AMSGrad at 0.00015 | Adam at 0.001 |
# | Codes of a seen, an unseen class | 200, 400 | 50, 50 |
#
# Ours also always whitens, searches the scale of the prototypes, and fits the classifier by L-BFGS.
# It draws noise for each latent dimension, where their code shares one draw among all of them.
# With equal numbers of codes it favours seen classes, so it needs [an offset](calibration.py).
# :::
#
# ## SMS and DSR: two transductive reconstructions
#
# These two also learn from the unlabelled images $X_u$ that they are asked to score. They take the
# whole batch at once, up to 50,000 images, and all their results are labelled *transductive*. The
# equations below are ours, so their accuracy is no test of the authors' figures.
#
# **SMS**, the shared model space {cite:p}`guo2016sms`, generates every class's classifier from its
# attributes by one shared map, and alternates between that map and guessed labels $Y_u$. We take
# ESZSL's model and penalties, let $A$ include the candidates, and minimise over $V$ and one-hot
# $Y_u$
#
# $$
# \|XVA^\top - Y\|_F^2 + \alpha \|X_u V A^\top - Y_u\|_F^2 .
# $$
#
# **DSR**, for discriminative semantic representations {cite:p}`ye2017dsr`, factorises labelled and
# unlabelled images alike into sparse non-negative codes, aligns the codes with the attributes, and
# propagates labels within the batch. We give a code $z$ one entry for each attribute, bounded below
# by that attribute's least value among the seen classes. Codes and components $B$ minimise
#
# $$
# \begin{gathered}
# \sum_{\text{all}} \|x - B^\top z\|^2 + \rho \sum_{\text{labelled}} \max_c v_c , \\
# v_c = [c \ne y] + \|z - a_y\|^2 - \|z - a_c\|^2 ,
# \end{gathered}
# $$
#
# with the maximum smoothed, ridge penalties on both, and an L1 penalty on a code's excess over its
# bound. $B$ may be negative, because preprocessed features are. The cosines $F$ of codes with
# prototypes then become $(I - sG)^{-1} F$, where $G$ is the normalised graph of each code's ten
# nearest neighbours and $s < 1$.
#
# Unlike the others, both give an image different scores in different company:

# %%
for name, transductive in {"eszsl": False, "sms": True, "dsr": True}.items():
    result = run(name)
    together = result.model.decision_function(images, candidates)[:5]
    alone = result.model.decision_function(images[:5], candidates)
    assert np.allclose(together, alone, atol=1e-4 * np.abs(together).max()) != transductive
    assert result.provenance["transductive"] == transductive

# %% [markdown]
# ## One run of each

# %% tags=["hide-input"]
names = ["sae", "eszsl", "rkt", "sync", "conse", "sple", "devise", "sje", "ale", "dem"]
names += ["dap", "sse", "amp", "lad", "psr", "cadavae", "sms", "dsr"]
accuracy = pd.Series({method_label(name): run(name).zsl for name in names})
chance = 100 / len(candidates)
assert accuracy.min() > chance + (100 - chance) / 20

# %% tags=["hide-input"]
figure, axes = plt.subplots(figsize=(4.5, 5))
ranked = accuracy.sort_values(ascending=False)
sns.barplot(x=ranked.to_numpy(), y=ranked.index, color=GREY, ax=axes)
axes.bar_label(axes.containers[0], fmt="%.1f", padding=3, fontsize=9)
axes.axvline(chance, color="0.2", linestyle="--")
axes.set(xlabel="Accuracy on held-out classes (%)", ylabel="", xlim=(0, 108))
show(
    figure,
    f"**Live** and untuned, with narrow networks ({label(data)}; {len(data.seen_classes)} "
    f"training classes of at most {per_class} images). The dashed line is chance.",
    alt="Horizontal bars of the accuracy of each comparator, best first, beside a line at chance.",
)

# %%
say(
    f"Every method beats guessing, which gives {chance:.1f}%. One untuned run cannot rank them; "
    "for that, use the tuned runs of the [leaderboard](leaderboard.py)."
)

# %% [markdown]
# ## RZSL stays quoted
#
# For RZSL {cite:p}`yu2016rzsl`, in AOAC's Tables I and II, we found only the citation. A guess
# under its name would mislead, so its rows hold the published figures alone.
#
# ## Slips in SADLE's tables
#
# Four rows cite the wrong entry of the paper's own list of references. Table 2 also does not mark
# DSR as transductive, though it stands among methods that never see a test image.
#
# | Method | Table | Cited as | Its entry, by title |
# |---|---|---|---|
# | SSE | 2 | 43 | 47, repeated as 48 |
# | LAD | 2 | 22 | 14 |
# | PSR | 3 | 16 | 44 |
# | AMP | 5 | 14 | 11 |
