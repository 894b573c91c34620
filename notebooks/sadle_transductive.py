# %% [markdown]
# # Transductive SADLE
#
# Is SADLE more accurate if it also trains on the unlabelled test images?

# %% [markdown]
# SADLE's network $\phi$ learns to embed prototypes from seen classes alone, so it places unseen
# classes a little off their images. As future work, {cite:t}`gune2018sadle` suggest a transductive
# model, which also trains on the test images, without their labels. They give no equations, so this
# one is ours.
#
# | Symbol | Meaning |
# |---|---|
# | $u_j$, $h_j$ | the $j$-th of $M$ unlabelled images, and its code $\max(0, W u_j)$ |
# | $\phi_c$ | the embedded prototype of candidate $c$ |
# | $q_{jc}$ | the share of image $j$ that goes to candidate $c$ |
# | $\pi_c$, $\tilde\mu_c$ | the share of all images that goes to $c$, and their mean code |

# %% tags=["parameters"] small={"per_class": 5, "max_steps": 100}
dataset = "auto"
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file
per_class = 10  # training images kept of each class, in the derivation
latent_size = 96  # the paper has 1000
hidden_size = 96  # the paper has 750
max_steps = 200
temperature = 0.15  # this and the four above act on the derivation and its figure
full = False  # True: tuning and full layers, as when recorded

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from torch.nn.functional import normalize, one_hot

from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.results import select
from book.experiments.studies.sadle_variants import (
    INDUCTIVE,
    JOINT,
    LONGER,
    REFINED,
    sadle_transductive,
)
from book.experiments.verdicts import Claim
from book.support.findings import answer, conclusions
from book.support.latent import OpenSADLE, agree, gradient
from book.support.prose import share
from book.support.reporting import check_above_chance, quotable, sources
from book.support.tables import Table, labelled, side_by_side
from book.support.theme import GREY, label, say, show, use_style
from zsl.methods.transductive.continuation import fit_transductive, soft_alignment, soft_labels

use_style()

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
data = reduced(data, None, per_class, seed)
sizes = {"latent_size": latent_size, "hidden_size": hidden_size, "max_steps": max_steps}
model = OpenSADLE(data, seed, **sizes).model

unlabelled, candidates = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
H = torch.tensor(model.transform(unlabelled))
phi = torch.tensor(model.embed_classes(candidates), requires_grad=True)

# %% [markdown]
# ## Which losses can do without labels?
#
# The classifier and the class-encoder need labels, but the plain autoencoder (AE) of
# [Eq. (3)](sadle_model.py) does not. On the unlabelled (U) images, it asks the encoder to keep
# whatever varies among them:
#
# $$
# \mathcal L_{AE}^{U} = \frac1M \sum_j \|W^\top h_j - u_j\|^2 .
# $$
#
# Structure alignment (SA), [Eq. (7)](sadle_alignment.py), needs only class means, and those can be
# guessed. We share each image among the candidates by its scores $\mathcal F$ from Eq. (1):
#
# $$
# q_{jc} \propto \exp \frac{\mathcal F(h_j, \phi_c)}{\tau \sigma}, \qquad \sum_c q_{jc} = 1 .
# $$
#
# Here $\sigma$ is the mean standard deviation of an image's scores. It lets one temperature $\tau$
# serve any $\mathcal F$.

# %%
F = normalize(H) @ normalize(phi.detach()).T
q = (F / (temperature * F.std(1).mean())).softmax(1)
assert agree(q, soft_labels(H, phi, "cosine", temperature, torch.zeros(len(phi))))

# %% [markdown]
# ## Aligning soft means
#
# The shares give each candidate a weight $\pi_c = \sum_j q_{jc} / M$ and a soft mean
# $\tilde\mu_c = \sum_j q_{jc} h_j / (M \pi_c)$. The counterpart of Eq. (7) is
#
# $$
# \mathcal L_{SA}^{U} = \sum_c \pi_c \|\tilde\mu_c - \phi_c\|^2 .
# $$
#
# Because of the weight $\pi_c$, a candidate that attracts no image does not move. We hold the
# shares and the codes constant in this term, so that the prototypes move to the images, and a wrong
# guess does not drag an image along.
#
# No running means are needed this time. Splitting $h_j - \phi_c$ at $\tilde\mu_c$ gives
#
# $$
# \begin{aligned}
# & \frac1M \sum_{j,c} q_{jc} \|h_j - \phi_c\|^2 \\
# & = \mathcal L_{SA}^{U} + \frac1M \sum_{j,c} q_{jc} \|h_j - \tilde\mu_c\|^2 .
# \end{aligned}
# $$
#
# The last sum does not depend on $\phi$. The left side therefore has the gradient that we want, and
# it is a mean over images, which a batch can estimate. The package minimises it.

# %%
pi = q.mean(0)
soft_means = q.T @ H / q.sum(0)[:, None]
L_SA = pi @ (soft_means - phi).square().sum(1)
scatter = (q * torch.cdist(H, soft_means).square()).sum(1).mean()

per_image = soft_alignment(H, phi, q)
assert agree(per_image, L_SA + scatter)
assert agree(gradient(per_image, phi), gradient(L_SA, phi))

# %% [markdown]
# Training goes on from the inductive model. Each step adds a batch of unlabelled images to the
# labelled one, and minimises
#
# $$
# \mathcal L + \rho\, \alpha_1 \mathcal L_{AE}^{U} + \kappa\, \alpha_3 \mathcal L_{SA}^{U} ,
# $$
#
# where $\mathcal L$ is [Eq. (8)](sadle_training.py). The function `fit_transductive` does this, and
# returns a new model. Its settings `reconstruction` and `alignment` are $\rho$ and $\kappa$. All
# its defaults were chosen on validation classes.

# %%
seen = data.X[data.trainval], data.y[data.trainval], data.prototypes
options = {"extra_steps": max_steps // 2, "temperature": temperature}
trained = fit_transductive(model, *seen, unlabelled, candidates, **options)
assert trained.transductive_ and not model.transductive_

# %% tags=["hide-input"]
members = one_hot(torch.tensor(data.unseen_classes.searchsorted(data.y[data.test_unseen]))).float()
cosines = pd.DataFrame(
    {
        name: torch.cosine_similarity(
            members.T @ torch.tensor(fit.transform(unlabelled)),
            torch.tensor(fit.embed_classes(candidates)),
        ).numpy()
        for name, fit in {"Inductive": model, "Transductive": trained}.items()
    }
)

nearer = share((cosines["Transductive"] > cosines["Inductive"]).sum(), len(cosines), "prototype")

figure, axes = plt.subplots(figsize=(4.5, 3.6))
axes.axline((1, 1), slope=1, color=GREY)
sns.scatterplot(cosines, x="Inductive", y="Transductive", ax=axes)
ends = cosines.min(axis=None) - 0.02, 1
axes.set(xlabel="Cosine before", ylabel="Cosine after", xlim=ends, ylim=ends)
show(
    figure,
    "The cosine between each candidate's prototype and the mean code of its true images, before "
    f"and after the further training, which brought {nearer} nearer. Live: {label(data)}.",
    alt="A scatter plot with one point for each candidate class, and the diagonal.",
)

# %% [markdown]
# ## Against refinement
#
# [`zsl.refine`](refinement.py) also moves classes toward their soft means, but trains nothing. We
# compare the two, starting from the same inductive models. As a control, we also train those models
# longer without the new terms.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)
rows = sadle_transductive(lab)
accuracy = select(rows, metric="zsl")
check_above_chance(lab, accuracy)
Table(
    side_by_side(accuracy.sort_values("variant", kind="stable"), "variant").rename_axis("SADLE"),
    "sadle-transductive",
    "Accuracy (%) on unseen test classes, with one seed.",
)

# %% tags=["answer"]
joint = {"experiment": "sadle_transductive", "variant": JOINT}
rivals = {"the inductive model": INDUCTIVE, "the control": LONGER, "refinement": REFINED}
claims = [
    Claim(f"Transductive training beats {name}", joint, [joint | {"variant": run}], asked_by="book")
    for name, run in rivals.items()
]
say(
    f"{answer(claims[0])} Does such training beat [refinement](refinement.py), which only adjusts "
    f"a fitted model's scores? {answer(claims[2])}"
)

# %%
say(conclusions(claims))

# %% [markdown]
# ## When candidates have no image
#
# A candidate with no image of its own can still win a few, move toward them and win more. So
# `fit_transductive` first estimates the fraction $a$ of the candidates that are absent, as
# refinement does. The larger $a$ is, the more it relies on refinement's shares $q_{jc}$, and the
# less it moves any prototype. In a large batch with equally common classes, the loss is the one
# derived above. We test it by removing the images of every second unseen class.

# %% folded="the accuracies with half of the classes absent"
absent = select(rows, metric="half_absent")
Table(
    side_by_side(absent.sort_values("variant", kind="stable"), "variant").rename_axis("SADLE"),
    "sadle-transductive-absent",
    "Accuracy (%) on the test classes that are present, with one seed.",
)

# %% tags=["remove-input"]
wide = labelled(quotable(absent)).pivot_table("value", "source", "variant", sort=False)
say(
    "With half of the classes absent, transductive training lowers accuracy on "
    f"{share((wide[JOINT] < wide[INDUCTIVE]).sum(), len(wide), 'feature set')}."
)

# %% [markdown]
# The method cannot tell an absent class from a rare one, and it can lose accuracy where images
# cluster by something other than class. It also has to train again for each batch, so try
# `zsl.refine` first. We report no H, because the training is told that every image is of an unseen
# class.
#
# ## Exercises
#
# **1.** What does $\mathcal L_{SA}^{U}$ do as $\tau \to 0$, and as $\tau \to \infty$?
#
# :::{dropdown} Solution
# At 0 each image goes wholly to its best candidate. With Euclidean scores that is $k$-means, with
# centres that $\phi$ must be able to produce. At infinity every soft mean is the mean of all
# images, and the prototypes are drawn onto one point.
# :::
#
# **2.** Why not let the gradient flow through the shares $q_{jc}$?
#
# :::{dropdown} Solution
# The loss could then fall because the shares grow sharper, whether or not they are right. Holding
# them fixed is the E-step of expectation-maximisation: guess with the current model, then fit to
# the guess.
# :::

# %%
say(sources(lab, "sadle_transductive"))
