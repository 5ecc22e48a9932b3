"""The best new links of a whole graph."""

import torch
from torch import Tensor

from lp_bench.graph import Graph, LinkSpace
from lp_bench.graph.retrieval import SHORTLIST
from lp_bench.models.recommend import Recommender

#: A graph with at most this many possible links has them all scored, whatever the model.
EXACT_LINKS = 2**19
_FIRST_LENGTH = SHORTLIST // 2  # Longer lists would need longer shortlists.
_GROWTH = 4
_ROWS_AT_ONCE = 2**22


def is_small(graph: Graph) -> bool:
    """Whether `top_pairs` scores every possible link of this graph."""
    return graph.space.size <= EXACT_LINKS


def top_pairs(
    recommender: Recommender,
    nodes: Tensor,
    count: int,
    allowed: Tensor | None = None,
    known: Graph | None = None,
    exact: bool = False,
) -> tuple[Tensor, Tensor]:
    """The `count` best links from the [B] `nodes`, each once: [n] scores and [2, n] pairs, best first.

    Every node gives a short list. One whose whole list is among the best so far is asked again
    for a longer one. The other arguments are those of `Recommender.top_k`.
    """
    space = recommender.graph.space
    exact = exact or is_small(recommender.graph)
    best_scores = torch.empty(0, dtype=torch.float32)
    best_pairs = torch.empty(2, 0, dtype=torch.int64)
    longest = min(count, space.num_nodes)
    length = min(_FIRST_LENGTH, longest)
    while len(nodes):
        last_scores = []
        for block in nodes.split(max(_ROWS_AT_ONCE // length, 1)):
            scores, targets = recommender.top_k(block, length, allowed, known, exact)
            row, place = (scores > _bar(best_scores, count)).nonzero().T
            pairs = torch.stack([block[row], targets[row, place]])
            best_scores = torch.cat([best_scores, scores[row, place]])
            best_pairs = torch.cat([best_pairs, pairs], dim=1)
            kept = _best_places(space, best_scores, best_pairs)[:count]
            best_scores = best_scores[kept]
            best_pairs = best_pairs[:, kept]
            last_scores.append(scores[:, -1].clone())
        if length == longest:
            break
        nodes = nodes[torch.cat(last_scores) > _bar(best_scores, count)]
        length = min(_GROWTH * length, longest)
    return best_scores, best_pairs


def _bar(best_scores: Tensor, count: int) -> float:
    """The score that a pair must beat to be among the `count` best."""
    return float(best_scores[-1]) if len(best_scores) == count else -torch.inf


def _best_places(space: LinkSpace, scores: Tensor, pairs: Tensor) -> Tensor:
    """The place of each link's best entry, in the order of their scores."""
    order = scores.argsort(descending=True, stable=True)
    keys, by_key = space.keys(pairs[:, order]).sort(stable=True)
    is_first = torch.ones_like(keys, dtype=torch.bool)
    is_first[1:] = keys[1:] != keys[:-1]
    return order[by_key[is_first].sort().values]
