# %% [markdown]
# # The comparators
#
# What exactly is each method that the two papers compare themselves with?

# %% [markdown]
# This page describes each of them, and also DAP and CADA-VAE, an earlier and a later method. All
# but RZSL run in the package, and are tuned in the same way as the papers' own methods. Our
# versions may differ from what their authors ran:
#
# - We wrote ALE, SJE, DeViSE, ConSE and ESZSL from third parties' code, and LAD and PSR from a
#   reader's notes. Where the source is code, we did not read the paper.
# - Our SSE, AMP and CADA-VAE leave out parts of their authors' training, so they may score too low.
# - For SMS and DSR we found only outlines, and supplied the equations ourselves.
#
# :::{dropdown} The symbols on this page
# Images are rows here, and $\|\cdot\|_F^2$ is the sum of a matrix's squared entries.
#
# | Symbol | Shape | Meaning |
# |---|---|---|
# | $X$ | $N \times d$ | features $x$ of the training images, whose classes are $y$ |
# | $Y$ | $N \times C$ | one-hot labels over the $C$ seen classes |
# | $A$ | $C \times k$ | prototypes $a_c$ of the seen classes |
# | $M$ | $C \times d$ | means $\mu_c$ of the seen classes |
# | $a$ | $k$ | the prototype of any candidate class |
# | $\gamma$, $\lambda$, $\rho$ | | weights that tuning chooses |
# :::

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
from book.support.tables import method_label
from book.support.theme import GREY, label, say, show, use_style

use_style()

# %% [markdown]
# ## SAE: one matrix both ways
#
# The semantic autoencoder {cite:p}`kodirov2017sae` asks one matrix both to encode images as their
# prototypes and to decode them. It is [AOAC's first update](aoac_algorithm.py).
#
# :::{dropdown} Details and source
# The matrix $Q$ solves
#
# $$
# \min_Q \|X - YAQ\|_F^2 + \lambda \|XQ^\top - YA\|_F^2 .
# $$
#
# Classes are matched by cosine, and tuning chooses whether in feature or in attribute space.
#
# *Source:* the authors' Elyorcv/SAE on GitHub.
# *Ours differs:* their CUB demo standardises each class's scores over all test images, which is
# transductive, and both demos have scalings of their own. We use neither.
# :::
#
# ## ESZSL: a bilinear score in closed form
#
# "Embarrassingly simple zero-shot learning" {cite:p}`romera2015eszsl` puts one matrix between an
# image's features and a prototype, and finds it by a ridge regression on the labels.
#
# :::{dropdown} Details and source
# The score is $x^\top V a$, with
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
# *Source:* the linear form in mvp18/Popular-ZSL-Algorithms, a third party's code. *Ours differs:*
# the grid for $\gamma$ is wider, because that code's best value lies on the edge of its own.
# :::
#
# ## RKT: virtual images of the unseen classes
#
# Relational knowledge transfer {cite:p}`wang2016rkt` writes each candidate's prototype as a sparse
# mix of the seen ones. The same mix of the class means gives a *virtual image* of the candidate,
# from which ESZSL then learns.
#
# :::{dropdown} Details and source
# The mix is
#
# $$
# b = \arg\min_b \tfrac12 \|a - A^\top b\|^2 + \rho \|b\|_1 ,
# $$
#
# and the virtual image $M^\top b$ is copied $n$ times. In the authors' default the copies only add
# to $X^\top X$. In the variant that AOAC's paper describes they are the only training data. Tuning
# tries both.
#
# *Source:* the authors' YanaLee/Relational-Knowledge-Transfer-for-ZSL. *Ours differs:* they add
# Gaussian noise to the copies. On average it adds a multiple of $I$ to $X^\top X$, so we leave it
# to $\gamma$. Their labels are $\pm 1$ and ours 0 or 1. Our preprocessing replaces their scaling of
# the prototypes.
# :::
#
# ## SynC: mixing classifiers
#
# The method of synthesised classifiers {cite:p}`changpinyo2016sync` trains a classifier for each
# seen class, and mixes them to get one for any prototype.
#
# :::{dropdown} Details and source
# The seen classes' classifiers $w_c$ minimise this loss, with $t_{ic} = 1$ if image $i$ is in class
# $c$ and $-1$ otherwise:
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
# *Source:* the authors' fast variant in pujols/Zero-shot-learning-journal. *Ours differs:* only
# this one of their three losses is offered. They give each image unit length; we scale $\lambda$ by
# the images' mean squared length.
# :::
#
# ## ConSE: mixing prototypes
#
# The convex combination of semantic embeddings {cite:p}`norouzi2013conse` describes an image by
# averaging the prototypes of the seen classes that it resembles, and takes the nearest candidate.
#
# :::{dropdown} Details and source
# With a softmax classifier $p(c \mid x)$, the description is $\sum_c p(c \mid x)\, a_c$ over the
# $T$ likeliest classes. Matching is by cosine.
#
# *Source:* ExplainableML/ImageFreeZSL, a third party's code, which sums over all classes. *Ours
# differs:* the search also tries smaller $T$. The source does not fix the classifier, so ours is
# linear, with a tuned ridge penalty and no intercept.
# :::
#
# ## SPLE: one space for both sides
#
# Semantics-preserving locality embedding {cite:p}`tao2017sple` projects images and prototypes into
# one space, where each class's images lie close to each other and to its prototype.
#
# :::{dropdown} Details and source
# It replaces a prototype by its similarities to the seen ones,
# $\kappa(a)_c = \exp(-s\|a - a_c\|^2)$. It projects images by $P$ and those vectors by $R$ into $C$
# dimensions. With $\Sigma_c$ the covariance of class $c$, it minimises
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
# *Source:* the authors' inductive variant in jakesabathia/release_zsl. *Ours differs:* they build
# matrices over all pairs of images, and we get the same solution from means and covariances. They
# fix $s = 1$; the search also tries smaller values. We scale the images to a mean squared length
# of 1, and the prototypes to unit length.
# :::
#
# ## DeViSE, SJE and ALE: three ranking losses
#
# The deep visual-semantic embedding, the structured joint embedding and the attribute label
# embedding all want an image's own class to outscore the others by a margin. SJE pushes only the
# worst rival away. DeViSE spreads one push over all rivals that come too close, and ALE pushes
# harder the more of them there are.
#
# :::{dropdown} Details and source
# The score is $x^\top W a$. A wrong class $c$ violates the margin by
#
# $$
# v_c = \max\big(0,\; 1 + x^\top W (a_c - a_y)\big) .
# $$
#
# If $m$ of an image's violations are positive, its loss is as follows.
#
# | Method | Loss of one image |
# |---|---|
# | DeViSE {cite:p}`frome2013devise` | $\frac1m \sum_c v_c$ |
# | SJE {cite:p}`akata2015sje` | $\max_c v_c$ |
# | ALE {cite:p}`akata2016ale` | $(1 + \frac12 + \dots + \frac1m)\, \frac1m \sum_c v_c$ |

# *Source:* mvp18/Popular-ZSL-Algorithms, a third party's code. *Ours differs:* it steps on one
# image at a time, from a random $W$. We start from zero, step on mini-batches and average the
# epochs. For DeViSE it stops at the first violator that it meets, and for ALE it estimates $m$ from
# how long that took; we use the mean over all violators and the exact $m$. For SJE it standardises
# $W^\top x$ first, and we do not. As there, stopping early is the only regulariser.
# :::
#
# ## DEM: a network from prototypes to features
#
# The deep embedding model {cite:p}`zhang2017dem` predicts a class's features from its prototype
# with a two-layer network. SADLE's tables call it DZSL.
#
# :::{dropdown} Details and source
# The network $f$ has the weights $\theta$, which solve
#
# $$
# \min_\theta \frac{1}{Nd} \sum_i \|f(a_{y_i}) - x_i\|^2 + \frac\lambda2 \|\theta\|^2 ,
# $$
#
# and an image goes to the candidate with the nearest $f(a)$.
#
# *Source:* the authors' lzrobots/DeepEmbeddingModel_ZSL. *Ours differs:* their scripts train on
# a million mini-batches and print the test accuracy as they go. The gradient needs only the class
# means, so ours takes hundreds of exact steps, and chooses when to stop on held-out seen classes.
# It drops their last ReLU where features are signed.
# :::
#
# ## DAP: a classifier for each attribute
#
# Direct attribute prediction {cite:p}`lampert2014attribute` trains a yes-or-no classifier for each
# attribute, and takes the candidate whose attributes are likeliest.
#
# :::{dropdown} Details and source
# With $b_m$ a candidate's value of attribute $m$, and $p(b_m)$ the share of seen classes that have
# that value, the candidate scores
#
# $$
# \sum_m \log p(b_m \mid x) - \log p(b_m) .
# $$
#
# *Source:* the paper's Eq. (2), which allows any such classifier. *Our choices:* a class has an
# attribute if its value is above the seen classes' mean. The search picks logistic regression or
# Gaussian naive Bayes.
# :::

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
traits, y = (rng.permutation(256)[:20, None] >> np.arange(8)) % 2, np.repeat(np.arange(20), 60)
X = rng.normal(size=(len(y), 32)) * (1 + 2 * np.repeat(traits, 4, axis=1))[y]
spreads = zsl.Dataset(X, y, traits, y < 16, y >= 16)
dap, linear = (zsl.evaluate(zsl.make_model(name), spreads, tune=True) for name in ("dap", "eszsl"))
assert dap.zsl > linear.zsl + 30

# %%
say(
    "Unlike a linear method, DAP can tell classes apart by the spread of their features. On "
    f"made-up classes that differ only in spread, it scores {dap.zsl:.0f}%, and ESZSL "
    f"{linear.zsl:.0f}%."
)

# %% [markdown]
# ## SSE: mixtures of the seen classes
#
# Semantic similarity embedding {cite:p}`zhang2015sse` describes both images and classes as mixtures
# of the seen classes, and compares the mixtures.
#
# :::{dropdown} Details and source
# A class's mixture $z$ minimises $\|a - A^\top z\|^2 + \gamma \|z\|^2$, with $z \ge 0$ summing to
# 1. Each seen class $r$ has a template $v_r$, and all share one vector $w$. An image scores
#
# $$
# F(x, z) = \sum_r z_r \, w^\top \max(0,\, x - v_r) .
# $$
#
# A support vector machine chooses $w$ so that, on average over the images of class $y$, their own
# class leads each other class $c$ by $1 - a_y^\top a_c$.
#
# *Source:* the paper, and the authors' demo in
# Zhang-VISLab/Zero-Shot-Learning-via-Semantic-Similarity-Embedding. *Ours differs:* like the demo,
# it has none of the paper's constraints on single images. The hinge is squared. The templates stay
# at the class means, where the demo goes on to take ten small gradient steps.
# :::
#
# ## AMP: a random walk over classes
#
# The absorbing Markov chain process {cite:p}`fu2015amp` joins similar classes into a graph. A
# random walk starts at a seen class that the image resembles, and stops at the first unseen class
# that it reaches.
#
# :::{dropdown} Details and source
# Every class is joined to its nearest seen classes, with edges weighted by cosine. The start is
# drawn from a classifier's probabilities $t$ for the image. If $Q$ and $R$ hold the chances of a
# step to a seen and to an unseen class, the scores are the chances of stopping at each:
#
# $$
# t^\top (I - Q)^{-1} R .
# $$
#
# *Source:* the paper's Eq. (11). *Ours differs:* $t$ comes from ConSE's classifier alone, and the
# paper's best result averages that with similarities in the semantic space. Negative cosines make
# no edge. The paper has no seen candidates; here each scores its own entry of $t$.
# :::
#
# ## LAD: latent attributes
#
# The latent attribute dictionary {cite:p}`jiang2017lad` learns codes that rebuild the images,
# follow the attributes and predict the class.
#
# :::{dropdown} Details and source
# It updates the codes $Z$ and three matrices $D$, $W$ and $U$ in turn. No row of those three may be
# longer than 1, and the loss is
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
# *Source:* a reader's notes on the paper for the objective, and RexKing6/DLAAE, a third party's
# code that builds on LAD, for the matching. *Ours differs:* it makes ten rounds, with ten projected
# gradient steps on each matrix.
# :::
#
# ## PSR: keeping the relations between classes
#
# "Preserving semantic relations" {cite:p}`annadani2018psr` maps prototypes to features with a
# network, which is trained to keep similar classes near each other.
#
# :::{dropdown} Details and source
# The network is $f$, and a second one, $g$, maps back. For a class $r$, let
# $p(x) = \cos(f(a_r), x)$ and $e_c = \cos(a_c, a_r)$. Another class is *similar* if $e_c \ge \tau$.
# With $x_i$ from $r$, $x_j$ from a similar class and $x_k$ from a dissimilar one, the loss is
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
# *Source:* the same reader's notes, which give the loss alone. *Our choices:* each network has one
# hidden layer of 512 units, and trains for at most 200 steps. A step covers every $x_i$ through
# class means. It takes as $x_j$ and $x_k$ the images with the highest loss among 100.
# :::
#
# ## CADA-VAE: generating codes for unseen classes
#
# CADA-VAE {cite:p}`schonfeld2019cadavae` trains two variational autoencoders (VAEs) with one latent
# space, for images and for prototypes. It draws codes of the unseen classes from their prototypes,
# and fits a classifier to them.
#
# :::{dropdown} Details and source
# Each VAE also decodes the other's codes, and a Wasserstein distance draws the Gaussians of an
# image and of its prototype together. The codes of a seen class are drawn from its images.
#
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
# These two also learn from the unlabelled images that they are asked to classify. SMS guesses their
# labels and trains on the guesses. DSR learns codes for all images together, and then spreads
# labels among neighbours. The equations are ours, so their accuracy is no test of the authors'
# figures.
#
# :::{dropdown} Details and source
# Both take the whole batch $X_u$ at once, up to 50,000 images.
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
# :::
#
# ## One run of each
#
# A small, untuned run checks that every method beats guessing. To rank them, use the tuned runs of
# the [leaderboard](leaderboard.py).

# %% folded="the accuracy of each"
lab = Lab(dataset, root, features, split, seed, classes)
data = reduced(lab.data().validation(seed), n_seen, per_class, seed)
names = ["sae", "eszsl", "rkt", "sync", "conse", "sple", "devise", "sje", "ale", "dem"]
names += ["dap", "sse", "amp", "lad", "psr", "cadavae", "sms", "dsr"]
accuracy = pd.Series({method_label(name): lab.tuned(name, data).zsl for name in names})
chance = 100 / len(data.unseen_classes)
assert accuracy.min() > chance + (100 - chance) / 20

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

# %% [markdown]
# ## RZSL is only quoted
#
# We found no description of RZSL {cite:p}`yu2016rzsl`, so AOAC's Tables I and II show only its
# published figures.
#
# ## Slips in SADLE's tables
#
# Table 2 of {cite:t}`gune2018sadle` does not mark DSR as transductive. Four rows also cite the
# wrong entry in the paper's own list of references.
#
# | Method | Table | Cited as | Should be |
# |---|---|---|---|
# | SSE | 2 | 43 | 47, repeated as 48 |
# | LAD | 2 | 22 | 14 |
# | PSR | 3 | 16 | 44 |
# | AMP | 5 | 14 | 11 |
