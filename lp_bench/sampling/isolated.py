"""Leaving out most nodes without edges, so that a job's cost follows its edges.

A node table may list a million products of which a thousand were ever bought. A model whose scores
are local needs the others only as a source of training negatives, and a sample serves for that.
"""

import torch
from torch import Tensor

from lp_bench.graph import Graph, Stage

_LEAST_SPARE_NODES = 4096
_SPARE_NODES_PER_EDGE = 4


def nodes_in_use(graph: Graph, pairs: Tensor) -> Tensor | None:
    """An [N] mask of the nodes with an edge, those in the [2, P] pairs, and a sample of the rest.

    It is None where the graph has too few other nodes for it to matter.
    """
    spare = max(_LEAST_SPARE_NODES, _SPARE_NODES_PER_EDGE * graph.num_edges)
    if graph.num_nodes <= graph.edges.numel() + pairs.numel() + spare:
        return None
    order = torch.randperm(graph.num_nodes, generator=torch.Generator().manual_seed(0))
    kept = order < spare
    kept[graph.edges] = True
    kept[pairs] = True
    return kept


def graph_without_idle_nodes(graph: Graph) -> Graph:
    """The graph on its `nodes_in_use`."""
    kept = nodes_in_use(graph, graph.edges[:, :0])
    return graph if kept is None else graph.subgraph(kept)


def stage_without_idle_nodes(stage: Stage) -> Stage:
    """The same pairs in the same order, on the `nodes_in_use` of the message graph."""
    kept = nodes_in_use(stage.graph, stage.pairs)
    return stage if kept is None else stage.on_nodes(kept)
