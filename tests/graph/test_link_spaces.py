import numpy as np
import pytest
import torch
from graphs import all_pairs, graphs, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from lp_bench import LPBenchError
from lp_bench.graph import LinkSpace


@given(graphs)
def test_non_edges_are_numbered_once_each(graph):
    found = graph.non_edges.at(torch.arange(graph.non_edges.size))
    assert found.dtype == torch.int64
    assert len(pair_set(found)) == found.shape[1]
    assert pair_set(found) == pair_set(all_pairs(graph)) - pair_set(graph.edges)


def test_bipartite_negatives_cross_the_sides_uniformly():
    graph = random_graph(12, 15, left=5)
    drawn = graph.non_edges.sample(20_000)
    assert pair_set(drawn) == {(u, v) for u in range(5) for v in range(5, 12)} - pair_set(
        graph.edges
    )
    assert chisquare(drawn.unique(dim=1, return_counts=True)[1]).pvalue > 0.001


def test_too_many_distinct_negatives_is_an_error():
    with pytest.raises(LPBenchError, match="too dense"):
        random_graph(6, 40).non_edges.sample_distinct(15, np.random.default_rng(0))


spaces = st.builds(LinkSpace.of, st.integers(5, 12), st.sampled_from([None, 1, 4]))
spaces |= st.builds(LinkSpace.of, st.integers(5, 12), directed=st.just(True))


def possible_links(space):
    nodes = range(space.num_nodes)
    if space.directed:
        return [(u, v) for u in nodes for v in nodes if u != v]
    if space.left is None:
        return [(u, v) for u in nodes for v in nodes if u < v]
    return [(u, v) for u in nodes for v in nodes if u < space.left <= v]


@given(spaces)
def test_a_space_lists_each_possible_link_once(space):
    links = torch.tensor(possible_links(space)).T
    assert space.size == links.shape[1]
    assert sorted(space.positions(links).tolist()) == list(range(space.size))
    assert torch.equal(space.canonical(space.links_at(space.positions(links))), links)


@given(spaces)
def test_keys_ignore_how_a_link_is_written_and_sort_as_links_do(space):
    links = torch.tensor(possible_links(space)).T
    written = links if space.directed else links.flip(0)
    keys = space.keys(written.int())
    assert (keys.diff() > 0).all()
    assert torch.equal(space.pairs_of(keys), links)


@given(spaces)
def test_every_way_to_ask_what_can_be_linked_agrees(space):
    nodes = torch.arange(space.num_nodes)
    possible = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
    for u, v in possible_links(space):
        possible[u, v] = possible[v, u] = True
    assert torch.equal(
        space.allows(torch.stack(torch.meshgrid(nodes, nodes, indexing="ij"))), possible
    )
    assert torch.equal(space.mask_impossible(torch.ones_like(possible), nodes, False), possible)
    assert torch.equal(space.partner_counts(nodes), possible.sum(1))
