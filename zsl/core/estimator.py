"""The contract that every method shares: preprocess, learn, map into one space, and compare."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from zsl.core import seam
from zsl.core.arrays import as_array, as_matrix, evenly, is_array, is_complete, read_block
from zsl.core.classes import Candidates, Classes, FittedClasses
from zsl.core.fast_paths import FastPaths
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import row_lengths
from zsl.core.metrics import per_class_accuracy
from zsl.core.preprocess import FeatureMap, Preprocessing, PrototypeMap, scale_prototypes
from zsl.core.scoring import best_of, in_blocks, plain_scores, similarity
from zsl.core.spelling import warn
from zsl.core.training import Training, prepare
from zsl.settings import Parameters, redefined_settings

Grid = dict[str, Sequence[Any]]
MOSTLY_UNFAMILIAR = (
    "most of these rows are unlike the training features, so their predictions mean little: check "
    "that they show the same kind of object, and were encoded and scaled in the same way"
)


class Folds(NamedTuple):
    """How many class-wise folds a search scores. ``always`` prefers them to validation classes."""

    n_folds: int = 1
    always: bool = False


class Learnt:
    """Every learnt attribute that shared code reads. Each is None unless it was learnt."""

    n_features_in_: int
    fitted_classes_: FittedClasses | None = None
    feature_map_: FeatureMap | None = None
    prototype_map_: PrototypeMap | None = None
    #: Set by a method whose seen classes are not placed by their prototypes: (n_seen, m).
    seen_embeddings_: np.ndarray | None = None
    #: Set by a method whose seen classes pay unequal shares of ``seen_offset``: (n_seen,).
    offset_shares_: np.ndarray | None = None
    #: Set by a method that learns from unlabelled images, so that its results say so.
    transductive_: bool = False
    #: What `zsl.app` keeps with a model. The last two are measured from ``_kept`` on first use.
    reader_: Any = None
    name_evidence_: Any = None
    calibration_: Any = None
    familiarity_: Any = None
    _kept: "Kept | None" = None

    def _learnt(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _forget(self) -> None:
        for name in self._learnt():
            delattr(self, name)
        self._kept = None

    @property
    def _fitted(self) -> FittedClasses:
        if self.fitted_classes_ is not None:
            return self.fitted_classes_
        if self._learnt():
            raise NotFittedError(
                f"this {type(self).__name__} has a fit of its own, which keeps no class table: "
                "give it candidates as numbers, or supply learn and map_classes in place of fit"
            )
        raise NotFittedError(f"this {type(self).__name__} is not fitted: call fit first")


class Kept(NamedTuple):
    """The model as it was fitted, a copy of some training rows, and the outcome of any search."""

    model: Any
    sample: LabelledFeatures
    search: Any = None


class ZeroShotEstimator(ClassifierMixin, Learnt, Parameters):
    """Base class of the methods: a classifier whose classes need no training image.

    A method lists its settings as annotated attributes, and supplies `learn`, `map_classes` and,
    unless it matches in feature space, `map_images`. It then gets checking, preprocessing,
    chunking and saving. It may instead supply `fit` and `decision_function` alone.

    Learnt attributes end in ``_``, and hold NumPy arrays or plain values.

    Parameters
    ----------
    preprocess : {"auto", "whiten", "soft", "standard", "unit", None}
        How features and prototypes are scaled. "auto" lets `zsl.tune` choose.
    seen_offset : float
        Subtracted from the scores of seen classes, times ``offset_shares_`` if a method learns
        those. `zsl.tune` chooses it.
    use_names : bool
        If the features' encoder has a text side, add how well each picture matches each class's
        name or ``description``, with weights from held-out classes.

    Examples
    --------
    >>> import numpy as np, zsl
    >>> class Linear(zsl.ZeroShotEstimator):
    ...     def learn(self, train):
    ...         self.weights_ = np.linalg.pinv(train.prototypes) @ train.means
    ...     def map_classes(self, prototypes):
    ...         return prototypes @ self.weights_
    >>> zsl.evaluate(Linear(), zsl.load_dataset("glyphs"), validation=True).beats_chance
    True
    """

    preprocess: str | None = "auto"
    seen_offset: float = 0.0
    use_names: bool = True

    #: Whether mapped images and classes are compared by "cosine", "euclidean" or "dot".
    metric = "cosine"
    #: The values that `zsl.tune` tries, as one grid or several.
    search_space: ClassVar[Grid | list[Grid]] = {}
    #: The held-out classes that `zsl.tune` scores them on.
    search_folds: ClassVar[Folds] = Folds()
    #: The recipes that ``preprocess="auto"`` stands for.
    preprocessing: ClassVar[Preprocessing] = Preprocessing()
    #: The shortcuts that hold for this very class. A subclass has none until it declares them.
    fast_paths: ClassVar[FastPaths | None] = None
    #: Whether `zsl.refine` helps: images must gather around their class where matching happens.
    refinable: ClassVar[bool] = True
    #: "map_candidates" or "score_batch", if the method overrides that to score things together.
    scores_by: ClassVar[str | None] = None

    _has_own_fit: ClassVar[bool] = False
    # With scikit-learn's metadata routing switched on, `fit` receives the class table unasked.
    __metadata_request__fit = {"prototypes": True}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        own, redefined = vars(cls), redefined_settings(cls)
        cls.fast_paths, cls._has_own_fit = own.get("fast_paths"), cls._has_own_fit or "fit" in own
        if redefined and "search_space" not in own:  # a search keeps a subclass's own values
            grids = [cls.search_space] if isinstance(cls.search_space, dict) else cls.search_space
            cls.search_space = [{k: g[k] for k in g if k not in redefined} for g in grids]
        if cls.scores_by and "map_classes" in own and cls.scores_by not in own:
            raise TypeError(
                f"{cls.__name__} overrides map_classes, but its parent scores by {cls.scores_by}: "
                "override that too"
            )

    def check_size(self, n_classes: int, n_features: int) -> None:
        """Refuse, before any work is done, a training set that is too large for the method."""

    def learn(self, train: Training) -> None:
        """Set the learnt attributes. ``seen_embeddings_``, if set, stands in for seen classes."""
        raise NotImplementedError

    def map_images(self, X: np.ndarray) -> np.ndarray:
        """Take preprocessed features (n, d) to the space where matching happens."""
        return X

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        """Take preprocessed prototypes (n_classes, k) to the space where matching happens."""
        raise NotImplementedError

    def map_candidates(self, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Do `map_classes`, given each prototype's number among the seen classes or -1."""
        embedded, seen = self.map_classes(prototypes), matches >= 0
        if seen.any() and self.seen_embeddings_ is not None:
            embedded = np.where(seen[:, None], self.seen_embeddings_[matches], embedded)
        return embedded

    def score_batch(self, X: np.ndarray, prototypes: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Score all the preprocessed images at once, as only a transductive method does."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, prototypes: Any = None) -> Self:
        """Learn from labelled images and from the prototypes of their classes.

        Parameters
        ----------
        X : array, DataFrame, tensor or path
            The features (n, d), or what `zsl.extract` or `zsl.read_features` returned.
        y : array of shape (n,), optional
            Row numbers of ``prototypes``, or its index labels. By default, the labels in ``X``.
            None or "" marks a row with no label. The default method learns from such rows, even if
            there are no others, given features whose encoder has a text side.
        prototypes : array, DataFrame or path
            The class table (n_classes, k), as for `zsl.read_classes`. Classes without an image take
            no part in learning, and are the new classes among the default candidates.

        Returns
        -------
        self

        Examples
        --------
        >>> import pandas as pd, zsl
        >>> table = pd.DataFrame({"stripes": [0, 1, 0, 1], "hooves": [0, 0, 1, 1]},
        ...                      ["lion", "tiger", "horse", "zebra"])
        >>> model = zsl.make_model("sae").fit([[0, 0], [1, 0], [0, 1]], table.index[:3], table)
        >>> model.predict([[0.9, 1]]).tolist()
        ['zebra']
        """
        if (data := LabelledFeatures.of(X, y, prototypes).guess_labels_or_fit(self)) is None:
            return self
        self._learn_from(data)
        if data.reader and self.use_names:
            self.name_evidence_ = seam.names().weigh_names(self, data)
        if not self._has_own_fit:  # which may have changed the rows that it passed on
            self._kept = Kept(copy(self), data.sample())
        return self

    def _learn_from(self, data: LabelledFeatures) -> None:
        train = prepare(self, data)
        self._forget()
        self.learn(train)
        self.feature_map_, self.prototype_map_ = train.feature_map, train.prototype_map
        self.n_features_in_, self.reader_ = data.X.shape[1], data.reader
        self.fitted_classes_ = FittedClasses.of(data.classes, data.class_labels, data.seen)

    def decision_function(self, X: Any, candidates: Any = None) -> np.ndarray:
        """Score each image against each candidate class. The arguments are those of `predict`.

        Returns
        -------
        ndarray of shape (n, n_candidates)
            Higher is better.
        """
        return np.concatenate(list(self._scores(self._rows(X), self._candidates(candidates))))

    def _scores(
        self, X: np.ndarray, candidates: Candidates, rows: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the scores of ``X[rows]``, a block of rows at a time."""
        prototypes = scale_prototypes(self.prototype_map_, candidates.classes.values)
        images = self._images(X, rows, len(prototypes))
        blocks = self._compare(images, prototypes, candidates.matches)
        if self.name_evidence_:
            raw = self._blocks(X, rows, len(prototypes))
            blocks = self.name_evidence_.add_to(blocks, raw, candidates)
        offsets = self.seen_offset * self._offset_shares(candidates.matches)
        for scores in blocks:
            if not np.isfinite(scores).all():  # an argmax would quietly choose the first candidate
                raise FloatingPointError(
                    f"{type(self).__name__} gives NaN or infinity: check its settings and the "
                    "scale of the data"
                )
            yield scores - offsets.astype(scores.dtype) if offsets.any() else scores

    def _compare(
        self, images: Iterable[np.ndarray], prototypes: np.ndarray, matches: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Score blocks of preprocessed images against preprocessed prototypes."""
        if self.scores_by == "score_batch":
            return (self.score_batch(X.astype(np.float32), prototypes, matches) for X in images)
        classes = self.map_candidates(prototypes, matches)
        return (similarity(self.map_images(X), classes, self.metric) for X in images)

    def _offset_shares(self, matches: np.ndarray) -> np.ndarray:
        shares = 1.0 if self.offset_shares_ is None else self.offset_shares_[matches]
        return shares * (matches >= 0)

    def score_chunks(
        self, X: Any, candidates: Any = None, rows: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield `decision_function` of ``X[rows]`` in blocks of rows, in bounded memory."""
        X, candidates = self._rows(X), self._read(candidates)
        if self.fast_paths is None:
            return plain_scores(self, X, candidates, rows, self.scores_by == "score_batch")
        return self._scores(X, candidates, rows)

    def predict(self, X: Any, candidates: Any = None) -> np.ndarray:
        """Choose each image's best candidate.

        Parameters
        ----------
        X : array, DataFrame, tensor or path
            Features (n, d) or one vector. A model fitted on `zsl.extract`'s features also takes a
            picture, a list of them or a folder.
        candidates : array, DataFrame or path, optional
            A class table with the columns of the one given to `fit`, which is the default.

        Returns
        -------
        ndarray of shape (n,)
            Index labels of ``candidates``, or row numbers if it is a plain array. Without
            ``candidates``, the answers are among `classes_`.
        """
        X, candidates = self._rows(X), self._read(candidates)
        classes, best = self._classes(candidates), best_of(self.score_chunks(X, candidates))
        if self.name_evidence_ is None:  # otherwise their names tell twins apart
            classes.warn_of_twins()
        self._warn_if_unfamiliar(X)
        return classes.index.to_numpy()[best]

    def score(self, X: Any, y: Any, candidates: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`, from 0 to 1, averaged over the classes in ``y``."""
        classes = self._classes(candidates := self._read(candidates))
        predicted = classes.rows_of(self.predict(X, candidates))
        y = self.fitted_classes_.named(y, classes) if self.fitted_classes_ else y
        truth = classes.rows_of(y, len(predicted))
        return per_class_accuracy(truth, predicted, sample_weight) / 100

    def predict_proba(self, X: Any, candidates: Any = None) -> np.ndarray:
        """Give each candidate's probability. The arguments are those of `predict`.

        Returns
        -------
        ndarray of shape (n, n_candidates)
            Each row sums to 1, so it assumes that one candidate is right. The probabilities are
            calibrated on held-out classes: by `zsl.tune` or, after a plain `fit`, on first use.
        """
        return seam.confidence().predict_proba(self, self._rows(X), self._read(candidates))

    def unfamiliar(self, X: Any) -> np.ndarray:
        """Mark the rows (n,) that are grossly unlike the training features.

        It finds another scale or another kind of object, but seldom a class that is only unlisted.
        """
        return seam.confidence().unfamiliar(self, self._rows(X))

    def transform(self, X: Any) -> np.ndarray:
        """Return the images (n, m) in the space where matching happens."""
        return np.concatenate(list(map(self.map_images, self._images(self._rows(X)))))

    def embed_classes(self, candidates: Any = None) -> np.ndarray:
        """Return the candidates (n_candidates, m) in the space where matching happens."""
        classes, matches, _ = self._candidates(candidates)
        return self.map_candidates(scale_prototypes(self.prototype_map_, classes.values), matches)

    def seen_mask(self, candidates: Any = None) -> np.ndarray:
        """Mark the candidates that the model was trained on."""
        return self._candidates(candidates).seen

    @property
    def classes_(self) -> np.ndarray:
        """The classes of the table given to `fit`, named as ``y`` named them, and sorted."""
        return self._fitted.checked_labels()

    def _rows(self, X: Any) -> np.ndarray:
        X = as_array(X if is_array(X) else seam.reader().read_rows(self, X))
        is_vector = self.fitted_classes_ and X.shape == (self.n_features_in_,)
        return as_matrix(X[None] if is_vector else X, "X")

    def _blocks(
        self, X: np.ndarray, rows: np.ndarray | None = None, n_candidates: int = 0
    ) -> Iterator[np.ndarray]:
        assert self._fitted  # which raises the right error if it is not fitted
        if X.shape[1] != (width := self.n_features_in_):
            raise ValueError(f"X has {X.shape[1]} columns; the model was fitted on {width}")
        rows = np.arange(len(X)) if rows is None else rows
        parts = in_blocks(rows, X.shape[1] + n_candidates, self.scores_by == "score_batch")
        return (read_block(X, part) for part in parts)

    def _images(self, *block_arguments: Any) -> Iterator[np.ndarray]:
        """Preprocess the `_blocks`."""
        return map(self.feature_map_ or np.asarray, self._blocks(*block_arguments))

    def _candidates(self, table: Any) -> Candidates:
        if isinstance(table, Candidates):
            return table
        if is_complete(table) or (table is None and self.reader_ is None):
            return self._fitted.candidates(table)
        return seam.reader().read_candidates(self, table)

    def _read(self, table: Any) -> Any:
        """Read candidates once. An override is given a table of numbers, or None."""
        if self.fast_paths is not None:
            return self._candidates(table)
        return table if table is None or is_complete(table) else seam.reader().numbers(self, table)

    def _classes(self, read: Any) -> Classes:
        if read is None or isinstance(read, Candidates):
            return self._candidates(read).classes
        return Classes.of(read, "candidates")

    def _warn_if_unfamiliar(self, X: np.ndarray) -> None:
        """Judge some rows: after a plain fit, by their lengths alone."""
        judged = evenly(X, 32).astype(float)
        if self.familiarity_ or (self._kept and self._kept.search):
            odd = self.unfamiliar(judged)
        elif self._kept:
            usual, lengths = row_lengths(evenly(self._kept.sample.X, 128)), row_lengths(judged)
            odd = (lengths < usual.min() / 1.4) | (lengths > usual.max() * 1.4)
        else:
            return
        if odd.mean() > 0.5:
            warn(MOSTLY_UNFAMILIAR)
