"""Choose and join the tables that describe classes."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from zsl.core.spelling import suggest

Sources = Mapping[str, Callable[[], pd.DataFrame]]


def pick(name: str, options: Collection[str], what: str) -> str:
    """Find ``name``, exactly or else whatever its case; the error lists the options."""
    for option in sorted(options, key=lambda option: option != name):
        if option.casefold() == name.casefold():
            return option
    remedy = f"choose from {', '.join(options)}" if options else "there is none"
    raise ValueError(f"no {what} {name!r}{suggest(name, options)}; {remedy}")


def source_names(semantics: str | Sequence[str]) -> list[str]:
    """Read one name, several, or several joined by ``+`` as `Dataset.semantics` has them."""
    joined = semantics if isinstance(semantics, str) else "+".join(semantics)
    names = [name.strip().lower() for name in joined.split("+")]
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(f"semantics must name one or more distinct sources; got {semantics!r}")
    return names


def describe(names: Sequence[str], sources: Sources, dataset: str) -> pd.DataFrame:
    """Read the named sources and put them side by side, as columns ``source:name`` if several."""
    tables = [sources[pick(name, sources, f"{dataset} semantics")]() for name in names]
    if len(tables) == 1:
        return tables[0]
    return pd.concat(
        [table.add_prefix(f"{name}:") for name, table in zip(names, tables, strict=True)], axis=1
    )


def thresholded(attributes: pd.DataFrame, seen: np.ndarray) -> pd.DataFrame:
    """Mark the values above the mean of all that describe the ``seen`` classes."""
    return (attributes > attributes.to_numpy()[seen].mean()).astype(float)
