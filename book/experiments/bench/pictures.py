"""Whole processes that encode pictures, beside plain scripts."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

import zsl
from book.experiments.bench.timing import ZSL, Timing, run_python
from book.experiments.recipes.cub2010 import BIRDS
from zsl.app.encoders.pretrained import IMAGE_ENCODER, choose_device, load_encoder
from zsl.app.files.features import read_features
from zsl.benchmarks import data_root

_PLAIN = Path(__file__).with_name("plain_encoder.py"), IMAGE_ENCODER
_N_CLASSES = 8
_CPU_BATCHES, _GPU_BATCH = (1, 2, 4, 8, 16, 32), 128


def _seconds(*arguments: object, repeats: int = 1) -> float:
    return run_python(*arguments, repeats=repeats)[0]


@contextmanager
def _generated(count: int, size: tuple[int, int]) -> Iterator[Path]:
    """Yield a folder whose ``photos`` are blotches with grain, which compress as photographs do."""
    rng = np.random.default_rng(0)
    grain = rng.integers(12, size=(size[1], size[0], 1), dtype=np.uint8)
    with TemporaryDirectory() as name:
        for number in range(count):
            coarse = Image.fromarray(rng.integers(240, size=(24, 32, 3), dtype=np.uint8))
            path = Path(name, "photos", f"class {number % _N_CLASSES}", f"{number}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            picture = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR)) + grain
            Image.fromarray(picture).save(path, quality=92)
        yield Path(name)


def _has_encoder() -> bool:
    """Convert the default encoder, as its first use does, if it can be downloaded."""
    try:
        return load_encoder(IMAGE_ENCODER).converted(1, False) is not None
    except OSError as error:
        print(f"Skipped: {error}")
        return False


def _agreement(ours: np.ndarray, plain: Path) -> str:
    theirs = np.load(plain)
    change = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    if change.max() > 0.1:
        raise AssertionError(f"the vectors differ by up to {change.max():.0%}")
    return f"vectors differ by at most {change.max():.1e} of their length"


@cache
def _best_batch() -> int:
    """Return the batch size at which the plain script is fastest on this CPU."""
    with _generated(128, (224, 224)) as home:
        files = home / "photos", home / "plain.npy"
        return min(_CPU_BATCHES, key=lambda size: _seconds(*_PLAIN, size, *files))


def _extraction(home: Path, case: str) -> Iterator[Timing]:
    """Time ``zsl extract`` with no vector cached. On a GPU, both sides use bfloat16."""
    if not _has_encoder():
        return
    gpu = choose_device(None, sys.maxsize) == "cuda"
    batch, options = (_GPU_BATCH, ["--bfloat16"]) if gpu else (_best_batch(), ["--device", "cpu"])
    baseline = _seconds(*_PLAIN, batch, home / "photos", home / "plain.npy")
    seconds = _seconds(*ZSL, "extract", home / "photos", "-o", home / "f.npz", *options)
    agreement = _agreement(read_features(home / "f.npz").X, home / "plain.npy")
    agreement += f"; the baseline has batches of {batch}"
    yield Timing(f"zsl extract{', GPU' * gpu}", case, baseline, seconds, agreement)


def photographs(root: str | None, count: int = 2000) -> Iterator[Timing]:
    """Time the extraction of some of CUB-200-2010's photographs, if `make data` has built them."""
    paths = sorted((data_root(root) / BIRDS.folder).glob("*/*.jpg"))[:count]
    if not paths:
        print("Skipped: the photographs need `make data`")
        return
    with TemporaryDirectory() as name:
        for path in paths:
            (folder := Path(name, "photos", path.parent.name)).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
        yield from _extraction(Path(name), f"{len(paths):,} photographs of 224 x 224")


def large_pictures(count: int = 48, size: tuple[int, int] = (4000, 3000)) -> Iterator[Timing]:
    """Time the extraction of generated pictures as large as a camera's."""
    with _generated(count, size) as home:
        yield from _extraction(home, f"{count} pictures of {size[0]} x {size[1]}")


def one_picture() -> Iterator[Timing]:
    """Time ``zsl predict`` on one picture, after the encoder's first use."""
    if not _has_encoder():
        return
    with _generated(3 * _N_CLASSES, (500, 375)) as home:
        features = zsl.extract(home / "photos")
        means = pd.DataFrame(features.X).groupby(features.labels).mean()
        table = means.iloc[:, :16].add_prefix("trait ").rename_axis("class")
        table.to_csv(home / "classes.csv")
        np.save(home / "means.npy", means)
        zsl.save(zsl.make_model().fit(features, prototypes=table), home / "model")
        picture = home / "photos" / "class 0" / "0.jpg"
        baseline = _seconds(*_PLAIN, 1, picture, home / "plain.npy", home / "means.npy", repeats=3)
        arguments = "predict", home / "model", picture, "--classes", home / "classes.csv"
        seconds = _seconds(*ZSL, *arguments, repeats=3)
        agreement = _agreement(features.X[:1], home / "plain.npy")
    yield Timing("zsl predict, one picture", "500 x 375", baseline, seconds, agreement)
