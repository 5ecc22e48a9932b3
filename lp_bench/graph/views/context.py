"""What a view is computed from."""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from lp_bench.graph.graph import Graph
from lp_bench.graph.views.basis import ProjectedFeatures

Settings = ParamSpec("Settings")
T = TypeVar("T")


class ViewContext:
    """The message `graph`, its `projected` features if it has any, and what views derive from them.

    Threads may share a context.
    """

    def __init__(self, graph: Graph, projected: ProjectedFeatures | None = None) -> None:
        self.graph = graph
        self.projected = projected
        self._derived: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make`, which runs only the first time that `key` is asked for."""
        with self._lock:
            if key not in self._derived:
                self._derived[key] = make()
            return self._derived[key]


def per_graph(
    function: Callable[Concatenate[ViewContext, Settings], T],
) -> Callable[Concatenate[ViewContext, Settings], T]:
    """Run a function of a context once for each context and set of hashable arguments."""

    @wraps(function)
    def remembered(context: ViewContext, /, *args: Settings.args, **kwargs: Settings.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        return context.memo(key, lambda: function(context, *args, **kwargs))

    return remembered
