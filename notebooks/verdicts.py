# %% [markdown]
# # Verdicts
#
# Which of the papers' claims hold on our features?

# %% tags=["parameters"]
dataset = "glyphs"
root = None
features = None
split = "standard"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
from book.experiments import claims
from book.experiments.intervals import paired
from book.experiments.lab import Lab, measured
from book.experiments.results import per_class, published, select
from book.experiments.verdicts import tally
from book.support.findings import overview, runs_behind
from book.support.names import DATASETS
from book.support.prose import count, listed, number
from book.support.theme import label, say, use_style

use_style()

# %% tags=["answer"]
outcomes = tally(claims.STATED, runs_behind(claims.STATED))["verdict"].value_counts()
parts = [f"*{outcome}* for {n}" for outcome, n in outcomes.items()]
say(
    f"We tested {count(outcomes.sum(), 'claim')}, and our verdict is {listed(parts)}. Each links "
    "to its evidence. A *gain* is the margin in the claim's favour, in percentage points unless "
    "marked. There is one for each data set. A negative published gain means that the paper's "
    "own table goes against the claim."
)
say(overview(claims.STATED))

# %% [markdown]
# **Our accuracies here have [our preprocessing](aoac_tables.py#what-our-preprocessing-adds)**,
# which rescales the features for every method alike. The next table has the runs without it.
#
# A verdict speaks of our features and our reading of a method, not of the authors' own runs. We
# [rebuilt SMS from an outline](comparators.py#sms-and-dsr-two-transductive-reconstructions). A
# claim is often undecided because ten or fifty test classes cannot resolve a gain of one point.
#
# ## Related runs
#
# These test the same claims in other ways. *Stored features* are those without our preprocessing.
# SADLE's loss weights were chosen with it, so on stored features we search the weight of alignment
# afresh. A wider search might do better.

# %%
others = [*claims.AOAC, *claims.SADLE]
say(overview([claim for claim in others if claim.asked_by == "related"]))

# %% folded="our own questions, which the papers do not ask"
say(overview([claim for claim in others if claim.asked_by == "book"]))

# %% [markdown]
# ## The rule
#
# 1. A claim names two models and a measure. On each feature set we subtract them class by class
#    and seed by seed, so that a positive *gain* favours the claim. Times are divided instead.
# 2. The variance of the mean gain is the variance over classes, divided by their number, plus the
#    variance over seeds, divided by theirs. Student's $t$, with Welch's degrees of freedom, gives a
#    95% interval. H is split into per-class parts by its two derivatives.
# 3. A feature set votes **for** the claim if its interval is above 0, and **against** if it is
#    below. It **ties** if both models score the same on every class, and otherwise it abstains. A
#    claim with several rivals must hold against each, and we show the gain that decides.
# 4. A claim **holds** if at least half of the feature sets vote for it and none against. It
#    **does not hold** if at least half vote against it and none for. There is **no difference** if
#    at least half tie and the rest abstain. Anything else is **undecided**. Glyphs do not vote.
#
# A claim that something hardly matters is judged against a stated margin: the interval must lie
# wholly inside it, or wholly outside.
#
# Here are the first two steps for AOAC against RKT, both tuned live.

# %%
lab = Lab(dataset, root, features, split, seed, classes)
runs = [lab.run(method, tune=True) for method in ("aoac", "rkt")]
aoac, rkt = (select(lab.rows("example", [measured(run)]), metric="zsl") for run in runs)
gains = (per_class(aoac) - per_class(rkt))[0]
gain = paired(aoac, rkt)
assert abs(gain.mean - (runs[0].zsl - runs[1].zsl)) < 0.01

# %%
say(
    f"Of {len(gains)} unseen classes, AOAC is better on {count((gains > 0).sum())} and worse on "
    f"{count((gains < 0).sum())}. Its gain is {number(gain.mean, '+.1f')} points, with an "
    f"interval from {number(gain.low, '+.1f')} to {number(gain.high, '+.1f')} "
    f"(**live**: {label(lab.data())})."
)

# %% [markdown]
# ### Limits of the rule
#
# - The feature sets are not independent. Three describe the same birds, and two the same
#   photographs. The rule counts agreement, and is no significance test across sets.
# - No correction is made for testing many claims, and the networks are tuned at one seed only.
# - Our designs started from trial code that was scored on test classes more than once. They were
#   then developed on the proposed split's training and validation classes, many of which are test
#   classes of the standard split that most claims use. SADLE's defaults were also checked on the
#   validation classes of CUB's standard split, some of which are proposed-split test classes.
# - SADLE's fixed weights were designed here with more care than any comparator's, which got only a
#   grid. That favours SADLE.
#
# ## Slips in the papers
#
# ### In AOAC
#
# - **Eq. (6) does not minimise Eq. (4).** It has the identity where $QQ^\top$ belongs, so the
#   objective may rise. [The derivation](aoac_updates.py) corrects it.
# - **Eq. (8)** takes traces of matrices that are not square. The conclusion survives, because a
#   transpose keeps the Frobenius norm.
# - **Eq. (12)** has no unique solution when both of its square matrices are singular.
# - **The discussion** calls the decoder $Q^{-1}$, but $Q$ is not square.
# - **Table II leaves out SAE**, which is AOAC's first update and so cannot be slower. It also cites
#   SAE's reference for SMS.
# - **Eq. (16)** was found by "constant debugging", and no validation classes are mentioned.
#
# ### In SADLE
#
# Most of these follow from the paper's own tables.

# %% tags=["remove-input"]
two, three, four, five = (published(f"SADLE Table {number}") for number in range(2, 6))
two = select(two, semantics="attributes")


def value(table, **wanted):
    return select(table, **wanted)["value"].item()


unseen = select(three, metric="plain_unseen").pivot_table("value", "method", "dataset")
beaten = unseen.columns[unseen.idxmax() != "sadle"]
sun = select(four, dataset="SUN").set_index("variant")["value"]
sae_in_aoac = select(published("AOAC Table I"), method="sae").set_index("dataset")["value"]
say(
    f"""
- Table 4's full model on SUN, {sun["CE, LE, CLFR, SA"]}, is Table 2's *autoencoder*. The
  class-encoder has {value(two, dataset="SUN", variant="CE")} there, so on SUN it loses.
- The text claims better unseen accuracy on all data sets. Table 3 denies it for
  {listed(DATASETS[name] for name in beaten)}.
- Without the classifier, structure alignment lowers SUN from {sun["CE, LE"]} to
  {sun["CE, LE, SA"]}. The text mentions only its gains.
- Concatenating word vectors lowers AwA from {value(two, dataset="AWA1", variant="CE")} to
  {value(five, dataset="AWA1", variant="CT")}.
- Table 1's count of CUB's images [differs from the files'](sadle_tables.py#sadle-table-1).
- The latent size is said to be far below the feature dimension. They are 1000 and 1024.
- The papers disagree on SAE. AOAC's Table I gives it {sae_in_aoac["AWA1"]} on AwA, trained on
  fewer images, and {sae_in_aoac["CUB"]} on CUB. SADLE's Table 2 has
  {value(two, dataset="AWA1", method="sae")} and {value(two, dataset="CUB", method="sae")}, which
  are both above AOAC's own results.
"""
)

# %% [markdown]
# ## What the papers leave open
#
# :::{dropdown} Our choices for AOAC
# | Open in AOAC | Our choice |
# |---|---|
# | Scaling of features and attributes | Searched; Table I also fixes each recipe in turn |
# | Binary or continuous attributes | Continuous; Table I also has binary |
# | How the weights were chosen | A search on held-out seen classes, then a refit |
# | The norm in Eq. (14) | Spectral, as printed |
# | A limit on iterations | Searched, from one to five; 50 beside Eq. (16) |
# | A singular Eq. (12) | The solution of least norm |
# | Which 80 images are "first" | The order of the feature file |
# | Accuracy by class or by image | By class; both are recorded |
# | The data and machine of Table II | Every feature set, on one thread |
# :::
#
# :::{dropdown} Our choices for SADLE
# | Open in SADLE | Our choice |
# |---|---|
# | The weights $\alpha_1$ to $\alpha_4$ | Fixed, but $\alpha_3$ is searched on stored features |
# | The penalty $\beta$ | Searched on held-out seen classes |
# | Whether losses are sums or means | Means, so that weights do not depend on the data's size |
# | Length of training | Searched on held-out seen classes |
# | Scaling of the inputs | The recipes offered to every method |
# | The compatibility function of Eq. (1) | Cosine or Euclidean, searched |
# | The decoder's activation | None, because features may be signed |
# | Eq. (7)'s means in a mini-batch | Running means of all seen classes, with a gradient |
# | Initial weights | Random and seeded; three seeds are recorded |
# | The weights of the fusion | DEM's: three for attributes, one for words |
# | Retuning in Table 4 | The weight of reconstruction, and the stopping point |
# | The sizes of Figure 3 | 250, 500, 1000 and 2000 |
# :::
#
# [The training chapter](sadle_training.py#the-choices-that-the-paper-leaves-open) measures the
# effect of SADLE's choices.
