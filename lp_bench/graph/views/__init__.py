"""Views: untrained numbers about a pair of nodes, which a small trained head combines.

Register a view with `view` or `node_view`, and name it in `model.extra_views`.
"""

# Importing these modules registers their views.
from lp_bench.graph.views import (  # noqa: F401
    content,
    direction,
    regression,
    similar,
    spectral,
    structure,
    time,
    walks,
)
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import node_view, view
from lp_bench.graph.views.selection import ViewSelection

__all__ = ["ViewContext", "ViewSelection", "node_view", "per_graph", "view"]
