"""Transductive SADLE: go on training a fitted model, with unlabelled images beside the labelled.

An unlabelled image x, with the code h and the share q_c of candidate c, adds to Eq. (8)

    reconstruction alpha1 ||W'h - x||^2 + alignment alpha3 sum_c q_c ||h - phi(z_c)||^2.

The shares are q = v (f w + (1 - f) `soft_labels`), with v from `candidate_weights`. The network's
own labels reinforce its mistakes, most of all when candidates are absent, whereas refinement's
shares w stay fixed. In a large, balanced batch f = 0 and v = 1.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from zsl.core.labelled import LabelledFeatures
from zsl.core.preprocess import scale_prototypes
from zsl.core.training import Training, prepare
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import relu, squared_lengths
from zsl.methods.networks.network import Weights, shuffled_rows
from zsl.methods.sadle import SADLE, Objective, encode, reconstruction_loss
from zsl.methods.transductive.refinement import concentration, refine, soft_assignment
from zsl.settings import Count, NonNegative, Positive

if TYPE_CHECKING:
    from torch import Tensor

# f = min(1, max(a / _MOST_ABSENT, 2 - m / _FEWEST_CLASSMATES)), for `concentration`'s a and m.
_MOST_ABSENT, _FEWEST_CLASSMATES = 1 / 3, 3


def fit_transductive(
    model: SADLE,
    X: Any,
    y: Any,
    prototypes: Any,
    X_unlabelled: Any,
    candidates: Any,
    *,
    extra_steps: int = 500,
    reconstruction: float = 1.0,
    alignment: float = 5.0,
    temperature: float = 0.15,
) -> SADLE:
    """Train a fitted SADLE further, with unlabelled images beside the labelled ones.

    Candidates that seem to have no image are not pulled toward any. This still assumes that the
    images cluster by class: where they do not, accuracy can fall a little.

    Parameters
    ----------
    model : SADLE
        It is left unchanged.
    X, y, prototypes
        What ``model`` was fitted on.
    X_unlabelled : array of shape (n, d)
        The features of the unlabelled images.
    candidates : array, DataFrame or path
        The classes that they may belong to.
    extra_steps : int
        Further steps of Adam.
    reconstruction, alignment : float
        Weights of the new terms, as multiples of ``alpha1`` and ``alpha3``.
    temperature : float
        Softness of the assignment, in standard deviations of an image's scores.

    Returns
    -------
    SADLE
        A copy of ``model``, marked ``transductive_``.

    Examples
    --------
    >>> import zsl
    >>> data = zsl.load_dataset("glyphs")
    >>> training = data.X[data.trainval], data.y[data.trainval], data.prototypes
    >>> model = zsl.SADLE(latent_size=16, hidden_size=16, max_steps=20).fit(*training)
    >>> batch = data.X[data.test_unseen], data.prototypes.iloc[data.unseen_classes]
    >>> zsl.fit_transductive(model, *training, *batch, extra_steps=5).transductive_
    True
    """
    if not isinstance(model, SADLE):
        raise ValueError(f"fit_transductive needs a SADLE; got {type(model).__name__}")
    X_unlabelled, candidates = model._rows(X_unlabelled), model._read(candidates)
    classes, matches, _ = model._candidates(candidates)
    if len(matches) < 2:
        raise ValueError("fit_transductive needs at least 2 candidates")

    more = _Continuation(
        **model.get_params(),
        extra_steps=extra_steps,
        reconstruction=reconstruction,
        alignment=alignment,
        temperature=temperature,
    )
    data = LabelledFeatures.of(X, y, prototypes)
    train, first = prepare(more, data), np.concatenate([*model._images(data.X[:100])])
    if not model._fitted.has_seen(data.classes.values[data.seen]) or (
        np.linalg.norm(first - train.X[:100]) > 1e-3 * np.linalg.norm(first)
    ):
        raise ValueError("X, y and prototypes must be those that the model was fitted on")
    spread = float(model.decision_function(X_unlabelled, candidates).std(axis=1).mean())
    shares = soft_assignment(refine(model, X_unlabelled, candidates), temperature * spread + 1e-30)
    (absent, classmates), weights = concentration(shares), candidate_weights(shares)
    fixed = min(1, max(absent / _MOST_ABSENT, 2 - classmates / _FEWEST_CLASSMATES))
    more.unlabelled_ = np.concatenate([*model._images(X_unlabelled)])
    more.candidates_ = scale_prototypes(model.prototype_map_, classes.values)
    more.offsets_ = model.seen_offset * (matches >= 0)
    more.refined_, more.live_weights_ = fixed * weights * shares, (1 - fixed) * weights
    more.weights_ = dict(model.weights_)
    more.learn(train)
    twin = copy(model)
    twin.weights_, twin.loss_curve_, twin.transductive_ = more.weights_, more.loss_curve_, True
    return twin


def candidate_weights(shares: np.ndarray) -> np.ndarray:
    """Return v_c = (1 - a)^2 min(1, sum_i w_ic / (a m))^4, the weight of candidate c's alignment.

    One network embeds all prototypes, so moving some moves the rest. Hence every v_c falls with a.
    """
    absent, classmates = concentration(shares)
    presence = np.minimum(shares.sum(axis=0) / (absent * classmates + 1e-9), 1)
    return (1 - absent) ** 2 * presence**4


class _Continuation(SADLE):
    """The further training, from the ``weights_`` and the batch that `fit_transductive` gives it.

    ``refined_`` is v f w, (n_images, n_candidates), and ``live_weights_`` is v (1 - f).
    """

    extra_steps: Count = 1
    reconstruction: NonNegative = 0.0
    alignment: NonNegative = 0.0
    temperature: Positive = 1.0

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return self.weights_

    def n_steps(self, train: Training) -> int:
        return self.extra_steps

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield (n, 3, batch_size) rows: images, their classmates and unlabelled images."""
        others = shuffled_rows(len(self.unlabelled_), rng, n * self.batch_size)
        for rows in super().batches(train, rng, n):
            yield np.concatenate([rows, next(others).reshape(n, 1, -1)], axis=1)

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Objective:
        return _JointObjective(train, self, hardware)


class _JointObjective(Objective):
    model: _Continuation

    def __init__(self, train: Training, model: _Continuation, hardware: Hardware) -> None:
        super().__init__(train, [model], hardware)
        self.unlabelled = hardware.put(model.unlabelled_)
        exact = model.offsets_, model.refined_, model.live_weights_
        self.offsets, self.refined, self.live_weights = (
            hardware.put(values.astype(float), exact=True) for values in exact
        )
        parts = model.split(model.candidates_, train.sources)
        self.candidates = [hardware.put(part[None]) for part in parts]

    def __call__(self, weights: Weights, rows: "Tensor") -> "Tensor":
        model, X = self.model, self.unlabelled[rows[:, 2]]
        codes, embedded = encode(weights, X), relu(model.project(weights, self.candidates))
        loss = super().__call__(weights, rows)
        if rebuilding := model.reconstruction * model.alpha1:
            loss = loss + rebuilding * reconstruction_loss(weights, codes, X)
        codes, embedded = codes.detach().float(), embedded.float()
        live = soft_labels(codes, embedded.detach(), model.metric, model.temperature, self.offsets)
        shares = self.refined[rows[:, 2]] + self.live_weights * live
        return loss + model.alignment * model.alpha3 * soft_alignment(codes, embedded, shares)


def soft_labels(
    codes: "Tensor", embedded: "Tensor", metric: str, temperature: float, offsets: "Tensor"
) -> "Tensor":
    """Return q = softmax((scores - offsets) / (temperature std(scores))) for each image."""
    scores = codes @ embedded.mT
    image, candidate = squared_lengths(codes)[..., None], squared_lengths(embedded)[..., None, :]
    if metric == "cosine":
        scores = scores * (image * candidate + 1e-30).rsqrt()
    elif metric == "euclidean":
        scores = 2 * scores - candidate
    return ((scores - offsets) / (temperature * scores.std(-1).mean() + 1e-30)).softmax(-1)


def soft_alignment(codes: "Tensor", embedded: "Tensor", shares: "Tensor") -> "Tensor":
    """Average sum_c q_c ||h - phi(z_c)||^2 over the images.

    Up to a term without phi, this is Eq. (7) on soft means mu_c, each weighted by mean(q_c).
    """
    expected = (shares * squared_lengths(embedded)[..., None, :]).sum(-1)
    own = shares.sum(-1) * squared_lengths(codes)
    return (own - 2 * (codes * (shares @ embedded)).sum(-1) + expected).mean(-1)
