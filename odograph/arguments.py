"""Check what users pass to the library against its annotations, so that a mistake says its name."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

import numpy as np

from odograph.errors import InputError, suggestion

Target = TypeVar("Target", bound=Callable[..., Any])

# What each plain annotation takes, and how a message puts it.
_PLAIN: dict[Any, tuple[Any, str]] = {
    float: (Real, "a number"),
    int: (Integral, "a whole number"),
    bool: ((Integral, np.bool_), "True or False"),
    str: (str, "text"),
    Iterable: (Iterable, "a list"),
    Mapping: (Mapping, "a dict"),
    NoneType: (NoneType, "None"),
}
_MADE_BY = {
    "Trajectories": "read_trajectories",
    "Roads": "read_roads",
    "Matched": "match",
    "Slices": "slices",
}


def strict(target: Target) -> Target:
    """Make a function, or a class's constructor and own public methods, raise `InputError`.

    They do so for a keyword that they lack, a negative `seed`, and an argument that is not of its
    annotated class, union or `Literal`. Arrays and the items of containers are left to them.
    """
    if not isinstance(target, type):
        return cast(Target, _checking(target, target.__name__))
    for name, member in list(vars(target).items()):
        function = getattr(member, "__func__", member)
        if inspect.isfunction(function) and (name == "__init__" or not name.startswith("_")):
            checking = _checking(function, f"{target.__name__}.{name}".removesuffix(".__init__"))
            setattr(target, name, checking if member is function else type(member)(checking))
    return cast(Target, target)


def _checking(function: Callable[..., Any], title: str) -> Callable[..., Any]:
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    kinds = {parameter.name: _alternatives(parameter.annotation) for parameter in named}
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)

    @wraps(function)
    def checking(*arguments: Any, **keywords: Any) -> Any:
        for name, value in (*zip(kinds, arguments, strict=False), *keywords.items()):
            if name not in kinds and not takes_any:
                advice = suggestion(name, kinds.keys() - {"self", "cls"})
                raise InputError("bad_parameter", f"{title} has no parameter {name}. {advice}")
            if kinds.get(name) and not any(_fits(value, kind) for kind in kinds[name]):
                raise _wrong(title, name, value, kinds[name])
            if name == "seed" and isinstance(value, Integral) and int(value) < 0:
                raise InputError("bad_parameter", f"{title}: seed must not be negative.")
        return function(*arguments, **keywords)

    return checking


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    """The classes and literal words that it allows. Empty if it is not only such."""
    origin = get_origin(annotation)
    if origin is Literal:
        return get_args(annotation)
    if origin in (Union, UnionType):
        parts = [_alternatives(part) for part in get_args(annotation)]
        return sum(parts, ()) if all(parts) else ()
    if origin in (Iterable, Sequence, list, tuple, Mapping):
        return (Mapping if origin is Mapping else Iterable,)
    plain = isinstance(annotation, type) and annotation not in (Any, inspect.Parameter.empty)
    return (annotation,) if plain else ()


def _fits(value: object, kind: Any) -> bool:
    if not isinstance(kind, type):
        return isinstance(value, type(kind)) and value == kind
    if isinstance(value, _PLAIN[kind][0] if kind in _PLAIN else kind):
        return True
    # A subclass of parameters that only changes their defaults asks for no more than its parent.
    inherits = is_dataclass(value) and is_dataclass(kind) and issubclass(kind, type(value))
    return inherits and len(fields(kind)) == len(fields(cast(Any, value)))


def _wrong(title: str, name: str, value: object, kinds: tuple[Any, ...]) -> InputError:
    words = [_PLAIN[k][1] if k in _PLAIN else getattr(k, "__name__", repr(k)) for k in kinds]
    given = repr(value)[:80] if isinstance(value, str | Real | None) else type(value).__name__
    detail = f"{title}: {name} must be {' or '.join(words)}, not {given}."
    if makers := [f"odograph.{_MADE_BY[word]}" for word in words if word in _MADE_BY]:
        return InputError("wrong_type", f"{detail} Use {' or '.join(makers)} first.")
    return InputError("bad_parameter", detail)
