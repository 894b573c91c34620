"""SADLE: Gune, Banerjee and Chaudhuri, "Structure Aligning Discriminative Latent Embedding for
Zero-Shot Learning".

Tensors here are (n_models, n_rows, n_columns). Each loss is the paper's sum divided by its number
of terms, so that the weights of Eq. (8) do not depend on the size of the data.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from zsl.core.estimator import Grid
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.training import Training
from zsl.methods.networks.network import (
    Weights,
    Width,
    cross_entropy,
    layer,
    new_layer,
    relu,
    shuffled_rows,
    squared_lengths,
    stacked_runs,
    uniform,
)
from zsl.methods.networks.semantic import SMALL_GAIN, SemanticNetwork
from zsl.settings import Count, NonNegative

if TYPE_CHECKING:
    from torch import Tensor

    from zsl.methods.networks.loop import Hardware

#: The stopping points that tuning compares.
CHECKPOINTS = (100, 250, 500, 750, 1000, 1250, 1500)
ALPHAS = ("alpha1", "alpha2", "alpha3", "alpha4")
# A running mean gives each new image one part in this many.
_WINDOW = 10


def encode(weights: Weights, X: Any) -> Any:
    """Return the latent codes of Eq. (2)."""
    return relu(X @ weights["encoder"])


def reconstruction_loss(weights: Weights, codes: "Tensor", targets: "Tensor") -> "Tensor":
    """Return Eq. (3) or (4). The decoder is linear, since features may be signed."""
    # In this order the decoder's gradient has the encoder's layout, and the two add quickly.
    return squared_lengths((weights["encoder"] @ codes.mT).mT - targets).mean(-1)


class Members:
    """Moves rows between a batch and its classes, given labels (n_models, batch)."""

    def __init__(self, labels: "Tensor", one_hot: "Tensor") -> None:
        self.labels, self.one_hot = labels[0], one_hot
        # Indexing is quicker than a product, but adds in no fixed order on a GPU, and in bfloat16
        # rounds at every addition.
        self.indexes = len(labels) == 1 and one_hot.is_cpu and one_hot.element_size() == 4

    def pick(self, by_class: "Tensor") -> "Tensor":
        """Give each image its class's row."""
        if self.indexes:
            return by_class.squeeze(0).index_select(0, self.labels)[None]
        return self.one_hot @ by_class

    def sums(self, by_image: "Tensor") -> "Tensor":
        """Add up the rows of each class."""
        if self.indexes:
            zeros = by_image.new_zeros(self.one_hot.shape[-1], by_image.shape[-1])
            return zeros.index_add_(0, self.labels, by_image.squeeze(0))[None]
        return self.one_hot.mT @ by_image


class Objective:
    """Eq. (8) without its penalty, for a stack of models on one batch each.

    Eq. (7) needs the mean code of every seen class. These start exact and then follow the
    batches. Their gradient is estimated from the batch, without bias.
    """

    def __init__(self, train: Training, stack: Sequence["SADLE"], hardware: "Hardware") -> None:
        self.model = stack[0]
        self.X, self.y = hardware.put(train.X), hardware.put(train.y)
        self.parts = self.model.stacked_prototypes(train, len(stack), hardware)
        self.classes = hardware.put(np.arange(len(train.counts)))
        self.counts = hardware.put(train.counts[:, None].astype(float), exact=True)
        self.window = self.counts.clamp(max=_WINDOW)
        self.rarity = hardware.put(len(train.y) / train.counts[:, None])
        values = {name: [float(getattr(model, name)) for model in stack] for name in ALPHAS}
        self.alphas = {
            name: hardware.put(row, exact=True) for name, row in values.items() if any(row)
        }
        self.means: Tensor | None = None

    def __call__(self, weights: Weights, rows: "Tensor") -> "Tensor":
        return self.weigh(self.terms(weights, rows))

    def weigh(self, terms: dict[str, "Tensor"]) -> "Tensor":
        first, *others = (self.alphas[name] * term for name, term in terms.items())
        return sum(others, first)

    def terms(self, weights: Weights, rows: "Tensor") -> dict[str, "Tensor"]:
        """Return each loss in use under its weight's name. ``rows`` is (n_models, 2, batch)."""
        X, labels = self.X[rows[:, 0]], self.y[rows[:, 0]]
        members = Members(labels, self.one_hot(labels))
        codes, terms = encode(weights, X), {}
        if "alpha1" in self.alphas:
            targets = self.X[rows[:, 1]] if self.model.reconstruct == "class" else X
            terms["alpha1"] = reconstruction_loss(weights, codes, targets)
        if self.alphas.keys() & {"alpha2", "alpha3"}:
            embedded = relu(self.model.project(weights, self.parts))
        if "alpha2" in self.alphas:
            terms["alpha2"] = squared_lengths(codes - members.pick(embedded)).mean(-1)
        if "alpha3" in self.alphas:
            terms["alpha3"] = self.alignment(weights, codes, members, embedded)
        if "alpha4" in self.alphas:
            terms["alpha4"] = cross_entropy(layer(weights, "classifier", codes), members.one_hot)
        return terms

    def one_hot(self, labels: "Tensor") -> "Tensor":
        return (labels[..., None] == self.classes).to(self.X.dtype)

    def alignment(
        self, weights: Weights, codes: "Tensor", members: Members, embedded: "Tensor"
    ) -> "Tensor":
        """Return Eq. (7), and move the running means toward this batch."""
        present = members.one_hot.sum(1)[..., None].float()
        if self.model.means == "batch":
            means = members.sums(codes) / present.clamp(min=1).to(codes.dtype)
            used = present[..., 0] > 0
            return (squared_lengths(means - embedded) * used).sum(-1) / used.sum(-1)
        if self.means is None:
            self.means = self.exact_means(weights)
        sums = members.sums(codes)
        gaps = embedded - self.means.to(codes.dtype)
        if self.model.means == "running":
            # The difference is zero in value; its gradient averages to that of the true means.
            gaps = gaps.addcmul(sums - sums.detach(), self.rarity, value=-1 / codes.shape[1])
        step = 1 / present.maximum(self.window)
        self.means.mul_(1 - present * step).addcmul_(sums.detach().float(), step)
        return squared_lengths(gaps).mean(-1)

    def exact_means(self, weights: Weights) -> "Tensor":
        """Average the codes of each class over the whole training set."""
        fixed = {"encoder": weights["encoder"].detach()}
        blocks = zip(self.X.split(1024), self.y.split(1024), strict=True)
        sums = sum((self.one_hot(y).T @ encode(fixed, X)).float() for X, y in blocks)
        return (sums / self.counts).contiguous()


class SADLE(SemanticNetwork):
    """Embed images and prototypes in one latent space, by minimising Eq. (8):

    alpha1 reconstruction + alpha2 ||code - prototype||^2 + alpha3 ||class mean - prototype||^2
    + alpha4 cross-entropy + beta/2 ||weights||^2.

    The layer sizes, Adam, its learning rate and the batch size default to the paper's.

    Parameters
    ----------
    alpha1, alpha2, alpha3, alpha4, beta : float
        Weights of the terms. 0 switches one off.
    reconstruct : {"class", "self"}
        Rebuild a random image of the same class (Eq. 4), or the input itself.
    means : {"running", "detached", "batch"}
        Eq. (7)'s class means. They are running ones of all seen classes, the same but detached from
        the encoder's gradient, or those of each batch alone.
    latent_size : int
        Width of the latent space.
    batch_size, max_steps : int
        The images in each step of Adam, and the number of steps.
    metric : {"cosine", "euclidean", "dot"}
        The compatibility function of Eq. (1), which the paper leaves open.

    Attributes
    ----------
    weights_ : dict
        Matrices by name. ``"encoder"``, (d, latent_size), is the transpose of the paper's W.

    Examples
    --------
    >>> import zsl
    >>> small = zsl.SADLE(latent_size=16, hidden_size=16, max_steps=20)
    >>> zsl.evaluate(small, zsl.load_dataset("glyphs")).model.weights_["encoder"].shape
    (576, 16)
    """

    alpha1: NonNegative = 1e-3
    alpha2: NonNegative = 1e-3
    alpha3: NonNegative = 3e-2
    alpha4: NonNegative = 1.0
    beta: NonNegative = 1e-3
    reconstruct: Literal["class", "self"] = "class"
    means: Literal["running", "detached", "batch"] = "running"
    latent_size: Width = 1000
    batch_size: Width = 64
    max_steps: Count = 1000
    metric: Literal["cosine", "euclidean", "dot"] = "cosine"

    search_space: ClassVar[Grid] = {
        "beta": (1e-3, 1e-4),
        "metric": ("cosine", "euclidean"),
        "max_steps": CHECKPOINTS,
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("max_steps", stacked_runs(*ALPHAS, "beta")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        n_features = train.X.shape[1]
        return {
            "encoder": uniform(rng, (n_features, self.latent_size), SMALL_GAIN / n_features**0.5),
            **new_layer(rng, "classifier", self.latent_size, len(train.counts), SMALL_GAIN),
            **self.semantic_weights(train, rng, self.latent_size),
        }

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield (n, 2, batch_size) rows: images, and a random classmate of each."""
        by_class, firsts = np.argsort(train.y, kind="stable"), train.counts.cumsum() - train.counts
        for rows in shuffled_rows(len(train.y), rng, n * self.batch_size):
            labels = train.y[rows]
            mates = by_class[firsts[labels] + rng.integers(train.counts[labels])]
            yield np.stack([rows.reshape(n, -1), mates.reshape(n, -1)], axis=1)

    def loss(self, train: Training, stack: Sequence[Self], hardware: "Hardware") -> Objective:
        if not all(any(getattr(model, name) for name in ALPHAS) for model in stack):
            raise ValueError("alpha1 to alpha4 are all 0, which leaves nothing to learn")
        return Objective(train, stack, hardware)

    def n_steps(self, train: Training) -> int:
        return self.max_steps

    def decay(self) -> float:
        return self.beta

    def continued(self, weights: Weights, losses: np.ndarray) -> Self:
        """Return a copy with the weights that training on unlabelled images has led to."""
        twin = copy(self)
        twin.weights_, twin.loss_curve_, twin.transductive_ = dict(weights), losses, True
        return twin

    def map_images(self, X: np.ndarray) -> np.ndarray:
        return encode(self.weights_, X)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return relu(self.project(self.weights_, self.split(prototypes, self.sources_)))
