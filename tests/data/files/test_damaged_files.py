"""Damaged and oversized files end in a short message."""

import gzip
import os
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from reading import read

from lp_bench import LPBenchError
from lp_bench.data.files import opening
from lp_bench.data.files import text as delimited
from lp_bench.data.files.edges import load


@hypothesis_settings(max_examples=60)
@given(st.text(st.sampled_from('ab01.,;: \t"#{}\n\r\n\n'), max_size=60))
def test_any_text_gives_a_graph_or_a_message(text):
    try:
        dataset = read(text)
    except LPBenchError as error:
        assert "edges.csv" in str(error)
    else:
        assert len(dataset.names) == dataset.graph.num_nodes


@given(st.sampled_from(["parquet", "npy", "npz"]), st.floats(0, 0.999), st.integers(0, 255))
def test_any_damage_to_a_binary_file_gives_a_graph_or_a_message(ending, place, byte):
    pd.DataFrame({"a": [0, 1, 2], "b": [1, 2, 0]}).to_parquet("file.parquet")
    np.save("file.npy", [[0, 1], [1, 2], [2, 0]])
    scipy.sparse.save_npz("file.npz", scipy.sparse.eye_array(3).tocsr())
    content = bytearray(Path(f"file.{ending}").read_bytes())
    content[int(place * len(content))] = byte
    Path(f"file.{ending}").write_bytes(content)
    try:
        dataset = load("file.npy", "file.npz") if ending == "npz" else load(f"file.{ending}")
    except LPBenchError as error:
        assert "file." in str(error)
    else:
        assert len(dataset.names) == dataset.graph.num_nodes


SAMPLES = {
    "g.net": '*Vertices 4 2\n1 "a b"\n2 c\n*Arcs :1 "r"\n1 3 2\n*Edgeslist\n2 3 4\n*Matrix\n0 1\n1 0\n',
    "g.sif": "a pp b c\nd\nb pd c\n",
    "g.adjlist": "0: 1 2 3\n1: 0\n2: 0 3\n3: 0 2\n",
    "g.edgelist": "0 1 {'weight': 2}\n1 2 {}\n2 0 {'weight': 1, 'time': 3}\n",
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n3 4 2\n1 2 1.5\n3 4 2\n",
    "g.konect": "% bip posweighted\n% 2 2 2\n1 1 2 5\n2 1 1 7\n",
    "g.csv": ",a,b,c,d,e\na,0,1,0,0,1\nb,1,0,0,0,0\nc,0,0,0,1,0\nd,0,0,1,0,0\ne,1,0,0,0,0\n",
    "g.tsv": "from\tto\tlabel\tdate\na\tb\t1\t31/01/2024\nb\tc\t1\t01/02/2024\nc\ta\t1\t02/02/2024\n",
    "g.gml": 'graph [\nnode [ id 0 label "a" ]\nnode [ id 1 ]\nedge [ source 0 target 1 value 2 ]\n]',
    "g.graphml": "\n".join(nx.generate_graphml(nx.path_graph(3))),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_any_slip_in_a_text_format_gives_a_graph_or_a_message(name):
    text = SAMPLES[name]
    assert read(text, name).graph.num_edges
    rng = np.random.default_rng(0)
    for _ in range(20):
        start = rng.integers(len(text))
        slip = rng.choice(["", "0", "9", " ", "\n", '"', "x", "-", "*", ",", "]", "²"])
        try:
            dataset = read(text[:start] + slip + text[start + rng.integers(4) :], name)
        except LPBenchError as error:
            assert name in str(error)
        else:
            assert len(dataset.names) == dataset.graph.num_nodes


GRAPHML = (
    '<graphml><graph edgedefault="undirected"><edge source="{}" target="b"/>{}</graph></graphml>'
)
ENTITY = '<?xml version="1.0"?>\n<!DOCTYPE g [<!ENTITY e {}>]>'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.graphml", ENTITY.format('"a"') + GRAPHML.format("&e;", ""), "line 2: XML entities"),
        ("g.gexf", ENTITY.format('SYSTEM "own.txt"') + "<gexf>&e;</gexf>", "XML entities"),
        ("g.graphml", GRAPHML.format("a", "<a>" * 500 + "</a>" * 500), "nested over 100"),
        ("g.gml", "graph [" + " a [" * 500 + "]" * 501, "nested over 100"),
        ("g.net", "*Vertices 2000000000\n*Edges\n1 2\n", "declares 2,000,000,000 nodes"),
        ("g.mtx", SAMPLES["g.mtx"].replace("3 4 2\n1", "2000000000 4 2\n1"), "declares 2,0"),
        ("g.mtx", SAMPLES["g.mtx"].replace("3 4 2\n1", "3 4 2000000000\n1"), "does not hold"),
        ("g.edgelist", "0 1 {}\n1 2 {'a': open('ran', 'w')}\n1 3 {}", "line 2"),
        ("g.csv", "a," * (delimited.MAX_COLUMNS + 1), "columns, which is the limit"),
        ("g.csv", "a," * 9000 + "\n" * 70000, "values, which is the limit"),
        ("g.csv", "a" * 3 * opening.MAX_LINE, "a line of over"),
        ("g.pkl", "", "could run code"),
        ("g.zip", "", "unpack it"),
    ],
    ids=lambda value: value[:20],
)
def test_what_could_exhaust_the_machine_or_run_code_is_refused(name, text, message):
    with pytest.raises(LPBenchError, match=message):
        read(text, name)
    assert not Path("ran").exists()


def test_sizes_past_the_limits_are_refused():
    megabyte = gzip.compress(b"<!-- padding -->" * 2**16)
    with pytest.raises(LPBenchError, match="over 200 times its size"):
        read(megabyte * 4000, "g.graphml.gz")
    Path("g.gexf").write_text("<gexf>")
    os.truncate("g.gexf", opening.MAX_DOCUMENT_BYTES + 1)
    with pytest.raises(LPBenchError, match="over 256 MiB"):
        load("g.gexf")


def test_a_workbook_with_an_entity_or_a_far_cell_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["XFD9000"] = 1
    workbook.save("book.xlsx")
    with pytest.raises(LPBenchError, match="cells, which is the limit"):
        load("book.xlsx")
    with zipfile.ZipFile("book.xlsx", "a") as archive:
        archive.writestr("xl/more.xml", ENTITY.format('"a"') + "<a>&e;</a>")
    with pytest.raises(LPBenchError, match="XML entities"):
        load("book.xlsx")
