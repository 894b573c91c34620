"""Save a fitted model as one safetensors file. Loading runs no code that the file names."""

import json
import zlib
from contextlib import suppress
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from zsl.app.confidence.calibration import Calibration
from zsl.app.confidence.familiarity import Familiarity
from zsl.app.confidence.measuring import settle
from zsl.app.migrations import MIGRATIONS, RETIRED
from zsl.app.names.fusion import NameEvidence
from zsl.app.reader import Reader
from zsl.app.tables.schema import Schema
from zsl.core.classes import FittedClasses
from zsl.core.estimator import ZeroShotEstimator
from zsl.core.labelled import LabelledFeatures
from zsl.core.preprocess import FeatureMap, PrototypeMap
from zsl.disk.atomic import atomic
from zsl.methods import METHODS, build, find_method, method_name
from zsl.protocol.evaluation import Evaluation
from zsl.protocol.models import all_settings, configured, fit
from zsl.protocol.space import fixed_settings
from zsl.protocol.tuning import Tuning

FORMAT_VERSION = 3
_READABLE = [str(number) for number in range(1, FORMAT_VERSION + 1)]
_OF_CORE = FeatureMap, FittedClasses, PrototypeMap
_OF_APP = Calibration, Familiarity, NameEvidence, Reader, Schema
_RECORDS = {kind.__name__: kind for kind in (*_OF_CORE, *_OF_APP)}
Arrays = dict[str, np.ndarray]


def save(model: Any, path: str | Path) -> None:
    """Write a fitted model's settings and all it has learnt, as one safetensors file.

    Parameters
    ----------
    model : ZeroShotEstimator, Tuning or Evaluation
        A fitted model, or a result that holds one.
    path : path
        An interrupt or a full disk leaves an earlier file of this name whole.

    Examples
    --------
    >>> import zsl
    >>> model = zsl.make_model("sae").fit([[0, 1], [1, 0]], [0, 1], [[0, 2], [2, 0], [1, 1]])
    >>> zsl.save(model, "model.zsl")
    """
    model = model.model if isinstance(model, Tuning | Evaluation) else model
    if not isinstance(model, ZeroShotEstimator):
        raise ValueError(f"only a zsl.ZeroShotEstimator can be saved; got {type(model).__name__}")
    settle(model)
    learnt = model._learnt()
    if not learnt:
        raise ValueError(f"this {type(model).__name__} is not fitted: call fit before saving")
    arrays: Arrays = {}
    described = json.dumps(
        {
            "method": method_name(model),
            "settings": _pack(all_settings(model), "settings", arrays),
            "tuned": [name for name in model._tuned if name not in fixed_settings(model, ())],
            "given": sorted(model._given),
            "learnt": _pack(learnt, "model", arrays),
        }
    )
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "written_by": f"zsl-book {version('zsl-book')}",
        "zsl_model": described,
        "checksum": _checksum(described, arrays),
    }
    with atomic(path) as draft:
        draft.write_bytes(serialise(arrays, metadata))


def check_storable(model: ZeroShotEstimator, data: LabelledFeatures) -> None:
    """Fit a user's own method on a few rows, to refuse at once what cannot be saved."""
    if method_name(model) not in METHODS:
        trial = configured(model, {})
        with suppress(ValueError, FloatingPointError):  # the real fit reports its own faults
            fit(trial, data.sample(200))
        _pack({"settings": all_settings(trial), **trial._learnt()}, "model", {})


def load(path: str | Path, estimator: type[ZeroShotEstimator] | None = None) -> ZeroShotEstimator:
    """Read a model that `zsl.save` wrote. A file never causes an import, or runs any code.

    Parameters
    ----------
    path : path
        The model file.
    estimator : type, optional
        The model's class, if it is your own and is not yet defined.

    Returns
    -------
    ZeroShotEstimator
        Fitted, with the answers that it gave before.

    Examples
    --------
    >>> import zsl
    >>> model = zsl.make_model("sae").fit([[0, 1], [1, 0]], [0, 1], [[0, 2], [2, 0], [1, 1]])
    >>> zsl.save(model, "model.zsl")
    >>> zsl.load("model.zsl").predict([[0.9, 0]]).tolist()
    [1]
    """
    Path(path).open("rb").close()  # for Python's own error, which names the file
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if "zsl_model" not in metadata:
                raise ValueError(f"{path} is not a model that zsl saved")
            if (found := metadata.get("format_version")) not in _READABLE:
                raise ValueError(
                    f"{path} has format version {found}; this zsl reads up to version "
                    f"{FORMAT_VERSION}: upgrade zsl-book"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is cut short, or is not a saved model ({error})") from error
    if metadata.get("checksum") != _checksum(metadata["zsl_model"], arrays):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    described = json.loads(metadata["zsl_model"])
    kind = _model_class(described["method"], estimator, path)
    try:
        saved = {p: _unpack(described.get(p), arrays) for p in ("settings", "tuned", "learnt")}
    except KeyError as error:  # the checksum covers the tensors' values, but not their names
        raise ValueError(f"{path} is damaged: it lacks {error}") from error
    for migrate in MIGRATIONS[int(metadata["format_version"]) - 1 :]:
        saved = migrate(saved, kind)
    settings, name = saved["settings"], f"{path}: {described['method']}"
    # A researcher's own __init__ need not take the offset.
    unlisted = {"seen_offset"} - signature(kind).parameters.keys()
    model = build(kind, name, {key: settings[key] for key in settings.keys() - unlisted})
    model.__setstate__(vars(model) | {"seen_offset": settings["seen_offset"]} | saved["learnt"])
    model._given = frozenset(described.get("given", []))
    model._tuned = {key: settings[key] for key in saved["tuned"]}
    return model


def _model_class(
    method: str, estimator: type[ZeroShotEstimator] | None, path: str | Path
) -> type[ZeroShotEstimator]:
    if method in METHODS:
        return find_method(method)
    if estimator is not None:
        if estimator.__qualname__ != method.partition(":")[2]:
            raise ValueError(f"{path} holds a {method}, not a {estimator.__qualname__}")
        return estimator
    kinds = [ZeroShotEstimator]
    for kind in kinds:
        kinds += kind.__subclasses__()
    defined = {f"{kind.__module__}:{kind.__qualname__}": kind for kind in kinds}
    if method not in defined:
        raise ValueError(
            f"{path} holds a {method}, which is not part of zsl: if you trust that code, import "
            f"it first, or give the command --method {method}"
        )
    return defined[method]


def _checksum(described: str, arrays: Arrays) -> str:
    total = zlib.crc32(described.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].data, total)
    return f"{total:08x}"


def _pack(value: Any, name: str, arrays: Arrays) -> Any:
    """Return ``value`` as JSON, moving its arrays into ``arrays``. Each object is {kind: body}."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        # Products round differently in the other memory order, so the order is kept.
        by_column = value.flags.f_contiguous and not value.flags.c_contiguous
        arrays[name] = np.asarray(value.T if by_column else value, order="C")
        return {"transposed" if by_column else "array": name}
    if isinstance(value, list | tuple):
        items = [_pack(item, f"{name}[{number}]", arrays) for number, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _pack(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if type(value) in _RECORDS.values():
        return {type(value).__name__: _pack(vars(value), name, arrays)}
    raise ValueError(
        f"cannot save {name}, a {type(value).__name__}: only arrays of numbers, plain values, "
        "and lists, tuples or text-keyed dicts of them can be saved"
    )


def _unpack(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    [(kind, body)] = value.items()
    if kind in ("array", "transposed"):
        return arrays[body] if kind == "array" else arrays[body].T
    if kind == "dict":
        return {key: _unpack(item, arrays) for key, item in body.items()}
    unpacked = _unpack(body, arrays)
    return tuple(unpacked) if kind == "tuple" else (_RECORDS | RETIRED)[kind](**unpacked)
