from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
import scipy.io
import torch
from torch_geometric.data import Data

from lp_bench import LPBenchError
from lp_bench.data.files.edges import load
from lp_bench.data.saving import load_dataset, save_dataset
from lp_bench.serving.names import Names

DIGRAPH = nx.gnm_random_graph(30, 200, seed=0, directed=True)
ARCS = sorted(DIGRAPH.edges)
ROWS = "".join(f"{u} {v}\n" for u, v in ARCS)
ONE_WAY = sum(not DIGRAPH.has_edge(v, u) for u, v in ARCS)


def written(name, content):
    if isinstance(content, str):
        Path(name).write_text(content)
    else:
        content(name)
    return name


def arcs_of(dataset):
    assert dataset.graph.space.directed
    names = dataset.names or range(dataset.graph.num_nodes)
    return sorted((int(names[u]), int(names[v])) for u, v in dataset.graph.edges.T.tolist())


DECLARED = {
    "networkx": lambda graph: graph,
    "graphml": lambda graph: written("g.graphml", lambda path: nx.write_graphml(graph, path)),
    "gexf": lambda graph: written("g.gexf", lambda path: nx.write_gexf(graph, path)),
    "gml": lambda graph: written("g.gml", lambda path: nx.write_gml(graph, path)),
    "pajek": lambda graph: written("g.net", lambda path: nx.write_pajek(graph, path)),
    "konect": lambda graph: written(
        "out.g", f"% {'asym' if graph.is_directed() else 'sym'}\n{ROWS}"
    ),
}
MATRIX = nx.to_scipy_sparse_array(DIGRAPH)
PLAIN = {
    "text": lambda: written("g.txt", ROWS),
    "snap": lambda: written("g.txt", f"# Directed graph: g\n{ROWS}"),
    "pairs": lambda: ARCS,
    "frame with the target first": lambda: pd.DataFrame(ARCS, columns=["from", "to"])[
        ["to", "from"]
    ],
    "sparse matrix": lambda: MATRIX,
    "dense matrix": MATRIX.toarray,
    "pyg": lambda: Data(edge_index=torch.tensor(ARCS).T, num_nodes=30),
}


@pytest.mark.parametrize("route", DECLARED)
def test_a_declared_direction_is_kept_unless_it_is_turned_off(route):
    source = DECLARED[route](DIGRAPH)
    assert arcs_of(load(source)) == ARCS
    assert load(source, directed=False).graph.num_edges == DIGRAPH.to_undirected().size()


@pytest.mark.parametrize("route", DECLARED)
def test_an_input_that_is_declared_undirected_has_no_direction_to_keep(route):
    source = DECLARED[route](DIGRAPH.to_undirected())
    assert not any("dataset.directed" in note for note in load(source).notes)
    with pytest.raises(LPBenchError, match="declares that its links are undirected"):
        load(source, directed=True)


@pytest.mark.parametrize("route", PLAIN)
def test_a_plain_input_is_directed_on_request_and_says_so(route):
    plain = load(PLAIN[route]())
    assert not plain.graph.space.directed
    assert f"{ONE_WAY} of 200 links are one-way" in plain.notes[-1]
    assert "dataset.directed=true" in plain.notes[-1]
    assert arcs_of(load(PLAIN[route](), directed=True)) == ARCS


def test_a_list_with_each_link_once_gets_the_hint_only_from_its_titles():
    once = list(DIGRAPH.to_undirected().edges)
    assert "dataset.directed" not in str(load(once).notes)
    snap = written("g.txt", f"# Undirected graph: g\n# FromNodeId ToNodeId\n{ROWS}")
    assert "dataset.directed" not in str(load(snap).notes)
    assert "dataset.directed" in str(load(pd.DataFrame(once, columns=["citing", "cited"])).notes)


def test_links_that_all_go_both_ways_are_not_directed():
    mirrored = DIGRAPH.to_undirected().to_directed()
    assert not load(mirrored).graph.space.directed
    scipy.io.mmwrite("g.mtx", MATRIX + MATRIX.T, symmetry="symmetric")
    data = Data(edge_index=torch.tensor(list(mirrored.edges)).T, num_nodes=30)
    for source in (mirrored, "g.mtx", data):
        with pytest.raises(LPBenchError, match="every link both ways"):
            load(source, directed=True)


def test_a_bipartite_graph_has_no_direction_to_keep():
    with pytest.raises(LPBenchError, match="read as bipartite"):
        load([("ann", "tea"), ("bob", "tea"), ("bob", "jam")], directed=True)


def test_each_direction_keeps_its_own_weight():
    rows = pd.DataFrame({"from": [0, 1, 0, 1], "to": [1, 0, 1, 2], "weight": [1, 5, 2, 4]})
    assert load(rows, directed=True).graph.weights.tolist() == [3, 5, 4]


def test_beside_arcs_an_edge_of_pajek_goes_both_ways():
    path = written("g.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n")
    assert arcs_of(load(path)) == [(1, 2), (2, 3), (3, 2)]
    assert load(path, directed=False).graph.weights is None


def test_pairs_to_score_are_read_by_the_titles_of_the_training_file(tmp_path):
    rows = pd.DataFrame(ARCS, columns=["debtor", "creditor"])[["creditor", "debtor"]]
    dataset = load(rows, source="debtor", target="creditor", bipartite=False, directed=True)
    save_dataset(tmp_path / "graph", dataset)
    names = Names.of(load_dataset(tmp_path / "graph"))
    assert torch.equal(names.pairs(names.table(rows, "pairs")), dataset.graph.edges)


def test_titles_may_put_the_target_of_a_pair_first():
    names = Names.of(load(DIGRAPH))
    table = names.table(pd.DataFrame({"page_2": [5], "page_1": [7]}), "pairs")
    assert names.pairs(table).tolist() == [[7], [5]]
