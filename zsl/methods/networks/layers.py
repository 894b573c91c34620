"""Layers and losses. Layers take NumPy arrays or tensors alike, so prediction needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def new_layer(
    rng: np.random.Generator, name: str, n_in: int, n_out: int, gain: float = 1.0
) -> dict[str, np.ndarray]:
    """Draw weights uniformly within gain / sqrt(n_in) of 0, and set the bias to 0."""
    matrix = (rng.random((n_in, n_out), np.float32) - 0.5) * np.float32(2 * gain / np.sqrt(n_in))
    return {name: matrix, f"{name}_bias": np.zeros((1, n_out), np.float32)}


def layer(weights: Mapping[str, Any], name: str, inputs: Any) -> Any:
    return inputs @ weights[name] + weights[f"{name}_bias"]


def perceptron(weights: Mapping[str, Any], name: str, inputs: Any) -> Any:
    return layer(weights, f"{name}_output", relu(layer(weights, f"{name}_hidden", inputs)))


def relu(values: Any) -> Any:
    return np.maximum(values, 0) if isinstance(values, np.ndarray) else values.relu()


def tanh(values: Any) -> Any:
    return np.tanh(values) if isinstance(values, np.ndarray) else values.tanh()


def squared_lengths(rows: Any) -> Any:
    """Sum a tensor's squares over its last axis."""
    return rows.square().sum(-1).float()


def softmax_loss(logits: Any, one_hot: Any) -> Any:
    """Average -log softmax(logits)_y over each model's batch."""
    return -(logits.float().log_softmax(-1) * one_hot).sum(-1).mean(-1)
