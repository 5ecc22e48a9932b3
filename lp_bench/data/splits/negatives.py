"""The negatives that a split draws once for its stages: uniform, or matched to the positives."""

import numpy as np
import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Graph, LinkSpace
from lp_bench.graph.stage import Groups

#: The classes of pairs, in the order of how many of their two nodes are new.
CLASSES = ("old_old", "old_new", "new_new")
_KINDS = 4  # A node is old or new, and on the first or the second side.
_UNUSED = -1


def one_kind_hint(graph: Graph) -> str:
    """A further remedy for too few negatives, which only a bipartite graph has."""
    if not graph.space.bipartite:
        return ""
    return " If sources and targets are one kind of node, set dataset.bipartite=false."


def check_not_complete(graph: Graph) -> None:
    """Refuse a graph that has every possible link, such as a star that is read as bipartite."""
    require(graph.num_edges, "The graph has no link between two different nodes: add some.")
    space = graph.space
    cause = f"All {graph.num_nodes:,} nodes are linked to each other"
    if space.bipartite:
        cause = (
            f"The graph is read as bipartite, and each of its {len(space.sources):,} sources is "
            f"linked to all {len(space.targets):,} targets"
        )
    remedy = one_kind_hint(graph) or " List only the pairs that are links, as dataset.where can."
    require(graph.num_edges < space.size, f"{cause}, so no link is left to predict.{remedy}")


def uniform_negatives(
    known: Graph, num_valid: int, num_test: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """[2, num_valid] and [2, num_test] non-edges of `known`, all different."""
    needed = num_valid + num_test
    available = known.non_edges.size
    require(
        needed <= available,
        f"The graph is too dense: {needed:,} negative pairs are needed and only {available:,} "
        f"unlinked pairs exist. Keep split.valid + split.test below {available / known.num_edges:.2g}."
        + one_kind_hint(known),
    )
    negatives = known.non_edges.sample_distinct(needed, rng)
    return negatives[:, :num_valid], negatives[:, num_valid:]


def matched_negatives(
    taken: Graph, positives: Tensor, old: Tensor, new: Tensor, rng: np.random.Generator
) -> Tensor:
    """[2, Q] non-edges of `taken` whose nodes are of the same kinds as those of [2, P] `positives`.

    A node's kind is its side and whether it is in the [N] mask `old` or in `new`. Nodes in neither
    are not used. Each two kinds get as many negatives as they have positives, or all their
    non-edges if those are fewer. So how many of a pair's nodes are new says nothing of its label.
    """
    sides = taken.space.side_of(torch.arange(taken.num_nodes))
    kinds = torch.where(old | new, 2 * sides + new.long(), _UNUSED)
    edges = taken.edges[:, (kinds[taken.edges] != _UNUSED).all(0)]
    directed = taken.space.directed
    edge_blocks = _blocks(kinds[edges], directed)
    blocks, sizes = _blocks(kinds[positives], directed).unique(return_counts=True)
    negatives = [positives[:, :0]]
    for block, size in zip(blocks.tolist(), sizes.tolist(), strict=True):
        first_kind, second_kind = divmod(block, _KINDS)
        members = [(kinds == first_kind).nonzero().squeeze(1)]
        if second_kind != first_kind:
            members.append((kinds == second_kind).nonzero().squeeze(1))
        block_edges = edges[:, edge_blocks == block]
        negatives.append(_non_edges_among(members, block_edges, directed, size, rng))
    return torch.cat(negatives, dim=1)


def _blocks(end_kinds: Tensor, directed: bool) -> Tensor:
    """[2, P] kinds of the two ends -> [P] a number for each two. Their order counts if `directed`."""
    first, second = end_kinds if directed else end_kinds.aminmax(dim=0)
    return first * _KINDS + second


def _non_edges_among(
    members: list[Tensor], edges: Tensor, directed: bool, most: int, rng: np.random.Generator
) -> Tensor:
    """At most `most` pairs outside `edges`, within one set of nodes or from one to another."""
    nodes = torch.cat(members)
    local_numbers = nodes.new_empty(int(nodes.max()) + 1)
    local_numbers[nodes] = torch.arange(len(nodes))
    if len(members) == 2:
        space = LinkSpace.of(len(nodes), left=len(members[0]))
    else:
        space = LinkSpace.of(len(nodes), directed=directed)
    non_edges = Graph.on(space, local_numbers[edges]).non_edges
    return nodes[non_edges.sample_distinct(min(most, non_edges.size), rng)]


def groups_by_class(positives: Tensor, negatives: Tensor, new: Tensor) -> Groups:
    """For each of `CLASSES`, its [2, P] positives and [2, Q] negatives, given the [N] mask `new`."""
    new_in_positive = new[positives].sum(0)
    new_in_negative = new[negatives].sum(0)
    return {
        name: (new_in_positive == new_ends, new_in_negative == new_ends)
        for new_ends, name in enumerate(CLASSES)
    }


def with_pairs(graph: Graph, pairs: Tensor) -> Graph:
    """`graph` with [2, P] more links and no weights, so that later draws avoid those pairs."""
    return graph.with_edges(torch.cat([graph.edges, pairs], dim=1))
