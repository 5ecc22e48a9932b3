"""Where the neighbourhoods of two nodes overlap."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.indexing import offsets, spans
from lp_bench.graph.sparse import Csr, Pattern

_LOOKUPS = 2**19  # Per pass, so that the index arrays stay in cache.


def overlap(graph: Graph, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For every neighbour w of each u: the pair's index, w, and whether w neighbours v too."""
    pattern = graph.adjacency.pattern
    pair, place = pattern.entries(u)
    w = pattern.col.index_select(0, place)
    keys = (v.long() * graph.num_nodes).index_select(0, pair).add_(w)
    return pair, w, graph.arcs.contains(keys)


def common_neighbours(graph: Graph, pairs: Tensor) -> Csr:
    """[2, P] pairs -> a [P, N] indicator matrix. A pair costs its smaller degree, so hubs are cheap."""
    first, second = (graph.degrees.index_select(0, end) for end in pairs)
    near, far = torch.where(first > second, pairs.flip(0), pairs)
    sizes, columns = [], []
    for span in spans(torch.minimum(first, second), _LOOKUPS):
        pair, w, shared = overlap(graph, near[span], far[span])
        found = shared.nonzero().squeeze(1)
        sizes.append(torch.bincount(pair.index_select(0, found), minlength=span.stop - span.start))
        columns.append(w.index_select(0, found))
    col = torch.cat(columns)
    pattern = Pattern(offsets(torch.cat(sizes)), col, (pairs.shape[1], graph.num_nodes))
    return Csr(pattern, torch.ones(len(col), device=graph.device))
