"""Which settings a search tries, and which it leaves as the user gave them."""

from collections.abc import Collection
from inspect import signature
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from zsl.core.estimator import Grid
from zsl.core.fast_paths import hashable
from zsl.core.parameters import all_settings, same, set_tuned, tuned_settings
from zsl.core.spelling import suggest
from zsl.protocol.outcome import Setting
from zsl.protocol.plain import configured
from zsl.settings import check_settings


def seeded(model: Any, seed: int, pinned: Collection[str] = ()) -> Any:
    """Return an unfitted copy whose ``random_state`` is ``seed``, unless the user gave it one."""
    for method in ("fit", "decision_function"):
        if isinstance(model, type) or not hasattr(model, method):
            raise ValueError(
                "expected a model with fit and decision_function, such as "
                f"zsl.make_model('aoac'); got {model!r}"
            )
    model = clone(model, safe=False)
    if "random_state" in all_settings(model).keys() - fixed_settings(model, pinned):
        set_tuned(model, {"random_state": seed})
    return model


def fixed_settings(model: Any, pinned: Collection[str]) -> set[str]:
    """Name the settings that are ``pinned``, or that the user has moved from their defaults."""
    values = all_settings(model)
    if unknown := set(pinned) - values.keys():
        raise ValueError(f"cannot pin {min(unknown)!r}: the model has no such setting")
    defaults = {name: option.default for name, option in signature(type(model)).parameters.items()}
    defaults |= {"preprocess": "auto", "seen_offset": 0.0}
    changed = {name for name, value in values.items() if not same(value, defaults[name])}
    return {*pinned, *(changed - tuned_settings(model).keys())}


def list_settings(model: Any, space: Grid | list[Grid] | None, fixed: set[str]) -> list[Setting]:
    """List the distinct settings to try. An explicit ``space`` overrides what is fixed."""
    chosen = getattr(model, "search_space", {}) if space is None else space
    settings: dict[tuple[Any, ...], Setting] = {}
    for grid in [chosen] if isinstance(chosen, dict) else chosen:
        if space is None:
            grid = {name: values for name, values in grid.items() if name not in fixed}
        if "preprocess" in all_settings(model).keys() - fixed and hasattr(model, "preprocessing"):
            grid = {"preprocess": model.preprocessing.recipes, **grid}
        for name, values in grid.items():
            _check_values(model, name, values)
        for values in product(*grid.values()):
            plain = [v.item() if isinstance(v, np.generic) else v for v in values]
            setting = dict(zip(grid, plain, strict=True))
            settings.setdefault(
                tuple((k, hashable(v)) for k, v in sorted(setting.items())), setting
            )
    return list(settings.values())


def _check_values(model: Any, name: str, values: Any) -> None:
    known = all_settings(model) if hasattr(model, "get_params") else vars(model)
    if name not in known:
        raise ValueError(f"{type(model).__name__} has no setting {name!r}{suggest(name, known)}")
    if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
        raise ValueError(f"space must give {name} a list of values; got {values!r}")
    for value in values:
        check_settings(configured(model, {name: value}))
