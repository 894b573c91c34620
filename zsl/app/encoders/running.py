"""Encode picture files, decoding some while the network works on others."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from zsl.app.encoders.devices import choose_device, cores
from zsl.app.encoders.framing import Framing
from zsl.app.encoders.pretrained import Encoder
from zsl.app.files.pictures import ENOUGH_PIXELS, open_picture
from zsl.core.progress import progress
from zsl.disk.cache import Cache, checksum

# Small batches stay in a CPU's cache; only large ones fill a GPU.
_CPU_BATCH, _GPU_BATCH = 4, 128
_SAVE_EVERY = 16


class Unreadable(NamedTuple):
    """Stands in for the result of a file that could not be read."""

    reason: str


def encode_files(
    paths: list[Path], encoder: Encoder, cache: Cache | None, device: str | None, bfloat16: bool
) -> list[np.ndarray | Unreadable]:
    """Return each file's vector. ``cache`` knows files by their content, and gains the new ones."""
    keys: list[Any] = list(paths)
    if cache:
        contents = _in_threads(lambda path: _reading(checksum, path), paths, cores())
        keys = [f"{encoder.digest} {bfloat16} {c}" if isinstance(c, str) else c for c in contents]
    results: dict[Any, Any] = {key: key for key in keys if isinstance(key, Unreadable)}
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
                vectors = {k: v for k, v in batch.items() if not isinstance(v, Unreadable)}
                cache.add({key: vector.astype("<f4").tobytes() for key, vector in vectors.items()})
    return [results[key] for key in keys]


def _encode(paths: list[Path], encoder: Encoder, device: str, bfloat16: bool) -> Iterator[Any]:
    def each(function: Callable[[Image.Image], Any], framing: Framing | None, ahead: int) -> Any:
        needed = np.max(framing.size) if framing and not encoder.released else 0
        enough = max(ENOUGH_PIXELS, int(needed))

        def job(path: Path) -> Any:
            picture = _reading(open_picture, path, enough=enough, released=encoder.released)
            return picture if isinstance(picture, Unreadable) else function(picture)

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
            return Unreadable("it is a broken link or a special file")
        return function(path, **options)
    except UnidentifiedImageError:
        return Unreadable("it is not a picture in a format that can be read")
    except Exception as error:  # a damaged file can make a decoder raise almost anything
        return Unreadable(str(error))
