"""What `student` learns for each pair: its label, and how plausible the teacher finds it."""

import torch
from torch import Tensor

from lp_bench.graph import Csr, Graph, PairSet
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.retrieval import Offer, listed_pairs
from lp_bench.models.base import LinkPredictor
from lp_bench.models.recommend import Recommender

FOLDS = 5
#: A pair's target is this much for being an edge, and up to the rest for the teacher's opinion.
LABEL_SHARE = 0.5
#: A pair has half the plausibility where this many unlinked pairs a node score at least as high.
HALF_RANK = 12
_LEAST_PLAUSIBILITY = 0.05  # Pairs below it are left at 0, which keeps the table sparse.
_LONGEST_SHORTLIST = 32
_SHORTEST_SHORTLIST = 4
_SHORTLISTED_PAIRS = 2**21  # Shortlists shrink to stay within this, as far as they can.
_SOURCES_AT_ONCE = 2**13


def label_targets(graph: Graph) -> Csr:
    """[N, N] 1 for each edge."""
    return graph.out_adjacency


@torch.no_grad()
def taught_targets(teacher: LinkPredictor, graph: Graph) -> Csr:
    """[N, N] the targets of the edges, and of the unlinked pairs that the teacher rates highest."""
    unlinked, unlinked_scores = _scored_shortlists(teacher, graph)
    reference = ascending(unlinked_scores)
    of_unlinked = plausibility(unlinked_scores, reference, len(graph.present_nodes))
    of_edges = plausibility(hidden_edge_scores(teacher, graph), reference, len(graph.present_nodes))

    kept = of_unlinked >= _LEAST_PLAUSIBILITY
    pairs = torch.cat([graph.edges, unlinked[:, kept]], dim=1)
    targets = (1 - LABEL_SHARE) * torch.cat([of_edges, of_unlinked[kept]])
    targets[: graph.num_edges] += LABEL_SHARE
    if not graph.space.directed:
        pairs = torch.cat([pairs, pairs.flip(0)], dim=1)
        targets = targets.repeat(2)
    return Csr.of(pairs[0], pairs[1], targets, (graph.num_nodes, graph.num_nodes))


def plausibility(scores: Tensor, reference: Tensor, num_nodes: int) -> Tensor:
    """[P] scores -> [P] values 1 / (1 + (r / HALF_RANK)²), on one scale for every teacher.

    r is how many of the sorted `reference` scores are at least as high, for each node. A score
    that is no higher than all of them gets 0, as does then every pair of a teacher that only ties.
    """
    lower = torch.searchsorted(reference, scores)
    rank = 2 * (len(reference) - lower) / num_nodes  # A pair counts for both of its nodes.
    return torch.where(lower > 0, 1 / (1 + (rank / HALF_RANK) ** 2), 0.0)


def hidden_edge_scores(teacher: LinkPredictor, graph: Graph) -> Tensor:
    """[E] the teacher's score for each edge, on a graph from which that edge's fold is hidden.

    A teacher that sees the edge that it is asked about would only repeat the label.
    """
    folds = min(FOLDS, graph.num_edges)
    fold_of_edge = torch.randperm(graph.num_edges, device=graph.device) % folds
    scores = torch.zeros(graph.num_edges, dtype=torch.float32, device=graph.device)
    for fold in range(folds):
        hidden = fold_of_edge == fold
        scores[hidden] = teacher.score(graph.keep_edges(~hidden), graph.edges[:, hidden]).float()
    return scores


def _scored_shortlists(teacher: LinkPredictor, graph: Graph) -> tuple[Tensor, Tensor]:
    """The [2, P] unlinked pairs on any node's shortlist, each once, and their [P] scores."""
    recommender = Recommender(teacher, graph)
    nodes = graph.present_nodes
    length = max(_SHORTLISTED_PAIRS // len(nodes), _SHORTEST_SHORTLIST)
    length = min(length, _LONGEST_SHORTLIST, graph.num_nodes)
    parts = []
    for sources in nodes.split(_SOURCES_AT_ONCE):
        listed = recommender.retriever.shortlists(sources, Offer.of(graph), length)
        parts.append(listed_pairs(sources, listed))
    pairs = graph.space.pairs_of(graph.space.keys(torch.cat(parts, dim=1)).unique())
    pairs = pairs[:, ~graph.has_edges(pairs)]  # Where links repeat, they are on the lists.
    pair_set = PairSet(pairs, graph.space, distinct=False)
    return pairs, teacher.score_set(recommender.encoding, pair_set).float()
