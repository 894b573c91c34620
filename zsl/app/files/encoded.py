"""An array that remembers which encoder made it."""

from typing import Any

import numpy as np


class Encoded(np.ndarray):
    """Features (n, d) with their ``encoder``. Taking rows keeps that; any other result loses it."""

    encoder: str | None = None

    @classmethod
    def of(cls, X: Any, encoder: str | None) -> Any:
        """Mark the array ``X``, uncopied. Without an encoder, return it as it is."""
        if encoder is None or not isinstance(X, np.ndarray):
            return X
        marked = X.view(cls)
        marked.encoder = encoder
        return marked

    def __getitem__(self, key: Any) -> Any:
        taken = np.asarray(self)[key]
        columns = key[1:] if isinstance(key, tuple) else ()
        whole = all(c is ... or (isinstance(c, slice) and c == slice(None)) for c in columns)
        return self.of(taken, self.encoder) if whole else taken

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]
