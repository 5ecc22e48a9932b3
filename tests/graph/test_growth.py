"""What a graph that grew a little takes over from the earlier one."""

import pytest
import torch
from torch.testing import assert_close

from lp_bench.graph import Graph
from lp_bench.graph.growth import FEW_EDGES, MOST_GROWTH, growth_of, note_growth, with_rows
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.roles import by_role
from lp_bench.graph.similarity.neighbours import shared_similar
from lp_bench.graph.similarity.spectrum import shared_spectrum
from lp_bench.graph.views import ViewContext
from lp_bench.graph.views.regression import regression

SOURCES = 600
NODES = 1200
GROUPS = 6


def grouped(kind, edges=FEW_EDGES):
    """Nodes link only within their group, which is their number modulo GROUPS."""
    generator = torch.Generator().manual_seed(0)
    pairs = torch.randint(NODES // GROUPS, (2, 3 * edges), generator=generator) * GROUPS
    pairs += torch.randint(GROUPS, (3 * edges,), generator=generator)
    if kind == "bipartite":
        pairs = pairs % SOURCES + torch.tensor([[0], [SOURCES]])
    left = SOURCES if kind == "bipartite" else None
    graph = Graph.of(NODES, pairs, left=left, directed=kind == "directed")
    return graph.keep_edges(torch.randperm(graph.num_edges, generator=generator) < edges)


def with_twin(graph, node):
    """The graph with a new source that links as `node` does, and that source."""
    twin = graph.space.sources.stop
    wider = graph.with_new_nodes(0, 1, None)
    targets = wider.out_adjacency[torch.tensor([node])].pattern.col.long()
    pairs = torch.stack([torch.full_like(targets, twin), targets])
    grown = with_rows(wider, pairs, None, None)
    note_growth(graph, grown, pairs)
    return grown, twin


@pytest.mark.parametrize("kind", ["undirected", "bipartite", "directed"])
def test_updates_agree_with_deriving_anew(kind):
    once, first_twin = with_twin(grouped(kind), 7)
    grown, second_twin = with_twin(once, 8)
    twins = torch.tensor([first_twin, second_twin])
    if kind == "directed":
        grown = by_role(grown)
    anew = Graph(grown.space, grown.edges)
    assert growth_of(grown) is not None

    updated = shared_similar(grown, 5, 0.0)
    expected = shared_similar(anew, 5, 0.0)
    assert updated.nodes[updated.row_of[twins], 0].tolist() == [7, 8]
    changed = growth_of(grown).changed
    assert_close(updated.nodes[updated.row_of[changed]], expected.nodes[expected.row_of[changed]])
    same_best = updated.nodes[updated.row_of, 0] == expected.nodes[expected.row_of, 0]
    assert same_best.float().mean() > 0.9

    def rebuilt(graph):
        vectors, values = shared_spectrum(graph, GROUPS)
        return (vectors[twins] * values) @ vectors[graph.space.targets.start :].T

    assert (rebuilt(grown) - rebuilt(anew)).norm() < 0.1 * rebuilt(anew).norm()

    targets = torch.tensor(grown.space.targets)
    pairs = Pairs(torch.stack([torch.full_like(targets, first_twin), targets]), grown.num_nodes)
    found = regression(ViewContext(grown), pairs)["first"]
    wanted = regression(ViewContext(anew), pairs)["first"]
    assert torch.corrcoef(torch.stack([found, wanted]))[0, 1] > 0.9


def test_small_graphs_and_much_growth_are_derived_anew():
    assert growth_of(with_twin(grouped("undirected", FEW_EDGES - 1), 7)[0]) is None
    graph = grouped("undirected")
    most = int(MOST_GROWTH * FEW_EDGES)
    for rows, is_updated in ((most, True), (1, False), (1, True)):
        pairs = graph.edges[:, :rows]
        grown = with_rows(graph, pairs, None, None)
        note_growth(graph, grown, pairs)
        assert (growth_of(grown) is not None) == is_updated
        graph = grown
