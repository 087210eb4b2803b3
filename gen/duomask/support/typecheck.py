"""Holds the arguments of the Python interface to their annotations, so that a slip is an error of ours."""

import functools
import inspect
import numbers
import os
import reprlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from types import UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from duomask.errors import DuomaskError

P = ParamSpec("P")
R = TypeVar("R")

_STAND_INS: dict[type, type] = {bool: numbers.Integral, int: numbers.Integral, float: numbers.Real, Path: os.PathLike}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise DuomaskError(f"{function.__name__}(): {error}") from None
        for name, kind in get_type_hints(function).items():
            if name in given:
                require(name, given[name], kind)
        return function(*args, **kwargs)

    return call


def require(name: str, value: object, kind: Any) -> None:
    if not _fits(value, kind):
        raise DuomaskError(f"'{name}' must be {_spelled(kind)}, not {reprlib.repr(value)}")
    if isinstance(value, str | os.PathLike) and not _is_text(os.fspath(value)):
        raise DuomaskError(f"'{name}' cannot be {value!r}, which is neither a name nor a path")


def _fits(value: object, kind: Any) -> bool:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(_fits(k, parts[0]) and _fits(v, parts[1]) for k, v in value.items())
    if parts and issubclass(origin, Collection):
        return isinstance(value, Collection) and not isinstance(value, str) and all(_fits(x, parts[0]) for x in value)
    return kind is Any or isinstance(value, _STAND_INS.get(origin, origin))


def _spelled(kind: Any) -> str:
    origin, parts = get_origin(kind) or kind, [part for part in get_args(kind) if part is not ...]
    if origin in (Union, UnionType):
        return " or ".join(map(_spelled, parts))
    if parts and issubclass(origin, Collection):
        return f"a {origin.__name__.lower()} of {' to '.join(map(_spelled, parts))}"
    return "None" if origin is type(None) else str(origin.__name__)


def _is_text(text: object) -> bool:
    try:
        return isinstance(text, str) and b"\0" not in os.fsencode(text)
    except UnicodeError:
        return False
