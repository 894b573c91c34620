"""Download the official files, check them, and put them where `load_dataset` looks."""

import hashlib
import lzma
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np

from zsl.benchmarks import data_root, load_dataset
from zsl.benchmarks.descriptions import pick
from zsl.benchmarks.download import download
from zsl.benchmarks.releases import RELEASES
from zsl.benchmarks.xlsa17 import OFFICIAL_SETS, SPLIT_FILE, origin
from zsl.core.progress import progress
from zsl.core.spelling import warn
from zsl.disk.atomic import atomic_folder
from zsl.disk.matfile import MatFile

# Several times the largest archive's contents.
MAX_UNPACKED_BYTES = 20 * 10**9
# What unpacking and checking raise when the bytes are at fault, not the network or the disk.
_UNUSABLE = (
    *(BadZipFile, EOFError, RuntimeError, zlib.error, lzma.LZMAError),
    *(ValueError, FileNotFoundError),
)
IMAGES = {"APY": 15339, "AWA1": 30475, "AWA2": 37322, "CUB": 11788, "SUN": 14340}
CLASSES = {"APY": 32, "AWA1": 50, "AWA2": 50, "CUB": 200, "SUN": 717}


def check_sets(folder: Path) -> None:
    """Load each data set of the GoogLeNet release that ``folder`` is named after, or of xlsa17."""
    choices = (folder.name, "standard") if folder.name in RELEASES else ("res101", "proposed")
    for name in RELEASES.get(folder.name, IMAGES):
        data = load_dataset(name, folder.parent, *choices)
        _expect(name, len(data.X), "images", IMAGES[name])
        _expect(name, len(data.prototypes), "classes", CLASSES[name])


def check_standard_split(folder: Path) -> None:
    """Check that the two parts of each standard split share out all of the set's images."""
    parts = "trainval_loc", "test_unseen_loc"
    for name, images in IMAGES.items():
        if (path := folder / name / SPLIT_FILE).exists():  # no listing of the archive is published
            file = MatFile(path, parts, origin(name))
            rows = np.union1d(*(file.positions(part, images, "images") for part in parts))
            _expect(f"{name}'s standard split", len(rows), "images", images)


def check_awa_base(folder: Path) -> None:
    """Check that AwA's binary matrix has a row for each class."""
    matrix = np.loadtxt(folder / "predicate-matrix-binary.txt", ndmin=2)
    _expect("AwA's matrix", len(matrix), "classes", CLASSES["AWA2"])


def _expect(subject: str, found: int, things: str, published: int) -> None:
    if found != published:
        raise ValueError(f"{subject} has {found:,} {things}, where {published:,} are published")


@dataclass(frozen=True)
class Archive:
    """A zip file. Whichever of its folders holds ``landmark`` becomes ``root / folder``.

    ``check`` is given that folder, and raises unless it is as published.
    ``checksums`` are keyed by a path in that folder, or by "" for the zip file itself.
    """

    url: str
    folder: str
    landmark: str
    check: Callable[[Path], None]
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.url.partition("?")[0]).name


# The authors publish no checksums. These are of other people's copies, so a mismatch only warns.
ARCHIVES = {
    "xlsa17": Archive(
        "https://datasets.d2.mpi-inf.mpg.de/xian/xlsa17.zip",
        "xlsa17",
        "data/CUB/res101.mat",
        check_sets,
        {
            "data/AWA2/res101.mat": (
                "sha256:3592d2002a4e2d7ea4ef19069f9c35b8ad86c5e1a43b2d30257eba7018fd6dfa"
            ),
        },
    ),
    "standard_split": Archive(
        "https://datasets.d2.mpi-inf.mpg.de/xian/standard_split.zip",
        "xlsa17/standard_split",
        "CUB/att_splits.mat",
        check_standard_split,
    ),
    "awa_base": Archive(
        "https://cvml.ista.ac.at/AwA2/AwA2-base.zip",
        "awa_base",
        "predicate-matrix-binary.txt",
        check_awa_base,
        {"": "md5:27998437f72823d8ac314257682b57ca"},
    ),
    "googlenet_dem": Archive(
        "https://www.robots.ox.ac.uk/~lz/DEM_cvpr2017/data.zip",
        "googlenet_dem",
        "CUB_data/train_attr.mat",
        check_sets,
    ),
    "googlenet_sync": Archive(
        "https://www.dropbox.com/s/7h1dta59ocdptlu/googleNet_features.zip?dl=1",
        "googlenet_sync",
        "CUB_googleNet.mat",
        check_sets,
    ),
}
# Google Drive gives large files only to a browser.
SAE_FILES = {
    "awa_demo_data.mat": "https://drive.google.com/open?id=0B3-qq6zHiDF3THJqeFhQX0hROVk (which is "
    "reported dead; CUB loads without it, and the other two releases also have AwA)",
    "cub_demo_data.mat": "https://drive.google.com/open?id=1vPejukWQs7bPNP3lofqzio1PsgXRIHw1",
}
#: What `fetch` takes, and the archives that each name brings. All five sets share one archive.
NAMES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("xlsa17", "AWA1", "AWA2"), ("xlsa17", "standard_split", "awa_base")),
    **{name: ("xlsa17", "standard_split") for name in OFFICIAL_SETS if "AWA" not in name},
    **{name: (name,) for name in ("awa_base", "googlenet_dem", "googlenet_sync")},
    "googlenet_sae": (),
}


def fetch(name: str, root: str | Path | None = None) -> Path:
    """Download and unpack ``name`` under ``root``, unless it is there already. Return the root.

    An archive's folder appears only once it loads and has the published sizes, and replaces
    nothing. An interrupted download resumes. A zip file that you have put in ``root`` is unpacked
    in place of a download.

    Parameters
    ----------
    name : "xlsa17" or one of its sets, "awa_base", or a GoogLeNet release
    root : the folder of data sets, which is made if need be

    Returns
    -------
    Path

    Examples
    --------
    >>> fetch("CUB", "data")  # doctest: +SKIP
    """
    name, root = pick(name.strip(), NAMES, "download"), data_root(root)
    if name == "googlenet_sae":
        missing = [file for file in SAE_FILES if not (root / name / file).is_file()]
        if steps := "; ".join(f"save {SAE_FILES[f]} as {root / name / f}" for f in missing):
            raise FileNotFoundError(f"{name} has no direct download; in a browser, {steps}")
        check_sets(root / name)
    for key in NAMES[name]:
        _install(ARCHIVES[key], root)
    return root


def _install(archive: Archive, root: Path) -> None:
    target, own_copy = root / archive.folder, root / archive.file_name
    if (target / archive.landmark).is_file():
        return
    if target.exists() and any(target.iterdir()):
        raise FileExistsError(f"{target} is in the way, and lacks {archive.landmark}: move it")
    downloaded = root / f".{archive.file_name}"
    zipped = own_copy if own_copy.is_file() else downloaded
    try:
        if not zipped.is_file():
            download(archive.url, zipped)
        with atomic_folder(target) as draft:
            _unpack(zipped, archive.landmark, draft)
            _check(archive, zipped, draft)
    except (OSError, *_UNUSABLE) as error:
        if isinstance(error, _UNUSABLE):
            downloaded.unlink(missing_ok=True)
        raise OSError(
            f"could not get {own_copy if zipped == own_copy else archive.url} ({error}); "
            f"fetch again, or first save {archive.url} as {own_copy} with a browser"
        ) from error
    for left in root.glob(f"{downloaded.name}*"):  # with any part that a browser's copy overtook
        left.unlink()


def _unpack(zipped: Path, landmark: str, folder: Path) -> None:
    """Fill ``folder`` from the archive's folder that holds ``landmark``.

    `ZipFile` makes no links, keeps every path inside ``folder`` and stops at each stated size.
    """
    with ZipFile(zipped) as archive:
        found = [name for name in archive.namelist() if PurePosixPath(name).match(landmark)]
        if not found:
            raise FileNotFoundError(f"expected it to hold {landmark}")
        top = min(found, key=len).removesuffix(landmark)
        files = [f for f in archive.infolist() if f.filename.startswith(top) and not f.is_dir()]
        if (size := sum(file.file_size for file in files)) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
        for file in progress(files, f"Unpacking {zipped.name}"):
            file.filename = file.filename.removeprefix(top)
            archive.extract(file, folder)


def _check(archive: Archive, zipped: Path, folder: Path) -> None:
    try:
        archive.check(folder)
    except (ValueError, FileNotFoundError) as error:
        # A loader's advice, after the semicolon, is to run this very download.
        fault = str(error).replace(str(folder), archive.file_name).partition("; ")[0]
        raise ValueError(fault) from error
    for inner, checksum in archive.checksums.items():
        algorithm, _, expected = checksum.partition(":")
        with (path := folder / inner if inner else zipped).open("rb") as file:
            if hashlib.file_digest(file, algorithm).hexdigest() != expected:
                warn(
                    f"{path.name} from {archive.url} does not have the checksum of earlier copies "
                    f"({checksum}); it is kept, as the authors may have revised it"
                )
