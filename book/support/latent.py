"""A small trained SADLE, with its weights and losses exposed for checking a derivation."""

from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor

from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.methods.networks.hardware import Hardware
from zsl.methods.sadle import ALPHAS, SADLE
from zsl.protocol.dataset import Dataset
from zsl.protocol.evaluate import evaluate


class OpenSADLE:
    """Fit on ``data``, in float32 on the CPU.

    Attributes
    ----------
    result, model : the evaluation on ``data``, and the fitted model
    X, y, Z : the training features, their classes and the seen prototypes, preprocessed, in rows
    weights : the model's matrices (n_in, n_out) as tensors that take gradients
    """

    def __init__(self, data: Dataset, seed: int, **settings: Any) -> None:
        fixed: dict[str, Any] = {"learning_rate": 2e-3, "precision": "float32", "device": "cpu"}
        self.result = evaluate(SADLE(random_state=seed, **fixed | settings), data)
        self.model: Any = self.result.model
        self.train = prepare(
            self.model, LabelledFeatures.of(data.X, data.y, data.prototypes, data.trainval)
        )
        self.X, self.y = torch.tensor(self.train.X), torch.tensor(self.train.y)
        self.Z = torch.tensor(self.train.prototypes, dtype=torch.float32)
        self.weights = as_tensors(self.model.weights_)

    def term(self, alpha: str, rows: Any = None, mates: Any = None, **settings: Any) -> Tensor:
        """Return the one loss whose weight is named ``alpha``, as the package computes it.

        The batch is ``rows``, by default every image. ``mates`` are the images that the
        class-encoder must rebuild from them, by default the same ones.
        """
        rows = torch.arange(len(self.y)) if rows is None else rows
        batch = torch.stack([rows, rows if mates is None else mates])[None]
        alone = dict.fromkeys(ALPHAS, 0.0) | {alpha: 1.0}
        model = clone(self.model).set_params(**alone, **settings)
        stacked = {name: weight[None] for name, weight in self.weights.items()}
        return model.loss(self.train, [model], Hardware("cpu", "float32"))(stacked, batch)[0]


def as_tensors(weights: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}


def gradient(loss: Tensor, of: Tensor) -> Tensor:
    """Differentiate by autograd. The gradient is zero if the loss does not depend on ``of``."""
    return torch.autograd.grad(loss, of, retain_graph=True, materialize_grads=True)[0]


def agree(first: Any, second: Any) -> bool:
    """Compare two arrays to the precision of float32 sums. Two zero arrays fail the test."""
    first, second = (torch.as_tensor(values).detach().double() for values in (first, second))
    return bool((first - second).norm() < 1e-4 * second.norm())
