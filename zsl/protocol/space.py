"""Which settings a search tries, and which it leaves as the user gave them."""

from collections.abc import Collection
from inspect import signature
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from zsl.core.estimator import Grid
from zsl.core.fast_paths import hashable
from zsl.core.spelling import suggest
from zsl.protocol.models import all_settings, declared, set_tuned
from zsl.protocol.scikit import Piped
from zsl.settings import check_settings

Setting = dict[str, Any]


def seeded(model: Any, seed: int, pinned: Collection[str] = ()) -> Any:
    """Return an unfitted copy whose ``random_state`` is ``seed``, unless the user gave it one."""
    if isinstance(model, type) or not {"fit", "decision_function"} <= {*dir(model)}:
        raise ValueError(
            "expected a model with fit and decision_function, such as "
            f"zsl.make_model('aoac'); got {model!r}"
        )
    model = clone(Piped(model) if isinstance(model, Pipeline) else model, safe=False)
    if "random_state" in all_settings(model).keys() - fixed_settings(model, pinned):
        set_tuned(model, {"random_state": seed})
    return model


def unwrapped(model: Any) -> Any:
    """Return a model from `seeded` as the kind of object that the user gave."""
    return model.pipeline if isinstance(model, Piped) else model


def fixed_settings(model: Any, pinned: Collection[str]) -> set[str]:
    """Name the settings that are ``pinned``, that the user gave, or that have been moved since."""
    values = all_settings(model)
    if unknown := set(pinned) - values.keys():
        raise ValueError(f"cannot pin {min(unknown)!r}: the model has no such setting")
    kind = type(model.pipeline[-1] if isinstance(model, Piped) else model)
    left = {name: option.default for name, option in signature(kind).parameters.items()}
    left |= {"preprocess": "auto", "seen_offset": 0.0} | declared(model, "_tuned")
    moved = {name for name, value in values.items() if not np.array_equal(value, left[name])}
    is_open = {"preprocess"} if values.get("preprocess") == "auto" else set()
    return {*pinned, *(moved | declared(model, "_given")) - is_open}


def list_settings(model: Any, space: Grid | list[Grid] | None, fixed: set[str]) -> list[Setting]:
    """List the distinct settings to try. An explicit ``space`` overrides what is fixed."""
    chosen = declared(model, "search_space") if space is None else space
    settings: dict[tuple[Any, ...], Setting] = {}
    for grid in [chosen] if isinstance(chosen, dict) else chosen:
        if space is None:
            grid = {name: values for name, values in grid.items() if name not in fixed}
        if "preprocess" in all_settings(model).keys() - fixed and declared(model, "preprocessing"):
            grid = {"preprocess": model.preprocessing.recipes, **grid}
        for name, values in grid.items():
            _check_values(model, name, values)
        for values in product(*grid.values()):
            plain = [v.item() if isinstance(v, np.generic) else v for v in values]
            setting = dict(zip(grid, plain, strict=True))
            key = tuple((name, hashable(value)) for name, value in sorted(setting.items()))
            settings.setdefault(key, setting)
    return list(settings.values())


def _check_values(model: Any, name: str, values: Any) -> None:
    known = vars(model) | all_settings(model)
    if name not in known:
        raise ValueError(f"{type(model).__name__} has no setting {name!r}{suggest(name, known)}")
    if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
        raise ValueError(f"space must give {name} a list of values; got {values!r}")
    for value in values:
        check_settings(model, {name: value})
