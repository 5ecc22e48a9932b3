"""Small graphs, and models built without a job."""

from functools import cache

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st

from lp_bench.data.dataset import as_features
from lp_bench.graph import Graph
from lp_bench.runs.building import build
from lp_bench.runs.settings.composing import CONF
from lp_bench.runs.settings.config import job_and_folder

MODELS = sorted(path.stem for path in (CONF / "model").glob("*.yaml"))


def random_graph(nodes=30, edges=70, seed=0, features=0, weighted=False, left=None, density=1.0):
    rng = np.random.default_rng(seed)
    ends = np.stack(
        [rng.integers(left or nodes, size=edges), rng.integers(left or 0, nodes, size=edges)]
    )
    x = rng.random((nodes, features)) * (rng.random((nodes, features)) < density)
    weights = torch.from_numpy(rng.uniform(0.5, 3, edges)) if weighted else None
    return Graph.of(
        nodes, torch.from_numpy(ends), weights, as_features(x) if features else None, left
    )


def communities(nodes=120, groups=6, seed=0):
    """Links and features both follow the groups."""
    rng = np.random.default_rng(seed)
    group = np.arange(nodes) % groups
    chance = np.where(group[:, None] == group, 7 * groups / nodes, 0.2 / nodes)
    edges = np.stack(np.triu(rng.random((nodes, nodes)) < chance).nonzero())
    x = rng.random((nodes, 5 * groups)) < np.where(
        group[:, None] == np.arange(5 * groups) % groups, 0.7, 0.03
    )
    return Graph.of(nodes, torch.from_numpy(edges), features=as_features(x))


graphs = st.builds(random_graph, st.integers(4, 25), st.integers(0, 60), st.integers(0, 999))


def as_pyg(graph):
    from torch_geometric.data import Data

    x = None if graph.features is None else graph.features.to_dense()
    weights = None if graph.weights is None else graph.weights.repeat(2)
    arcs = torch.cat([graph.edges, graph.edges.flip(0)], dim=1)
    return Data(x=x, edge_index=arcs, edge_weight=weights, num_nodes=graph.num_nodes)


def as_networkx(graph):
    found = nx.empty_graph(graph.num_nodes)
    found.add_edges_from(graph.edges.T.tolist())
    return found


def dense(graph):
    matrix = torch.zeros(graph.num_nodes, graph.num_nodes, dtype=torch.float64)
    matrix[tuple(graph.edges)] = 1.0 if graph.weights is None else graph.weights.double()
    return matrix + matrix.T


def all_pairs(graph):
    return torch.combinations(torch.arange(graph.num_nodes)).T


def pair_set(pairs):
    return {tuple(sorted(pair)) for pair in pairs.flatten(1).T.tolist()}


@cache
def settings_of(name):
    return job_and_folder([f"model={name}", "tuned=none"])[0].config["model"]


def model_for(name, graph, **settings):
    return build("model", settings_of(name) | settings, graph.shape).eval()
