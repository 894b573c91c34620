"""The contract that every method shares."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin

from zsl.app.confidence.mixin import ConfidenceMixin
from zsl.app.confidence.sample import Sample
from zsl.app.names.weights import weigh_names
from zsl.app.tables.classes import Classes, warn_of_twins
from zsl.core import scoring
from zsl.core.answers import as_candidates, as_input, plain_scores
from zsl.core.fast_paths import FastPaths
from zsl.core.known import KnownInput
from zsl.core.labelled import LabelledFeatures
from zsl.core.metrics import per_class_accuracy
from zsl.core.parameters import Parameters, redefined_settings
from zsl.core.preprocess import Preprocessing
from zsl.core.training import Training, prepare

Grid = dict[str, Sequence[Any]]


class Folds(NamedTuple):
    """How many class-wise folds a search scores, and whether even given validation classes."""

    n_folds: int = 1
    always: bool = False


class ZeroShotEstimator(ClassifierMixin, ConfidenceMixin, Parameters):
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

    # With scikit-learn's metadata routing switched on, `fit` receives the class table unasked.
    __metadata_request__fit = {"prototypes": True}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.fast_paths = vars(cls).get("fast_paths")
        if "search_space" not in vars(cls):
            cls.search_space = _without(cls.search_space, redefined_settings(cls))
        for hook in ("map_candidates", "score_batch"):
            if "map_classes" in vars(cls) and hook not in vars(cls) and hasattr(cls, hook):
                raise TypeError(
                    f"{cls.__name__} overrides map_classes, but its parent scores by {hook}: "
                    "override that too"
                )

    def learn(self, train: Training) -> None:
        """Set the learnt attributes. ``seen_embeddings_``, if set, stands in for seen classes."""
        raise NotImplementedError

    def map_images(self, X: np.ndarray) -> np.ndarray:
        """Take preprocessed features (n, d) to the space where matching happens."""
        return X

    def map_classes(self, prototypes: np.ndarray) -> np.ndarray:
        """Take preprocessed prototypes (n_classes, k) to the space where matching happens."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, prototypes: Any = None) -> Self:
        """Learn from labelled images and from descriptions of their classes.

        Parameters
        ----------
        X : array, DataFrame, tensor or path
            The features (n, d), or what `zsl.extract` or `zsl.read_features` returned.
        y : array of shape (n,), optional
            Row numbers of ``prototypes``, or its index labels. By default, the labels in ``X``.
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
        data = LabelledFeatures.of(X, y, prototypes)
        self._learn_from(data)
        # An overriding fit may have rescaled the rows, which then say nothing of later input.
        if type(self).fit is ZeroShotEstimator.fit:
            self._sample = Sample.of(data)
        if self.use_names and (weighed := weigh_names(self, data)):
            self.name_evidence_, self.calibration_ = weighed
        return self

    def _learn_from(self, data: LabelledFeatures) -> None:
        train = prepare(self, data)
        self._forget()
        self.learn(train)
        self.feature_map_, self.prototype_map_ = train.feature_map, train.prototype_map
        self.known_ = KnownInput.of(data)

    def decision_function(self, X: Any, candidates: Any = None) -> np.ndarray:
        """Score each image against each candidate class. The arguments are those of `predict`.

        Returns
        -------
        ndarray of shape (n, n_candidates)
            Higher is better.
        """
        return np.concatenate(
            list(scoring.score_blocks(self, X, self._known.candidates(candidates)))
        )

    def score_chunks(
        self, X: Any, candidates: Any = None, rows: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Yield `decision_function` of ``X[rows]`` in blocks of rows, in bounded memory."""
        if self.fast_paths is None:
            return plain_scores(self, X, as_candidates(self, candidates), rows)
        return scoring.score_blocks(self, X, self._known.candidates(candidates), rows)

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
        X = as_input(self, X)
        if self.fast_paths is None:
            candidates = as_candidates(self, candidates)
            classes, best = self._classes(candidates), _best(plain_scores(self, X, candidates))
        else:
            checked = self._known.candidates(candidates)
            classes, ranked = checked.classes, scoring.best_by_ranking(self, X, checked)
            best = _best(scoring.score_blocks(self, X, checked)) if ranked is None else ranked
        if self.name_evidence_ is None:  # otherwise their names tell twins apart
            warn_of_twins(classes)
        self._warn_if_unfamiliar(X)
        return classes.index.to_numpy()[best]

    def score(self, X: Any, y: Any, candidates: Any = None) -> float:
        """Return the accuracy of `predict`, from 0 to 1, averaged over the classes in ``y``."""
        candidates = as_candidates(self, candidates)
        classes, predicted = self._classes(candidates), self.predict(X, candidates)
        truth = classes.rows_of(y, len(predicted))
        return per_class_accuracy(truth, classes.rows_of(predicted)) / 100

    def transform(self, X: Any) -> np.ndarray:
        """Return the images (n, m) in the space where matching happens."""
        blocks = self._known.blocks(X, None, 0)
        return np.concatenate([scoring.embed_images(self, block) for block in blocks])

    def embed_classes(self, candidates: Any = None) -> np.ndarray:
        """Return the candidates (n_candidates, m) in the space where matching happens."""
        return scoring.embed_candidates(self, self._known.candidates(candidates))

    def seen_mask(self, candidates: Any = None) -> np.ndarray:
        """Mark the candidates that the model was trained on."""
        return self._known.candidates(candidates).seen

    @property
    def classes_(self) -> np.ndarray:
        """The rows of the table given to `fit`, named as ``y`` named them."""
        if self._known.labels is None:
            raise AttributeError("a model of format 1 holds no class table")
        return self._classes(None).index.to_numpy()

    @property
    def n_features_in_(self) -> int:
        """The number of features that `fit` was given."""
        return self._known.n_features

    def _classes(self, candidates: Any) -> Classes:
        # A method with a fit of its own has no `known_`, and needs none if given candidates.
        if candidates is None:
            return self._known.candidates(None).classes
        return Classes.of(candidates, "candidates")


def _best(blocks: Iterator[np.ndarray]) -> np.ndarray:
    return np.concatenate([scores.argmax(axis=1) for scores in blocks])


def _without(space: Grid | list[Grid], names: set[str]) -> Any:
    """Take settings out of a search space, so that a search keeps a subclass's own values."""
    if isinstance(space, dict):
        return {name: values for name, values in space.items() if name not in names}
    return [_without(grid, names) for grid in space]
