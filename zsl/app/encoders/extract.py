"""Turn pictures into features, decoding some while the network works on others; embed texts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, UnidentifiedImageError

from zsl.app.encoders.identity import join, parts
from zsl.app.encoders.pretrained import IMAGE_ENCODER, Encoder, choose_device, cores, load_encoder
from zsl.app.files.features import Features
from zsl.app.files.pictures import ENOUGH_PIXELS, FORMATS, Framing, find_pictures, open_picture
from zsl.app.folders import folder_labels
from zsl.core.progress import progress
from zsl.core.spelling import warn
from zsl.disk.cache import Cache, checksum, open_cache

PathLike = str | os.PathLike[str]
# Small batches stay in a CPU's cache; only large ones fill a GPU.
_CPU_BATCH, _GPU_BATCH = 4, 128
_SAVE_EVERY = 16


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
    skipped = {n: r for rs in results for n, r in enumerate(rs) if isinstance(r, Exception)}
    for row, reason in skipped.items():
        warn(f"skipped {pictures.paths[row]}: {reason}")
    kept = [row for row in range(len(pictures.paths)) if row not in skipped]
    if not kept:
        raise ValueError(f"{pictures.source} holds no readable picture ({', '.join(FORMATS)})")
    blocks = [np.stack([vectors[row] for row in kept]) for vectors in results]
    if len(blocks) > 1:  # encoders differ widely in the length of their vectors
        blocks = [b / np.linalg.norm(b, axis=1, keepdims=True).clip(1e-30) for b in blocks]
    makers = (e.part(b.shape[1], halved[e]) for e, b in zip(encoders, blocks, strict=True))
    ids, labels = ([texts[row] for row in kept] for texts in (pictures.ids, pictures.labels))
    features = Features(pictures.source, np.hstack(blocks), ids, labels if any(labels) else None)
    unread = {row: pictures.ids[row] for row in skipped}
    return replace(features, encoder=identity or join(list(makers)), skipped=unread)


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


def encode_files(
    paths: list[Path], encoder: Encoder, cache: Cache | None, device: str | None, bfloat16: bool
) -> list[Any]:
    """Return each file's vector or its error. ``cache`` knows files by content, and gains these."""
    keys: list[Any] = list(paths)
    if cache:
        contents = _in_threads(lambda path: _reading(checksum, path), paths, cores())
        keys = [f"{encoder.digest} {bfloat16} {c}" if isinstance(c, str) else c for c in contents]
    results: dict[Any, Any] = {key: key for key in keys if isinstance(key, Exception)}
    kept = cache.get(key for key in keys if key not in results) if cache else {}
    results |= {key: np.frombuffer(value, "<f4") for key, value in kept.items()}
    new = {key: path for key, path in zip(keys, paths, strict=True) if key not in results}
    device = choose_device(device, len(new))
    if new:
        encoded = _encode(list(new.values()), encoder, device, bfloat16)
        pairs = zip(new, progress(encoded, "Encoding", len(new)), strict=True)
        while batch := dict(islice(pairs, _SAVE_EVERY if device == "cpu" else _GPU_BATCH)):
            results |= batch
            if cache:
                vectors = {k: v for k, v in batch.items() if not isinstance(v, Exception)}
                cache.add({key: vector.astype("<f4").tobytes() for key, vector in vectors.items()})
    return [results[key] for key in keys]


def _encode(paths: list[Path], encoder: Encoder, device: str, bfloat16: bool) -> Iterator[Any]:
    def each(function: Callable[[Image.Image], Any], framing: Framing | None, ahead: int) -> Any:
        needed = np.max(framing.size) if framing and not encoder.released else 0
        enough = max(ENOUGH_PIXELS, int(needed))

        def job(path: Path) -> Any:
            picture = _reading(open_picture, path, enough=enough, released=encoder.released)
            return picture if isinstance(picture, Exception) else function(picture)

        return _in_threads(job, paths, cores(), ahead)

    threads = 1 if len(paths) == 1 else cores()  # each takes time to set up
    if device == "cpu" and (converted := encoder.converted(threads, bfloat16)):
        yield from each(converted, converted.framing, _SAVE_EVERY)
        return
    network, size = encoder.picture_network, _CPU_BATCH if device == "cpu" else _GPU_BATCH
    prepared = each(network.prepare, network.framing, 2 * size)
    while batch := list(islice(prepared, size)):
        # An encoder that does not crop gives pictures of several shapes.
        for shape, group in groupby(batch, lambda item: getattr(item, "shape", None)):
            items = list(group)
            yield from network.encode(np.stack(items), device, bfloat16) if shape else items


def _in_threads(
    function: Callable[[Path], Any], paths: Iterable[Path], workers: int, ahead: int = 64
) -> Iterator[Any]:
    """Map in order, with a bound on the results that wait in memory."""
    waiting: deque[Future[Any]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for path in paths:
            waiting.append(pool.submit(function, path))
            if len(waiting) > workers + ahead:
                yield waiting.popleft().result()
        yield from (job.result() for job in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def _reading(function: Callable[..., Any], path: Path, **options: Any) -> Any:
    try:
        if not path.is_file():
            return ValueError("it is a broken link or a special file")
        return function(path, **options)
    except UnidentifiedImageError:
        return ValueError("it is not a picture in a format that can be read")
    except Exception as error:  # a damaged file can make a decoder raise almost anything
        return ValueError(str(error))
