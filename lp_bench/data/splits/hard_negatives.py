"""HeaRT's negatives (Li et al., 2023): for each end of a positive, the nodes most like that end."""

from collections.abc import Iterator

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.graph.heuristics import PageRank, WalkSums
from lp_bench.graph.powers import block_width


def similarities(graph: Graph, nodes: Tensor, cosine: bool) -> Iterator[Tensor]:
    """[N, B] resource allocation, rooted PageRank and, if asked for, feature cosine."""
    yield graph.memo("ra", lambda: WalkSums.neighbours(graph, "ra")).columns(nodes)
    yield PageRank(graph, restart=0.15, tolerance=1e-5, remainder=1e-3).rooted(nodes)
    if cosine:
        x = graph.inputs("l2")
        yield (x @ x[nodes].to_dense().T).clamp_(min=0)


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

    Tied nodes share the rank after all nodes that score higher. Neighbours in `excluded` and the
    positive's own nodes are never ranked.
    """
    ends, partners = positives.flatten(), positives.flip(0).flatten()
    width, unranked, chosen = block_width(graph.num_nodes), count + 1.0, []
    for nodes, others in zip(ends.split(width), partners.split(width), strict=True):
        linked, own = excluded.adjacency[nodes].pattern, torch.arange(len(nodes))
        banned = (torch.cat([linked.row, own, own]), torch.cat([linked.col, nodes, others]))
        if graph.left is not None:
            same_side = (nodes < graph.left)[:, None] == (
                torch.arange(graph.num_nodes) < graph.left
            )
        best = torch.full((len(nodes), graph.num_nodes), unranked)
        for columns in similarities(graph, nodes, cosine):
            scores = columns.T.contiguous()
            scores[banned] = -1
            if graph.left is not None:
                scores.masked_fill_(same_side, -1)
            top, place = scores.topk(count, dim=1)
            ranks = torch.searchsorted(-top, -top).float()
            if not rank_zeros:
                ranks[top == 0] = unranked
            # Nodes that tie with the last of the top share its rank, wherever topk left them.
            tied = scores.ge_(top[:, -1:]).mul_(ranks[:, -1:] - unranked).add_(unranked)
            best.clamp_(max=tied).scatter_reduce_(1, place, ranks, "amin")
        best.add_(torch.rand(best.shape, generator=generator), alpha=0.99)
        best[banned] = torch.inf
        if graph.left is not None:
            best.masked_fill_(same_side, torch.inf)
        chosen.append(best.topk(count, dim=1, largest=False).indices.int())
    return torch.cat(chosen).view(2, -1, count)
