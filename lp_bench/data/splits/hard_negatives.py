"""HeaRT's negatives (Li et al., 2023): for each end of a positive, the nodes most like that end."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.graph.similarity.heuristics import PageRank, WalkSums
from lp_bench.graph.similarity.powers import block_width, cosines

_UNRANKED = 4096.0  # Low enough for float32 to hold a rank plus a random fraction.
_BELOW_ANY_SCORE = -1.0
_TIE_NOISE = 0.99  # Less than one place, so it orders only the nodes of equal rank.


class Ranking(NamedTuple):
    """How partners are chosen.

    Attributes:
        per_end: How many partners each end of a positive gets.
        cosine: Whether the cosine of the features is one of the similarities.
        rank_zeros: Whether nodes that score zero share the place after the others, or get none.
    """

    per_end: int
    cosine: bool
    rank_zeros: bool


def hardest(
    graph: Graph, excluded: Graph, positives: Tensor, ranking: Ranking, generator: torch.Generator
) -> Tensor:
    """[2, P] positives -> [2, P, per_end] partners for their first and for their second nodes.

    A node's rank is its best under any similarity on `graph`, and chance settles ties. Neighbours
    in `excluded` and the positive's own nodes are never ranked. On a directed graph, similarities
    overlook the direction, and only a source's targets and a target's sources are excluded.
    """
    turned = positives.flip(0)
    if graph.space.directed:
        of_sources = _partners(graph.undirected, excluded, positives, ranking, generator)
        of_targets = _partners(graph.undirected, excluded.reversed, turned, ranking, generator)
        return torch.stack([of_sources, of_targets])
    both_ways = torch.cat([positives, turned], dim=1)
    return _partners(graph, excluded, both_ways, ranking, generator).view(2, -1, ranking.per_end)


def _partners(
    graph: Graph, excluded: Graph, pairs: Tensor, ranking: Ranking, generator: torch.Generator
) -> Tensor:
    """[2, P] pairs -> [P, per_end] partners for the first node of each."""
    chosen = []
    for ends, other_ends in pairs.split(block_width(graph.num_nodes), dim=1):
        ranks = torch.full((len(ends), graph.num_nodes), _UNRANKED)
        for columns in _similarities(graph, ends, ranking.cosine):
            scores = columns.T.contiguous()
            _exclude(scores, excluded, ends, other_ends, _BELOW_ANY_SCORE)
            _improve(ranks, scores, ranking)
        ranks.add_(torch.rand(ranks.shape, generator=generator), alpha=_TIE_NOISE)
        _exclude(ranks, excluded, ends, other_ends, torch.inf)
        chosen.append(ranks.topk(ranking.per_end, dim=1, largest=False).indices.int())
    return torch.cat(chosen)


def _similarities(graph: Graph, nodes: Tensor, cosine: bool) -> Iterator[Tensor]:
    """[N, B] resource allocation, rooted PageRank and, if asked for, feature cosine."""
    yield graph.memo("ra", lambda: WalkSums.neighbours(graph, "ra")).columns(nodes)
    yield PageRank(graph, restart=0.15, tolerance=1e-5, remainder=1e-3).rooted(nodes)
    if cosine:
        yield cosines(graph, nodes).clamp_(min=0)


def _exclude(table: Tensor, links: Graph, ends: Tensor, other_ends: Tensor, value: float) -> None:
    """Write `value` in the cells of a [B, N] table that can be no negative of the [B] `ends`."""
    links.mask_links(table, ends, value)
    table.scatter_(1, other_ends[:, None], value)


def _improve(ranks: Tensor, scores: Tensor, ranking: Ranking) -> None:
    """Lower the [B, N] `ranks` to those under the [B, N] `scores`, which are overwritten.

    As in HeaRT's code, tied nodes take the last of their places, the top ones count as a single
    place, and all that score zero share the place after the others. Only the best `per_end` nodes
    and those that tie with them are ranked, as no other can be chosen.
    """
    top, top_nodes = scores.topk(ranking.per_end, dim=1)
    last = top[:, -1:]
    # Ones for the nodes that reach the last of the top scores, of which topk keeps only some.
    reaches_top = scores.ge_(last)
    places = torch.searchsorted(-top, -top, right=True).float()
    places = torch.where(top == last, reaches_top.sum(1, keepdim=True), places)
    place_of_zeros = (top > 0).sum(1, keepdim=True) + 1
    places = torch.where(top == 0, place_of_zeros, places)
    top_ranks = (places - places[:, :1]).clamp_(max=_UNRANKED - 1)
    if not ranking.rank_zeros:
        top_ranks[top == 0] = _UNRANKED
    # In place, turn the ones into the last rank and the zeros into _UNRANKED.
    rank_of_ties = reaches_top.mul_(top_ranks[:, -1:] - _UNRANKED).add_(_UNRANKED)
    ranks.clamp_(max=rank_of_ties)
    ranks.scatter_reduce_(1, top_nodes, top_ranks, "amin")
