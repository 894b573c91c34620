# %% [markdown]
# # Transductive SADLE
#
# Does SADLE gain more from training on unlabelled test images than from refining its scores?

# %% [markdown]
# SADLE's network $\phi$ embeds each class's prototype, the vector that describes it. It learns from
# seen classes alone, so it puts unseen ones a little off their images. {cite:t}`gune2018sadle` name
# a *transductive* model as future work: one that looks at the test images, though never at their
# labels. They give no equations, so this one is ours. Its numbers cannot be ranked with those of
# *inductive* models, which see no test image in training.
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
full = False  # True: tuning, full layers and three seeds, as when recorded

# %%
import matplotlib.pyplot as plt
import numpy as np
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
from book.support.findings import conclusions, stands
from book.support.latent import OpenSADLE, agree, gradient
from book.support.prose import count, share
from book.support.reporting import check_above_chance, quotable, sources
from book.support.tables import Table, labelled, side_by_side
from book.support.theme import GREY, label, say, show, use_style
from zsl.methods.transductive.continuation import fit_transductive, soft_alignment, soft_labels

use_style()

# %% [markdown]
# We start from a small inductive model. In the derivation, the images of held-out seen classes
# play the unlabelled ones.

# %%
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
# The classifier and the class-encoder cannot. The plain autoencoder (AE) of
# [Eq. (3)](sadle_model.py) can. On the unlabelled (U) images, it asks the encoder to keep whatever
# varies among them:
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
# The weight $\pi_c$ means that no balance is assumed: a candidate that attracts no image is not
# pulled. We hold the shares and the codes constant in this term. The prototypes should move to the
# images, and a wrong guess should not drag an image along.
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
# where $\mathcal L$ is [Eq. (8)](sadle_training.py). The settings `reconstruction` and `alignment`
# are $\rho$ and $\kappa$. Their defaults, like $\tau$ and the length, were chosen on validation
# classes. Nothing calls `fit_transductive` for you. It returns a new model, which `zsl` labels as
# transductive when it scores it.

# %%
seen = data.X[data.trainval], data.y[data.trainval], data.prototypes
options = {"extra_steps": max_steps // 2, "temperature": temperature}
trained = fit_transductive(model, *seen, unlabelled, candidates, **options)
assert trained.transductive_ and not model.transductive_

# %% [markdown]
# Did the prototypes move toward their own images? Only the figure uses the true labels.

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

figure, axes = plt.subplots(figsize=(4.5, 3.6))
axes.axline((1, 1), slope=1, color=GREY)
sns.scatterplot(cosines, x="Inductive", y="Transductive", ax=axes)
axes.set(xlabel="Cosine, inductive model", ylabel="Cosine, transductive model")
show(
    figure,
    "The cosine between each candidate's prototype and the true mean code of its images. "
    f"Points above the line came nearer. Live: {label(data)}.",
    alt="A scatter plot with one point for each candidate class, and the diagonal.",
)

# %% tags=["remove-input"]
before, after = cosines.mean()
nearer = share((cosines["Transductive"] > cosines["Inductive"]).sum(), len(cosines), "prototype")
say(
    f"Training brought {nearer} nearer, and the mean cosine went from {before:.2f} to {after:.2f}. "
    "That alone need not raise accuracy, since a prototype may be nearer a rival's images too."
)

# %% [markdown]
# ## Against refinement
#
# [`zsl.refine`](refinement.py) also moves classes toward soft means, but trains nothing. We compare
# the two on the test classes, from the same inductive fits. A control trains for as many further
# steps without the new terms.

# %%
lab = Lab(dataset, root, features, split, seed, classes, full)
rows = sadle_transductive(lab)
accuracy = select(rows, metric="zsl")
check_above_chance(lab, accuracy)

# %%
splits = "Recorded runs use the proposed split."
Table(
    side_by_side(accuracy.sort_values("variant", kind="stable"), "variant").rename_axis("SADLE"),
    "sadle-transductive",
    "Mean accuracy over unseen test classes (%), with the deviation over seeds; the control has "
    f"one seed. {splits}",
)

# %% tags=["answer"]
joint = {"experiment": "sadle_transductive", "variant": JOINT}
rivals = {"the inductive model": INDUCTIVE, "training longer": LONGER, "refinement": REFINED}
claims = [
    Claim(f"Our training beats {name}", joint, [joint | {"variant": rival}], asked_by="book")
    for name, rival in rivals.items()
]
say(
    "Our hypothesis that training on the unlabelled test images improves SADLE "
    f"{stands(claims[0])}. The hypothesis that it does better than "
    f"[refinement](refinement.py), which trains nothing, {stands(claims[2])}."
)

# %%
say(conclusions(claims))

# %% [markdown]
# ## When candidates have no image
#
# A candidate with no image of its own can still win a few, move toward them and win more. So
# `fit_transductive` first refines the batch, and estimates the share $a$ of the candidates that are
# absent, as [refinement](refinement.py) does. As $a$ grows:
#
# - the shares $q_{jc}$ pass from the network's own to refinement's, which stay fixed. They are
#   wholly refinement's from $a = 1/3$, and in a batch with only a few images to a class;
# - a candidate that holds few images is hardly pulled, and every pull weakens by $(1 - a)^2$,
#   because one network places all the prototypes.
#
# In a large, balanced batch the loss is the one derived above. Here every second unseen class has
# no image, but stays a candidate.

# %%
absent = select(rows, metric="half_absent")
Table(
    side_by_side(absent.sort_values("variant", kind="stable"), "variant").rename_axis("SADLE"),
    "sadle-transductive-absent",
    f"Mean accuracy over the test classes that are present (%), with one seed. {splits}",
)

# %% [markdown]
# These safeguards limit how far absent candidates move, and promise nothing about accuracy.
#
# :::{dropdown} What the safeguards do not achieve
# - **They do not say which candidates are absent,** and those can still win images.
# - **They cannot tell an absent class from a rare one,** or from one that the model overlooks. The
#   estimate $a$ assumes equally common classes, so an uneven batch weakens the useful pulls too.
# - **They trust the model's own guesses.** If images cluster by something other than class, such as
#   a glyph's typeface, training can end below the inductive model.
# :::

# %% tags=["hide-input"]
present = data.unseen_classes[::2]
half = unlabelled[np.isin(data.y[data.test_unseen], present)]
fits = model, fit_transductive(model, *seen, half, candidates, **options)
answers = (data.unseen_classes[fit.decision_function(half, candidates).argmax(1)] for fit in fits)
lost = [1 - np.isin(answer, present).mean() for answer in answers]
wide = labelled(quotable(absent)).pivot_table("value", "source", "variant", sort=False)
gains, over_refined = (wide[JOINT] - wide[rival] for rival in (INDUCTIVE, REFINED))

# %%
say(
    f"Absent candidates win {lost[0]:.0%} of the images before the further training, and "
    f"{lost[1]:.0%} after it (**live**: {label(data)}). In the table, training lowers accuracy on "
    f"{share((gains < 0).sum(), len(wide), 'benchmark feature set')}, and "
    f"refinement alone does better on {count((over_refined < 0).sum())} of them."
)

# %% [markdown]
# `fit_transductive` also costs further training for each batch, so try `zsl.refine` first, and test
# either on your own validation classes. We report no accuracy among seen and unseen classes
# together, because training was told that these images are all unseen.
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
