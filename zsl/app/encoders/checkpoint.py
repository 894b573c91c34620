"""Find a pretrained model's files, and digest them."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from zsl.disk.cache import checksum

_WEIGHTS = "model*.safetensors"
# All that an encoder needs. None of these is code or a pickle.
_FILES = (
    _WEIGHTS, "model.safetensors.index.json", "config.json", "*processor_config.json",
    "tokenizer*.json", "*tokens*.json", "vocab.*", "merges.txt", "*.model",
    "modules.json", "*sentence*.json", "[0-9]_*/*.json", "[0-9]_*/model.safetensors",
)  # fmt: skip
# Saving a model again rewrites these, and changes no vector.
_BOOKKEEPING = ("transformers_version", "_name_or_path", "__version__")
# Models whose own functions put pictures and text into one space.
_DUAL = ("clip", "siglip", "metaclip_2", "chinese_clip", "altclip")
# The makers of E5 ask for a prefix on their model cards, but not in their files.
_E5 = re.compile(r"\be5-(small|base|large)(-v2|-unsupervised)?(@|$)")
# The hub's own messages for both of these open with "401 Client Error".
_REFUSALS = {
    "GatedRepoError": "it is gated; accept its terms on its page there, then run `hf auth login`",
    "RepositoryNotFoundError": "no public model has that name; check the spelling, or run "
    "`hf auth login` for a private one",
}


@dataclass(frozen=True)
class Checkpoint:
    """A model's files. ``name`` finds them again: a full path, or a hub name with its revision."""

    name: str
    folder: Path

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """Take a folder, or download ``name`` or ``name@revision`` from Hugging Face."""
        if Path(name).is_dir():
            folder = Path(name).resolve()
            name = str(folder)
        elif Path(name).is_absolute():
            raise FileNotFoundError(
                f"the encoder {name} is not a folder; if it has moved, say where with --encoder"
            )
        else:
            repository, _, revision = name.partition("@")
            folder = _download(repository, revision or None)
            if not (revision or any(folder.glob(_WEIGHTS))):
                folder = _download(repository, _converted_revision(repository))
            name = f"{repository}@{folder.name}"
        if not any(folder.glob(_WEIGHTS)):
            raise ValueError(f"the encoder {name} has no model.safetensors; pickles are never read")
        return cls(name, folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        with self.loading("an"):
            return json.loads((self.folder / "config.json").read_bytes())

    @property
    def is_dual(self) -> bool:
        return self.config.get("model_type") in _DUAL

    @property
    def has_tokeniser(self) -> bool:
        return any(any(self.folder.glob(files)) for files in ("tokenizer*", "vocab.*", "*.model"))

    @property
    def prefix(self) -> str | None:
        """What must come before each text, where the model's files do not say."""
        return "query: " if _E5.search(self.name) else None

    def digest(self) -> str:
        """Digest all that decides the vectors, but not the layout of a JSON file."""
        contents: dict[str, Any] = {"prefix": self.prefix}
        with self.loading("an"):
            for path in {path for files in _FILES for path in self.folder.glob(files)}:
                contents[path.relative_to(self.folder).as_posix()] = _file_digest(path, True)
        return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()[:16]

    def released_digest(self) -> str:
        """Digest the weights and the preprocessor's file as version 0.1 did."""
        paths = sorted(self.folder.glob(_WEIGHTS))
        paths += self.folder.glob("preprocessor_config.json")
        return hashlib.sha256(bytes.fromhex("".join(map(_file_digest, paths)))).hexdigest()[:12]

    @contextmanager
    def loading(self, kind: str) -> Iterator[None]:
        """Turn whatever a library raises into one line that names the encoder."""
        try:
            yield
        except ModuleNotFoundError as error:
            raise OSError(
                f"encoders need {error.name}: install the extra, pip install '.[extract]'"
            ) from error
        except Exception as error:
            raise ValueError(f"cannot use {self.name} as {kind} encoder: {why(error)}") from error


def is_siglip_2(name: str) -> bool:
    """Tell it with no download: by its name or, in a folder, by its tokeniser, which is Gemma's."""
    settings = Path(name, "tokenizer_config.json")
    return "siglip2" in name.lower() or (settings.is_file() and b"Gemma" in settings.read_bytes())


def why(error: Exception) -> str:
    """Put a library's message on one line. A long one is cut after a sentence."""
    text = " ".join(str(error).split()) or type(error).__name__
    sentences = re.match(r".{0,500}($|[.!?](?= ))", text)
    return sentences[0] if sentences else f"{text[:500]}..."


def _file_digest(path: Path, parse_json: bool = False) -> str:
    status = path.stat()
    return _digest_once(path, parse_json, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@cache
def _digest_once(path: Path, parse_json: bool, _state: tuple[int, ...]) -> str:
    if not (parse_json and path.suffix == ".json"):
        return checksum(path)
    content = json.loads(path.read_bytes(), object_hook=_without_bookkeeping)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _without_bookkeeping(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key not in _BOOKKEEPING}


@cache
def _download(repository: str, revision: str | None) -> Path:
    """Return the folder of a hub model. Offline, the copy on disk serves."""
    try:
        from huggingface_hub import snapshot_download

        return Path(snapshot_download(repository, revision=revision, allow_patterns=list(_FILES)))
    except ModuleNotFoundError as error:
        raise OSError("encoders need transformers: pip install '.[extract]'") from error
    except Exception as error:  # the hub's client raises its HTTP library's exceptions too
        raise OSError(
            f"the encoder {repository!r} is not a folder, and Hugging Face did not give it: "
            + _REFUSALS.get(type(error).__name__, why(error))
        ) from error


def _converted_revision(repository: str) -> str | None:
    """Find the pull request in which the hub's own bot turned a model's pickle into safetensors."""
    from huggingface_hub import get_repo_discussions

    with suppress(Exception):  # offline, or a mirror that has no pull requests
        requests = get_repo_discussions(repository, author="SFconvertbot", discussion_status="open")
        return next(request.git_reference for request in requests if request.is_pull_request)
    return None
