# %% [markdown]
# # Zero-shot learning, reproduced
#
# Can a model name a species that it has never seen, from a description alone? Two papers say how.
# This book derives both, runs them, and tests their claims.

# %% tags=["parameters", "remove-cell"]
dataset = "auto"  # these choose the figure's data; the findings are recorded
root = None
features = None
split = "proposed"
seed = 0
classes = None  # a CLASSES table, if `dataset` is your own FEATURES file

# %% tags=["remove-cell"]
from book.support.examples import Examples
from book.support.opening import aoac_in_brief, idea, sadle_in_brief
from book.support.theme import say, show, use_style

use_style()

# %% tags=["answer"]
examples = Examples(dataset, root, features, split, seed, classes)
if examples.pictured:
    birds = "The birds are from CUB-200-2010 {cite:p}`welinder2010cub`."
    source = "Here the classes are letters." if examples.data.name == "glyphs" else birds
    show(
        idea(examples),
        "A model learns from pictures of *seen* classes, and from *attributes* that describe them "
        "(the bars). Of an *unseen* class it gets only the attributes, and must then recognise "
        f"the picture. {source}",
        alt="Pictures of seen classes and of one unseen class, above bars of their attributes. "
        "Each attribute of the unseen class is shared with a seen one.",
    )

# %% [markdown]
# Both papers work on *features*: the numbers that a pretrained network makes of a picture. We
# could not download theirs, so we test whether their claims carry over to other features of birds,
# other animals, flowers and aerial scenes. The flowers are described by captions in place of
# attributes. Every method may rescale the features as suits it best.

# %%
say(f"**[AOAC](aoac_model.py)** {{cite:p}}`wang2017aoac` {aoac_in_brief()}")
say(f"**[SADLE](sadle_model.py)** {{cite:p}}`gune2018sadle` {sadle_in_brief()}")

# %% [markdown]
# [Verdicts](verdicts.py) lists every claim that we tested, with its evidence. The code is a Python
# package, `zsl`, which also works on [your own photographs](guide.py).
#
# Every number is marked as [published, recorded or live](zero_shot.py#three-kinds-of-number).
# Settings are chosen on held-out training classes, never on test classes. But our designs started
# from trial code that was scored on test classes, and test scores led to one change of our default
# method. That [may leave the results slightly optimistic](verdicts.py#limits-of-the-rule).
#
# ## Where to start
#
# | You want to | Read |
# |---|---|
# | learn the problem | [What is zero-shot learning?](zero_shot.py) |
# | look up a word | [Glossary](../book/glossary.md) |
# | follow the mathematics | the derivations of [AOAC](aoac_model.py) and [SADLE](sadle_model.py) |
# | see the papers' tables remade | those of [AOAC](aoac_tables.py) and [SADLE](sadle_tables.py) |
# | choose a method | [Leaderboard](leaderboard.py) |
# | classify your own pictures | [The guide](guide.py), which needs no programming |
# | try other data or settings | [Running the book](../book/rerunning.md) |
# | add a method | [Contributing](../book/contributing.md) |
#
# The derivations need linear algebra as far as eigenvectors, and some NumPy.
