"""The steps of refinement: assign images softly, and find class centres without each image."""

import numpy as np

# Added to the number of pairs in `anchor_weight`, so that a small batch moves no class far.
_PRIOR_PAIRS = 50


def soft_assignment(scores: np.ndarray, softness: float) -> np.ndarray:
    """Share each image among the classes, by a softmax of its scores."""
    # Without the floor, subnormal shares would slow the products many times over.
    shares = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / softness, -16))
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)


def concentration(shares: np.ndarray) -> tuple[float, float]:
    """Estimate the share of the candidates that are absent, and an image's number of classmates.

    If m classes are present and equally common, an image shares its class with 1 / m of the others.
    """
    n_images, n_classes = shares.shape
    classmates = float(np.vdot(shares, shares.sum(axis=0) - shares)) / n_images + 1e-9
    return max(0, 1 - (n_images - 1) / classmates / n_classes), classmates


def anchor_weight(images: np.ndarray, cosines: np.ndarray, shares: np.ndarray) -> float:
    """Estimate how many images a class's embedding is worth.

    What two images of one class have in common beyond its embedding is that embedding's error. The
    larger the error, the sooner the images should outweigh it.
    """
    along, own = shares * cosines, np.sum(shares**2, axis=1)
    together = np.sum((shares.T @ images) ** 2) - own @ np.einsum("ij,ij->i", images, images)
    explained = np.sum(along.sum(axis=0) ** 2) - np.sum(along**2)
    n_pairs = np.sum(shares.sum(axis=0) ** 2) - own.sum()
    shared = np.clip((together - explained) / (n_pairs + _PRIOR_PAIRS), 1e-4, 0.9)
    return float(max(along.sum() / shares.sum(), 0.01) * (1 - shared) / shared)


def cosines_to_centres(images: np.ndarray, anchors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return each unit image's cosine to each class centre, as computed without that image."""
    centres = anchors + shares.T @ images
    products = images @ centres.T
    own = shares * np.einsum("ij,ij->i", images, images)[:, None]
    squared_lengths = np.einsum("ij,ij->i", centres, centres) - shares * (2 * products - own)
    return (products - own) / np.sqrt(np.maximum(squared_lengths, 1e-12))
