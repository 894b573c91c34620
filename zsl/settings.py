"""A method's settings: their types, their checks, and who chose their values."""

import typing
from dataclasses import dataclass, fields, is_dataclass
from inspect import get_annotations, signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from sklearn.base import BaseEstimator

Positive = Annotated[float, "a number above 0", lambda value: value > 0]
NonNegative = Annotated[float, "a number, 0 or more", lambda value: value >= 0]
Share = Annotated[float, "a number from 0 to 1", lambda value: 0 <= value <= 1]
Count = Annotated[int, "a whole number, 1 or more", lambda value: value >= 1]
Seed = Annotated[int, "a whole number, 0 or more", lambda value: 0 <= value < 2**63]

# Scores and networks are float32, which holds no larger number.
_LARGEST = 3.4e38
_WORDS = {float: "a number", int: "a whole number", bool: "True or False", str: "text"}


@typing.dataclass_transform(kw_only_default=True, eq_default=False)
class Parameters(BaseEstimator):
    """Give each subclass an ``__init__`` whose keywords are its annotated attributes.

    A subclass may write its own ``__init__`` instead, as in scikit-learn. ``_given`` names the
    settings that the user gave, which a search keeps. ``_tuned`` holds those that a search chose.
    """

    _writes_init: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._writes_init = cls._writes_init or "__init__" in vars(cls)
        # A dataclass ignores a new default that has no annotation, so lend it the parent's.
        own = get_annotations(cls)
        if bare := redefined_settings(cls) - own.keys():
            hints = typing.get_type_hints(cls, include_extras=True)
            cls.__annotations__ = own | {name: hints[name] for name in bare}
        dataclass(cls, kw_only=True, eq=False, repr=False, init=not cls._writes_init)

    def __new__(cls, *values: Any, **settings: Any) -> Self:
        model, by_position = super().__new__(cls), [*signature(cls).parameters] if values else []
        model._given, model._tuned = frozenset([*by_position[: len(values)], *settings]), {}
        return model

    def set_params(self, **settings: Any) -> Self:
        self._given: frozenset[str] = self._given.union(settings)
        return super().set_params(**settings)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._given, twin._tuned = self._given, self._tuned
        return twin


def redefined_settings(kind: type) -> set[str]:
    """Name the inherited settings to which the class ``kind`` itself gives a value."""
    parents = filter(is_dataclass, kind.__bases__)
    return {field.name for parent in parents for field in fields(parent)} & vars(kind).keys()


def check_settings(model: Any, settings: dict[str, Any]) -> None:
    """Raise a ValueError that names the first setting outside its annotated type or range."""
    hints = typing.get_type_hints(type(model), include_extras=True)
    for name, value in settings.items():
        if name in hints and not _allows(hints[name], value):
            raise ValueError(f"{name} must be {_describe(hints[name])}; got {value!r}")


def _allows(hint: Any, value: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _allows(parts[0], value) and all(test(value) for test in parts[2:3])
    if origin is Literal:
        return value in parts
    if origin in (Union, UnionType):
        return any(_allows(part, value) for part in parts)
    if hint in (int, float):
        number = Integral if hint is int else Real
        is_number = isinstance(value, number) and not isinstance(value, bool)
        return is_number and -_LARGEST <= value <= _LARGEST
    if hint is bool:
        return value in (True, False)
    return hint not in (str, NoneType) or isinstance(value, hint)


def _describe(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return str(parts[1])
    if origin is Literal:
        return " or ".join(map(repr, parts))
    return " or ".join(map(_describe, parts)) if parts else _WORDS.get(hint, "None")
