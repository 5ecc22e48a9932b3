"""Random graphs, written by other libraries in each format, are read back."""

import sys
from datetime import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import torch
from reading import answers, lines, links, read
from torch_geometric.data import Data

import lp_bench
from lp_bench import LPBenchError
from lp_bench.data.files.edges import load


def random_graph(seed):
    """A weighted graph on the nodes 0 to 19, none of which is isolated."""
    graph = nx.gnm_random_graph(20, 40, seed=seed)
    nx.add_cycle(graph, graph)
    rng = np.random.default_rng(seed)
    for *_, attributes in graph.edges(data=True):
        attributes["weight"] = int(rng.integers(1, 40)) / 4
    return graph


def named(graph):
    return nx.relabel_nodes(graph, {node: f"n {node:02}" for node in graph})


def mirrored(graph):
    return nx.to_pandas_edgelist(graph.to_directed())


def as_pyg(graph):
    rows = mirrored(graph)
    pairs = torch.tensor(rows[["source", "target"]].to_numpy().T)
    return Data(edge_index=pairs, edge_weight=torch.tensor(rows["weight"]), num_nodes=len(graph))


def write_konect(graph, path):
    Path(path).write_text(lines(graph.edges(data="weight"), " ", "% sym posweighted\n% 1 2 3"))


adjacency = nx.to_pandas_adjacency
WRITERS = {
    "g.graphml": lambda g, path: nx.write_graphml(named(g), path),
    "g.xml.gz": lambda g, path: nx.write_graphml(g, path),
    "g.gexf": lambda g, path: nx.write_gexf(named(g), path),
    "g.gml": lambda g, path: nx.write_gml(named(g), path),
    "g.net": lambda g, path: nx.write_pajek(named(g), path),
    "g.edgelist": nx.write_edgelist,
    "weighted.txt": nx.write_weighted_edgelist,
    "out.g": write_konect,
    "g.mtx": lambda g, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(g)),
    "dense.mtx": lambda g, path: scipy.io.mmwrite(path, nx.to_numpy_array(g)),
    "g.npz": lambda g, path: scipy.sparse.save_npz(path, nx.to_scipy_sparse_array(g)),
    "g.npy": lambda g, path: np.save(path, nx.to_numpy_array(g)),
    "matrix.txt": lambda g, path: np.savetxt(path, nx.to_numpy_array(g)),
    "numbered.csv": lambda g, path: adjacency(g).to_csv(path),
    "named.csv": lambda g, path: adjacency(named(g)).to_csv(path, sep=";", decimal=","),
    "header.csv": lambda g, path: adjacency(named(g)).to_csv(path, index=False),
    "blanks.csv": lambda g, path: adjacency(named(g)).replace(0, np.nan).to_csv(path),
    "matrix.xlsx": lambda g, path: adjacency(named(g)).to_excel(path),
    "g.xlsx": lambda g, path: nx.to_pandas_edgelist(g).to_excel(path, startrow=2, startcol=1),
    "mirrored.csv": lambda g, path: mirrored(g).to_csv(path, index=False),
}
OBJECTS = {
    "networkx": lambda g: g,
    "directed networkx": nx.DiGraph,
    "multigraph": nx.MultiGraph,
    "scipy": nx.to_scipy_sparse_array,
    "dense": nx.to_numpy_array,
    "pandas matrix": lambda g: adjacency(named(g)),
    "pandas": nx.to_pandas_edgelist,
    "polars": lambda g: pl.from_pandas(nx.to_pandas_edgelist(g)),
    "lazy polars": lambda g: pl.from_pandas(mirrored(g)).lazy(),
    "array": lambda g: np.array(list(g.edges(data="weight"))),
    "tensor": lambda g: torch.tensor(list(g.edges(data="weight"))).T,
    "triples": lambda g: list(g.edges(data="weight")),
    "generator": lambda g: (link for link in g.edges(data=True)),
    "pyg": as_pyg,
}


def assert_is(dataset, graph, weighted=True):
    wanted = nx.to_numpy_array(graph, weight="weight" if weighted else None)
    np.testing.assert_array_equal(dataset.graph.matrix().to_dense(), wanted)
    assert dataset.graph.features is None and not dataset.graph.space.bipartite


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_each_file_format_gives_the_graph(name, seed):
    graph = random_graph(seed)
    WRITERS[name](graph, name)
    assert_is(load(name), graph)


@pytest.mark.parametrize("route", OBJECTS)
@pytest.mark.parametrize("seed", range(3))
def test_each_python_object_gives_the_graph(route, seed):
    graph = random_graph(seed)
    assert_is(load(OBJECTS[route](graph)), graph)


@pytest.mark.parametrize(
    "spell",
    [
        lambda g: "\n".join(nx.generate_adjlist(g)),
        lambda g: lines([(u, *g[u]) for u in g], " "),
        lambda g: lines([(f"{u}: {list(g[u])}",) for u in g]),
        lambda g: lines([(f"n{node:02}" for node in (u, *g[u])) for u in g], ";"),
        lambda g: (
            "node,friends\n"
            + lines([(f"n{u:02}", '"' + ",".join(f"n{v:02}" for v in g[u]) + '"') for u in g])
        ),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_adjacency_lists(spell, seed):
    graph = random_graph(seed)
    assert_is(read(spell(graph), "graph.txt"), graph, weighted=False)


def test_lists_of_items_by_user_are_asked_about():
    text = "0 1 2 3\n1 0\n2 0 4\n3 1 2 3 4\n"
    two_kinds, _ = answers(text)
    assert len(links(read(text, **two_kinds))) == 10


def test_directions_that_differ_add_up_by_every_route():
    rows = [(0, 1, 3.0), (1, 0, 3.0), (1, 2, 1.0), (2, 1, 5.0)]
    digraph = nx.DiGraph()
    digraph.add_weighted_edges_from(rows)
    frame = pd.DataFrame(rows, columns=["source", "target", "weight"])
    for source in (digraph, frame, nx.to_scipy_sparse_array(digraph), as_pyg(digraph)):
        assert load(source, directed=False).graph.weights.tolist() == [6, 6]


def test_one_graph_gives_one_result_by_every_route():
    graph = nx.gnm_random_graph(40, 160, seed=0)
    nx.write_graphml(graph, "graph.graphml")
    routes = ["graph.graphml", graph, nx.to_scipy_sparse_array(graph), list(graph.edges)]
    first, *others = [lp_bench.train("ra", route).summary for route in routes]
    assert others == [first] * len(others)


def test_two_kinds_that_a_format_declares():
    pairs = {("1", "1"), ("1", "2"), ("2", "3")}
    texts = [
        "% bip unweighted\n1 1\n1 2\n2 3\n",
        "%%MatrixMarket matrix coordinate pattern general\n2 3 3\n1 1\n1 2\n2 3\n",
        "1::1::5::884188381\n1::2::4::884188382\n2::3::1::884188383\n",
        "*Vertices 5 2\n3 1\n4 2\n5 3\n*Edges\n1 3\n4 1\n2 5\n",
        "*Vertices 5 2\n3 1\n4 2\n5 3\n*Matrix\n1 1 0\n0 0 1\n",
    ]
    for text in texts:
        assert links(read(text, "graph")) == dict.fromkeys(pairs, 1)
    assert set(links(read(",1,2,3\n1,1,1,0\n2,0,0,1\n", format="matrix"))) == pairs
    women = nx.davis_southern_women_graph()
    assert [len(side) for side in load(women).graph.space.sides] == [18, 14]


def test_a_pivot_table_with_a_title_and_totals():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"u": rng.integers(9, size=40), "v": rng.integers(12, size=40)})
    rows = rows.assign(u="u" + rows["u"].astype(str), v="v" + rows["v"].astype(str))
    table = pd.crosstab(rows["u"], rows["v"], margins=True, margins_name="Total")
    assert links(read("Visits\n" + table.to_csv())) == rows.value_counts().to_dict()


def test_pajeks_lists_and_sifs_several_targets():
    star = {frozenset("ab"): 1, frozenset("ac"): 1}
    pajek = '% note\n*Vertices 4\n1 "a"\n2 "b"\n3 "c"\n4 "d"\n*Arcslist\n1 2 3\n'
    for dataset in (read(pajek, "g.net"), read("a pp b c\nd\n", "g.sif")):
        assert links(dataset) == star and dataset.names == list("abcd")


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml, None])
def test_node_attributes_are_features_but_not_those_made_from_the_links(write):
    graph = named(random_graph(0))
    nodes = pd.DataFrame({"age": np.arange(20.0), "team": ["red", "blue"] * 10}, list(graph))
    drawn = nodes.assign(x=np.arange(20.0), y=1.5, Degree=[d for _, d in graph.degree])
    nx.set_node_attributes(graph, drawn.to_dict("index"))
    source = graph
    if write:
        write(graph, source := "graph")
    wanted = load(nx.to_pandas_edgelist(graph), nodes).graph
    assert load(source).graph.fingerprint == wanted.fingerprint
    assert load(source, False).graph.features is None


def test_a_workbooks_sheets_and_dates():
    edges = pd.DataFrame({"from": [1, 2, 3], "to": [2, 3, 1]})
    edges["seen"] = [datetime(1970, 1, day) for day in (2, 3, 4)]
    with pd.ExcelWriter("book.xlsx") as book:
        edges.to_excel(book, sheet_name="My links", index=False)
        pd.DataFrame({"id": [1, 2, 3], "age": [1, 2, 3]}).to_excel(
            book, sheet_name="n", index=False
        )
    with pytest.raises(LPBenchError, match=r"dataset\.sheet='My links'"):
        load("book.xlsx")
    dataset = load("book.xlsx", "book.xlsx", sheet="My links", features_sheet="n")
    assert dataset.events.times.tolist() == [86400, 172800, 259200]
    assert dataset.graph.shape.num_features == 1


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(LPBenchError, match=r"openpyxl: pip install 'lp-bench\[excel\]'"):
        read(b"", "book.xlsx")


def test_a_pyg_graph_keeps_its_numbers_and_takes_no_settings():
    data = Data(edge_index=torch.tensor([[0, 5], [5, 2]]), num_nodes=9)
    assert load(data).graph.num_nodes == 9
    with pytest.raises(LPBenchError, match=r"dataset\.time is for edge lists"):
        load(data, time="t")
