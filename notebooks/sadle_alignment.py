# %% [markdown]
# # SADLE's alignment: Eqs. (6) and (7)
#
# How do prototypes and images come to meet, when a batch holds only a few of the classes?

# %% [markdown] tags=["answer"]
# One loss draws each image's code toward its class's prototype, and another does the same for each
# class's mean code. A batch has too few images of a class to give its mean, so we keep a running
# mean of every class.

# %% [markdown]
# [The last chapter](sadle_model.py) gave each of the $N$ training images $x_i$ a code
# $h_i = \max(0, W x_i)$. {cite:t}`gune2018sadle` take each prototype $z_c$ into the same space with
# two ReLU layers, $\phi = \phi_2 \circ \phi_1$.
#
# | Symbol | Meaning |
# |---|---|
# | $y_i$ | the class of image $i$ |
# | $s$, $n_c$ | the number of seen classes, and of images in class $c$ |
# | $\phi_c$ | short for $\phi(z_c)$ |
# | $\mu_c$ | the mean code of class $c$, over the whole training set |
# | $\mathcal B$, $B$ | a batch of images, and its size |

# %% tags=["parameters"] small={"per_class": 5, "max_steps": 100, "n_batches": 32}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 12  # training images kept of each class, in the derivation
latent_size = 64  # the paper has 1000
hidden_size = 64  # the paper has 750
max_steps = 150
n_batches = 64  # batches whose gradients are averaged
full = False  # True: full layers in the table, as when recorded

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from matplotlib.ticker import LogLocator
from torch.nn.functional import one_hot

from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.sadle_variants import MEANS, sadle_means
from book.experiments.verdicts import Claim
from book.support.findings import conclusions
from book.support.latent import OpenSADLE, agree, gradient
from book.support.reporting import check_above_chance, sources
from book.support.tables import Table, side_by_side
from book.support.theme import label, say, show, use_style

use_style()

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
data = reduced(data, None, per_class, seed)
sizes = {"latent_size": latent_size, "hidden_size": hidden_size, "max_steps": max_steps}
sadle = OpenSADLE(data, seed, **sizes)
X, y, Z, w = sadle.X, sadle.y, sadle.Z, sadle.weights
N, s, B = len(X), len(Z), sadle.model.batch_size

H = (X @ w["encoder"]).relu()
hidden = (Z @ w["hidden0"] + w["hidden0_bias"]).relu()
phi = (hidden @ w["output"] + w["output_bias"]).relu()
assert agree(phi, sadle.model.embed_classes(data.prototypes.iloc[data.seen_classes]))

# %%
say(f"The derivation is **live** ({label(data)}), with $N={N}$, $s={s}$ and $B={B}$.")

# %% [markdown]
# ## Eq. (6): each image to its prototype
#
# Eq. (1) will look for the nearest prototype, so each code should lie near its own. That is the
# latent embedding (LE) loss:
#
# $$
# \mathcal L_{LE} = \sum_{i=1}^{N} \|h_i - \phi(z_{y_i})\|^2 . \tag{6}
# $$

# %%
L_LE = (H - phi[y]).square().sum()
assert agree(L_LE / N, sadle.term("alpha2"))

# %% [markdown]
# ## Eq. (7): each class mean to its prototype
#
# The paper also wants the classes to be laid out alike on both sides. Its structure alignment (SA)
# loss matches the class means to the prototypes:
#
# \begin{align*}
# \mathcal L_{SA} &= \sum_{c=1}^{s} \|\mu_c - \phi(z_c)\|^2, \\
# \mu_c &= \frac{1}{n_c} \sum_{i:\, y_i = c} h_i . \tag{7}
# \end{align*}
#
# It prints the index as $y_i$, with $i$ from 1 to $s$. Read literally, that is the classes of the
# first $s$ images. We read it as each seen class once.

# %%
members = one_hot(y).float()
n = members.sum(0)
mu = members.T @ H / n[:, None]
gaps = (mu - phi).square().sum(1)
L_SA = gaps.sum()
assert agree(L_SA / s, sadle.term("alpha3"))

# %% [markdown]
# Does Eq. (7) say anything new? Split $h_i - \phi_c$ at $\mu_c$. The cross term sums to zero over
# the class, which leaves
#
# $$
# \begin{aligned}
# \mathcal L_{LE} = {} & \sum_c n_c \|\mu_c - \phi_c\|^2 \\
# & + \sum_i \|h_i - \mu_{y_i}\|^2 .
# \end{aligned}
# $$
#
# So Eq. (6) already contains Eq. (7), weighted by class size, and adds the scatter within classes.
# Having both losses lets the two parts have different weights.

# %%
scatter = (H - mu[y]).square().sum()
assert agree(n @ gaps + scatter, L_LE)

# %% [markdown]
# ## Does the gradient flow through the means?
#
# It does, because each $\mu_c$ depends on $W$. All codes of a class get the same gradient:
#
# $$
# \frac{\partial \mathcal L_{SA}}{\partial h_i} = \frac{2}{n_{y_i}} (\mu_{y_i} - \phi_{y_i}).
# $$

# %%
assert agree(2 * (mu - phi)[y] / n[y, None], gradient(L_SA, H))
exact = gradient(L_SA / s, w["encoder"])

# %% [markdown]
# The paper trains on batches of 64 and does not say where a batch gets its means. Encoding every
# image at every step would cost $N/B$ times as much. The package offers three cheaper ways, as the
# setting `means`.
#
# - **`"batch"`** takes the means of the batch itself. An image that is alone in its class is its
#   own mean, and Eq. (7) turns into Eq. (6).
# - **`"detached"`** keeps a running mean of every seen class and treats it as a constant. The
#   prototypes follow the means, but the encoder gets no gradient.
# - **`"running"`**, the default, keeps the same means and restores the gradient. That gradient is a
#   sum over images, so a random batch, scaled by $N/B$, estimates it without bias:
#
# $$
# \begin{aligned}
# \nabla_W \mathcal L_{SA} &\approx \frac{N}{B} \sum_{i \in \mathcal B} g_i x_i^\top , \\
# g_i &= \frac{2}{n_{y_i}} [h_i > 0] \odot (\mu_{y_i} - \phi_{y_i}) .
# \end{aligned}
# $$
#
# Here $\odot$ multiplies entry by entry. The running means start at their exact values. Each image
# of a batch then moves its class's mean a tenth of the way to its code, or $1/n_c$ of the way if
# that is more.
#
# Over one pass through the training set, the estimates must average to the exact gradient.


# %%
def estimate(rows, means):
    return gradient(sadle.term("alpha3", rows, means=means), w["encoder"])


generator = torch.Generator().manual_seed(seed)
one_pass = torch.randperm(N, generator=generator).split(B)
assert agree(sum(len(rows) / N * estimate(rows, "running") for rows in one_pass), exact)
assert not estimate(one_pass[0], "detached").any()

# %% [markdown]
# Noise averages out over many steps, but a bias stays. So we average each kind of estimate over
# more and more batches. The weights stay fixed here; in training, the running means also lag behind
# $W$.

# %% tags=["hide-input"]
batches = torch.randint(N, (n_batches, B), generator=generator)
errors = pd.DataFrame(index=range(1, n_batches + 1), columns=MEANS.values(), dtype=float)
for means, name in MEANS.items():
    total = 0
    for count, rows in enumerate(batches, 1):
        total = total + estimate(rows, means)
        errors.loc[count, name] = ((total / count - exact).norm() / exact.norm()).item()

figure, axes = plt.subplots()
sns.lineplot(errors, ax=axes)
axes.set(xscale="log", xlabel="Batches averaged", ylabel="Relative error", ylim=(0, None))
axes.xaxis.set_major_locator(LogLocator(base=2))
axes.xaxis.set_major_formatter("{x:g}")
show(
    figure,
    "The error in the gradient of Eq. (7) in $W$, as a share of that gradient's length. Detached "
    "means give no gradient, so their error is 1. Live.",
    alt="Three curves of gradient error against the number of batches, one for each kind of mean.",
)

# %% [markdown]
# ## What it does to accuracy
#
# A better gradient need not give a better model, so we train with each kind of mean. The other
# settings keep their defaults, which were chosen with running means and so favour them.

# %% folded="the accuracy with each kind of mean"
lab = Lab(dataset, root, features, split, seed, classes, full)
accuracy = select(sadle_means(lab), metric="zsl")
check_above_chance(lab, accuracy)
Table(
    side_by_side(accuracy, index="variant").rename_axis("means"),
    "sadle-means",
    "Accuracy (%) on validation classes, with one seed.",
)

# %% tags=["hide-input"]
default, detached, batch = ({"experiment": "sadle_means", "variant": v} for v in MEANS.values())
claims = [
    Claim("The gradient through the means helps", default, [detached], asked_by="book"),
    Claim("Running means beat batch means", default, [batch], asked_by="book"),
]
say(conclusions(claims))

# %% [markdown]
# ## Exercises
#
# **1.** A batch holds $m$ images of class $c$, drawn independently. What is the expected value of
# $\|\hat\mu_c - \phi_c\|^2$, where $\hat\mu_c$ is their mean code?
#
# :::{dropdown} Solution
# It is $\|\mu_c - \phi_c\|^2 + \sigma_c^2 / m$, where $\sigma_c^2$ is the mean of
# $\|h_i - \mu_c\|^2$ over the class. The extra term is the bias in the figure. It penalises
# scatter, and at $m = 1$ it does so as much as Eq. (6).
# :::
#
# **2.** All classes have $n$ images. Can the prototype network tell Eq. (6) from Eq. (7)?
#
# :::{dropdown} Solution
# No. The scatter does not depend on $\phi$, so the gradient of Eq. (6) in $\phi_c$ is
# $2n(\phi_c - \mu_c)$, which is $n$ times that of Eq. (7). The two differ only for the encoder,
# and in how noisy their estimates from a batch are.
# :::

# %%
say(sources(lab, "sadle_means"))
