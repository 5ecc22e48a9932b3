"""From the names in a call to the numbers of the nodes to serve and to offer."""

from typing import Any

import torch
from torch import Tensor

from lp_bench.checks import choice, count
from lp_bench.data.files.tables import SIDES
from lp_bench.errors import require
from lp_bench.graph import Graph
from lp_bench.serving.names import Names

MAX_ROWS = 2**28


class Requests:
    """Reads the arguments of calls on one graph. `new` holds the nodes to serve by default."""

    def __init__(self, graph: Graph, names: Names, new: Tensor | None) -> None:
        self.graph = graph
        self.names = names
        self.new = new

    def asked_nodes(self, nodes: Any, side: str, reading: dict[str, Any]) -> tuple[Tensor, bool]:
        """The numbers of the nodes to serve, and whether they are of the target side."""
        space = self.graph.space
        are_targets = choice("side", side, SIDES) == "target"
        if nodes is not None:
            return self.names.nodes(nodes, "nodes", are_targets, **reading), are_targets
        if self.new is not None:
            return self.new, bool(space.side_of(self.new[0]) == 1)
        everyone = space.targets if are_targets else space.sources
        return torch.arange(everyone.start, everyone.stop), are_targets

    def narrowed(
        self, candidates: Any, exclude: Any, offers_targets: bool, reading: dict[str, Any]
    ) -> tuple[Tensor | None, Graph | None]:
        """An [N] mask of the nodes that may be offered, and the pairs that may not. None is all."""
        names = self.names
        allowed = torch.ones(self.graph.num_nodes, dtype=torch.bool)
        barred_pairs = None
        if candidates is not None:
            allowed.fill_(False)
            allowed[names.nodes(candidates, "candidates", offers_targets, **reading)] = True
        if exclude is not None:
            table = names.listed(exclude, "exclude", **reading)
            if table.width == 1:
                allowed[names.numbers(table, 0, offers_targets)] = False
            else:
                barred_pairs = self.graph.with_edges(names.pairs(table))
        return None if allowed.all() else allowed, barred_pairs

    def checked_rows(self, k: int, asked: Tensor) -> int:
        """The most rows that lists of `k` for these nodes have, unless that is over the limit."""
        rows = min(count("k", k), self.graph.num_nodes) * len(asked)
        require(
            rows <= MAX_ROWS,
            f"k={k} for {len(asked):,} nodes is over the limit of {MAX_ROWS:,} rows: "
            "lower k or list nodes.",
        )
        return rows
