"""What a vision-language encoder says of each picture and each class name."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from zsl.app.names.embedding import embed_names, made_from_names, text_part
from zsl.app.names.fusion import Weights, fuse
from zsl.app.names.wording import class_texts, is_code
from zsl.core.classes import Candidates
from zsl.core.linalg import unit_rows


@dataclass(frozen=True)
class NameEvidence:
    """The vectors of a fitted table's names, and how much they count beside the method's scores.

    Attributes
    ----------
    encoder : str
        The features' identity, in which one encoder has a text side.
    texts, vectors : list of str, (n_texts, k)
        What that encoder has embedded. Empty where the table itself consists of those vectors.
    weights : tuple of float
        The fields of `Weights`.
    held_out : (float, int), optional
        With few labels: held-out pictures' mean probability, and how many matched their labels.
    """

    encoder: str
    texts: list[str]
    vectors: np.ndarray
    weights: tuple[float, ...] = ()
    held_out: tuple[float, int] | None = None

    def matcher(self, candidates: Candidates) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from raw features to their cosines (n, n_classes) with the names.

        The column of a code, such as "sp. 17", is NaN.
        """
        part = text_part(self.encoder)
        assert part is not None
        classes, seen = candidates.classes, candidates.seen
        texts = candidates.texts or class_texts(classes.index, {})
        named = ~np.array([is_code(text) for text in texts])
        if made_from_names(classes.columns, part):
            # With neither pictures nor attributes, a class has only its vector to be judged by.
            named |= ~seen | ~named.any()
            vectors = unit_rows(classes.values[named])
        else:
            stored = dict(zip(self.texts, self.vectors, strict=True))
            vectors = embed_names(part, [texts[row] for row in np.flatnonzero(named)], stored)
        columns = np.full((vectors.shape[1], len(texts)), np.nan, np.float32)
        columns[:, named] = vectors.T
        return lambda X: unit_rows(X[:, part.columns]) @ columns

    def add_to(
        self, blocks: Iterable[np.ndarray], X: Iterable[np.ndarray], candidates: Candidates
    ) -> Iterator[np.ndarray]:
        """Add the evidence to ``blocks`` of scores, given the same blocks of raw features."""
        cosines = map(self.matcher(candidates), X)
        weights = Weights(*self.weights)
        return (fuse(*pair, weights, candidates.seen) for pair in zip(blocks, cosines, strict=True))
