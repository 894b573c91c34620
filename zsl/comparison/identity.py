"""A digest of everything in memory that a model's results can depend on.

It covers the model's attributes and, for code that is not an installed library's, the bytecode with
every global, default and import that it names. So a class edited in a notebook gets a new digest.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from zsl.core.arrays import as_array

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "torch")
# Read on import, so that it describes the code that is running and not a later edit.
_ZSL_SOURCE = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).hexdigest()


def model_digest(model: Any) -> str | None:
    """Return the digest, or None if the model uses something opaque, such as an open file."""
    digest = _Digest(type(model).__module__.partition(".")[0])
    environment = [_ZSL_SOURCE, sys.version_info[:2], *map(version, _LIBRARIES)]
    try:
        digest.add([environment, model, getattr(model, "search_space", None)])
    except Exception:  # any object's own __reduce__ may raise anything
        return None
    return digest.hash.hexdigest()


class _Digest:
    def __init__(self, own_package: str) -> None:
        self.hash, self.own_package = hashlib.sha256(), own_package
        self.visited: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self.hash.update(repr(value).encode() + b",")
        elif type(value) in (tuple, set, frozenset):
            self.hash.update(f"{type(value).__name__} of {len(value)}:".encode())
            for item in value if type(value) is tuple else sorted(value, key=repr):
                self.add(item)
        elif id(value) in self.visited:
            self.add(("again", self.visited[id(value)][0]))
        else:
            # Holding the value keeps its id from being reused.
            self.visited[id(value)] = len(self.visited), value
            self.add(self._contents(value))

    def _contents(self, value: Any) -> tuple:
        if type(value) is list:
            return "list", *value
        if type(value) in (dict, MappingProxyType):
            return "dict", *value.items()
        if isinstance(value, type | FunctionType | ModuleType):
            return self._definition(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property | cached_property):
            return (value.fget, value.fset) if isinstance(value, property) else (value.func,)
        if isinstance(value, staticmethod | classmethod):
            return type(value), value.__func__
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return str(value.dtype), value.requires_grad, as_array(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        # What pickle would store. Nothing is pickled or unpickled.
        parts = value.__reduce_ex__(4)
        if isinstance(parts, str):
            return parts, getattr(value, "__wrapped__", None)
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in parts)

    def _definition(self, value: type | FunctionType | ModuleType) -> tuple:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        name = getattr(value, "__qualname__", "")
        if self._is_library(module) and "<locals>" not in name:
            package = sys.modules[module.partition(".")[0]]
            return module, name, str(getattr(package, "__version__", ""))
        if isinstance(value, FunctionType):
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            is_wrapper = self._is_library(value.__globals__.get("__name__", ""))
            code = () if is_wrapper else tuple(_code(value.__code__, value.__globals__))
            return name, value.__defaults__, value.__kwdefaults__, cells, code
        members = [
            (key, member)
            for key, member in sorted(vars(value).items())
            # Python's own bookkeeping changes as a class is used.
            if isinstance(member, FunctionType) or not key.startswith(("__", "_abc_"))
        ]
        return name, getattr(value, "__bases__", ()), *members

    def _is_library(self, module: str) -> bool:
        package = module.partition(".")[0]
        loaded = sys.modules.get(package)
        folders = Path(getattr(loaded, "__file__", None) or "").parts
        installed = not {"site-packages", "dist-packages"}.isdisjoint(folders)
        standard = package in sys.stdlib_module_names
        return bool(loaded) and (
            package == "zsl" or standard or (installed and package != self.own_package)
        )


def _code(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """Yield a function's instructions, and the globals and modules that they name."""
    yield code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable
    for constant in code.co_consts:
        yield tuple(_code(constant, scope)) if isinstance(constant, CodeType) else constant
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for number, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield scope.get(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, names = (earlier.argval for earlier in steps[number - 2 : number])
            with suppress(ImportError):
                yield __import__(step.argval, scope, None, names, level)
