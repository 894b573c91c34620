"""The steps of refinement, for unit images z_i, unit embedded prototypes e_c and shares w_ic."""

import numpy as np

# Added to the number of pairs in `anchor_weight`, so that a small batch moves no class far.
_PRIOR_PAIRS = 50


def soft_assignment(scores: np.ndarray, softness: float) -> np.ndarray:
    """Return the shares w_i = softmax(scores_i / softness)."""
    # Without the floor, subnormal shares would slow the products many times over.
    shares = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / softness, -16))
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32, copy=False)


def concentration(shares: np.ndarray) -> tuple[float, float]:
    """Estimate a, the fraction of the C candidates that are absent, and m, an image's classmates.

    m = sum_c sum_(i != j) w_ic w_jc / n. Equally common classes give (1 - a) C = (n - 1) / m.
    """
    n_images, n_classes = shares.shape
    classmates = float(np.vdot(shares, shares.sum(axis=0) - shares)) / n_images + 1e-9
    return max(0, 1 - (n_images - 1) / classmates / n_classes), classmates


def anchor_weight(images: np.ndarray, cosines: np.ndarray, shares: np.ndarray) -> float:
    """Return kappa = mean(z_i'e_c) (1 - rho) / rho, the number of images that e_c is worth.

    rho, the squared error of e_c, is the mean of z_i'z_j - (z_i'e_c)(z_j'e_c) over classmates.
    """
    along, own = shares * cosines, np.sum(shares**2, axis=1)
    together = np.sum((shares.T @ images) ** 2) - own @ np.einsum("ij,ij->i", images, images)
    explained = np.sum(along.sum(axis=0) ** 2) - np.sum(along**2)
    n_pairs = np.sum(shares.sum(axis=0) ** 2) - own.sum()
    rho = np.clip((together - explained) / (n_pairs + _PRIOR_PAIRS), 1e-4, 0.9)
    return float(max(along.sum() / shares.sum(), 0.01) * (1 - rho) / rho)


def cosines_to_centres(images: np.ndarray, anchors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return cos(z_i, anchors_c + sum_(j != i) w_jc z_j) for each image i and class c."""
    centres = anchors + shares.T @ images
    products = images @ centres.T
    own = shares * np.einsum("ij,ij->i", images, images)[:, None]
    squared_lengths = np.einsum("ij,ij->i", centres, centres) - shares * (2 * products - own)
    return (products - own) / np.sqrt(np.maximum(squared_lengths, 1e-12))
