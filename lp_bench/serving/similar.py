"""The nodes that are most like a given one."""

import numpy as np
import scipy.sparse
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lp_bench.graph import Csr, Graph
from lp_bench.graph.kernels.indexing import top_k
from lp_bench.graph.kernels.sparse_algebra import sorted_rows
from lp_bench.graph.similarity.sparse_rows import (
    heaviest_of_product,
    sorted_table,
    zero_at_own_node,
)

_TABLE_CELLS = 2**22


def similar_nodes(
    graph: Graph, nodes: Tensor, k: int, allowed: Tensor | None
) -> tuple[Tensor, Tensor]:
    """[B] nodes -> [B, k] cosines and other nodes in the [N] mask `allowed`. Empty places have 0.

    The cosine is that of the two neighbourhoods. For a node without edges, it is that of the
    features.
    """
    if allowed is None:
        allowed = torch.ones(graph.num_nodes, dtype=torch.bool)
    # With one kind of node, a neighbourhood includes its centre, so that linked nodes are alike.
    links = graph.matrix(loops=not graph.space.bipartite, weighted=False)
    neighbourhoods = _unit_rows(links.to_scipy())
    of_allowed = scipy.sparse.diags_array(allowed.float().numpy()) @ neighbourhoods
    own = Csr.from_scipy(neighbourhoods[nodes.numpy()])
    rows = heaviest_of_product(own, Csr.from_scipy(of_allowed.T), k + 1)
    cosines, others = sorted_table(sorted_rows(zero_at_own_node(rows, nodes)), k)
    others = others.long()

    unlinked = (graph.degrees[nodes] == 0).nonzero().squeeze(1)
    if len(unlinked) and graph.features is not None:
        sides = graph.space.side_of(torch.arange(graph.num_nodes))
        x = graph.features
        features = _unit_rows(x.to_scipy() if isinstance(x, Csr) else csr_array(x.numpy()))
        for places in unlinked.split(max(_TABLE_CELLS // graph.num_nodes, 1)):
            table = torch.tensor((features @ features[nodes[places].numpy()].toarray().T).T)
            table[:, ~allowed] = 0
            table[sides[nodes[places], None] != sides] = 0
            table[torch.arange(len(places)), nodes[places]] = 0
            cosines[places], others[places] = top_k(table.contiguous(), k)
    return cosines, others


def _unit_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return csr_array(scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix)
