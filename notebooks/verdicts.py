# %% [markdown]
# # Verdicts
#
# Which of the papers' claims hold on our features?

# %% tags=["parameters"]
dataset = "glyphs"  # these act on the live example under "The rule"
root = None
features = None
split = "repeated"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %%
from collections import Counter

import pandas as pd

from book.experiments import claims
from book.experiments.lab import Lab, measured
from book.experiments.results import by_origin, published, recorded, select
from book.experiments.verdicts import Claim, judge
from book.support.findings import finding, overview, stated
from book.support.names import DATASETS, data_name
from book.support.prose import count, listed, number
from book.support.tables import Table
from book.support.theme import label, say, use_style

use_style()

# %% tags=["answer"]
outcomes = Counter(finding(claim).verdict for claim in claims.STATED)
parts = [stated(n, outcome) for outcome, n in outcomes.most_common()]
say(
    f"Of the {count(outcomes.total(), 'claim')} that we tested, {listed(parts)}. Each claim links "
    "to its evidence."
)

# %% tags=["answer"]
say(overview(claims.STATED))
say(
    "A *gain* is how far the paper's method or idea beats the alternative, in percentage points "
    "unless marked. The paper's gain is the range over its data sets, and is negative where its "
    "own table goes against the claim. Ours is recorded, and its 95% interval shows which gains we "
    "can rule out. H is the harmonic mean of the accuracies on seen and unseen classes."
)

# %% [markdown]
# These verdicts apply under the following conditions.
#
# - **The features are ours**, of animals, birds, flowers and aerial scenes. A verdict says whether
#   a claim carries over to them, and nothing of the authors' own runs. Only the animals and birds
#   have word vectors, and only they were timed. The flowers are described by vectors made from
#   captions, in place of attributes.
# - **The protocol is the paper's, as far as it states one.** AOAC and its rivals train on at most
#   80 images a class. SADLE has the paper's layers, and no method gets a seen-class offset.
# - **Each method has its best preprocessing** for the measure that is claimed, chosen on held-out
#   training classes. Neither paper names any. A method may keep the features as stored, or take one
#   of [the recipes](aoac_tables.py#what-our-preprocessing-adds) *standard* and *whiten*. SADLE
#   always takes a recipe, since it needs twice the training without one.
# - **The rivals are our implementations.** We
#   [rebuilt SMS from an outline](comparators.py#sms-and-dsr-two-transductive-reconstructions). We
#   found no description of RZSL, so no claim against it could be tested.
#
# ## Related runs
#
# These test the same claims in other ways. SADLE's runs without our preprocessing use the papers'
# own splits. We added the row without the flowers after seeing how much they weigh against SADLE.

# %% tags=["remove-input"]
others = [*claims.AOAC, *claims.SADLE]
say(overview([claim for claim in others if claim.asked_by == "related"]))

# %% folded="our own questions, which the papers do not ask"
say(overview([claim for claim in others if claim.asked_by == "book"]))

# %% [markdown]
# ## The rule
#
# One split with 10 or 50 test classes cannot resolve a gain of a point. So a claim about accuracy
# is tested on *repeated class splits*. In each round the classes are dealt into four folds, each
# fold is unseen in turn, and every method is tuned afresh on the other three. The rule and its
# *margin* of one point were fixed before these runs.
#
# 1. For each class, we subtract one model's accuracy from the other's. A benchmark's 95% interval
#    adds the variance over classes to the variance over splits, as
#    [`zsl compare --splits`](../book/commands.md) does. Both releases of the birds are one
#    benchmark, so each species counts once.
# 2. One more interval pools the benchmarks, each in proportion to its classes. In a claim about
#    speed, the benchmarks count equally.
# 3. If the pooled interval lies between −1 and +1, there is **no material difference**. Otherwise
#    the claim **holds** if the whole interval is above 0, is **reversed** if it is below 0, and is
#    **undecided** if it includes 0.
# 4. The verdict is instead **depends on the data** if two of all these intervals disagree: by one
#    the claim holds and by another it is reversed, or by one the gain is clearly under a point and
#    by another clearly over.
# 5. With several rivals, Bonferroni's rule widens the intervals, and the least favourable verdict
#    stands.
#
# The margin is one degree in a claim about angles, and one per cent in a claim about speed. A claim
# that something hardly matters holds if the interval lies within the margin, and is reversed if it
# lies wholly beyond.

# %% folded="the number of class splits behind each verdict"
SUBJECTS = {
    "aoac_rivals": "AOAC's accuracy",
    "semantic_shift": "AOAC's explanations",
    "sadle_rivals": "SADLE's accuracy",
    "sadle_parts": "SADLE's parts",
    "sadle_words": "word vectors",
}
runs = by_origin(pd.concat(map(recorded, SUBJECTS)))
runs["data"] = list(map(data_name, runs["dataset"], runs["features"]))
n_splits = runs.pivot_table("seed", "data", "experiment", "nunique", fill_value=0, sort=False)
Table(n_splits.rename(columns=SUBJECTS).rename_axis(columns=None), "splits", "Four make a round.")

# %% [markdown]
# Here is the rule at work on one live round, for AOAC against RKT.

# %%
rows = []
for fold in range(4 * seed, 4 * seed + 4):
    lab = Lab(dataset, root, features, split, fold, classes)
    rows.append(lab.rows("example", [measured(lab.run(name)) for name in ("aoac", "rkt")]))
rows = select(pd.concat(rows), metric="zsl")
found = judge(Claim("AOAC beats RKT", {"method": "aoac"}, [{"method": "rkt"}]), rows)

means = rows.groupby("method")["value"].mean()
assert abs(found.overall.mean - (means["aoac"] - means["rkt"])) < 0.01

# %% tags=["remove-input"]
gain, low, high = (number(value, "+.1f") for value in found.overall)
say(
    f"With both untuned, AOAC's gain is {gain} points, with an interval from {low} to {high}. The "
    f"verdict would be *{found.verdict}* (**live**: {label(lab.data())})."
)

# %% [markdown]
# ### Limits of the rule
#
# - The birds have over half of all the classes, so they weigh most in a pooled gain.
# - The repeated splits use DINOv2's features of birds, flowers and aerial scenes, ResNet outputs of
#   birds, and histograms of animals. ResNet-50's wider features have
#   [one split only](leaderboard.py). The networks behind the features may have seen some of
#   the classes that a split treats as unseen.
# - We twice added rounds after a look at the results had left claims undecided. No correction is
#   made for that, nor for testing many claims, so a verdict whose interval ends near its threshold
#   is less sure than 95%.
# - Our designs started from trial code that was scored on the test classes of the birds and
#   animals. They were then developed on those benchmarks' training classes, which the repeated
#   splits also test. No design of AOAC, SADLE or a rival used the flowers or the aerial scenes, so
#   those two are the fairest test of the claims. Test scores on flowers did lead to one change of
#   [our default method](default_method.py#accuracy).
# - SADLE's fixed loss weights were chosen here with more care than any comparator's, which got only
#   a grid. But they were chosen on birds and animals, whereas the paper tunes them for each data
#   set.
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
# - **Table II leaves out SAE**, which is AOAC's first update and so cannot be slower. Its row for
#   SMS cites the SAE paper by mistake.
# - **Eq. (16)** was found by "constant debugging", and no validation classes are mentioned.
#
# ### In SADLE
#
# Most of these follow from the paper's own tables.

# %% tags=["remove-input"]
two, three, four = (published(f"SADLE Table {number}") for number in (2, 3, 4))
two = select(two, semantics="attributes")


def value(table, **wanted):
    return select(table, **wanted)["value"].item()


unseen = select(three, metric="plain_unseen").pivot_table("value", "method", "dataset")
beaten = unseen.columns[unseen.idxmax() != "sadle"]
sun = select(four, dataset="SUN").set_index("variant")["value"]
sae_in_aoac = select(published("AOAC Table I"), method="sae").set_index("dataset")["value"]
say(
    f"""
- Table 4 gives the full model {sun["CE, LE, CLFR, SA"]} on SUN. But Table 2 gives that score to the
  autoencoder, and {value(two, dataset="SUN", variant="CE")} to the full model.
- The text claims better unseen accuracy on all data sets. In Table 3 a rival is better for
  {listed(DATASETS[name] for name in beaten)}.
- Without the classifier, structure alignment lowers SUN from {sun["CE, LE"]} to
  {sun["CE, LE, SA"]}. The text mentions only its gains.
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
# | The data and machine of Table II | Animals and Birds 2011, on one thread |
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
# | Initial weights | Random and seeded |
# | The weights of the fusion | DEM's: three for attributes, one for words |
# | Retuning in Table 4 | Only without the classifier: $\alpha_1$ and the stopping point |
# | The sizes of Figure 3 | 250, 500, 1000 and 2000 |
# :::
#
# [The training chapter](sadle_training.py#the-choices-that-the-paper-leaves-open) measures the
# effect of SADLE's choices.
