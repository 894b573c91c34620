"""Turn pictures into features, and class names or descriptions into vectors."""

import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from zsl.app.encoders.identity import join, parts
from zsl.app.encoders.pretrained import IMAGE_ENCODER, Encoder, load_encoder
from zsl.app.encoders.running import Unreadable, encode_files
from zsl.app.files.features import Features
from zsl.app.files.pictures import FORMATS, find_pictures
from zsl.app.folders import folder_labels
from zsl.disk.cache import open_cache

PathLike = str | os.PathLike[str]


class Pictures(NamedTuple):
    """Files to encode, with the id and the label of each."""

    source: Path
    paths: list[Path]
    ids: list[str]
    labels: list[str]

    @classmethod
    def of(cls, source: PathLike | Iterable[PathLike], skip: Sequence[Path] = ()) -> "Pictures":
        """List a folder, a picture or several. ``skip`` lists files known not to be pictures."""
        if not isinstance(source, str | os.PathLike):
            paths = [Path(path) for path in source]
            for path in paths:
                path.stat()
            return cls(Path("the list"), paths, list(map(_spelt, paths)), [""] * len(paths))
        source, ours = Path(source), {path.resolve() for path in skip}
        names = {path.name for path in ours}
        paths = [p for p in find_pictures(source) if p.name not in names or p.resolve() not in ours]
        base = source if source.is_dir() else source.parent
        ids = [_spelt(path.relative_to(base)) for path in paths]
        return cls(source, paths, ids, folder_labels(ids))


def extract(
    source: PathLike | Iterable[PathLike],
    encoder: PathLike | Sequence[PathLike] | None = None,
    *,
    device: str | None = None,
    bfloat16: bool | None = None,
    cache: PathLike | None = None,
) -> Features:
    """Encode pictures, as ``zsl extract`` does. The encoder stays loaded for later calls.

    Parameters
    ----------
    source : path or list of paths
        A folder, a picture or several. A picture in a subfolder takes that folder's name as its
        label. A file that cannot be read is left out, with a warning.
    encoder : str, path or list of them, optional
        A Hugging Face name, ``name@revision`` or a folder. Several are joined, each at unit length.
        The default is ``facebook/dinov2-small``.
    device : str, optional
        ``"cpu"``, or a torch device such as ``"cuda:1"``. By default a GPU is used if there is one
        and the job is large.
    bfloat16 : bool, optional
        Whether to compute in bfloat16 and not in float32. By default it is used on a CPU where it
        is faster, for the encoders whose accuracy is known to hold.
    cache : path, optional
        A file in which to keep the vectors, so that a later call encodes only new pictures.

    Returns
    -------
    Features
        With ``X``, ``ids``, ``labels``, ``encoder`` and ``skipped``. `zsl.tune`, ``fit``,
        ``predict`` and `zsl.Dataset` take it in place of ``X``.

    Examples
    --------
    The first call downloads the encoder.

    >>> import zsl
    >>> features = zsl.extract("photos")
    >>> features.ids[0], features.labels[0]
    ('curlew/0.jpg', 'curlew')
    """
    store = None if cache is None else Path(cache)
    pictures = Pictures.of(source, [store] if store else [])
    return extract_pictures(pictures, load_encoders(encoder), store, device, bfloat16)


def load_encoders(names: Any, default: str = IMAGE_ENCODER) -> list[Encoder]:
    """Load one encoder, several, or those of a joined identity."""
    names = [names] if isinstance(names, str | os.PathLike) else names or [default]
    encoders: list[Encoder] = []
    for name in map(str, names):
        joined = parts(name)
        encoders += map(load_encoder, joined) if len(joined) > 1 else [load_encoder(name)]
    if len({encoder.digest for encoder in encoders}) < len(encoders):
        raise ValueError("the same encoder is given twice")
    return encoders


def extract_pictures(
    pictures: Pictures,
    encoders: list[Encoder],
    cache: Path | None = None,
    device: str | None = None,
    bfloat16: bool | None = None,
    identity: str | None = None,
) -> Features:
    """Encode the readable ``pictures``. A model's ``identity`` keeps float32 where it had that."""
    asked = [None if p.bfloat16 else False for p in parts(identity)] or [bfloat16] * len(encoders)
    halved = {
        encoder: encoder.suits_bfloat16(device) if choice is None else choice
        for encoder, choice in zip(encoders, asked, strict=True)
    }
    with open_cache(cache) if cache else nullcontext() as store:
        results = [encode_files(pictures.paths, e, store, device, halved[e]) for e in encoders]
    skipped = {n: r.reason for rs in results for n, r in enumerate(rs) if isinstance(r, Unreadable)}
    for row, reason in skipped.items():
        warnings.warn(f"skipped {pictures.paths[row]}: {reason}", stacklevel=1)
    kept = [row for row in range(len(pictures.paths)) if row not in skipped]
    if not kept:
        raise ValueError(f"{pictures.source} holds no readable picture ({', '.join(FORMATS)})")
    blocks = [np.stack([vectors[row] for row in kept]) for vectors in results]
    if len(blocks) > 1:  # encoders differ widely in the length of their vectors
        blocks = [b / np.linalg.norm(b, axis=1, keepdims=True).clip(1e-30) for b in blocks]
    makers = (e.part(b.shape[1], halved[e]) for e, b in zip(encoders, blocks, strict=True))
    ids, labels = ([texts[row] for row in kept] for texts in (pictures.ids, pictures.labels))
    return Features(
        pictures.source,
        np.hstack(blocks),
        ids,
        labels if any(labels) else None,
        encoder=identity or join(list(makers)),
        skipped={row: pictures.ids[row] for row in skipped},
    )


def embed_texts(
    texts: pd.Series, encoders: list[Encoder], device: str | None = None
) -> pd.DataFrame:
    """Return a class table of text vectors. Its column names record each encoder."""
    index = pd.Index(texts.index, name="class")
    tables = [
        pd.DataFrame(e.encode_text(texts.tolist(), device), index).add_prefix(f"text-{e.digest}:")
        for e in encoders
    ]
    return pd.concat(tables, axis=1)


def _spelt(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")
