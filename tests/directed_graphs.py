"""Small graphs with direction, and logs with times."""

from dataclasses import replace

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st

from lp_bench.data.dataset import Dataset, Events, as_features
from lp_bench.graph import Graph


def random_digraph(nodes=30, edges=90, seed=0, features=0, weighted=False, density=1.0):
    rng = np.random.default_rng(seed)
    ends = torch.from_numpy(rng.integers(nodes, size=(2, edges)))
    x = rng.random((nodes, features)) * (rng.random((nodes, features)) < density)
    weights = torch.from_numpy(rng.uniform(0.5, 3, edges)) if weighted else None
    return Graph.of(nodes, ends, weights, as_features(x) if features else None, directed=True)


digraphs = st.builds(random_digraph, st.integers(4, 20), st.integers(0, 60), st.integers(0, 999))


def groups_in_a_circle(nodes=60, rows=700, groups=6, directed=True):
    """A log in which each group writes to the next one. The features name a node's group."""
    rng = np.random.default_rng(0)
    sources = rng.integers(nodes, size=rows)
    targets = (sources + 1 + groups * rng.integers(nodes // groups, size=rows)) % nodes
    ends = torch.from_numpy(np.stack([sources, targets]))
    x = np.eye(groups)[np.arange(nodes) % groups] + rng.random((nodes, groups)) / 4
    graph = replace(Graph.of(nodes, ends, directed=directed), features=as_features(x))
    return Dataset(graph, events=Events(ends, None, torch.arange(rows) // 3))


def one_way_matrix(graph):
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    matrix[tuple(graph.edges)] = 1.0 if graph.weights is None else graph.weights.double()
    return matrix


def as_digraph(graph):
    found = nx.empty_graph(graph.num_nodes, nx.DiGraph)
    found.add_edges_from(graph.edges.T.tolist())
    return found


def ordered_pairs(num_nodes):
    return (1 - torch.eye(num_nodes)).nonzero().T


def table_scores(model, graph, pairs):
    """The pairs' scores as `against_all` gives them."""
    nodes = torch.arange(int(pairs[0].max()) + 1)
    return model.against_all(model.encode(graph), nodes)[tuple(pairs)]
