"""The methods by name. A method's module is imported only when it is asked for.

Start with ``aoac.py`` and ``sadle.py``. The other methods are in the `FOLDERS`, but no import need
say which: ``zsl.methods.sae`` is ``zsl.methods.comparators.sae``.
"""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from inspect import signature
from pkgutil import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zsl.core.estimator import ZeroShotEstimator

FOLDERS = ("default", "comparators", "networks", "transductive")
DEFAULT_METHOD = "kernelmeans"
# Each name can also be imported as a module of this package, which holds the class.
METHODS = {
    "kernelmeans": "KernelMeans",
    "aoac": "AOAC",
    "sadle": "SADLE",
    "sae": "SAE",
    "eszsl": "ESZSL",
    "rkt": "RKT",
    "dem": "DEM",
    "sync": "SynC",
    "sple": "SPLE",
    "ale": "ALE",
    "sje": "SJE",
    "devise": "DeViSE",
    "conse": "ConSE",
    "classnorm": "ClassNorm",
    "dap": "DAP",
    "sse": "SSE",
    "amp": "AMP",
    "lad": "LAD",
    "psr": "PSR",
    "cadavae": "CADAVAE",
    "sms": "SMS",
    "dsr": "DSR",
}
# These are in the module of a close relative.
_HOSTS = {"rkt": "eszsl", "amp": "conse", "psr": "dem", "semantic": "network"}
_HOSTS |= dict.fromkeys(["ale", "sje", "devise"], "ranking")


class _ShortNames(Loader):
    """Import ``zsl.methods.NAME`` from whichever of the `FOLDERS` has it."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, module = name.rpartition(".")
        module = _HOSTS.get(module, module)
        places = (f"{package}.{folder}.{module}" for folder in FOLDERS if package == __name__)
        found = next(filter(find_spec, places), None)
        return ModuleSpec(name, self, loader_state=found) if found else None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


sys.meta_path.append(_ShortNames())


def make_model(name: str = DEFAULT_METHOD, /, **settings: Any) -> "ZeroShotEstimator":
    """Build a method by its name.

    Parameters
    ----------
    name : str
        One of the methods, such as ``"aoac"``, or your own estimator as ``"module:Class"``.
    **settings
        The method's own settings.

    Returns
    -------
    ZeroShotEstimator
        Not yet fitted.

    Examples
    --------
    >>> import zsl
    >>> zsl.make_model("aoac", lambda1=10)
    AOAC(lambda1=10)
    """
    return build(find_method(name), name, settings)


def find_method(name: str) -> type["ZeroShotEstimator"]:
    """Do `find_class`, for a use that needs the base class, such as saving."""
    from zsl.core.estimator import ZeroShotEstimator

    if not issubclass(kind := find_class(name), ZeroShotEstimator):
        raise ValueError(f"{name} is not a subclass of zsl.ZeroShotEstimator")
    return kind


def find_class(name: str) -> type:
    """Import the class that a method's name, or ``"module:Class"``, stands for."""
    from zsl.core.spelling import suggest

    if (key := name.strip().lower()) in METHODS:
        return getattr(import_module(f"{__name__}.{key}"), METHODS[key])
    if ":" not in name:
        raise ValueError(
            f"unknown method {name!r}{suggest(name, METHODS)}; choose from {', '.join(METHODS)}"
        )
    try:
        kind = resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import the method {name!r}: {error}") from error
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "decision_function")):
        raise ValueError(f"{name} is not a class with fit and decision_function")
    return kind


def build(
    kind: type["ZeroShotEstimator"], name: str, settings: dict[str, Any]
) -> "ZeroShotEstimator":
    """Call ``kind``, or say which setting is unknown or missing."""
    from zsl.core.spelling import suggest

    known = signature(kind).parameters
    for setting in settings:
        if setting not in known:
            raise ValueError(
                f"{name} has no setting {setting!r}{suggest(setting, known)}; "
                f"it has {', '.join(sorted(known))}"
            )
    try:
        signature(kind).bind(**settings)
    except TypeError as error:
        raise ValueError(f"{name} is {error}") from error
    return kind(**settings)


def method_name(model: Any) -> str:
    """Return the name that `make_model` takes for this model's class."""
    kind = type(model)
    if kind.__module__.startswith(f"{__name__}.") and kind.__name__ in METHODS.values():
        return next(name for name, title in METHODS.items() if title == kind.__name__)
    return f"{kind.__module__}:{kind.__qualname__}"
