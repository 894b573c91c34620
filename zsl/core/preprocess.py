"""Recipes that scale features and prototypes, learnt on training data alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from zsl.core.linalg import checked, one_thread, unit_rows
from zsl.core.sums import ClassRows, ClassSums


@dataclass(frozen=True)
class Recipe:
    """What a recipe does besides centring both sides and giving prototypes unit length."""

    first_step: str | None = None  # "unit" length for each image, or the "root" of each value
    standardise: bool = False  # give each feature the same variance
    shrinkage: float | None = None  # whiten within classes, this far shrunk toward a sphere
    roots: bool = False  # take square roots of non-negative attributes
    softness: float = 0  # first add this share of a typical attribute, which eases the roots near 0
    drop_constant: bool = False  # ignore an attribute that the seen classes share, however small


RECIPES = {
    "unit": Recipe(first_step="unit"),
    "standard": Recipe(standardise=True),
    "whiten": Recipe(first_step="root", shrinkage=0.4, roots=True),
    "soft": Recipe(first_step="root", shrinkage=0.3, roots=True, softness=0.3, drop_constant=True),
}
# What tuning offers every method.
SEARCHED_RECIPES = ("whiten", "standard")
# An attribute's standard deviation is capped at this many times the median one. Otherwise a column
# in large units, such as mass in grams, would outweigh all the columns of 0 and 1.
_MAX_SPREAD = 4
# AwA marks a few missing attributes with -1, which does not make them word vectors.
_MAX_NEGATIVE_SHARE = 0.02
_PANEL = 256


@dataclass(frozen=True)
class Preprocessing:
    """How a method wants its input scaled.

    Parameters
    ----------
    recipes : tuple of str
        Those that a search tries. Without a search, "auto" is the first.
    unit_columns : bool
        Give each feature, not each image, a mean square of 1, as networks prefer.
    required_lead : float
        The standard errors, over held-out classes, by which another recipe must beat the first.
    """

    recipes: tuple[str, ...] = SEARCHED_RECIPES
    unit_columns: bool = False
    required_lead: float = 0

    def recipe(self, setting: str | None) -> str | None:
        """Return the name of the recipe that a value of ``preprocess`` stands for."""
        recipe = self.recipes[0] if setting == "auto" else setting
        if recipe is not None and recipe not in RECIPES:
            raise ValueError(f"preprocess must be auto, None, {', '.join(RECIPES)}; got {recipe!r}")
        return recipe


def apply_first_step(step: str | None, X: np.ndarray) -> np.ndarray:
    """Do the part of a recipe that learns nothing."""
    if step == "root":
        return signed_roots(X)
    return unit_rows(X) if step == "unit" else X


def signed_roots(values: np.ndarray) -> np.ndarray:
    """Take square roots, and keep the sign of any stray negative value."""
    if values.min() >= 0:
        return np.sqrt(values)
    return np.copysign(np.sqrt(np.abs(values)), values)


@dataclass(frozen=True)
class FeatureMap:
    """x -> (first_step(x) - mean) times ``scale``: a vector, or an upper triangular matrix.

    With far fewer images than features, the matrix is instead diag(``scale``) (I - U' S U), for U
    the ``span`` and S the ``mixing``. ``freedom`` counts the directions that whitening has fitted.
    """

    first_step: str | None
    mean: np.ndarray
    scale: np.ndarray
    freedom: float = 0
    span: np.ndarray | None = None
    mixing: np.ndarray | None = None

    @classmethod
    def learn(
        cls, recipe: Recipe, step: str | None, sums: ClassSums | ClassRows, unit_columns: bool
    ) -> "FeatureMap":
        """Aim at a mean square of 1 per row or, for ``unit_columns``, per column."""
        variances = sums.squares / sums.counts.sum()
        # Rounding leaves a constant column a trace of variance, which must not be blown up.
        varies = variances > (1e-7 * sums.mean) ** 2
        if not varies.any():
            raise ValueError("every training image has the same features")
        fitted: list[Any] = []
        if recipe.shrinkage is not None:
            scale, total, *fitted = whitening(sums, recipe.shrinkage, varies)
        elif recipe.standardise:
            scale, total = varies / np.sqrt(np.where(varies, variances, 1)), varies.sum()
        else:
            scale, total = varies.astype(float), variances.sum()
        scale *= np.sqrt((len(variances) if unit_columns else 1) / total)
        return cls(step, sums.mean, scale.astype(np.float32, copy=False), *fitted)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        # Centring needs the input's own precision; float32 is enough after it.
        centred = apply_first_step(self.first_step, X) - self.mean.astype(X.dtype)
        return self.linear(centred.astype(np.float32, copy=False))

    def linear(self, rows: np.ndarray) -> np.ndarray:
        if self.scale.ndim == 2:  # panels skip most of the zeros below the diagonal
            stops = range(_PANEL, len(self.scale) + _PANEL, _PANEL)
            return np.hstack([rows[:, :s] @ self.scale[:s, s - _PANEL : s] for s in stops])
        rows = rows * self.scale
        if self.span is None or self.mixing is None:
            return rows
        return rows - rows.astype(np.float32, copy=False) @ self.span.T @ self.mixing @ self.span

    def scatter(self, scatter: np.ndarray) -> np.ndarray:
        """Map a scatter matrix as the features are mapped."""
        return self.linear(self.linear(scatter).T)


def whitening(sums: ClassSums | ClassRows, shrinkage: float, varies: np.ndarray) -> tuple:
    """Shrink the within-class covariance toward a sphere, and factorise its inverse.

    Return a `FeatureMap`'s ``scale``, the total variance that it leaves, its ``freedom``, and
    any ``span`` and ``mixing``.
    """
    # With one image a class there is no within-class spread, and only this floor remains.
    variances = np.maximum(sums.squares - np.sum(sums.between**2, axis=0), 1e-6 * sums.squares)
    # A feature in far larger units than the rest must not set the size of the sphere.
    sphere = np.minimum(variances, 100 * np.median(variances[varies])).mean()
    # The second term keeps a float32 factorisation stable, whatever the features.
    ridge = sphere * shrinkage / (1 - shrinkage) + 1e-4 * variances
    if isinstance(sums, ClassRows):
        return _whitening_by_rows(sums, varies / np.sqrt(ridge))
    shrunk, size = sums.within, len(ridge)
    shrunk.flat[:: size + 1] += ridge
    unit = np.sqrt(np.diag(shrunk).mean())  # keeps any scale of feature within float32's range
    scaled = np.multiply(shrunk, unit**-2, out=np.empty(shrunk.shape, np.float32))
    with one_thread(size <= 2048):
        [factor] = checked(lapack.spotrf, scaled.T, lower=1, overwrite_a=1)
        inverse = checked(lapack.strtri, factor, lower=1, overwrite_c=1)[0].T
    within = max(size - ridge / unit**2 @ np.einsum("ij,ij->i", inverse, inverse), 0)
    inverse[~varies] = 0
    between = np.sum(((sums.between / unit).astype(np.float32) @ inverse) ** 2)
    return inverse, unit**2 * (within + between) / sums.counts.sum(), within


def _whitening_by_rows(sums: ClassRows, scale: np.ndarray) -> tuple:
    # With L L' = I + U U', the matrix F = I - U' inv(L') inv(L + I) U has F F' = inv(I + U'U).
    span = sums.deviations * scale.astype(np.float32)
    identity = np.eye(len(span))
    factor = cholesky(span @ span.T + identity, lower=True)
    inverse = solve_triangular(factor, identity, lower=True)
    mixing = solve_triangular(factor + identity, inverse, lower=True, trans="T").T
    within, between = max(len(span) - np.sum(inverse**2), 0), sums.between * scale
    removed = np.sum((inverse @ (span @ between.T.astype(np.float32))) ** 2)
    variance = (within + np.sum(between**2) - removed) / sums.counts.sum()
    return scale, variance, within, span, mixing.astype(np.float32)


@dataclass(frozen=True)
class PrototypeMap:
    """Take roots where ``rooted``, centre, weigh, and give each source the same length.

    Every field has one entry per column. ``shift`` is added before a root. A value further than
    ``reach`` from the mean is ignored: nothing was learnt of a column that the seen classes share.
    """

    sources: np.ndarray
    rooted: np.ndarray
    mean: np.ndarray
    weights: np.ndarray
    shift: np.ndarray | float = 0.0
    reach: np.ndarray | None = None

    @classmethod
    def learn(cls, recipe: Recipe, prototypes: np.ndarray, sources: np.ndarray) -> "PrototypeMap":
        negative = np.bincount(sources, (prototypes < 0).mean(axis=0)) / np.bincount(sources)
        rooted = recipe.roots & (negative <= _MAX_NEGATIVE_SHARE)[sources]
        constant = np.ptp(prototypes, axis=0) <= 1e-12 * np.abs(prototypes[0])
        shift = np.zeros(len(sources))
        for source in np.unique(sources[rooted & ~constant]):
            typical = np.median(prototypes.mean(axis=0)[(sources == source) & ~constant])
            shift[sources == source] = recipe.softness * max(typical, 0)
        prototypes = _roots(prototypes, rooted, shift)
        spread, weights = prototypes.std(axis=0), np.ones(len(sources))
        for source in np.unique(sources):
            varies = (sources == source) & ~constant
            if varies.any():
                limit = _MAX_SPREAD * np.median(spread[varies])
                weights[varies] = np.minimum(1, limit / spread[varies])
        widest = 0 if recipe.drop_constant else np.max(np.ptp(prototypes, axis=0) * weights)
        reach = np.where(constant, widest, np.inf)
        return cls(sources, rooted, prototypes.mean(axis=0), weights, shift, reach)

    def __call__(self, prototypes: np.ndarray) -> np.ndarray:
        centred = (_roots(prototypes, self.rooted, self.shift) - self.mean) * self.weights
        if self.reach is not None:
            centred[np.abs(centred) > self.reach] = 0
        n_sources = self.sources.max() + 1
        if n_sources == 1:
            return unit_rows(centred)
        for source in range(n_sources):
            columns = self.sources == source
            centred[:, columns] = unit_rows(centred[:, columns])
        return centred / np.sqrt(n_sources)


def scale_prototypes(scaling: PrototypeMap | None, prototypes: np.ndarray) -> np.ndarray:
    """Apply a learnt map. Without preprocessing there is none, and nothing changes."""
    return prototypes if scaling is None else scaling(prototypes)


def _roots(prototypes: np.ndarray, rooted: np.ndarray, shift: np.ndarray | float) -> np.ndarray:
    if not rooted.any():
        return prototypes
    return np.where(rooted, signed_roots(prototypes + shift), prototypes)
