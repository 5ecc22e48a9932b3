import numpy as np
import pytest
import scipy.sparse
import torch
from graphs import random_graph
from torch.nn.functional import normalize

from lp_bench.graph import Csr, Graph
from lp_bench.graph.retrieval import SHORTLIST, Offer, Retriever, listed_pairs
from lp_bench.graph.retrieval.vector_index import FEW_NODES, VectorIndex
from lp_bench.graph.similarity.sparse_rows import heaviest_of_product


def test_a_pruned_product_keeps_the_largest_entries_of_each_row():
    left = scipy.sparse.random_array((60, 50), density=0.05, format="csr", dtype=np.float32, rng=0)
    right = scipy.sparse.random_array((50, 80), density=0.1, format="csr", dtype=np.float32, rng=1)
    found = heaviest_of_product(Csr.from_scipy(left), Csr.from_scipy(right), 7).to_dense().numpy()
    whole = (left @ right).toarray()
    np.testing.assert_allclose(np.sort(found)[:, -7:], np.sort(whole)[:, -7:], rtol=1e-3)
    assert np.array_equal(found[found > 0], whole[found > 0])
    assert (found > 0).sum(1).max() == 7


@pytest.mark.parametrize("left", [None, 300])
def test_shortlists_hold_different_new_allowed_targets_and_are_full(left):
    torch.manual_seed(0)
    graph = random_graph(900, 2000, left=left)
    known = random_graph(900, 9000, seed=1, left=left)
    allowed = torch.rand(900) < 0.8
    sources = torch.randperm(900)
    retriever = Retriever(graph, normalize(torch.randn(900, 8)))
    listed = retriever.shortlists(sources, Offer.of(graph, allowed, known))
    pairs = listed_pairs(sources, listed)
    assert (listed[:, :SHORTLIST] >= 0).all()
    assert graph.space.allows(pairs).all()
    assert allowed[pairs[1]].all()
    assert not (graph.has_edges(pairs) | known.has_edges(pairs)).any()
    assert pairs.unique(dim=1).shape == pairs.shape


def test_a_shortlist_is_the_same_alone_and_among_others_even_where_everything_ties():
    torch.manual_seed(0)
    leaves = torch.arange(3, 6000)
    stars = torch.stack([leaves % 3, leaves])
    graph = Graph.of(6100, torch.cat([stars, random_graph(6000, 500).edges], dim=1))
    retriever = Retriever(graph, normalize(torch.randn(5, 8))[torch.arange(6100) % 5])
    sources = torch.arange(0, 6100, 10)
    together = retriever.shortlists(sources, Offer.of(graph))
    for row in (0, 1, 77, 300, 609):
        assert torch.equal(
            retriever.shortlists(sources[row : row + 1], Offer.of(graph))[0], together[row]
        )


@pytest.mark.parametrize("size", [FEW_NODES, FEW_NODES + 1])
def test_the_index_finds_the_nearest_vectors_on_both_sides_of_its_limit(size):
    torch.manual_seed(0)
    vectors = normalize(torch.randn(size, 6))
    allowed = torch.arange(size) % 3 > 0
    index = VectorIndex(vectors, torch.arange(size))
    _, found = index.search(vectors[:100], 20, allowed)
    wanted = (vectors[:100] @ vectors.T).masked_fill(~allowed, -1).topk(10).indices
    assert (len(index.cells) > 1) == (size > FEW_NODES)
    assert allowed[found].all()
    assert (wanted[:, :, None] == found[:, None]).any(2).float().mean() > 0.99
