"""The column `via`: the neighbours of a source through which a link is suggested."""

import pandas as pd
import torch
from torch import Tensor

from lp_bench.graph import Csr, Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.similarity.overlap import common_neighbour_sums
from lp_bench.graph.similarity.sparse_rows import heaviest, sorted_table

MOST_NEIGHBOURS = 3
_STEPS_AT_ONCE = 2**22


def via_nodes(graph: Graph, pairs: Tensor) -> Tensor:
    """[2, P] pairs -> [P, 3] neighbours of each source, best first, with -1 in empty places.

    Those that are linked to the target come first, and among them the least busy. The others
    follow by the cosine of their neighbourhood and the target's, if that is positive.
    """
    graph = graph.undirected
    found = torch.full((pairs.shape[1], MOST_NEIGHBOURS), -1)
    by_target = pairs[1].argsort()  # Pairs with one target share much of the work.
    for span in spans(graph.degrees[pairs[0, by_target]], _STEPS_AT_ONCE):
        places = by_target[span]
        sources, targets = pairs[:, places]
        pattern = graph.adjacency[sources].pattern
        steps = torch.stack([pattern.col.long(), targets[pattern.row]])
        rows = heaviest(Csr(pattern, _strengths(graph, steps)), MOST_NEIGHBOURS)
        strengths, neighbours = sorted_table(rows, MOST_NEIGHBOURS)
        found[places] = neighbours.long().masked_fill(strengths <= 0, -1)
    return found


def _strengths(graph: Graph, steps: Tensor) -> Tensor:
    """For [2, S] neighbours and targets: above 1 if they are linked, and else their cosine."""
    keys, place_of_step = (steps[0] * graph.num_nodes + steps[1]).unique(return_inverse=True)
    distinct = torch.stack([keys // graph.num_nodes, keys % graph.num_nodes])
    degrees = graph.degrees.float().clamp(min=1)
    shared = common_neighbour_sums(graph, distinct, torch.ones_like(degrees))
    cosines = shared / degrees[distinct].prod(0).sqrt()
    strengths = torch.where(graph.has_edges(distinct), 1 + 1 / degrees[distinct[0]], cosines)
    strengths[distinct[0] == distinct[1]] = 0  # The pair is a link already.
    return strengths[place_of_step]


def joined(texts: pd.Index | pd.Series, nodes: Tensor) -> list[str]:
    """The P K texts of [P, K] nodes -> one text for each row, without its empty places."""
    table = texts.to_numpy(dtype=object).reshape(nodes.shape)
    rows = zip(table, (nodes >= 0).numpy(), strict=True)
    return ["; ".join(row[is_filled]) for row, is_filled in rows]
