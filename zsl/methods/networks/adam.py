"""Adam for a stack of models. One row holds all of a model's weights, so a step is one pass."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
from torch import Tensor
from torch.optim.adam import adam

from zsl.methods.networks.hardware import Hardware

_ALIGNMENT = 64  # numbers; the fast GPU kernels need aligned matrices
_NEGLIGIBLE = 1e-15
# The function behind `torch.optim.Adam`, whose constructor takes longer than a small fit.
_adam = partial(adam, fused=True, beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False)


class Adam:
    """Each model has its own start and its own ``settings``: a learning rate and a weight decay."""

    def __init__(
        self,
        hardware: Hardware,
        starts: Sequence[dict[str, np.ndarray]],
        settings: Sequence[tuple[float, float]],
    ) -> None:
        padded = [-(-array.size // _ALIGNMENT) * _ALIGNMENT for array in starts[0].values()]
        offsets = np.cumsum([0, *padded]).tolist()

        def by_name(flat: Tensor) -> dict[str, Tensor]:
            return {
                name: flat[:, offset : offset + array.size].unflatten(1, array.shape)
                for (name, array), offset in zip(starts[0].items(), offsets, strict=False)
            }

        # The weights w, their gradient g, its running mean m and its running square v.
        self._state = hardware.zeros(4, len(starts), offsets[-1])
        self._flat = self._state[0]
        self.weights, self._gradients = by_name(self._flat), by_name(self._state[1])
        for number, start in enumerate(starts):
            for name, array in start.items():
                self.weights[name][number].copy_(hardware.put(array, exact=True))
        self._rounded = self._flat.to(hardware.dtype)  # the same memory in float32
        self.rounded_weights = by_name(self._rounded)
        # Neighbouring models with the same settings step together, as one group.
        self._groups, self._factor, last = [], np.nan, 0
        for (rate, decay), alike in groupby(settings):
            first, last = last, last + len(list(alike))
            state = self._state[:, first:last].unbind()
            self._groups.append((state, hardware.zeros(), hardware.zeros(), rate, float(decay)))

    def scale_rates(self, factor: float) -> None:
        """Set each learning rate to ``factor`` times its first value."""
        if factor != self._factor:
            self._factor = factor
            for _, _, lr, rate, _ in self._groups:
                lr.fill_(float(rate) * factor)

    def step(self, gradients: Sequence[Tensor | None]) -> None:
        for target, gradient in zip(self._gradients.values(), gradients, strict=True):
            if gradient is not None:
                target.copy_(gradient)
        for (w, g, m, v), n_steps, lr, _, decay in self._groups:
            _adam([w], [g], [m], [v], [], [n_steps], foreach=False, lr=lr, weight_decay=decay)
        if self._rounded is not self._flat:
            self._rounded.copy_(self._flat)

    def flush_subnormals(self) -> None:
        """Weights of dead units decay toward subnormal numbers, which slow many CPUs down."""
        for part in self._state[0], self._state[2]:
            part.masked_fill_(part.abs() < _NEGLIGIBLE, 0)
        self._state[3].clamp_(min=_NEGLIGIBLE**2)

    def is_finite(self) -> np.ndarray:
        """Mark the models whose state has not overflowed."""
        return self._state.sum(dim=(0, 2)).isfinite().cpu().numpy()
