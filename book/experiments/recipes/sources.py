"""The public files that the recipes read, each at a fixed commit and with a checksum."""

import sys
import tarfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
import requests

from book.experiments.recipes.github import download
from zsl.core.progress import progress
from zsl.disk.cache import checksum

FILE_HOST, ARCHIVE_HOST = "https://raw.githubusercontent.com", "https://github.com"
#: These come as one archive of their repository, since GitHub limits the rate of requests. The
#: other sources are a few hundred files, in repositories that hold much else.
ARCHIVED = {"cub_photographs", "flo_photographs", "ucm_photographs"}


class Source(NamedTuple):
    """A GitHub repository at one commit."""

    repository: str
    commit: str


SOURCES = {
    "cub_logits": Source(
        "rivercold/Zero-Shot-Learning", "c970b48c61e891d0870f9dd7afb4c704f8372ed1"
    ),
    "cub_photographs": Source("Tejash241/DayInTheLife", "0a650601c74e51de58b683c229e1d225c6ea67a7"),
    "cub_split": Source("bingquanlian/SVA-ZSL", "b02dfcaa7e4a174feba3df8b1839d971f66453c6"),
    "cub_proposed_classes": Source(
        "cetinsamet/attribute-label-embedding", "a45093b1ee654084804da0f106d3378624775af0"
    ),
    "cub_standard_classes": Source(
        "ZJULearning/AttentionZSL", "2d5c41d33facf37784a413c481ceeb8e288ed522"
    ),
    "cub_attribute_names": Source("YuHsuanLi/ZSLA", "df73cef75a10d79a906ccd632480b7d4e025c279"),
    "cub_sentences": Source("Hanzy1996/CE-GZSL", "7bf5358ac4727ea1dc2dc9dec2f453b014500bd8"),
    "awa1_split": Source("Hanzy1996/CE-GZSL", "7bf5358ac4727ea1dc2dc9dec2f453b014500bd8"),
    "awa_base": Source(
        "samorr/Animals-with-Attributes", "479279506002166297babca945cc90de4f2a4360"
    ),
    "awa_histograms": Source(
        "samorr/Animals-with-Attributes", "479279506002166297babca945cc90de4f2a4360"
    ),
    "flo_photographs": Source("zhecho/aipnd-project", "95fcc7f8ee6334d06a519874bc028a59b280accd"),
    "flo_names": Source("zhecho/aipnd-project", "95fcc7f8ee6334d06a519874bc028a59b280accd"),
    "flo_sentences": Source("Hanzy1996/CE-GZSL", "7bf5358ac4727ea1dc2dc9dec2f453b014500bd8"),
    "ucm_photographs": Source(
        "siddhant3c/GNR638_Assignment1", "e6ad4f752b24ba5051c4c3d9924dfc55478eef5a"
    ),
    "ucm_attributes": Source("ZSRSSC/ZS-VIDAT", "6cbd2cad75a09aa0ff44f46989c3a58e473ddbea"),
    "other_splits": Source(
        "PerceptionLab-DurhamUniversity/Zero-shot-Learning",
        "051ae02bd07fe4e8a875551e3590d58a8c61a010",
    ),
    "word_vectors": Source(
        "ExplainableML/ImageFreeZSL", "f009293a2886e0123ac938b6b0df8c16d8c2328d"
    ),
}


@cache
def manifest() -> pd.DataFrame:
    """List every file that may be downloaded: its source, path, bytes and sha256."""
    lists = "files.csv", "photographs.csv.gz"
    return pd.concat([pd.read_csv(Path(__file__).with_name(name)) for name in lists])


def _entries(source: str) -> pd.DataFrame:
    files = manifest()
    return files[files["source"] == source].sort_values("path")


def listed(source: str) -> list[str]:
    """List a source's files by their paths in its repository, without downloading them."""
    return list(_entries(source)["path"])


class Downloads:
    """A folder of the files in `manifest`, as ``OWNER/REPOSITORY/COMMIT/PATH``.

    They come from GitHub, or from a ``mirror`` that serves the same paths.
    """

    def __init__(self, folder: Path, mirror: str | None = None) -> None:
        self.folder = folder
        self._file_host = (mirror or FILE_HOST).rstrip("/")
        self._archive_host = (mirror or ARCHIVE_HOST).rstrip("/")
        self._checked: dict[str, dict[str, Path]] = {}

    def get(self, source: str) -> dict[str, Path]:
        """Return a source's files by path, once every one of them has matched its checksum."""
        if source not in self._checked:
            files = _entries(source)
            size = f"{len(files):,} files, {files['bytes'].sum() / 1e6:,.1f} MB"
            print(f"  from {SOURCES[source].repository}: {size}", file=sys.stderr)
            if source in ARCHIVED:
                self._unpack(source)
            entries = progress(files.itertuples(), source, len(files))
            self._checked[source] = {entry.path: self._file(entry) for entry in entries}
        return self._checked[source]

    def file(self, source: str, ending: str) -> Path:
        """Return the one file of a source whose path ends with the folders and name ``ending``."""
        (path,) = (v for k, v in self.get(source).items() if f"/{k}".endswith(f"/{ending}"))
        return path

    def _unpack(self, source: str) -> None:
        """Take the listed files that are not here yet from the archive of a source's repository."""
        repository, commit = SOURCES[source]
        home = self.folder / repository / commit
        missing = {name for name in listed(source) if not (home / name).is_file()}
        if not missing:
            return
        path = home.with_suffix(".tar.gz")
        url = f"{self._archive_host}/{repository}/archive/{commit}.tar.gz"
        try:
            download(url, path)
        except requests.RequestException as error:
            if error.response is not None and error.response.status_code == 404:
                return  # a mirror may hold single files only
            raise OSError(f"could not get {url} ({error})") from error
        # GitHub does not promise the same bytes each time, so only the files have checksums.
        try:
            with tarfile.open(path, "r:gz") as archive:
                for member in archive:
                    name = member.name.partition("/")[2]
                    if (
                        name in missing
                        and member.isfile()
                        and (file := archive.extractfile(member))
                    ):
                        (home / name).parent.mkdir(parents=True, exist_ok=True)
                        (home / name).write_bytes(file.read())
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise ValueError(f"{url} arrived damaged ({error}), and was not kept") from error
        finally:
            path.unlink()

    def _file(self, entry: Any) -> Path:
        place = "/".join([*SOURCES[entry.source], entry.path])
        path, url = self.folder / place, f"{self._file_host}/{quote(place)}"
        # A second try starts from nothing, in case what an earlier run left was damaged.
        for _ in range(2):
            if not path.is_file():
                try:
                    download(url, path)
                except requests.RequestException as error:
                    raise OSError(f"could not get {url} ({error})") from error
            if checksum(path) == entry.sha256:
                return path
            path.unlink()
        raise ValueError(f"{url} does not have the checksum {entry.sha256}, and was not kept")
