import torch
from graphs import dense, graphs
from hypothesis import given

from lp_bench.graph.walks import random_walks


@given(graphs)
def test_walks_follow_edges_and_isolated_nodes_stay(graph):
    starts = torch.arange(graph.num_nodes)
    walks = torch.cat([starts[:, None], random_walks(graph, starts, 6)], dim=1)
    alone = graph.degrees == 0
    assert (walks[alone] == starts[alone, None]).all()
    assert dense(graph)[walks[~alone, :-1], walks[~alone, 1:]].all()
