"""HeaRT's negatives (Li et al., 2023): for each end of a positive, the nodes most like that end."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.graph.similarity.heuristics import PageRank, WalkSums
from lp_bench.graph.similarity.powers import block_width, cosines

_UNRANKED = 4096.0  # Low enough for float32 to hold a rank plus a random fraction.


def similarities(graph: Graph, nodes: Tensor, cosine: bool) -> Iterator[Tensor]:
    """[N, B] resource allocation, rooted PageRank and, if asked for, feature cosine."""
    yield graph.memo("ra", lambda: WalkSums.neighbours(graph, "ra")).columns(nodes)
    yield PageRank(graph, restart=0.15, tolerance=1e-5, remainder=1e-3).rooted(nodes)
    if cosine:
        yield cosines(graph, nodes).clamp_(min=0)


def improve(best: Tensor, scores: Tensor, count: int, rank_zeros: bool) -> None:
    """Lower the [B, N] `best` ranks to those under `scores`, as far as they can matter.

    As in HeaRT's code, tied nodes take the last of their places, the top ones count as a single
    place, and all that score zero share the place after the others.
    """
    top, nodes = scores.topk(count, dim=1)
    tied = scores.ge_(top[:, -1:])  # topk keeps only some of the nodes that tie with its last.
    places = torch.searchsorted(-top, -top, right=True).float()
    places = torch.where(top == top[:, -1:], tied.sum(1, keepdim=True), places)
    places = torch.where(top == 0, (top > 0).sum(1, keepdim=True) + 1, places)
    ranks = (places - places[:, :1]).clamp_(max=_UNRANKED - 1)
    if not rank_zeros:
        ranks[top == 0] = _UNRANKED
    best.clamp_(max=tied.mul_(ranks[:, -1:] - _UNRANKED).add_(_UNRANKED))
    best.scatter_reduce_(1, nodes, ranks, "amin")


def hardest(
    graph: Graph,
    excluded: Graph,
    positives: Tensor,
    count: int,
    *,
    cosine: bool,
    rank_zeros: bool,
    generator: torch.Generator,
) -> Tensor:
    """[2, P] positives -> [2, P, count] partners for their first and for their second nodes.

    A node's rank is its best under any similarity, and chance settles ties. Neighbours in
    `excluded` and the positive's own nodes are never ranked.
    """
    ends, partners = positives.flatten(), positives.flip(0).flatten()
    width, chosen = block_width(graph.num_nodes), []

    def ban(table: Tensor, value: float, nodes: Tensor, others: Tensor) -> Tensor:
        return excluded.mask_links(table, nodes, value).scatter_(1, others[:, None], value)

    for nodes, others in zip(ends.split(width), partners.split(width), strict=True):
        best = torch.full((len(nodes), graph.num_nodes), _UNRANKED)
        for columns in similarities(graph, nodes, cosine):
            improve(best, ban(columns.T.contiguous(), -1, nodes, others), count, rank_zeros)
        best.add_(torch.rand(best.shape, generator=generator), alpha=0.99)
        chosen.append(
            ban(best, torch.inf, nodes, others).topk(count, dim=1, largest=False).indices.int()
        )
    return torch.cat(chosen).view(2, -1, count)
