"""Which settings a class or function takes, read from its signature."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, get_args

from lp_bench.checks import unknown
from lp_bench.errors import LPBenchError, require

_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number"}


def setting_parameters(target: Callable[..., Any]) -> dict[str, Parameter]:
    """The named parameters of a function or constructor.

    A constructor with `**settings` hands those to its base class, so that one's count as well.
    """
    functions = [target]
    if isinstance(target, type):
        functions = [vars(cls)["__init__"] for cls in target.__mro__ if "__init__" in vars(cls)]
    found: dict[str, Parameter] = {}
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        for parameter in parameters:
            if parameter.kind in _NAMED and parameter.name != "self":
                found.setdefault(parameter.name, parameter)
        if not any(parameter.kind == Parameter.VAR_KEYWORD for parameter in parameters):
            break
    return found


def takes_any_setting(target: Callable[..., Any]) -> bool:
    """Whether the target is a function with `**settings`, whose names no signature tells."""
    if isinstance(target, type):
        return False
    parameters = inspect.signature(target).parameters.values()
    return any(parameter.kind == Parameter.VAR_KEYWORD for parameter in parameters)


def check_name(group: str, name: str, known: list[str]) -> None:
    """Refuse the setting `group.name` unless it is known, and suggest the nearest that is."""
    if name not in known:
        options = [f"{group}.{option}" for option in known]
        raise LPBenchError(unknown("setting", f"{group}.{name}", options))


def check_type(setting: str, value: Any, annotation: Any) -> None:
    """Refuse a value that is not the number or truth value that the annotation asks for."""
    allowed = set(get_args(annotation)) if isinstance(annotation, UnionType) else {annotation}
    wanted = [kind for kind in _TYPE_NAMES if kind in allowed]
    if not wanted or allowed - {*wanted, NoneType}:
        return
    if float in allowed:
        allowed.add(int)
    advice = " or ".join(_TYPE_NAMES[kind] for kind in wanted)
    require(type(value) in allowed, f"{setting}={value} is not possible: use {advice}.")
