"""Where the neighbourhoods of two nodes overlap."""

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.indexing import offsets, ranges, spans
from lp_bench.graph.sparse import Csr, Pattern

_LOOKUPS = 2**19  # Per pass, so that the index arrays stay in cache.


def _overlap(graph: Graph, pair: Tensor, place: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The neighbours w at these places of the adjacency matrix, and whether each neighbours v[pair]."""
    w = graph.adjacency.pattern.col.index_select(0, place)
    keys = (v.long() * graph.num_nodes).index_select(0, pair).add_(w)
    return w, graph.arcs.contains(keys)


def common_neighbours(graph: Graph, pairs: Tensor) -> Csr:
    """[2, P] pairs -> a [P, N] indicator matrix. A pair costs its smaller degree: hubs are cheap."""
    first, second = (graph.degrees.index_select(0, end) for end in pairs)
    shift = (pairs[1] - pairs[0]).mul_(first > second)  # Several times faster than `where`.
    near, far = pairs[0] + shift, pairs[1] - shift
    sizes, columns = [], []
    for span in spans(torch.minimum(first, second), _LOOKUPS):
        pair, place = graph.adjacency.pattern.entries(near[span])
        w, shared = _overlap(graph, pair, place, far[span])
        found = shared.nonzero().squeeze(1)
        sizes.append(torch.bincount(pair.index_select(0, found), minlength=span.stop - span.start))
        columns.append(w.index_select(0, found))
    col = torch.cat(columns)
    pattern = Pattern(offsets(torch.cat(sizes)), col, (pairs.shape[1], graph.num_nodes))
    return Csr(pattern, torch.ones(len(col), device=graph.device))


def one_sided_neighbours(
    graph: Graph, u: Tensor, v: Tensor, most: int, shuffle: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """The neighbours w of u that are not v's: each one's pair, w, and how many nodes it stands for.

    Of more than `most` neighbours, `most` evenly spaced ones stand for all. `shuffle` shifts them.
    """
    degrees = graph.degrees.index_select(0, u)
    taken = degrees.clamp(max=most)
    pair, slot = ranges(torch.zeros_like(taken), taken)
    stride = degrees.double() / taken
    shift = torch.rand_like(stride) * 0.999 if shuffle else torch.full_like(stride, 0.5)
    place = graph.adjacency.pattern.ptr[u][pair] + ((slot + shift[pair]) * stride[pair]).int()
    w, shared = _overlap(graph, pair, place, v)
    pair = pair[~shared]
    return pair, w[~shared], stride[pair].float()
