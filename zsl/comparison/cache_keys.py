"""A hash of a model's settings, and of the source of the modules behind it."""

import ast
import inspect
import marshal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from joblib import hashing

from zsl.core.arrays import as_array
from zsl.protocol.models import declared


def model_digest(model: Any) -> str | None:
    """Return None if the model uses code that is in no file, or an object such as an open file."""
    versions = [sys.version, *map(version, ("numpy", "scipy", "scikit-learn", "pandas", "torch"))]
    with suppress(Exception):  # any object's own __reduce__ may raise anything
        return _Hasher().hash([_ZSL_SOURCE, versions, model, declared(model, "search_space")])
    return None


@cache
def _library_hash(file: Path) -> str:
    files = sorted(file.parent.rglob("*.py")) if file.name == "__init__.py" else [file]
    return hashing.hash([path.read_bytes() for path in files])


# Read on import, so that it describes the code that is running and not a later edit.
_ZSL_SOURCE = _library_hash(Path(__file__).parents[1] / "__init__.py")
_WRAPPERS = property, cached_property, staticmethod, classmethod, type(_library_hash)


class _Hasher(hashing.NumpyHasher):
    """Hash what pickle would write, and the source of each module, class and function in it."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _WRAPPERS):
            return list, (inspect.getmembers(value, inspect.isfunction),)
        if isinstance(value, frozenset):
            return list, ({*value},)  # joblib sorts a set, whose order differs between processes
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return list, ([value.requires_grad, as_array(value)],)  # its pickle holds an address
        if isinstance(value, ModuleType | type | FunctionType) and value is not list:
            return list, (), None, _definition(value)
        return NotImplemented


def _definition(value: ModuleType | type | FunctionType) -> Iterator[Any]:
    module = value if isinstance(value, ModuleType) else sys.modules[value.__module__]
    yield module.__name__, value.__name__
    if isinstance(value, FunctionType):
        yield marshal.dumps(value.__code__, 2), value.__defaults__, value.__kwdefaults__
        yield [cell.cell_contents for cell in value.__closure__ or ()]
    if (package := module.__name__.partition(".")[0]) in {"zsl", *sys.stdlib_module_names}:
        return
    if {"site-packages", "dist-packages"} & {*Path(inspect.getfile(module)).parts}:
        yield _library_hash(Path(inspect.getfile(sys.modules[package])))
        return
    # Since its import, a user's module may have been changed or its file edited: values count too.
    yield module
    for name, member in list(vars(value).items()):
        if inspect.isfunction(member) or not name.startswith(("__", "_abc_")):
            yield name, member
    if value is module:
        yield (source := Path(inspect.getfile(module)).read_bytes())
        yield from _imports(source, module)


def _imports(source: bytes, module: ModuleType) -> Iterator[ModuleType]:
    """Yield every module that ``source`` imports, within functions too."""
    for node in ast.walk(ast.parse(source)):
        with suppress(ImportError):
            if isinstance(node, ast.Import):
                yield from (import_module(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = [alias.name for alias in node.names]
                yield __import__(node.module or "", vars(module), None, names, node.level)
