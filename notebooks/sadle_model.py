# %% [markdown]
# # SADLE's image encoder: Eqs. (1) to (5)
#
# How does SADLE turn an image into a code that keeps its class and drops the rest?

# %% [markdown] tags=["answer"]
# SADLE, the *structure aligning discriminative latent embedding* of {cite:t}`gune2018sadle`, maps
# images and class prototypes into one learnt *latent* space. An image's place there is its *code*.
# SADLE trains that code to rebuild *other* images of the same class, which we show to be regression
# onto the class mean. A classifier then pushes the codes of different classes apart. [The next
# chapter](sadle_alignment.py) brings in the prototypes.

# %% tags=["parameters"] small={"per_class": 5, "max_steps": 100}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 10  # training images kept of each class
latent_size = 96  # the paper has 1000
hidden_size = 96  # the paper has 750
max_steps = 200

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from torch.nn.functional import normalize, one_hot

from book.experiments.data import load, reduced
from book.support.figures import diagram
from book.support.latent import OpenSADLE, agree, gradient
from book.support.theme import BLUE, GREEN, ORANGE, PURPLE, label, say, show, use_style

use_style()

# %% [markdown]
# ## SADLE Figure 1: the whole model

# %%
boxes = {
    "x": (0.5, 0.94, "image\n$x_i$", BLUE),
    "h": (0.5, 0.64, "code\n$h_i$", ORANGE),
    "out": (0.13, 0.64, "rebuilt\n$\\hat x_i$", BLUE),
    "mate": (0.13, 0.94, "classmate\n$\\tilde x$", BLUE),
    "p": (0.87, 0.64, "softmax\n$p_i$", PURPLE),
    "y": (0.87, 0.94, "class\n$y_i = c$", PURPLE),
    "mean": (0.87, 0.38, "mean code\n$\\mu_c$", ORANGE),
    "z": (0.13, 0.38, "prototype\n$z_c$", GREEN),
    "hidden": (0.13, 0.06, "hidden\nlayer", GREEN),
    "phi": (0.5, 0.06, "embedded\n$\\phi(z_c)$", ORANGE),
}
arrows = [
    ("x", "h", "$\\theta$: $W$"),
    ("h", "out", "$\\psi$: $W^\\top$"),
    ("h", "p", "$V, b$"),
    ("h", "mean", "average"),
    ("z", "hidden", "$\\phi_1$"),
    ("hidden", "phi", "$\\phi_2$"),
]
losses = [
    ("mate", "out", "class-encoder\n$\\mathcal{L}_{CE}$"),
    ("p", "y", "classifier\n$\\mathcal{L}_{CLFR}$"),
    ("h", "phi", "latent\nembedding\n$\\mathcal{L}_{LE}$"),
    ("mean", "phi", "structure\nalignment $\\mathcal{L}_{SA}$"),
]
show(
    diagram(boxes, arrows, losses, 4.6, width=4.2),
    "Arrows are maps, dotted lines are the four losses, and the orange boxes lie in the latent "
    "space. Prediction uses only the code and the embedded prototypes.",
    alt="Block diagram: an image and a class prototype are mapped to one latent space, with four "
    "losses attached to the rebuilt image, the classifier, the code and the class's mean code.",
)

# %% [markdown]
# | Symbol | Shape | Meaning |
# |---|---|---|
# | $x_i$, $y_i$ | $d$, 1 | features and class of the $i$-th of $N$ training images |
# | $z_c$ | $k$ | prototype of class $c$; the $s$ seen classes have $n_c$ images each |
# | $\mathcal Y_U$ | | the set of unseen classes, which have no training image |
# | $\theta$, $\psi$ | | the encoder, from features to a code, and the decoder, back again |
# | $\phi$ | | the map from prototypes to the latent space, in two layers |
# | $W$ | $l \times d$ | the weights of both encoder and decoder |
# | $h_i$, $\hat x_i$ | $l$, $d$ | an image's code, and its reconstruction |
# | $V$, $b$ | $s \times l$, $s$ | the classifier's weights and bias (our symbols) |
#
# The paper writes $n_s$ for $N$. Its vectors are columns, and our arrays hold them in rows.
#
# We train a small SADLE with the package, with validation classes as the unseen ones, and rebuild
# each equation from its weights. `sadle.term` returns the package's own value of a loss, and
# `agree` compares the two to four digits.

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
data = reduced(data, None, per_class, seed)
sizes = {"latent_size": latent_size, "hidden_size": hidden_size, "max_steps": max_steps}
sadle = OpenSADLE(data, seed, **sizes)
model, X, y, W = sadle.model, sadle.X, sadle.y, sadle.weights["encoder"].T
N, s = len(X), len(sadle.Z)

chance = 100 / len(data.unseen_classes)
assert sadle.result.zsl > min(2 * chance, (100 + 3 * chance) / 4)

# %%
say(
    f"Every number here is **live** ({label(data)}), with $N={N}$, $d={X.shape[1]}$, $s={s}$ and "
    f"$l={latent_size}$. The model scores {sadle.result.zsl:.1f}%, where chance is {chance:.1f}%."
)

# %% [markdown]
# ## Eq. (1): prediction
#
# A class needs only a prototype to get a place in the latent space, so unseen classes have one
# too. A test image $x_t$ takes the unseen class with the highest score $\mathcal F$:
#
# $$
# \hat y_t = \arg\max_{y \in \mathcal Y_U} \mathcal F\bigl(\theta(x_t), \phi(z_y)\bigr). \tag{1}
# $$
#
# The paper speaks of a nearest neighbour, but never defines $\mathcal F$. Our default is the
# cosine. Tuning also tries the Euclidean distance.

# %%
images, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
theta = torch.tensor(model.transform(images))
phi = torch.tensor(model.embed_classes(candidates))

F = normalize(theta) @ normalize(phi).T
assert agree(F, model.decision_function(images, candidates))

# %% [markdown]
# ## Eq. (2): encoder and decoder
#
# One matrix serves both ways, as in [AOAC](aoac_model.py). Each way ends in an activation, $s_f$
# or $s_g$:
#
# \begin{align*}
# h_i &= \theta(x_i) = s_f(W x_i), \\
# \hat x_i &= \psi(h_i) = s_g(W^\top h_i). \tag{2}
# \end{align*}
#
# The paper sets $s_f$ to the ReLU, $\max(0, \cdot)$, and leaves $s_g$ open. A ReLU there could
# never rebuild a negative feature, and centred features are often negative. We take the identity.

# %%
H = (X @ W.T).relu()
X_hat = H @ W
assert agree(H, model.transform(data.X[sorted(data.trainval)]))

# %% [markdown]
# ## Eq. (3): the autoencoder
#
# A code that can rebuild its image has lost little. That matters for unseen classes, which may
# differ in ways that the seen ones never needed. The autoencoder (AE) loss is
#
# $$
# \mathcal L_{AE} = \sum_{i=1}^{N} \|\hat x_i - x_i\|^2 . \tag{3}
# $$
#
# $W$ appears twice, so its gradient has two parts. With the residual $r_i = \hat x_i - x_i$, the
# decoder gives $2 h_i r_i^\top$. The encoder gets the residual back through $W$, at the units that
# are active:
#
# $$
# \begin{aligned}
# \nabla_W \mathcal L_{AE} = {} & 2 \sum_i h_i r_i^\top \\
# & + 2 \sum_i \bigl([h_i > 0] \odot W r_i\bigr) x_i^\top .
# \end{aligned}
# $$
#
# Here $\odot$ multiplies entry by entry. The package divides every loss by its number of terms.

# %%
R = X_hat - X
L_AE = R.square().sum()
assert agree(L_AE / N, sadle.term("alpha1", reconstruct="self"))
assert agree(2 * (H.T @ R + ((H > 0) * (R @ W.T)).T @ X), gradient(L_AE, W))

# %% [markdown]
# ## Eq. (4): the class-encoder
#
# An autoencoder also keeps pose, light and background, which no prototype describes. So the paper
# asks the code of $x$ to rebuild every image $\tilde x$ of its class $C_x$. That is the
# class-encoder (CE) loss:
#
# $$
# \mathcal L_{CE} = \sum_{x \in X} \sum_{\tilde x \in C_x} \|\hat x - \tilde x\|^2 . \tag{4}
# $$
#
# To see what this asks, let $m_c$ be the mean features of class $c$, and write
# $\hat x - \tilde x = (\hat x - m_c) - (\tilde x - m_c)$. The second part sums to zero over the
# class, so the cross term drops out:
#
# $$
# \begin{aligned}
# \mathcal L_{CE} = {} & \sum_i n_{y_i} \|\hat x_i - m_{y_i}\|^2 \\
# & + \sum_i n_{y_i} \|x_i - m_{y_i}\|^2 .
# \end{aligned}
# $$
#
# The last sum is a constant. **A class-encoder regresses each image onto its class mean.**

# %%
members = one_hot(y).float()
n = members.sum(0)
class_mean = (members.T @ X / n[:, None])[y]

first, second = (y[:, None] == y).nonzero().T  # every pair of classmates
L_CE = (X_hat[first] - X[second]).square().sum()
assert agree(L_CE / len(first), sadle.term("alpha1", first, second))

to_mean, spread = (n[y] @ (A - class_mean).square().sum(1) for A in (X_hat, X))
assert agree(to_mean + spread, L_CE)

# %% [markdown]
# Training does not visit every pair. For each image it draws one *classmate*, a random image of the
# same class. On average that gives the same loss without the factors $n_{y_i}$, so that every image
# counts alike.
#
# We now train an autoencoder and a class-encoder, each on its own loss alone, and ask what their
# outputs resemble. [The ablations](sadle_ablations.py) compare their accuracies.

# %% tags=["hide-input"]
errors = []
for name, reconstruct in {"autoencoder": "self", "class-encoder": "class"}.items():
    alone = {"alpha1": 1.0, "alpha2": 0.0, "alpha3": 0.0, "alpha4": 0.0}
    W_alone = OpenSADLE(data, seed, reconstruct=reconstruct, **alone, **sizes).weights["encoder"]
    rebuilt = ((X @ W_alone).relu() @ W_alone.T).detach()
    for target, values in {"the image itself": X, "its class mean": class_mean}.items():
        errors.append((name, target, (rebuilt - values).square().mean().item()))
errors = pd.DataFrame(errors, columns=["Trained as", "Compared with", "Mean squared error"])

figure, axes = plt.subplots(figsize=(4.5, 3))
sns.barplot(errors, x="Compared with", y="Mean squared error", hue="Trained as", ax=axes)
sns.move_legend(axes, "lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
show(
    figure,
    "How far the rebuilt training images are from the originals, and from their class means.",
    alt="Bars of the error against the image and against its class mean, for the two encoders.",
)

# %% [markdown]
# ## Eq. (5): a classifier on the codes
#
# Eq. (4) draws a class together. Similar classes have similar means, though, and it does little to
# push them apart. The paper adds a softmax classifier (CLFR) over the seen classes,
# $p_i = \operatorname{softmax}(V h_i + b)$, with the loss
# $\mathcal L_{CLFR} = -\sum_i \log p_{i, y_i}$. The visual (VIS) side's loss is then
#
# $$
# \mathcal L_{VIS} = \mathcal L_{CE} + \mathcal L_{CLFR}. \tag{5}
# $$
#
# The classifier plays no part in prediction. What counts is its gradient on a code,
# $V^\top (p_i - e_{y_i})$, where $e_c$ is the $c$-th unit vector. A step against it moves the code
# toward its own row of $V$, and away from the rows of the classes that it is confused with.

# %%
V, b = sadle.weights["classifier"].T, sadle.weights["classifier_bias"]
log_p = (H @ V.T + b).log_softmax(1)
L_CLFR = -log_p[range(N), y].sum()
assert agree(L_CLFR / N, sadle.term("alpha4"))
assert agree((log_p.exp() - members) @ V, gradient(L_CLFR, H))

L_VIS = L_CE + L_CLFR

# %%
say(
    f"For this model, the classifier's loss is {100 * L_CLFR / L_VIS:.2g}% of Eq. (5), because the "
    "other term sums over every feature of every pair. So the two need weights, which "
    "[Eq. (8)](sadle_training.py) gives them."
)

# %% [markdown]
# ## Exercises
#
# **1.** When do the cosine and the Euclidean distance make the same prediction in Eq. (1)?
#
# :::{dropdown} Solution
# $\|h - \phi\|^2 = \|h\|^2 - 2 h^\top \phi + \|\phi\|^2$, and $\|h\|$ is the same for every
# candidate. If all $\phi(z_y)$ have one length, both rules pick the largest $h^\top \phi$.
# Otherwise they can differ.
# :::
#
# **2.** Eq. (4) can be read with or without the pair $\tilde x = x$. What does the decoder aim at
# without it?
#
# :::{dropdown} Solution
# At the mean of the other images, $m_c - (x - m_c)/(n_c - 1)$. That lies on the far side of $m_c$
# from $x$, and does not exist for a class of one image. We keep the pair.
# :::
