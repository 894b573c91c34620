# %% [markdown]
# # Training SADLE: Eq. (8)
#
# What must be decided before SADLE can be trained, and how much does each decision matter?

# %% [markdown]
# {cite:t}`gune2018sadle` give the layer sizes, the optimiser, its learning rate and the batch size.
# We know of no public code, so our results are those of one reading of the paper.
#
# The last two chapters built four losses: the [class-encoder and the classifier](sadle_model.py),
# $\mathcal L_{CE}$ and $\mathcal L_{CLFR}$, and the [latent embedding and structure
# alignment](sadle_alignment.py), $\mathcal L_{LE}$ and $\mathcal L_{SA}$. We keep their symbols.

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
full = False  # True: full layers in the table of accuracies, as when recorded

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from sklearn.base import clone
from torch.nn.functional import cross_entropy, one_hot

import zsl
from book.experiments.data import load, reduced
from book.experiments.lab import Lab
from book.experiments.results import by_origin, select
from book.experiments.studies.sadle_variants import DEFAULTS, sadle_choices
from book.support.latent import OpenSADLE, agree, as_tensors, gradient
from book.support.prose import number
from book.support.reporting import basis, check_above_chance, quotable, sources
from book.support.tables import Table, side_by_side
from book.support.theme import label, say, show, use_style

use_style()

# %% tags=["hide-input"]
data = load(dataset, root, features, split, seed, classes).validation(seed)
data = reduced(data, None, per_class, seed)
sizes = {"latent_size": latent_size, "hidden_size": hidden_size, "max_steps": max_steps}
sadle = OpenSADLE(data, seed, **sizes)
model, X, y, Z = sadle.model, sadle.X, sadle.y, sadle.Z

# %%
say(f"The derivation is **live** ({label(data)}), with $N={len(X)}$ and $s={len(Z)}$.")

# %% [markdown]
# ## Eq. (8): the whole objective
#
# \begin{align*}
# \mathcal L = {} & \alpha_1 \mathcal L_{CE} + \alpha_2 \mathcal L_{LE}
# + \alpha_3 \mathcal L_{SA} \\
# & + \alpha_4 \mathcal L_{CLFR} + \beta \mathcal R \tag{8}
# \end{align*}
#
# We take the penalty $\mathcal R$ to be half the sum of all squared weights and biases. We also
# divide each loss by its number of terms. That only rescales the weights $\alpha$, and lets the
# same weights serve data of any size. In the code, `rows` are the images of a batch and `mates`
# their classmates.


# %%
def losses(w, rows, mates):
    H, members = (X[rows] @ w["encoder"]).relu(), one_hot(y[rows]).float()
    hidden = (Z @ w["hidden0"] + w["hidden0_bias"]).relu()
    phi = (hidden @ w["output"] + w["output_bias"]).relu()
    mu = members.T @ H / members.sum(0)[:, None]
    CE = (H @ w["encoder"].T - X[mates]).square().sum(1).mean()
    LE = (H - phi[y[rows]]).square().sum(1).mean()
    SA = (mu - phi).square().sum(1).mean()
    CLFR = cross_entropy(H @ w["classifier"] + w["classifier_bias"], y[rows])
    R = sum(weight.square().sum() for weight in w.values()) / 2
    return torch.stack([CE, LE, SA, CLFR, R])


factors = torch.tensor([model.alpha1, model.alpha2, model.alpha3, model.alpha4, model.beta])

# %% [markdown]
# ## One step, checked
#
# The optimiser, Adam, divides a running mean of the gradient $g$ by the root of a running mean of
# $g^2$. On the first step both means hold one value, so each weight moves by
# $-\eta\, g / (|g| + \epsilon)$, with the learning rate $\eta$ and $\epsilon = 10^{-8}$.
#
# With the whole training set as one batch, the package's first step must be exactly this.

# %% tags=["hide-input"]
one_step = clone(model).set_params(batch_size=len(X), max_steps=1)
one_step.learn(sadle.train)

start = as_tensors(one_step.start(sadle.train))
rows, mates = torch.tensor(next(one_step.stream(sadle.train, 100))[0])
L = factors @ losses(start, rows, mates)
for name, weight in start.items():
    g = gradient(L, weight)
    step = torch.tensor(one_step.weights_[name]) - weight
    clear = g.abs() > 1e-6  # rounding decides the sign of a smaller gradient
    assert agree(step[clear], (-model.learning_rate * g / (g.abs() + 1e-8))[clear])

# %% [markdown]
# ## What prevents a trivial solution?
#
# The paper says that the penalty $\mathcal R$ prevents a trivial solution, but on its own it
# cannot. Multiply $W$ and the last layer of $\phi$ by $t$, between 0 and 1. Every code and every
# embedded prototype shrinks by $t$, so Eqs. (6) and (7) shrink by $t^2$, and $\mathcal R$ falls
# too. All three are least when every weight is zero. Only reconstruction and the classifier can
# resist.


# %%
def shrunk(t, classifier=1):
    scale = {"encoder": t, "output": t, "output_bias": t, "classifier": classifier}
    w = {name: weight * scale.get(name, 1) for name, weight in sadle.weights.items()}
    return losses(w, rows, mates).detach()


assert agree(shrunk(0.5)[1:3], shrunk(1)[1:3] / 4)
assert shrunk(0.5)[4] < shrunk(1)[4]
assert shrunk(0)[3] > shrunk(1)[3]

# %% [markdown]
# The classifier's loss would not change, though, if its own weights grew by $1/t$. This is where
# $\mathcal R$ is needed: it penalises that growth.

# %%
escape = shrunk(0.01, classifier=100)
assert agree(escape[3], shrunk(1)[3])
assert escape[4] > shrunk(1)[4]

# %% tags=["hide-input"]
scales = torch.linspace(0, 1.5, 16).tolist()
names = ["class-encoder", "latent embedding", "structure alignment", "classifier", "penalty"]
weighted = pd.DataFrame([(factors * shrunk(t)).tolist() for t in scales], scales, names)

figure, axes = plt.subplots()
sns.lineplot(weighted, ax=axes)
axes.set(xlabel="Scale $t$ of the latent space", ylabel="Weighted term of Eq. (8)")
show(
    figure,
    "The terms of Eq. (8) as the latent space is rescaled. The trained model is at $t=1$. Live.",
    alt="Five curves, one for each term of the objective, against the scale of the latent space.",
)

# %% [markdown]
# Without the classifier, only reconstruction resists, so [the ablations](sadle_ablations.py) choose
# its weight afresh.
#
# ## The choices that the paper leaves open

# %% tags=["remove-input"]
default, space = zsl.SADLE(), zsl.SADLE.search_space
alphas = ", ".join(f"{getattr(default, f'alpha{n}'):g}" for n in range(1, 5))
say(
    f"""
| Choice | Our default | Tuning tries |
|---|---|---|
| $\\alpha_1$ to $\\alpha_4$ | {alphas} | |
| $\\beta$ | {default.beta:g} | {" and ".join(f"{beta:g}" for beta in space["beta"])} |
| Steps | {default.max_steps} | {min(space["max_steps"])} to {max(space["max_steps"])} |
| Scaling of the inputs | whitened within classes | also standardised |
| The score $\\mathcal F$ in Eq. (1) | cosine | also Euclidean |
| The decoder's activation $s_g$ | the identity | |
| Means in Eq. (7) | [running, with a gradient](sadle_alignment.py) | |
| Biases | in $\\phi$ and the classifier; Eq. (2) has none | |
| Initial weights | uniform, and larger in $\\phi_1$ than elsewhere | |
| Joining attributes and word vectors | $3 \\tanh(\\cdot) + \\tanh(\\cdot)$, as in DEM | |
"""
)

# %% [markdown]
# The paper tunes $\alpha_1$ to $\alpha_4$ for each data set. We keep them fixed, since each further
# setting costs a whole run, except that the runs without preprocessing search $\alpha_3$, and the
# ablations search $\alpha_1$.
#
# The next table changes one choice at a time. The defaults were chosen on these same validation
# classes, so it favours them.

# %% tags=["hide-input"]
lab = Lab(dataset, root, features, split, seed, classes, full)
accuracy = select(sadle_choices(lab), metric="zsl")
check_above_chance(lab, select(accuracy, variant=DEFAULTS))
Table(
    side_by_side(accuracy, index="variant").rename_axis("choice"),
    "sadle-choices",
    "Accuracy (%) on validation classes, with one seed.",
)

# %% tags=["answer"]
runs = quotable(accuracy)
wide = by_origin(runs).pivot_table("value", "variant", "source")
effects = (wide - wide.loc[DEFAULTS]).drop(DEFAULTS).mean(axis=1).sort_values(key=abs)
*_, second, largest = (f"*{name}* ({number(e, '+.1f')} points)" for name, e in effects.items())
say(
    "The paper does not give the losses' weights, the scaling of the inputs or the length of "
    "training, so we had to choose them. A table below varies our choices one at a time "
    f"({basis(runs)}). On average, the rows that change accuracy most are {largest} and {second}."
)

# %% [markdown]
# ## How the package runs it
#
# The package multiplies in bfloat16 where the processor supports it, and keeps the weights in
# float32. Set `precision="float32"` to switch that off. Tuning scores one run at several
# checkpoints, so choosing the length costs no further training. [The
# benchmark](speed.py#the-benchmark) has the times.
#
# ## Exercises
#
# **1.** What changes if $\alpha_1$ to $\alpha_4$ and $\beta$ are doubled?
#
# :::{dropdown} Solution
# Almost nothing. The gradient doubles, and Adam divides by its size. So only the ratios of the five
# weights matter, and we fix $\alpha_4 = 1$.
# :::
#
# **2.** Every class has $n$ images. Which of our weights match the paper's sums with every
# $\alpha$ equal to 1?
#
# :::{dropdown} Solution
# Eq. (4) has $Nn$ terms, Eq. (6) and the classifier have $N$, and Eq. (7) has $s = N/n$. Dividing
# by $N$ gives $(n, 1, 1/n, 1)$. Under equal weights, Eq. (7) would be $n$ times weaker than the
# copy of it inside Eq. (6).
# :::

# %%
say(sources(lab, "sadle_choices"))
