import networkx as nx
import torch
from graphs import as_networkx, dense, random_graph

from lp_bench.data.dataset import Dataset
from lp_bench.data.downsample import downsample


def test_a_sample_is_connected_and_keeps_features_with_their_nodes():
    graph = random_graph(400, 900, features=2)
    sample = downsample(Dataset(graph, names=list(map(str, range(400)))), 90)
    kept = torch.tensor(list(map(int, sample.names)))
    assert len(kept) == 90
    assert nx.is_connected(as_networkx(sample.graph))
    assert torch.equal(sample.graph.features, graph.features[kept])
    assert torch.equal(dense(sample.graph), dense(graph)[kept][:, kept])
    assert downsample(Dataset(graph), 400).graph.fingerprint == graph.fingerprint
