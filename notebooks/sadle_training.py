# %% [markdown]
# # Training SADLE: Eq. (8)
#
# What must be decided before SADLE can be trained, and how much does each decision matter?

# %% [markdown]
# {cite:t}`gune2018sadle` give the layer sizes, the optimiser, its learning rate and the batch size.
# We know of no public code, so our results are those of one reading of the paper.
#
# There are $N$ training images in $s$ seen classes. An image's code is $h = \max(0, Wx)$, and
# $\phi$ maps the prototypes, which describe the classes, to the same *latent* space. The last two
# chapters built four losses:
#
# | Loss | Name | What it asks |
# |---|---|---|
# | $\mathcal L_{CE}$ | [class-encoder](sadle_model.py) | a code rebuilds its image's classmates |
# | $\mathcal L_{LE}$ | [latent embedding](sadle_alignment.py) | a code is near its prototype |
# | $\mathcal L_{SA}$ | [structure alignment](sadle_alignment.py) | so is each class's mean code |
# | $\mathcal L_{CLFR}$ | [classifier](sadle_model.py) | a code tells its class |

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

# %%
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
# divide each loss by its number of terms. That only rescales the $\alpha$s, and lets one set serve
# data of any size. Here is all of it, for images `rows` paired with classmates `mates`.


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
# The package never forms $\mathcal R$. It adds $\beta$ times the weights to the gradient, which is
# the same thing. With the whole training set as one batch, its first step must be ours.

# %%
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
# The paper says that $\mathcal R$ is there to avoid one. On its own it cannot. Multiply $W$ and the
# last layer of $\phi$ by $t$, between 0 and 1. Every code and every embedded prototype shrinks by
# $t$, so Eqs. (6) and (7) shrink by $t^2$, and $\mathcal R$ falls too. All three are least when
# every weight is zero. Only reconstruction and the classifier can resist.


# %%
def shrunk(t, classifier=1):
    scale = {"encoder": t, "output": t, "output_bias": t, "classifier": classifier}
    w = {name: weight * scale.get(name, 1) for name, weight in sadle.weights.items()}
    return losses(w, rows, mates).detach()


assert agree(shrunk(0.5)[1:3], shrunk(1)[1:3] / 4)
assert shrunk(0.5)[4] < shrunk(1)[4]
assert shrunk(0)[3] > shrunk(1)[3]

# %% [markdown]
# The classifier has a way out, though. If its weights grow by $1/t$, its loss does not change. This
# is where $\mathcal R$ is needed: it makes that escape ever more costly.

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
    f"Eq. (8) as the latent space is rescaled; $t=1$ is the trained model. Live: {label(data)}.",
    alt="Five curves, one for each term of the objective, against the scale of the latent space.",
)

# %% tags=["remove-input"]
change = weighted.iloc[0] - (factors * shrunk(1)).numpy()
say(
    f"Collapsing to $t=0$ would save {-change.iloc[[1, 2, 4]].sum():.2f} in alignment and penalty. "
    f"It would change the classifier's term by {number(change.iloc[3], '+.2f')} and "
    f"reconstruction by {number(change.iloc[0], '+.2f')}. Without the classifier, reconstruction "
    "must resist alone, so [the ablations](sadle_ablations.py) choose its weight afresh."
)

# %% [markdown]
# ## The choices that the paper leaves open

# %% tags=["remove-input"]
default, space = zsl.SADLE(), zsl.SADLE.search_space
alphas = ", ".join(f"{getattr(default, f'alpha{n}'):g}" for n in range(1, 5))
say(
    f"""
| Open | Default | Tuning tries |
|---|---|---|
| $\\alpha_1$ to $\\alpha_4$ | {alphas} | |
| $\\beta$ | {default.beta:g} | {" and ".join(f"{beta:g}" for beta in space["beta"])} |
| Steps | {default.max_steps} | {min(space["max_steps"])} to {max(space["max_steps"])} |
| Scaling of the inputs | whitened within classes | also standardised |
| The score $\\mathcal F$ in Eq. (1) | cosine | also Euclidean |
| The decoder's activation $s_g$ | the identity | |
| Means in Eq. (7) | [running, with a gradient](sadle_alignment.py) | |
| Biases | in $\\phi$ and the classifier; Eq. (2) has none | |
| Batches | shuffled passes, one random classmate an image | |
| Initial weights | uniform; small, but large in $\\phi_1$ | |
| Fusion of two sources | $3 \\tanh(\\cdot) + \\tanh(\\cdot)$, as in DEM | |
"""
)

# %% [markdown]
# The defaults were chosen on held-out seen classes, the *validation* classes of the proposed
# splits. The paper tunes $\alpha_1$ to $\alpha_4$ for each data set. We keep them fixed, since each
# further setting costs a whole run. There are two exceptions: the runs on stored features search
# $\alpha_3$, and the ablations search $\alpha_1$. Pass `space` to `zsl.tune` to search any of them.
#
# The next table changes one choice at a time and retunes nothing. It is scored on those same
# validation classes, so it flatters the defaults.

# %%
lab = Lab(dataset, root, features, split, seed, classes, full)
accuracy = select(sadle_choices(lab), metric="zsl")
check_above_chance(lab, select(accuracy, variant=DEFAULTS))

# %% tags=["hide-input"]
Table(
    side_by_side(accuracy, index="variant").rename_axis("choice"),
    "sadle-choices",
    "Mean accuracy over validation classes (%), with one seed. Recorded runs have the paper's "
    "layer sizes and the proposed split.",
)

# %% tags=["answer"]
runs = quotable(accuracy)
wide = by_origin(runs).pivot_table("value", "variant", "source")
effects = (wide - wide.loc[DEFAULTS]).drop(DEFAULTS).mean(axis=1).sort_values(key=abs)
*_, second, largest = (f"*{name}* ({number(e, '+.1f')} points)" for name, e in effects.items())
say(
    "The paper leaves the losses' weights, the scaling of the inputs and the length of training "
    f"open. We changed our choices one at a time ({basis(runs)}). The two changes that move mean "
    f"accuracy most are {largest} and {second}."
)

# %% [markdown]
# ## How the package runs it
#
# - Each seen prototype is embedded once a step, not once for each image.
# - Products use bfloat16 where the processor has it. The weights and Adam's state stay in float32,
#   and one fused pass updates them. Set `precision="float32"` to switch this off.
# - A shorter run is a checkpoint of a longer one, so choosing the length costs no further training.
# - On a GPU, the settings of a search share a step, which is replayed from a CUDA graph.
#
# [The benchmark](speed.py) times this against a plain loop, and says what it could not measure.
#
# ## Exercises
#
# **1.** What changes if $\alpha_1$ to $\alpha_4$ and $\beta$ are doubled?
#
# :::{dropdown} Solution
# Almost nothing. The gradient doubles, and Adam divides by its size. Only $\epsilon$ notices. So
# four ratios matter, not five numbers, and we fix $\alpha_4 = 1$.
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
