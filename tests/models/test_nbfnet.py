"""NBFNet's pruned runs against full ones, with PyG's aggregation."""

import pytest
import torch
from graphs import all_pairs, as_pyg, model_for, random_graph
from torch.testing import assert_close
from torch_geometric.nn import DegreeScalerAggregation
from torch_geometric.utils import add_self_loops

from lp_bench import LPBenchError
from lp_bench.graph import Graph
from lp_bench.graph.wavefronts import plans
from lp_bench.models import nbfnet


def full_run(model, graph, source):
    """[N, hidden] the states of all nodes, with every message of every round."""
    size = graph.num_nodes
    width = len(model.query)
    (senders, receivers), _ = add_self_loops(as_pyg(graph).edge_index, num_nodes=size)
    receivers = torch.cat([receivers, torch.arange(size)])
    histogram = torch.bincount(graph.degrees[graph.degrees > 0] + 2)
    pna = DegreeScalerAggregation(["mean", "max", "min", "var"], ["identity"], histogram)
    scale = torch.bincount(receivers).log()[:, None] / model.mean_log_count
    boundary = (torch.arange(size) == source)[:, None] * model.query
    states = boundary
    for layer in model.layers:
        messages = torch.cat([states[senders] * layer.relation, boundary])
        *others, variance = pna(messages, receivers).split(width, dim=1)
        aggregates = torch.cat([*others, variance.clamp(min=1e-6).sqrt()], dim=1)
        scaled = torch.cat([aggregates, aggregates * scale, aggregates / scale], dim=1)
        weight = torch.cat(layer.aggregated.weight.split(width, dim=1))
        states = states + layer.norm(layer.own(states) + scaled @ weight).relu()
    return states


@pytest.mark.parametrize("cells", [2**23, 2**9], ids=["one plan", "several plans"])
def test_states_and_gradients_are_those_of_full_runs(cells, monkeypatch):
    monkeypatch.setattr(nbfnet, "_CELLS_AT_ONCE", cells)
    torch.manual_seed(0)
    graph = random_graph(30, 36)
    model = model_for("nbfnet", graph, layers=3, hidden=6)
    model.prepare(graph)
    pairs = torch.stack([torch.randint(8, (40,)), torch.randint(30, (40,))])
    runs = torch.stack([full_run(model, graph, source) for source in range(8)])
    expected = runs[tuple(pairs)]
    found = model.final_states(graph, pairs)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    weights = [model.query, *model.layers.parameters()]
    gradients = [
        torch.autograd.grad(states.square().mean(), weights) for states in (found, expected)
    ]
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_only_states_between_a_pair_are_computed():
    path = Graph.of(1000, torch.stack([torch.arange(999), torch.arange(1, 1000)]))
    [plan] = plans(path, torch.tensor([[500], [503]]), rounds=3, most_states=10**6)
    assert [len(step.own) for step in plan.rounds] == [5, 3, 1]


def test_sources_in_several_blocks_score_as_they_do_alone():
    small = random_graph(30, 60)
    graph = Graph.of(2**18, small.edges)  # A block then holds 16 sources.
    model = model_for("nbfnet", small, layers=2, hidden=4)
    pairs = all_pairs(small)[:, ::5]
    assert_close(model.score(graph, pairs), model.score(small, pairs))


def test_a_large_graph_is_refused_with_the_remedy():
    graph = random_graph()
    with pytest.raises(LPBenchError, match=r"raise model\.max_edges"):
        model_for("nbfnet", graph, max_edges=graph.num_edges - 1).check_graph(graph)
    model_for("nbfnet", graph, max_edges=graph.num_edges).check_graph(graph)
