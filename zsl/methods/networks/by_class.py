"""Sums and means over the classes of a batch, for SADLE's Eqs. (6) and (7)."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from zsl.core.training import Training
from zsl.methods.networks.hardware import Hardware

# A running mean moves 1 / min(_WINDOW, the class's size) of the way to each new code.
_WINDOW = 10


class Labels:
    """The class numbers ``y`` (n_models, batch_size) of a batch, among all ``classes``."""

    def __init__(self, y: Any, classes: Any, dtype: Any) -> None:
        self.y, self.one_hot = y[0], (y[..., None] == classes).to(dtype)
        # Indexing is quicker than a product, but adds in no fixed order on a GPU, and in bfloat16
        # rounds at every addition.
        self._indexes = len(y) == 1 and y.is_cpu and self.one_hot.element_size() == 4

    def pick(self, by_class: Any) -> Any:
        """Return one_hot @ by_class: for each image, its class's row."""
        if self._indexes:
            return by_class.squeeze(0).index_select(0, self.y)[None]
        return self.one_hot @ by_class

    def sums(self, by_image: Any) -> Any:
        """Return one_hot' @ by_image: for each class, the sum of its images' rows."""
        if self._indexes:
            zeros = by_image.new_zeros(self.one_hot.shape[-1], by_image.shape[-1])
            return zeros.index_add_(0, self.y, by_image.squeeze(0))[None]
        return self.one_hot.mT @ by_image


class ClassMeans:
    """Each class's mean code, estimated as SADLE's setting ``means`` asks.

    Running means start exact and then follow the batches. Their gradient is that of the unbiased
    estimate (n / n_c) (sum of the batch's codes of class c) / batch_size, for n_c of n images.
    """

    def __init__(
        self, kind: str, encode: Callable[..., Any], train: Training, hardware: Hardware
    ) -> None:
        self.kind, self.encode, self.train, self.hardware = kind, encode, train, hardware
        self.counts = hardware.put(train.counts[:, None].astype(float), exact=True)
        self.window = self.counts.clamp(max=_WINDOW)
        self.inverse_frequencies = hardware.put(len(train.y) / train.counts[:, None])
        self.running: Any = None

    def update(self, weights: Mapping[str, Any], codes: Any, labels: Labels) -> tuple[Any, Any]:
        """Return the means, and a mask if some classes have none. Then take in this batch."""
        sums, present = labels.sums(codes), labels.one_hot.sum(1)[..., None].float()
        if self.kind == "batch":
            return sums / present.clamp(min=1).to(codes.dtype), present[..., 0] > 0
        if self.running is None:
            self.running = self._exact({name: array.detach() for name, array in weights.items()})
        means = self.running.to(codes.dtype, copy=True)
        if self.kind == "running":
            gradient_only = sums - sums.detach()
            means = means.addcmul(gradient_only, self.inverse_frequencies, value=1 / codes.shape[1])
        step = 1 / present.maximum(self.window)
        self.running.mul_(1 - present * step).addcmul_(sums.detach().float(), step)
        return means, None

    def _exact(self, weights: Mapping[str, Any]) -> Any:
        total, put, classes = 0, self.hardware.put, np.arange(len(self.counts))
        for rows in gen_batches(len(self.train.y), 1024):
            one_hot = put((self.train.y[rows, None] == classes).astype(np.float32))
            total += (one_hot.T @ self.encode(weights, put(self.train.X[rows]))).float()
        return (total / self.counts).contiguous()
