"""The views that can be named in a model's settings."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from torch import Tensor

from lp_bench.checks import unknown
from lp_bench.errors import LPBenchError, require
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.signatures import check_type

#: The [P] values of each column of a view, by the column's name.
Columns = dict[str, Tensor]
Settings = dict[str, Any]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class View:
    """A registered view. `view` describes the fields."""

    function: Callable[..., Tensor | Columns]
    group: str
    needs_features: bool
    adapt: Callable[[Graph, Settings], Settings | None] | None
    approximation: Callable[[Graph, Settings], str | None] | None

    def check_type(self, name: str, key: str, value: Any) -> None:
        """Refuse a value for the setting `key` that its annotation rules out."""
        annotation = inspect.signature(self.function).parameters[key].annotation
        check_type(f"the view {name}'s {key}", value, annotation)

    @property
    def defaults(self) -> Settings:
        """The function's keyword-only parameters, which are the view's settings."""
        parameters = inspect.signature(self.function).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


_VIEWS: dict[str, View] = {}


def view(
    group: str,
    *,
    needs_features: bool = False,
    adapt: Callable[[Graph, Settings], Settings | None] | None = None,
    approximation: Callable[[Graph, Settings], str | None] | None = None,
) -> Callable[[Function], Function]:
    """Register `function(context, pairs, *, setting=default, ...)` as a view under its own name.

    The function gets a `ViewContext` and P `Pairs`, and returns [P] values, or a dict of several
    named columns of them. A pair's values must not depend on the other pairs.

    Args:
        group: The name under which `explain` reports the view and `model.without` drops it.
        needs_features: Leave the view out on a graph without node features.
        adapt: Given the training graph and the settings, returns the settings to train with and
            to save, or None to leave the view out.
        approximation: Given a graph and the settings, says how the values are not exact.
    """

    def register(function: Function) -> Function:
        name = function.__name__
        if name in _VIEWS:  # Running the same module or notebook cell again is no clash.
            owner = _VIEWS[name].function.__module__
            require(
                owner == function.__module__,
                f"{owner} already has a view named {name}: give your function another name.",
            )
        _VIEWS[name] = View(function, group, needs_features, adapt, approximation)
        return function

    return register


def node_view(group: str, *, needs_features: bool = False) -> Callable[[Function], Function]:
    """Register `function(context, *, setting=default, ...)`, which gives a value for each node.

    The [N] values are computed once for a graph. They become two columns, `first` and `second`,
    one for each end of a pair.
    """

    def register(function: Function) -> Any:
        remembered = per_graph(function)

        @wraps(function)
        def at_both_ends(context: ViewContext, pairs: Pairs, **settings: Any) -> Columns:
            values = remembered(context, **settings)
            return {"first": values.take(pairs.u), "second": values.take(pairs.v)}

        view(group, needs_features=needs_features)(at_both_ends)
        return remembered

    return register


def registered(name: str) -> View:
    """The view of this name."""
    if isinstance(name, str) and name in _VIEWS:
        return _VIEWS[name]
    raise LPBenchError(
        "For a view of your own, import its module first (on the command line, add plugin=MODULE), "
        f"and for one that a newer lp_bench saved, upgrade. {unknown('view', name, _VIEWS)}"
    )


def groups() -> list[str]:
    """The groups of all registered views."""
    return list(dict.fromkeys(found.group for found in _VIEWS.values()))
