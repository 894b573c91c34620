"""CADA-VAE, of Schönfeld et al. The losses, their weights and their warm-up follow the authors'
edgarschnfld/CADA-VAE-PyTorch."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, Self

import numpy as np

from zsl.core.fast_paths import FastPaths
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training
from zsl.methods.comparators.solvers import Problem, cross_entropy, fit_with_intercepts
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.layers import new_layer, perceptron, squared_lengths
from zsl.methods.networks.network import Loss, Network, Weights, Width
from zsl.settings import Count, Positive

#: The final weight of the prior, the cross-reconstruction and the alignment, and the fractions of
#: training between which it rises from zero.
WARM_UP = (0.25, 0.0, 0.93), (2.37, 0.21, 0.75), (8.13, 0.06, 0.22)
# The softmax classifier scores each sampled code against each candidate.
MAX_CELLS = 200_000_000
_NOISE_ROWS, _CLASSIFIER_STEPS = 8192, 30


def noise_table(latent_size: int) -> np.ndarray:
    """Return normal draws for batches to index, so that a step needs no random generator."""
    return np.random.default_rng(0).standard_normal((_NOISE_ROWS, latent_size), np.float32)


def encode(weights: Weights, side: str, inputs: Any) -> tuple[Any, Any]:
    """Return the mean and the log standard deviation of each input's code."""
    outputs = perceptron(weights, f"{side}_encoder", inputs)
    return outputs[..., : outputs.shape[-1] // 2], outputs[..., outputs.shape[-1] // 2 :] / 2


class CADAVAE(Network):
    """Train variational autoencoders of images and of prototypes that share one latent space.

    Each decodes its own codes and the other's, under an L1 loss, and the Wasserstein distance draws
    the two Gaussians of a pair together. A softmax classifier is then fitted to codes sampled from
    the candidates: from its images if a class was seen, and otherwise from its prototype. The
    samples are fixed by ``random_state``. A score depends on which other candidates compete.

    The authors train layers about three times as wide, for 100 epochs at a rate of 1.5e-4.

    Parameters
    ----------
    latent_size, hidden_size : int
        Widths of the shared space and of the hidden layers.
    image_weight : float
        Multiplies the mean error of an image's features, however many they are.
    prototype_scale : float
        Multiplies the prototypes, and so their reconstruction error.
    batch_size, max_steps : int
        The images in each step of Adam, and the number of steps.
    n_samples : int
        Codes drawn for each candidate. Times the squared number of candidates, at most 2e8.
    penalty : float
        On the weights of the softmax classifier.

    Attributes
    ----------
    seen_codes_ : ndarray of shape (n_seen, n_samples, latent_size)
        Codes sampled from the training images.
    """

    latent_size: Width = 64
    hidden_size: Width = 512
    image_weight: Positive = 1000.0
    prototype_scale: Positive = 3.0
    learning_rate: Positive = 1e-3
    batch_size: Width = 128
    max_steps: Count = 400
    n_samples: Width = 50
    penalty: Positive = 1e-3

    metric = "dot"
    search_space = {"prototype_scale": (1.0, 10.0)}
    # Whitening did best on validation classes, and a second recipe would double the search.
    preprocessing = Preprocessing(("whiten",), unit_columns=True)
    scores_by = "map_candidates"
    fast_paths = FastPaths()

    def initial_weights(self, train: Training, rng: np.random.Generator) -> dict[str, np.ndarray]:
        weights: dict[str, np.ndarray] = {}
        size = self.latent_size
        for side, width in ("image", train.X.shape[1]), ("class", train.prototypes.shape[1]):
            for name, n_in, n_out in ("encoder", width, 2 * size), ("decoder", size, width):
                weights |= new_layer(rng, f"{side}_{name}_hidden", n_in, self.hidden_size)
                weights |= new_layer(rng, f"{side}_{name}_output", self.hidden_size, n_out)
        return weights

    def batches(self, train: Training, rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
        """Yield (n, 4, batch_size): rows of images, two of `noise_table`, and the step."""
        images = super().batches(train, rng, n)
        for first in count(0, n):
            rows = rng.integers(_NOISE_ROWS, size=(n, 4, self.batch_size))
            rows[:, 0], rows[:, 3] = next(images), first + np.arange(n)[:, None]
            yield rows

    def loss(self, train: Training, stack: Sequence[Self], hardware: Hardware) -> Loss:
        X, y = hardware.put(train.X), hardware.put(train.y)
        A = hardware.put(self.prototype_scale * train.prototypes)
        noise = hardware.put(noise_table(self.latent_size), exact=True)
        factors = {"image": self.image_weight / X.shape[1], "class": 1}
        final, start, end = hardware.put(np.transpose(WARM_UP), exact=True)

        def loss(weights: Weights, rows: Any) -> Any:
            inputs = {"image": X[rows[:, 0]], "class": A[y[rows[:, 0]]]}
            gaussians, prior, own, crossed = [], 0, 0, 0
            for place, side in enumerate(inputs, 1):
                mean, log_std = (part.float() for part in encode(weights, side, inputs[side]))
                std = log_std.exp()
                gaussians.append((mean, std))
                prior += ((mean**2 + std**2 - 1) / 2 - log_std).sum(-1)
                codes = (mean + std * noise[rows[:, place]]).to(X.dtype)
                for target, truth in inputs.items():
                    errors = (perceptron(weights, f"{target}_decoder", codes) - truth).abs().sum(-1)
                    own += errors.float() * (factors[target] * (target == side))
                    crossed += errors.float() * (factors[target] * (target != side))
            squares = sum(squared_lengths(a - b) for a, b in zip(*gaussians, strict=True))
            ramp = (rows[:, 3, :, None] / self.max_steps - start) / (end - start)
            beta, gamma, delta = (final * ramp.clamp(0, 1)).unbind(-1)
            total = own + beta * prior + gamma * crossed + delta * (squares + 1e-12) ** 0.5
            return total.mean(-1)

        return loss

    def keep(self, train: Training, weights: Weights) -> None:
        super().keep(train, {name: array for name, array in weights.items() if "encoder" in name})
        # A class with few images repeats them.
        rows = [np.resize(np.flatnonzero(train.y == c), self.n_samples) for c in np.unique(train.y)]
        images = train.X[np.concatenate(rows)]
        self.seen_codes_ = self._draw_codes("image", images, len(rows))

    def map_images(self, X: np.ndarray) -> np.ndarray:
        means = encode(self.weights_, "image", X)[0]
        return np.column_stack([means, np.ones(len(X), means.dtype)])

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        return self.map_candidates(prototypes, np.full(len(prototypes), -1))

    def map_candidates(self, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Fit the softmax classifier, and return each candidate's weights and intercept."""
        if len(prototypes) > (limit := int((MAX_CELLS / self.n_samples) ** 0.5)):
            raise ValueError(f"CADA-VAE takes up to {limit:,} candidates; got {len(prototypes):,}")
        # Sorted, so that the order of the candidates changes no rounding.
        table = np.column_stack([matches, prototypes]).astype(np.float32)
        table, places = np.unique(table, axis=0, return_inverse=True)
        matches, n_classes = table[:, 0].astype(int), len(table)
        codes = self._draw_codes("class", self.prototype_scale * table[:, 1:], n_classes)
        codes[matches >= 0] = self.seen_codes_[matches[matches >= 0]]
        X, y = np.concatenate(codes), np.repeat(np.arange(n_classes), self.n_samples)
        problem = Problem(cross_entropy, 1 / n_classes, self.penalty, _CLASSIFIER_STEPS)
        weights = fit_with_intercepts(X, y, X.T.astype(float) @ X, n_classes, problem)
        return weights.T[places.ravel()]

    def _draw_codes(self, side: str, inputs: np.ndarray, n_classes: int) -> np.ndarray:
        """Draw codes (n_classes, n_samples, latent_size), with the same noise for every class."""
        shape = n_classes, -1, self.latent_size
        rng = np.random.default_rng([self.random_state, 2])
        mean, log_std = (part.reshape(shape) for part in encode(self.weights_, side, inputs))
        noise = rng.standard_normal((self.n_samples, self.latent_size), np.float32)
        return mean + np.exp(log_std) * noise
