"""Where the neighbourhoods of two nodes overlap."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import offsets, ranges, spans
from lp_bench.graph.kernels.sparse import Csr, Pattern

_PAIRS, _LOOKUPS = 2**17, 2**19  # Per pass, so that the index arrays stay in cache.


def _overlap(graph: Graph, pair: Tensor, place: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The neighbours w at these places of the adjacency matrix, and whether each neighbours v[pair]."""
    w = graph.adjacency.pattern.col.index_select(0, place)
    keys = (v.long() * graph.num_nodes).index_select(0, pair).add_(w)
    return w, graph.arcs.contains(keys)


def _signatures(graph: Graph) -> Tensor:
    """[N] words of 64 bits, where each neighbour sets the bit that its number chooses."""
    pattern = graph.adjacency.pattern
    flags = torch.zeros(graph.num_nodes, 64, dtype=torch.uint8, device=graph.device)
    flags[pattern.row, pattern.col & 63] = 1
    return (flags.view(torch.int64) << torch.arange(8, device=graph.device)).sum(1)


def may_overlap(graph: Graph, pairs: Tensor) -> Tensor:
    """The places of those pairs that may have a common neighbour. On sparse graphs, few remain."""
    words = graph.memo("signatures", lambda: _signatures(graph))
    shared = [words.take(u).bitwise_and_(words.take(v)).bool() for u, v in pairs.split(_PAIRS, 1)]
    return torch.cat(shared).nonzero().squeeze(1)


def _passes(graph: Graph, pairs: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Runs of pairs, as the ends with the smaller degree and the other ends."""
    for u, v in pairs.split(_PAIRS, dim=1):
        first, second = graph.degrees.index_select(0, u), graph.degrees.index_select(0, v)
        shift = (v - u).mul_(first > second)  # Several times faster than `where`.
        near, far = u + shift, v - shift
        for span in spans(torch.minimum(first, second), _LOOKUPS):
            yield near[span], far[span]


def common_neighbours(graph: Graph, pairs: Tensor) -> Csr:
    """[2, P] pairs -> a [P, N] indicator matrix. A pair costs its smaller degree: hubs are cheap."""
    sizes, columns = [], []
    for near, far in _passes(graph, pairs):
        pair, place = graph.adjacency.pattern.entries(near)
        w, shared = _overlap(graph, pair, place, far)
        found = shared.nonzero().squeeze(1)
        sizes.append(torch.bincount(pair.index_select(0, found), minlength=len(near)))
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
