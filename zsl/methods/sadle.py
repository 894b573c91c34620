"""SADLE: Gune, Banerjee and Chaudhuri, "Structure Aligning Discriminative Latent Embedding for
Zero-Shot Learning".

An image x has the latent code h, and a class's prototype z the embedding phi(z). Each loss is the
paper's sum divided by its number of terms, so that Eq. (8)'s weights suit data of any size.
Images are rows, and every tensor has a first axis over the models that a GPU trains at once.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from zsl.core.estimator import Grid
from zsl.core.fast_paths import Checkpoints, FastPaths
from zsl.core.training import Training
from zsl.methods.networks.by_class import ClassMeans, Labels
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import layer, new_layer, relu, softmax_loss, squared_lengths
from zsl.methods.networks.network import SMALL_GAIN, SemanticNetwork, Weights, Width
from zsl.methods.networks.stacking import nonzero_settings, stacked_runs
from zsl.settings import Count, NonNegative

if TYPE_CHECKING:
    from torch import Tensor

#: The stopping points that tuning compares.
CHECKPOINTS = (100, 250, 500, 750, 1000, 1250, 1500)
ALPHAS = ("alpha1", "alpha2", "alpha3", "alpha4")


def encode(weights: Weights, X: Any) -> Any:
    """Eq. (2): h = relu(Wx)."""
    return relu(X @ weights["encoder"])


def reconstruction_loss(weights: Weights, codes: "Tensor", targets: "Tensor") -> "Tensor":
    """Eqs. (3) and (4): ||W'h - t||^2, where t is the image in L_AE and a classmate in L_CE.

    The decoder has no non-linearity, since features may be negative.
    """
    return squared_lengths((weights["encoder"] @ codes.mT).mT - targets).mean(-1)


def classifier_loss(weights: Weights, codes: "Tensor", labels: Labels) -> "Tensor":
    """L_CLFR of Eq. (5): -log softmax(Vh + b)_y, for a classifier V, b of the seen classes."""
    return softmax_loss(layer(weights, "classifier", codes), labels.one_hot)


def embedding_loss(codes: "Tensor", embedded: "Tensor", labels: Labels) -> "Tensor":
    """Eq. (6), L_LE: ||h - phi(z_y)||^2, for each image and its class y."""
    return squared_lengths(codes - labels.pick(embedded)).mean(-1)


def alignment_loss(means: "Tensor", embedded: "Tensor", among: "Tensor | None") -> "Tensor":
    """Eq. (7), L_SA: ||mu_c - phi(z_c)||^2, for each class c, or each that ``among`` marks."""
    distances = squared_lengths(means - embedded)
    return distances.mean(-1) if among is None else (distances * among).sum(-1) / among.sum(-1)


class Objective:
    """Eq. (8) on a batch: alpha1 L_CE + alpha2 L_LE + alpha3 L_SA + alpha4 L_CLFR.

    Adam adds beta R, as weight decay. `ClassMeans` estimates each mean code mu_c from the batches.
    """

    def __init__(self, train: Training, stack: Sequence["SADLE"], hardware: Hardware) -> None:
        self.model, self.alphas = stack[0], nonzero_settings(stack, ALPHAS, hardware)
        self.X, self.y = hardware.put(train.X), hardware.put(train.y)
        self.prototypes = self.model.stacked_prototypes(train, len(stack), hardware)
        self.classes = hardware.put(np.arange(len(train.counts)))
        self.class_means = ClassMeans(self.model.means, encode, train, hardware)

    def __call__(self, weights: Weights, rows: "Tensor") -> "Tensor":
        losses = self.terms(weights, rows)
        first, *others = (alpha * losses[name] for name, alpha in self.alphas.items())
        return sum(others, first)

    def terms(self, weights: Weights, rows: "Tensor") -> dict[str, "Tensor"]:
        """Return each loss whose weight is not 0, under that weight's name."""
        images, classmates = rows[:, 0], rows[:, 1]
        X, labels = self.X[images], Labels(self.y[images], self.classes, self.X.dtype)
        codes, terms = encode(weights, X), {}
        if "alpha1" in self.alphas:
            targets = self.X[classmates] if self.model.reconstruct == "class" else X
            terms["alpha1"] = reconstruction_loss(weights, codes, targets)
        if self.alphas.keys() & {"alpha2", "alpha3"}:
            embedded = relu(self.model.project(weights, self.prototypes))  # phi(z)
        if "alpha2" in self.alphas:
            terms["alpha2"] = embedding_loss(codes, embedded, labels)
        if "alpha3" in self.alphas:
            means, among = self.class_means.update(weights, codes, labels)
            terms["alpha3"] = alignment_loss(means, embedded, among)
        if "alpha4" in self.alphas:
            terms["alpha4"] = classifier_loss(weights, codes, labels)
        return terms


class SADLE(SemanticNetwork):
    """Embed images and prototypes in one latent space, by minimising Eq. (8):

    alpha1 reconstruction + alpha2 ||h - phi(z)||^2 + alpha3 ||class mean of h - phi(z)||^2
    + alpha4 cross-entropy + beta/2 ||weights||^2,

    where h is an image's code and phi(z) the embedding of its class's prototype, by two layers.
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

    decay_setting = "beta"
    search_space: ClassVar[Grid] = {
        "beta": (1e-3, 1e-4),
        "metric": ("cosine", "euclidean"),
        "max_steps": CHECKPOINTS,
    }
    fast_paths = FastPaths(checkpoints=Checkpoints("max_steps", stacked_runs(*ALPHAS, "beta")))

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights = new_layer(rng, "encoder", train.X.shape[1], self.latent_size, SMALL_GAIN)
        del weights["encoder_bias"]  # Eq. (2) has none
        weights |= new_layer(rng, "classifier", self.latent_size, len(train.counts), SMALL_GAIN)
        return weights | self.semantic_weights(train, rng, self.latent_size)

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield (n, 2, batch_size) rows: images, and a random classmate of each."""
        by_class, firsts = np.argsort(train.y, kind="stable"), train.counts.cumsum() - train.counts
        for rows in super().batches(train, rng, n):
            labels = train.y[rows]
            classmates = by_class[firsts[labels] + rng.integers(train.counts[labels])]
            yield np.stack([rows, classmates], axis=1)

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Objective:
        if not all(any(model.get_params()[name] for name in ALPHAS) for model in stack):
            raise ValueError("alpha1 to alpha4 are all 0, which leaves nothing to learn")
        return Objective(train, stack, hardware)

    def map_images(self, X: np.ndarray) -> np.ndarray:
        """Return theta(x) of Eq. (1), which is the code h."""
        return encode(self.weights_, X)

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        """Return phi(z) of Eq. (1). An image goes to the most compatible class, by ``metric``."""
        return relu(self.project(self.weights_, self.split(prototypes, self.sources_)))
