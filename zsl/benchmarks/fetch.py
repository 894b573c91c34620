"""Download the official files into the places where `load_dataset` looks."""

import hashlib
import lzma
import shutil
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from zsl.benchmarks import data_root, published
from zsl.benchmarks.download import download
from zsl.benchmarks.semantics import pick
from zsl.benchmarks.xlsa17 import OFFICIAL_SETS
from zsl.core.progress import progress
from zsl.disk.atomic import scratch

# Several times the largest archive's contents.
MAX_UNPACKED_BYTES = 20 * 10**9
# What unpacking and checking raise when the bytes are at fault, not the network or the disk.
_UNUSABLE = (
    *(BadZipFile, EOFError, RuntimeError, zlib.error, lzma.LZMAError),
    *(ValueError, FileNotFoundError),
)


@dataclass(frozen=True)
class Archive:
    """A zip file. Whichever of its folders holds ``landmark`` becomes ``root / folder``.

    ``check`` is given a root with that folder alone, and raises unless it is as published.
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
        published.check_xlsa17,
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
        published.check_standard_split,
    ),
    "awa_base": Archive(
        "https://cvml.ista.ac.at/AwA2/AwA2-base.zip",
        "awa_base",
        "predicate-matrix-binary.txt",
        published.check_awa_base,
        {"": "md5:27998437f72823d8ac314257682b57ca"},
    ),
    "googlenet_dem": Archive(
        "https://www.robots.ox.ac.uk/~lz/DEM_cvpr2017/data.zip",
        "googlenet_dem",
        "CUB_data/train_attr.mat",
        partial(published.check_release, "googlenet_dem"),
    ),
    "googlenet_sync": Archive(
        "https://www.dropbox.com/s/7h1dta59ocdptlu/googleNet_features.zip?dl=1",
        "googlenet_sync",
        "CUB_googleNet.mat",
        partial(published.check_release, "googlenet_sync"),
    ),
}
# Google Drive gives large files only to a browser.
BY_HAND = {
    "googlenet_sae": {
        "awa_demo_data.mat": "https://drive.google.com/open?id=0B3-qq6zHiDF3THJqeFhQX0hROVk",
        "cub_demo_data.mat": "https://drive.google.com/open?id=1vPejukWQs7bPNP3lofqzio1PsgXRIHw1",
    },
}
_DEAD_LINK = (
    "awa_demo_data.mat's address is reported dead (https://github.com/Elyorcv/SAE/issues/8); CUB "
    "loads without it, and googlenet_dem and googlenet_sync also have GoogLeNet features of AwA"
)
#: What `fetch` takes, and the archives that each name brings. All five sets share one archive.
NAMES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("xlsa17", "AWA1", "AWA2"), ("xlsa17", "standard_split", "awa_base")),
    **{name: ("xlsa17", "standard_split") for name in OFFICIAL_SETS if "AWA" not in name},
    **{name: (name,) for name in ("awa_base", "googlenet_dem", "googlenet_sync")},
    **dict.fromkeys(BY_HAND, ()),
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
    name, root = pick(name.strip(), {known: known for known in NAMES}, "download"), data_root(root)
    if name in BY_HAND:
        _ask_for_files(name, root / name)
        published.check_release(name, root)
    for key in NAMES[name]:
        _install(ARCHIVES[key], root)
    return root


def _ask_for_files(name: str, folder: Path) -> None:
    missing = {file: url for file, url in BY_HAND[name].items() if not (folder / file).is_file()}
    steps = [f"save {url} as {folder / file}" for file, url in missing.items()]
    if "awa_demo_data.mat" in missing:
        steps.append(_DEAD_LINK)
    if steps:
        raise FileNotFoundError(f"{name} has no direct download; in a browser, {'; '.join(steps)}")


def _install(archive: Archive, root: Path) -> None:
    target, own_copy = root / archive.folder, root / archive.file_name
    if (target / archive.landmark).is_file():
        return
    if target.exists() and any(target.iterdir()):
        raise FileExistsError(f"{target} is in the way, and lacks {archive.landmark}: move it")
    root.mkdir(parents=True, exist_ok=True)
    downloaded = root / f".{archive.file_name}"
    zipped = own_copy if own_copy.is_file() else downloaded
    try:
        if not zipped.is_file():
            download(archive.url, zipped)
        _unpack_and_check(archive, zipped, root)
    except (OSError, *_UNUSABLE) as error:
        if isinstance(error, _UNUSABLE):
            downloaded.unlink(missing_ok=True)
        raise OSError(
            f"could not get {own_copy if zipped == own_copy else archive.url} ({error}); "
            f"fetch again, or first save {archive.url} as {own_copy} with a browser"
        ) from error
    for left in root.glob(f"{downloaded.name}*"):  # with any part that a browser's copy overtook
        left.unlink()


def _unpack_and_check(archive: Archive, zipped: Path, root: Path) -> None:
    with scratch(root) as work:
        draft, target = work / "root" / archive.folder, root / archive.folder
        draft.parent.mkdir(parents=True)
        _unpack(zipped, work / "unpacked", archive.landmark).rename(draft)
        try:
            archive.check(work / "root")
        except (ValueError, FileNotFoundError) as error:
            # A loader's advice, after the semicolon, is to run this very download.
            fault = str(error).replace(str(draft), archive.file_name).partition("; ")[0]
            raise ValueError(fault) from error
        for inner, checksum in archive.checksums.items():
            _compare(draft / inner if inner else zipped, checksum, archive.url)
        if target.exists():
            target.rmdir()
        draft.rename(target)


def _unpack(zipped: Path, folder: Path, landmark: str) -> Path:
    """Unpack, and return the folder that holds ``landmark``.

    `ZipFile` makes no links, keeps every path inside ``folder`` and stops at each stated size.
    """
    with ZipFile(zipped) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        if size > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}")
        if size > (room := shutil.disk_usage(folder.parent).free):
            raise OSError(f"it unpacks to {size:,} bytes, and there is room for {room:,}")
        for member in progress(members, f"Unpacking {zipped.name}"):
            archive.extract(member, folder)
    for found in sorted(folder.rglob(landmark)):
        return found.parents[landmark.count("/")]
    raise FileNotFoundError(f"expected it to hold {landmark}")


def _compare(path: Path, checksum: str, url: str) -> None:
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, algorithm).hexdigest()
    if found != expected:
        warnings.warn(
            f"{path.name} from {url} does not have the checksum of earlier copies ({checksum}); "
            "it is kept, as the authors may have revised it",
            stacklevel=5,
        )
